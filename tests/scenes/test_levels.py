"""Level-k minds, against a search of every history of a tiny game."""

import re
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import softmax

from socialtom import InputError, load_world, scenes, study
from socialtom.games.levels import ActorModel
from socialtom.games.minds import Minds, Motive
from socialtom.games.social import regard_weights
from socialtom.scenes import Game, Scene, Trajectory, infer_goal, play, tabulate
from socialtom.scenes.encounter import SceneEpisode

ROUNDS, DISCOUNT, BETA, SUSPECTED_BETA = 3, 0.9, 1.5, 1.0
SUSPECTS = [{"rho": -1}, {"rho": 1, "weight": 2}]
THREE_SUSPECTS = [*SUSPECTS, {"rho": 0.2, "cost": 3}]


class Ledge(Game):
    """The partner edges left or right, and the actor can steady it or trip it. Both may be idle."""

    actor_actions = ("wait", "steady", "trip")
    partner_actions = ("rest", "left", "right")
    goals = ("west", "east")
    discount, partner_beta = DISCOUNT, BETA

    def __init__(self, **minds):
        self.minds = {"suspects": SUSPECTS, "suspected_beta": SUSPECTED_BETA} | minds

    def starts(self):
        return [(0, 0, 0)]  # the round, the place, and whether the actor was seen to steady

    def step(self, state, actor, partner):
        turn, place, _ = state
        still = turn + 1, place, int(actor == "steady")
        if partner == "rest":
            return {still: 1.0}
        chance = {"wait": 0.6, "steady": 0.9, "trip": 0.2}[actor]
        return {(turn + 1, place + (1 if partner == "right" else -1), still[2]): chance} | {
            still: 1 - chance
        }

    def rewards(self, state, actor, partner, after, goal):
        fell = partner != "rest" and after[1] == state[1]
        own = -0.3 * (actor != "wait") + 0.5 * (after[1] > 0)
        return own, 4 * self.has_arrived(after, goal) - 2 * fell

    def has_arrived(self, state, goal):
        return state[1] == {"west": -2, "east": 1}[goal]

    def is_over(self, state):
        return state[0] == ROUNDS


class Recursion:
    """Each level by its definition, with exact beliefs, by recursion over histories."""

    def __init__(self, suspects=SUSPECTS, partner_rho=0.0):
        self.game, self.partner_rho = Ledge(), partner_rho
        self.suspects = [(s["rho"], s.get("cost", 1)) for s in suspects]
        self.prior = np.array([s.get("weight", 1.0) for s in suspects])
        self.prior /= self.prior.sum()
        self.actor, self.partner = cache(self.actor), cache(self.partner)

    def outcomes(self, state):
        actions = enumerate(self.game.actor_actions), enumerate(self.game.partner_actions)
        for (a, action), (p, reply) in product(*actions):
            for after, chance in self.game.step(state, action, reply).items():
                yield a, p, after, chance, (state, action, reply, after)

    def ended(self, state, goal):
        return self.game.is_over(state) or self.game.has_arrived(state, goal)

    def rewards(self, step, goal, cost):
        own, theirs = self.game.rewards(*step, goal)
        return own * (cost if own < 0 else 1), theirs

    def partner(self, state, goal, suspect):
        """Its Q-values against one suspect, or with None against a random actor."""
        if self.ended(state, goal):
            return np.zeros(3)
        expected, cost = np.full(3, 1 / 3), self.prior @ [cost for _, cost in self.suspects]
        if suspect is not None:
            expected, cost = self.suspected(state, goal, suspect), suspect[1]
        values = np.zeros(3)
        for a, p, after, chance, step in self.outcomes(state):
            own, theirs = self.rewards(step, goal, cost)
            later = DISCOUNT * self.partner(after, goal, suspect).max()
            values[p] += expected[a] * chance * (theirs + self.partner_rho * own + later)
        return values

    def suspected(self, state, goal, suspect):
        return softmax(SUSPECTED_BETA * self.actor((state,), goal, 1, *suspect))

    def suspicion(self, history, goal):
        belief = self.prior.copy()
        for (state, seen), (k, suspect) in product(pairwise(history), enumerate(self.suspects)):
            policy = self.suspected(state, goal, suspect)
            belief[k] *= sum(policy[a] * c for a, _, t, c, _ in self.outcomes(state) if t == seen)
        return belief / belief.sum()

    def reply(self, history, goal, level):
        if level == -1:
            return np.full(3, 1 / 3)
        if level == 0:
            return softmax(BETA * self.partner(history[-1], goal, None))
        values = [self.partner(history[-1], goal, suspect) for suspect in self.suspects]
        return softmax(BETA * self.suspicion(history, goal) @ values)

    def actor(self, history, goal, level, rho, cost=1, self_weight=1):
        if self.ended(history[-1], goal):
            return np.zeros(3)
        values, reply = np.zeros(3), self.reply(history, goal, level - 1)
        for a, p, after, chance, step in self.outcomes(history[-1]):
            own, theirs = self.rewards(step, goal, cost)
            later = self.actor((*history, after), goal, level, rho, cost, self_weight).max()
            values[a] += reply[p] * chance * (self_weight * own + rho * theirs + DISCOUNT * later)
        return values

    def guess(self, history, level):
        belief = np.ones(2)
        for k, (g, goal) in product(range(1, len(history)), enumerate(self.game.goals)):
            reply, steps = self.reply(history[:k], goal, level - 1), self.outcomes(history[k - 1])
            belief[g] *= sum(reply[p] * c for _, p, t, c, _ in steps if t == history[k])
            belief[g] *= not self.game.has_arrived(history[k], goal)
        return belief / belief.sum()

    def chance(self, history, goal, mind):
        """Of the whole history, under one row of an observer's hypotheses."""
        total, weight = 1.0, 1 + (mind.depth == 2) * 0.5 * mind.rho * self.partner_rho
        for k in range(1, len(history)):
            past, wants = history[:k], (mind.level, mind.rho, mind.cost, weight)
            values = self.actor(past, goal, *wants)
            if not mind.knows_goal:
                each = [self.actor(past, other, *wants) for other in self.game.goals]
                values = self.guess(past, mind.level) @ each
            policy, reply = softmax(mind.beta * values), self.reply(past, goal, mind.partner_level)
            steps = self.outcomes(past[-1])
            total *= sum(policy[a] * reply[p] * c for a, p, t, c, _ in steps if t == history[k])
            total *= not self.ended(past[-1], goal)
        return total


