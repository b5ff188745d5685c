"""Time the belief planner's default on a search of 809 states and over 5,000 percepts.

A key lies at one of eight spots on a 10 x 10 floor. A look can fail or be wrong, so each spot gives
three readings, and from the middle of the floor seven are in sight at once. timings.csv gives the
value of the first belief, which is a lower bound, for the default and for fewer points.
"""

import time
import warnings

import numpy as np
import pandas as pd

import socialtom as st
from socialtom import beliefs
from socialtom.beliefs.tables import SearchTables
from socialtom.files.csv_output import write_csv
from socialtom.planning.belief_plan import BeliefPlan

FLOOR = """
A . . . B . . . . C
. . . . . . . . . .
. . . . . . . . . .
. . . . . . . . . .
. . . . . . . . . D
H . . . . . . . . .
. . . . . . . . . .
. . . . . . . . . .
. . a . . . . . . .
G . . . . F . . . E
"""
SIGHT = 6.8  # cells


def search(spots):
    worlds = {spot: {spot: "key"} for spot in spots}
    plain = beliefs.Search(map=FLOOR, worlds=worlds, miss=0.2, mistake=0.1)
    cells = np.argwhere(np.ones(plain.grid.shape))
    near = {s: cells[np.hypot(*(cells - plain.spots[s]).T) <= SIGHT].tolist() for s in spots}
    return plain.replace(seen_from=near)


def main():
    with st.experiment(__doc__) as args:
        beliefs.blindfolded("G .").solve(method="points").q_values()  # loads the kernels
        tables, rows = SearchTables(search("AB" if args.quick else "ABCDEFGH")), []
        even = np.full((1, tables.n_worlds), 1 / tables.n_worlds)
        hidden, start = tables.hidden, tables.beliefs_at(tables.entrance([0]), even)
        for points in None, 500:
            began = time.process_time()
            with warnings.catch_warnings(action="ignore", category=st.InferenceWarning):
                plan = BeliefPlan(hidden, start, np.array([[30.0, -1.0]]), "points", points)
                value = plan.q_values(plan.starts).max()
            size = tables.n_states, hidden.n_percepts - 1, points is None, plan.points
            rows.append((*size, time.process_time() - began, value, plan.converged))
        columns = "states percepts default points processor_seconds value converged"
        table = pd.DataFrame(rows, columns=columns.split())
        write_csv(table, args.out / "timings.csv")
        print(table.to_string(index=False))


if __name__ == "__main__":
    main()
