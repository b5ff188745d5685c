"""What each check found, in words."""

from typing import Any

import pandas as pd

from socialtom.files.text import how_many
from socialtom.inference.grids.fit import WholeLogFit
from socialtom.inference.mixing import OF_PERSON, OF_POPULATION
from socialtom.inference.result import Inference
from socialtom.inference.review.predictive import STATISTICS
from socialtom.inference.summaries import listed

_MOST_NAMED = 3
SWAYED = 0.5  # posterior sds, from which a shift is worth naming
_EVEN = 0.25  # of the draws are effective, for weights to be called even enough


def of_convergence(inference: Inference) -> list[str]:
    mixing = inference.mixing
    if mixing is None:
        return ["The minds were not sampled, so they have no chains to diagnose."]
    lines = [f"There are {len(mixing.draws)} chains, with {mixing.n_draws:,} draws kept of each."]
    groups = (
        (mixing.shared, "the population", OF_POPULATION),
        (~mixing.shared, "single people or ties", OF_PERSON),
    )
    for among, whose, standard in groups:
        if n := int(among.sum()):
            met = int(mixing.mixed[among].sum())
            lines.append(
                f"Of {how_many(n, 'quantity', 'quantities')} of {whose}, "
                f"{how_many(met, 'has', 'have')} R-hat at most {standard.r_hat:g} and ESS at least "
                f"{standard.ess:g}. The largest R-hat is {mixing.r_hat[among].max():.3f}, and the "
                f"smallest ESS is {int(mixing.size[among].min()):,}."
            )
    if not mixing.mixed.all():
        lines.append("The checks below use these same draws, so they are provisional.")
    return lines


def why_unchecked(inference: Inference) -> str:
    if inference.history is not None:
        why = "Minds change in this model"
    elif inference.fitted is None or inference.edges.empty:
        why = "This inference has no model of each choice"
    else:
        why = "One actor's grids are too large to hold at once"
    return f"{why}, so no choice is left out and no study is replicated."


def why_no_other_prior(inference: Inference) -> str:
    settings = inference.settings
    if "prior" not in settings:
        return "This observer has no prior."
    if settings["prior"] == "uniform":
        return (
            "The prior is fixed for each person, and no quantity of the population was inferred, "
            "so no other prior is tried. To see how much it matters, infer again with other ranges."
        )
    advice = "To see how much it matters, infer again with --prior uniform."
    if isinstance(inference.fitted, WholeLogFit) and inference.history is None:
        advice += " With --types 1, the population is sampled, and gets every check."
    return (
        "This prior was learned from the same choices, and has no scales of its own to draw from, "
        f"widen or narrow. {advice}"
    )


def of_scope(pointwise: pd.DataFrame, inference: Inference) -> list[str]:
    if len(pointwise) == inference.n_choices:
        return []
    actors = how_many(pointwise["actor"].nunique(), "actor")
    return [
        f"Leave-one-out and the predictive checks read {len(pointwise):,} of the "
        f"{inference.n_choices:,} choices, made by {actors} taken at random."
    ]


def of_loo(loo: pd.DataFrame, pointwise: pd.DataFrame, most_smoothed: int | None) -> list[str]:
    row: Any = next(loo.itertuples())
    lines = [
        f"Leaving out each of {how_many(row.choices, 'choice')} in turn gives an elpd of "
        f"{row.elpd_loo:z,.1f} (se {row.se:,.1f}), or {row.elpd_loo / row.choices:z.3f} for each. "
        f"The effective number of parameters, p_loo, is {row.p_loo:z,.1f}."
    ]
    if not row.draws:
        return [
            *lines,
            "These are sums on the grids, so they need no Pareto k. The grids and any learned "
            "prior were fitted to every choice, which makes the elpd a little too high.",
        ]
    bad, smoothed = row.k_bad + row.k_very_bad, row.choices - row.not_smoothed
    of = f"the {how_many(smoothed, 'choice')}{' that have one' if row.not_smoothed else ''}"
    limit = f"{row.k_limit:.2f}, the limit for {row.draws:,} draws"
    if bad:
        worse = f", and above 1 for {row.k_very_bad:,}" if row.k_very_bad else ""
        doubtful = pointwise[pointwise["pareto_k"] > row.k_limit]
        lines.append(
            f"Pareto k is above {limit}, for {bad:,} of {of}{worse}. "
            f"Those terms cannot be trusted, and tend to be too high. They make up "
            f"{doubtful['elpd_loo'].sum():z,.1f} of the elpd. If two models are close, compare "
            "them on held-out choices, with socialtom check."
        )
    elif smoothed:
        lines.append(f"Pareto k is within {limit}, for {of}.")
    if row.not_smoothed:
        fewest = pointwise.loc[pointwise["pareto_k"].isna(), "ess"].min()
        rough = "" if fewest >= _EVEN * row.draws else ", so some of those terms are rough"
        why = "their largest weights are tied"
        if most_smoothed and row.choices > most_smoothed:
            why = "only the most uneven weights were smoothed, and socialtom review does them all"
        lines.append(
            f"There is no k for {how_many(row.not_smoothed, 'choice')}: {why}. Each keeps at least "
            f"{how_many(int(fewest), 'effective draw')}{rough}."
        )
    return lines


