"""Does deeper regard produce balanced triangles, in which a friend's friend is a friend?

Each network keeps its ties, and has its weights shuffled among them, so it starts balanced only by
chance. Agents then help and harm each other at depth 1, 2 or 3. Their rho is either fixed, or moves
toward the regard that each infers in the other. Balance is measured at the end, on rho and on
conduct: the mean payoff that one agent gave another in the last third of the run.

--data holds tribes.csv, monastery.csv and wiring_room.csv: the GAMA, SAMPSON and WIRING data of
Batagelj & Mrvar (2003) as lists of source, target and weight. It is optional.
"""

from itertools import combinations, product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from tqdm import tqdm

import socialtom as st
from socialtom import studies, views

RELATIONS = {"tribes": None, "monastery": "liking", "wiring_room": "affect"}
DEPTHS, RATES = [1, 2, 3], {"fixed": 0.0, "reciprocal": 0.1}
COST = {"low": -1.5, "high": -0.1}
FAVOUR = [
    {"actor": 0, "partner": 0},
    {"actor": COST, "partner": {"low": 1, "high": 4}},
    {"actor": COST, "partner": {"low": -4, "high": -1}},
]
WORLD = {
    "witnesses": {"partner": "always"},
    "reputation": {"memory": 0.98},
    "menus": {"favour": {"options": FAVOUR}},
}


def made_up():
    """Twelve agents who are all tied, with half of the pairs warm."""
    ties = [(f"p{i}", f"p{j}", (-1) ** k) for k, (i, j) in enumerate(combinations(range(12), 2))]
    ties += [(partner, actor, weight) for actor, partner, weight in ties]
    return pd.DataFrame(ties, columns=["actor", "partner", "rho"])


def real(path, relation):
    """The weights stand in the place of rho. A world scales them, so that the largest is 0.8."""
    network = {"edges": str(path), "relation": relation}
    world = st.load_world(WORLD | {"network": network})
    return pd.DataFrame(world.network.ties, columns=["actor", "partner", "rho"])


def shuffled(edges, rng):
    """Deal the pairs' weights out again. The two directions of a pair stay together."""
    weight = edges.set_index(["actor", "partner"])["rho"].to_dict()
    pairs = sorted({tuple(sorted(pair)) for pair in weight})
    ties = []
    for (a, b), dealt in zip(pairs, rng.permutation(len(pairs)), strict=True):
        c, d = rng.permutation(pairs[dealt])
        ties += [(a, b, weight.get((c, d), 0)), (b, a, weight.get((d, c), 0))]
    return ties


def balance_of(edges):
    """The share of balanced triangles, and how far that is above chance for its mix of signs."""
    found = studies.network_structure(edges).summary["mean"]
    return {"balance": found["balance"], "excess": found["balance"] - found["balance_by_chance"]}


def trial(edges, depth, rate, seed, steps):
    ties = shuffled(edges, np.random.default_rng([seed, 1]))
    world = WORLD | {"network": {"ties": ties}, "depth": depth, "reciprocity": {"rate": rate}}
    if depth > 1:
        world["damping"] = 0.4
    run = st.simulate(world, seed=seed, steps=steps)
    late = run.log.to_frame().query("3 * step > 2 * @steps")
    late["rho"] = [given[k] for given, k in zip(late.partner_payoff, late.chosen, strict=True)]
    conduct = late.groupby(["actor", "partner"], as_index=False)["rho"].mean()
    return {"rho": balance_of(run.truth.edges), "conduct": balance_of(conduct)}


def summarise(trials):
    """Means over seeds, with the half-widths of their 95% intervals."""
    groups = trials.groupby(["network", "minds", "of", "depth"], sort=False)[["balance", "excess"]]
    margin = groups.sem() * stats.t.ppf(0.975, groups.count() - 1)
    return groups.mean().join(margin.add_suffix("_margin")).reset_index()


def plot(summary, observed):
    names = summary["network"].unique()
    figure = Figure(figsize=(2.6 * len(names) + 2, 3.2), layout="constrained")
    panels = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for ax, name in zip(panels, names, strict=True):
        for (minds, of), rows in summary[summary["network"] == name].groupby(["minds", "of"]):
            look = {"color": "C0" if minds == "fixed" else "C1", "label": f"{of}, {minds} minds"}
            style = "o-" if of == "conduct" else "s:"
            ax.errorbar(rows["depth"], rows["balance"], rows["balance_margin"], fmt=style, **look)
        if name in observed.index:
            ax.axhline(observed.at[name, "balance"], color="black", ls="--", label="observed")
        ax.set(title=name.replace("_", " "), xlabel="depth", xticks=DEPTHS)
    panels[0].set_ylabel("share of triangles balanced")
    figure.legend(*panels[-1].get_legend_handles_labels(), loc="outside right", frameon=False)
    return figure


def main():
    with st.experiment(__doc__) as args:
        seeds, steps = (2, 30) if args.quick else (20, 450)
        given = RELATIONS if args.data else {}
        networks = {name: real(args.file(f"{name}.csv"), kind) for name, kind in given.items()}
        observed = pd.DataFrame({name: balance_of(edges) for name, edges in networks.items()}).T
        networks = {"made_up": made_up(), **networks}
        runs = list(product(networks, RATES, DEPTHS, range(seeds)))
        trials = pd.DataFrame(
            {"network": name, "minds": minds, "of": of, "depth": depth, "seed": seed, **found}
            for name, minds, depth, seed in tqdm(runs, disable=None, leave=False)
            for of, found in trial(networks[name], depth, RATES[minds], seed, steps).items()
        )
        summary = summarise(trials)
        print(summary.round(3).to_string(index=False))
        trials.to_csv(args.out / "trials.csv", index=False)
        summary.to_csv(args.out / "summary.csv", index=False)
        if args.data:
            print(f"\nObserved:\n{observed.round(3)}")
            observed.to_csv(args.out / "observed.csv", index_label="network")
        views.save(plot(summary, observed), args.out / "balance.png")


if __name__ == "__main__":
    main()
