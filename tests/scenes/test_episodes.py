"""Tables of episodes in a scene, a game or a PettingZoo environment, read as logs."""

import itertools
import random

import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Discrete
from gymnasium.utils import EzPickle
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import parallel_to_aec

import socialtom as st
from socialtom import scenes
from socialtom.games.social import partner_log_policy

MAP = ". . . S\np . # .\n. a . ."
SCENE = scenes.Scene(map=MAP, partner={"fails": 0.4})
RHO = {("ana", "ben"): 0.9, ("ben", "ana"): -0.9}
ROLES = {"actor": "a", "partner": "p"}
ACTIONS = ["actor_action", "partner_action"]
CELLS = ["actor_row", "actor_column", "partner_row", "partner_column"]


class Two(ParallelEnv):
    """Subclasses give `begin`, and `move`, which returns the two rewards and whether it is over."""

    possible_agents, metadata, render_mode = ("a", "p"), {"is_parallelizable": True}, None
    n_actions, limit = 2, 30

    def action_space(self, agent):
        return Discrete(self.n_actions)

    def observation_space(self, agent):
        return Discrete(1)

    def state(self):
        return np.array([self.at])

    def begin(self):
        return 0

    def reset(self, seed=None, options=None):
        self.rng, self.agents, self.clock = np.random.default_rng(seed), ["a", "p"], 0
        self.at = self.begin()
        return self.each(0), self.each({})

    def step(self, actions):
        self.clock += 1
        *paid, over = self.move(actions["a"], actions["p"])
        late = self.clock == self.limit
        self.agents = [] if over or late else self.agents
        paid = dict(zip("ap", paid, strict=True))
        return self.each(0), paid, self.each(over), self.each(late), self.each({})

    def each(self, value):
        return dict.fromkeys("ap", value)


class Wrapped(Two):
    n_actions, tables = 5, None

    def move(self, actor, partner):
        ways = self.tables.transitions
        entries = np.arange(len(ways.successor))[ways.entries(self.at)]
        entries = entries[((actor, partner) == ways.action[:, entries].T).all(axis=1)]
        entry = entries[np.searchsorted(ways.probability[entries].cumsum(), self.rng.random())]
        self.at = ways.successor[entry]
        paid = self.tables.actor_reward[0, entry], self.tables.partner_reward[0, entry]
        return *paid, self.tables.over[0, self.at]


class Ladder(Two):
    """The partner climbs with a chance of 0.3, or of 0.9 if the actor holds the ladder."""

    def draw(self):
        return self.rng.random()

    def move(self, actor, partner):
        self.at += int(partner and self.draw() < (0.9 if actor else 0.3))
        return -0.2 * actor, 5.0 if self.at == 3 else -1.0, self.at == 3


def ladder_table(make_env=Ladder, seeds=range(4), script=lambda env: 0):
    env, rows = make_env(), []
    for seed in seeds:
        env.reset(seed=seed)
        while env.agents:
            rows.append((seed, env.clock, "ana", "ben", seed, action := script(env), 1))
            rows[-1] += (env.step({"a": action, "p": 1})[1]["p"],)
    names = ["episode", "step", "actor", "partner", "seed", *ACTIONS, "partner_reward"]
    return pd.DataFrame(rows, columns=names)


def scene_table(scene, n_episodes=4):
    rows = []
    for ((actor, partner), rho), episode in itertools.product(RHO.items(), range(n_episodes)):
        played = scenes.play(scene, rho=rho, beta=4, steps=8, seed=episode)
        for step, frame in enumerate(played.frames):
            actions = (*played.actions, (None, None))[step]
            rows.append((episode, step, actor, partner, *actions, *frame.actor, *frame.partner))
    return pd.DataFrame(rows, columns=["episode", "step", "actor", "partner", *ACTIONS, *CELLS])


@pytest.fixture(scope="module")
def table():
    return scene_table(SCENE)


