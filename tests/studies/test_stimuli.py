"""What participants are shown and told. tests/browser has the pages themselves."""

from itertools import combinations

import pytest

from socialtom.studies.collecting.experiment import describe
from socialtom.studies.scenarios.reading import read_study


def shown(maps, objects, **keys):
    scenarios = [{"name": k, "map": own, "partner": "."} for k, own in enumerate(maps)]
    study = {"scene": {"objects": objects}, "scenarios": scenarios, "measures": {"help": {}}}
    return describe(read_study(study | keys))


@pytest.mark.parametrize(
    "names", [["star", "flower", "tree"], ["apple", "pear", "plum", "fig", "kiwi", "lime"]]
)
def test_an_object_has_one_look_of_its_own_in_every_scene(names):
    objects = dict(zip("ABCDEF", names, strict=False))
    looks = set()
    for scenario in shown([f"{a} a p {b}" for a, b in combinations(objects, 2)], objects)[
        "scenarios"
    ]:
        polygons = [drawn for tag, drawn in scenario["film"]["backdrop"] if tag == "polygon"]
        for (name, middle, _), drawn in zip(scenario["film"]["labels"], polygons, strict=True):
            points = (point.split(",") for point in drawn["points"].split())
            shape = tuple((round(float(x) - middle, 3), y) for x, y in points)
            looks.add((name, shape, drawn["fill"]))
    assert [len(set(each)) for each in zip(*looks, strict=True)] == [len(looks)] * 3
    assert len(looks) == len(names)


def test_a_rule_that_differs_between_scenes_is_stated_with_each():
    study = shown(["F a p S", ". a p S"], {"S": "star", "F": "flower"})
    both, one = (scenario["rules"] for scenario in study["scenarios"])
    assert "reach the flower or the star." in both
    assert one == "The {partner} agent wants to reach the star."
    assert "may want to help or to hinder" in study["instructions"][0]


@pytest.mark.parametrize("scale", [[0, 100], [100, 0]])
@pytest.mark.parametrize("asks", ["prefer", "intention", "second:intention"])
def test_a_question_names_two_answers_in_the_order_of_its_scale(asks, scale):
    measures = {"m": {"asks": asks, "scale": scale}}
    measure = shown(["a p b S"], {}, measures=measures)["measures"]["m"]
    left, right = (label.split()[-1] for label in measure["labels"])
    assert measure["question"].index(left) < measure["question"].index(right)
    assert (right in ("help", "{actor}")) == (scale[0] < scale[1])
