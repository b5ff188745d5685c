"""A setting that cannot matter draws a warning, and one that can does not."""

import pytest

import socialtom as st
from socialtom.worlds.idle import idle_settings

PLAIN = {
    "agents": 5,
    "steps": 30,
    "groups": {"all": {"rho": {"low": -1, "high": 1}}},
    "menus": {"gift": {"options": [{}, {"actor": -0.5, "partner": 3}]}},
}
BYSTANDERS = {"witnesses.watched": 1, "witnesses.partner": "never"}


def choices(changes):
    return st.simulate(PLAIN, set=changes).log.to_frame()["chosen"].tolist()


@pytest.mark.parametrize(
    ("base", "setting", "named"),
    [
        ({}, {"groups.all.theta": 5}, "theta"),
        ({}, {"reciprocity.rate": 0.5, "gossip.chance": 1}, "gossip, reciprocity"),
        ({"witnesses.watched": 1, "witnesses.notice": 0}, {"reciprocity.rate": 0.5}, "reciprocity"),
        (BYSTANDERS, {"reciprocity.rate": 0.5}, "reciprocity"),
        ({}, {"damping": 0.9}, "damping"),
        (BYSTANDERS | {"groups.all.theta": 5}, {"reputation.patience": 0.1}, "patience"),
        ({}, {"evolution": {"every": 30, "share": 1}}, "evolution"),
        ({}, {"groups.few": {"share": 0.01, "rho": 1}}, "groups.few"),
    ],
)
def test_a_setting_that_changes_no_choice_is_named(base, setting, named):
    with pytest.warns(st.InferenceWarning, match=f"{named} ha(s|ve) no effect"):
        assert choices(base | setting) == choices(base)


@pytest.mark.parametrize(
    "base", [{"witnesses.partner": "always"}, BYSTANDERS | {"reputation.judge": "character"}]
)
def test_reciprocity_that_changes_choices_is_not_named(base):
    returning = base | {"reciprocity.rate": 0.5}
    assert choices(returning) != choices(base)
    assert idle_settings(st.load_world(PLAIN, set=returning)) == []


def test_no_bundled_world_has_an_idle_setting():
    assert not any(idle_settings(st.load_world(name)) for name in st.bundled_worlds()["world"])


def test_a_sweep_lists_idle_settings():
    plan = {"world": PLAIN, "observers": ["naive"], "vary": {"damping": [0.5, 0.9]}}
    listed = st.sweep(plan, workers=1).warnings.query("observer == ''")
    assert listed["damping"].tolist() == [0.9]
