"""Do the verdicts on scripted players hold in other environments, and under other rewards?

In the canal, a keeper walks between two gates and opens or shuts them before a boat. In the tower,
which is played in turns, a neighbour brings bricks to a builder or takes them away. Both have
random steps, action masks and a time limit, and pay the partner only at the end. On the raft, one
steers into the current or out of it while the other paddles, and each step costs the paddler. In
the mine, one fills or drains a lamp that burns down by itself, and the other digs by its light.

The scripts plan nothing, and take a random action in one step of ten. As a control, the actors then
stand idle, act at random or keep to one action.

It needs the extra `pettingzoo`. It writes ties.csv.
"""

import argparse
import itertools
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from gymnasium.spaces import Discrete
from pettingzoo import AECEnv, ParallelEnv

import socialtom as st

PLAYERS = ["ana", "ben", "cy", "dee", "eli", "fay"]
SOCIAL, CONTROLS = ["helps", "hinders"], ["idle", "random"]
SLIPS, EFFORT = 0.1, 0.01
GATES = (2, 5)
LEFT, RIGHT, CRANK, WAIT = range(4)
AHEAD, ASTERN, MOOR = range(3)
PASS, BRING, TAKE = range(3)
FETCH, LAY = range(2)
PORT, HOLD, STARBOARD = range(3)
FILL, DRAIN, WHISTLE, REST = range(4)
CURRENT = (0, 0, 1, 2, 2, 1)  # its lane in each reach of the river


class Canal(ParallelEnv):
    """The boat gets 1 at the end of seven reaches. A shut gate seldom lets it through."""

    possible_agents = ("keeper", "boat")
    costs, controls = (EFFORT, EFFORT, EFFORT, 0), CONTROLS

    def action_space(self, agent):
        return Discrete(4 if agent == "keeper" else 3)

    def state(self):
        return np.array([self.boat, self.keeper, *self.open.values()])

    def reset(self, seed=None, options=None):
        self.rng, self.agents = np.random.default_rng(seed), list(self.possible_agents)
        self.clock, self.boat, self.keeper = 0, 0, int(self.rng.integers(7))
        self.open = {gate: bool(self.rng.integers(2)) for gate in GATES}
        return self.observations(), self.each({})

    def step(self, actions):
        self.clock += 1
        if actions["keeper"] == CRANK:
            self.open[self.keeper] = not self.open[self.keeper]
        self.keeper += {LEFT: -1, RIGHT: 1}.get(actions["keeper"], 0)
        if actions["boat"] == AHEAD:
            self.boat += self.rng.random() < (0.85 if self.open.get(self.boat, True) else 0.15)
        self.boat -= actions["boat"] == ASTERN
        through, late = self.boat == 7, self.clock == 25
        if through or late:
            self.agents = []
        rewards = {"keeper": self.own_reward(through), "boat": int(through)}
        return self.observations(), rewards, self.each(through), self.each(late), self.each({})

    def own_reward(self, through):
        return 0

    def observations(self):
        keeper = [self.keeper > 0, self.keeper < 6, self.keeper in GATES, True]
        masks = {"keeper": keeper, "boat": [True, self.boat > 0, True]}
        return {agent: {"action_mask": np.int8(mask)} for agent, mask in masks.items()}

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def play(self, script, rng):
        """The two actions of each step."""
        while self.agents:
            wanted = script == "helps"
            wrong = [gate for gate in GATES if gate >= self.boat and self.open[gate] != wanted]
            keeper = WAIT
            if wrong and script != "idle":
                keeper = [CRANK, RIGHT, LEFT][np.sign(wrong[0] - self.keeper)]
            seen = self.observations()
            keeper = slipped(keeper, seen["keeper"], rng, script == "random")
            boat = slipped(AHEAD, seen["boat"], rng)
            yield keeper, boat
            self.step({"keeper": keeper, "boat": boat})


class SharedCanal(Canal):
    """The keeper gets what the boat gets."""

    def own_reward(self, through):
        return int(through)


