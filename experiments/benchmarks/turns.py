"""What an encounter costs in each kind of world, against one in the plain village.

Each world is stepped as `st.simulate` steps it, outcomes and log included, for the same
number of encounters. The kernels are already compiled, and making the population is not counted. A
match of several rounds is one encounter, and each of its moves is a choice.

worlds.csv      processor microseconds for an encounter and for a choice, and over the village's
tournament.csv  turns a second in a round robin of six scripts. A turn is a move by both players.
                With `pip install 'axelrod==4.13.*'`, the Axelrod library plays the same matches:
                as a `Tournament`, and as bare `Match`es that are neither stored nor scored.

A shared machine's speed drifts, so the worlds take turns for `--rounds` seeds, and each one's
median counts. `--agents` lists the sizes, and `--worlds` picks some worlds.
"""

import argparse
import gc
import sys
import time
import warnings
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import socialtom as st
from socialtom.society.census import Census

ENCOUNTERS, QUICK_ENCOUNTERS = 60_000, 200
GROUPS = ("helpers", "hinderers", "hypocrites")
RECIPROCATORS = Path(__file__).parents[1] / "reciprocators" / "world.toml"
SCRIPTS = {
    "always_cooperate": "Cooperator",
    "always_defect": "Defector",
    "tit_for_tat": "TitForTat",
    "generous_tit_for_tat": "GTFT",
    "grim": "Grudger",
    "win_stay_lose_shift": "WinStayLoseShift",
}
TURNS, NOISE = 200, 0.01  # of a match; with no noise, the library would copy a match it has played
SANCTION = {"after": "harm", "options": [{}, {"actor": -0.5, "partner": {"low": -4, "high": -1}}]}
BY_OPINION = {
    "formula": "actor_payoff + (rho + 0.5 * opinion) * partner_payoff",
    "parameters": {"rho": {"range": [-1, 1], "per": "pair"}},
}


def curved(actor_payoff, partner_payoff, rho):
    return actor_payoff + rho * np.tanh(partner_payoff)


def for_all(key, value):
    return {f"groups.{group}.{key}": value for group in GROUPS}


WORLDS = {
    "village": ("village", {}),
    "formula": ("village", {"utility": "inequity", **for_all("envy", 0.3)}),
    "history": ("village", {"utility": "reciprocal", **for_all("reciprocity", 0.4)}),
    "opinions": ("village", {"utility": BY_OPINION}),
    "own function": ("village", {"utility": st.Utility(curved, BY_OPINION["parameters"])}),
    "lapses": ("village", for_all("lapse", 0.05)),
    "wary": ("village", {"reputation.witness": "wary"}),
    "sanctions": ("village", {"menus.sanction": SANCTION}),
    "lies": ("village", {"gossip.chance": 0.1, "gossip.wish": 2, "gossip.doubt": 0.5}),
    "scripts": ("village", {"groups.copycats": {"share": 0.5, "strategy": "tit_for_tat"}}),
    "turnover": ("village", {"turnover.leave": 0.01, "turnover.refill": True}),
    **{
        name: (name, {})
        for name in ("commons", "feuds", "market", "dilemma", "stag_hunt", "trust", "ultimatum")
    },
    "reciprocators": (RECIPROCATORS, {"network": {"kind": "watts_strogatz", "degree": 8}}),
}


class OwnChoice(st.Person):
    def choose(self, decision):
        return int(decision.actor_payoff.argmax())


class OwnUtility(st.Person):
    def utility(self, decision):
        return decision.actor_payoff + 0.5 * decision.partner_payoff


class OwnPartner(st.Person):
    def pick_partner(self):
        return self.partners[0]


class OwnStep(st.Person):
    def step(self):
        super().step()


OVERRIDES = {
    "own choose": OwnChoice,
    "own utility": OwnUtility,
    "own pick_partner": OwnPartner,
    "own step": OwnStep,
}


