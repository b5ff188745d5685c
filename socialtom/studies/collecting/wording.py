"""What participants read where a study file does not say. `{actor}` stands for a colour."""

import re
from collections.abc import Iterable

from socialtom.scenes.looks import is_thing
from socialtom.scenes.scene import BOULDER_STRENGTH, NO_GOAL, Scene
from socialtom.studies.scenarios.casts import PREFER, SECOND, compared
from socialtom.studies.scenarios.clip_study import ClipStudy
from socialtom.studies.scenarios.settings import ComprehensionQuestion
from socialtom.studies.scenarios.study_file import PARTNER_GOAL, TYPES_OF_MIND, Study

# A question, if there is a plain one, and the words under the left end of its scale and the right.
Question = tuple[str | None, tuple[str, ...]]

THING = "thing:partner"  # stands for the colour of a partner who is no agent
NO_CONSENT = (
    "This is a preview. The researcher has not yet written the text that asks for your consent, "
    "so the study is not ready for participants."
)
_TASK = (
    "When a scene pauses or ends, you will be asked what you think so far. You can watch it again "
    "before you answer."
)
_CLIP_INSTRUCTIONS = (
    "You will watch short scenes in which two agents, who have eyes, move among walls and places. "
    "Shapes without eyes are objects. Each agent may help the other, hinder it, or ignore "
    f"it.\n\n{_TASK}"
)
_CHANCE = ("surely not", "surely")
_QUESTIONS = {
    "help": ("Is {actor} trying to help {partner}?", _CHANCE),
    "hinder": ("Is {actor} trying to hinder {partner}?", _CHANCE),
    "neither": ("Is {actor} just a bystander, with no aim here?", _CHANCE),
    "rho": ("How does {actor} feel about {partner}?", ("very hostile", "very caring")),
    "cost": ("How hard is it for {actor} to move?", ("very easy", "very hard")),
    "counterfactual": ("Would {partner} have got there if {actor} had not been there?", _CHANCE),
}


def question(asks: str, reverse: bool = False) -> Question:
    """The least answer is on the left, unless in `reverse`. The question has the same order."""
    way = -1 if reverse else 1
    if asks.startswith(SECOND):
        asked, ends = question(asks.removeprefix(SECOND), reverse)
        return asked and asked.replace("{actor}", "{second}"), ends
    if asks == "intention":
        left, right = ("hinder", "help")[::way]
        ends = f"surely to {left}", f"surely to {right}"
        return f"Is {{actor}} trying to {left} {{partner}}, or to {right}?", ends
    if asks == PREFER or compared(asks):
        right, left = (f"{{{name}}}" for name in (compared(asks) or ("actor", "second"))[::way])
        return f"Which do you like more, {left} or {right}?", (f"surely {left}", f"surely {right}")
    asked, ends = f"Is {{actor}} trying to reach the {asks}?", _CHANCE
    if asks in _QUESTIONS:
        asked, ends = _QUESTIONS[asks]
    elif asks.startswith(PARTNER_GOAL):
        asked = f"Is {{partner}} trying to reach the {asks.removeprefix(PARTNER_GOAL)}?"
    elif ":" in asks and asks.partition(":")[0] in TYPES_OF_MIND:
        asked = None
    return asked, ends[::way]


def instructions(study: Study | ClipStudy) -> tuple[str, dict[str, str]]:
    """The task with the rules on which the scenes agree, and by scenario the rest of its rules."""
    if isinstance(study, ClipStudy):
        return _CLIP_INSTRUCTIONS, {}
    several = _has_several_actors(study)
    rules = {name: _rules(seen.scene, several) for name, seen in study.trajectories.items()}
    ways: dict[str, set[str]] = {}
    for own in rules.values():
        for topic, rule in own.items():
            ways.setdefault(topic, set()).add(rule)
    shared = [min(said) for said in ways.values() if len(said) == 1]
    listed = "\n".join(f"- {rule}" for rule in shared if rule)
    rest = {
        name: " ".join(rule for rule in own.values() if rule and rule not in shared)
        for name, own in rules.items()
    }
    if any(rest.values()):
        listed += "\n- What holds only in some scenes is written above each."
    return (
        "You will watch short scenes in which agents move about a map. They cannot cross walls."
        f"\n\n{listed}\n\n{_TASK}"
    ), rest