@pytest.fixture(scope="module")
def ladder():
    return scenes.from_pettingzoo(Ladder, **ROLES)


def test_the_log_gives_the_posterior_that_the_trajectories_give_one_by_one(table):
    log = scenes.read_episodes(table, SCENE)
    found = st.infer(log, beta=4, rho="-1:1:21", prior="uniform")
    for posterior, rho in zip(found.posterior, RHO.values(), strict=True):
        product = np.ones(21)
        for seed in range(4):
            played = scenes.play(SCENE, rho=rho, beta=4, steps=8, seed=seed)
            alone = scenes.infer_goal(played, beta=4, bystander=False, actions_seen=True)
            product *= alone.rho.iloc[-1].to_numpy()
        assert posterior == pytest.approx(product / product.sum(), abs=1e-4)
    assert log.notes == log.limits == ()


def test_positions_alone_give_the_same_states_and_verdicts():
    table = scene_table(SCENE, 8)
    full, bare = (scenes.read_episodes(t, SCENE) for t in (table, table.drop(columns=ACTIONS)))
    assert bare.table()["state"] == full.table()["state"]
    for log in bare, full:
        assert st.infer(log).edges.verdict.tolist() == ["helps", "hinders"]


@pytest.mark.parametrize(
    "scene",
    [
        scenes.Scene(map="p . o . S\n. a . . .", turns="alternating"),
        scenes.Scene(map=MAP, minds={"partner_level": 2, "level": 3}),
    ],
)
def test_actions_alone_serve_where_nothing_is_random(scene):
    table = scene_table(scene, 2)
    full, bare = (scenes.read_episodes(t, scene) for t in (table, table.drop(columns=CELLS)))
    assert bare.table() == full.table()
    assert st.infer(bare).edges.n.sum() == len(bare.table())


def test_the_partners_goal_is_read_from_its_moves_or_from_the_table():
    scene = scenes.Scene(map="F . . p . . T\n. . . a . . .")
    table = pd.DataFrame({"episode": 1, "step": [1, 2], "actor": "ana", "partner": "ben"})
    table = table.assign(actor_action="stay", partner_action="Right")
    assert scenes.read_episodes(table, scene).table()["state"][0][0].as_py() == 1
    told = scenes.read_episodes(table.assign(partner_goal="F"), scene)
    assert told.table()["state"][0][0].as_py() == 0
    with pytest.warns(st.InferenceWarning, match="In 1 of 1 episodes, no goal"):
        scenes.read_episodes(table.assign(partner_action="stay"), scene)


def test_a_scene_wrapped_as_an_environment_gives_the_same_posterior(monkeypatch):
    monkeypatch.setattr(Wrapped, "tables", tables := scenes.tabulate(SCENE))
    game = scenes.from_pettingzoo(Wrapped, **ROLES, samples=5)
    env, rng, rows = Wrapped(), np.random.default_rng(0), []
    for seed, (actor, partner) in enumerate(list(RHO) * 3):
        env.reset(seed=seed)
        while env.agents and env.clock < 6:
            frame, (a, p) = SCENE.frame(tables.transitions.states[env.at]), rng.integers(5, size=2)
            rows.append((seed, env.clock, actor, partner, seed, a, p, *frame.actor, *frame.partner))
            env.step({"a": a, "p": p})
    names = ["episode", "step", "actor", "partner", "seed", *ACTIONS, *CELLS]
    table = pd.DataFrame(rows, columns=names)
    for policy in ("planned", "learned"):
        logs = (scenes.read_episodes(table, each, partner_policy=policy) for each in (SCENE, game))
        own, wrapped = (st.infer(log, beta=1, rho="-1:1:21").posterior for log in logs)
        assert own.max() > 0.1
        assert wrapped == pytest.approx(own, abs=1e-4)