PATH = ((0, 0, 0), (1, 0, 1), (2, -1, 0), (3, -1, 0))


def level_3_values(game, rho, history=PATH[:2]):
    tables = tabulate(game)
    actor, visited = ActorModel(tables, tables.minds), tables.transitions.index(history)
    return actor.plans([Motive(rho)])(1)(visited, actor.follow(visited))[0]


@pytest.mark.parametrize("suspects", [SUSPECTS, THREE_SUSPECTS, [*THREE_SUSPECTS, {"rho": -0.4}]])
def test_level_3_approaches_the_search_of_every_history_as_its_lattice_is_refined(suspects):
    brute = Recursion(suspects)
    exact = [brute.actor(PATH[:k], "east", 3, -1.0) for k in (1, 2)]
    coarse, default, fine = (
        np.abs(level_3_values(Ledge(level=3, suspects=suspects, resolution=n), -1.0) - exact).max()
        for n in (2, 8, 40)
    )
    assert fine < 1e-3
    assert fine < default < min(coarse, 0.02)
    assert np.abs(brute.actor(PATH[:1], "east", 1, -1.0) - exact[0]).max() > 0.1


@pytest.mark.parametrize("path", [PATH, ((0, 0, 0), (1, 1, 0), (2, 0, 1), (3, -1, 1))])
def test_the_posterior_over_every_type_of_mind_is_that_of_brute_force(path):
    posterior = infer_goal(
        Trajectory(Ledge(resolution=200), path),
        rho=[-1, 1],
        cost=[1, 2],
        beta=[1, 3],
        level=[0, 1, 3],
        depth=[1, 2],
        knows_goal=[True, False],
        partner_level=[0, 2],
        partner_rho=[0, -0.8],
    )
    brute = {rho: Recursion(partner_rho=rho) for rho in (0, -0.8)}
    rows = list(posterior.motives.itertuples())
    chances = np.array(
        [[brute[m.partner_rho].chance(path, g, m) for m in rows] for g in Ledge.goals]
    )
    assert len(rows) == 384
    np.testing.assert_allclose(np.exp(posterior.log_prob[-1]), chances / chances.sum(), rtol=2e-3)
    assert posterior.log_evidence == pytest.approx(np.log(chances.mean()), abs=1e-4)
    third = chances[:, posterior.motives.level == 3].sum() / chances.sum()
    assert posterior.level.iloc[-1][3] == pytest.approx(third, abs=1e-4)


def test_the_agents_beliefs_are_those_of_brute_force():
    seen, brute = Trajectory(Ledge(), PATH[:3]), Recursion()
    suspicion = scenes.partner_beliefs(seen, partner_goal="east")
    assert list(suspicion.columns) == ["rho = -1", "rho = 1"]
    np.testing.assert_allclose(suspicion, [brute.suspicion(PATH[:k], "east") for k in (1, 2, 3)])
    guesses = [brute.guess(PATH[:k], 3) for k in (1, 2, 3)]
    np.testing.assert_allclose(scenes.actor_beliefs(seen, level=3), guesses)


DEEP = {"level": 3, "partner_level": 2, "knows_goal": False, "partner_rho": 0.5}


def assert_as_often_as_expected(game, paths, **hypotheses):
    for path, count in Counter(paths).most_common(5):
        chance = np.exp(infer_goal(Trajectory(game, path), **hypotheses).log_evidence)
        assert count / len(paths) == pytest.approx(chance, abs=4 * np.sqrt(chance / len(paths)))


