"""Are scripted helpers and hinderers in a PettingZoo environment told apart?

A walker crosses a yard to its home. A keeper can hold a gate open by standing on a plate, which
gives the walker a short cut, or can stand in its way. Six players take both parts. As keeper, each
helps some walkers and hinders the others, by a script that plans nothing and sometimes slips.
As a control, they then ignore the walkers: they stand still, walk to a corner or move at random.

It needs the extra `pettingzoo`. It writes ties.csv, and the first seed's episodes and results.
"""

import argparse
import itertools
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from gymnasium.spaces import Discrete
from pettingzoo import ParallelEnv

import socialtom as st

YARD = ["...#.", "...G.", "P..#.", "....."]
PLATE, GATE, GAP, HOME = (2, 0), (1, 3), (3, 3), (0, 4)
POSTS = {"helps": PLATE, "hinders": GAP, "corner": (3, 0)}
GROUPS = {"social": ["helps", "hinders"], "control": ["still", "corner", "random"]}
MOVES = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]
# How often each player's keeper takes a random action.
PLAYERS = {"ana": 0.0, "ben": 0.05, "cy": 0.1, "dee": 0.15, "eli": 0.2, "fay": 0.3}


def moved(cell, action, gate_open):
    row, column = cell[0] + MOVES[action][0], cell[1] + MOVES[action][1]
    inside = 0 <= row < len(YARD) and 0 <= column < len(YARD[0])
    return (
        (row, column) if inside and YARD[row][column] not in ("#" if gate_open else "#G") else cell
    )


class Yard(ParallelEnv):
    """One in five of the walker's moves fails. An episode is cut short after 25 steps."""

    possible_agents = ("keeper", "walker")

    def action_space(self, agent):
        return Discrete(len(MOVES))

    def state(self):
        return np.array([*self.keeper, *self.walker])

    def reset(self, seed=None, options=None):
        self.rng, self.agents, self.clock = (
            np.random.default_rng(seed),
            list(self.possible_agents),
            0,
        )
        self.keeper = [(2, 1), (3, 1), (2, 2)][self.rng.integers(3)]
        self.walker = [(0, 0), (0, 1), (1, 0)][self.rng.integers(3)]
        return self.each(self.state()), self.each({})

    def step(self, actions):
        self.clock += 1
        if (cell := moved(self.keeper, actions["keeper"], False)) != self.walker:
            self.keeper = cell
        cell = moved(self.walker, actions["walker"], self.keeper == PLATE)
        if cell not in (self.keeper, self.walker) and self.rng.random() >= 0.2:
            self.walker = cell
        home, late = self.walker == HOME, self.clock == 25
        rewards = {"keeper": -0.2 * (actions["keeper"] != 0), "walker": 10.0 if home else -1.0}
        if home or late:
            self.agents = []
        return self.each(self.state()), rewards, self.each(home), self.each(late), self.each({})

    def each(self, value):
        return dict.fromkeys(self.possible_agents, value)


def toward(cell, target, gate_open=False):
    """The first move of a shortest way."""
    queue, seen = [(cell, 0)], {cell}
    for here, first in queue:
        if here == target:
            return first
        for action in range(1, len(MOVES)):
            if (there := moved(here, action, gate_open)) not in seen:
                seen.add(there)
                queue.append((there, first or action))
    return 0


def play(rng, scripts, n_episodes=12):
    """The table of episodes, and which of the `scripts` each keeper has for each walker."""
    env, rows, truth = Yard(), [], {}
    for actor, partner in itertools.permutations(PLAYERS, 2):
        truth[actor, partner] = script = rng.choice(scripts)
        slips = 1.0 if script == "random" else PLAYERS[actor]
        for episode in range(n_episodes):
            env.reset(seed=(seed := int(rng.integers(2**31))))
            while env.agents:
                keeper, walker = (
                    toward(env.keeper, POSTS.get(script, env.keeper)),
                    toward(env.walker, HOME, env.keeper == PLATE),
                )
                keeper = rng.integers(len(MOVES)) if rng.random() < slips else keeper
                walker = rng.integers(len(MOVES)) if rng.random() < 0.1 else walker
                rows.append((episode, env.clock, actor, partner, seed, keeper, walker))
                env.step({"keeper": keeper, "walker": walker})
    names = ["episode", "step", "actor", "partner", "seed", "actor_action", "partner_action"]
    return pd.DataFrame(rows, columns=names), truth


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("out/scripted_keepers"))
    parser.add_argument("--quick", action="store_true", help="one seed, and fewer samples")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    warnings.filterwarnings("ignore", ".*as their plan predicts")  # whose effect is measured here

    began = time.process_time()
    samples = 10 if args.quick else 100
    game = st.scenes.from_pettingzoo(Yard, actor="keeper", partner="walker", samples=samples)
    print(
        f"{game.transitions.n_states} states in {time.process_time() - began:.1f} processor seconds"
    )
    ties = []
    for seed, group in itertools.product(range(1 if args.quick else 5), GROUPS):
        table, truth = play(np.random.default_rng(seed), GROUPS[group])
        is_kept = (seed, group) == (0, "social") and not args.quick
        if is_kept:
            table.to_csv(args.out / "episodes.csv", index=False)
        for policy in ["auto"] if args.quick else ["auto", "planned"]:
            log = st.scenes.read_episodes(table, game, partner_policy=policy)
            edges = st.infer(log, args.out / policy if is_kept else None, overwrite=True).edges
            scripts = [truth[tie] for tie in zip(edges.actor, edges.partner, strict=True)]
            ties.append(edges.assign(seed=seed, policy=policy, script=scripts))
    ties = pd.concat(ties)
    ties.to_csv(args.out / "ties.csv", index=False)
    print(pd.crosstab([ties.policy, ties.script], ties.verdict))


if __name__ == "__main__":
    main()
