"""Do people help more when seen, as agents who mind their image would? Batistoni et al. (2022).

Each person could spend a share x of 0.45 on helping a stranger: unseen, seen by a bystander, or
seen by one who would then choose a partner. The file does not say what the help was worth, so 3x
is assumed. Everyone made one choice, so only rho differs between people. The third condition is
never fitted, and is predicted to be like the second.

--data holds all_data.csv, from data/Batistoni_2021 in github.com/sradkani/punishment-rcsa-cogsci22.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import socialtom as st

CONDITIONS = {
    "Random / Anonymous": "unseen",
    "Random / Knowledge": "seen",
    "Choice / Knowledge": "seen, with partner choice",
}
SPENT = np.linspace(0, 1, 10)  # steps of 0.05 out of 0.45
FOLDS = 5


def shared(low, high):
    return {"range": [low, high], "per": "population"}


def utility(**fixed):
    """The linear utility, with a taste for keeping about half and one for a round amount."""
    formula = (
        "actor_payoff + rho * partner_payoff + half * (abs(actor_payoff + 0.5) < 0.1)"
        " + all_or_none * (abs(actor_payoff + 0.5) > 0.49)"
    )
    parameters = {"rho": {"range": [-1, 1]}, "beta": shared(0, 8), "theta": shared(0, 8)}
    tastes = {"half": shared(0, 4), "all_or_none": shared(0, 4)}
    return st.Utility(formula, parameters | tastes | fixed)


MODELS = {
    "tastes": utility(),
    "half only": utility(all_or_none=0),
    "linear": utility(half=0, all_or_none=0),
    "no reputation": utility(theta=0),
}


def read_choices(path):
    """A choice log, in which the option nearest to what each person spent is the chosen one."""
    people = pd.read_csv(path).query("role == 'TP' and cond == 'H'")
    people = people.assign(
        event=people.index.astype(str), condition=people["treat"].map(CONDITIONS)
    )
    people["fold"] = np.random.default_rng(0).permutation(len(people)) % FOLDS
    log = people.merge(pd.DataFrame({"option": range(len(SPENT)), "spent": SPENT}), how="cross")
    return log[["event", "condition", "fold", "option", "spent"]].assign(
        actor=log["event"],
        seen=log["condition"] != "unseen",
        actor_payoff=-log["spent"],
        partner_payoff=3 * log["spent"],
        chosen=np.rint(log["tp_invest"] / 0.05) == log["option"],
    )


def histograms(known, menus):
    """The baseline: how often each option was taken, unseen and seen, with 18 parameters."""
    counts = known.groupby(["seen", "option"])["chosen"].sum() + 0.5
    shares = (counts / counts.groupby("seen").transform("sum")).rename("probability")
    return menus.join(shares, on=["seen", "option"])


def plot(found):
    figure = Figure(figsize=(9, 3), layout="constrained")
    for ax, condition in zip(figure.subplots(1, 3, sharey=True), CONDITIONS.values(), strict=True):
        rows = found[found["condition"] == condition]
        ax.bar(SPENT, rows.groupby("option")["chosen"].mean(), 0.09, color="0.8", label="people")
        for model, style in {"tastes": "o-", "linear": "--"}.items():
            shares = rows[rows["model"] == model].groupby("option")["probability"].mean()
            ax.plot(SPENT, shares, style, label=model)
        ax.set(title=condition, xlabel="share spent on helping")
    figure.axes[0].set_ylabel("share of people")
    figure.axes[0].legend(frameon=False)
    return figure


def main():
    with st.experiment(__doc__, needs_data=True) as args:
        log, parts = read_choices(args.file("all_data.csv")), []
        fitted, effort = (
            log["condition"] != "seen, with partner choice",
            0.02 if args.quick else 0.2,
        )
        for fold in range(1 if args.quick else FOLDS):
            known, menus = log[fitted & (log["fold"] != fold)], log[log["fold"] == fold]
            parts.append(histograms(known, menus).assign(model="histograms"))
            for name, model in MODELS.items():
                found = st.predict(
                    known, menus=menus.drop(columns="chosen"), utility=model, effort=effort
                )
                parts.append(menus.merge(found.probabilities).assign(model=name))
        found = pd.concat(parts, ignore_index=True)

        fit = np.log(
            found[found["chosen"]].pivot(index="event", columns="model", values="probability")
        )
        gaps = fit.sub(fit["histograms"], axis=0)
        scores = {"log_likelihood": fit.mean(), "gap": gaps.mean(), "margin": 1.96 * gaps.sem()}
        best = found[found["model"] == "tastes"]
        spent = best[["chosen", "probability"]].mul(best["spent"] * len(SPENT), axis=0)
        estimates = st.infer(log[fitted], utility=MODELS["tastes"], effort=5 * effort).estimates
        tables = {
            "scores": pd.DataFrame(scores).reset_index(),
            "predictions": spent.set_axis(["people", "model"], axis=1)
            .groupby(best["condition"])
            .mean()
            .reset_index(),
            "parameters": estimates[estimates["actor"] == ""].drop(columns=["actor", "partner"]),
        }
        for name, table in tables.items():
            print(f"{name}:\n{table.round(3).to_string(index=False)}\n")
            table.to_csv(args.out / f"{name}.csv", index=False)
        st.views.save(plot(found), args.out / "audience.png")


if __name__ == "__main__":
    main()
