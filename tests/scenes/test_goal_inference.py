import re
from collections import Counter, defaultdict
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import softmax

from socialtom import InputError
from socialtom.scenes import Game, Scene, Trajectory, counterfactual, infer_goal, play, tabulate
from socialtom.scenes.encounter import SceneEpisode

STEPS = {"stay": 0, "up": -4, "down": 4, "left": -1, "right": 1}
GOALS = {"A": 0, "B": 7}
SMALL = Scene(map="Aop.\n.a.B", discount=0.9, partner={"fails": 0.4})


class Pushing(Game):
    """SMALL, written out again by hand. A state is the cells of actor, partner and boulder."""

    actor_actions = partner_actions = tuple(STEPS)
    goals = tuple(GOALS)
    discount = 0.9

    def starts(self):
        return [(5, 2, 1)]

    def step(self, state, actor, partner):
        def beside(cell, move):
            there = cell + STEPS[move]
            return there if 0 <= there < 8 and {cell, there} != {3, 4} else None

        cells, ahead = list(state), beside(state[0], actor)
        if ahead in state[1:]:
            if beside(ahead, actor) not in (None, *state):
                cells[state.index(ahead)], cells[0] = beside(ahead, actor), ahead
        elif ahead is not None:
            cells[0] = ahead
        if beside(cells[1], partner) in (None, *cells):
            return {tuple(cells): 1.0}
        return {tuple(cells): 0.4, (cells[0], beside(cells[1], partner), cells[2]): 0.6}

    def rewards(self, state, actor, partner, after, goal):
        return -0.25 * (actor != "stay"), -1 + 10 * self.has_arrived(after, goal)

    def has_arrived(self, state, goal):
        return state[1] == GOALS[goal]


class BruteForce:
    """Dense tables and plain value iteration over every arrangement of `Pushing`."""

    def __init__(self):
        self.states = [state for state in product(range(8), repeat=3) if len(set(state)) == 3]
        self.index = {state: k for k, state in enumerate(self.states)}
        self.moves = np.zeros((len(self.states), 5, 5, len(self.states)))
        for state, (a, actor), (p, partner) in product(self.states, *[list(enumerate(STEPS))] * 2):
            for after, chance in Pushing().step(state, actor, partner).items():
                self.moves[self.index[state], a, p, self.index[after]] = chance

    def q_values(self, moves, reward, goal):
        goes_on = np.array([state[1] != GOALS[goal] for state in self.states])
        values = np.zeros(len(moves))
        for _ in range(220):
            q_values = reward + 0.9 * moves @ (values * goes_on)
            values = q_values.max(axis=1)
        return q_values

    def likelihoods(self, path, goal, motives):
        arrived = np.array([state[1] == GOALS[goal] for state in self.states])
        random = self.moves.mean(axis=1)
        partner = softmax(2 * self.q_values(random, 10 * random @ arrived - 1, goal), axis=1)
        moves = np.einsum("sapt,sp->sat", self.moves, partner)
        path = [self.index[state] for state in path]
        for wanted, rho, cost, reward, reach, deliberate, *_ in motives.itertuples(index=False):
            pay = rho * (10 * moves @ arrived - 1) - cost * 0.25 * (np.arange(5) > 0)
            if wanted in GOALS:
                cells = np.array([divmod(state[0], 4) for state in self.states])
                distance = np.abs(cells - divmod(GOALS[wanted], 4)).sum(axis=1)
                pay += reward * np.maximum(1 - distance / reach, 0)[:, None]
            values = self.q_values(moves, pay, goal)
            actor = softmax(2 * values, axis=1)
            if deliberate:
                best = values > values.max(axis=1, keepdims=True) - 1e-5
                best[best[:, 0], 1:] = False
                actor = best / best.sum(axis=1, keepdims=True)
            yield np.cumprod([actor[s] @ moves[s, :, t] for s, t in pairwise(path)])


@pytest.fixture(scope="module")
def seen():
    # The actor's first step may be a bump or a wait; the partner may have failed to move.
    return Trajectory.from_moves(SMALL, actor=". R U", partner="R . .")


