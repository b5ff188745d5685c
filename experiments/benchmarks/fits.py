"""`infer` beside the same model in PyMC with nutpie, in effective draws for each processor second.

Each study gets the model that `infer` takes by default. Ours is a whole call of `infer` with that
model. Nutpie's is a call of `sample` with four chains, both centred and not centred, and the better
counts. Warm-up counts on both sides, and starting and compiling on neither.
The least bulk ESS is over all that `infer` reports, worked out by one function from either's draws.

fits.csv     each run's seconds, least bulk ESS and worst R-hat
studies.csv  the medians over seeds, their ratio, and how far apart the posterior means are

--data holds labs/*.csv and qi2024/choice_log.csv. Needs `pip install pymc nutpie`.
--studies, --people, --seeds, --forms, --tune and --draws do less. --keep FOLDER stores nutpie's
runs, and reads those that are already there.
"""

import argparse
import sys
import time
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

import socialtom as st
from socialtom.inference.general.hierarchy import PopulationMoments, ScoreDraws, Unknowns
from socialtom.inference.general.quantities import reported
from socialtom.inference.mixing import CHAINS, Mixing
from socialtom.inference.model import with_lapse_rate

STUDIES = {
    "huang": ("labs/huang_visibility.csv", st.Utility.load("inequity")),
    "qi": ("qi2024/choice_log.csv", with_lapse_rate(st.Utility.load("inequity"))),
    "zame": ("labs/zame_budgets.csv", with_lapse_rate(st.Utility.load("ces"))),
}
FORMS = ["centred", "not_centred"]
DEGREES, SCALE, GUILT = 2, 0.5, 0.37


