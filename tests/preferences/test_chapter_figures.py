"""The conclusions that the chapter's text draws from its worked examples."""

import pandas as pd
import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(run_experiment):
    return run_experiment("chapter_figures", "--quick")


@pytest.fixture(scope="module")
def numbers(folder):
    table = pd.read_csv(folder / "numbers.csv", index_col="quantity")
    return {name.split()[1]: rows["value"] for name, rows in table.groupby("figure")}


def test_all_six_figures_are_drawn(folder):
    drawn = {path.stem for path in folder.glob("*.png")}
    assert drawn == {f"figure_14.{n}" for n in (1, 3, 5, 7, 10, 12)}


def test_a_maximiser_reveals_only_an_order_and_a_softmax_favours_a_large_lead(numbers):
    figure, slope = numbers["14.1"], "density at a large lead over a small one"
    assert figure["maximiser: P(prefers ice cream)"] > 0.99
    assert figure[f"maximiser: {slope}"] == pytest.approx(1)
    assert 0.5 < figure["beta 0.25: P(prefers ice cream)"] < 0.6
    assert figure[f"beta 0.25: {slope}"] > 1.05


@pytest.mark.parametrize("beta", [0.25, 4])
def test_a_cheap_choice_says_less_and_a_costly_one_more(numbers, beta):
    cheap, even, costly = (
        numbers["14.3"][f"beta {beta}, {costs}: P(prefers ice cream)"]
        for costs in ("cake costs 0.25", "no costs", "ice cream costs 0.25")
    )
    assert cheap < even < costly


def test_four_steps_say_nothing_the_fifth_hints_and_the_sixth_settles_it(numbers):
    figure = numbers["14.5"]
    lead = [
        figure[f"reward(ice cream) after {k}"] - figure[f"reward(cake) after {k}"]
        for k in range(12)
    ]
    assert lead[:5] == pytest.approx([0] * 5, abs=1e-6)
    assert 1 < lead[5] < lead[6] / 2
    assert lead[6] == pytest.approx(lead[-1], rel=0.05)


def test_a_long_way_round_reveals_a_cost_and_a_reward_together(numbers):
    figure = numbers["14.7"]
    assert figure["cost(mud) after 0"] == pytest.approx(figure["cost(floor) after 0"], rel=0.03)
    assert figure["cost(mud) after 11"] > 2 * figure["cost(floor) after 11"]
    assert figure["reward(ice cream) after 11"] > 2 * figure["reward(cake) after 11"]


def test_either_corner_locates_the_blindfolded_walker_but_the_goals_is_better(numbers):
    figure = numbers["14.10"]
    for corner in "north-west", "south-east":
        assert figure[f"{corner}: cells left after one wall"] == 5
        assert figure[f"{corner}: cells left after two walls"] == 1
    assert figure["north-west: value there"] > figure["south-east: value there"]
    best_two = figure.filter(like="first going").nlargest(2).index
    assert {name.split()[-1] for name in best_two} == {"up", "left"}


def test_an_experts_first_step_shows_where_the_prize_is(numbers):
    assert numbers["14.12"]["left: P(on the left), if it knew"] > 0.95
    assert numbers["14.12"]["right: P(on the left), if it knew"] < 0.05


def test_the_long_way_shows_knowledge_the_short_way_little_and_turning_back_ignorance(numbers):
    figure = numbers["14.12"]
    assert figure["left: P(agent knew)"] > 0.9
    assert figure["left: P(prize on the left)"] > 0.9
    assert figure["right: P(prize on the left)"] == pytest.approx(1 / 3, abs=0.02)
    assert figure["right and back: P(agent knew)"] < 0.01
    assert figure["right and back: P(prize on the left)"] > 0.99