def of_predictions(table: pd.DataFrame, n_replicates: int) -> list[str]:
    if table.empty:
        return ["No menu's options differ in their payoffs, so there is no conduct to replicate."]
    missed = table[table["outside"]]
    lines = [
        f"The fitted people made the same choices afresh, {n_replicates:,} times. Of "
        f"{how_many(len(table), 'statistic')} of the real choices, "
        f"{how_many(len(table) - len(missed), 'lies', 'lie')} within the central 90% of those "
        "replicates."
    ]
    if len(missed):
        lines.append("If the model were right, up to about one in ten would lie outside.")
        lines += largest_misses(table, _MOST_NAMED)
    if "prior_outside" in table:
        lines.append(
            "With people drawn from the prior, "
            f"{how_many((~table['prior_outside']).sum(), 'of them lies', 'of them lie')} "
            "within the central 90%."
        )
        lines += largest_misses(table, 1, of="prior")
    return lines


def largest_misses(
    table: pd.DataFrame, most: int, of: str = "model", past: bool = False
) -> list[str]:
    """At most one of each statistic: the farthest from what the "model" or the "prior" expects."""
    prefix = "prior_" if of == "prior" else ""
    missed, lines = table[table[f"{prefix}outside"]], []
    gap = (missed["observed"] - missed[f"{prefix}predicted"]).abs()
    farthest = missed.loc[gap.sort_values(ascending=False, kind="stable").index]
    for row in farthest.drop_duplicates("statistic").head(most).to_dict("records"):
        observed, *ends = (row[key] for key in ("observed", f"{prefix}low", f"{prefix}high"))
        places = 3 if min(abs(observed - end) for end in ends) > 1e-3 else 4
        observed, low, high = (f"{x:.{places}f}" for x in (observed, *ends))
        is_, expects = ("was", "expected") if past else ("is", "expects")
        what = ("" if row["statistic"] == "spread" else "share of ") + STATISTICS[row["statistic"]]
        where = (
            f"where {row['column']} {is_} {row['level']}" if row["column"] else "in the whole log"
        )
        lines.append(
            f"The {what} {is_} {observed} {where}, and the {of} {expects} {low} to {high}."
        )
    return lines


def of_sensitivity(table: pd.DataFrame) -> list[str]:
    n = how_many(table["quantity"].nunique(), "quantity", "quantities")
    lines = [f"The draws of the population's {n} were reweighted to other priors."]
    if unmixed := table.loc[~table["mixed"], "quantity"].nunique():
        left_out = how_many(unmixed, "has", "have")
        lines.append(f"Of those, {left_out} not converged, and so cannot be judged.")
    for prior, rows in table[table["mixed"]].groupby("prior", sort=False):
        first: Any = next(rows.itertuples())
        under = f"Under a {prior} prior, with every scale times {first.width:.3g},"
        if not first.trusted:
            k = f"Pareto k is {first.pareto_k:.2f}, and " if pd.notna(first.pareto_k) else ""
            lines.append(
                f"{under} the reweighted draws cannot be trusted: {k}about {first.ess:,.0f} of "
                "them are effective. So the prior may matter, and how much is not known."
            )
            continue
        rows = rows.iloc[(-rows["shift"].abs()).argsort(kind="stable")]
        swayed = rows[rows["shift"].abs() >= SWAYED]
        named = [
            f"{row.quantity}, from {row.usual_mean:.3g} to {row.mean:.3g} ({row.shift:+.2f} sd)"
            for row in rows.head(min(max(len(swayed), 1), _MOST_NAMED)).itertuples()
        ]
        moved = how_many(len(swayed), "moves", "move") if len(swayed) else "none moves"
        lines.append(
            f"{under} {moved} by half a posterior sd or more. "
            f"The largest {'shifts are' if len(named) > 1 else 'shift is'} of {'; '.join(named)}."
        )
        excluded = (rows["usual_low"] > 0) | (rows["usual_high"] < 0)
        changed = excluded != ((rows["low"] > 0) | (rows["high"] < 0))
        changed &= rows["quantity"].str.startswith(("effect(", "slope("))
        if changed.any():
            names = listed(rows.loc[changed, "quantity"].tolist())
            lines.append(f"It changes whether the 90% interval holds 0 for {names}.")
        if first.width not in (0.5, 2):
            change = "Halving" if first.width < 1 else "Doubling"
            lines.append(f"{change} the scales left weights too uneven to trust.")
    return lines