def test_the_posterior_is_that_of_brute_force(seen):
    posterior = infer_goal(seen, rho=[-1, -0.5, 0, 1], cost=[1, 3], reward=[1.5])
    path = [(actor, partner, boulder) for actor, partner, _, _, boulder in seen.states]
    brute = BruteForce()
    weights = np.array([list(brute.likelihoods(path, goal, posterior.motives)) for goal in GOALS])
    shares = {"hinder": 1 / 4, "help": 1 / 2, "neither": 1 / 2, "A": 1 / 2, "B": 1 / 2}
    prior = posterior.motives.goal.map(shares).to_numpy()
    prior = prior * (1 + posterior.motives.eval("deliberate and goal == 'neither'").to_numpy())
    joint = np.moveaxis(weights, 2, 0) * prior / prior.sum() / 2
    expected = joint / joint.sum(axis=(1, 2), keepdims=True)
    np.testing.assert_allclose(np.exp(posterior.log_prob[1:]), expected, atol=1e-6)
    assert posterior.log_evidence == pytest.approx(np.log(joint[-1].sum()), abs=1e-5)
    costly = expected[-1][:, posterior.motives.cost == 3].sum()
    assert posterior.cost.iloc[-1][3] == pytest.approx(costly, abs=1e-6)
    assert pytest.approx(expected[-1, 1].sum(), abs=1e-6) == posterior.partner_goal.iloc[-1].B


def test_a_python_game_and_the_same_scene_give_the_same_inference(seen):
    path = [(actor, partner, boulder) for actor, partner, _, _, boulder in seen.states]
    assert tabulate(Pushing()).transitions.n_states == tabulate(SMALL).transitions.n_states
    np.testing.assert_allclose(
        infer_goal(Trajectory(Pushing(), path)).log_prob,
        infer_goal(seen, objects=[]).log_prob,
        atol=1e-5,
    )


def test_play_draws_steps_as_often_as_the_observer_expects_them():
    rng = np.random.default_rng(0)
    mind = {"rho": -0.5, "beta": 1.0}
    plays = (play(SMALL, **mind, partner_goal="B", steps=1, seed=rng) for _ in range(1500))
    for states, count in Counter(played.states for played in plays).most_common(4):
        known = {"objects": [], "partner_prior": {"A": 0}}
        chance = np.exp(infer_goal(Trajectory(SMALL, states), **mind, **known).log_evidence)
        assert count / 1500 == pytest.approx(chance, abs=4 * np.sqrt(chance / 1500))


def test_refusing_cheap_help_implies_a_lower_rho_than_refusing_costly_help():
    def rho_after_refusing(push_cost):
        scene = Scene(
            map="##a##\np.o.A\n##.##\n##.##", time_limit=8, actor={"push_cost": push_cost}
        )
        return infer_goal(Trajectory.from_moves(scene, actor=".8", partner="R")).rho_mean.iloc[-1]

    cheap, costly, prohibitive = map(rho_after_refusing, (0.25, 5, 50))
    assert cheap < costly - 0.02 < prohibitive - 0.1
    assert prohibitive == pytest.approx(0, abs=0.02)


def test_the_same_move_is_help_or_hindrance_according_to_the_partners_goal():
    def odds_of_help(goal):
        scene = Scene(map="A.ap..B\n#.....#", actor={"goals": []}, partner={"goals": [goal]})
        chances = infer_goal(Trajectory.from_moves(scene, actor="R", partner="R")).goal.iloc[-1]
        return chances.help / chances.hinder

    assert odds_of_help("B") > 3
    assert odds_of_help("A") < 1 / 3


def test_an_actor_who_walks_to_an_object_is_seen_to_want_it():
    scene = Scene(
        map="F....\n..a..\n#####\np...T",
        objects={"F": "flower"},
        partner={"goals": ["T"], "reach": 9},
    )
    posterior = infer_goal(Trajectory.from_moves(scene, actor="L L U . .", partner="R4"))
    assert posterior.goal.iloc[-1].flower > 0.9


