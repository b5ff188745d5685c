"""Is lasting regard told from answering in kind, in bare logs that are read with default settings?

The logs are made here, without socialtom. Twelve people each meet four others, and for 40 steps
choose for each whether to walk on, help or harm. The weight on the partner is rho, plus an answer.

in_kind    up to 1 after the partner's help, and as much less after its harm
retaliate  up to 1 less after its harm, and nothing after its help
friends    no answer, and each pair's two rhos are nearly alike, with only 10 steps
strangers  no answer, and the two rhos are unrelated

logs.csv  for each log: the model taken, the coverage of rho, and the verdicts of the wrong sign
"""

import warnings

import numpy as np
import pandas as pd

import socialtom as st

N_PEOPLE, BETA, N_LOGS = 12, 3.0, 3
POPULATIONS = {  # the answer to -1, 0 or 1; how alike a pair's rhos are; and the steps
    "in_kind": (lambda received: received, 0.0, 40),
    "retaliate": (lambda received: np.minimum(received, 0), 0.0, 40),
    "friends": (np.zeros_like, 0.95, 10),
    "strangers": (np.zeros_like, 0.0, 40),
}


def choice_log(rng, answer, alike, steps):
    one = np.tile(np.arange(N_PEOPLE), 2)
    other = (one + np.repeat([1, 3], N_PEOPLE)) % N_PEOPLE
    actor, partner, n = np.r_[one, other], np.r_[other, one], 2 * len(one)
    shared, own = np.tile(rng.normal(size=len(one)), 2), rng.normal(size=n)
    rho = 0.4 * (alike**0.5 * shared + (1 - alike) ** 0.5 * own)
    strength, kindness, rows = rng.uniform(0.3, 1, N_PEOPLE)[actor], np.zeros(n), []
    for step in range(steps):
        cost = np.c_[np.zeros(n), rng.uniform(0.1, 1.5, (n, 2))]
        effect = np.c_[np.zeros(n), rng.uniform(1, 4, n)[:, None] * [1, -1]]
        weight = rho + strength * answer(np.roll(kindness, len(one)))
        chosen = (BETA * (weight[:, None] * effect - cost) + rng.gumbel(size=(n, 3))).argmax(axis=1)
        kindness = np.sign(effect[np.arange(n), chosen])
        row = {"step": step, "actor": actor, "partner": partner, "chosen": chosen}
        for k in range(3):
            row |= {f"actor_payoff_{k}": -cost[:, k], f"partner_payoff_{k}": effect[:, k]}
        rows.append(pd.DataFrame(row))
    truth = pd.DataFrame({"actor": actor, "partner": partner}).astype(str).assign(rho=rho)
    return pd.concat(rows, ignore_index=True), truth


def read(log, truth, effort):
    found = st.infer(log, effort=effort)
    edges = found.edges.merge(truth)
    sign = edges["verdict"].map({"helps": 1, "hinders": -1})
    return {
        "taken": found.model.name,
        "covered": edges["rho"].between(edges["rho_low"], edges["rho_high"]).mean(),
        "verdicts": sign.count(),
        "wrong_sign": (sign * edges["rho"] < 0).sum(),
        "converged": found.settings.get("converged"),
    }


def main():
    warnings.simplefilter("ignore", st.InferenceWarning)
    with st.experiment(__doc__) as args:
        rows = []
        for name in ("in_kind", "friends") if args.quick else POPULATIONS:
            for seed in range(1 if args.quick else N_LOGS):
                log, truth = choice_log(np.random.default_rng(seed), *POPULATIONS[name])
                rows.append({"population": name, **read(log, truth, 0.01 if args.quick else None)})
                print(rows[-1], flush=True)
        pd.DataFrame(rows).to_csv(args.out / "logs.csv", index=False)


if __name__ == "__main__":
    main()
