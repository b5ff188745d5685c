"""Every agent's turn at once, in kernels, where nobody's conduct is overridden.

An agent acts once in a step, and only its own act changes what is believed of it. So the turns of
a step do not depend on each other, and can be taken stage by stage. The log is that of `Turns`.
"""

import numpy as np

from socialtom.arrays import Floats, Ints
from socialtom.lists import Lists, starts
from socialtom.society import gossip
from socialtom.society.meetings import Meetings, draw_meetings
from socialtom.society.member_arrays import MemberArrays
from socialtom.society.turns import Turns
from socialtom.theory.replay import Audiences, Choosers, plan_starts, replay_gains
from socialtom.theory.values import ValueTables, weighed
from socialtom.worlds.by_group import of_members


def suits_whole_step(turns: Turns) -> bool:
    """Whether all that can happen is a menu for one partner, under the linear utility."""
    world, offers = turns.world, turns.offers
    return (
        all(kind in offers.menus for kind, weight in world.weights.items() if weight)
        and not (world.joint_menus or world.has_scripts or world.gossip.can_mislead)
        and not world.partner_choice.round_robin
        and world.utility.is_plain
        and "lapse" not in turns.rules.typical
    )


def take_whole_step(
    turns: Turns, arrays: MemberArrays, order: Ints, rng: np.random.Generator
) -> None:
    """Take the step that is under way. The turns come in the `order` given, and draw on `rng`."""
    rules, ties = turns.audience_rules, arrays.ties
    telling = of_members(turns.world.gossip.chance, arrays.members if rules.gossip else ())
    met = draw_meetings(rules, order, ties, arrays.appeal, np.array(turns.weights), telling, rng)
    tables = _menus(turns, met.kind)
    suspected, chances = met.audience, np.full(len(met.audience.who), rules.notice)
    heard = gossip.hearers_of_many(ties, met) if rules.gossip else None
    if rules.gossip and turns.world.gossip.anticipated:
        suspected, chances = gossip.reach_of_many(rules.notice, telling, ties, met)
    informed = met.saw if heard is None else met.saw.joined(heard)
    theta, beta = arrays.numbers["theta"][met.actor], arrays.numbers["beta"][met.actor]
    choosers = Choosers(_utility(turns, arrays, met, tables), theta, met.uniform)
    witnesses, audiences = turns.witnesses, _audiences(turns, met, suspected, chances, informed)
    plans_ahead = (theta != 0) & (suspected.lengths > 0)
    plan_start = plan_starts(tables.n_options, plans_ahead, witnesses.judgement.lookahead)
    given = tables, beta, audiences, witnesses.judgement, plan_start, np.arange(len(beta))
    replay_gains(*given, witnesses.wary_theta, witnesses.beliefs, choosers)
    chosen = audiences.chosen
    _pay(turns, arrays, met, tables, chosen)
    recorder = turns.log_buffer.recorder
    first_row = len(recorder)
    numbers = {
        "event": turns.n_events + 1 + np.arange(len(chosen)),
        "step": turns.clock,
        "actor": met.actor,
        "partner": met.partner,
        "chosen": chosen,
        "n_options": tables.n_options,
        "n_witnesses": met.saw.lengths,
    }
    turns.n_events += len(chosen)
    recorder.add_many(numbers, tables.own, tables.other, met.saw.who)
    if rules.is_unsure:
        rows = np.flatnonzero(met.audience.lengths)
        lengths = suspected.lengths[rows]
        recorder.amend_many("suspected", first_row + rows, lengths, suspected.who)
        recorder.amend_many("chances", first_row + rows, lengths, chances)
        if heard is not None:
            recorder.amend_many("hearers", first_row + rows, heard.lengths[rows], heard.who)


def _audiences(
    turns: Turns, met: Meetings, suspected: Lists, chances: Floats, informed: Lists
) -> Audiences:
    """The beliefs that each actor plays to, and those that its choice will change."""

    def beliefs_of(knowing: Lists, new: bool) -> Ints:
        actor, partner = met.actor.repeat(knowing.lengths), met.partner.repeat(knowing.lengths)
        return turns.witnesses.rows_of(knowing.who, actor, partner, new)

    changed = beliefs_of(informed, new=True)
    asked = changed if suspected is informed else beliefs_of(suspected, new=False)
    steps, chosen = np.full(len(met.actor), turns.clock), np.empty(len(met.actor), np.int64)
    return Audiences(steps, chosen, suspected.start, asked, chances, informed.start, changed, 0)


def _menus(turns: Turns, kind: Ints) -> ValueTables:
    """The payoffs of a menu of each `kind`, which is a place among the world's weights."""
    offers, names = turns.offers, turns.kinds
    sizes = np.array(
        [len(offers.menus[name].options) if name in offers.menus else 0 for name in names]
    )
    start = starts(sizes[kind])
    own, other = np.empty((2, start[-1]))
    for number, name in enumerate(names):
        if len(rows := (kind == number).nonzero()[0]):
            places = start[rows, None] + np.arange(sizes[number])
            own[places], other[places] = offers.payoffs(name, len(rows))
    unplanned = np.full(len(kind), -1), np.empty((0, 0, 0))
    return ValueTables(turns.witnesses.rho, start, own, other, *unplanned, int(sizes[kind].max()))


def _utility(turns: Turns, arrays: MemberArrays, met: Meetings, tables: ValueTables) -> Floats:
    """What each option is worth to its actor. A rho toward a stranger is drawn now."""
    members, rho = arrays.members, arrays.rho(met.actor, met.partner)
    for row in np.flatnonzero(np.isnan(rho)).tolist():
        actor, partner = members[met.actor[row]], members[met.partner[row]]
        turns.roster.acquaint([(actor, partner)], turns.rng)
        rho[row] = actor.rho[partner.name]
    own = tables.own
    if turns.regard:
        pairs = zip(met.actor.tolist(), met.partner.tolist(), strict=True)
        weights = [turns.regard.weights(members[i], members[j]) for i, j in pairs]
        own_weight, rho = np.array(weights).T
        own = own_weight.repeat(tables.n_options) * own
    utility: Floats = weighed(own, tables.other, rho.repeat(tables.n_options))
    return utility


def _pay(
    turns: Turns, arrays: MemberArrays, met: Meetings, tables: ValueTables, chosen: Ints
) -> None:
    taken = tables.option_start[:-1] + chosen
    paid = np.array([tables.own[taken], tables.other[taken]]).T.ravel()
    both = np.array([met.actor, met.partner]).T.ravel()
    arrays.pay(both, paid)
    names, group = arrays.groups
    turns.tally.note_many(names, group[both], paid)
