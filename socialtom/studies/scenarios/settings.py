"""The tables of a study file that mean the same for scenes and for clips, and its `[design]`."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from socialtom.files.settings import ONE_OR_SEVERAL, Label, Settings, require_among
from socialtom.studies.raters.screening import Exclusions
from socialtom.studies.raters.tables import RatingsFile

MAX_SCENARIOS = 500

Prose = Annotated[str, Field(pattern=r"\S", max_length=100_000)]
Address = Annotated[str, Field(pattern=r"^https?://[^\s\"<>]+$", max_length=2000)]
_OF_THE_SEARCH = {"scenarios", "maps", "vary_maps", "episodes", "rounds", "plausible"}


class DesignSettings(Settings):
    """`[design]`: how scenarios are searched for, and how raters are simulated."""

    against: Label = "cues"  # a cue baseline, or one of `[rivals]`
    measure: Label | None = None  # by default, the first
    search: bool | None = None  # or else the study's own scenarios are kept; see `searches`
    scenarios: int = Field(default=12, ge=4, le=100)
    maps: int = Field(default=36, ge=1, le=1000)
    vary_maps: bool = True  # or else only the moves are searched
    episodes: int = Field(default=12, ge=1, le=200)  # on each map
    rounds: tuple[StrictInt, StrictInt] = (3, 8)  # the shortest scenario and the longest
    plausible: float = Field(default=0.5, gt=0, le=1)  # the share of the candidates that is kept
    raters: tuple[Annotated[StrictInt, Field(ge=1, le=1000)], ...] = Field(
        default=(1, 2, 5, 10, 20, 50), min_length=1, max_length=20
    )
    noise: float = Field(default=0.2, ge=0, le=10)  # sd of one rating, as a share of the scale
    misfit: float = Field(default=0.1, ge=0, le=10)  # sd of an item's true mean about the model
    repeats: int = Field(default=200, ge=10, le=5000)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 1 <= self.rounds[0] <= self.rounds[1] <= 100:
            raise ValueError("rounds: give the fewest and the most, from 1 to 100, as in [3, 8].")
        return self

    def searches(self, has_scenarios: bool) -> bool:
        """A study's own scenarios are replaced only if it says so, or says how to search."""
        if self.search is not None:
            return self.search
        return not has_scenarios or bool(self.model_fields_set & _OF_THE_SEARCH)


class ComprehensionQuestion(Settings):
    question: Prose
    options: tuple[Label, ...] = Field(min_length=2, max_length=12)
    answer: Label

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.options)) < len(self.options):
            raise ValueError("an option is listed twice.")
        fault = f'the answer "{self.answer}" is not among the options.'
        require_among(self.answer, self.options, fault)
        return self


class CollectSettings(Settings):
    """`[collect]`: what participants read, and how the scenarios are shown to them."""

    title: Label = "A study of how people see actions"
    consent: Prose | None = None
    instructions: Annotated[tuple[Prose, ...], ONE_OR_SEVERAL] = ()  # a page each
    checks: tuple[ComprehensionQuestion, ...] | None = None  # by default, one about the roles
    attempts: int = Field(default=3, ge=1, le=100)  # at the checks, before the study ends
    debrief: Prose = "Thank you for taking part."
    declined: Prose = (
        "You have chosen not to take part, and none of your answers were saved. "
        "You can close this page."
    )
    failed: Prose = (
        "Sorry, the study ends here, because some of your answers about the instructions were "
        "wrong."
    )
    shuffle: bool = True
    mirror: bool = True
    recolour: bool = True
    seconds_per_step: float = Field(default=0.6, ge=0.02, le=60)
    # The parameters of the address that may hold a participant's id. The first found is used.
    id: Annotated[tuple[Label, ...], ONE_OR_SEVERAL] = (
        "participant",
        "PROLIFIC_PID",
        "workerId",
        "id",
    )
    finish_url: Address | None = None
    declined_url: Address | None = None
    failed_url: Address | None = None
    jspsych: Address = "https://unpkg.com"  # where the scripts are served, laid out as on that CDN


class Measure(Settings):
    """`[measures.NAME]`: something that people rate."""

    asks: str | None = None  # by default, what its name says
    scale: tuple[float, float] | None = None  # the ratings that stand for its least and its most
    question: Prose | None = None  # as participants read it
    labels: tuple[Label, Label] | None = None  # under the lowest rating and the highest

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.scale and self.scale[0] == self.scale[1]:
            raise ValueError("the two ends of a scale must differ.")
        return self


def _as_table(given: Any) -> Any:
    return {"file": given} if isinstance(given, str) else given


class SharedKeys(Settings):
    """Those of every study file."""

    description: Prose | None = None  # for the summary and the report, and not for participants
    measures: Mapping[Label, Measure] = Field(default_factory=dict, max_length=32)
    ratings: Annotated[RatingsFile, BeforeValidator(_as_table)] = RatingsFile()
    collect: CollectSettings = CollectSettings()
    exclusions: Exclusions = Exclusions()
    animate: bool = False
    seed: int = Field(default=0, ge=0)
