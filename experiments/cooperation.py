"""When does helping survive selection, as observability and gossip vary?

Agents may pay about 1 to give a partner 4. Minds that earn more leave more heirs, so helping dies
out unless it is repaid. Here only a good name can repay it: actors prefer partners of whom they
think well, and only a partner can be helped. With "gossip alone" they have no such preference.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import socialtom as st
from socialtom import views
from socialtom.studies import outcome_means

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


def sweep(society, seeds, watched, workers):
    """Everyone's outcomes in one society. All societies have the same seeds."""
    plan = {
        "world": WORLD,
        "observers": [],
        "set": {"steps": STEPS, "outcomes.every": 10, **SOCIETIES[society]},
        "vary": {"witnesses.watched": watched, "seed": range(seeds)},
    }
    outcomes = st.sweep(plan, workers=workers, progress=True).outcomes
    outcomes = outcomes.query("group == 'everyone' and measure in ['helping', 'rho', 'theta']")
    return outcomes.rename(columns={"witnesses.watched": "watched"}).assign(society=society)


def summarise(outcomes):
    """Helping in the last quarter of a run, and the minds that are left at its end."""
    is_conduct = outcomes["measure"] == "helping"
    means = outcome_means(outcomes[is_conduct]), outcome_means(outcomes[~is_conduct], last=0)
    table = pd.concat(means).set_index(["measure", "society", "watched"]).sort_index()
    return table[["mean", "low", "high"]]


def draw(summary, path):
    figure = Figure((10, 3.4), layout="constrained")
    societies = [one for one in SOCIETIES if one in summary.index.unique("society")]
    for ax, (measure, label) in zip(figure.subplots(1, 3), MEASURES.items(), strict=True):
        for shift, society in enumerate(societies):
            rows = summary.loc[measure, society]
            place = np.arange(len(rows))
            error = [rows["mean"] - rows["low"], rows["high"] - rows["mean"]]
            dodged = place + 0.06 * (shift - 1.5)
            ax.errorbar(dodged, rows["mean"], error, marker="o", label=society)
        ax.set_xticks(place, map("{:g}".format, rows.index))
        ax.set(xlabel="share of choices watched", ylabel=label)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    views.save(figure, path)


def main():
    with st.experiment(__doc__) as args:
        if args.quick:  # one society, since single runs drift too much to do with fewer seeds
            outcomes = sweep("partner choice", 6, [0.0, 1.0], workers=1)
        else:
            outcomes = pd.concat([sweep(one, SEEDS, WATCHED, workers=None) for one in SOCIETIES])
        summary = summarise(outcomes)
        print(summary.round(2).to_string())
        outcomes.to_csv(args.out / "outcomes.csv", index=False)
        summary.to_csv(args.out / "summary.csv")
        draw(summary, args.out / "cooperation.png")


if __name__ == "__main__":
    main()