def test_scripted_helpers_and_hinderers_get_their_verdicts(run_experiment):
    ties = pd.read_csv(run_experiment("scripted_keepers", "--quick") / "ties.csv")
    social = ties.script.isin(["helps", "hinders"])
    assert (ties.verdict == ties.script)[social].mean() >= 0.9
    assert ties.verdict[~social].isin(["indifferent", "unknown"]).mean() >= 0.9


@pytest.mark.parametrize("kind", ["scene", "environment"])
def test_a_fit_opens_with_no_game_and_gives_the_same_posterior(kind, table, ladder, tmp_path):
    table, game = (table, SCENE) if kind == "scene" else (ladder_table(), ladder)
    log = scenes.read_episodes(table, game, partner_policy="learned")
    found = st.infer(log, tmp_path / "fit", beta=2, draw=False)
    opened = st.open_fit(tmp_path / "fit")
    assert not opened.unfitted
    assert st.infer(opened, beta=2).posterior == pytest.approx(found.posterior)


def test_the_cues_are_trained_on_the_logs_own_states(table):
    edges = st.infer(scenes.read_episodes(table, SCENE), observer="cues").edges
    assert edges.rho_mean[0] > edges.rho_mean[1] + 0.3


def test_witnesses_are_logged(table):
    log = scenes.read_episodes(table.assign(witnesses="cy|dee"), SCENE)
    assert log.seen_by("dee").table() == log.table()


def test_a_learned_partner_does_what_partners_did(ladder):
    rows = {"episode": 0, "step": range(20), "actor": "ana", "partner": "ben", "seed": 0}
    idle = pd.DataFrame(rows).assign(actor_action=0, partner_action=0)
    log = scenes.read_episodes(idle, ladder)
    assert "learned from the episodes" in log.notes[0]
    assert np.exp(partner_log_policy(ladder, 0)[0, 0]) < 0.2
    learned = partner_log_policy(log.episodes["game"].tables, 0)
    assert np.exp(learned[0, 0]) == pytest.approx(20.5 / 21, abs=1e-3)


class Rebuilt(Ladder, EzPickle):
    def __init__(self):
        EzPickle.__init__(self)


class Global(Ladder):
    def draw(self):
        return random.random()


@pytest.mark.parametrize("make_env", [Ladder, Rebuilt, Global, lambda: parallel_to_aec(Ladder())])
def test_the_chances_and_rewards_are_the_environments(make_env):
    before = random.getstate()
    game = scenes.from_pettingzoo(make_env, **ROLES, samples=10).game
    assert random.getstate() == before
    assert [each.seen for each in game.situations] == [(0,), (1,), (2,), (3,)]
    assert game.step((2,), "0", "1") == {(2,): 0.7, (3,): 0.3}
    assert game.step((1,), "1", "1") == {(1,): 0.1, (2,): 0.9}
    assert game.rewards((2,), "1", "1", (3,), "goal") == pytest.approx((-0.2, 5))
    assert [game.is_over((k,)) for k in range(4)] == [False, False, False, True]


def test_an_outcome_that_sampling_missed_is_taken_from_the_episodes():
    class Falls(Ladder):
        def move(self, actor, partner):
            if self.rng.random() > 0.97 and self.at == 1:
                self.at = -1
                return 0.0, -1.0, False
            return super().move(actor, partner)

    game = scenes.from_pettingzoo(Falls, **ROLES, samples=1)
    known = len(game.game.situations)
    log = scenes.read_episodes(ladder_table(Falls, range(30)), game)
    assert log.episodes["game"].tables.transitions.n_states == 5 > known
    assert len(game.game.situations) == known


def test_a_masked_action_is_not_on_offer():
    class Masked(Ladder):
        def each(self, value):
            mask = {"action_mask": np.array([self.at != 1, 1], np.int8)}
            return super().each(mask if value == {} else value)

    game = scenes.from_pettingzoo(Masked, **ROLES, samples=10)
    assert game.transitions.allowed[0][:2].tolist() == [[True, True], [False, True]]
    with pytest.raises(st.InputError, match=r'"actor_action": "0" is masked'):
        scenes.read_episodes(ladder_table().drop(columns="partner_reward"), game)


