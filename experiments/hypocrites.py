"""Who sees through hypocrites? The error of three observers in `village`.

First the share of encounters that are watched goes from 0 to 1, with the cue observer trained
afresh for each share. Then the payoffs change, and it is scored both as trained on the usual
payoffs and as trained on the new ones.
"""

import warnings

import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import socialtom as st

SHARES = [0, 0.2, 0.4, 0.6, 0.8, 1]
PAYOFFS = {  # the ranges of an option's cost to the actor, and of its effect on the partner
    "usual": ((0.1, 1.5), (1, 4)),
    "cheap": ((0, 0.3), (3, 8)),
    "costly": ((1, 3), (1, 4)),
}
COLOURS = {"nested": "#0072B2", "naive": "#D55E00", "cues": "#009E73", "cues_retrained": "#8C8C8C"}
TRAINING_SEED = 1000


def menu(cost, effect):
    """The keys that give `village` these payoffs."""
    paid = {"low": -cost[1], "high": -cost[0]}
    kind, cruel = {"low": effect[0], "high": effect[1]}, {"low": -effect[1], "high": -effect[0]}
    options = [{}, {"actor": paid, "partner": kind}, {"actor": paid, "partner": cruel}]
    return {"menus.favour.options": options}


def score(world, cue_observers, seeds):
    """For each seed and observer: the scores, and the mean error in the hypocrites' rho."""
    for seed in range(seeds):
        run = st.simulate(world, seed=seed)
        hypocrites = run.truth.agents.query("group == 'hypocrites'")["agent"]
        for name, observer in {"nested": "nested", "naive": "naive", **cue_observers}.items():
            found = st.infer(run, observer=observer)
            theirs = found.edges[found.edges["actor"].isin(hypocrites)].merge(run.truth.edges)
            scores = st.score_observers([found], run.truth).iloc[0].to_dict()
            bias = (theirs["rho_mean"] - theirs["rho"]).mean()
            yield scores | {"observer": name, "seed": seed, "hypocrite_bias": bias}


def summarise(runs, by):
    """Means over seeds, with half the width of their 95% intervals."""
    grouped = runs.drop(columns="seed").groupby([by, "observer"], sort=False)
    margin = grouped.sem() * stats.t.ppf(0.975, runs["seed"].nunique() - 1)
    margin = margin[["rmse", "hypocrite_bias"]].add_suffix("_margin")
    return grouped.mean().join(margin).reset_index()


def draw(by_share, by_payoffs):
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    error, bias, transfer = figure.subplots(1, 3)
    for name, rows in by_share.groupby("observer", sort=False):
        for ax, column in [(error, "rmse"), (bias, "hypocrite_bias")]:
            line = rows["watched"], rows[column], rows[f"{column}_margin"]
            ax.errorbar(*line, color=COLOURS[name], marker="o", markersize=4, label=name)
    for place, (name, rows) in enumerate(by_payoffs.groupby("observer", sort=False)):
        x = [index + 0.2 * (place - 1.5) for index in range(len(rows))]
        bars = {"yerr": rows["rmse_margin"], "color": COLOURS[name]}
        transfer.bar(x, rows["rmse"], 0.2, label=name.replace("_", ", "), **bars)
    shares = "share of encounters watched"
    error.set(xlabel=shares, ylabel="RMSE of rho", ylim=(0, None))
    bias.set(xlabel=shares, ylabel="bias in hypocrites' rho")
    transfer.set(xlabel="payoffs", ylabel="RMSE of rho", xticks=range(3), xticklabels=PAYOFFS)
    error.legend(frameon=False)
    transfer.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure


def main():
    warnings.simplefilter("ignore", st.InferenceWarning)  # the naive observer runs off its grid
    with st.experiment(__doc__) as args:
        seeds, steps, shares = (2, 10, SHARES[::5]) if args.quick else (8, None, SHARES)
        watching, paying, trained = [], [], {}
        for share in shares:
            world = st.load_world("village", steps=steps, set={"witnesses.watched": share})
            cues = {"cues": st.train_cues(world, seed=TRAINING_SEED)}
            watching += [{"watched": share} | row for row in score(world, cues, seeds)]
        for name, ranges in PAYOFFS.items():
            world = st.load_world("village", steps=steps, set=menu(*ranges))
            trained[name] = st.train_cues(world, seed=TRAINING_SEED)
            cues = {"cues": trained["usual"], "cues_retrained": trained[name]}
            paying += [{"payoffs": name} | row for row in score(world, cues, seeds)]
        tables = []
        for by, rows in {"watched": watching, "payoffs": paying}.items():
            runs = pd.DataFrame(rows)
            tables.append(summarise(runs, by))
            runs.to_csv(args.out / f"{by}_runs.csv", index=False)
            tables[-1].to_csv(args.out / f"{by}.csv", index=False)
            print(tables[-1].round(3).to_string(index=False), end="\n\n")
        st.views.save(draw(*tables), args.out / "hypocrites.png")


if __name__ == "__main__":
    main()