def _has_several_actors(study: Study) -> bool:
    return bool(study.casts) or any(seen.scene.has_second for seen in study.trajectories.values())


def _rules(scene: Scene, several: bool) -> dict[str, str]:
    """A sentence on each topic that bears on a scene; "" where the usual holds."""
    the_actor, actor = "The {actor} agent", "{actor}"
    if several:
        the_actor, actor = "The large agents", "the large agents"
    pushes = scene.solid and scene.actor.strength > scene.partner.strength
    if is_thing(scene):
        ball = f"the {{{THING}}} ball"
        rules = {
            "thing": f"The {{{THING}}} ball, which has no eyes, is not an agent and wants nothing.",
            "pushes thing": f"{the_actor} can push {ball}." if pushes else "",
        }
    else:
        goals = " or the ".join(goal for goal in scene.partner_goals if goal != NO_GOAL)
        limit = f" within {scene.time_limit} moves" if scene.time_limit else ""
        idle = ", or else wants nothing" if NO_GOAL in scene.partner_goals else ""
        own = f"{the_actor} may instead want to reach something."
        slips = "Sometimes {partner} tries to move, and stays where it is."
        rules = {
            "partner": f"The {{partner}} agent wants to reach the {goals}{limit}{idle}.",
            "actor": f"{the_actor} may want to help or to hinder {{partner}}.",
            "own goal": own if scene.actor_goals else "",
            "fails": slips if scene.partner.fails else "",
            "pushes": f"{the_actor} can push {{partner}}." if pushes else "",
        }
    if scene.n_boulders:
        able = (body.strength >= BOULDER_STRENGTH for body in (scene.actor, scene.partner))
        rules["boulders"] = {
            (True, True): "Any agent can push boulders.",
            (True, False): f"Only {actor} can push boulders.",
            (False, True): "Only {partner} can push boulders.",
            (False, False): "Nobody can push boulders.",
        }[next(able), next(able)]
    if scene.n_boxes:
        rules["boxes"] = f"Only {actor} can push and pull boxes."
    return rules


def checks(study: Study | ClipStudy) -> list[ComprehensionQuestion]:
    """A question that only someone who has read about the two roles can answer."""
    if isinstance(study, ClipStudy) or len(study.things) == len(study.trajectories):
        asked, answer = "Which shapes are the agents?", "those with eyes"
        options = "all of them", answer, "those without eyes"
    elif _has_several_actors(study):
        asked, answer = "Which agent might be helped or hindered?", "the {partner} one"
        options = answer, "one of the others", "none of them"
    else:
        asked, answer = "Which agent might want to help or to hinder the other?", "the {actor} one"
        options = "the {partner} one", answer, "neither of them"
    return [ComprehensionQuestion(question=asked, options=options, answer=answer)]


def clip_question(asks: str, reverse: bool = False) -> Question:
    """As `question`, for a measure of clips. An agent's name stands for its colour."""
    kind, _, agent = asks.partition(":")
    if asks == "relationship":
        asked, ends = "How do the two agents get on?", ("surely adversaries", "surely friends")
    elif kind == "rho":
        asked, ends = f"How does {{{agent}}} feel about the other?", _QUESTIONS["rho"][1]
    elif agent:
        asked, ends = f"Is {{{agent}}} trying to {kind} the other?", _CHANCE
    else:
        asked, ends = f"Are the two agents {asks} toward each other?", _CHANCE
    return asked, ends[::-1] if reverse else ends


def by_size(text: str, roles: Iterable[str]) -> str:
    """`text` for roles that several characters play in turn, and that so have no one colour."""
    for role in roles:
        text = re.sub(rf"(?<=\b[Tt]he )\{{{re.escape(role)}\}}", "large", text)
        text = text.replace(f"{{{role}}}", "the large agent")
    return text
