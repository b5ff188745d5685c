"""How often does `--by` find an effect on rho where there is none, and where one was planted?

The logs are made here, without socialtom, and are read with default settings.

trials.csv  for each log: the difference in rho between two conditions, with its 90% interval
rates.csv   for each design: how many intervals lay above 0, and how many below
"""

import warnings

import numpy as np
import pandas as pd
from tqdm import tqdm

import socialtom as st

N_ABSENT, N_PLANTED = 40, 10
LEVELS = np.array(["a", "b"])


def choice_log(rng, actor, partner, level, rho, beta=2.0, options=3):
    """Logit choosers who may walk on, pay to help or, with a third option, pay to harm."""
    own = rng.uniform(0.1, 1.5, (len(actor), 3)) * [0, -1, -1]
    other = rng.uniform(1, 4, own.shape) * [0, 1, -1]
    worth = np.reshape(beta, (-1, 1)) * (own + rho[:, None] * other) + rng.gumbel(size=own.shape)
    log = pd.DataFrame({"actor": actor, "partner": partner, "condition": LEVELS[level]})
    for option in range(options):
        log[f"actor_payoff_{option}"] = own[:, option]
        log[f"partner_payoff_{option}"] = other[:, option]
    return log.assign(chosen=worth[:, :options].argmax(axis=1))


def noise(rng, planted):
    """20 people make 15 choices in each condition. In b they are twice as noisy."""
    actor, level, _ = np.indices((20, 2, 15)).reshape(3, -1)
    rho = rng.normal(0.3, 0.25, 20)[actor] + planted * level
    beta = rng.lognormal(np.log(2), 0.3, 20)[actor] / (1 + level)
    return choice_log(rng, actor, "other", level, rho, beta), {}


def stakes(rng, planted):
    """16 dictators each give about a share of their own: 5 times of 10, and 5 times of 50."""
    actor, level, _ = np.indices((16, 2, 5)).reshape(3, -1)
    share = rng.uniform(0.05, 0.5, 16)[actor] + planted * level + rng.normal(0, 0.07, len(actor))
    endowment = np.array([10, 50])[level]
    log = {"actor": actor, "condition": LEVELS[level], "endowment": endowment}
    return pd.DataFrame(log).assign(sent=(share.clip(0, 1) * endowment).round()), {
        "game": "dictator"
    }


def partners(rng, planted):
    """12 people make 4 choices toward each other. They differ in how liked they are; 6 are b."""
    actor, partner = np.repeat(np.nonzero(~np.eye(12, dtype=bool)), 4, axis=1)
    gives, liked, level = rng.normal(0.1, 0.2, 12), rng.normal(0, 0.2, 12), partner % 2
    rho = gives[actor] + liked[partner] + rng.normal(0, 0.1, (12, 12))[actor, partner]
    return choice_log(rng, actor, partner, level, rho + planted * level), {}


def rooms(rng, planted):
    """In each of 8 rooms that differ, 4 people make 5 choices toward each other. 4 rooms are b."""
    room, actor, partner = np.repeat(np.nonzero(np.tile(1 - np.eye(4), (8, 1, 1))), 5, axis=1)
    rho = rng.normal(0.1, 0.2, 8)[room] + rng.normal(0, 0.15, (8, 4))[room, actor]
    rho += rng.normal(0, 0.1, (8, 4, 4))[room, actor, partner] + planted * (room % 2)
    return choice_log(rng, 4 * room + actor, 4 * room + partner, room % 2, rho), {}


def sessions(rng, planted):
    """The same, but 5 people to a room make 12 choices toward a stranger. A column names rooms."""
    room, seat, _ = np.indices((8, 5, 12)).reshape(3, -1)
    rho = rng.normal(0.1, 0.2, 8)[room] + rng.normal(0, 0.15, (8, 5))[room, seat]
    log = choice_log(rng, 5 * room + seat, "other", room % 2, rho + planted * (room % 2))
    return log.assign(session=room), {}


def noisy_group(rng, planted):
    """30 people make 24 choices, and cannot harm. The 15 in b are twice as noisy, so give more."""
    actor, _ = np.indices((30, 24)).reshape(2, -1)
    rho, level = rng.normal(0.1, 0.15, 30)[actor], actor % 2
    beta = rng.lognormal(np.log(3), 0.3, 30)[actor] / (1 + level)
    return choice_log(rng, actor, "other", level, rho + planted * level, beta, options=2), {}


#: What is planted in condition b: so much more rho, or for dictators so much more of the share.
DESIGNS = {noise: 0.2, stakes: 0.1, partners: 0.4, rooms: 0.5, sessions: 0.5, noisy_group: 0.25}


def trial(design, planted, seed):
    rng = np.random.default_rng([list(DESIGNS).index(design), bool(planted), seed])
    log, reading = design(rng, planted)
    with warnings.catch_warnings(action="ignore", category=st.InferenceWarning):
        found = st.infer(log, by="condition", **reading)
    effect = found.effects.query("parameter == 'rho' and level == 'b'").iloc[0]
    told = effect[["difference", "difference_low", "difference_high", "among", "mixed"]]
    model = found.settings["auto"]["taken"]
    return {"design": design.__name__, "planted": planted, "seed": seed, "model": model, **told}


def main():
    with st.experiment(__doc__) as args:
        runs = [(each, 0.0, seed) for each in DESIGNS for seed in range(N_ABSENT)]
        runs += [(*each, seed) for each in DESIGNS.items() for seed in range(N_PLANTED)]
        if args.quick:
            runs = [(noise, 0.0, 0), (noise, DESIGNS[noise], 0)]
        trials = pd.DataFrame(trial(*run) for run in tqdm(runs, disable=None, leave=False))
        signs = trials.assign(above=trials.difference_low > 0, below=trials.difference_high < 0)
        rates = signs.groupby(["design", "planted"], sort=False).agg(
            logs=("seed", "size"),
            above=("above", "sum"),
            below=("below", "sum"),
            difference=("difference", "mean"),
        )
        print(rates.round(3).to_string())
        trials.to_csv(args.out / "trials.csv", index=False)
        rates.to_csv(args.out / "rates.csv")


if __name__ == "__main__":
    main()
