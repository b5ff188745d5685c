"""A paragraph for a paper's results section, made from a fit and its checks."""

from collections.abc import Iterator
from typing import Any

from socialtom.errors import InputError
from socialtom.files.text import how_many
from socialtom.inference.result import Inference
from socialtom.inference.review.result import Review
from socialtom.inference.review.sentences import SWAYED, largest_misses
from socialtom.inference.summaries import listed, sign_is_unshown
from socialtom.views.estimates import estimates_of
from socialtom.views.findings import MINUS, effects_of, interval_text
from socialtom.views.types import SURE, chances_of, types_of

_MOST_EFFECTS = 12


def results_text(source: Inference | Review) -> str:
    """Say what a fit found and how it stood up to its checks, in sentences that a paper can use.

    It gives no figure for a quantity that has not converged.

    Parameters
    ----------
    source
        From `infer`, or from `review` for the checks in full.

    Returns
    -------
    str
        One paragraph, as it stands at the end of the report.

    Example
    -------
    >>> import socialtom as st
    >>> results_text(st.infer(st.simulate("village", agents=8, steps=10)))[:38]
    'Brackets hold central 90% intervals. O'
    """
    if not isinstance(source, Inference | Review):
        raise InputError(f"expected an Inference or a Review; got {source!r:.60}.")
    review = source if isinstance(source, Review) else Review(source)
    found = review.inference
    sentences = [*found.misfit, *_convergence(found), "Brackets hold central 90% intervals."]
    for part in _population, _effects, _types, _ties:
        sentences += part(found)
    return " ".join([*sentences, *_predictions(review), *_other_priors(review)])


def _convergence(found: Inference) -> Iterator[str]:
    if (mixing := found.mixing) is None:
        return
    if failed := int((~mixing.mixed).sum()):
        yield (
            f"Of {len(mixing.names):,} quantities, {failed:,} did not converge, and we give no "
            "finding on those."
        )
        return
    whose, among = (" of the population", mixing.shared) if mixing.shared.any() else ("", ...)
    yield (
        f"The chains converged: every quantity{whose} had R-hat at most "
        f"{mixing.r_hat[among].max():.3f} and an effective sample size of at least "
        f"{int(mixing.size[among].min()):,}."
    )


def _population(found: Inference) -> Iterator[str]:
    parts, mixing = [], found.mixing
    for name, record in found.settings.get("population", {}).items():
        if mixing is not None and not mixing.has_mixed([f"mean({name})", f"sd({name})"]).all():
            continue
        if not sign_is_unshown(name, record["mean"]["estimate"], found.settings):
            mean, sd = (interval_text(*record[key].values()) for key in ("mean", "sd"))
            parts.append(f"{name} had a mean of {mean} and a standard deviation of {sd}")
    if parts:
        yield f"In the population, {'; '.join(parts)}."
        if columns := [*found.settings.get("by", ()), *found.settings.get("covariates", ())]:
            yield f"These standard deviations are among people who are alike in {listed(columns)}."
    if found.estimates.empty or found.settings.get("common_beta"):  # which all were only given
        return
    rows: Any = estimates_of(found).query("actor == '' and mixed and sd > 0")
    for row in rows.itertuples():
        if not sign_is_unshown(row.parameter, row.mean, found.settings):
            ends = {"": interval_text(row.mean, row.low, row.high)}
            ends |= {"at least": f"at least {row.low:.3g}", "at most": f"at most {row.high:.3g}"}
            yield f"Everyone's {row.label} was {ends[row.bound]}."


