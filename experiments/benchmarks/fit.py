"""The hierarchical inequity model with lapses, beside the same model in NumPyro's NUTS.

Both fit a random 70% of the choices, and forecast the rest. They have the same likelihood, ranges
and layers. NumPyro runs two chains of 500 warm-up and 500 kept iterations; socialtom runs with its
defaults, after a small fit that loads its kernels. NumPyro must compile anew for each log, and that
is counted. Times are processor seconds.

--data holds labs/huang_visibility.csv and labs/zame_budgets.csv. Needs the extra `numpyro`.
"""

import time
import warnings

import numpy as np
import pandas as pd

import socialtom as st
from socialtom.inference.blocks import Survey
from socialtom.inference.general.one_price import BETAS
from socialtom.inference.model import LAPSE

STUDIES = {"huang": "labs/huang_visibility.csv", "zame": "labs/zame_budgets.csv"}
UTILITY = st.Model(utility="inequity with lapses").utility


def ours(log, held, quick):
    known, effort = log[~held], 0.02 if quick else None
    start = time.process_time()
    found = st.infer(known, utility=UTILITY, effort=effort)
    seconds = time.process_time() - start
    menus = log[held].drop(columns="chosen")
    chances = st.predict(known, menus=menus, utility=UTILITY, effort=effort).probabilities
    forecast = np.log(chances["probability"][log["chosen"][held].to_numpy(bool)]).mean()
    rho = found.edges.set_index("actor")["rho_mean"]
    return {"seconds": seconds, "log_likelihood": forecast, "r_hat": found.settings["r_hat"]}, rho


def theirs(log, held, quick):
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro import distributions as dist
    from numpyro.diagnostics import split_gelman_rubin
    from numpyro.infer import MCMC, NUTS

    n_options, stake = len(log) // log["event"].nunique(), Survey.of(st.read_log(log[~held])).stake
    own, other, chosen = (
        log[name].to_numpy(float).reshape(-1, n_options)
        for name in ("actor_payoff", "partner_payoff", "chosen")
    )
    (actor, names), test = pd.factorize(log["actor"][::n_options]), held.to_numpy()[::n_options]
    unequal = np.maximum(other - own, 0) + UTILITY.parameters["guilt"].fixed * np.maximum(
        own - other, 0
    )

    def minds(scores):
        """As socialtom maps normal scores to each range."""
        rho, envy, lapse, beta = jnp.moveaxis(jax.scipy.special.ndtr(scores), -1, 0)
        (low, high), most = UTILITY.parameters["rho"].range, UTILITY.parameters["envy"].range[1]
        beta = BETAS[0] * (BETAS[1] / BETAS[0]) ** beta / stake
        return low + (high - low) * rho, most * envy, lapse**LAPSE.prior.distribution.power, beta

    def chances(scores, rows):
        rho, envy, lapse, beta = (each[actor[rows], None] for each in minds(scores))
        policy = jax.nn.softmax(beta * (own[rows] + rho * other[rows] - envy * unequal[rows]))
        return (((1 - lapse) * policy + lapse / n_options) * chosen[rows]).sum(axis=1)

    def model():
        mean = numpyro.sample("mean", dist.Normal(0, 1).expand([4]))
        sd = numpyro.sample("sd", dist.FoldedDistribution(dist.StudentT(2, 0, 0.5)).expand([4]))
        root = numpyro.sample("root", dist.LKJCholesky(4))
        noise = numpyro.sample("noise", dist.Normal(0, 1).expand([len(names), 4]))
        scores = numpyro.deterministic("scores", mean + sd * (noise @ root.T))
        numpyro.factor("choices", jnp.log(chances(scores, ~test) + 1e-30).sum())

    length, start = 10 if quick else 500, time.process_time()
    chains = MCMC(
        NUTS(model, max_tree_depth=4 if quick else 10),
        num_warmup=length,
        num_samples=length,
        num_chains=2,
        chain_method="sequential",
        progress_bar=False,
    )
    chains.run(jax.random.PRNGKey(0))
    draws = {
        name: np.asarray(each) for name, each in chains.get_samples(group_by_chain=True).items()
    }
    seconds, scores = time.process_time() - start, np.concatenate(draws["scores"])
    forecast = np.log(
        np.asarray(jax.vmap(lambda each: chances(each, test))(scores[::2])).mean(axis=0)
    ).mean()
    r_hat = max(split_gelman_rubin(draws[name]).max() for name in ("mean", "sd", "scores"))
    rho = pd.Series(np.asarray(minds(scores)[0]).mean(axis=0), names)
    return {"seconds": seconds, "log_likelihood": forecast, "r_hat": r_hat}, rho


def main():
    warnings.simplefilter("ignore", st.InferenceWarning)  # the table gives each R-hat
    with st.experiment(__doc__, needs_data=True) as args:
        rows = {}
        for name, path in list(STUDIES.items())[: 1 if args.quick else None]:
            log = pd.read_csv(args.file(path), dtype={"actor": str}).drop(
                columns="seen", errors="ignore"
            )
            few = log[log["actor"].isin(log["actor"].unique()[:4])]
            st.infer(few, utility=UTILITY, effort=0.01)
            log = few if args.quick else log
            events = log["event"].unique()
            held = log["event"].isin(events[np.random.default_rng(0).random(len(events)) < 0.3])
            (one, rho), (other, their_rho) = (fit(log, held, args.quick) for fit in (ours, theirs))
            ratio = {"ratio": other["seconds"] / one["seconds"], "r_of_rho": rho.corr(their_rho)}
            rows[name] = one | {f"numpyro_{key}": value for key, value in other.items()} | ratio
            print(
                name, {key: round(float(value), 3) for key, value in rows[name].items()}, flush=True
            )
        pd.DataFrame(rows).T.to_csv(args.out / "fit.csv", index_label="study")


if __name__ == "__main__":
    main()
