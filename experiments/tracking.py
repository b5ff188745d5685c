"""How soon does the tracking observer notice a flip, and how far off is it as minds change?

Flips: in a village in which nothing else changes, ana's rho toward ben goes from +0.8 to -0.8. A
choice is *informative* if her best option at +0.8 is not her best at -0.8: by its whole worth to
her, or by payoffs alone, which differ only if she minds being seen. Observers read the log up to
the tenth such choice and no further, and are told neither of the flip nor of any rate.

Errors: each kind of change is added to the village in turn. Observers are scored on the last rho.

Feuds: the bundled world is run with lapses, with envy and with a sanction, and is then checked.
"""

import warnings

import numpy as np
import pandas as pd
from scipy import stats
from tqdm import tqdm

import socialtom as st

FLIP_STEP, WITHIN = 200, 10
THETAS = [0.0, 8.0]  # ana's: sincere, and as vain as the village's hypocrites
OBSERVERS = ["tracking", "nested"]
UNLOGGED = "the same, with gossip left out of the log"
CHANGES = {
    "none": {},
    "gossip, partner choice": {"gossip.chance": 0.3, "partner_choice.strength": 1},
    UNLOGGED: {"gossip.chance": 0.3, "partner_choice.strength": 1},
    "drift": {"change.drift": 0.03},
    "drift at depth 2": {"change.drift": 0.03, "depth": 2, "damping": 0.4},
    "flips": {"change.flip": 0.003},
    "reciprocity": {"reciprocity.rate": 0.05},
    "imitation": {"evolution.rule": "imitation"},
    "selection": {"evolution.rule": "selection"},
}

ENVY = {"low": 0, "high": 1}
SANCTION = [
    {"actor": 0, "partners": [0, 0]},
    {"actor": -0.5, "partners": [{"low": -4, "high": -1}, 0]},
    {"actor": -0.5, "partners": [0, {"low": 1, "high": 3}]},
]
FEUDS = {
    "as bundled": {},
    "lapses": {"groups.sincere.lapse": 0.15, "groups.vain.lapse": 0.15},
    "inequity": {"utility": "inequity", "groups.sincere.envy": ENVY, "groups.vain.envy": ENVY},
    "a sanction": {"menus.sanction": {"after": "harm", "options": SANCTION}},
}
WELL_SEEN = 50  # choices


class Noted(st.Person):
    """Notes the steps of its informative choices toward ben, once its rho has flipped."""

    def __init__(self, model):
        super().__init__(model)
        self.informative = {"payoffs": [], "worth": []}

    def worth(self, decision):
        worth = super().worth(decision)
        if decision.partner.name == "ben" and self.model.clock >= FLIP_STEP:
            for sense, now in [("payoffs", self.utility(decision)), ("worth", worth)]:
                if np.argmax(now) != np.argmax(now + 1.6 * decision.partner_payoff):
                    self.informative[sense].append(self.model.clock)
        return worth


def flip_trial(theta, seed):
    """For each observer: whether it had each sign in time, and how many choices it took."""
    settings = {
        "named": {
            "ana": {"group": "helpers", "theta": theta, "toward": {"ben": 0.8}},
            "ben": {"group": "helpers"},
        },
        "network.degree": 4,
        "change.scheduled": [{"actor": "ana", "partner": "ben", "step": FLIP_STEP}],
    }
    society = st.Society("village", person=Noted, seed=seed, agents=8, set=settings)
    ana = next(one for one in society.agents if one.name == "ana")
    while min(map(len, ana.informative.values())) < WITHIN:
        society.step()
    for sense in ["payoffs", "worth"] if theta else ["worth"]:
        steps = ana.informative[sense][:WITHIN]
        for observer in OBSERVERS:
            inference = st.infer(society.log.until(steps[-1]), observer=observer)
            p_help = inference.course("ana", "ben").table.set_index("step").p_help
            turned = p_help[steps].to_numpy() < 0.5
            yield {
                "theta": theta,
                "informative_by": sense,
                "observer": observer,
                "seed": seed,
                "old_sign": p_help[FLIP_STEP - 1] > 0.5,
                "new_sign": turned[-1],
                "choices": turned.argmax() + 1 if turned.any() else np.inf,
            }


def summarise_flips(trials):
    """The share of runs with the new sign at the tenth choice, with an exact 95% interval."""
    groups = trials.groupby(["theta", "informative_by", "observer"])
    table = groups.agg(
        runs=("seed", "size"),
        old_sign=("old_sign", "mean"),
        new_sign=("new_sign", "mean"),
        median_choices=("choices", "median"),
    )
    tests = (stats.binomtest(int(right.sum()), len(right)) for _, right in groups.new_sign)
    table[["low", "high"]] = [tuple(test.proportion_ci()) for test in tests]
    return table


def errors(change, seed, steps):
    run = st.simulate("village", seed=seed, agents=20, steps=steps, set=CHANGES[change])
    source, told = run, {}
    if change == UNLOGGED:
        source = run.log.to_choices().drop(columns=["hearers", "suspected", "chances"])
        rules = run.log.rules
        told = {"beta": rules.beta, "reputation": dict(rules.reputation), **dict(rules.grids)}
        told["utility"] = "linear"
    inferences = [st.infer(source, observer=name, **told) for name in OBSERVERS]
    return st.score_observers(inferences, run.truth).assign(change=change, seed=seed)


def feud(variant, **size):
    run = st.simulate("feuds", set=FEUDS[variant], **size)
    inferences = [st.infer(run, observer=name) for name in OBSERVERS]
    scores, checked = st.score_observers(inferences, run.truth), st.check(run, depth=1)
    ties = [each.edges.merge(run.truth.edges).query(f"n >= {WELL_SEEN}") for each in inferences]
    return scores.assign(
        variant=variant,
        ties=len(inferences[0].edges),
        well_seen=len(ties[0]),
        r_well_seen=[each["rho"].corr(each["rho_mean"]) for each in ties],
        r_hat=[each.settings.get("r_hat") for each in inferences],
        best=checked.best,
        fits=checked.fits,
    )


def main():
    warnings.simplefilter("ignore", st.InferenceWarning)  # some true rho lie at the grid's edge
    with st.experiment(__doc__) as args:
        n_flips, n_seeds, steps = (1, 1, 20) if args.quick else (50, 4, 300)
        cases = tqdm([(t, s) for t in THETAS for s in range(n_flips)], disable=None, leave=False)
        trials = pd.DataFrame([row for case in cases for row in flip_trial(*case)])
        flips = summarise_flips(trials)
        print(flips.round(2).to_string(), flush=True)
        cases = tqdm([(c, s) for c in CHANGES for s in range(n_seeds)], disable=None, leave=False)
        groups = pd.concat(errors(*case, steps) for case in cases).groupby(["change", "observer"])
        scores = groups.agg(
            rmse=("rmse", "mean"), rmse_error=("rmse", "sem"), coverage=("coverage", "mean")
        ).loc[list(CHANGES)]
        print(scores.round(3).to_string())
        variants, size = (["as bundled"], {"agents": 8, "steps": 40}) if args.quick else (FEUDS, {})
        feuds = pd.concat(feud(each, **size) for each in tqdm(variants, disable=None, leave=False))
        print(feuds.round(3).to_string(index=False))
        feuds.to_csv(args.out / "feuds.csv", index=False)
        trials.to_csv(args.out / "trials.csv", index=False)
        flips.to_csv(args.out / "flips.csv")
        scores.to_csv(args.out / "errors.csv")


if __name__ == "__main__":
    main()
