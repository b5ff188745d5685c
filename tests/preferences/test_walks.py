import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

from socialtom import InputError, style
from socialtom.files.settings import check
from socialtom.preferences import (
    Terrain,
    Walk,
    compose_goals,
    infer_costs_and_rewards,
    plot_history,
    plot_joint,
    plot_walk,
    track_goal,
)
from socialtom.preferences.goals import DONE, after, describe, read_goal
from socialtom.preferences.terrain import Layout
from socialtom.preferences.walking import GoalProcess

CORRIDOR = Terrain(map="A . . a . . B")
ROWS = ["A~.", ".#~", "a.B"]
YARD = Terrain(map="\n".join(ROWS), ground={"~": "mud"})
STEPS = {"T": (0, 0), "U": (-1, 0), "D": (1, 0), "L": (0, -1), "R": (0, 1)}
CELLS = [(r, c) for r in range(3) for c in range(3) if ROWS[r][c] != "#"]


def plan(rewards, mud, beta, discount):
    """Plain value iteration in the yard: the policy, and the utility to expect from the start."""

    def outcomes(cell):
        for name, (down, right) in STEPS.items():
            there = (cell[0] + down, cell[1] + right)
            there = there if there in CELLS else cell
            symbol = ROWS[there[0]][there[1]]
            ends = name == "T" and symbol in rewards
            cost = mud if symbol == "~" else 1
            yield (rewards[symbol] - cost, None) if ends else (-cost, there)

    table = {cell: list(outcomes(cell)) for cell in CELLS}
    value, worth = dict.fromkeys([*CELLS, None], 0.0), dict.fromkeys([*CELLS, None], 0.0)
    for _ in range(200):
        q = {cell: [u + discount * value[there] for u, there in table[cell]] for cell in CELLS}
        value |= {cell: max(q[cell]) for cell in CELLS}
    policy = {cell: softmax(beta * np.array(q[cell])).tolist() for cell in CELLS}
    for _ in range(1500):
        for cell in CELLS:
            ways = zip(policy[cell], table[cell], strict=True)
            worth[cell] = sum(p * (u + worth[there]) for p, (u, there) in ways)
    return policy, worth[2, 0]


def likelihood(policy):
    """Of the walk "U U R"."""
    return policy[2, 0][1] * policy[1, 0][1] * policy[0, 0][4]


@pytest.mark.parametrize("discount", [1, 0.9])
def test_the_flat_model_matches_plain_value_iteration(discount):
    minds = [(a, mud) for a in (-3, 6) for mud in (0.2, 3)]
    weights = [likelihood(plan({"A": a, "B": 4}, mud, 0.7, discount)[0]) for a, mud in minds]
    posterior = infer_costs_and_rewards(
        Walk(YARD, "U U R"),
        {"A": [-3, 6], "B": 4},
        {"floor": 1, "mud": [0.2, 3]},
        beta=0.7,
        discount=discount,
    )
    assert posterior.mean.tolist() == pytest.approx(np.average(minds, 0, weights), abs=1e-5)
    assert math.exp(posterior.log_evidence) == pytest.approx(np.mean(weights), rel=1e-5)


def test_the_hierarchical_model_matches_a_sum_over_goals_with_iterated_expected_costs():
    minds, joint = [(a, mud) for a in (2, 6) for mud in (0.2, 3)], []
    for a, mud in minds:
        policies, worths = zip(*(plan(g, mud, 0.7, 1) for g in ({"A": a}, {"B": 4})), strict=True)
        joint.append(softmax(0.4 * np.array(worths)) * [likelihood(p) for p in policies])
    joint = np.array(joint) / np.sum(joint)
    posterior = infer_costs_and_rewards(
        Walk(YARD, "U2 R"),
        {"A": [2, 6], "B": 4},
        {"floor": 1, "mud": [0.2, 3]},
        beta=0.7,
        goal_beta=0.4,
    )
    assert posterior.mean.tolist() == pytest.approx(joint.sum(axis=1) @ minds)
    assert posterior.goals.iloc[-1].tolist() == pytest.approx(joint.sum(axis=0))


