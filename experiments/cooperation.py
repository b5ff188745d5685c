"""When does helping survive selection, as observability and gossip vary?

Agents may pay about 1 to give a partner 4. Minds that earn more leave more heirs, so helping dies
out unless it is repaid. Here only a good name can repay it: actors prefer partners of whom they
think well, and only a partner can be helped. With "gossip alone" they have no such preference.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from tqdm import tqdm

import socialtom as st
from socialtom import views

WORLD = {
    "agents": 30,
    "beta": 3,
    "grids": {"rho": "-1:1:11", "theta": "0:4:5"},
    "groups": {"all": {"rho": {"low": 0, "high": 1}, "theta": {"low": 0, "high": 1}}},
    "menus": {"gift": {"options": [{}, {"actor": {"low": -1.5, "high": -0.5}, "partner": 4}]}},
    "reputation": {"judge": "character", "memory": 0.95},
    "evolution": {
        "rule": "selection",
        "pool": "anyone",
        "every": 10,
        "share": 0.3,
        "rho_mutation": 0.1,
        "theta_mutation": 0.1,
    },
}
STEPS, SEEDS = 600, 20
WATCHED = [0.0, 0.05, 0.2, 1.0]
SOCIETIES = {
    "partner choice": {"partner_choice.strength": 4},
    "partner choice and gossip": {"partner_choice.strength": 4, "gossip.chance": 0.3},
    "partner choice and unforeseen gossip": {
        "partner_choice.strength": 4,
        "gossip": {"chance": 0.3, "anticipated": False},
    },
    "gossip alone": {"gossip.chance": 0.3},
}
MEASURES = {"helping": "share of choices that help", "rho": "mean rho", "theta": "mean theta"}


def outcome(society, watched, seed, steps):
    """Helping in the last quarter of a run, and the minds that are left at its end."""
    settings = {"witnesses.watched": watched, **SOCIETIES[society]}
    run = st.simulate(WORLD, seed=seed, steps=steps, set=settings)
    log = run.log.table().select(["step", "chosen"]).to_pandas()
    return {
        "society": society,
        "watched": watched,
        "seed": seed,
        "helping_at_first": log.chosen[log.step <= 10].mean(),
        "helping": log.chosen[log.step > 0.75 * steps].mean(),
        "rho": run.truth.edges.rho.mean(),
        "theta": run.truth.agents.theta.mean(),
    }


def summarise(runs):
    """Each measure's mean over seeds, and its 95% interval by Student's t."""
    long = runs.melt(["society", "watched", "seed"], var_name="measure")
    table = long.groupby(["measure", "society", "watched"]).value.agg(["mean", "sem", "size"])
    reach = table.pop("sem") * stats.t.ppf(0.975, table.pop("size") - 1)
    return table.assign(low=table["mean"] - reach, high=table["mean"] + reach)


def draw(summary, path):
    figure = Figure((10, 3.4), layout="constrained")
    for ax, (measure, label) in zip(figure.subplots(1, 3), MEASURES.items(), strict=True):
        for shift, society in enumerate(SOCIETIES):
            rows = summary.loc[measure, society]
            place = np.arange(len(rows))
            error = rows["high"] - rows["mean"]
            dodged = place + 0.06 * (shift - 1.5)
            ax.errorbar(dodged, rows["mean"], error, marker="o", label=society)
        ax.set_xticks(place, map("{:g}".format, rows.index))
        ax.set(xlabel="share of choices watched", ylabel=label)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    views.save(figure, path)


def main():
    with st.experiment(__doc__) as args:
        steps, seeds, shares = (200, 2, [0.0, 1.0]) if args.quick else (STEPS, SEEDS, WATCHED)
        cases = [(s, w, seed) for s in SOCIETIES for w in shares for seed in range(seeds)]
        runs = pd.DataFrame([outcome(*c, steps) for c in tqdm(cases, disable=None, leave=False)])
        summary = summarise(runs)
        print(summary.round(2).to_string())
        runs.to_csv(args.out / "runs.csv", index=False)
        summary.to_csv(args.out / "summary.csv")
        draw(summary, args.out / "cooperation.png")


if __name__ == "__main__":
    main()