def covariance_root(name, size):
    """The Cholesky factor of a covariance with Huang and Wand's prior, its scales summed out."""
    log_sd = pm.Flat(f"{name}_log_sd", shape=size)
    below = pm.Flat(f"{name}_below", shape=size * (size - 1) // 2)
    rows = pt.eye(size)[np.tril_indices(size, -1)].set(below)
    log_diagonal = log_sd - pt.log((rows**2).sum(axis=1)) / 2
    root = pt.exp(log_diagonal)[:, None] * rows
    factor = pt.linalg.solve_triangular(root, pt.eye(size), lower=True)
    rates = DEGREES * (factor**2).sum(axis=0) + SCALE**-2
    density = (1 - DEGREES - size) * log_diagonal - (DEGREES + size) / 2 * pt.log(rates)
    pm.Potential(f"{name}_prior", density.sum())
    return root, factor, log_diagonal.sum()


def normal_rows(name, n, mean, root, factor, log_volume, form):
    """`n` rows from a normal distribution."""
    if form == "not_centred":
        return mean + pm.Normal(name, shape=(n, mean.type.shape[0])) @ root.T
    rows = pm.Flat(name, shape=(n, mean.type.shape[0]))
    pm.Potential(f"{name}_prior", -(((rows - mean) @ factor.T) ** 2).sum() / 2 - n * log_volume)
    return rows


def value_at(score, flat):
    even = (1 + pt.erf(score / np.sqrt(2))) / 2
    if flat.log:
        return flat.low * pt.exp(np.log(flat.high / flat.low) * even)
    return flat.low + (flat.high - flat.low) * even**flat.power


def log_likelihood(fit, minds):
    """Of all choices, from each pair's parameters. Choices that are alike are worked out once."""
    chances, made = fit.probabilities, fit.probabilities.made
    (size,) = np.unique(made.n_options)
    order = (made.chosen[:, None] + np.arange(size)) % size + made.option_start[:-1, None]
    own, other = made.own[order], made.other[order]  # with the option that was taken first
    gains = np.zeros((1, len(made.own)))
    if "theta" in minds:
        gains = chances._gains.table[:, chances._tiles.place]
    gains = gains[:, order[:, 1:]] - gains[:, order[:, :1]]
    alike = np.c_[made.pair, own, other, np.hstack(gains)]
    _, first, counts = np.unique(alike, axis=0, return_index=True, return_counts=True)
    pair, own, other, gains = made.pair[first], own[first], other[first], gains[:, first]

    def of_rows(values):
        return values[pair][:, None]

    if "envy" in minds:
        unequal = np.maximum(other - own, 0) + GUILT * np.maximum(own - other, 0)
        own, other, unequal = (each[:, 1:] - each[:, :1] for each in (own, other, unequal))
        lead = own + of_rows(minds["rho"]) * other - of_rows(minds["envy"]) * unequal
    else:
        power = of_rows(1 - 1 / minds["elasticity"])
        weight = of_rows(minds["rho"] ** pt.maximum(1, 1 / minds["elasticity"]))
        mine, theirs = (
            pt.exp(power * np.log(np.where(each > 0, each, 1))) * (each > 0)
            for each in (own, other)
        )
        worth = pt.exp(pt.log((mine + weight * theirs) / (1 + weight)) / power)
        worth = pt.switch((power < 0) & (own * other == 0), 0, worth)
        lead = worth[:, 1:] - worth[:, :1]
    if "theta" in minds:  # the gains in reputation are data: a table over beta, as in `infer`
        low, high = np.log(chances._gains.ends)
        place = ((pt.log(minds["beta"]) - low) / (high - low)).clip(0, 1 - 1e-12) * (len(gains) - 1)
        whole = pt.floor(place).astype("int64")
        at = whole[pair] * len(pair) + np.arange(len(pair))
        below, rise = (
            pt.constant(np.concatenate(each))[at] for each in (gains, np.diff(gains, axis=0))
        )
        lead += of_rows(minds["theta"]) * (below + of_rows(place - whole) * rise)
    lead *= of_rows(minds["beta"])
    logs = -pt.softplus(lead[:, 0] if size == 2 else pt.logsumexp(lead, axis=1))
    if "lapse" in minds:
        lapse = minds["lapse"][pair]
        logs = pt.log((1 - lapse) * pt.exp(logs) + lapse / size)
    return (counts * logs).sum()


def same_model(fit, form):
    """The model of one of our fits, in PyMC. See docs/sampling.md."""
    tiers = fit.hierarchy
    n_effects, n_pairs = tiers.sizes[0], len(tiers.owner)
    with pm.Model() as model:
        means = pm.Normal("means", shape=n_effects)
        of_actors = covariance_root("actor", n_effects)
        actors = normal_rows("effects", len(tiers.first_pair), means, *of_actors, form)
        scores = [actors[:, p][tiers.owner] for p in range(n_effects)]
        pm.Deterministic("actors", actors)
        pm.Deterministic("root", of_actors[0])
        for k, p in enumerate(tiers.parameter[tiers.parts[1]]):
            sd = pm.HalfStudentT(f"spread_{k}", nu=DEGREES, sigma=SCALE)
            if form == "centred":
                total = pm.Normal(f"total_{k}", scores[p], sd, shape=n_pairs)
            else:
                total = scores[p] + sd * pm.Normal(f"noise_{k}", shape=n_pairs)
            pm.Deterministic(f"pairs_{k}", total - scores[p])
            scores[p] = total
        minds = {
            each.name: value_at(score, each.prior.distribution)
            for each, score in zip(tiers.parameters, scores, strict=True)
        }
        pm.Potential("choices", log_likelihood(fit, minds))
    return model


def by_nutpie(compiled, fit, seed, tune, draws):
    """Its seconds, its share of divergent draws, and the arrays of `ScoreDraws`."""
    start = time.process_time()
    options = {"chains": CHAINS, "cores": 1, "save_warmup": False, "progress_bar": False}
    trace = nutpie.sample(compiled, tune=tune, draws=draws, seed=seed + 1, **options)
    seconds, n = time.process_time() - start, CHAINS * draws

    def of(name):
        return np.concatenate(trace.posterior[name].to_numpy().swapaxes(0, 1))

    tiers, root = fit.hierarchy, of("root")
    pairs, spread = np.zeros((n, len(tiers.owner), tiers.sizes[1])), np.zeros((n, tiers.sizes[1]))
    for k in range(tiers.sizes[1]):
        pairs[..., k], spread[:, k] = of(f"pairs_{k}"), of(f"spread_{k}")
    kinds = np.zeros((n, len(tiers.first_pair)), np.int8)
    population = of("means")[..., None], (root @ root.mT)[:, None], spread, np.ones((n, 1)), kinds
    found = ScoreDraws(
        Unknowns(of("actors"), pairs, np.zeros((n, 0))), PopulationMoments(*population)
    )
    return [seconds, float(trace.sample_stats["diverging"].mean()), *found.arrays]


def described(fit):
    """A row for each quantity that `infer` reports."""
    shared, own = reported(fit)
    draws = pd.DataFrame(shared | own)
    mixing = Mixing.of(fit.in_chains(draws.to_numpy()), list(draws))
    return mixing.diagnostics.set_index("quantity").assign(mean=draws.mean(), sd=draws.std())


def figures(seconds, table):
    least = table["ess_bulk"].min()
    worst = {"slowest": table["ess_bulk"].idxmin(), "r_hat": table["r_hat"].max()}
    return {"seconds": seconds, "ess": least, "ess_a_second": least / seconds, **worst}


def apart(ours, theirs):
    """The gaps between the means over all seeds, in posterior sds and in Monte Carlo errors."""
    one, other = (pd.concat(each).groupby("quantity").mean() for each in (ours, theirs))
    gaps = (one["mean"] - other["mean"]).abs().dropna()
    errors = np.hypot(one["mcse"] / len(ours) ** 0.5, other["mcse"] / len(theirs) ** 0.5)
    return {
        "quantities": len(gaps),
        "furthest_in_sds": (gaps / one["sd"]).max(),
        "within_3_errors": (gaps <= 3 * errors[gaps.index]).mean(),
        "ratio_of_sds": (one["sd"] / other["sd"]).median(),
    }


def compare(name, log, utility, own, keep):
    """Each run's figures, and the study's."""
    runs, tables = [], {sampler: [] for sampler in ("infer", *own.forms)}

    def note(sampler, seed, seconds, fit, **more):
        tables[sampler].append(table := described(fit))
        runs.append({"study": name, "sampler": sampler, "seed": seed} | figures(seconds, table))
        runs[-1] |= more
        print(pd.Series(runs[-1]).to_json(double_precision=3), flush=True)

    with warnings.catch_warnings(action="ignore"):
        st.infer(log, utility=utility, effort=0.01)  # which compiles our kernels
    compiled = cache(lambda form: nutpie.compile_pymc_model(same_model(fit, form)))
    for seed in range(own.seeds):
        start = time.process_time()
        fit = st.infer(log, utility=utility, seed=seed).fitted
        note("infer", seed, time.process_time() - start, fit)
        for form in own.forms:
            kept = keep / f"{name}{own.people or ''}_{form}_{own.tune}_{own.draws}_{seed}.npz"
            if not kept.exists():
                np.savez(kept, *by_nutpie(compiled(form), fit, seed, own.tune, own.draws))
            seconds, divergent, *arrays = np.load(kept).values()
            theirs = replace(fit, scores=ScoreDraws.of(arrays))
            note(form, seed, float(seconds), theirs, divergent=float(divergent))
    rates = pd.DataFrame(runs).groupby("sampler")["ess_a_second"].median()
    best = rates[own.forms].idxmax()
    study = {"seeds": own.seeds, **rates, "ratio": rates["infer"] / rates[best]}
    return runs, study | apart(tables["infer"], tables[best])


def main():
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    for option, default in {"--seeds": 3, "--tune": 400, "--draws": 1000}.items():
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("--people", type=int)
    parser.add_argument("--keep", type=Path)
    own, sys.argv[1:] = parser.parse_known_args()
    with st.experiment(__doc__, needs_data=True) as args:
        if args.quick:
            own.studies, own.forms, own.people = own.studies[:1], own.forms[:1], 6
            own.seeds, own.tune, own.draws = 1, 200, 200
        keep, runs, studies = own.keep or args.out, [], {}
        keep.mkdir(parents=True, exist_ok=True)
        for name in own.studies:
            path, utility = STUDIES[name]
            table = pd.read_csv(args.file(path), dtype={"actor": str})
            log = st.read_log(table[table["actor"].isin(table["actor"].unique()[: own.people])])
            more, studies[name] = compare(name, log, utility, own, keep)
            runs += more
        pd.DataFrame(runs).to_csv(args.out / "fits.csv", index=False)
        pd.DataFrame(studies).T.to_csv(args.out / "studies.csv", index_label="study")
        print(pd.DataFrame(studies).round(3))


if __name__ == "__main__":
    main()