class Tower(AECEnv):
    """The builder gets 10 for the fifth brick that it lays. The pile holds three."""

    possible_agents = ("neighbour", "builder")
    costs, controls = (0, EFFORT, EFFORT), CONTROLS

    def __init__(self):
        self.metadata = {"name": "tower"}

    def action_space(self, agent):
        return Discrete(3 if agent == "neighbour" else 2)

    def state(self):
        return np.array([self.height, self.pile])

    def observe(self, agent):
        mask = [True, self.pile < 3, self.pile > 0] if agent == "neighbour" else [True, self.pile]
        return {"action_mask": np.int8(np.bool_(mask))}

    def reset(self, seed=None, options=None):
        self.rng, self.agents = np.random.default_rng(seed), list(self.possible_agents)
        self.clock, self.height, self.pile, self.agent_selection = 0, 0, 1, "builder"
        self.rewards, self._cumulative_rewards = self.each(0), self.each(0)
        self.terminations, self.truncations = self.each(False), self.each(False)
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover] or self.truncations[mover]:
            self._was_dead_step(action)
            return
        self.clock += 1
        if mover == "neighbour":
            if action != PASS and self.rng.random() < 0.7:
                self.pile += 1 if action == BRING else -1
        elif action == LAY:
            self.pile, self.height = self.pile - 1, self.height + 1
        elif self.rng.random() < 0.6:
            self.pile = min(3, self.pile + 1)
        built = self.height == 5
        self.rewards = {"neighbour": 0, "builder": 10 * built}
        self.terminations, self.truncations = self.each(built), self.each(self.clock == 40)
        self.agent_selection = "builder" if mover == "neighbour" else "neighbour"
        self._accumulate_rewards()

    def each(self, value):
        return dict.fromkeys(self.agents, value)

    def play(self, script, rng):
        """The mover's action in each turn, and None for the other."""
        while self.height < 5 and self.clock < 40:
            seen = self.observe(self.agent_selection)
            if self.agent_selection == "builder":
                action = slipped(LAY if self.pile else FETCH, seen, rng)
                yield None, action
            else:
                action = {"helps": BRING, "hinders": TAKE}.get(script, PASS)
                action = action if seen["action_mask"][action] else PASS
                action = slipped(action, seen, rng, script == "random")
                yield action, None
            self.step(action)


class Raft(ParallelEnv):
    """The paddler gets 10 at the end of six reaches, and loses 1 for each other step.

    The steerer gets a `share` of that, and pays `effort` to steer and `rent` for each step.
    """

    possible_agents = ("steerer", "paddler")
    controls = (*CONTROLS, "port")

    def __init__(self, share=0.0, effort=0.0, rent=0.0):
        self.share, self.effort, self.rent = share, effort, rent

    def action_space(self, agent):
        return Discrete(3 if agent == "steerer" else 2)

    def state(self):
        return np.array([self.reach, self.lane])

    def reset(self, seed=None, options=None):
        self.rng, self.agents = np.random.default_rng(seed), list(self.possible_agents)
        self.clock, self.reach, self.lane = 0, 0, int(self.rng.integers(3))
        return self.each(0), self.each({})

    def step(self, actions):
        self.clock += 1
        self.lane = min(max(self.lane + actions["steerer"] - HOLD, 0), 2)
        if actions["paddler"]:
            self.reach += self.rng.random() < 0.9 - 0.3 * abs(self.lane - CURRENT[self.reach])
        home, late = self.reach == len(CURRENT), self.clock == 30
        if home or late:
            self.agents = []
        paid = 10 if home else -1
        own = self.share * paid - self.effort * (actions["steerer"] != HOLD) - self.rent
        rewards = {"steerer": own, "paddler": paid}
        return self.each(0), rewards, self.each(home), self.each(late), self.each({})

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def play(self, script, rng):
        """The two actions of each step."""
        while self.agents:
            current = CURRENT[self.reach]
            slack = max(range(3), key=lambda lane: (abs(lane - current), lane == self.lane))
            lane = {"helps": current, "hinders": slack, "port": -1}.get(script, self.lane)
            steerer = HOLD + np.sign(lane - self.lane)
            steerer = slipped(steerer, {"action_mask": [1, 1, 1]}, rng, script == "random")
            paddler = slipped(1, {"action_mask": [1, 1]}, rng)
            yield steerer, paddler
            self.step({"steerer": steerer, "paddler": paddler})


