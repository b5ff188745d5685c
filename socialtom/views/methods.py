"""A paragraph for a paper's methods section, made from an inference's settings."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

import socialtom
from socialtom.errors import InputError
from socialtom.files.text import how_many
from socialtom.inference.axes import INTERVAL
from socialtom.inference.findings import AT_LEAST, AT_MOST
from socialtom.inference.general.population import HYPERPRIORS
from socialtom.inference.mixing import OF_PERSON, OF_POPULATION
from socialtom.inference.model import NOISE
from socialtom.inference.result import Inference
from socialtom.inference.summaries import derived_from, listed
from socialtom.inference.verdicts import BEHIND, IN_STEP, NEAR_ZERO, OTHER_MOTIVE, UNMIXED
from socialtom.theory.published import built_in_name
from socialtom.theory.recalled import MEANINGS
from socialtom.theory.utility import HOPE, OF_CHOICE
from socialtom.views.definitions import utility_of
from socialtom.views.findings import effects_of, is_ruled_out

_OWNERS = {"pair": "for each tie", "actor": "for each actor", "population": "shared by everyone"}
_EACH_THETA = "one theta for each actor"
_CES = (
    "((actor_payoff**r + w * partner_payoff**r) / (1 + w))**(1 / r), where r = 1 - 1 / elasticity "
    "and w = rho**max(1, 1 / elasticity)"
)
_SUMMED = "actor_payoff plus the sum, over those partners, of rho * partner_payoff"
_WITHHELD = {
    OTHER_MOTIVE: "a motive that the model leaves out could explain the choices",
    UNMIXED: "they would rest on chains that had not converged",
    IN_STEP: "partners were always paid in step",
}
_RATES = {
    "drift": "drift (standard deviation {:.2g})",
    "flip": "change its sign (chance {:.2g})",
    "jump": "be drawn afresh (chance {:.2g})",
    "renewal": "be drawn afresh with all of its actor's (chance {:.2g})",
}


def methods_text(inference: Inference) -> str:
    """Say how an inference was made, in sentences that a paper can use.

    Parameters
    ----------
    inference
        From `infer`, or one of those of `run`.

    Returns
    -------
    str
        One paragraph, as it stands at the end of the report.

    Example
    -------
    >>> import socialtom as st
    >>> found = st.infer(st.simulate("village", agents=8, steps=10), observer="naive")
    >>> methods_text(found)[:36]
    'We analysed 80 choices by 8 actors, '
    """
    if not isinstance(inference, Inference):
        raise InputError(f"expected an Inference; got {inference!r:.60}.")
    edges, settings = inference.edges, inference.settings
    n = inference.n_choices
    counts = (n, "choice"), (edges["actor"].nunique(), "actor"), (len(edges), "tie")
    choices, actors, ties = (how_many(*each) for each in counts)
    sentences = [
        f"We analysed {choices} by {actors}, in {ties} from an actor to a partner, with the "
        f"{inference.observer} observer of socialtom {socialtom.__version__}."
    ]
    if "trained_on_pairs" in settings:
        sentences.append(
            "It has no model of a mind: it predicts rho from counts of conduct, after training on "
            f"{settings['trained_on_pairs']:,} simulated ties."
        )
    elif "pooling" in settings:
        sentences += _of_motion(**settings["pooling"])
    elif "beta" in settings:
        sentences += [*_selection(inference), *_utility(inference), *_choice(inference)]
        sentences += [*_minds(settings), *_conditions(inference), *_priors(inference)]
        sentences += [*_types(inference), *_fitting(inference)]
    sentences.append("We report posterior means with central 90% intervals.")
    if (
        "bound" in inference.estimates
        and inference.estimates["bound"].isin((AT_LEAST, AT_MOST)).any()
    ):
        sentences.append(
            "An estimate whose interval reached an end of its range is given as a bound."
        )
    if edges["rho_mean"].notna().any() and "pooling" not in settings:
        sentences += _verdicts(inference)
    return " ".join(sentences)


def _of_motion(
    cost: float, beta: float, misread: float, clear: float, least: float
) -> Iterator[str]:
    """The rules of `clips.ties`."""
    yield (
        "Each clip, or each stretch of a long one, counted as one choice for each tie in it: to "
        "serve, ignore or thwart what the partner wanted. "
        "Its likelihood under each came from inverse planning on the tracks, "
        f"allowing a chance of {misread:g} that a clip was misread. A clip counted only if one of "
        f"the three had a probability of at least {clear:.2f}. Serving and thwarting were "
        f"taken to cost {cost:g} and to be worth 1 and -1 to the partner, under a softmax with an "
        f"inverse temperature of {beta:g}. Each rho had a uniform prior from -1 to 1."
    )
    yield (
        f"A tie was said to be indifferent if its interval lay within {NEAR_ZERO} of 0, and "
        "otherwise to help or hinder if it lay above or below 0. Each verdict also needed an "
        f"expected count of at least {least:g} clips in which the actor had acted so, and "
        "of twice those in which it "
        "had done the opposite or, for indifference, four times all others."
    )


def _selection(inference: Inference) -> Iterator[str]:
    table = inference.comparison
    if table is None or (tried := int(table["log_likelihood"].notna().sum())) < 2:
        return
    auto, actors = inference.settings["auto"], inference.edges["actor"].nunique()
    sample = f", from a sample of {auto['actors']:,} actors" if auto["actors"] < actors else ""
    yield f"We compared {tried} models on {auto['held_out']:,} choices held out at random{sample}."
    took = f"took the simplest that no other clearly beat: {auto['taken']}."
    if barred := int(is_ruled_out(table).sum()):
        yield f"We ruled out {barred} on other grounds than these forecasts, and of the rest {took}"
    else:
        yield f"We {took}"


def _utility(inference: Inference) -> Iterator[str]:
    settings, utility = inference.settings, utility_of(inference)
    kind = built_in_name(utility["formula"])
    varying = _varying(inference) if settings.get("by") else []
    formula = _CES if kind == "ces" else " ".join(utility["formula"].split())
    if inference.log.pays_several and kind == "linear":
        yield f"An option could pay several partners, and its utility was {_SUMMED}."
    elif inference.log.pays_several:
        yield (
            f"An option could pay several partners. Its utility was {formula}, in which each term "
            "that holds partner_payoff or a tie's parameter was summed over those partners."
        )
    else:
        yield f"The utility of an option was {formula}."
    if recalled := [f"{name} was {MEANINGS[name]}" for name in MEANINGS if _reads(formula, name)]:
        yield f"Here {'; '.join(recalled)}."
    widened = settings.get("adaptive_grids", ())
    if told := [
        _parameter(name, how, name not in widened and "priors" not in settings, name in varying)
        for name, how in utility["parameters"].items()
        if name not in OF_CHOICE
    ]:
        yield f"The model had {listed(told)}."
    names = inference.estimates["parameter"].unique()
    if derived := [name for name in names if derived_from(name, settings)]:
        yield f"We worked out {listed(derived)} from each posterior draw of these."
    if HOPE in utility["parameters"]:
        yield (
            "The payoffs of a move were expected over the partner's moves. Where a first mover's "
            "expectation was unknown, it was inferred as the parameter hope."
        )
    if inference.log.episodes:
        yield "In encounters of several moves, a move was worth the utility expected to follow it."


def _reads(formula: str, name: str) -> bool:
    return name in re.findall(r"\w+", formula)


def _choice(inference: Inference) -> Iterator[str]:
    settings, parameters = inference.settings, utility_of(inference)["parameters"]
    rule = "Choices followed a softmax (logit) rule, with the inverse temperature beta"
    if settings.get("common_beta"):
        yield (
            f"{rule}. Menus with one price cannot tell an actor's beta from its rho, so all were "
            "given one distribution of beta: the geometric mean of their own posteriors."
        )
    elif isinstance(parameters.get("beta"), Mapping):
        owner = parameters["beta"]["per"]
        yield f"{rule} inferred{', and' if owner == 'population' else ''} {_OWNERS[owner]}."
    elif isinstance(settings["beta"], str):
        yield f"{rule} inferred for each actor."
    else:
        yield f"{rule} fixed at {settings['beta']:g}."
    if parameters.get("lapse"):
        lapse = _parameter("lapse", parameters["lapse"], False)
        yield f"A share of choices was drawn evenly from the menu, with {lapse}."


def _parameter(name: str, how: Any, bounded: bool, by_condition: bool = False) -> str:
    if not isinstance(how, Mapping):
        return f"{name} fixed at {how:g}"
    text = f"one {name} {_OWNERS[how['per']]}{' in each condition' if by_condition else ''}"
    low, high = how.get("range") or (min(how["values"]), max(how["values"]))
    return f"{text} (from {low:.3g} to {high:.3g})" if bounded else text


def _minds(settings: Mapping[str, Any]) -> Iterator[str]:
    stated = settings.get("utility", {}).get("parameters", {}).get("theta")
    if settings.get("watched") and (stated or any(settings.get("grids", {}).get("theta", ()))):
        yield (
            "Where a choice was seen, the actor also gained theta times the witnesses' resulting "
            + {"mean": "estimate of its rho", "helpful": "belief that its rho is positive"}[
                settings["reputation"]["meta_reward"]
            ]
            + f", with {_parameter('theta', stated, False) if stated else _EACH_THETA}."
        )
        if settings["reputation"].get("witness") == "wary":
            yield "Witnesses were wary: they allowed for a show, and inferred theta too."
        if (memory := settings["reputation"]["memory"]) < 1:
            yield f"Witnesses forgot: a belief was raised to the power {memory:.3g} at each step."
    if generation := settings.get("reputation", {}).get("generation"):
        yield f"Everyone forgot all that had passed after every {how_many(generation, 'step')}."
    if settings.get("depth", 1) != 1:
        yield (
            f"Actors also weighed their partners' regard for others, to depth {settings['depth']} "
            f"with a damping of {settings['damping']:g}."
        )
    rates = [_RATES[name].format(rate) for name, rate in settings.get("rates", {}).items() if rate]
    if rates:
        yield f"At each step, rho could {listed(rates, 'or')}."


def _varying(inference: Inference) -> list[str]:
    """The parameters that could differ by condition."""
    return [] if inference.effects is None else list(inference.effects["parameter"].unique())


def _conditions(inference: Inference) -> Iterator[str]:
    if not (varying := _varying(inference)):
        return
    effects = effects_of(inference)
    levels, covariates = (
        effects[~effects["slope"]],
        list(effects.loc[effects["slope"], "column"].unique()),
    )
    crossed = levels["interaction"].astype(bool)
    baselines = levels[~crossed].drop_duplicates("column")
    terms = [f"{row.column} (baseline: {row.level})" for row in baselines.itertuples()]
    terms += [f"the interaction {term}" for term in levels.loc[crossed, "column"].unique()]
    if terms:
        yield f"We let {listed(varying)} differ by {listed(terms)}."
    if covariates:
        yield (
            f"We let {listed(varying)} rise or fall with {listed(covariates)}, linearly in normal "
            "scores. A slope is the change in the population's mean for one unit, between two "
            "values about one standard deviation either side of the covariate's mean."
        )
    if same := [name for name in inference.settings.get("priors", ()) if name not in varying]:
        yield f"We held {listed(same)} the same {'in every condition' if terms else 'throughout'}."
    if terms and (noise := [name for name in varying if name in NOISE]):
        yield f"A condition moved everyone's {listed(noise)} alike."
    if terms and "beta" in varying:
        yield (
            "In each condition, beta was divided by its usual stakes relative to the whole log's, "
            "so that higher stakes alone made choices no more consistent."
        )
    if terms:
        yield "An estimate for one tie or actor is its mean over the conditions that it was in."
    for among, rows in effects[effects["among"] != ""].groupby("among", sort=False):
        names = (rows["parameter"] + " by " + rows["column"]).unique().tolist()
        yield (
            f"Intervals of the differences in {listed(names)} were judged against the spread "
            f"between {among}, and widened where a cluster-robust variance called for it."
        )


def _priors(inference: Inference) -> Iterator[str]:
    settings = inference.settings
    if "priors" in settings:
        yield from _priors_of_any_utility(settings)
        return
    grids = settings["grids"]
    names = [name for name in ("rho", "theta", "beta") if len(grids.get(f"p_{name}", ())) > 1]
    if settings["prior"] == "uniform":
        scales = ["the logarithm of beta" if name == "beta" else name for name in names]
        yield f"Priors were uniform in {listed(scales)}, over their grids."
        return
    if settings.get("common_beta"):
        names.remove("beta")
    if "rates" in settings or "chains" in settings:
        form = f"one distribution {'each ' if len(names) > 1 else ''}of {listed(names)}"
    else:
        form = f"a mixture of kinds of actor, each with its own distribution of {listed(names)}"
    yield f"The prior was {form}."
    if settings.get("common_beta"):
        yield "Actors who face one price are not used to learn it, so it stayed near the default."
    elif isinstance(settings["beta"], str):
        yield (
            "It was learned from the population (empirical Bayes), as far as actors' choices told "
            "rho from beta, and was otherwise the default."
        )
    else:
        yield "It was learned from the population (empirical Bayes)."
    spans = [f"{name} {_span(grids[name], grids[f'p_{name}'])}" for name in names]
    yield f"Over all actors, its central 90% held {listed(spans)}."


def _span(grid: list[float], mass: list[float]) -> str:
    """The ends of a grid hold the mass that lies beyond them."""
    first, last = np.searchsorted(np.cumsum(mass), INTERVAL).clip(max=len(grid) - 1)
    below = " or less" if first == 0 and grid[0] != 0 else ""
    above = " or more" if last == len(grid) - 1 else ""
    return f"from about {grid[first]:z.2g}{below} to {grid[last]:z.2g}{above}"


def _priors_of_any_utility(settings: Mapping[str, Any]) -> Iterator[str]:
    priors = listed([f"{text} for {name}" for name, text in settings["priors"].items()])
    if not settings["population"]:
        yield f"Priors were {priors}."
    else:
        own = listed(list(settings["population"]))
        within = "within each type" if settings.get("types", 1) > 1 else "over the population"
        yield (
            "The prior was hierarchical. Each parameter was a quantile of a base distribution, "
            f"taken at a normal score: {priors}. The scores of {own} "
            f"were normal {within}. Their means were {HYPERPRIORS['mean']}, their "
            f"standard deviations {HYPERPRIORS['sd']}, and any correlations uniform."
        )
    if settings.get("by"):
        yield f"A contrast between conditions was {HYPERPRIORS['difference']} in normal scores."
    if settings.get("covariates"):
        yield (
            "The change over two standard deviations of a covariate was "
            f"{HYPERPRIORS['difference']} in normal scores."
        )


def _types(inference: Inference) -> Iterator[str]:
    if (n := inference.settings.get("types", 1)) > 1:
        yield (
            f"People were of {n} types, each with its own means and covariance, and the types' "
            f"shares were {HYPERPRIORS['shares']}. The draws were relabelled so that each type "
            "kept its label, and types are numbered by their mean of the first parameter."
        )


def _fitting(inference: Inference) -> Iterator[str]:
    settings, mixing = inference.settings, inference.mixing
    if mixing is not None:
        yield (
            f"Posteriors were sampled by {len(mixing.draws)} Markov chains, with "
            f"{mixing.n_draws:,} draws kept of each. We required a rank-normalised R-hat of at "
            f"most {OF_POPULATION.r_hat:g} and bulk and tail effective sample sizes of at least "
            f"{OF_POPULATION.ess:g} for the population's quantities, and {OF_PERSON.r_hat:g} and "
            f"{OF_PERSON.ess:g} for each person's, as ArviZ computes them."
        )
        worst = f"largest R-hat {mixing.r_hat.max():.3f}, smallest size {int(mixing.size.min()):,}"
        if failed := int((~mixing.mixed).sum()):
            yield (
                f"Of {len(mixing.names):,} quantities, {failed:,} did not meet this ({worst}), "
                "and we give no finding on those."
            )
        else:
            yield f"All {how_many(len(mixing.names), 'quantity', 'quantities')} met this ({worst})."
    elif "chains" in settings:  # a folder that has kept no draws
        yield (
            f"Posteriors were sampled by {settings['chains']} Markov chains (largest R-hat "
            f"{settings['r_hat']:.2f}, smallest effective sample size {settings['ess']:,.0f})."
        )
    elif "rho" in settings.get("adaptive_grids", ()):
        yield "Posteriors were summed on grids, which were widened and refined to resolve each one."
    elif "p_rho" not in settings.get("grids", {}):
        yield "Posteriors were summed on a grid."
    else:
        rho = settings["grids"]["rho"]
        yield (
            f"Posteriors were summed on a grid, with {len(rho)} values of rho from {rho[0]:.3g} "
            f"to {rho[-1]:.3g}."
        )


def _verdicts(inference: Inference) -> Iterator[str]:
    """The rules of `inference.verdicts`."""
    settings, edges = inference.settings, inference.edges
    reasons = set(edges["reason"].unique() if "reason" in edges else ())
    of_choice_log = inference.log.rules is None and settings.get("depth", 1) == 1
    doubts_model = of_choice_log and "beta" in settings
    yield (
        "A tie was said to help if its interval lay above 0, and a likelihood-ratio test showed "
        "that generous options were taken as an indifferent actor of any rationality would not "
        "take them: more often, in larger amounts or in a steady pattern. It was said to hinder in "
        "the mirror image."
    )
    if doubts_model:
        yield "A test at the 0.1% level sufficed without the interval, with the conduct's sign."
    if doubts_model or BEHIND in reasons:
        yield "Harm that a dislike of being behind explained was not counted as hindering."
    yield (
        f"A tie was said to be indifferent if its interval lay within {NEAR_ZERO} of 0, it had "
        f"both generous and spiteful options, and a rho of {NEAR_ZERO} either way fitted worse "
        "than 0 did, at the 5% level."
    )
    if withheld := [text for reason, text in _WITHHELD.items() if reason in reasons]:
        yield f"Verdicts were withheld where {listed(withheld, 'or where')}."
    yield "Every other tie was unknown."
