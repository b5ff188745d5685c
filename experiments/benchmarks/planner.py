"""Time the planner against QuantEcon's DiscreteDP on two workloads, and compare their answers.

goals    64 candidate goals in nine rooms (373 cells), as in goal inference.
boulder  A grid scene of 24,360 states: for each of 2 goals, the partner's plan and the actor's
         best response for 21 values of rho.

Both solvers get the same tables and a tolerance of 1e-6, and are timed warm, with no cached
solution. Ours can use two threads and QuantEcon one, so on Linux both are held to one core.
timings.csv gives processor seconds, summed over threads, and methods.csv the clock's as well.
QuantEcon gets the fastest of the methods there, which include our own way of starting each rho.
overheads.csv has the building of tables and a first call, and answers.csv the comparison. Without
the `benchmark` extra, only ours runs.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse

import socialtom as st
from socialtom.files.csv_output import write_csv
from socialtom.games.responses import random_policy, side_of
from socialtom.games.social import actor_side
from socialtom.planning.process import Process
from socialtom.planning.solver import solve
from socialtom.scenes import Scene, tabulate
from socialtom.space.grid import read_map
from socialtom.theory.choice import log_policy, normalise

TOLERANCE = 1e-6
ROOMS_GOALS = list(product([0, 2, 5, 8, 12, 15, 18, 20], repeat=2))
BOULDER_MAP = """
A..#..B
.o.....
.#.#.#.
.......
...#...
"""
# Method, its k, and where it starts. Policy iteration is left out: it cycles among tied actions.
QUANTECON_METHODS = {
    "goals": [("vi", 0, "afresh"), ("mpi", 2, "afresh"), ("mpi", 20, "afresh")],
    "boulder": [("mpi", 50, "line"), ("mpi", 100, "line"), ("mpi", 20, "previous")],
}
OURS = ("socialtom", 0, "line")
FIRST_CALL = """
import time
started = time.perf_counter()
from socialtom.scenes import Scene, play
play(Scene(map="a p . A"))
print(time.perf_counter() - started)
"""


@dataclass
class Problem:
    process: Process
    weights: np.ndarray
    ends: np.ndarray | None = None


def rooms():
    """The `goals` workload, and the number of each free cell."""
    walls = np.zeros((21, 21), bool)
    walls[[7, 14], :] = walls[:, [7, 14]] = True
    walls[np.ix_([7, 14], [3, 10, 17])] = walls[np.ix_([3, 10, 17], [7, 14])] = False
    grid = read_map("\n".join(map("".join, np.where(walls, "#", "."))))
    number = np.cumsum(~walls).reshape(walls.shape) - 1
    there = grid.moves_among(np.flatnonzero(~walls))
    here = np.broadcast_to(np.arange(len(there))[:, None], there.shape)
    identity = sparse.eye_array(len(here), format="csr")
    rows = 0.9 * identity[there.ravel()] + 0.1 * identity[here.ravel()]
    process = Process(rows.indptr, rows.indices, rows.data, -np.ones((1, *here.shape)), 0.95)
    ends = np.array([here[:, 0] == number[goal] for goal in ROOMS_GOALS])
    return Problem(process, np.ones((len(ends), 1)), ends), number


def rooms_check(problem, number):
    """P(goal = (15, 18)) after a walk from (1, 1), at beta = 2."""
    policy = log_policy(solve(problem.process, problem.weights, ends=problem.ends).q_values(), 2.0)
    down, right = 2, 4
    cell, log_likelihood = np.array([1, 1]), np.zeros(len(ROOMS_GOALS))
    for action in np.repeat([right, down] * 3, [2, 2, 7, 7, 7, 5]):
        log_likelihood += policy[:, number[tuple(cell)], action]
        cell += (1, 0) if action == down else (0, 1)
    return np.exp(normalise(log_likelihood))[ROOMS_GOALS.index((15, 18))]


def boulder_scene(text=BOULDER_MAP):
    # The workload values the final state at 10, a step later than a scene pays for arriving.
    partner = {"fails": 0.4, "reward": 0.99 * 10}
    return Scene(map=text, anywhere=["actor", "partner", "boulders"], partner=partner)


def boulder(scene):
    """For each goal, the partner's problem and then the actor's."""
    tables, problems = tabulate(scene), []
    weights = np.column_stack([np.ones((21, 2)), np.linspace(-1, 1, 21)])
    for goal in range(len(tables.goals)):
        expected = random_policy(tables, 0, goal)
        partner = side_of(tables, 1, goal, expected, [tables.partner_reward[goal]])
        problems.append(Problem(partner.process, np.ones((1, 1))))
        problems.append(Problem(actor_side(tables, goal).process, weights))
    return problems


def boulder_checks(scene, values):
    """Mean values for goal A: the partner's, and the actor's at rho = -1 and at rho = 1."""
    final = 10 * tabulate(scene).arrived[0].mean()
    return values[0].mean() + final, values[1][0].mean() - final, values[1][-1].mean() + final


def with_socialtom(problems):
    options = {"tolerance": TOLERANCE, "cache": False}
    return [solve(p.process, p.weights, ends=p.ends, **options).values for p in problems]


def for_quantecon(problem):
    """One sparse DiscreteDP for each hypothesis, with an extra state in which all episodes end."""
    from quantecon.markov import DiscreteDP

    process, models = problem.process, []
    n_states, n_actions = process.n_states, process.n_actions
    table = process.probability, process.successor, process.row_start
    moves = sparse.csr_array(table, (n_states * n_actions, n_states))
    states, actions = np.divmod(np.arange(n_states * n_actions + 1), n_actions)
    for h, weights in enumerate(problem.weights):
        if h == 0 or problem.ends is not None:
            goes_on = np.ones(n_states) if problem.ends is None else 1.0 - problem.ends[h]
            goes_on = np.repeat(goes_on, n_actions)
            rows = sparse.diags_array(goes_on) @ moves
            ending = np.round(1 - rows.sum(axis=1), 14)[:, None]
            rows = sparse.block_array([[rows, sparse.csr_array(ending)], [None, sparse.eye(1)]])
            rows = sparse.csr_matrix(rows)
        reward = np.append(goes_on * np.tensordot(weights, process.features, 1).ravel(), 0)
        models.append(DiscreteDP(reward, rows, process.discount, states, actions))
    return models


def with_quantecon(models, method, k, starts):
    """Each solve starts afresh, from the previous values, or from the line through the last two."""
    answers = []
    for series in models:
        values = []
        for model in series:
            start = None
            if values and starts != "afresh":
                start = 2 * values[-1] - values[-2:][0] if starts == "line" else values[-1]
            values.append(model.solve(method, start, TOLERANCE, max_iter=100_000, k=k).v)
        answers.append(np.array(values)[:, :-1])
    return answers


def timed(function, *arguments):
    """The seconds that a call takes, its processor time, and its result."""
    clock, processor = time.perf_counter(), time.process_time()
    result = function(*arguments)
    return time.perf_counter() - clock, time.process_time() - processor, result


def race(problems, peers, rounds):
    """Each method's quickest call. They take turns, since a shared machine's speed drifts."""
    models, best = [for_quantecon(problem) for problem in problems] if peers else [], {}
    turns = [how for peer in peers for how in (OURS, peer)] or [OURS]
    for how in turns * rounds:
        call = (with_socialtom, problems) if how == OURS else (with_quantecon, models, *how)
        now = timed(*call)
        best[how] = min(best.get(how, now), now, key=lambda each: each[1])
    return best


def first_calls():
    """Seconds to import and play a small scene in a new process: compiling, and then cached."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        command = [sys.executable, "-c", FIRST_CALL]
        runs = [subprocess.check_output(command, env=environment) for _ in range(2)]
    return map(float, runs)


