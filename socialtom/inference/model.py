"""All that an observer supposes, as one value."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, TypedDict

from pydantic import Field

from socialtom.errors import InputError, located, one_of
from socialtom.files.bounds import Share, Size
from socialtom.files.settings import Settings, check
from socialtom.logs.besides import GAME_MOVE, HOPED
from socialtom.logs.log import Log
from socialtom.theory.parameter import Flat, Parameter
from socialtom.theory.rules import Depth, GridLike, Reputation, Rules, rho_grid, theta_grid
from socialtom.theory.support import (
    Feature,
    conflict,
    features_in,
    features_of_utility,
    require_support,
)
from socialtom.theory.utility import BUILT_IN, LINEAR, Utility, UtilityLike

OBSERVERS = ("nested", "naive", "cues", "tracking", "depth_1", "full_knowledge")
DEEP_OBSERVERS = ("nested", "naive")  # "depth_1" is the nested one, whatever the depth
PRIORS = ("learned", "uniform")
AUTO: Literal["auto"] = "auto"
MAX_EFFORT, MAX_TYPES = 64, 6
NOISE = ("beta", "lapse")
LAPSE = Parameter("lapse", Flat(0.0, 1.0, power=4))  # rare for most, and anything for a few

_LAPSES, _DRIFT, _FORGETTING = " with lapses", " with minds that drift", ", witnesses forget"
_NAME = re.compile(f"(.+?)({_LAPSES})?({_DRIFT})?({_FORGETTING})?(?:, (\\d) types)?", re.DOTALL)


class Rates(Settings):
    """How minds change. Each is per step of the log."""

    drift: Size = 0.0  # the sd of the move in one rho
    flip: Share = 0.0  # the chance that one rho changes sign
    jump: Share = 0.0  # the chance that one rho is drawn afresh from the prior
    renewal: Share = 0.0  # the chance that an actor's whole mind is


class Sampling(Settings):
    """How deep an observer reads regard, and how its chains run if it has any."""

    depth: Depth = 1
    damping: Share | None = None  # that of the log's world, or a world's default
    effort: float = Field(default=1.0, ge=0.01, le=MAX_EFFORT)
    seed: int = Field(default=0, ge=0)

    def damping_for(self, log: Log) -> float:
        return (log.rules or Rules()).damping if self.damping is None else self.damping


class SharedKeywords(TypedDict, total=False):
    """The keywords of a `Model` that all the competitors in a check share."""

    by: str | Sequence[str]
    same: str | Sequence[str]
    covariate: str | Sequence[str]
    baseline: Mapping[str, Any] | None
    types: int | str | None
    beta: float | str | None
    rho: GridLike | None
    theta: GridLike | None
    prior: str | None
    reputation: Mapping[str, Any] | None
    depth: int | float | str | None
    damping: float | None
    effort: float | None
    seed: int | None


class ModelKeywords(SharedKeywords, total=False):
    utility: UtilityLike | None
    rates: Mapping[str, float] | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Model:
    """What an observer supposes. What is left out comes from a run's world, or from the choices.

    `infer`, `predict` and `check` take one as `model`, or build it from the same keywords.

    Parameters
    ----------
    utility
        "linear", "inequity", "ces", "reciprocal", a utility file or a `Utility`; or any model that
        `comparison.csv` names, such as "inequity with lapses". "auto", the default for a choice
        log, takes the simplest model that held-out choices support.
    by, same
        Columns by whose levels the parameters may differ ("a:b" adds an interaction), and any
        parameters that may not, such as "beta".
    baseline
        For any of those columns, the level that differences are taken from: {"seen": "no"}.
    covariate
        Columns of numbers that the parameters may rise or fall with.
    types
        How many kinds of people there are, or "auto" for the fewest that held-out choices support.
    observer
        "nested", "naive", "cues", "tracking" or "full_knowledge".
    beta
        Everyone's rationality, or "infer".
    rho, theta
        Grids, as "LOW:HIGH:N". One that is given is used as it is; the default ones adapt.
    prior
        "learned" from the population, or "uniform".
    reputation
        Keys of a world's table of that name, such as {"memory": 0.9}.
    forgetting
        Whether witnesses forget, at a rate that is inferred unless `reputation` gives it.
    rates
        Fixes some of the tracking observer's "drift", "flip", "jump" and "renewal".
    depth, damping
        Of regard within regard: a whole number or "inf", and the weight of each deeper level.
    effort, seed
        Where the posterior is sampled: a multiple of its limit and, above 1, of the effective draws
        that are asked for; and its seed.

    Example
    -------
    >>> import socialtom as st
    >>> model = st.Model(utility="inequity with lapses", beta=2)
    >>> model
    Model(utility='inequity with lapses', beta=2)
    >>> list(model.utility.parameters)
    ['rho', 'envy', 'guilt', 'lapse']
    """

    utility: UtilityLike | None = None
    by: Sequence[str] = ()
    same: Sequence[str] = ()
    baseline: Mapping[str, Any] | None = None
    covariate: Sequence[str] = ()
    types: int | str | None = None
    observer: str | None = None
    beta: float | str | None = None
    rho: GridLike | None = None
    theta: GridLike | None = None
    prior: str | None = None
    reputation: Mapping[str, Any] | None = None
    forgetting: bool = False
    rates: Mapping[str, float] | None = None
    depth: int | float | str | None = None
    damping: float | None = None
    effort: float | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        tidied: dict[str, Any] = {"types": _number_of_types(self.types)}
        tidied |= {name: as_tuple(getattr(self, name)) for name in ("by", "same", "covariate")}
        for name, value in (tidied | self._named()).items():
            object.__setattr__(self, name, value)
        self._check()

    def _named(self) -> dict[str, Any]:
        """The utility, and whatever else its name says."""
        given = self.utility
        if given is None or given == AUTO:
            return {}
        parts = _NAME.fullmatch(given) if isinstance(given, str) else None
        if parts is None or Path(parts[0]).is_file():
            return {"utility": Utility.load(given)}
        source, lapses, drifts, forgets, types = parts.groups()
        utility = Utility.load(source)
        if drifts and self.observer not in (None, "tracking"):
            raise InputError(
                f'"{given}" is for the tracking observer, not the {self.observer} one.'
            )
        return {
            "utility": with_lapse_rate(utility) if lapses else utility,
            "observer": "tracking" if drifts else self.observer,
            "forgetting": bool(forgets) or self.forgetting,
            "types": _number_of_types(types or self.types),
        }

    def _check(self) -> None:
        if self.observer is not None:
            one_of("observer", str(self.observer), OBSERVERS)
        if self.prior is not None:
            one_of("prior", self.prior, PRIORS)
        if self.beta not in (None, "infer"):
            check(Rules, {"beta": self.beta}, 'Give a number or "infer"')
        if self.rho is not None:
            rho_grid(self.rho)
        if self.theta is not None:
            theta_grid(self.theta)
        if not isinstance(self.baseline, Mapping | None):
            raise InputError('baseline: give a column and its level, as in {"seen": "no"}.')
        check(Reputation, self.reputation or {}, "reputation")
        check(Rates, self.rates or {}, "rates")
        if self.rates and self.observer not in (None, "tracking"):
            raise InputError(
                f"rates: are for the tracking observer. To the {self.observer} one, minds are "
                "fixed."
            )
        if self.sampling.depth != 1 and self.observer in ("depth_1", "full_knowledge"):
            raise InputError("depth: above 1 is for the nested and the naive observer.")

    def __repr__(self) -> str:
        given = self.given()
        if isinstance(self.utility, Utility):
            given["utility"] = self.utility.name
        return f"Model({', '.join(f'{name}={value!r}' for name, value in given.items())})"

    @classmethod
    def of(cls, model: Model | None, keywords: Mapping[str, Any]) -> Model:
        """`model`, changed by any `keywords` that are not None."""
        if not isinstance(model, Model | None):
            raise InputError(f"model: give a Model, or a name as utility=; got {model!r:.60}.")
        for name in keywords:
            one_of("keyword", name, [each.name for each in fields(cls)])
        changes = {name: value for name, value in keywords.items() if value is not None}
        return replace(model or cls(), **changes)

    def given(self, *names: str) -> dict[str, Any]:
        """Those of its settings, or of the ones with these `names`, that are not left out."""
        values = {name: getattr(self, name) for name in names or vars(self)}
        return {name: value for name, value in values.items() if not _is_left_out(value)}

    @property
    def name(self) -> str:
        """As in `comparison.csv`. Given as the `utility`, it asks for this model."""
        parts = [self.utility.name if isinstance(self.utility, Utility) else AUTO]
        if self.observer == "tracking":
            parts.append(_DRIFT)
        if self.forgetting:
            parts.append(_FORGETTING)
        if self.n_types > 1:
            parts.append(f", {self.n_types} types")
        return "".join(parts)

    @property
    def n_types(self) -> int:
        """One, until "auto" has been settled."""
        return self.types if isinstance(self.types, int) else 1

    @property
    def has_effects(self) -> bool:
        """Whether parameters differ by conditions or with covariates."""
        return bool(self.by or self.covariate)

    @property
    def alike(self) -> Model:
        """With no conditions, covariates or types."""
        return replace(self, by=(), baseline=None, covariate=(), types=None)

    @property
    def sampling(self) -> Sampling:
        return check(Sampling, self.given(*Sampling.model_fields), "infer")

    @property
    def learns_prior(self) -> bool:
        return self.prior != "uniform"

    def chooses_utility(self, log: Log) -> bool:
        return self.utility == AUTO or (self.utility is None and log.rules is None)

    def utility_for(self, log: Log) -> Utility:
        """The one that was given, or a run's own, or the linear one."""
        if isinstance(self.utility, Utility):
            return self.utility
        if log.rules is None or self.utility == AUTO:
            return LINEAR
        if log.rules.utility is None:
            raise InputError(
                f"{log.name}: its utility is a Python function, which a run folder cannot hold. "
                "Pass it as utility=."
            )
        own = log.rules.utility
        if own.name in BUILT_IN and Feature.LAPSES in features_of_utility(own):
            return own.with_parameters(name=own.name + _LAPSES)
        return own

    def beta_for(self, log: Log) -> float | None:
        """Everyone's, or None if it is inferred."""
        if self.beta is not None:
            return None if self.beta == "infer" else float(self.beta)
        if stated := self.utility_for(log).parameters.get("beta"):
            return stated.fixed
        return log.rules.beta if log.rules else None

    def reputation_for(self, log: Log) -> Reputation:
        usual = Reputation(judge="character" if log.pays_several else "pair")
        return (log.rules.reputation if log.rules else usual).replace(**self.reputation or {})

    def settled(self, log: Log) -> Model:
        """With the utility, the observer and the depth that it takes for `log`."""
        observer, depth = self.observer or self._usual_observer(log), self.sampling.depth
        if self.depth is None and log.rules and observer in DEEP_OBSERVERS:
            depth = log.rules.depth
        return replace(self, utility=self.utility_for(log), observer=observer, depth=depth)

    def _usual_observer(self, log: Log) -> str:
        changes = log.rules is not None and log.rules.changes
        return "tracking" if self.rates or (changes and self.can_track(log)) else "nested"

    def can_track(self, log: Log) -> bool:
        return not conflict(replace(self, observer="tracking").features(log))

    def varying(self, log: Log) -> list[Parameter]:
        """The free parameters of the utility that may differ by condition, besides beta's own."""
        listed = self.utility_for(log).parameters.values()
        alike = ("lapse", "theta", *self.same)
        return [each for each in listed if each.fixed is None and each.name not in alike]

    def features(self, log: Log, witnessed: bool = False) -> set[Feature]:
        """Its own and the log's, for the table of support. The cues suppose no mind."""
        of_log = {
            Feature.SEVERAL_PARTNERS: log.pays_several,
            Feature.EPISODES: log.episodes,
            Feature.GAMES: GAME_MOVE in log.schema.names,
            Feature.DEPTH: self.sampling.depth != 1,
        }
        if self.observer == "cues":
            return features_in({**of_log, Feature.CUES: True})
        utility, reputation = self.utility_for(log), self.reputation_for(log)
        of_people = any(each.per != "population" for each in self.varying(log))
        of_model = {
            Feature.OWN_PRIORS: utility.is_plain and not _has_usual_priors(utility),
            Feature.PAIR_JUDGES: witnessed and reputation.judge == "pair",
            Feature.WARY_WITNESSES: reputation.witness == "wary",
            Feature.LOOKAHEAD: reputation.lookahead > 1,
            Feature.INFERRED_MEMORY: self.infers_memory,
            Feature.CONDITIONS: self.has_effects,
            Feature.TYPES: self.types is not None,
            Feature.UNIFORM_PRIOR: of_people and not self.learns_prior,
            Feature.TRACKING: self.observer == "tracking",
        }
        return features_in({**of_log, **of_model}) | features_of_utility(utility)

    def require_support(self, log: Log, witnessed: bool = False) -> None:
        """Refuse what does not combine."""
        with located(log.name):
            require_support(self.features(log, witnessed), self.utility_for(log).name)

    @property
    def infers_memory(self) -> bool:
        return self.forgetting and "memory" not in (self.reputation or {})

    def is_on_grids(self, log: Log) -> bool:
        """Whether it is the plain linear model, whose pairs can each be summed on a grid."""
        needs_chains = {
            Feature.FORMULA,
            Feature.OWN_PRIORS,
            Feature.LAPSES,
            Feature.CONDITIONS,
            Feature.TYPES,
            Feature.SEVERAL_PARTNERS,
        }
        hopes = HOPED in log.schema.names and self.sampling.depth == 1
        slips = log.rules is not None and log.rules.slips
        return needs_chains.isdisjoint(self.features(log)) and not (hopes or slips)

    def check_same(self, utilities: Sequence[Utility]) -> None:
        """Refuse a name in `same` that none of the `utilities` has."""
        known = dict.fromkeys([*(name for each in utilities for name in each.parameters), *NOISE])
        for name in self.same:
            one_of("parameter", name, known)


def with_lapse_rate(utility: Utility) -> Utility:
    return utility.with_parameters(LAPSE, name=utility.name + _LAPSES)


def as_tuple(given: Any) -> tuple[Any, ...]:
    """One setting, several or none."""
    if given is None:
        return ()
    return tuple(given) if isinstance(given, list | tuple) else (given,)


def _number_of_types(given: Any) -> int | str | None:
    if given is None or given == AUTO:
        return given
    if str(given) not in map(str, range(1, MAX_TYPES + 1)):
        raise InputError(f'types: give 1 to {MAX_TYPES}, or "auto"; got {given!r:.60}.')
    return int(given)


def _is_left_out(value: Any) -> bool:
    return value is None or value is False or (isinstance(value, dict | tuple) and not value)


def _has_usual_priors(linear: Utility) -> bool:
    """Whether nothing is free in it but a flat rho, and perhaps a rate of lapses."""
    rho = linear.parameters["rho"]
    others = [each for each in linear.parameters.values() if each.name not in ("rho", "lapse")]
    is_flat = getattr(rho.prior, "distribution", None) == Flat(*rho.range)
    return is_flat and all(each.fixed is not None for each in others)