def timed(function, *arguments, **keywords):
    gc.collect()
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def cost(name, agents, encounters, seed):
    """Microseconds for an encounter, and for a choice."""
    source, changes = WORLDS.get(name, WORLDS["village"])
    if name == "market":  # as crowded at any size
        side = round(9 * (agents / 24) ** 0.5)
        changes = {"space.width": side, "space.height": side}
    world = st.load_world(source, agents=agents, seed=seed, set=changes)
    moves = max([2 * game.mean_rounds for game in world.games.values()], default=1)
    steps, person = max(encounters // agents, 2), OVERRIDES.get(name)
    society = st.Society(world, steps=steps, person=person or st.Person, collect=False)
    if person is None:
        society.keep_member_arrays()
    rows, seconds = timed(run, society)
    return 1e6 * seconds / (rows / moves), 1e6 * seconds / rows


def run(society):
    """Returns how many choices were made."""
    census = Census(society)
    while society.running:
        society.step()
        census.note_step()
    return len(society.log.table())


def worlds(names, sizes, encounters, rounds):
    for name in names:  # to compile the kernels
        cost(name, 12, 1, 0)
    rows = [
        (name, agents, *cost(name, agents, encounters, seed))
        for seed in range(rounds)
        for agents in sizes
        for name in names
    ]
    table = pd.DataFrame(rows, columns=["world", "agents", "encounter_us", "choice_us"])
    table = table.groupby(["agents", "world"], as_index=False).median()
    plain = table["agents"].map(table.query("world == 'village'").set_index("agents")["choice_us"])
    table["encounter_ratio"], table["choice_ratio"] = (
        table[each] / plain for each in ("encounter_us", "choice_us")
    )
    return table.sort_values(["agents", "encounter_ratio"], ascending=[True, False])


def our_tournament(repetitions, seed):
    """The turns played. In 5 steps, each of the 6 meets every other as the first player."""
    dilemma = {"options": ["defect", "cooperate"], "rounds": TURNS, "error": NOISE}
    world = {
        "named": {name: {"strategy": name} for name in SCRIPTS},
        "games": {"dilemma": dilemma | {"payoffs": [[[1, 1], [5, 0]], [[0, 5], [3, 3]]]}},
        "partner_choice": {"round_robin": True},
    }
    run = st.simulate(world, steps=(len(SCRIPTS) - 1) * repetitions // 2, seed=seed)
    return len(run.log.table()) // 2


def their_tournament(repetitions, seed):
    import axelrod as axl

    players = [getattr(axl, name)() for name in SCRIPTS.values()]
    pairs = list(combinations(range(len(players)), 2))
    settings = {"turns": TURNS, "noise": NOISE, "repetitions": repetitions, "seed": seed}
    axl.Tournament(players, edges=pairs, **settings).play(progress_bar=False)
    return len(pairs) * TURNS * repetitions


def their_matches(repetitions, seed):
    import axelrod as axl

    pairs = list(combinations([getattr(axl, name)() for name in SCRIPTS.values()], 2))
    for pair in pairs:
        match = axl.Match(pair, turns=TURNS, noise=NOISE, seed=seed)
        for _ in range(repetitions):
            match.play()
    return len(pairs) * TURNS * repetitions


def tournament(repetitions, rounds):
    players = {"socialtom": our_tournament}
    if find_spec("axelrod"):
        players |= {"axelrod Tournament": their_tournament, "axelrod Match": their_matches}
    for play in players.values():  # to import and to compile
        play(2, 0)
    rows = [
        (name, *timed(play, repetitions, seed))
        for seed in range(rounds)
        for name, play in players.items()
    ]
    table = pd.DataFrame(rows, columns=["played_by", "turns", "seconds"])
    table = table.groupby("played_by", sort=False, as_index=False).median()
    table["per_second"] = table["turns"] / table["seconds"]
    return table.assign(ours_over_it=table["per_second"][0] / table["per_second"])


def main():
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--worlds", nargs="*", choices=[*WORLDS, *OVERRIDES])
    parser.add_argument("--agents", nargs="+", type=int, default=[40, 1000])
    parser.add_argument("--encounters", type=int, default=ENCOUNTERS)
    parser.add_argument("--repetitions", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=3)
    own, sys.argv[1:] = parser.parse_known_args()
    with st.experiment(__doc__) as args, warnings.catch_warnings(action="ignore"):
        names = [*WORLDS, *OVERRIDES] if own.worlds is None else own.worlds
        names = list(dict.fromkeys(["village", *names]))
        if args.quick:
            own.agents, own.encounters, own.repetitions, own.rounds = [12], QUICK_ENCOUNTERS, 2, 1
        tables = {
            "worlds": worlds(names, own.agents, own.encounters, own.rounds),
            "tournament": tournament(own.repetitions, own.rounds),
        }
        for name, table in tables.items():
            table.to_csv(args.out / f"{name}.csv", index=False)
            print(table.round(2).to_string(index=False), end="\n\n")


if __name__ == "__main__":
    main()