def test_the_expected_utility_of_a_composed_goal_is_the_mean_of_simulated_walks():
    goal_process = GoalProcess(Layout(YARD), read_goal("(A and B) then A", "AB"), 1.0)
    weights = np.array([[5, 2, -1, -2.5]])
    policy = np.exp(goal_process.log_policy(weights, np.array([0.6])))
    utility = np.tensordot(weights[0], goal_process.process.features[:-1], axes=1)
    rng, states, totals = np.random.default_rng(0), np.full(20_000, goal_process.layout.start), 0.0
    while len(states := states[states < goal_process.n_states]):
        actions = (policy[0, states].cumsum(axis=1) < rng.random((len(states), 1))).sum(axis=1)
        totals += utility[states, actions].sum()
        states = goal_process.successor[states, actions]
    assert goal_process.expected_utility(weights, policy)[0] == pytest.approx(
        totals / 20_000, abs=0.2
    )


def test_choosing_badly_and_walking_badly_are_told_apart():
    def judge(moves):
        walks = [Walk(CORRIDOR, moves)] * 3
        both = {"beta": [0.3, 5], "goal_beta": [0.01, 5]}
        return infer_costs_and_rewards(walks, {"A": 20, "B": 10}, 1, **both).mean

    wrong_goal, clumsy = judge("R3 take"), judge("L R L L R L L take")
    assert wrong_goal["beta"] > 4.5 and wrong_goal["goal_beta"] < 0.5
    assert clumsy["beta"] < 0.5 and clumsy["goal_beta"] > 4


def test_a_detour_shows_costly_ground_and_excuses_leaving_only_what_lies_in_it():
    """The reading that the chapter gives of its figure 14.9."""
    terrain = Terrain(
        map="""
        . . . . . . .
        . . . O . . .
        a ~ ~ ~ ~ ~ T
        ~ ~ ~ ~ ~ ~ ~
        ~ ~ ~ W ~ ~ ~
        """,
        ground={"~": "swamp"},
        under={"W": "~"},
    )
    posterior = infer_costs_and_rewards(
        Walk(terrain, "U R6 D take", finished=True),
        rewards={"O": stats.uniform(-5, 20), "W": stats.uniform(-5, 20), "T": 0},
        costs={"floor": 1, "swamp": stats.uniform(0.2, 4)},
        goals=["T", "O then T", "W then T", "O and W then T"],
        beta=5,
        goal_beta=2,
        samples=1024,
    )
    summary = posterior.summary()
    assert posterior.probability(lambda v: v["cost(swamp)"] > 1) > 0.99
    assert summary.loc["reward(O)", "mean"] < 0 < summary.loc["reward(W)", "mean"]
    assert summary.loc["reward(W)", "sd"] > 2 * summary.loc["reward(O)", "sd"]


def test_each_step_toward_a_goal_multiplies_its_odds_by_the_hand_calculation():
    # In a corridor, a step away from the goal loses 2, so each step is worth exp(2 * beta).
    goals = track_goal(Walk(CORRIDOR, "right right"), {"A": 3, "B": 1}, beta=0.5).goals
    assert (goals["B"] / goals["A"]).tolist() == pytest.approx(np.exp([0, 1, 2]) / 3)


def test_a_maximiser_is_indifferent_between_routes_of_equal_cost():
    walk = Walk(Terrain(map="a..\n...\n..A"), "R D R D take")
    posterior = track_goal(walk, costs=0.1, rewards=1e3 / 3, beta=math.inf)
    assert math.exp(posterior.log_evidence) == pytest.approx(1 / 8)


def test_an_observer_who_allows_switching_follows_a_change_of_mind():
    walk = Walk(CORRIDOR, "L L R")
    assert track_goal(walk).goals["B"].iloc[-1] < 0.05
    assert track_goal(walk, switch=0.1).goals["B"].iloc[-1] > 0.7


def test_nearly_free_ground_and_unwanted_objects_still_converge():
    walk = Walk(Terrain(map="a~~.A", ground={"~": "ice"}), "R4 take")
    posterior = infer_costs_and_rewards(walk, -50, {"ice": [1e-9, 1], "floor": 1}, beta=5)
    assert posterior.mean["cost(ice)"] > 0.9


