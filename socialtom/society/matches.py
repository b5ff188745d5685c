"""Two agents who play a game, move by move. Each move is a decision on the menu that it expects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from socialtom.arrays import Floats
from socialtom.society.draws import Draws, draw_place
from socialtom.society.log_buffer import LogBuffer
from socialtom.society.member import Decision, Member
from socialtom.society.offers import Offers
from socialtom.society.tally import StepTally
from socialtom.theory.foresight import expected_menu
from socialtom.theory.history import Recollections, kindness_on
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.games import TwoSidedGame
from socialtom.worlds.world import World

ROLES = ("first", "second")


class Venue(Protocol):
    """What a match needs of its community."""

    world: World
    clock: int
    n_events: int
    rng: np.random.Generator
    draws: Draws
    offers: Offers
    history: Recollections
    witnesses: Witnesses
    tally: StepTally
    log_buffer: LogBuffer

    def show(self, decision: Decision, chosen: int) -> Sequence[int]: ...


class Match:
    """The `players` see each other's moves, unless the world says that partners never do."""

    def __init__(
        self, venue: Venue, name: str, players: tuple[Member, Member], present: Sequence[int]
    ) -> None:
        self._venue, self._name, self._players = venue, name, players
        self._game: TwoSidedGame = venue.world.games[name]
        self._in_turn, self._payoffs = self._game.order == "in_turn", self._game.draw(venue.rng)
        self._bystanders = [one for one in present if one != players[1].number]
        self._round = 0

    def begin(self) -> Decision:
        """The first decision of the next round."""
        self._round += 1
        self._first: tuple[Decision, int] | None = None
        return self._decision(0, self._expected(0))

    def play(self, decision: Decision, meant: int) -> Decision | None:
        """Make a move, and return the decision that follows, if any."""
        venue, game = self._venue, self._game
        slips = decision.slip and next(venue.draws) < decision.slip
        move = draw_place(len(decision.values), venue.draws) if slips else meant
        if self._first is None:
            self._first = decision, move
            if not self._in_turn:
                return self._decision(1, self._expected(1))
            self._reveal([self._first])
            return self._decision(1, self._payoffs[move].T[::-1].copy())
        moves = self._first, (decision, move)
        self._reveal(moves[self._in_turn :])
        self._pay(moves)
        if game.continuation is None or self._round == game.rounds:
            return self.begin() if self._round < (game.rounds or 1) else None
        return self.begin() if next(venue.draws) < game.continuation else None

    def _expected(self, side: int) -> tuple[Floats, Floats]:
        venue, (me, you) = self._venue, self._players[:: -1 if side else 1]
        payoffs = self._payoffs.transpose(1, 0, 2)[..., ::-1] if side else self._payoffs
        recall, slip = venue.history.recall(you.number, me.number), self._game.slip(1 - side)

        def worth(own: Floats, other: Floats, option: int | None) -> Floats:
            mine, yours = payoffs.mean(axis=1).T.tolist()
            kind = None if option is None else kindness_on(mine, yours, option)
            recalls = [recall if kind is None else recall.receiving(kind)]
            columns = venue.offers.recalled(venue.history, you, [me], len(own), recalls)
            values = venue.offers.with_columns(self._name, own, other[None], columns)[2]
            return venue.witnesses.lapsing(values, you.beta, slip)

        return expected_menu(payoffs, self._in_turn, worth, you.beta, me.belief(you, me))

    def _decision(self, side: int, menu: tuple[Floats, Floats] | Floats) -> Decision:
        venue, (me, you) = self._venue, self._players[:: -1 if side else 1]
        own, other = menu
        columns = venue.offers.recalled(venue.history, me, [you], len(own))
        audience = [you.number] * (venue.world.witnesses.partner != "never") + self._bystanders
        return Decision(
            me,
            [you],
            audience,
            *venue.offers.with_columns(self._name, own, other[None], columns),
            game=self._name,
            role=ROLES[side],
            slip=self._game.slip(side),
            play=self.play,
        )

    def _reveal(self, moves: Sequence[tuple[Decision, int]]) -> None:
        """Moves that are made together are both seen before either is allowed for."""
        venue, recorder = self._venue, self._venue.log_buffer.recorder
        mark = venue.history.mark()
        for decision, move in moves:
            venue.n_events += 1
            venue.show(decision, move)
            recorder.amend(game_move=[decision.slip, float(decision is moves[-1][0])])
            recorder.label(-1, game=self._name, role=decision.role, round=self._round)
        venue.history.publish(mark)

    def _pay(self, moves: Sequence[tuple[Decision, int]]) -> None:
        venue, payoffs = self._venue, self._payoffs[moves[0][1], moves[1][1]].tolist()
        for side, ((decision, move), paid) in enumerate(zip(moves, payoffs, strict=True)):
            decision.actor.payoff += paid
            venue.log_buffer.recorder.label(side - len(moves), paid=paid)
            own, kind = decision.actor_payoff.tolist(), decision.kindness(move) or 0.0
            venue.tally.note_move(decision.actor.group, paid, kind, own[move] < max(own))
