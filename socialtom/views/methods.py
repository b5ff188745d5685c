"""A paragraph for a paper's methods section, made from an inference's settings."""

from collections.abc import Iterator, Mapping
from typing import Any

import socialtom
from socialtom.errors import InputError
from socialtom.inference.result import Inference
from socialtom.inference.summaries import counted
from socialtom.inference.verdicts import NEAR_ZERO
from socialtom.theory.utility import LINEAR, OF_CHOICE

_OWNERS = {"pair": "for each tie", "actor": "for each actor", "population": "shared by everyone"}
_EACH_THETA = "one theta for each actor"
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
        Only its counts and its `settings` are read.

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
    choices, actors, ties = (counted(*each) for each in counts)
    sentences = [
        f"We analysed {choices} by {actors}, in {ties} from an actor to a partner, with the "
        f"{inference.observer} observer of socialtom {socialtom.__version__}."
    ]
    if "trained_on_pairs" in settings:
        sentences.append(
            "It has no model of a mind: it predicts rho, the weight on the partner's payoff, from "
            f"counts of conduct, after training on {settings['trained_on_pairs']:,} simulated ties."
        )
    elif "beta" in settings:
        sentences += [*_selection(inference), *_choice(inference), *_minds(settings)]
        sentences += _fitting(inference)
    sentences.append("We report posterior means with central 90% intervals.")
    if edges["rho_mean"].notna().any():
        sentences.append(
            "A tie was said to help or to hinder only if its interval left out 0, and the actor "
            "took generous or spiteful options more than an indifferent actor of any rationality "
            "would, by a likelihood-ratio test. It was said to be indifferent if rho was shown to "
            f"lie within {NEAR_ZERO} of 0."
        )
    return " ".join(sentences)


def _selection(inference: Inference) -> Iterator[str]:
    if inference.comparison is not None and len(inference.comparison) > 1:
        auto = inference.settings["auto"]
        yield (
            f"We compared {len(inference.comparison)} models on {auto['held_out']:,} choices held "
            f"out at random, and took the simplest that no other clearly beat: {auto['taken']}."
        )


def _choice(inference: Inference) -> Iterator[str]:
    settings = inference.settings
    utility, beta = settings.get("utility", LINEAR.as_written()), settings["beta"]
    parameters = utility["parameters"]
    widened = settings.get("adaptive_grids", ())
    own = {name: how for name, how in parameters.items() if name not in OF_CHOICE}
    told = [_parameter(name, how, name not in widened) for name, how in own.items()]
    owners = f", with {_listed(told)}" if told else ""
    yield f"The utility of an option was {utility['formula']}{owners}."
    if inference.log.episodes:
        yield "In encounters of several moves, a move was worth the utility expected to follow it."
    how = f"fixed at {beta:g}" if isinstance(beta, int | float) else "inferred for each actor"
    if isinstance(parameters.get("beta"), Mapping):
        how = f"inferred {_OWNERS[parameters['beta']['per']]}"
    yield f"Choices followed a softmax (logit) rule, with the inverse temperature beta {how}."
    if parameters.get("lapse"):
        lapse = _parameter("lapse", parameters["lapse"])
        yield f"A share of choices was drawn evenly from the menu, with {lapse}."


def _parameter(name: str, how: Any, bounded: bool = True) -> str:
    if not isinstance(how, Mapping):
        return f"{name} fixed at {how:g}"
    low, high = how.get("range") or (min(how["values"]), max(how["values"]))
    return f"one {name} {_OWNERS[how['per']]}" + f" (from {low:.3g} to {high:.3g})" * bounded


def _minds(settings: Mapping[str, Any]) -> Iterator[str]:
    listed = settings.get("utility", {}).get("parameters", {}).get("theta")
    if settings.get("watched") and (listed or any(settings.get("grids", {}).get("theta", ()))):
        yield (
            "Where a choice was seen, the actor also gained theta times the witnesses' resulting "
            + {"mean": "estimate of its rho", "helpful": "belief that its rho is positive"}[
                settings["reputation"]["meta_reward"]
            ]
            + f", with {_parameter('theta', listed, False) if listed else _EACH_THETA}."
        )
        if settings["reputation"].get("witness") == "wary":
            yield "Witnesses were wary: they allowed for a show, and inferred theta too."
        if (memory := settings["reputation"]["memory"]) < 1:
            yield f"Witnesses forgot: a belief was raised to the power {memory:.3g} at each step."
    if settings.get("depth", 1) != 1:
        yield (
            f"Actors also weighed their partners' regard for others, to depth {settings['depth']} "
            f"with a damping of {settings['damping']:g}."
        )
    rates = [_RATES[name].format(rate) for name, rate in settings.get("rates", {}).items() if rate]
    if rates:
        yield f"At each step, rho could {_listed(rates, 'or')}."


def _fitting(inference: Inference) -> Iterator[str]:
    settings = inference.settings
    if inference.effects is not None and len(inference.effects):
        names, columns = (list(inference.effects[key].unique()) for key in ("parameter", "column"))
        yield f"We let {_listed(names)} differ by {_listed(columns)}."
    if settings["prior"] == "uniform":
        yield "Priors were uniform."
    elif settings.get("population"):
        yield "The prior was hierarchical, with the population's means and covariance inferred."
    else:
        yield "The prior was hierarchical, and learned from the population (empirical Bayes)."
    if "chains" in settings:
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


def _listed(parts: list[str], word: str = "and") -> str:
    return f"{', '.join(parts[:-1])} {word} {parts[-1]}" if len(parts) > 1 else "".join(parts)