def main():
    with st.experiment(__doc__) as args:
        if hasattr(os, "sched_setaffinity") and not args.quick:
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        with_socialtom(boulder(boulder_scene("A.o.")))  # loads the kernels
        scene = boulder_scene("A.#B\n.o..\n...." if args.quick else BOULDER_MAP)
        rooms_seconds, _, (goals, number) = timed(rooms)
        boulder_seconds, _, _ = timed(tabulate, scene)
        folding_seconds, _, problems = timed(boulder, scene)
        overheads = [
            ("goals", "building the tables", rooms_seconds),
            ("boulder", "building the tables", boulder_seconds),
            ("boulder", "planning the partner's policy and folding it in", folding_seconds),
        ]
        if not args.quick:
            stages = "first call ever, with compiling", "first call of a later process"
            overheads += [("any", *row) for row in zip(stages, first_calls(), strict=True)]

        timings, methods = [], []
        answers = [("goals", "P(goal = (15, 18))", rooms_check(goals, number))]
        for workload, work, rounds in ("goals", [goals], 10), ("boulder", problems, 3):
            peers = QUANTECON_METHODS[workload][: 1 if args.quick else None]
            if importlib.util.find_spec("quantecon") is None:
                print(f"{workload}: QuantEcon is not installed, and is left out.", file=sys.stderr)
                peers = []
            best = race(work, peers, 1 if args.quick else rounds)
            methods += [(workload, *how, *times) for how, (*times, _) in best.items()]
            _, seconds, ours = best.pop(OURS)
            timings.append((workload, "socialtom", seconds))
            if workload == "boulder":
                names = "partner", "actor, rho = -1", "actor, rho = 1"
                checks = zip(names, boulder_checks(scene, ours), strict=True)
                answers += [(workload, f"mean value: {name}", value) for name, value in checks]
            if peers:
                timings.append((workload, "quantecon", min(each[1] for each in best.values())))
                pairs = (pair for each in best.values() for pair in zip(ours, each[2], strict=True))
                gap = max(np.abs(a - b).max() for a, b in pairs)
                answers.append((workload, "largest difference from quantecon", gap))
                if gap > 2 * TOLERANCE:
                    raise SystemExit(f"{workload}: the solvers differ by {gap:.3g}.")

        for name, rows, columns in (
            ("timings", timings, ["workload", "solver", "seconds"]),
            ("methods", methods, ["workload", "method", "k", "start", "seconds", "processor"]),
            ("overheads", overheads, ["workload", "stage", "seconds"]),
            ("answers", answers, ["workload", "quantity", "value"]),
        ):
            table = pd.DataFrame(rows, columns=columns)
            write_csv(table, args.out / f"{name}.csv")
            print(table.to_string(index=False, float_format="{:.8g}".format), end="\n\n")


if __name__ == "__main__":
    main()
