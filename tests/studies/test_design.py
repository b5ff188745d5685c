import tomllib

import numpy as np
import pandas as pd
import pytest

import socialtom as st
from socialtom import InputError
from socialtom.scenes import Scene
from socialtom.studies.design import layouts
from socialtom.studies.design.selection import CandidatePool

GAP = ". # a # .\np . o . S\n. # . # .\n"
TWO_OBSERVERS = {
    "scene": {"map": GAP, "time_limit": 7, "partner": {"plans": "still_actor"}},
    "observer": {"rho": [-1, 0, 1]},
    "rivals": {"no bodies": {"scene": {"solid": False}}},
    "measures": {"help": {"scale": [1, 7]}},
    "collect": {"consent": 'Say """yes""",\n\\n or no.\n'},
    "design": {
        "against": "no bodies",
        "scenarios": 6,
        "maps": 10,
        "raters": [1, 30],
        "repeats": 40,
    },
}
PUSHES = [
    {"name": partner, "map": "a p . . S", "actor": actor, "partner": partner}
    for actor, partner in [("", "R"), ("R", "R+R"), ("R R", "R+R R"), ("", "R R"), ("R", "R R R")]
]
GIVING = pd.DataFrame(
    [(cost, 10 - cost * gives, 10 * gives) for cost in (1, 2, 4, 6) for gives in (0, 1)],
    columns=["event", "actor_payoff", "partner_payoff"],
)


@pytest.mark.slow
def test_the_stated_r_and_power_are_those_of_a_separate_simulation(run_experiment):
    found = pd.read_csv(run_experiment("design_power", "--quick") / "check.csv").iloc[0]
    assert found.scenarios == 12
    assert found.stated_r == pytest.approx(found.separate_r)
    assert abs(found.separate_r) < 0.3
    assert 0.2 < found.stated_power < 0.9
    assert found.stated_power == pytest.approx(found.separate_power, abs=0.1)


@pytest.mark.slow
def test_a_design_for_two_observers_is_a_study_in_which_the_true_one_wins(tmp_path):
    planned = st.design(TWO_OBSERVERS, tmp_path)
    written = tomllib.loads((tmp_path / "study.toml").read_text("utf-8"))
    assert written["collect"] == TWO_OBSERVERS["collect"]
    assert written["scenarios"] == planned.study["scenarios"]
    assert len({(s["map"], s["actor"], s["partner"]) for s in written["scenarios"]}) == 6

    scored = st.study(tmp_path / "study.toml", ratings=tmp_path / "simulated_ratings.csv")
    by_model = scored.predictions.pivot(index="item", columns="model", values="prediction")
    assert list(by_model["no bodies"]) == pytest.approx(list(planned.scenarios.rival))
    assert scored.score("help").r > 0.8 > scored.score("help", "no bodies").r

    again = st.design(tmp_path / "study.toml")
    pd.testing.assert_frame_equal(again.power, planned.power)
    with pytest.raises(InputError, match="replaced by its own design"):
        st.design(tmp_path / "study.toml", tmp_path, overwrite=True)


def test_two_names_for_one_model_cannot_be_told_apart():
    settings = {"against": "same", "search": False, "raters": [50], "repeats": 20}
    planned = st.design(
        {"scenarios": PUSHES, "rivals": {"same": {"observer.beta": 2}}, "design": settings}
    )
    assert planned.correlation == pytest.approx(1)
    assert planned.power[["power", "wrong", "power_if_rival"]].to_numpy().tolist() == [[0, 0, 0]]


def test_a_studys_own_scenarios_are_kept_and_two_cannot_tell_models_apart():
    planned = st.design({"scenarios": PUSHES[:2], "scoring": {"simulations": 10}})
    assert planned.study["scenarios"] == PUSHES[:2]
    assert planned.size_for(0.01) is None
    assert "2 scenarios cannot tell inverse_planning from cues, with any" in planned.summary()


