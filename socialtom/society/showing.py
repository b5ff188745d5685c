"""Who learns of a choice, what each makes of it, and its row in the log."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from socialtom.arrays import Floats
from socialtom.society import gossip
from socialtom.society.draws import AudienceRules, Draws
from socialtom.society.lies import news_of
from socialtom.society.log_buffer import LogBuffer
from socialtom.society.member import Decision
from socialtom.society.offers import Offers
from socialtom.society.roster import Roster
from socialtom.theory.history import Recollections
from socialtom.theory.witnesses import News, Opinion, Witnesses
from socialtom.worlds.world import World


class Showing:
    """The part of `Turns` that concerns witnesses."""

    world: World
    clock: int
    n_events: int
    draws: Draws
    roster: Roster
    offers: Offers
    history: Recollections
    witnesses: Witnesses
    audience_rules: AudienceRules
    log_buffer: LogBuffer
    _chances: dict[int, Floats]  # that each notices, by the size of the audience
    _recalls: bool  # whether anyone uses the history

    def reputation_gains(self, decision: Decision) -> Floats:
        """What each option would make the audience think of the actor."""
        return self._gains(decision, *self._suspected(decision))

    def show(self, decision: Decision, chosen: int) -> Sequence[int]:
        """Let those who see or hear of a choice learn from it, and log it. Return those who saw."""
        rules, actor, partner = self.audience_rules, decision.actor, decision.partners[0]
        saw, heard, news = decision.audience, None, None
        suspected, chances = self._suspected(decision)
        is_unsure = rules.is_unsure and len(saw) > 0
        if is_unsure:
            draws = self.draws
            saw = [one for one in saw if next(draws) < rules.notice]
            if rules.gossip:
                heard, news = self._gossip(decision, chosen, saw)
        if saw:
            self._inform(decision, chosen, saw, heard or [], news, chances)
        if self._recalls:
            for place, one in enumerate(decision.partners):
                kind = decision.kindness(chosen, place)
                self.history.note(actor.number, one.number, kind, chosen)
                self.history.note(one.number, actor.number, kind)
        recorder, paid = self.log_buffer.recorder, decision.payoffs_to_partners
        who = actor.number, partner.number
        recorder.add(self.n_events, self.clock, *who, decision.actor_payoff, paid[0], chosen, saw)
        if is_unsure:
            recorder.amend(hearers=heard, suspected=suspected, chances=chances.tolist())
        if news:
            told, credence = zip(*news, strict=True)
            recorder.amend(told_options=told, told_credence=credence)
        if len(paid) > 1:
            further = [one.number for one in decision.partners[1:]]
            recorder.amend(further_partners=further, further_payoffs=paid[1:].ravel().tolist())
        if decision.columns:
            recorder.add_extras(decision.columns)
        return saw

    def _gains(self, decision: Decision, audience: Sequence[int], chances: Floats) -> Floats:
        actor, step = decision.actor, self.clock
        about = actor.beta, actor.number, decision.partners[0].number
        if not self.offers.reads_opinions:
            return self.witnesses.gains(
                decision.values, *about, audience, chances, step, decision.slip
            )
        table = self._as_seen(decision)
        each = (
            self.witnesses.gains(
                table(view), *about, [one], chances[k : k + 1], step, decision.slip
            )
            for k, (one, view) in enumerate(
                zip(audience, self._views(decision, audience), strict=True)
            )
        )
        return np.sum(list(each), axis=0)

    def _gossip(
        self, decision: Decision, chosen: int, saw: Sequence[int]
    ) -> tuple[list[int], list[News] | None]:
        """Who hears of a choice and, if gossip can mislead, what each of them hears."""
        settings, members, actor = self.world.gossip, self.roster.members, decision.actor
        tellers = gossip.tellers(settings.chance, members, actor.number, saw, self.draws)
        heard = [one.number for one in tellers]
        if not settings.can_mislead:
            return heard, None

        def standing(hearer: int) -> Floats:
            gains = self._gains(decision, [hearer], np.ones(1))[: len(decision.values)]
            return np.where(np.isfinite(decision.values[:, 0]), gains, np.nan)

        return heard, news_of(
            settings, self.witnesses, actor, chosen, tellers, standing, self.draws
        )

    def _inform(
        self,
        decision: Decision,
        chosen: int,
        saw: Sequence[int],
        heard: Sequence[int],
        news: Sequence[News] | None,
        chances: Floats,
    ) -> None:
        actor, step, slip = decision.actor, self.clock, decision.slip
        who, informed = (actor.number, decision.partners[0].number), [*saw, *heard]
        if not (news or self.offers.reads_opinions):
            seen = decision.values, actor.beta, chosen, *who, informed
            self.witnesses.watch(*seen, step, chances, slip)
            return
        each = dict.fromkeys(informed, News(chosen)) | dict(zip(heard, news or (), strict=False))
        self.history.withhold(informed, *who, step)
        views = self._views(decision, informed)
        self.witnesses.watch_each(
            self._as_seen(decision), views, actor.beta, each, *who, step, slip
        )

    def _views(self, decision: Decision, holders: Sequence[int]) -> list[Opinion]:
        partners = [one.number for one in decision.partners]
        return self.history.views(holders, decision.actor.number, partners, self.clock)

    def _as_seen(self, decision: Decision) -> Callable[[Opinion], Floats]:
        return partial(self.offers.as_seen, decision)

    def _suspected(self, decision: Decision) -> tuple[Sequence[int], Floats]:
        """Those who, to the actor, may come to know of its choice, and the chance of each."""
        rules, audience, settings = self.audience_rules, decision.audience, self.world.gossip
        if rules.gossip and settings.anticipated:
            members, actor = self.roster.members, decision.actor.number
            return gossip.reach(rules.notice, settings.chance, members, actor, audience)
        if len(audience) not in self._chances:
            self._chances[len(audience)] = np.full(len(audience), rules.notice)
        return audience, self._chances[len(audience)]
