"""Do Bayesian reciprocators evolve, as in Kleiman-Weiner, Vientós, Rand and Tenenbaum (2025)?

The world and the three sweeps are in the folder reciprocators/, and each also runs as a command.

observed.csv   each kind's share over the second half of runs that start selfish, by how many
               meetings are seen
repeated.csv   each kind's long-run share of a Moran process, by the rounds of a meeting
noisy.csv      the same among the classic strategies, by the rate of errors
recovered.csv  for each true kind, how many agents an observer reads as each
"""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import null_space

import socialtom as st
from socialtom.studies import outcome_means

FILES = Path(__file__).with_name("reciprocators")
KINDS = {-3: "altruists", -1: "selfish", 1: "reciprocators"}
N, STRENGTH = 10, 2.0  # of the Moran process, in which fitness is exp(strength * payoff a round)
TWO = {f"named.{who}.group": ["reciprocators", "always_defect"] for who in ("one", "other")}
QUICK = {
    "observed": {"vary": {"witnesses.watched": [1]}},
    "repeated": {"set": {"steps": 10}, "vary": {"games.gift.rounds": [1, 8], **TWO}},
    "noisy": {"set": {"steps": 2}, "vary": {"games.gift.error": [0.1], **TWO}},
}


def swept(name, quick):
    plan = tomllib.loads((FILES / f"{name}.toml").read_text("utf-8"))
    plan["world"] = str(FILES / plan["world"])
    if quick:
        plan |= {"seeds": 1, **QUICK[name]}
    return st.sweep(plan, workers=1 if quick else None, progress=True).outcomes


def evolved(outcomes):
    sizes = outcomes.query("measure == 'size' and group != 'everyone'")
    means = outcome_means(sizes.assign(value=sizes["value"] / 9), last=0.5)
    return means.set_index(["witnesses.watched", "group"]).drop(columns="measure")


def abundance(payoff):
    """With rare mutations, from `payoff[own, other]` (Fudenberg and Imhof, 2006)."""
    k, takes = np.arange(1, N), np.zeros(payoff.shape)
    for old, new in np.argwhere(~np.eye(len(payoff), dtype=bool)):
        mutant = (k - 1) * payoff[new, new] + (N - k) * payoff[new, old]
        resident = k * payoff[old, new] + (N - k - 1) * payoff[old, old]
        takes[old, new] = 1 / (
            1 + np.exp(np.cumsum(STRENGTH * (resident - mutant) / (N - 1))).sum()
        )
    shares = null_space((takes - np.diag(takes.sum(axis=1))).T)[:, 0]
    return shares / shares.sum()


def in_the_long_run(outcomes, key):
    """From a sweep of every pair of groups. Each step has two meetings."""
    paid = outcomes.query("measure == 'payoff' and group != 'everyone'")
    one, other = paid["named.one.group"], paid["named.other.group"]
    rounds = 2 * paid.get(
        "games.gift.rounds", st.load_world(FILES / "pair.toml").games["gift"].rounds
    )
    paid = paid.assign(against=other.where(paid["group"] == one, one), value=paid["value"] / rounds)
    rows = {}
    for value, each in paid.groupby(key):
        payoff = each.pivot_table("value", "group", "against")
        rows[value] = dict(zip(payoff.index, abundance(payoff.to_numpy()), strict=True))
    return pd.DataFrame(rows).T.rename_axis(key)


def recovered(seed, steps):
    changes = {f"groups.{kind}.share": 1 for kind in KINDS.values()}
    changes |= {"evolution": None, "reputation.generation": None, "witnesses.watched": 0.5}
    run = st.simulate(FILES / "world.toml", agents=15, steps=steps, seed=seed, set=changes)
    rho = st.infer(run, observer="naive").edges.groupby("actor")["rho_mean"].first()
    read = rho.map(lambda mean: KINDS[min(KINDS, key=lambda kind: abs(kind - mean))])
    return pd.DataFrame({"true": run.truth.agents.set_index("agent")["group"], "read": read})


def main():
    with st.experiment(__doc__) as args:
        minds = pd.concat(recovered(seed, 14) for seed in range(1 if args.quick else 4))
        tables = {
            "observed": evolved(swept("observed", args.quick)),
            "repeated": in_the_long_run(swept("repeated", args.quick), "games.gift.rounds"),
            "noisy": in_the_long_run(swept("noisy", args.quick), "games.gift.error"),
            "recovered": pd.crosstab(*(minds[key].to_numpy() for key in minds)),
        }
        for name, table in tables.items():
            table.to_csv(args.out / f"{name}.csv")
            print(table.round(2).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