class Turns(AECEnv):
    """The actor opens a door or leaves it, and then the partner may try it for 5."""

    possible_agents = ("a", "p")
    action_space, n_actions, each = Two.action_space, 2, Two.each

    def __init__(self):
        self.metadata = {}

    def observe(self, agent):
        return 0

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.open = ["a", "p"], "a", 0
        self.rewards, self._cumulative_rewards = self.each(0), self.each(0)
        self.terminations, self.truncations = self.each(False), self.each(False)
        self.infos = self.each({})

    def step(self, action):
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
        elif self.agent_selection == "a":
            self.open, self.agent_selection = action, "p"
        else:
            self.rewards["p"], self.terminations = 5 * self.open * action, self.each(True)


def test_an_environment_in_turns_has_one_mover_a_step():
    game = scenes.from_pettingzoo(Turns, **ROLES, state=lambda env: env.open, actor_costs=[1, 2])
    table = pd.DataFrame({"episode": 0, "step": [0, 1], "actor": "ana", "partner": "ben"})
    table = table.assign(seed=0, actor_action=[1, None], partner_action=[None, 1])
    log = scenes.read_episodes(table, game)
    assert log.name == "1 episode in Turns"
    (state,) = log.table()["state"].to_pylist()
    tried = 1 / (1 + np.exp(-2 * 5))
    values = log.episodes["game"].values([tuple(state)], np.array([1.0]))
    assert values.ravel() == pytest.approx([-1, -2 + 0.99 * 5 * tried], abs=1e-4)
    with pytest.raises(st.InputError, match=r'row 1, column "partner_action".*other\'s turn'):
        scenes.read_episodes(table.fillna(1), game)


def test_scripts_are_read_in_an_environment_that_is_played_in_turns(run_experiment):
    ties = pd.read_csv(run_experiment("scripted_elsewhere", "--quick") / "ties.csv")
    social = ties[ties.script.isin(["helps", "hinders"])]
    assert (social.verdict == social.script).mean() >= 0.9
    idle = ties[ties.script == "idle"]
    assert set(zip(idle.verdict, idle.reason, strict=True)) == {("unknown", "another motive")}


def ladder_paying(own_reward):
    class Repaid(Ladder):
        def move(self, actor, partner):
            own, theirs, over = super().move(actor, partner)
            return own_reward(own, theirs, over), theirs, over

    return scenes.from_pettingzoo(Repaid, **ROLES, samples=10)


@pytest.mark.parametrize("action", [0, 1])
def test_one_free_action_throughout_may_be_a_habit(action):
    table = ladder_table(seeds=range(12), script=lambda env: action)
    found = st.infer(scenes.read_episodes(table, ladder_paying(lambda *paid: 0.0)))
    (tie,) = found.edges.itertuples()
    assert tie.rho_low > 0 if action else tie.rho_high < 0
    assert (tie.verdict, tie.reason) == ("unknown", "another motive")
    assert any(limit.startswith("1 tie has no verdict, since a habit") for limit in found.limits)


class Crank(Two):
    """Action 0 turns a wheel up, 1 turns it down and 2 leaves it. The partner likes it high."""

    n_actions, limit = 3, 6

    def begin(self):
        return 2

    def move(self, actor, partner):
        self.at = min(max(self.at + [1, -1, 0][actor], 0), 4)
        return 0.0, float(self.at), False


class Flipped(Crank):
    def move(self, actor, partner):
        return super().move([2, 0, 1][actor], partner)


