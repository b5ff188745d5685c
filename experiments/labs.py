"""Four studies of real people: how well the default model forecasts them, and what it finds.

For each, `check` holds out 30% of every person's choices and scores boosted trees on them.
`predict` then forecasts the same choices from the rest, with its default model. Last, `infer` asks
the study's own question. Lockwood's is also read with default settings, which leave out the effort.

--data holds labs/*.csv and qi2024/{choice_log,slider_rho}.csv, which are choice logs.
"""

import time

import numpy as np
import pandas as pd

import socialtom as st

EFFORT = st.Utility(
    "actor_payoff + rho * partner_payoff - k * effort**2",
    {"rho": {"range": [-2, 2], "per": "pair"}, "k": {"range": [0, 1], "per": "actor"}},
    name="effort",
)
STUDIES = {  # the file, and what the study's question needs beyond the defaults
    "qi": ("qi2024/choice_log.csv", {}),
    "huang": ("labs/huang_visibility.csv", {"by": "seen"}),
    "zame": ("labs/zame_budgets.csv", {}),
    "lockwood": (
        "labs/lockwood_effort.csv",
        {"utility": EFFORT, "by": "recipient", "same": ["beta", "rho"]},
    ),
    "lockwood_default": ("labs/lockwood_effort.csv", {}),
}


def forecasts(log, options, effort):
    """The mean log likelihood of the same held-out choices, under each model."""
    checked = st.check(log, utility="linear").forecasts
    held = log["event"].astype(str).isin(checked["event"])
    known = log[~held & log["actor"].isin(checked["actor"])]
    menus, scores = log[held].drop(columns="chosen"), {"trees": checked["trees"].mean()}
    taken = log[held].assign(
        event=log["event"].astype(str), option=menus.groupby("event").cumcount()
    )
    for name, given in {"linear": {"utility": "linear"}, "model": options}.items():
        found = st.predict(known, menus=menus, effort=effort, **given)
        chances = found.probabilities.merge(taken.query("chosen == 1")[["event", "option"]])
        scores[name] = np.log(chances["probability"]).mean()
    name = found.settings.get("auto", {}).get("taken", found.settings["utility"])
    return {"taken": name, "held_out": len(checked), **scores}


def against_the_slider(edges, slider):
    both = edges.merge(slider)
    covered = both["slider_rho"].between(both["rho_low"], both["rho_high"])
    beyond = both["slider_rho"].between(*(both[end].clip(-2, 2) for end in ("rho_low", "rho_high")))
    r = both["rho_mean"].corr(both["slider_rho"])
    return {"r": r, "covered": covered.mean(), "covered_to_the_sliders_ends": beyond.mean()}


def against_the_share_given(edges, log):
    made = log.query("chosen == 1")
    share = made["partner_payoff"] / (made["actor_payoff"] + made["partner_payoff"])
    share, rho = share.groupby(made["actor"]).mean(), edges.set_index("actor")["rho_mean"]
    negative = (rho[share.index[share > 0.2]] < 0).sum()
    return {"spearman": rho.corr(share, method="spearman"), "negative_givers": negative}


def main():
    with st.experiment(__doc__, needs_data=True) as args:
        scores, findings, effects = {}, {}, {}
        effort = 0.02 if args.quick else None
        for name, (path, options) in STUDIES.items():
            log = pd.read_csv(args.file(path), dtype={"actor": str})
            if args.quick:
                log = log[log["actor"].isin(log["actor"].unique()[:: log["actor"].nunique() // 3])]
            if name != "lockwood_default":
                scores[name] = forecasts(log, options, effort)
            start = time.process_time()
            found = st.infer(log, effort=effort, **options)
            findings[name] = {
                "seconds": time.process_time() - start,
                "converged": found.settings.get("converged"),
            }
            findings[name] |= found.edges["verdict"].value_counts().to_dict()
            if name == "qi":
                findings[name] |= against_the_slider(
                    found.edges, pd.read_csv(args.file("qi2024/slider_rho.csv"))
                )
            if name == "zame":
                findings[name] |= against_the_share_given(found.edges, log)
            if found.effects is not None:
                effects[name] = found.effects
            print(
                f"{name}: {scores.get(name, '')} {findings[name]}\n{found.summary()}\n", flush=True
            )
        tables = {"scores": pd.DataFrame(scores).T, "findings": pd.DataFrame(findings).T}
        for name, table in (tables | {"effects": pd.concat(effects).droplevel(1)}).items():
            table.to_csv(args.out / f"{name}.csv", index_label="study")


if __name__ == "__main__":
    main()