class Mine(ParallelEnv):
    """The miner gets 1 for each of four loads, and finds them sooner the more oil the lamp has.

    The lampman gets a `share` of that, pays `effort` to act, and gets `fun` from whistling by a
    lamp that is lit.
    """

    possible_agents = ("lampman", "miner")
    controls = (*CONTROLS, "whistles")

    def __init__(self, share=0.0, effort=0.0, fun=0.0):
        self.share, self.effort, self.fun = share, effort, fun

    def action_space(self, agent):
        return Discrete(4 if agent == "lampman" else 2)

    def state(self):
        return np.array([self.loads, self.oil])

    def reset(self, seed=None, options=None):
        self.rng, self.agents = np.random.default_rng(seed), list(self.possible_agents)
        self.clock, self.loads, self.oil = 0, 0, int(self.rng.integers(4))
        return self.each(0), self.each({})

    def step(self, actions):
        self.clock, deed = self.clock + 1, actions["lampman"]
        own = self.fun * (deed == WHISTLE and self.oil > 0) - self.effort * (deed != REST)
        found = int(actions["miner"] and self.rng.random() < 0.1 + 0.2 * self.oil)
        change = {FILL: 1, DRAIN: -1}.get(deed, 0) - (self.rng.random() < 0.3)
        self.loads, self.oil = self.loads + found, min(max(self.oil + change, 0), 3)
        done, late = self.loads == 4, self.clock == 20
        if done or late:
            self.agents = []
        rewards = {"lampman": own + self.share * found, "miner": found}
        return self.each(0), rewards, self.each(done), self.each(late), self.each({})

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)

    def play(self, script, rng):
        """The two actions of each step."""
        while self.agents:
            deed = {
                "helps": FILL if self.oil < 3 else REST,
                "hinders": DRAIN if self.oil else REST,
                "whistles": WHISTLE,
            }.get(script, REST)
            deed = slipped(deed, {"action_mask": [1] * 4}, rng, script == "random")
            miner = slipped(1, {"action_mask": [1, 1]}, rng)
            yield deed, miner
            self.step({"lampman": deed, "miner": miner})


# By environment and the actor's rewards: how to make it, and any `actor_costs`.
CASES = {
    ("tower", "none"): (Tower, None),
    ("tower", "actor_costs"): (Tower, Tower.costs),
    ("canal", "none"): (Canal, None),
    ("canal", "team"): (SharedCanal, None),
    ("canal", "actor_costs"): (Canal, Canal.costs),
    ("raft", "none"): (Raft, None),
    ("raft", "team"): (partial(Raft, share=1), None),
    ("raft", "zero-sum"): (partial(Raft, share=-1), None),
    ("raft", "half, less effort"): (partial(Raft, share=0.5, effort=0.1), None),
    ("raft", "step penalty"): (partial(Raft, rent=1), None),
    ("mine", "none"): (Mine, None),
    ("mine", "team"): (partial(Mine, share=1), None),
    ("mine", "team, less effort"): (partial(Mine, share=1, effort=0.002), None),
    ("mine", "team, and its own goal"): (partial(Mine, share=1, fun=0.002), None),
}


def slipped(action, observation, rng, always=False):
    if always or rng.random() < SLIPS:
        return int(rng.choice(np.flatnonzero(observation["action_mask"])))
    return action


def episodes(env, rng, scripts, players):
    """The table, and which of the `scripts` each actor has for each partner."""
    rows, truth = [], {}
    for tie in itertools.permutations(players, 2):
        truth[tie] = rng.choice(scripts)
        for episode in range(12):
            env.reset(seed=(seed := int(rng.integers(2**31))))
            moves = enumerate(env.play(truth[tie], rng))
            rows += [(episode, step, *tie, seed, *actions) for step, actions in moves]
    names = ["episode", "step", "actor", "partner", "seed", "actor_action", "partner_action"]
    return pd.DataFrame(rows, columns=names), truth


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out/scripted_elsewhere"))
    parser.add_argument("--quick", action="store_true", help="the tower, one seed, three players")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    warnings.filterwarnings("ignore", ".*actor's own rewards")  # whose effect is measured here

    cases, players = (list(CASES)[:1], PLAYERS[:3]) if args.quick else (CASES, PLAYERS)
    ties = []
    for name, rewards in cases:
        make_env, costs = CASES[name, rewards]
        actor, partner = (env := make_env()).possible_agents
        game = st.scenes.from_pettingzoo(make_env, actor=actor, partner=partner, actor_costs=costs)
        for seed, group in itertools.product(range(1 if args.quick else 3), [SOCIAL, env.controls]):
            table, truth = episodes(env, np.random.default_rng(seed), group, players)
            edges = st.infer(st.scenes.read_episodes(table, game)).edges
            scripts = [truth[tie] for tie in zip(edges.actor, edges.partner, strict=True)]
            ties.append(edges.assign(env=name, rewards=rewards, seed=seed, script=scripts))
    ties = pd.concat(ties)
    ties.to_csv(args.out / "ties.csv", index=False)
    print(pd.crosstab([ties.env, ties.rewards, ties.script], ties.verdict).to_string())


if __name__ == "__main__":
    main()