def test_to_keep_to_an_action_that_only_helps_or_harms_is_conduct_but_idling_is_not():
    def verdicts(make_env):
        game = scenes.from_pettingzoo(make_env, **ROLES)
        tables = [
            ladder_table(make_env, range(6), lambda env, k=k: k).assign(actor=f"a{k}")
            for k in range(3)
        ]
        return st.infer(scenes.read_episodes(pd.concat(tables), game)).edges.verdict.tolist()

    assert verdicts(Flipped) == ["unknown", "helps", "hinders"]
    # The first action is always allowed to be doing nothing.
    assert verdicts(Crank) == ["unknown", "hinders", "unknown"]


@pytest.mark.parametrize(
    "own_reward",
    [
        lambda own, theirs, over: own + theirs,
        lambda own, theirs, over: own - 0.5 * theirs,
        lambda own, theirs, over: own + 3 * over - 1,
    ],
)
def test_a_share_in_the_partners_reward_is_left_out(own_reward, ladder):
    table, game = ladder_table(seeds=range(12), script=lambda env: 1), ladder_paying(own_reward)
    plain, shared = (st.infer(scenes.read_episodes(table, each)) for each in (ladder, game))
    assert shared.posterior == pytest.approx(plain.posterior, abs=1e-4)
    assert shared.edges.verdict.item() == "helps"
    assert "was left out" in shared.limits[0]
    assert shared.limits[1:] == plain.limits
    kept = scenes.read_episodes(table, game, actor_rewards="all").episodes["game"].tables
    assert (kept.actor_reward == game.actor_reward).all()


def test_the_solvers_error_does_not_pick_the_selfish_choice():
    game = ladder_paying(lambda own, theirs, over: theirs)
    settings = st.infer(scenes.read_episodes(ladder_table(), game)).settings
    assert settings["could_help"]
    assert settings["could_hinder"]


def test_doubts_and_habits_reach_the_top_of_a_report_and_a_stored_fit(tmp_path):
    log = scenes.read_episodes(ladder_table(seeds=range(12)), ladder_paying(lambda *paid: 0.0))
    found = st.infer(log, tmp_path / "fit", draw=False)
    assert found.limits[0].startswith("No action changes")
    assert found.limits[0] not in found.notes
    again = st.infer(st.open_fit(tmp_path / "fit"))
    assert again.limits == found.limits
    assert again.edges.reason.item() == "another motive"


def test_a_hidden_order_that_changes_no_chance_is_not_refused():
    class Mirrored(Ladder):
        def begin(self):
            self.flipped = self.rng.integers(2)
            return 0

        def draw(self):
            return abs(self.flipped - self.rng.random())

    game = scenes.from_pettingzoo(Mirrored, **ROLES, samples=10).game
    assert game.step((0,), "0", "1") == {(0,): 0.7, (1,): 0.3}


@pytest.mark.parametrize(
    ("rewards", "doubt"),
    [
        (lambda env, own, theirs: (0.0, theirs), "No action changes the actor's own rewards"),
        (lambda env, own, theirs: (own + env.at, theirs), "depend on how the game goes"),
        (lambda env, own, theirs: (100 * own, theirs), "helping the partner is never worth"),
        (lambda env, own, theirs: (own, theirs - 9 * (env.clock == 4)), "when time runs out"),
    ],
)
def test_rewards_that_would_mislead_are_warned_of(rewards, doubt):
    class Repaid(Ladder):
        limit = 4

        def move(self, actor, partner):
            *paid, over = super().move(actor, partner)
            return *rewards(self, *paid), over

    game = scenes.from_pettingzoo(Repaid, **ROLES, samples=10)
    with pytest.warns(st.InferenceWarning, match=doubt) as caught:
        scenes.read_episodes(ladder_table(Repaid), game)
    assert len(caught) == 1


class Drifts(Ladder):
    def state(self):
        return self.rng.random(2)


class Hidden(Two):
    def move(self, actor, partner):
        return 0.0, float(self.clock > 2), False


class HidesItsWind(Ladder):
    def begin(self):
        self.wind = self.rng.choice([0, 0.8])
        return 0

    def draw(self):
        return self.rng.random() + self.wind