def _effects(found: Inference) -> Iterator[str]:
    """Those whose intervals leave out 0 come first."""
    if found.effects is None:
        return
    table = effects_of(found)
    baseline = table.groupby(["column", "parameter"], sort=False)["level"].transform("first")
    clear = (table["difference_low"] > 0) | (table["difference_high"] < 0)
    judged: Any = table.assign(baseline=baseline, clear=clear)[table["judged"]]
    unclear = []
    for row in judged.sort_values("clear", ascending=False, kind="stable")[
        :_MOST_EFFECTS
    ].itertuples():
        size = interval_text(row.difference, row.difference_low, row.difference_high, "+")
        size += " for each unit" if row.slope else ""
        size += f", judged between {row.among}" if row.among else ""
        rises, where = row.difference > 0, f"where {row.column} was {row.level}"
        if row.slope:
            sure = f"Mean {row.parameter} {'rose' if rises else 'fell'} with {row.column}"
            name = f"the slope of {row.parameter} on {row.column}"
        elif row.interaction:
            sure = (
                f"In {row.parameter}, {row.column.replace(':', ' and ')} interacted at {row.level}"
            )
            name = f"the interaction {row.column} at {row.level} in {row.parameter}"
        else:
            sure = f"Mean {row.parameter} was {'higher' if rises else 'lower'} {where} than "
            sure += f"where it was {row.baseline}"
            name = f"the difference in {row.parameter} {where}"
        if row.clear:
            yield f"{sure} ({size})."
        else:
            unclear.append(f"{name} ({size})")
    if unclear:
        yield f"The interval held 0 for {listed(unclear)}."
    if rest := len(judged[_MOST_EFFECTS:]):
        yield f"The table of effects has {rest:,} more."


def _types(found: Inference) -> Iterator[str]:
    if found.types is None or len(found.types) == 1 or not found.types["mixed"].all():
        return
    (table, names), chances = types_of(found), chances_of(found)
    shares = [interval_text(*row) for row in table[["share", "share_low", "share_high"]].to_numpy()]
    yield (
        f"The {len(table)} types had shares of {listed(shares)}, and "
        f"{(chances.max(axis=1) >= SURE).sum():,} of the {len(chances):,} actors had a probability "
        f"of at least {SURE} for one of them."
    )
    for name in names:
        rows = table[[f"{name}_{key}" for key in ("mean", "low", "high")]].to_numpy()
        means = [
            "of a sign not shown"
            if sign_is_unshown(name, row[0], found.settings)
            else interval_text(*row)
            for row in rows
        ]
        yield f"Their means of {name} were {listed(means)}."


def _ties(found: Inference) -> Iterator[str]:
    if found.edges["rho_mean"].notna().any():
        count = found.edges["verdict"].value_counts().get
        yield (
            f"Of {how_many(len(found.edges), 'tie')}, {count('helps', 0):,} helped, "
            f"{count('hinders', 0):,} hindered, {how_many(count('indifferent', 0), 'was', 'were')} "
            f"indifferent and {how_many(count('unknown', 0), 'was', 'were')} unknown."
        )


def _predictions(review: Review) -> Iterator[str]:
    """These rest on everyone's draws."""
    found, table = review.inference, review.predictive
    if review.loo is None or table is None or not (found.mixing is None or found.mixing.is_good()):
        return
    row: Any = next(review.loo.itertuples())
    sample = f" in a sample of {row.choices:,} choices" if row.choices < found.n_choices else ""
    doubt = ""
    if row.draws and (bad := row.k_bad + row.k_very_bad):
        doubt = f", though Pareto k was above {row.k_limit:.2g} for "
        doubt += f"{'at least ' if row.not_smoothed else ''}{how_many(bad, 'choice')}"
    elpd = f"{row.elpd_loo:z,.1f}".replace("-", MINUS)
    yield f"The leave-one-out elpd{sample} was {elpd} (se {row.se:,.1f}){doubt}."
    if len(table):
        yield (
            f"In posterior predictive checks, {(~table['outside']).sum():,} of "
            f"{how_many(len(table), 'statistic')} lay within the central 90% of the replicates."
        )
        yield from largest_misses(table, 1, past=True)


def _other_priors(review: Review) -> Iterator[str]:
    if (table := review.sensitivity) is None or not table["mixed"].any():
        return
    table = table[table["mixed"]]
    trusted = table[table["trusted"]]
    if len(trusted):
        widths = listed([f"{width:.2g}" for width in trusted["width"].unique()], "or")
        shifts = trusted["shift"].abs()
        most = f"at most {shifts.max():.2f} posterior standard deviations"
        swayed = trusted.loc[shifts >= SWAYED, "quantity"].unique().tolist()
        others = " among others" if swayed[4:] else ""
        which = f", and {listed(swayed[:4])}{others} by half of one or more"
        yield (
            f"Multiplying the scales of the population's priors by {widths} moved its quantities "
            f"by {most}{which if swayed else ''}."
        )
    if untrusted := table.loc[~table["trusted"], "prior"].unique().tolist():
        yield f"Reweighting could not show the effect of a {listed(untrusted, 'or a')} prior."