def test_seeing_the_action_tells_more_than_seeing_the_positions():
    scene = Scene(map="a.p..A", actor={"fails": 0.5, "move_cost": 1})
    start = Trajectory.from_moves(scene, actor=".").states
    tried = Trajectory(scene, start, [("right", "stay")])
    lazy = [
        infer_goal(tried, cost=[1, 5], actions_seen=known).cost.iloc[-1][5]
        for known in (True, False)
    ]
    assert lazy[0] < 0.01 < 0.3 < lazy[1]


def test_the_partners_chance_alone_is_the_binomial_tail():
    partner = {"fails": 0.4, "beta": 100, "plans": "route"}
    blocked = Trajectory.from_moves(Scene(map="pa.A", time_limit=4, partner=partner), actor=".")
    assert counterfactual(blocked) == pytest.approx(0.6**4 + 4 * 0.6**3 * 0.4)
    assert counterfactual(blocked, steps=3) == pytest.approx(0.6**3)
    shut_in = Scene(map="#a#\npoA\n#.#", partner=partner)
    assert counterfactual(Trajectory.from_moves(shut_in, actor="D .9")) == 0


def test_the_counterfactual_weighs_the_goals_by_the_partners_moves():
    scene = Scene(map="A.o.p..B\n#######a", partner={"plans": "route", "beta": 5})
    assert counterfactual(Trajectory.from_moves(scene, partner="R R .")) > 0.9
    assert counterfactual(Trajectory.from_moves(scene, partner="L . .")) < 0.1


def test_a_jump_between_given_states_names_the_step_and_the_agent(seen):
    jumped = [*seen.states[:2], (0, *seen.states[1][1:])]
    with pytest.raises(
        InputError, match=re.escape("step 2: the actor cannot go from (1, 1) to (0, 0)")
    ):
        infer_goal(Trajectory(SMALL, jumped))


def test_walking_over_every_possible_goal_is_refused():
    scene = Scene(map="apAB.")
    with pytest.raises(InputError, match="step 3: the game goes on, but the partner has"):
        infer_goal(Trajectory.from_moves(scene, partner="R R R"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"step": lambda *_: {(0, 1, 2): 0.5}}, "chances that sum to 1"),
        ({"step": lambda *_: (0, 1, 2)}, "must give {state: chance}"),
        ({"starts": lambda _: [(0.5, 1, 2)]}, "a tuple of whole numbers"),
        ({"rewards": lambda *_: (np.nan, 0)}, "two finite numbers"),
        ({"offered": lambda *_: (["lfet"], ["up"])}, 'Did you mean "left"'),
        ({"goals": "AB"}, "goals must list"),
    ],
)
def test_a_faulty_game_is_refused_by_name(change, message):
    with pytest.raises(InputError, match="Faulty: .*" + re.escape(message)):
        tabulate(type("Faulty", (Pushing,), change)())


def test_an_episodes_values_are_the_returns_of_playing_it():
    episode, rng, returns = SceneEpisode(Pushing()), np.random.default_rng(0), defaultdict(list)
    for _ in range(600):
        state = first = episode.start(rng)
        total = 0.0
        while state is not None:
            option = episode.values([state], np.array([-1.0]))[0, :, 0].argmax()
            own, partner = (payoff[option] for payoff in episode.payoffs(state))
            total += own - partner
            state = episode.advance(state, option, rng)
        returns[first].append(total)
    first, totals = max(returns.items(), key=lambda item: len(item[1]))
    value = episode.values([first], np.array([-1.0])).max()
    assert np.mean(totals) == pytest.approx(value, abs=3 * np.std(totals) / np.sqrt(len(totals)))


def test_an_episode_logs_the_cost_and_the_change_in_the_partners_route():
    episode = SceneEpisode(Scene(map="#a#\npoA\n#.#", turns="alternating", first="partner"))
    own, partner = episode.payoffs(episode.start(np.random.default_rng(0)))
    assert episode.options[2] == "down"
    assert own.tolist() == [0, -0.25, -0.25, -0.25, -0.25]
    assert partner.tolist() == [0, 0, 10, 0, 0]
    with pytest.raises(InputError, match="no decision to make"):
        episode.values([(0, 1, 2)], np.zeros(1))
