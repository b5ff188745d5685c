"""The chance of each option, for any utility and many minds at once.

    P(a) = (1 - lapse) * softmax_a(beta * (utility[a] + theta * gain[a])) + lapse / n_options

Gains come from `theory.reputation`. They depend on beta, which witnesses know, so they are replayed
at a few betas and read between them. They do not depend on the rest of an actor's mind.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from socialtom._kernels.lanes import LANES, runs_of
from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError
from socialtom.inference.choice.gains import TiledGains
from socialtom.inference.choice.planned import PlannedValues
from socialtom.inference.choice.program import Program
from socialtom.inference.choice.several import SummedTerms
from socialtom.inference.choice.slopes import add_slopes
from socialtom.inference.choice.tiles import Tiles, changes_in, choose_in_tiles
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.likelihood import Candidates, Likelihood
from socialtom.inference.model import NOISE
from socialtom.inference.opinions import Viewpoints
from socialtom.lists import runs, starts
from socialtom.logs.besides import VIEWS
from socialtom.theory.formula import Formula, Node, Operation, renamed
from socialtom.theory.utility import HOPE, OF_CHOICE, PAYOFFS, Utility

MAX_NUMBERS = 100_000_000  # in any one table of gains, or of the values that witnesses assume
_AT_ONCE = 1_000_000  # options
_DOUBLINGS = 14  # of beta, below its highest, over which gains are replayed twice in each


class ChoiceProbabilities:
    """`minds[n, parameter, cell]` hold the `free` parameters. The rest are fixed in `utility`.

    `cell` is given for each of the decisions' shares, and a decision's own is that of its first.
    A cell's beta is divided by its `stakes`.
    """

    def __init__(
        self,
        excerpt: Excerpt,
        utility: Utility,
        free: Sequence[str],
        cell: Ints,
        candidates: Candidates,
        stakes: Floats | float = 1.0,
    ) -> None:
        self.stakes = stakes
        self.excerpt, self.utility, self.free, self.share_cell = excerpt, utility, list(free), cell
        self.made = made = excerpt.decisions
        self.cell = cell[np.diff(made.shares.decision, prepend=-1) > 0]
        self.fixed = {k: v.fixed for k, v in utility.parameters.items() if v.fixed is not None}
        self.features, self._cell = excerpt.features(utility), self.cell.repeat(made.n_options)
        self.summed = None
        if made.pays_several:
            self.summed = SummedTerms(excerpt, utility, self.features, free, cell)
        self._tiles = tiles = Tiles.of(made.option_start, self.cell)
        self._chosen, self._cell_of_lane = (
            made.chosen[tiles.decision].astype(float),
            self.cell[tiles.decision],
        )
        self._slip, self._changes = made.slip[tiles.decision], changes_in(self._cell_of_lane)
        self._hopes = HOPE in utility.parameters and made.hoped.any()
        self._planned = (
            PlannedValues(excerpt, utility)
            if excerpt.table["scene"].null_count < len(made)
            else None
        )
        self.likelihood = Likelihood(made, candidates)
        self._gains: TiledGains | None = None

    def assume(self, typical: Mapping[str, float]) -> None:
        """Replay the beliefs of witnesses, who take all but rho and beta to be `typical`."""
        made, likelihood = self.made, self.likelihood
        if not likelihood.plan_start[-1]:
            return
        low, high = self.utility.parameters["beta"].range
        low, rho = max(low, high / 2**_DOUBLINGS), likelihood.candidates.witness_rho
        betas = np.geomspace(low, high, int(np.ceil(2 * np.log2(high / low))) + 1)
        most, apart = int(made.n_options.max()), self._viewpoints
        n_tables = len(apart.decision) if apart else len(made)
        size = max(len(betas) * likelihood.plan_start[-1], n_tables * most * len(rho))
        if size > MAX_NUMBERS:
            raise InputError(
                f"{self.excerpt.log.name}: reputation with this utility takes {size:,} numbers, "
                f"past the limit of {MAX_NUMBERS:,}. Give beta, or use the naive observer."
            )
        typical = {**self.fixed, **typical}
        supposed, lapse = self.as_witnesses_see(typical, rho), typical.get("lapse", 0.0)
        self._gains = self._laid_out(betas, self._gains_at(betas, supposed, lapse))

    def _gains_at(self, betas: Floats, supposed: Floats, lapse: float) -> Iterator[Floats]:
        """At each of the `betas`. `supposed` is from `as_witnesses_see`."""
        made, likelihood, apart = self.made, self.likelihood, self._viewpoints
        rows = apart.decision if apart else np.arange(len(made))
        audiences, plan_start = likelihood.audiences, likelihood.plan_start
        if apart:
            audiences = apart.audiences
            plan_start = apart.plan_start(likelihood.candidates.reputation.lookahead)
        # A laboratory has few menus, and those that look alike share a table.
        first = starts(made.n_options[rows])
        looks = [supposed[start:stop].tobytes() for start, stop in pairwise(first.tolist())]
        table = pd.MultiIndex.from_arrays([looks, made.slip[rows]]).factorize()[0]
        distinct = np.unique(table, return_index=True)[1]
        supposed, every = supposed[runs(first, distinct)], np.arange(len(rows))
        for beta in betas:
            tables = made.values_given(supposed, beta, lapse, rows[distinct])
            tables = tables._replace(option_start=first, planned_row=table)
            gains = likelihood.replay(
                tables, np.full(len(rows), beta), audiences, plan_start, every
            )
            yield apart.summed(gains, likelihood.plan_start) if apart else gains

    def _laid_out(self, betas: Floats, gains: Iterable[Floats]) -> TiledGains:
        """Beside the options in their tiles or, if they are of longer plans, as they come."""
        tiles, n_plans = self._tiles, np.diff(self.likelihood.plan_start)
        ends = float(betas[0]), float(betas[-1])
        if self._looks_ahead:
            return TiledGains.in_line(ends, np.array(list(gains)), self.cell.repeat(n_plans))
        table = runs_of(len(betas), len(tiles.option), make=np.zeros)
        watched = tiles.place[(n_plans > 0).repeat(self.made.n_options)]
        for row, each in zip(table, gains, strict=True):
            row[watched] = each
        return TiledGains(ends, table, tiles.first_run, self._cell_of_lane, self._changes)

    @cached_property
    def _viewpoints(self) -> Viewpoints | None:
        """Where each witness has its own opinion of the partner."""
        table = self.excerpt.table
        if VIEWS not in table.column_names or not self.likelihood.plan_start[-1]:
            return None
        return Viewpoints(self.made, table, self.excerpt.log.agents, self.likelihood.audiences)

    def utilities(self, minds: Floats) -> Floats:
        """`(n, n_options)`"""
        if self.summed is not None:
            values = self.summed.run(minds)
        elif self._program is not None:
            values = self._program.run(minds).take(self._tiles.place, axis=1)
        else:
            mind, options = self.at_options(minds), self.features
            if self._hopes:
                moved = (self.fixed | mind)[HOPE] * self.made.hoped[:, None]
                options = options | {k: options[k] + moved[n] for n, k in enumerate(PAYOFFS)}
            values = self.utility.values(options, mind)
            values = np.broadcast_to(values, (len(minds), len(self._cell))).copy()
        if self._planned is not None:
            self._planned.write(self.at_options(minds), values)
        return values

    @cached_property
    def _program(self) -> Program | None:
        """For the options in their tiles."""
        formula, option = self.utility.formula, self._tiles.option
        if self.summed is not None or not isinstance(formula, Formula):
            return None
        columns = {name: each[option] for name, each in self.features.items()}
        hoped: dict[str, Node] = {
            name: Operation("+", (name, Operation("*", (HOPE, each[option]))))
            for name, each in zip(PAYOFFS, self.made.hoped, strict=True)
            if self._hopes
        }
        return Program.of(
            renamed(formula.tree, hoped), columns | self.fixed, self.free, self._cell[option]
        )

    def with_choices(self, chosen: Ints) -> "ChoiceProbabilities":
        """The same, had other options been taken. Witnesses believe what they did."""
        other = copy(self)
        other.made, other._chosen = (
            replace(self.made, chosen=chosen),
            1.0 * chosen[self._tiles.decision],
        )
        return other

    def slopes_in_rho(self, at_0: Floats, at_1: Floats) -> Floats | None:
        """What each option of each share gains by its partner's rho, from one mind at two rhos.

        None unless that is a constant slope.
        """
        if self.summed is not None:
            return self.summed.of_shares(at_1) - self.summed.of_shares(at_0)
        if self._planned is None and self.utility.is_linear_in(["rho"]):
            return self.utilities(at_1)[0] - self.utilities(at_0)[0]
        return None

    @property
    def is_myopic(self) -> bool:
        """Whether nothing is planned: neither moves, nor a reputation beyond one choice."""
        return self._planned is None and not self._looks_ahead

    @property
    def _looks_ahead(self) -> bool:
        return self.likelihood.candidates.reputation.lookahead > 1

    def at_options(self, minds: Floats) -> dict[str, Floats]:
        """The free parameters of the formula, `(n, n_options)` each."""
        used = (p for p, name in enumerate(self.free) if name not in OF_CHOICE)
        return {self.free[p]: minds[:, p, self._cell] for p in used}

    def with_reputation(self, values: Floats, minds: Floats) -> Floats:
        """`values[n, option]`, with what each option does for the actor's standing."""
        if self._gains is None:
            return values
        beta, theta = self.of_cells(minds, "beta", "theta")
        room = runs_of(len(minds), self._gains.table.shape[1], make=np.zeros)
        if not self._looks_ahead:
            return values + self._gains.add(beta, theta, room).take(self._tiles.place, axis=1)
        gains = self._gains.add(beta, np.ones_like(theta), room)
        each = zip(values, gains, theta[:, self.cell], strict=True)
        return np.array([self.likelihood.with_gains(*one) for one in each])

    def of_options(self, minds: Floats) -> Floats:
        """`(n, n_options)` the chance of every option."""
        return self._choose(minds, as_chances=True)[0].take(self._tiles.place, axis=1)

    def batches(self, n_minds: int) -> list[Ints]:
        """The numbers of so many minds, in parts that are worth working out at once."""
        n_parts = min(n_minds * len(self._cell) // _AT_ONCE + 1, n_minds)
        return np.array_split(np.arange(n_minds), n_parts)

    @property
    def work(self) -> float:
        """About how many nanoseconds the `log_likelihood` of one mind takes."""
        each = 2 if self.utility.is_linear_in(self.free) else 4
        return each * len(self.made.partners.other)

    def log_likelihood(self, minds: Floats) -> Floats:
        """`(n, n_decisions)` of each choice; 0 if it is held out, and -inf if it has no value."""
        logs = self._choose(minds, as_chances=False)[1].take(self._tiles.lane, axis=1)
        return logs if self.made.counted.all() else np.where(self.made.counted, logs, 0.0)

    def slopes(self, minds: Floats) -> Floats | None:
        """Of the whole log likelihood in each of `minds`, if the values are linear in them."""
        program, tiles = self._program, self._tiles
        if program is None or not program.terms or self._gains or not self.is_myopic:
            return None
        (weighed, terms), counts = program.terms, np.zeros(len(tiles.decision))
        counts[tiles.lane] = self.made.counted
        found = np.zeros((len(minds), minds.shape[2], len(terms) + len(NOISE)))
        known = tiles.first_run, self._chosen, self._slip, self._cell_of_lane, self._changes, counts
        odds = runs_of(LANES * self.made.n_options.max())
        sums, (beta, lapse) = (
            runs_of(LANES * found.shape[2], make=np.zeros),
            self.of_cells(minds, *NOISE),
        )
        add_slopes(program.run(minds), terms, *known, beta, lapse, odds, sums, found)
        found[..., len(terms)] /= self.stakes
        slopes = np.zeros(minds.shape)
        for k, name in enumerate([*(self.free[p] for p in weighed), *NOISE]):
            if name in self.free:
                slopes[:, self.free.index(name)] = found[..., k]
        return slopes

    def check_finite(self, minds: Floats) -> None:
        """Refuse a utility that has no value for an option of a menu, at one of some `minds`."""
        for mind in minds[:, None]:
            faulty = ~np.isfinite(self.utilities(mind)[0]) & self._on_menus
            if faulty.any():
                option = int(faulty.argmax())
                values = {name: each[0, option] for name, each in self.at_options(mind).items()}
                raise self._not_finite(option, values)

    @property
    def _on_menus(self) -> Bools:
        """Which options are not moves in a planned encounter."""
        moves = self.excerpt.table["scene"].is_valid().to_numpy()[self.made.position]
        return ~moves.repeat(self.made.n_options)

    def _not_finite(self, option: int, mind: Mapping[str, float]) -> InputError:
        at = {name: self.features[name][option] for name in self.utility.columns}
        at |= {name: value for name, value in mind.items() if name in self.utility.names}
        where = ", ".join(f"{name} = {round(value, 6):g}" for name, value in at.items())
        return InputError(
            f'{self.excerpt.place(option)}: the utility "{self.utility.name}" is not a finite '
            f"number at {where}. Narrow a range, or change the formula."
        )

    def _choose(self, minds: Floats, as_chances: bool) -> tuple[Floats, Floats]:
        """In tiles: the options' chances if they are asked for, and the log chances of choices."""
        tiles, (beta, lapse) = self._tiles, self.of_cells(minds, *NOISE)
        if self._program is not None and self.is_myopic:
            values = self._program.run(minds)
            if self._gains is not None:
                self._gains.add(beta, self.of_cells(minds, "theta")[0], values)
        else:
            values = self.with_reputation(self.utilities(minds), minds).take(tiles.option, axis=1)
        logs = runs_of(len(minds), len(tiles.decision))
        known = tiles.first_run, self._chosen, self._slip, self._cell_of_lane, self._changes
        choose_in_tiles(values, *known, beta, lapse, as_chances, logs)
        return values, logs

    def of_cells(self, minds: Floats, *names: str) -> list[Floats]:
        """Some parameters, `(n, n_cells)` each, whether free or fixed. One not listed is 0."""
        shape = len(minds), minds.shape[2]
        return [
            minds[:, self.free.index(name)] / (self.stakes if name == "beta" else 1.0)
            if name in self.free
            else np.full(shape, self.fixed.get(name, 0.0))
            for name in names
        ]

    def as_witnesses_see(self, typical: Mapping[str, float], rho: Floats) -> Floats:
        """`(n_options, n_rho)` what each option is worth to one who is otherwise `typical`.

        Where witnesses have opinions of their own, the options are those of `Viewpoints`.
        """
        apart = self._viewpoints
        options = apart.options if apart else np.arange(len(self._cell))
        views = apart.columns() if apart else {}
        if self.summed:
            table = self.summed.table(typical, rho, options, views)
        else:
            features = {name: each[options] for name, each in self.features.items()}
            table = self.utility.table(features | views, typical, rho)
        for row, point in np.argwhere(~np.isfinite(table) & self._on_menus[options, None])[:1]:
            raise self._not_finite(options[row], {**typical, "rho": rho[point]})
        if self._planned is not None:
            plans = self._planned.plan({**typical, "rho": rho})
            table[self._planned.options] = plans[self._planned.of]
        return table

    def counted(self) -> "ChoiceProbabilities":
        """The same for only the decisions that are counted, if nobody's beliefs need the others."""
        if self.made.counted.all() or self.likelihood.plan_start[-1]:
            return self
        return self._of(self.made.counted, self.share_cell, self.stakes)

    def only(self, cells: Bools) -> "ChoiceProbabilities | None":
        """The same for some `cells`, numbered anew. None if beliefs would have to be replayed."""
        decisions = cells[self.cell] & self.made.counted
        if self.likelihood.plan_start[-1] or not decisions.any():
            return None
        stakes = np.broadcast_to(self.stakes, cells.shape)[cells]
        return self._of(decisions, (cells.cumsum() - 1)[self.share_cell], stakes)

    def _of(self, decisions: Bools, cell: Ints, stakes: Floats | float) -> "ChoiceProbabilities":
        made, candidates = self.made, self.likelihood.candidates
        table = self.excerpt.table.take(made.position[decisions])
        excerpt = Excerpt.of(self.excerpt.log, table, candidates.grids)
        cell = cell[decisions[made.shares.decision]]
        return ChoiceProbabilities(excerpt, self.utility, self.free, cell, candidates, stakes)
