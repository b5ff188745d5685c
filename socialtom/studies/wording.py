"""What participants read where a study file does not say. `{actor}` stands for a colour."""

import re
from collections.abc import Iterable

from socialtom.scenes.scene import BOULDER_STRENGTH, Scene
from socialtom.studies.casts import PREFER, SECOND, compared
from socialtom.studies.protocol import ComprehensionQuestion
from socialtom.studies.study_file import PARTNER_GOAL, TYPES_OF_MIND, Study

NO_CONSENT = (
    "This is a preview. The researcher has not yet written the text that asks for your consent, "
    "so the study is not ready for participants."
)
_TASK = (
    "When a scene pauses or ends, you will be asked what you think so far. You can watch it again "
    "before you answer."
)
CLIP_INSTRUCTIONS = (
    "You will watch short scenes in which two agents, who have eyes, move among walls and places. "
    "Shapes without eyes are objects. Each agent may help the other, hinder it, or ignore "
    f"it.\n\n{_TASK}"
)
CLIP_CHECK = ComprehensionQuestion(
    question="Which shapes are the agents?",
    options=("all of them", "those with eyes", "those without eyes"),
    answer="those with eyes",
)
_CHANCE = ("surely not", "surely")
_QUESTIONS = {
    "help": ("Is {actor} trying to help {partner}?", _CHANCE),
    "hinder": ("Is {actor} trying to hinder {partner}?", _CHANCE),
    "neither": ("Is {actor} just a bystander, with no aim here?", _CHANCE),
    "intention": (
        "Is {actor} trying to hinder {partner}, or to help?",
        ("surely to hinder", "surely to help"),
    ),
    "rho": ("How does {actor} feel about {partner}?", ("very hostile", "very caring")),
    "cost": ("How hard is it for {actor} to move?", ("very easy", "very hard")),
    "counterfactual": ("Would {partner} have got there if {actor} had not been there?", _CHANCE),
}


def question(asks: str) -> tuple[str | None, tuple[str, str]]:
    """A question, if there is a plain one, and the words for its least answer and its most."""
    if asks in _QUESTIONS:
        return _QUESTIONS[asks]
    if asks == PREFER or compared(asks):
        one, other = compared(asks) or ("actor", "second")
        ends = f"surely {{{other}}}", f"surely {{{one}}}"
        return f"Which do you like more, {{{one}}} or {{{other}}}?", ends
    if asks.startswith(SECOND):
        asked, ends = question(asks.removeprefix(SECOND))
        return asked and asked.replace("{actor}", "{second}"), ends
    if asks.startswith(PARTNER_GOAL):
        return f"Is {{partner}} trying to reach the {asks.removeprefix(PARTNER_GOAL)}?", _CHANCE
    if ":" in asks and asks.partition(":")[0] in TYPES_OF_MIND:
        return None, _CHANCE
    return f"Is {{actor}} trying to reach the {asks}?", _CHANCE


def instructions(study: Study) -> str:
    """The rules that hold in every scene, and what the participant is to do."""
    scenes = [seen.scene for seen in study.trajectories.values()]
    rules = [_rules(scene) for scene in scenes]
    topics = dict.fromkeys(topic for own in rules for topic in own)
    said = ({own[topic] for own in rules if topic in own} for topic in topics)
    listed = "\n".join(f"- {ways.pop()}" for ways in said if len(ways) == 1 and ways != {""})
    if _has_several_actors(study):
        listed = listed.replace("The {actor} agent", "Any other agent").replace("Both", "All")
        listed = listed.replace("{actor}", "the other agents").replace("Neither", "Nobody")
    return (
        "You will watch short scenes in which agents move about a map. They cannot cross walls."
        f"\n\n{listed}\n\n{_TASK}"
    )


def _has_several_actors(study: Study) -> bool:
    return bool(study.casts) or any(seen.scene.has_second for seen in study.trajectories.values())


def _rules(scene: Scene) -> dict[str, str]:
    """A sentence on each topic that bears on a scene."""
    goals = " or the ".join(scene.partner_goals)
    limit = f" within {scene.time_limit} moves" if scene.time_limit else ""
    own = ", or may want to reach something itself" if scene.actor_goals else ""
    rules = {
        "partner": f"The {{partner}} agent wants to reach the {goals}{limit}."
        * all(map(scene.goal_cells, scene.partner_goals)),
        "actor": f"The {{actor}} agent may want to help or to hinder {{partner}}{own}.",
        "fails": "Sometimes {partner} tries to move, and stays where it is."
        * bool(scene.partner.fails),
        "pushes": "The {actor} agent can push {partner}."
        * (scene.solid and scene.actor.strength > scene.partner.strength),
    }
    if scene.n_boulders:
        able = (body.strength >= BOULDER_STRENGTH for body in (scene.actor, scene.partner))
        rules["boulders"] = {
            (True, True): "Both can push boulders.",
            (True, False): "Only {actor} can push boulders.",
            (False, True): "Only {partner} can push boulders.",
            (False, False): "Neither can push boulders.",
        }[next(able), next(able)]
    if scene.n_boxes:
        rules["boxes"] = "Only {actor} can push and pull boxes."
    return rules


def checks(study: Study) -> list[ComprehensionQuestion]:
    """A question that only someone who has read about the two roles can answer."""
    if _has_several_actors(study):
        options = "the {partner} one", "one of the others", "none of them"
        asked = "Which agent might be helped or hindered?"
        return [ComprehensionQuestion(question=asked, options=options, answer=options[0])]
    return [
        ComprehensionQuestion(
            question="Which agent might want to help or to hinder the other?",
            options=("the {partner} one", "the {actor} one", "neither of them"),
            answer="the {actor} one",
        )
    ]


def clip_question(asks: str) -> tuple[str | None, tuple[str, str]]:
    """As `question`, for a measure of clips. An agent's name stands for its colour."""
    kind, _, agent = asks.partition(":")
    if asks == "relationship":
        return "How do the two agents get on?", ("surely adversaries", "surely friends")
    if kind == "rho":
        return f"How does {{{agent}}} feel about the other?", _QUESTIONS["rho"][1]
    if agent:
        return f"Is {{{agent}}} trying to {kind} the other?", _CHANCE
    return f"Are the two agents {asks} toward each other?", _CHANCE


def by_size(text: str, roles: Iterable[str]) -> str:
    """`text` for roles that several characters play in turn, and that so have no one colour."""
    for role in roles:
        text = re.sub(rf"(?<=\b[Tt]he )\{{{re.escape(role)}\}}", "large", text)
        text = text.replace(f"{{{role}}}", "the large agent")
    return text