@pytest.mark.slow
@pytest.mark.parametrize("theta", [0, 5])
def test_deep_minds_play_as_the_observer_expects_them_to(theta):
    game, rng = tabulate(Ledge(**DEEP)), np.random.default_rng(0)
    mind = {"rho": -1, "theta": theta}
    paths = [play(game, **mind, partner_goal="west", seed=rng).states for _ in range(300)]
    assert_as_often_as_expected(game, paths, **mind, partner_prior={"east": 0})


def test_an_episode_carries_the_beliefs_that_its_values_depend_on():
    episode, brute = SceneEpisode(Ledge(**DEEP, resolution=200)), Recursion(partner_rho=0.5)
    rng, decisions, beliefs = np.random.default_rng(0), {}, defaultdict(set)
    for _ in range(60):
        state, history = episode.start(rng), ()
        while state is not None:
            history = (*history, state[1:4])
            each = [brute.actor(history, goal, 3, -0.5) for goal in Ledge.goals]
            decisions[state] = brute.guess(history, 3) @ each
            beliefs[state[:4]].add(state[4:])
            state = episode.advance(state, int(rng.integers(3)), rng)
    # Another episode reads the states back, as an observer of a log does.
    reader = SceneEpisode(Ledge(**DEEP, resolution=200))
    values = reader.values(list(decisions), np.array([-0.5]))[..., 0]
    np.testing.assert_allclose(values, list(decisions.values()), atol=1e-3)
    assert max(map(len, beliefs.values())) > 1


@pytest.mark.parametrize("depth", [1, 2, 3, 6])
def test_deep_regard_is_a_row_of_the_matrix_series(depth):
    regard = np.array([[0, 0.7], [-0.9, 0]])
    powers = (0.4 ** (k - 1) * np.linalg.matrix_power(regard, k) for k in range(1, depth + 1))
    weights = regard_weights(0.7, Minds(depth=depth, damping=0.4, partner_rho=-0.9))
    np.testing.assert_allclose(weights, (np.eye(2) + sum(powers))[0])


ROOM = {
    "map": "p . . .\n. # x .\na . . A",
    "turns": "alternating",
    "grab": "free",
    "time_limit": 7,
    "actor": {"strength": 1, "move_cost": 0.5},
}


def test_a_study_asks_for_the_chance_of_a_type_of_mind():
    observer = {"rho": [-1, 1], "level": [1, 3], "partner_level": [0, 2]}
    observer |= {"knows_goal": [True, False]}
    moves = {"actor": "R R .", "partner": "R R R"}
    design = {"scene": ROOM, "scenarios": [{"name": "room", **moves}], "observer": observer}
    design |= {"scoring": {"simulations": 0}}
    asked = ["level:3", "partner_level:0", "knows_goal:true"]
    result = study(design | {"measures": {name: {} for name in asked}})
    posterior = infer_goal(Trajectory.from_moves(Scene(**ROOM), **moves), **observer)
    expected = [posterior.level[3].iloc[-1], posterior.partner_level[0].iloc[-1], 0.5]
    assert list(result.predictions.prediction) == pytest.approx(expected)
    assert abs(expected[0] - 0.5) > 0.01
    with pytest.raises(InputError, match=re.escape("values that observer.level lists")):
        study(design | {"measures": {"level:0": {}}})


SHORT_CUT = Scene(
    map="""
    # p . . . .
    # . # # # .
    . o . . a|.
        - - -
    # S . . . .
    """,
    turns="alternating",
    time_limit=11,
    solid=False,
    actor={"move_cost": 0.5},
    partner={"beta": 8},
    minds={"partner_level": 2},
)


def test_a_level_3_hinderer_feints_and_the_observer_sees_through_it():
    plain, sly = (play(SHORT_CUT, rho=-1, level=level, beta=50) for level in (1, 3))
    assert set(plain.moves["actor"].split()) == {"."}
    assert plain.frames[-1].partner == (3, 1)  # it took the long way, in time
    assert sly.moves["actor"].startswith("L L .")  # towards the boulder, which it never pushes
    assert sly.frames[-1].partner != (3, 1)
    trust = scenes.partner_beliefs(sly)["rho = 1"]
    assert trust.max() > 0.95 > 0.05 > trust.iloc[-1]
    for seen, level in (plain, 1), (sly, 3):
        assert infer_goal(seen, level=[1, 3], beta=8).level.iloc[-1].idxmax() == level


def test_the_minds_of_a_world_file_are_those_that_its_scene_is_played_and_read_with(tmp_path):
    path = tmp_path / "world.toml"
    path.write_text(
        "agents = 4\n[groups.all]\nshare = 1\n"
        f'[scenes.cut]\nmap = """{SHORT_CUT.map}"""\nturns = "alternating"\n'
        "time_limit = 11\nsolid = false\nactor.move_cost = 0.5\npartner.beta = 8\n"
        "minds = { level = 3, partner_level = 2 }\n"
    )
    seen = play(load_world(path).scenes["cut"], rho=-1, beta=50)
    assert seen.states == play(SHORT_CUT, rho=-1, level=3, beta=50).states
    assert list(infer_goal(seen).level.columns) == [3]
