"""Two agents who play a game, move by move. Each move is a decision on the menu that it expects.

A player averages the other's choice over its belief about the other's rho. The other is taken to
choose against the player's move if it will have seen that, and otherwise against an even chance of
each. The players see each other's moves, unless the world says that partners never do.
"""

import numpy as np

from socialtom._kernels.calls import ask, on_demand
from socialtom._kernels.decorators import subroutine
from socialtom._kernels.elementary import exp_of_regret
from socialtom._kernels.lanes import LANES, add_product, load, spread, store, total
from socialtom.society.agent_rows import GROUP, of_agent, pair_row, pay
from socialtom.society.choices import OpenChoice, Turn, current, renew
from socialtom.society.context import Context
from socialtom.society.draws import draw_place, uniform
from socialtom.society.judging import suppose
from socialtom.society.recorder import label_move, label_paid
from socialtom.society.showing import add_recalled, complete, kindness_to, show
from socialtom.society.stock import CONTINUATION, IN_TURN, N_OPTIONS, ROUNDS, SLIP, VARIES
from socialtom.society.tally import count_choice
from socialtom.theory.history import kindness_on, publish
from socialtom.theory.numbering import number_of
from socialtom.theory.reputation import remembered
from socialtom.theory.witnesses import belief_key


@on_demand
def begin_match(context: Context, turn: Turn) -> None:
    """The first choice already has its actor, its partner and those who are present."""
    first, second, partner = turn.first, turn.second, turn.first.partners[0]
    pair_row(context.agents, partner, first.actor)
    if turn.payoffs_of != first.kind or context.stock.kinds[first.kind, VARIES]:
        ask(context.hooks, "draw_game", first.kind, turn, turn.payoffs_of != first.kind)
    second.kind, second.actor, second.n_partners = first.kind, partner, 1
    second.partners[0], second.is_planned, second.is_sanction = first.actor, False, False
    first.side, second.side = 0, 1
    n = context.partners_if_watched  # the other player comes first
    for one in first.present[: first.n_present]:
        if one != partner:
            second.present[n] = one
            n += 1
    for k in range(n):
        first.present[k] = second.present[k]
    if context.partners_if_watched:
        first.present[0], second.present[0] = partner, first.actor
    first.n_present = second.n_present = n
    turn.round = 1
    _offer(context, turn)


@on_demand
def play(context: Context, turn: Turn) -> bool:
    """Make the move that has been chosen, or one that slips out. Say whether another follows."""
    choice, draws = current(turn), context.draws
    game, continuation = (
        context.stock.kinds[choice.kind],
        context.stock.chances[choice.kind, CONTINUATION],
    )
    if choice.slip and uniform(draws) < choice.slip:
        choice.chosen = draw_place(choice.n_options, draws)
    if turn.side or game[IN_TURN]:
        _reveal(context, turn, turn.side if game[IN_TURN] else 0)
    if turn.side:
        _pay(context, turn, turn.first)
        _pay(context, turn, turn.second)
        if turn.round == game[ROUNDS]:
            return False
        if not np.isnan(continuation) and uniform(draws) >= continuation:
            return False
        turn.round += 1
    turn.side = 1 - turn.side
    _offer(context, turn)
    return True


@subroutine
def _payoff(turn: Turn, move: int, answer: int, is_mine: bool) -> float:
    """To the player whose choice it is, or to the other, if its `move` meets that `answer`."""
    if turn.side:
        return float(turn.payoffs[answer, move, int(is_mine)])
    return float(turn.payoffs[move, answer, int(not is_mine)])


@subroutine
def _blank(context: Context, choice: OpenChoice, side: int) -> None:
    """A decision among one side's moves, in which every payoff is 0."""
    renew(choice, context.stock.kinds[choice.kind, N_OPTIONS + side])
    choice.slip = context.stock.chances[choice.kind, SLIP + side]
    for a in range(choice.n_options):
        choice.paid[0, a] = 0.0
        for row in range(len(choice.features)):
            choice.features[row, a] = context.unknown[row]


