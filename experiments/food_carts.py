"""Learning what is where: experiment 2 of Baker, Jara-Ettinger, Saxe & Tenenbaum (2017).

A walker who prefers cart A to B to C looks for lunch in three rooms. People saw only the walk, and
rated the six ways in which the carts might be laid out. The settings are the authors'.

--data is a clone of github.com/clbaker/BToM.
"""

import itertools
import time
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import io

import socialtom as st
from socialtom import beliefs, studies

STIMULI = tomllib.loads((Path(__file__).parent / "stimuli/food_carts.toml").read_text("utf-8"))
LAYOUTS, WALKS, ROOMS = STIMULI["layouts"], STIMULI["walks"], "WNE"
REWARDS = {"A": 300, "B": 100, "C": 5}
BETA = 1.5


def hall(text, practice, cost=1.0):
    """Worlds are named West-North-East, with a closed cart in lower case."""
    shut = [""] if practice else ["", "A", "B", "AB"]
    names = ["".join(c.lower() if c in s else c for c in cs) for cs in LAYOUTS for s in shut]
    return beliefs.Search(
        map=text,
        worlds={name: dict(zip(ROOMS, name, strict=True)) for name in names},
        closed=() if practice else ("a", "b"),
        move_cost=cost,
        stay_cost=cost,
        discount=0.9999,
    )


def hunches(search):
    """The uniform belief, and each hunch that a cart is in a room, or is open or shut there."""
    carts, doubt = (["Aa", "Bb", "C", *"AaBb"], 0.24) if search.closed else ("ABC", 0.3)
    minds = {"none": None}
    for room, cart in itertools.product(ROOMS, carts):
        fits = np.array([world[room] in cart for world in search.worlds.values()])
        minds[f"{cart} in {room}"] = doubt / len(fits) + (1 - doubt) * fits / fits.sum()
    return minds


def knows_layout(search):
    return {"knows the layout": beliefs.Knows(str.upper)}


def route(search, walk):
    """The moves of one walk in this hall."""
    column, moves = search.starts[0][1], []
    for door in walk["doors"]:
        ahead = search.spots[door][1] - column
        moves += ["right" if ahead > 0 else "left"] * abs(ahead)
        column += ahead
    return moves + walk.get("last", "").split()


def model(text=STIMULI["hall"], minds=hunches, cost=1.0):
    """A function from beta to each walk's posterior over layouts, whichever carts are open."""
    halls = [hall(text, practice, cost) for practice in (False, True)]
    onlookers = [beliefs.Onlooker(h, rewards=REWARDS, beliefs=minds(h)) for h in halls]

    def predict(beta):
        rows = []
        for walk in WALKS:
            onlooker = onlookers[walk.get("practice", False)]
            worlds = onlooker.watch(route(onlooker.search, walk), beta=beta).worlds
            rows.append(worlds.groupby(str.upper).sum()[LAYOUTS])
        return {"layout": np.array(rows)}

    return predict


def doorway_counts(search, walk):
    """`(n_rooms, 2)`: how often the walker, at each doorway, went in and went on."""
    cells, _ = search.trace(route(search, walk))
    steps = list(itertools.pairwise(cells))
    doors = [(0, search.spots[room][1]) for room in ROOMS]
    return np.array(
        [[sum(a == door and b[0] == row for a, b in steps) for row in (1, 0)] for door in doors]
    )


def motion_cues(search, walk):
    """For each room, how the walker moved about it, alone and times the rooms passed up."""
    cells, _ = search.trace(route(search, walk))
    counts = doorway_counts(search, walk)
    rooms = []
    for room, (entered, left) in zip(ROOMS, counts, strict=True):
        far = [2 - row + abs(column - search.spots[room][1]) for row, column in cells]
        approach = (far[0] - far[-1]) / (len(far) - 1)
        rooms.append([approach, far[-2] - far[-1], entered, left > 0, not entered + left])
    return np.kron([1, (counts[:, 1] > 0).sum()], rooms)


