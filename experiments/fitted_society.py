"""Whether a society made from a fit behaves as the people who were fitted did.

The default fit of Huang's study is stored, and its people are simulated from the folder. Each run's
share of choices that take the option which pays the partner more, leaving out menus that tie, is
set beside the real share, unseen and seen. So are two questions of what if.

Last, half of the people are fitted, and the other half's choices are forecast from that fit: from
the population alone, and then with each person's earlier choices.

--data holds labs/huang_visibility.csv.
"""

import numpy as np
import pandas as pd

import socialtom as st

WHAT_IF = {
    "as fitted": {},
    "nobody minds being seen": {"theta": 0},
    "all mind twice as much": {"theta.times": 2},
}


def generous(choices):
    """The share unseen and seen, from a choice log with a row for each option."""
    paid = choices.groupby("event")["partner_payoff"]
    most, least = paid.transform("max"), paid.transform("min")
    made = choices.assign(more=choices["partner_payoff"] == most)[most > least].query("chosen == 1")
    return made.groupby(made["seen"].map({False: "unseen", True: "seen"}))["more"].mean()


def shares(fit, choices, runs):
    rows = {"people": generous(choices)}
    for name, changes in WHAT_IF.items():
        logs = (st.simulate(fit, seed=seed, set=changes).log for seed in range(runs))
        each = pd.DataFrame([generous(log.to_choices()) for log in logs])
        rows[name] = pd.concat([each.mean(), each.std().add_suffix("_sd")])
    return pd.DataFrame(rows).T[["unseen", "unseen_sd", "seen", "seen_sd"]]


def forecasts(fit, later):
    """The mean log likelihood of the choices of people whom the fit has not met."""
    taken = later.assign(option=later.groupby("event").cumcount()).query("chosen == 1")
    scores = {}
    for name, menus in {"population": later.drop(columns="chosen"), "in_turn": later}.items():
        found = st.predict(fit, menus=menus).probabilities.merge(taken[["event", "option"]])
        scores[name] = np.log(found["probability"]).mean()
    return pd.Series(scores, name="log_likelihood")


def main():
    with st.experiment(__doc__, needs_data=True) as args:
        log = st.read_log(args.file("labs/huang_visibility.csv"))
        given = {"effort": 0.02, "utility": "linear"} if args.quick else {}
        choices, fit = log.to_choices(), args.out / "huang"
        st.infer(log, fit, draw=False, **given)
        found = shares(fit, choices, 2 if args.quick else 100)
        found.to_csv(args.out / "shares.csv", index_label="society")
        print(found.round(3).to_string(), flush=True)

        is_fitted = choices["actor"].isin(choices["actor"].unique()[::2])
        half = st.infer(
            choices[is_fitted], utility=st.open_fit(fit).model.utility, effort=given.get("effort")
        )
        scores = forecasts(half, choices[~is_fitted])
        scores.to_csv(args.out / "forecasts.csv", index_label="forecast")
        print(scores.round(3).to_string())


if __name__ == "__main__":
    main()
