"""Walking to a goal (14.12, 14.13, 14.17), and what the walk is expected to be worth (14.18).

A state is a cell and a stage of progress. Taking an object that advances the goal pays its reward,
every action costs what its ground costs, and the walk ends when the goal is met. The expected
worth includes the walker's own mistakes. It is a sum over all trajectories, which the chapter
samples; here it is the solution of the linear system `worth = utility + P_policy @ worth`.
"""

import numpy as np
from scipy.linalg import solve_banded

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError
from socialtom.planning.process import Process
from socialtom.planning.solver import solve
from socialtom.preferences.goals import DONE, Goal, after, describe, stages
from socialtom.preferences.terrain import ACTIONS, TAKE, Layout, Walk
from socialtom.theory.choice import log_policy

MAX_STATES = 50_000
BATCH_NUMBERS = 2_000_000  # in the largest array that one batch of hypotheses needs
# The chance per step that a walk ends unfinished, which keeps the worth of an endless one finite.
LEAK = 1e-13


class GoalProcess:
    """The decision process of one goal on one layout.

    Its features are the objects taken, the actions on each ground, and meeting the goal.
    """

    def __init__(self, layout: Layout, goal: Goal, discount: float) -> None:
        self.layout = layout
        left = stages(goal)
        n_cells, n_objects = len(layout.cells), len(layout.objects)
        self.n_states = len(left) * n_cells  # also the number of the state in which all is done
        if self.n_states > MAX_STATES:
            raise InputError(
                f'The goal "{describe(goal):.60}" makes {self.n_states:,} states on this map; '
                f"the limit is {MAX_STATES:,}. Use a smaller map or a simpler goal."
            )
        successor = n_cells * np.arange(len(left))[:, None, None] + layout.leads_to
        features = np.zeros((n_objects + len(layout.grounds) + 1, *successor.shape))
        for ground in range(len(layout.grounds)):
            features[n_objects + ground] = layout.ground_of[layout.leads_to] == ground
        for k, stage in enumerate(left):
            for cell, name in layout.object_at.items():
                rest = after(stage, name)
                features[layout.objects.index(name), k, cell, TAKE] = rest != stage
                features[-1, k, cell, TAKE] = rest == DONE
                successor[k, cell, TAKE] = (
                    self.n_states if rest == DONE else n_cells * left.index(rest) + cell
                )
        self.successor: Ints = successor.reshape(self.n_states, len(ACTIONS))
        goes_on = self.successor < self.n_states
        self.process = Process(
            row_start=np.append(0, goes_on.cumsum()),
            successor=self.successor[goes_on],
            probability=np.ones(goes_on.sum()),
            features=features.reshape(-1, *self.successor.shape),
            discount=discount,
        )
        self._band = int(np.abs(layout.leads_to - np.arange(n_cells)[:, None]).max())
        widest = max(self.successor.size, (3 * self._band + 1) * n_cells)
        self.batch = max(1, BATCH_NUMBERS // widest)

    def states_along(self, walk: Walk) -> Ints:
        """The state at the start and after each step; `n_states` once the goal is met."""
        states = [self.layout.start]
        for action in walk.actions:
            met = states[-1] == self.n_states
            states.append(self.n_states if met else int(self.successor[states[-1], action]))
        return np.array(states)

    def log_policy(self, weights: Floats, beta: Floats) -> Floats:
        """`(n_hypotheses, n_states, n_actions)`: the softmax of the Q-values (14.13).

        `weights` is `(n_hypotheses, n_objects + n_grounds)`: the rewards, then minus the costs.
        """
        # Undiscounted, a prize for finishing changes no choice. One that outweighs any route makes
        # values rise from 0 in a few sweeps, where they would creep down across cheap ground.
        outweighs = 2 * self.n_states * np.abs(weights).max(axis=1)
        prize = outweighs * (self.process.discount == 1)
        solution = solve(self.process, np.column_stack([weights, prize]), cache=False)
        q_values = solution.q_values()
        # Routes of equal cost differ by rounding, which must not break a maximiser's ties.
        best = q_values.max(axis=2, keepdims=True)
        tied = best - q_values < 1e-13 * outweighs[:, None, None]
        return log_policy(np.where(tied, best, q_values), beta[:, None, None])

    def expected_utility(self, weights: Floats, policy: Floats) -> Floats:
        """`(n_hypotheses,)`: reward less cost from the start, undiscounted, under `policy`.

        Stages are solved last to first. Within one, each cell depends only on its neighbours, so
        the systems of all the hypotheses together make one banded matrix.
        """
        n, n_cells, band = len(weights), len(self.layout.cells), self._band
        utility = np.tensordot(weights, self.process.features[:-1], axes=1)
        worth = np.zeros((n, self.n_states + 1))
        for first in range(self.n_states - n_cells, -1, -n_cells):
            stage = slice(first, first + n_cells)
            successor, chances = self.successor[stage], policy[:, stage]
            # This stage's own worth is still 0, so only the later stages are counted here.
            known = (chances * (utility[:, stage] + worth[:, successor])).sum(axis=2)
            matrix = np.zeros((2 * band + 1, n, n_cells))
            matrix[band] = 1 + LEAK
            for action, target in enumerate((successor - first).T):
                cells = np.flatnonzero(target < n_cells)
                there = target[cells]
                matrix[band + cells - there, :, there] -= chances[:, cells, action].T
            solved = solve_banded((band, band), matrix.reshape(len(matrix), -1), known.ravel())
            worth[:, stage] = solved.reshape(n, n_cells)
        return worth[:, self.layout.start]
