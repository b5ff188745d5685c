"""Sight, and inference from a walk."""

import itertools
from functools import cache

import numpy as np
import pytest
from scipy.special import softmax

from socialtom import InferenceWarning, InputError, beliefs
from socialtom.files.settings import check

HALL = {
    "map": "......a..\nL#######R",
    "worlds": {"left": {"L": "prize"}, "right": {"R": "prize"}},
}
LOT = {
    "map": "....F\n.###.\nK.a..",
    "worlds": {"L": {"K": "K", "F": "L"}, "M": {"K": "K", "F": "M"}, "N": {"K": "K"}},
    "seen_from": {"F": [(0, column) for column in range(5)] + [(1, 4)]},
}


def search(base=HALL, **changes):
    return check(beliefs.Search, base | changes, "search")


def onlooker(**changes):
    minds = {"knows": beliefs.Knows(), "unsure": None}
    return beliefs.Onlooker(search(), **{"rewards": {"prize": 30}, "beliefs": minds} | changes)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a . .\n. # .\n. . R", ["001", "001", "111"]),
        ("a #\n# R", ["00", "01"]),
        ("a . .\n. .|R", ["001", "001"]),
        (". . a\n    -\n. . R", ["100", "111"]),
    ],
)
def test_walls_block_sight_even_at_a_corner(text, expected):
    sight = search(map=text, worlds={"w": {"R": "prize"}}).sight("R")
    assert ["".join(map(str, row)) for row in sight.astype(int)] == expected


def test_a_step_the_long_way_reveals_the_prize_and_that_the_agent_knew():
    reading = onlooker().watch("left")
    assert reading.worlds["left"] > 0.95 and reading.minds["knows"] > 0.95


def test_a_step_the_short_way_fits_knowing_and_guessing_alike():
    joint = onlooker().watch("right").joint
    assert joint.to_numpy().ravel() == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3], abs=0.01)


def test_turning_back_reveals_the_prize_and_that_the_agent_did_not_know():
    assert onlooker().watch("right right left").joint.loc["unsure", "left"] > 0.95


def test_an_agent_who_was_sure_and_wrong_believes_its_eyes():
    watcher = onlooker(beliefs={"wrong": "right"}, beta=np.inf)
    reading = watcher.watch("right right" + " left" * 8 + " down take")
    assert reading.worlds["left"] == 1 and reading.log_evidence == pytest.approx(np.log(0.5))


def test_looking_and_coming_back_shows_a_hope_for_the_truck_that_was_not_there():
    lot = search(LOT)
    rewards = dict.fromkeys("KLM", range(0, 41, 10))
    watcher = beliefs.Onlooker(lot, rewards=rewards, beliefs=beliefs.belief_grid(lot, 4))
    reading = watcher.watch("right right up down left left left left take", "L")
    assert reading.rewards["M"] > reading.rewards["K"] > reading.rewards["L"]
    assert reading.belief.idxmax() == "M"
    marginal = reading.marginal("M")
    assert marginal @ marginal.index == pytest.approx(reading.rewards["M"])


def test_a_walker_who_settles_for_the_near_thing_is_judged_to_find_walking_costly():
    line = search(map="N a . . . . F", worlds={"only": {"N": "small", "F": "big"}})
    watcher = beliefs.Onlooker(line, rewards={"small": 10, "big": 20}, cost=[1, 4])
    assert watcher.watch("left take").cost > 3.9 and watcher.watch("right").cost < 1.1