def event_cues(search, walk):
    """For each room, its part in the story, with a weight for each kind of story."""
    entered, left = doorway_counts(search, walk).T > 0
    columns = {column for _, column in search.trace(route(search, walk))[0]}
    seen = np.array([search.spots[room][1] in columns for room in ROOMS])
    parts = np.column_stack([entered & ~left, entered & left, left & ~entered, ~seen])
    return np.kron([*np.eye(3)[seen.sum() - 1], walk.get("practice", False), entered.any()], parts)


def regression(name, cues, search):
    """A layout's cues are those of the rooms in which it puts A and B, less the rooms' mean."""
    rows = []
    for walk in WALKS:
        rooms = cues(search, walk)
        rooms = rooms - rooms.mean(axis=0)
        rows += [np.concatenate([rooms[at.index(cart)] for cart in "AB"]) for at in LAYOUTS]
    return studies.Regression(name, {"layout": rows})


def shares(means):
    means = np.reshape(means, (len(WALKS), len(LAYOUTS)))
    return means / means.sum(axis=1, keepdims=True)


def read_ratings(path):
    table = pd.read_csv(path).sort_values("subject", kind="stable")
    if table.shape[1] != len(LAYOUTS) + 1 or set(table.subject.value_counts()) != {len(WALKS)}:
        raise st.InputError(f"{path}: each subject needs {len(WALKS)} rows of six ratings.")
    people = table.drop(columns="subject").to_numpy().reshape(-1, len(WALKS) * len(LAYOUTS))
    walks, layouts = zip(*itertools.product(range(len(WALKS)), LAYOUTS), strict=True)
    items = [f"{walk}:{layout}" for walk, layout in zip(walks, layouts, strict=True)]
    return studies.Ratings("layout", items, people, groups=walks, transform=shares)


def main():
    with st.experiment(__doc__, needs_data=True) as args:
        ratings = read_ratings(args.file("WhatisWhere/Data/carts.csv"))
        theirs = args.file("WhatisWhere/Data/BToM/discount0.999900-cost1.0/results/results.mat")
        order = [walk["published"] for walk in WALKS]
        published = io.loadmat(theirs)["results"][:, order, round(BETA / 0.25) - 1].T
        heuristic = io.loadmat(args.file("WhatisWhere/Data/MotionHeuristic/results.mat"))["results"]

        symmetric = model(STIMULI["even_hall"])
        began = time.perf_counter()  # the first hall has loaded the kernels
        full = model()
        seconds = time.perf_counter() - began
        ours = full(BETA)

        search = hall(STIMULI["hall"], practice=False)
        counts = [[*doorway_counts(search, w).ravel(), w.get("practice", False)] for w in WALKS]
        # The authors chose beta to fit these ratings, hence n_fitted=1.
        main_model = studies.Fixed("inverse_planning", ours, n_fitted=1)
        f40 = studies.Logistic("f40", {"layout": counts}, penalties=[1e-4])
        betas = {"beta": [0.25, 0.5, 1.0, 1.5, 2.5, 5.0]}
        models = [
            main_model,
            studies.Fixed("published", {"layout": published}, n_fitted=1),
            studies.Grid("refitted", full, betas),
            studies.Grid("symmetric", symmetric, betas),
            studies.Grid("true_belief", model(minds=knows_layout), betas),
            studies.Grid("no_cost", model(cost=0.0), betas),
            f40,
            studies.Fixed("published_cues", {"layout": heuristic[:, order].T}, n_fitted=9),
            regression("cues", motion_cues, search),
            regression("event_cues", event_cues, search),
        ]
        result = studies.compare(ratings, models)
        print(result.summary())
        result.save(args.out)

        repeats = 20 if args.quick else 10_000
        holdouts = pd.DataFrame(
            (m.name, size, np.nanmean(studies.random_holdouts(ratings, m, size, repeats=repeats)))
            for m, size in itertools.product((main_model, f40), (3, 2, 1))
        ).set_axis(["model", "walks_held_out", "mean_r"], axis=1)
        holdouts.to_csv(args.out / "holdouts.csv", index=False)
        print(f"\nThe 2012 paper's cross-validation, {repeats:,} draws:")
        print(holdouts.round(3).to_string(index=False))
        gap = abs(ours["layout"] - published).max()
        print(f"\nLargest difference from the published predictions: {gap:.4f}")
        print(f"Solving took {seconds:.2f} s.")


if __name__ == "__main__":
    main()
