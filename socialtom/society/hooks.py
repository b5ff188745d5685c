"""What the turn's kernels ask of Python: users' overrides, their encounters and their utilities."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError, located
from socialtom.society.choices import OpenChoice, Turn
from socialtom.society.conduct import NOBODY
from socialtom.society.context import Context
from socialtom.society.decisions import DecisionViews, write_values
from socialtom.society.member import Decision, Member
from socialtom.society.offers import Offers
from socialtom.society.overrides import as_option, as_partner, as_worth
from socialtom.society.roster import Roster
from socialtom.theory.utility import PAYOFFS
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.world import World


class Host(Protocol):
    """What the hooks need of a community."""

    world: World
    clock: int
    rng: np.random.Generator
    roster: Roster
    offers: Offers
    witnesses: Witnesses

    def audience(self, actor: Member, partners: Sequence[Member]) -> list[int]: ...
    def reputation_gains(self, decision: Decision) -> Floats: ...


class Hooks:
    """Agents arrive as numbers. `others` steps the agent, no member, that a number stands for."""

    def __init__(self, host: Host) -> None:
        self._host, self._roster, self._offers = host, host.roster, host.offers
        self.context = Context(host.world, host.offers, host.roster, host.witnesses, self)
        self.decisions = DecisionViews(self.context, host.offers, host.roster)
        self.others: Callable[[int], None] | None = None

    def catch_up(self, is_left_alone: bool = False) -> None:
        """Call this before a kernel runs or goes on. See `AgentRows.catch_up`."""
        self.context.agents.catch_up(is_left_alone)
        self.context.make_room(len(self._roster.members))

    def _run(self, code: Callable[..., Any], *arguments: Any) -> Any:
        """A user's code, which may read and change anything."""
        self.context.agents.pay_out()
        result = code(*arguments)
        self.catch_up()
        return result

    def _run_on(self, choice: OpenChoice, code: Callable[[Decision], Any]) -> Any:
        decision = self.decisions.of(choice)
        result = self._run(code, decision)
        self.decisions.hold(choice, decision)
        return result

    def step(self, number: int) -> None:
        self._run(self._roster.members[number].step)

    def step_of_other(self, number: int) -> None:
        assert self.others is not None
        self._run(self.others, number)

    def pick_partner(self, number: int) -> int:
        actor = self._roster.members[number]
        partner = self._run(actor.pick_partner)
        if actor.has_left or (partner is None and not actor.partners):
            return NOBODY
        return int(as_partner(actor, partner).number)

    def choose(self, choice: OpenChoice) -> int:
        actor = self._roster.members[choice.actor]
        chosen, decision = self._run_on(choice, actor.choose), choice.shown[1]
        return 0 if self._roster.leavers and decision.is_deserted else as_option(decision, chosen)

    def worth(self, choice: OpenChoice, number: int) -> None:
        chooser = self._roster.members[number]
        given, n = self._run_on(choice, chooser.worth), choice.n_options
        choice.worth[:n] = as_worth(chooser, "worth", given, n)

    def utility(self, choice: OpenChoice, number: int) -> None:
        chooser = self._roster.members[number]
        given, n = self._run_on(choice, chooser.utility), choice.n_options
        choice.utility[:n] = as_worth(chooser, "utility", given, n)

    def reputation_gains(self, choice: OpenChoice) -> int:
        """Returns how many plans there are."""
        gains, n = self._run_on(choice, self._host.reputation_gains), choice.n_options
        counts = np.cumsum(n ** np.arange(1, self.context.lookahead + 1))
        if np.ndim(gains) != 1 or len(gains) not in counts:
            raise InputError(
                f"reputation_gains() must return {counts[-1]} numbers, one for each plan."
            )
        choice.gains[: len(gains)] = gains
        return len(gains)

    def audience(self, turn: Turn) -> None:
        choice, members = turn.first, self._roster.members
        partners = [members[number] for number in choice.partners[: choice.n_partners]]
        self.decisions.seat(choice, self._run(self._host.audience, members[choice.actor], partners))

    def draw_game(self, kind: int, turn: Turn, is_new: bool) -> None:
        """The payoffs of one meeting. The turn has the exact ones, unless the game `is_new`."""
        game, payoffs, rng = self.context.stock.games[kind], turn.payoffs, self._host.rng
        if is_new:
            payoffs[game.places], turn.payoffs_of = game.exact, kind
        for at, sampler in game.samplers:
            payoffs[at] = sampler(rng, None)

    def begin_scene(self, choice: OpenChoice) -> None:
        members, encounter = self._roster.members, self._offers.encounters[self._name(choice)]
        pair = members[choice.actor], members[choice.partners.item(0)]
        self._offer(choice, self._of_scene(choice, encounter.meet, *pair))

    def advance_scene(self, choice: OpenChoice) -> bool:
        """Whether another decision follows the one that was just made."""
        name = self._name(choice)
        if choice.is_planned:
            self.context.recorder.note_state(name, choice.state)
        advance = self._offers.encounters[name].advance
        state = self._of_scene(choice, advance, choice.state, choice.chosen)
        if state is not None:
            self._offer(choice, state)
        return state is not None

    def values_by_numpy(self, choice: OpenChoice) -> None:
        with located(f"{self._host.world.name}: {self._name(choice)}"):
            write_values(choice, self._offers.table(self._columns(choice)))

    def utility_by_numpy(self, choice: OpenChoice, number: int) -> None:
        host, offers, chooser, n = (
            self._host,
            self._offers,
            self._roster.members[number],
            choice.n_options,
        )
        partners = [
            self._roster.members[each] for each in choice.partners[: choice.n_partners].tolist()
        ]
        minds = [chooser.mind(partner) for partner in partners]
        with located(f'{host.world.name}: step {host.clock}, agent "{chooser.name}"'):
            if choice.is_planned:
                choice.utility[:n] = offers.planned_worth(
                    self._name(choice), choice.state, minds[0]
                )
            else:
                choice.utility[:n] = offers.worth(self._columns(choice), minds)

    def _of_scene(self, choice: OpenChoice, method: Callable[..., Any], *arguments: Any) -> Any:
        """Only an encounter that was written in Python can touch an agent."""
        if self._name(choice) in self._host.world.encounters:
            return self._run(method, *arguments, self._host.rng)
        return method(*arguments, self._host.rng)

    def _name(self, choice: OpenChoice) -> str:
        return self.context.stock.names[choice.kind]

    def _columns(self, choice: OpenChoice) -> dict[str, Floats]:
        n, names = choice.n_options, (PAYOFFS[0], *self._offers.extras)
        columns = {name: choice.features[row, :n].copy() for row, name in enumerate(names)}
        columns[PAYOFFS[1]] = choice.paid[: choice.n_partners, :n].copy()
        return columns

    def _offer(self, choice: OpenChoice, state: Any) -> None:
        rows, values = self._offers.in_state(self._name(choice), state)
        n, choice.state, choice.is_planned = rows.shape[1], state, values is not None
        choice.n_options, choice.has_values, choice.serial = n, False, choice.serial + 1
        choice.features[:, :n], choice.paid[0, :n] = rows[:-1], rows[-1]
        if values is not None:
            write_values(choice, values)
