"""What an experiment needs to know of a study, whether its scenarios are scenes or clips."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from socialtom.scenes.looks import is_thing
from socialtom.studies.collecting import wording
from socialtom.studies.raters.tables import Item
from socialtom.studies.scenarios.clip_study import ClipStudy
from socialtom.studies.scenarios.film import Film, film_of, film_of_clip, objects_in
from socialtom.studies.scenarios.plan import StudyPlan
from socialtom.studies.scenarios.settings import ComprehensionQuestion
from socialtom.studies.scenarios.study_file import Study


@dataclass(frozen=True, eq=False)
class Stimuli:
    plan: StudyPlan
    film: Callable[[Item], Film]  # as far as the item's probe
    casts: Mapping[str, Mapping[str, str]]  # by scenario: the named character in each role
    things: Collection[str]  # the scenarios whose partner is no agent
    # The default wording.
    instructions: str
    rules: Mapping[str, str]  # by scenario: those that the instructions leave to it
    checks: Sequence[ComprehensionQuestion]
    question: Callable[[str, bool], wording.Question]  # by what is asked, and whether in reverse

    @classmethod
    def of(cls, study: Study | ClipStudy) -> "Stimuli":
        study.require_measures()
        if isinstance(study, ClipStudy):
            return cls(
                study,
                # Landmarks are often named by the compass, which a mirror would belie.
                lambda item: replace(film_of_clip(study.shown[item.name]), labels=[]),
                {},
                (),
                wording.CLIP_INSTRUCTIONS,
                {},
                [wording.CLIP_CHECK],
                wording.clip_question,
            )
        objects = objects_in(study.trajectories.values())
        return cls(
            study,
            lambda item: film_of(study.trajectories[item.scenario], objects, item.probe),
            study.casts,
            {name for name, seen in study.trajectories.items() if is_thing(seen.scene)},
            *wording.instructions(study),
            wording.checks(study),
            wording.question,
        )
