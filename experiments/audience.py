"""Do people help more when seen, as agents who mind their image would? Batistoni et al. (2022).

Each person could spend a share x of 0.45 on helping a stranger: unseen, seen by a bystander, or
seen by one who would then choose a partner. This is a fit, of four parameters to one population:
the mean and sd of a normal rho, one theta and one beta. The file does not say what the help was
worth, so that is assumed, in three ways. The third condition is never fitted, and is predicted to
be like the second.

--data holds all_data.csv, from data/Batistoni_2021 in github.com/sradkani/punishment-rcsa-cogsci22.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import special, stats

import socialtom as st
from socialtom import views

CONDITIONS = {
    "unseen": "Random / Anonymous",
    "seen": "Random / Knowledge",
    "chosen": "Choice / Knowledge",
}
AUDIENCE = [0, 1, 1]  # the witnesses in each condition
SPENT = np.linspace(0, 1, 10)  # steps of 0.05 out of 0.45
BENEFITS = {"inverse_planning": 3 * SPENT, "doubled": 2 * SPENT, "diminishing": 3 * SPENT**0.5}
GRID = {  # with a flat prior
    "beta": np.geomspace(0.25, 16, 19),
    "theta": np.linspace(0, 8, 65),
    "mean": np.linspace(-1, 1, 41),
    "sd": np.geomspace(0.05, 2, 8),
}
RHO = np.linspace(-0.99, 0.99, 100)  # the middles of even cells, to sum over the population
FOLDS = 10


def read_spending(path):
    """For each condition, the option nearest to what each third party spent on helping."""
    people = pd.read_csv(path).query("role == 'TP' and cond == 'H'")
    option = np.rint(people["tp_invest"] / 0.05).astype(int)
    return [option[people["treat"] == treat].to_numpy() for treat in CONDITIONS.values()]


def world(benefit, witnesses, beta, theta, mean, sd):
    options = [{"actor": -x, "partner": gift} for x, gift in zip(SPENT, benefit, strict=True)]
    return {
        "agents": 3,
        "steps": 1,
        "beta": beta,
        "groups": {"people": {"rho": {"mean": mean, "sd": sd}, "theta": theta}},
        "witnesses": {"watched": witnesses, "count": 1, "pool": "anyone", "partner": "never"},
        "network": {"kind": "cycle"},
        "menus": {"help": {"options": options}},
    }


def gains(benefit, beta):
    """What one witness, who has seen nothing else, would think after each option."""
    society = st.Society(world(benefit, 1, beta, theta=1, mean=0, sd=1))
    actor, partner, _ = society.members
    decision = society.encounter(actor, partner)
    return actor.worth(decision) - actor.utility(decision)


def chances(benefit):
    """`[beta, theta, mean, sd, seen, option]`: how often the population takes each option."""
    density = stats.norm.logpdf(RHO, GRID["mean"][:, None, None], GRID["sd"][:, None])
    utility = RHO[:, None] * benefit - SPENT
    theta = np.outer(GRID["theta"], [0, 1])[..., None, None]
    policy = [
        special.softmax(beta * (utility + theta * gains(benefit, beta)), axis=-1)
        for beta in GRID["beta"]
    ]
    return np.einsum("msr,btwro->btmswo", special.softmax(density, axis=-1), policy, optimize=True)


def counts(options):
    return np.array([np.bincount(each, minlength=len(SPENT)) for each in options])


def posterior(log_table, seen):
    """Over the grid, from the counts `seen[condition, option]` of the first two conditions."""
    return special.softmax(np.tensordot(log_table, seen[:2]))


def forecaster(table):
    log_table = np.log(table)
    return lambda seen: np.tensordot(posterior(log_table, seen), table, 4)


def histograms(seen):
    """The baseline: how often each option was taken in each condition, with 18 parameters."""
    return (seen[:2] + 0.5) / (seen[:2] + 0.5).sum(axis=1, keepdims=True)


def held_out(forecast, options):
    """A row for each person: what a model fitted to the other folds expects, and what happened."""
    rng = np.random.default_rng(0)
    folds = [rng.permutation(len(each)) % FOLDS for each in options]
    for fold in range(FOLDS):
        known = [each[at != fold] for each, at in zip(options, folds, strict=True)]
        expected = forecast(counts(known))[AUDIENCE]
        for name, odds, each, at in zip(CONDITIONS, expected, options, folds, strict=True):
            for option in each[at == fold]:
                yield name, np.log(odds[option]), odds @ SPENT, 1 - odds[0], SPENT[option]


def parameters(belief):
    """The posterior median of each parameter, and its central 95% interval."""
    for axis, (name, values) in enumerate(GRID.items()):
        mass = np.moveaxis(belief, axis, 0).sum(axis=(1, 2, 3))
        yield name, *np.interp([0.5, 0.025, 0.975], mass.cumsum() - mass / 2, values)


def replications(benefit, belief, options, n_seeds):
    """The study again, simulated at its own size with minds drawn from the posterior."""
    drawn = np.random.default_rng(0).choice(belief.size, n_seeds, p=belief.ravel())
    for seed, cell in enumerate(drawn):
        places = zip(GRID.items(), np.unravel_index(cell, belief.shape), strict=True)
        minds = {name: values[place] for (name, values), place in places}
        for k, name in enumerate(CONDITIONS):
            size = {"agents": len(options[k]), "seed": len(CONDITIONS) * seed + k}
            chosen = st.simulate(world(benefit, AUDIENCE[k], **minds), **size).log.to_frame().chosen
            yield name, seed, SPENT[chosen].mean(), (chosen > 0).mean()


def plot(options, fitted):
    figure = Figure(figsize=(9, 3), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    titles = ["unseen", "seen", "partner choice (not fitted)"]
    for ax, title, seen, audience in zip(panels, titles, counts(options), AUDIENCE, strict=True):
        ax.bar(SPENT, seen / seen.sum(), 0.09, color="0.8", label="people")
        for (name, shares), style in zip(fitted.items(), ["o-", "--", ".-"], strict=True):
            ax.plot(SPENT, shares[audience], style, label=name.replace("_", " "))
        ax.set(title=title, xlabel="share spent on helping")
    panels[0].set_ylabel("share of people")
    panels[0].legend(frameon=False)
    return figure


def predictions(people):
    measures = {"mean_spent": ("expected", "spent"), "share_helping": ("any", "helped")}
    means = people.assign(helped=people["spent"] > 0).groupby(["item", "model"], sort=False).mean()
    tables = {
        name: means[list(pair)].set_axis(["prediction", "human"], axis=1)
        for name, pair in measures.items()
    }
    return pd.concat(tables, names=["measure"]).reset_index()


def main():
    with st.experiment(__doc__, needs_data=True) as args:
        options = read_spending(args.file("all_data.csv"))
        models, fitted, estimates = {}, {}, []
        for name, benefit in BENEFITS.items():
            table = chances(benefit)
            belief = posterior(np.log(table), counts(options))
            models[name] = list(held_out(forecaster(table), options))
            fitted[name] = np.tensordot(belief, table, 4)
            estimates += [(name, *row) for row in parameters(belief)]
            if name == "inverse_planning":
                models["theta_0"] = list(held_out(forecaster(table[:, :1]), options))
                again = list(replications(benefit, belief, options, 4 if args.quick else 200))
        models["histograms"] = list(held_out(histograms, options))

        columns = ["item", "log_likelihood", "expected", "any", "spent"]
        people = pd.concat({k: pd.DataFrame(rows, columns=columns) for k, rows in models.items()})
        people = people.rename_axis(["model", "person"])
        fit = people["log_likelihood"].unstack("model", sort=False)
        gaps = fit.sub(fit["inverse_planning"], axis=0)
        scores = {"log_likelihood": fit.mean(), "gap": gaps.mean(), "margin": 1.96 * gaps.sem()}
        again = pd.DataFrame(again, columns=["item", "seed", "mean_spent", "share_helping"])
        spread = again.drop(columns="seed").groupby("item", sort=False).quantile([0.025, 0.975])
        tables = {
            "parameters": pd.DataFrame(estimates, columns=["model", "of", "median", "low", "high"]),
            "scores": pd.DataFrame(scores).reset_index(),
            "predictions": predictions(people),
            "replications": spread.rename_axis(["item", "quantile"]).reset_index(),
        }
        for name, table in tables.items():
            print(f"{name}:\n{table.round(3).to_string(index=False)}\n")
            table.to_csv(args.out / f"{name}.csv", index=False)
        views.save(plot(options, fitted), args.out / "audience.png")


if __name__ == "__main__":
    main()
