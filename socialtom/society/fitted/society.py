"""People drawn from a fit's posterior choose again, with their log's menus and audiences."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from socialtom.errors import InputError, located, within_limit
from socialtom.inference.blocks import Survey
from socialtom.inference.excerpt import Excerpt
from socialtom.inference.fit import Draws
from socialtom.inference.people import OWN_WEIGHT, People
from socialtom.inference.portable.kinds import portable_of
from socialtom.inference.recall import with_history
from socialtom.inference.replicates import replicate, replicate_in_turn
from socialtom.inference.result import Inference
from socialtom.inference.unread import without_unread
from socialtom.logs.besides import CREDENCE, GAME_MOVE, TOLD
from socialtom.logs.log import PAYOFFS, SCHEMA, SEEN, Log
from socialtom.logs.several import by_partner
from socialtom.society.fitted.sessions import Menus, in_order, renamed
from socialtom.society.fitted.what_if import WhatIf
from socialtom.theory.recalled import recalled_by
from socialtom.theory.utility import OF_CHOICE
from socialtom.worlds.truth import Truth

MAX_OPTIONS = 20_000_000  # in one simulated log
_PAIR = ["actor", "partner"]


@dataclass(frozen=True)
class Enactment:
    """One simulated study."""

    log: Log
    truth: Truth
    cells: pd.DataFrame  # `actor`, `partner`, `level`, and every parameter there
    population: Mapping[str, float]  # its quantities, as they were drawn and before any `--set`


class FittedSociety:
    """`changes` are as `--set` gives them. `purpose` is for messages."""

    def __init__(self, inference: Inference, changes: Mapping[str, Any], purpose: str) -> None:
        self._portable = portable = portable_of(inference, purpose)
        self.log = log = without_unread(inference.log)
        survey, self.utility = Survey.of(log), portable.model.utility_for(log)
        self._most_options = survey.most_options
        self._limit(survey.n_decisions, "Fit a part of the log.")
        table = log.table().combine_chunks()
        if table["scene"].null_count < len(table):
            raise InputError(
                f"{log.name}: has moves in scenes, errands or speeches, which cannot be made again "
                f"at the states in its log. To {purpose}, use its world."
            )
        if GAME_MOVE in table.column_names:
            raise InputError(
                f"{log.name}: has moves in games, whose menus are what each player expected of the "
                f"other. To {purpose}, use its world."
            )
        # In a run, these followed from the choices that are now to be made again.
        stale = {TOLD, CREDENCE, *(recalled_by(self.utility) if log.rules else ())}
        table = table.drop_columns(sorted(stale.intersection(table.column_names)))
        self.columns = [name for name in inference.settings.get("columns", ()) if name not in stale]
        parameters = list(dict.fromkeys([*self.utility.parameters, *OF_CHOICE]))
        with located(f"{log.name}: set"):
            columns = list(dict.fromkeys([*self.columns, *PAYOFFS, SEEN]))
            self.what_if = what_if = WhatIf.read(changes, parameters, columns)
            self._check(survey.watched)
            self.reputation = portable.candidates.reputation.replace(**what_if.reputation)
            self.reputation.check_plans(survey.most_options)
        self.rules = log.rules and log.rules.replace(reputation=self.reputation, changes=False)
        if self.rules and "beta" in what_if.parameters:
            self.rules = self.rules.replace(beta=None)
        self.model = portable.model
        if what_if.reputation:
            self.model = replace(self.model, reputation=self.reputation.model_dump())
        if "beta" in what_if.parameters:
            self.model = replace(self.model, beta="infer")
        keeps_steps = log.timed or (survey.witnessed and self.reputation.memory < 1)
        self.menus = Menus(table, log.timed, survey.ordered, keeps_steps)
        self.actors: list[str] = table["actor"].unique().to_pylist()

    def _limit(self, n_choices: int, advice: str = "Take fewer choices or agents.") -> None:
        what, size = f"{self.log.name}: choices times options", n_choices * self._most_options
        within_limit(what, size, MAX_OPTIONS, advice)

    def _check(self, was_watched: bool) -> None:
        """Refuse a change that could make no difference."""
        what_if, rho = self.what_if, self.utility.parameters.get("rho")
        sets_theta = "theta" in what_if.parameters
        if sets_theta and (rho is None or rho.fixed is not None):
            raise InputError("theta: weighs what witnesses think of rho, and none was fitted.")
        if sets_theta and SEEN in self.columns and not self._portable.candidates.has_theta:
            raise InputError(f"theta: in this fit, being seen is the column {SEEN}. Set that.")
        if sets_theta and not (was_watched or what_if.changes_audience):
            raise InputError("theta: nobody is watched in this log. Set witnesses.watched too.")
        minds_it = sets_theta or self._portable.candidates.has_theta
        if what_if.changes_audience and not (minds_it or SEEN in self.columns):
            raise InputError(
                "this fit has no theta, so being watched changes nothing. Set theta too."
            )
        if what_if.reputation and not minds_it:
            raise InputError(
                "reputation: this fit has no theta, so no witness's judgement matters."
            )

    def enact(
        self,
        seed: int,
        steps: int | None = None,
        agents: int | None = None,
        size: int | None = None,
    ) -> Enactment:
        """`steps` and `size` are as for `Menus.laid_out`.

        Fewer `agents` are a sample. For more, the study is held again with everyone drawn anew.
        """
        agents = agents or len(self.actors)
        self._limit(self.menus.count(steps, size) * agents // len(self.actors))
        tables, cells, populations = [], [], []
        for number, suffix in zip(
            range(0, agents, len(self.actors)), self._suffixes(), strict=False
        ):
            # Apart, so that a change to the menus leaves the people and their luck as they were.
            of_menus, of_people, of_choices = np.random.default_rng([seed, number]).spawn(3)
            table = self.menus.laid_out(steps, size, of_menus)
            some = of_menus.permutation(np.array(self.actors, object))[: agents - number]
            table = table.filter(pc.is_in(table["actor"], pa.array(some.tolist())))
            if not len(table):
                raise InputError(f"{self.log.name}: these agents make no choice in so few steps.")
            with located(f"{self.log.name}: set"):
                excerpt = self._excerpt(table := self.what_if.of_rows(table, of_menus))
                people = self._portable.person(excerpt, of_people, self.what_if.parameters)
            people = replace(
                people, candidates=replace(people.candidates, reputation=self.reputation)
            )
            table = self._chosen(table, people, of_choices)
            minds = _cells(people)
            minds[_PAIR] += np.where(minds[_PAIR].isin(self.actors), suffix, "")
            tables.append(renamed(table, self.actors, suffix))
            cells.append(minds)
            populations.append({name: each.item() for name, each in people.population.items()})
        table = in_order(pa.concat_tables(tables, promote_options="default"))
        minds, population = pd.concat(cells, ignore_index=True), pd.DataFrame(populations).mean()
        return Enactment(self._log(table), self._truth(minds, table), minds, population.to_dict())

    def _excerpt(self, table: pa.Table) -> Excerpt:
        log = self._log(table)
        if recalled_by(self.utility):
            log = with_history(Survey.of(log), self.model).log
        return Excerpt.of(log, log.table())

    def _chosen(self, table: pa.Table, people: People, rng: np.random.Generator) -> pa.Table:
        """People who recall each other choose again with the same luck, until nobody changes.

        Each pass settles at least one more step, so that is what choosing in turn would give.
        """
        place, order = SCHEMA.get_field_index("chosen"), people.excerpt.decisions.position.argsort()
        if not recalled_by(self.utility):
            chosen = replicate_in_turn(people, rng)[order]
            return table.set_column(place, "chosen", pa.array(chosen, pa.int32()))
        while True:
            chosen = replicate(Draws.of(people).probabilities, people.minds, deepcopy(rng))[
                0, order
            ]
            if np.array_equal(chosen, table["chosen"]):
                return table
            table = table.set_column(place, "chosen", pa.array(chosen, pa.int32()))
            excerpt = self._excerpt(table)
            made = replace(excerpt.decisions, seen=people.excerpt.decisions.seen)
            people = replace(people, excerpt=replace(excerpt, decisions=made))

    def _log(self, table: pa.Table) -> Log:
        return replace(Log.of(self.log.name, [table], self.rules), timed=self.log.timed)

    def _suffixes(self) -> Iterator[str]:
        """For the names in each further copy of the study. None makes a name that is taken."""
        yield ""
        for suffix in (f" #{number}" for number in count(2)):
            if not any(name.endswith(suffix) for name in self.log.agents):
                yield suffix

    def _truth(self, cells: pd.DataFrame, table: pa.Table) -> Truth:
        """Each value is a mean over the conditions that its owner was in, as an estimate is."""
        listed, names = self.utility.parameters, cells.columns.difference([*_PAIR, "level"], False)
        of_pairs = [name for name in names if name in listed and listed[name].per == "pair"]
        edges = cells.groupby(_PAIR)[list(dict.fromkeys(["rho", *of_pairs]))].mean()
        own = [name for name in names if name not in of_pairs and (name != "rho" or name in listed)]
        agents = cells.groupby("actor")[own].mean().rename_axis("agent")
        agents = agents.assign(group="", payoff=_earnings(table))
        return Truth(edges.reset_index(), agents.reset_index())


def _cells(people: People) -> pd.DataFrame:
    made, log = people.excerpt.decisions, people.excerpt.log
    pair = made.partners.pair[np.unique(people.cell, return_index=True)[1]]
    cells = pd.DataFrame(np.array(log.agents, object)[made.pairs[pair]], columns=_PAIR)
    fixed = {name: each.fixed for name, each in people.utility.parameters.items()}
    values = {"rho": 0.0, "theta": 0.0} | fixed | {k: v[0] for k, v in people.values.items()}
    values.pop(OWN_WEIGHT, None)
    if people.regard is not None:
        values["rho"] = people.regard[0]
    return pd.concat([cells.assign(level=people.level), pd.DataFrame(values)], axis=1)


def paid_in(table: pa.Table, payoff: str) -> np.ndarray:
    """What each row's choice paid."""
    lengths = pc.list_value_length(table[payoff]).to_numpy()
    return pc.list_flatten(table[payoff]).to_numpy()[
        lengths.cumsum() - lengths + table["chosen"].to_numpy()
    ]


def _earnings(table: pa.Table) -> pd.Series:
    """All that each agent got, by its own choices and by others'."""
    parts = [
        pd.Series(paid_in(rows, payoff), rows[role].to_pandas())
        for rows, role, payoff in zip((table, by_partner(table)), _PAIR, PAYOFFS, strict=True)
    ]
    return pd.concat(parts).groupby(level=0).sum()