@on_demand
def _offer(context: Context, turn: Turn) -> None:
    """The next decision: what its player expects each move to pay the two."""
    choice, chances = current(turn), context.expected[0]
    game = context.stock.kinds[choice.kind]
    n_answers, has_seen = game[N_OPTIONS + 1 - turn.side], game[IN_TURN] and turn.side
    _blank(context, choice, turn.side)
    usual = turn.first.chosen if has_seen else 0
    if not has_seen:
        _write_belief(context, choice)
    for a in range(choice.n_options):
        if not has_seen and (game[IN_TURN] or a == 0):
            _predict(context, turn, a if game[IN_TURN] else -1)
        # As a change from one answer's, so that a payoff which no answer changes is exact.
        own, other = _payoff(turn, a, usual, True), _payoff(turn, a, usual, False)
        choice.features[0, a], choice.paid[0, a] = own, other
        for answer in range(0 if has_seen else n_answers):
            choice.features[0, a] += chances[answer] * (_payoff(turn, a, answer, True) - own)
            choice.paid[0, a] += chances[answer] * (_payoff(turn, a, answer, False) - other)
    complete(context, choice)


@subroutine
def _write_belief(context: Context, choice: OpenChoice) -> None:
    """The player's about the other's rho, up to a factor. A wary one's is summed over theta."""
    witnesses, n_runs = context.witnesses, len(context.belief) // LANES
    row = number_of(
        witnesses, belief_key(witnesses, choice.actor, choice.partners[0], choice.actor)
    )
    kept = remembered(witnesses.last_seen, row, context.clock, witnesses.memory)
    for run in range(n_runs):
        mass = spread(0.0)
        for its in range(run, witnesses.by_rho.shape[1] // LANES, n_runs):
            weight = exp_of_regret(kept * load(witnesses.log_weight, (row, its)))
            mass = add_product(mass, weight, load(witnesses.by_rho, its))
        store(context.belief, run, mass)


@on_demand
def _predict(context: Context, turn: Turn, seen: int) -> None:
    """The chance of each answer, if the other has `seen` that move or, for -1, has seen none."""
    choice, theirs, chances = current(turn), context.imagined, context.expected[0]
    theirs.kind, theirs.actor, theirs.n_partners = choice.kind, choice.partners[0], 1
    theirs.partners[0] = choice.actor
    _blank(context, theirs, 1 - turn.side)
    n, n_answers = choice.n_options, theirs.n_options
    first, last = (0, n) if seen < 0 else (seen, seen + 1)
    for answer in range(n_answers):
        for a in range(first, last):
            theirs.features[0, answer] += _payoff(turn, a, answer, False)
            theirs.paid[0, answer] += _payoff(turn, a, answer, True)
        theirs.features[0, answer] /= last - first
        theirs.paid[0, answer] /= last - first
    if context.keeps_history and not context.valuer.is_linear:
        add_recalled(context, theirs, np.nan if seen < 0 else _kindness(context, turn, seen))
    suppose(context, theirs)
    mass = 0.0
    for answer in range(n_answers):
        chance = spread(0.0)
        for run in range(len(context.belief) // LANES):
            likelihood = load(context.work, (1, answer, run))
            chance = add_product(chance, likelihood, load(context.belief, run))
        chances[answer] = total(chance)
        mass += chances[answer]
    for answer in range(n_answers):
        chances[answer] /= mass


@on_demand
def _kindness(context: Context, turn: Turn, move: int) -> float:
    """How kind the first's move looks, against an even chance of each answer."""
    n, n_answers = turn.first.n_options, context.imagined.n_options
    mine, yours = context.expected[1, :n], context.expected[2, :n]
    for a in range(n):
        mine[a] = yours[a] = 0.0
        for answer in range(n_answers):
            mine[a] += turn.payoffs[a, answer, 0]
            yours[a] += turn.payoffs[a, answer, 1]
    return kindness_on(mine, yours, move)


@subroutine
def _reveal(context: Context, turn: Turn, first_side: int) -> None:
    """Moves that are made together are both seen before either is allowed for."""
    history = context.history
    n_noted, n_withheld = history.noted.size, history.withheld.size
    for side in range(first_side, turn.side + 1):
        context.n_events += 1
        show(context, turn.second if side else turn.first)
        label_move(context.recorder, turn.round, side == turn.side)
    if context.keeps_history:
        publish(history, n_noted, n_withheld)


@on_demand
def _pay(context: Context, turn: Turn, choice: OpenChoice) -> None:
    """A kind move counts as help, and an unkind one as harm if it is not the selfish one."""
    agents, paid = context.agents, turn.payoffs[turn.first.chosen, turn.second.chosen, choice.side]
    pay(agents, choice.actor, paid)
    label_paid(context.recorder, choice, paid)
    kind, is_costly = kindness_to(choice, 0), False
    for a in range(choice.n_options):
        is_costly |= choice.features[0, a] > choice.features[0, choice.chosen]
    group = int(of_agent(agents, choice.actor, GROUP))
    count_choice(agents.tally, group, kind > 0, kind < 0 and is_costly)