@pytest.mark.parametrize(
    ("goal", "met", "unmet"),
    [
        ("A or B", ["A", "CB"], ["C"]),
        ("A and B", ["AB", "BCA"], ["AA"]),
        ("A then B", ["AB", "BAB"], ["BA"]),
        ("A or B and C", ["A", "CB"], ["B"]),
        ("A or B then C", ["AC", "BC"], ["A", "CB"]),
        ("(A then B) and C", ["ACB", "CAB"], ["BAC"]),
        ("A then A", ["AA"], ["A"]),
    ],
)
def test_goals_are_met_by_the_right_orders_of_taking(goal, met, unmet):
    for order in met + unmet:
        left = read_goal(goal, "ABC")
        for name in order:
            left = after(left, name)
        assert (left == DONE) == (order in met)


def test_the_grammar_sums_derivations_and_its_goals_read_back():
    prior = compose_goals(["A", "B"], split=0.5)
    one, two = 0.5 / 2, 0.5 / 3 * (0.5 / 2) ** 2
    expected = {"A": one, "B": one, "A then B": two, "B then A": two}
    expected |= {"A or B": 2 * two, "A and B": 2 * two}
    assert prior == pytest.approx({g: p / sum(expected.values()) for g, p in expected.items()})
    assert all(describe(read_goal(g, "ABC")) == g for g in compose_goals(list("ABC"), most=3))


def test_passing_the_near_object_to_take_the_far_one_first_reveals_an_order():
    terrain = Terrain(map="a A . . B")

    def goals(moves):
        return track_goal(Walk(terrain, moves, finished=True), compose_goals(["A", "B"])).goals

    assert goals("R4 take L3 take")["B then A"].iloc[-1] > 0.95
    assert goals("R take R3 take").iloc[-1].idxmax() == "A and B"
    assert goals("R take").iloc[-1][["A", "A or B"]].sum() == pytest.approx(1)


def test_a_goal_is_on_offer_only_where_its_objects_are():
    walks = [Walk(CORRIDOR, "L"), Walk(Terrain(map="B a C"), "R")]
    goals = infer_costs_and_rewards(walks, [1, 5], 1, goal_beta=1).goals
    assert (goals > 0).to_numpy().tolist() == [[True, True, False]] * 2 + [[False, True, True]]


def test_names_are_drawn_as_typed(tmp_path):
    terrain = Terrain(map="A~a|B\n....", objects={"A": r"$\x$"}, ground={"~": "_$^$"})
    walk = Walk(terrain, "L")
    posterior = infer_costs_and_rewards(walk, stats.norm(), 1, method="sampling", samples=512)
    figure, axs = style.panels(3)
    plot_walk(walk, axs[0])
    plot_history(posterior.history, axs[1])
    plot_joint(posterior, *posterior.mean.index, axs[2])
    drawn = style.save(figure, tmp_path / "names.svg").read_text()
    assert r"reward($\x$)" in drawn and "_$^$" in drawn


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check(Terrain, {"map": "a#A"}, "t"), 'cut "A" off'),
        (lambda: check(Terrain, {"map": "a?A"}, "t"), 'unknown symbol "\\?"'),
        (lambda: check(Terrain, {"map": "..A"}, "t"), "start"),
        (lambda: check(Terrain, {"map": "aA", "objects": {"A": "x or y"}}, "t"), "own name"),
        (lambda: Walk(CORRIDOR, "L U"), "step 2: a wall"),
        (lambda: Walk(CORRIDOR, "L take"), "nothing to take"),
        (lambda: Walk(CORRIDOR, "L jump"), 'move 2: cannot read "jump"'),
        (lambda: Walk(CORRIDOR, "L ."), "step 2: this walker never pauses"),
        (lambda: Walk(CORRIDOR, "L999999"), "limit"),
        (lambda: track_goal(Walk(CORRIDOR, "L"), ["A and"]), "ends where"),
        (lambda: track_goal(Walk(CORRIDOR, "L"), ["(A or B"]), "lacks"),
        (lambda: track_goal(Walk(CORRIDOR, "L"), ["A then C"]), '"C" is not an object'),
        (lambda: track_goal(Walk(CORRIDOR, "L"), ["A or B", "B or A"]), "twice"),
        (lambda: track_goal(Walk(CORRIDOR, "L"), costs=0), "above 0"),
        (lambda: track_goal(Walk(CORRIDOR, "L"), switch=2), "at most 1"),
        (lambda: track_goal(Walk(CORRIDOR, "L3 take R"), ["A"]), "walk 1, step 5: no hyp"),
        (lambda: compose_goals(list("ABCDEFGHIJ"), most=4), "limit"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