class PaysAtTheBell(Two):
    def move(self, actor, partner):
        self.at = actor
        return 0.0, self.at * (self.clock == self.limit), False


class Continuous(Ladder):
    def action_space(self, agent):
        return Box(0, 1)


@pytest.mark.parametrize(
    ("make_env", "given", "message"),
    [
        (Drifts, {"max_states": 500}, "more states than the limit of 500"),
        (Hidden, {}, "the state leaves out something"),
        (Continuous, {}, "must be Discrete"),
        (HidesItsWind, {"samples": 5}, "the state leaves out something.*more often"),
        (PaysAtTheBell, {}, 'no step pays "p" anything.*count of steps'),
        (dict, {}, "must give a ParallelEnv or an AECEnv"),
        (Ladder, {"actor_costs": [1]}, "actor_costs: give a list of 2 numbers"),
        (Ladder, {"discount": "high"}, "discount must be"),
        (Ladder(), {}, "give a function"),
        (Ladder, {"actor": "b"}, 'no agent "b"'),
        (Ladder, {"state": ParallelEnv.state}, "Give state="),
        (Ladder, {"state": lambda env: env}, "must be made of numbers"),
        (Ladder, {"samples": 0}, "samples: give a whole number"),
        (Ladder, {"discount": 2}, "discount must be"),
    ],
)
def test_an_environment_that_cannot_be_learned_is_refused(make_env, given, message):
    with pytest.raises(st.InputError, match=message):
        scenes.from_pettingzoo(make_env, **ROLES | given)


def changed(row, **cells):
    def change(table):
        table = table.astype(object)
        table.loc[row, list(cells)] = list(cells.values())
        return table

    return change


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            changed(1, partner_row=2, partner_column=3),
            r"line 3: the partner cannot go from \(1, 0\)",
        ),
        (changed(0, actor_row=0), r"line 2: the game does not start with the actor at \(0, 1\)"),
        (changed(2, actor_row=7), r'line 4, column "actor_row": "7" is off the map'),
        (changed(2, actor_action="lfet"), r'line 4.*no action "lfet". Did you mean "left"'),
        (changed(2, step=1), "line 4.*already has a step 1, on line 3"),
        (changed(2, partner="ana"), "line 4.*is also the actor"),
        (lambda table: table.drop(index=2), "line 4.*has no step 2"),
        (lambda table: table.drop(columns=CELLS), "Add the columns partner_row and partner_column"),
        (lambda table: table.drop(columns=CELLS + ACTIONS), "needs the columns actor_action"),
    ],
)
def test_a_bad_table_of_a_scene_is_refused_by_its_line(spoil, message, table, tmp_path):
    spoil(table).to_csv(tmp_path / "moves.csv", index=False)
    with pytest.raises(st.InputError, match=message):
        scenes.read_episodes(tmp_path / "moves.csv", SCENE)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (changed(1, seed=9), 'line 3, column "seed": "9" differs from "0"'),
        (changed(1, actor_action=2), 'line 3.*no action "2"'),
        (changed(1, partner_action=None), "line 3.*needs an action"),
        (lambda table: table.assign(seed=table.seed + 1), r"line \d+.*played with this seed"),
        (lambda table: table.drop(columns="seed"), 'no column "seed"'),
    ],
)
def test_a_bad_table_of_an_environment_is_refused_by_its_line(spoil, message, ladder, tmp_path):
    spoil(ladder_table()).to_csv(tmp_path / "moves.csv", index=False)
    with pytest.raises(st.InputError, match=message):
        scenes.read_episodes(tmp_path / "moves.csv", ladder)


def test_an_environment_that_ignores_its_seed_is_refused():
    game = scenes.from_pettingzoo(Global, **ROLES, samples=10)
    with pytest.raises(st.InputError, match="does not reproduce the episode"):
        scenes.read_episodes(ladder_table(), game)