def test_the_best_set_has_each_way_of_agreeing_and_disagreeing():
    rng = np.random.default_rng(0)
    main, rival = np.vstack([[[0, 0], [0, 1], [1, 0], [1, 1]], rng.uniform(0.1, 0.9, (40, 2))]).T
    chosen = CandidatePool(main, rival, None).improved(
        np.arange(4, 8), lambda now, place: ~np.isin(np.arange(44), np.delete(now, place))
    )
    assert set(chosen) == {0, 1, 2, 3}


def test_a_varied_map_keeps_its_pieces_its_size_and_its_thin_walls():
    rng, text = np.random.default_rng(0), "a .|o\n  -\np # S\n. . ."
    grids = [Scene(map=layouts.varied(text, rng)).grid for _ in range(30)]
    assert len({grid.rows for grid in grids}) > 20
    for grid in grids:
        assert sorted("".join(grid.rows).replace("#", ".")) == sorted("a.op.S...")
        assert grid.wall_right[0, 1] and grid.wall_below[0, 1]


def test_menus_in_which_nobody_can_harm_do_not_identify_a_negative_rho(tmp_path):
    GIVING.to_csv(tmp_path / "menus.csv", index=False)
    planned = st.design(
        tmp_path / "menus.csv", tmp_path / "out", sizes=[24, 4], agents=60, repeats=1
    )
    power = pd.read_csv(tmp_path / "out" / "power.csv")
    assert list(power["size"]) == list(power.choices) == [4, 24]
    assert power.power_helps[0] < 0.8 < power.power_helps[1]
    assert list(power.power_hinders) == [0, 0]
    assert "The sign of rho is not identified where it is negative" in planned.summary()

    harming = GIVING.assign(event=-GIVING.event, partner_payoff=-GIVING.partner_payoff)
    both = st.design(pd.concat([GIVING, harming]), sizes=[48], agents=60, repeats=1)
    assert both.power.power_hinders[0] > 0.8
    assert "sign of rho" not in both.summary()


def test_a_worlds_power_is_what_a_run_of_that_length_finds():
    world = st.load_world("village", agents=12, set={"witnesses.watched": 0})
    planned = st.design(world, sizes=[3, 10], repeats=1)
    run = st.simulate(world, steps=60)
    edges = st.infer(run).edges.merge(run.truth.edges).query("abs(rho) >= 0.25")
    right = edges.verdict == np.where(edges.rho > 0, "helps", "hinders")
    assert list(planned.power.steps) == [18, 60]
    assert planned.power.power[1] == pytest.approx(right.mean())
    assert "nothing is known of theta" in planned.summary()


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (TWO_OBSERVERS | {"design": {"against": "cuse"}}, {}, 'design.against: .* mean "cues"'),
        (TWO_OBSERVERS | {"design": {"rounds": [5, 2]}}, {}, "the fewest and the most"),
        (TWO_OBSERVERS | {"design": {"maps": 1, "episodes": 2}}, {}, "distinct episodes"),
        (TWO_OBSERVERS | {"sceen": {}}, {}, 'Did you mean "scene"'),
        (TWO_OBSERVERS, {"beta": 2}, "is a study, and beta is not for that"),
        ("village", {"sizes": [0]}, r"sizes\[1\]"),
        ("vilage", {}, 'Did you mean "village"'),
        (GIVING.assign(actor_payoff=-1), {"utility": "ces"}, "no finite value"),
    ],
)
def test_a_faulty_design_is_refused_and_writes_nothing(tmp_path, source, options, message):
    with pytest.raises(InputError, match=message):
        st.design(source, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_the_search_goes_on_after_it_has_chosen_from_a_further_batch():
    design = {"scenarios": 5, "maps": 6, "episodes": 4, "repeats": 10, "raters": [5]}
    found = st.design({"design": design, "scoring": {"simulations": 30}})
    assert found.scenarios["scenario"].nunique() == 5
