"""What an experiment needs to know of a study, whether its scenarios are scenes or clips."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from socialtom.scenes.looks import is_thing
from socialtom.studies.collecting import wording
from socialtom.studies.scenarios import answers
from socialtom.studies.scenarios.clip_study import ClipStudy
from socialtom.studies.scenarios.film import Film, film_of, film_of_clip, objects_in
from socialtom.studies.scenarios.protocol import CollectSettings, ComprehensionQuestion
from socialtom.studies.scenarios.rating_files import Item
from socialtom.studies.scenarios.study_file import Measure, Study


@dataclass(frozen=True, eq=False)
class Stimuli:
    source: str
    settings: CollectSettings
    repeats: bool  # whether a rater's later sessions are wanted
    measures: Mapping[str, Measure]  # with a `scale` only where the file states one
    scales: Mapping[str, tuple[float, float]]
    items: Sequence[Item]
    asked: Mapping[str, Sequence[Item]]  # by measure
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
        shared = study.source, study.file.collect, not study.file.exclusions.repeated
        if isinstance(study, ClipStudy):
            stated = study.file.measures
            return cls(
                *shared,
                {name: m.replace(scale=stated[name].scale) for name, m in study.measures.items()},
                study.scales,
                study.items,
                dict.fromkeys(study.measures, study.items),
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
            *shared,
            study.measures,
            answers.scales(study),
            study.items,
            study.asked,
            lambda item: film_of(study.trajectories[item.scenario], objects, item.probe),
            study.casts,
            {name for name, seen in study.trajectories.items() if is_thing(seen.scene)},
            *wording.instructions(study),
            wording.checks(study),
            wording.question,
        )