def brute_force(prior, world, reward, cells, miss, mistake, beta=1.5, discount=0.5):
    """P(cells) on the map "L a R", where the prize's side shows only from the middle cell."""

    def looks(cell, truth):
        if cell != 1:
            return {None: 1.0}
        return {None: miss, truth: (1 - miss) * (1 - mistake), 1 - truth: (1 - miss) * mistake}

    def moved(cell, action):
        return min(max(cell + {"left": -1, "right": 1}.get(action, 0), 0), 2)

    def chances(cell, action, truth):
        """Of each percept, if the search goes on."""
        return {} if action == "take" and cell == 2 * truth else looks(moved(cell, action), truth)

    def updated(belief, cell, action, percept):
        joint = [belief[w] * chances(cell, action, w).get(percept, 0) for w in (0, 1)]
        return sum(joint), tuple(round(p / (sum(joint) or 1), 12) for p in joint)

    actions = ["stay", "up", "down", "left", "right", "take"]

    @cache
    def q_values(belief, cell, depth=14):
        values = []
        for action in actions:
            value = -1 + reward * (belief[cell // 2] if action == "take" and cell != 1 else 0)
            for percept in (None, 0, 1) if depth else ():
                chance, after = updated(belief, cell, action, percept)
                if chance:
                    value += (
                        discount * chance * max(q_values(after, moved(cell, action), depth - 1))
                    )
            values.append(value)
        return values

    def walk(belief, cell, rest, policy=None):
        if not rest:
            return 1.0
        total = 0.0
        policy = policy or softmax(beta * np.array(q_values(belief, cell)))
        for action, share in zip(actions, policy, strict=True):
            for percept, chance in chances(cell, action, world).items():
                if moved(cell, action) == rest[0] and chance:
                    after = updated(belief, cell, action, percept)[1]
                    total += share * chance * walk(after, rest[0], rest[1:])
        return total

    return walk(prior, 1, cells, policy=[1, 0, 0, 0, 0, 0])


@pytest.mark.parametrize(("mistake", "method"), [(0.0, "exact"), (0.0, "points"), (0.2, "auto")])
def test_the_posterior_is_the_sum_over_every_history_of_actions_and_percepts(mistake, method):
    line = search(
        map="L a R", seen_from={"L": [(0, 1)], "R": []}, miss=0.4, mistake=mistake, discount=0.5
    )
    minds, rewards = {"hopeful": (0.8, 0.2), "unsure": (0.5, 0.5)}, {4: 1, 12: 3}
    cells = [1, 1, 0, 0, 1, 2]
    watcher = beliefs.Onlooker(
        line,
        rewards={"prize": rewards},
        beliefs=minds,
        belief_prior=[2, 3],
        beta=1.5,
        method=method,
        points=60,
    )
    reading = watcher.watch([(0, cell) for cell in cells], {"left": 0.3, "right": 0.7})
    cases = itertools.product(minds.values(), (0, 1), rewards)
    joint = np.reshape([brute_force(*case, cells, 0.4, mistake) for case in cases], (2, 2, 2))
    joint *= np.einsum("m,w,r->mwr", [0.4, 0.6], [0.3, 0.7], [0.25, 0.75])
    assert watcher.exact == (method == "exact")
    np.testing.assert_allclose(np.exp(reading.log_prob), joint / joint.sum(), rtol=1e-3)
    assert reading.log_evidence == pytest.approx(np.log(joint.sum()), abs=1e-3)


@pytest.mark.filterwarnings("error::socialtom.errors.InferenceWarning")
def test_by_default_the_points_double_until_the_values_are_tight(monkeypatch):
    walk, given = "right right left left left", {"rewards": {"prize": 30}}
    fine = beliefs.Onlooker(search(mistake=0.1), **given, points=400).watch(walk)
    monkeypatch.setattr("socialtom.planning.belief_plan.MOST_POINTS", 25)
    found = beliefs.Onlooker(search(mistake=0.1), **given).watch(walk)
    assert found.worlds["left"] == pytest.approx(fine.worlds["left"], abs=0.01)


def test_too_few_points_for_a_walk_bring_a_warning():
    with pytest.warns(InferenceWarning, match="leave some reachable states out"):
        beliefs.Onlooker(search(mistake=0.1), rewards={"prize": 30}, points=5)
    watcher = beliefs.Onlooker(search(mistake=0.1), rewards={"prize": 30}, points=25)
    with pytest.warns(InferenceWarning, match="loose values"):
        watcher.watch("right right left left left")


def test_a_walk_reads_alike_as_words_letters_and_cells():
    expected = [(0, 6), (0, 7), (0, 7), (0, 8), (1, 8)], True
    for walk in "right stay right down take", "r.RD, TAKE", [(0, 6), "R .", (0, 8), "down take"]:
        assert search().trace(walk) == expected
    assert search().trace("L3") == search().trace("left left left")


def test_a_belief_grid_holds_every_multiple_once():
    grid = beliefs.belief_grid(search(LOT), 6, doubt=0.075)
    assert len(grid) == 28 and grid["6:0:0"] == pytest.approx([0.95, 0.025, 0.025])


def test_names_stay_text_in_a_notebook():
    odd = search(worlds={"<b>": {"L": "<i>"}})
    html = beliefs.Onlooker(odd, rewards={"<i>": 9}).watch("left")._repr_html_()
    assert "&lt;b&gt;" in html and "&lt;i&gt;" in html and "<b>" not in html


def test_a_plot_has_an_arrow_for_each_move():
    ax = beliefs.plot_search(search(), "right stay right down take", sight="R")
    assert len(ax.collections[-1].get_paths()) == 3
    assert [text.get_text() for text in ax.texts] == ["L", "R"]


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: search(map="L.R"), "no start"),
        (lambda: search(map="La?R"), r'unknown symbol "\?" at \(0, 2\)'),
        (lambda: search(map="LaRR"), "appears twice"),
        (lambda: search(map="La."), 'worlds.right: there is no spot "R"'),
        (lambda: search(closed=["price"]), 'Did you mean "prize"'),
        (lambda: search(seen_from={"L": [(1, 1)]}), "seen_from.L: .* is a wall"),
        (lambda: search(seen_from={"L": [(0, 1, 2)]}), "a chance from 0 to 1"),
        (lambda: onlooker(rewards={}), '"prize" needs a reward'),
        (lambda: onlooker(rewards={"prize": [1, np.nan]}), "finite number"),
        (lambda: onlooker(rewards={"prize": range(5000)}, cost=range(5000)), "limit"),
        (lambda: onlooker(beliefs={"odd": {"left": -1}}), r'beliefs\["odd"\]: .* negative'),
        (lambda: onlooker(beta=-1), "beta"),
        (lambda: onlooker().watch("left lift"), 'move 2: cannot read "lift"'),
        (lambda: onlooker().watch("down"), "step 1: .* is blocked"),
        (lambda: onlooker().watch([(0, 6), (0, 8)]), "not one move"),
        (lambda: onlooker().watch([(0, 5)]), "not marked"),
        (lambda: onlooker().watch("take left"), "nothing may follow"),
        (lambda: onlooker().watch("right right down take", "left"), "taking something at step 4"),
    ],
)
def test_bad_input_is_refused_with_its_place_and_cause(act, message):
    with pytest.raises(InputError, match=message):
        act()
