"""Desires and beliefs from a walk: experiment 1 of Baker, Jara-Ettinger, Saxe & Tenenbaum (2017).

Truck K stands near a hungry student. A far spot, behind a wall, may hold L, M or nothing (N).
People rated how much the student liked each truck, and what he first believed the far spot held.
The main model has the authors' settings. `gist` is ours: it keeps a walk's events and forgets its
distances.

--data is a clone of github.com/clbaker/BToM.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import io

import socialtom as st
from socialtom import beliefs, studies

HEIGHT, WIDTH, EATEN = 5, 15, 76
NEAR, FAR = (4, 0), (0, 14)
WORLDS = {"L": {"K": "K", "F": "L"}, "M": {"K": "K", "F": "M"}, "N": {"K": "K"}}
REWARDS = np.arange(-20, 101, 20)
ROWS = {"desire": "KLM", "belief": "LMN"}
BETA = 2.5


@dataclass(frozen=True)
class Scenario:
    index: int
    lot: int
    world: str
    cells: list
    ate: bool
    looked: bool  # whether the far spot came into full view

    @property
    def events(self):
        """The walk without its distances. The authors' seven groups differ in just these."""
        ending = {NEAR: "ate near", FAR: "ate far"}[self.cells[-1]] if self.ate else "cut off"
        return f"{self.world}, {'looked' if self.looked else 'never looked'}, {ending}"


def cell(number):
    """The authors number cells from 1 at the bottom left."""
    y, x = divmod(int(number) - 1, WIDTH)
    return HEIGHT - 1 - y, x


def read_stimuli(load):
    """The three lots, and the scenarios but for the five that the authors marked irrational."""
    stimuli = load("data/stimuli")
    sights = load("code/visilibity/observation_distribution")["obs_dist"]
    lots = []
    for worlds, sight in zip(stimuli["worlds"], sights, strict=True):
        symbols = np.full((HEIGHT, WIDTH), ".")
        (x, y), length = worlds[0].obst_pose, worlds[0].obst_sz[0]
        symbols[HEIGHT - y, x - 1 : x - 1 + length] = "#"
        symbols[3, [1, 7, 13]], symbols[NEAR], symbols[FAR] = "a", "K", "F"
        views = [(*cell(n), round(1 - unseen, 9)) for n, unseen in enumerate(sight[3, :-1, 0], 1)]
        lots.append(
            beliefs.Search(
                map="\n".join(map("".join, symbols)),
                worlds=WORLDS,
                seen_from={"F": [view for view in views if symbols[view[:2]] != "#"]},
                stay_cost=0,
            )
        )
    scenarios = []
    for index, shown in enumerate(stimuli["scenario"]):
        lot, world = shown["condition"][:2] - 1
        cells = [cell(number) for number in shown["path"] if number != EATEN]
        looked = lots[lot].sight("F")[tuple(np.transpose(cells))].max() == 1
        if not shown["irrational"]:
            scenarios.append(
                Scenario(index, lot, "LMN"[world], cells, EATEN in shown["path"], looked)
            )
    return lots, scenarios


def model(lots, scenarios, minds=None, **changes):
    """A function from beta to predictions: each truck's mean rank, and the mean initial belief."""
    onlookers = [
        beliefs.Onlooker(
            lot.replace(**changes),
            rewards=dict.fromkeys("KLM", REWARDS),
            beliefs=minds or beliefs.belief_grid(lot, 6, doubt=0.075),
        )
        for lot in lots
    ]

    @cache
    def predict(beta):
        readings = [
            onlookers[s.lot].watch(s.cells + ["take"] * s.ate, s.world, beta=beta)
            for s in scenarios
        ]
        ranks = [np.interp(reading.rewards, REWARDS, range(1, 8)) for reading in readings]
        return {"desire": np.array(ranks), "belief": np.array([r.belief for r in readings])}

    return predict


def gist_of(predictions, scenarios):
    """The posterior given only the events: the mean over all the walks shown that have them."""
    events = np.array([scenario.events for scenario in scenarios])
    alike = events[:, None] == events
    return {m: alike @ p / alike.sum(axis=1, keepdims=True) for m, p in predictions.items()}


def motion_cues(scenario, measure):
    """A row for each option: which it is, and the approach to its spot and to the other one."""
    first, last = np.array(scenario.cells)[[0, -1]]
    near, far = (
        (np.linalg.norm(first - spot) - np.linalg.norm(last - spot)) / (len(scenario.cells) - 1)
        for spot in (NEAR, FAR)
    )
    pairs = [(near, far) if option in "KN" else (far, near) for option in ROWS[measure]]
    return np.hstack([np.eye(3), pairs])


def event_cues(scenario, measure):
    """The motion cues, and for each option its own weight on each of the walk's events."""
    there, end = scenario.world == "L", scenario.cells[-1]
    events = [scenario.looked, scenario.looked and there, end == NEAR, end == FAR]
    return np.hstack([motion_cues(scenario, measure), np.kron(np.eye(3), events)])


def shares(means):
    above = np.reshape(means, (-1, 3)) - 1
    return above / above.sum(axis=1, keepdims=True)


def read_ratings(people, scenarios, groups):
    kept, ratings = [scenario.index for scenario in scenarios], []
    for measure, key, transform in ("desire", "des_inf", None), ("belief", "bel_inf", shares):
        values = people[key][:, kept].T.reshape(-1, 3 * len(kept))
        items = [f"{index}:{option}" for index in kept for option in ROWS[measure]]
        values, of_item = np.where(values > 0, values, np.nan), np.repeat(groups, 3)
        ratings.append(studies.Ratings(measure, items, values, groups=of_item, transform=transform))
    return ratings


def main():
    with st.experiment(__doc__, needs_data=True) as args:

        def load(name):
            return io.loadmat(args.file(f"BeliefDesireInference/{name}.mat"), simplify_cells=True)

        lots, scenarios = read_stimuli(load)
        kept = [scenario.index for scenario in scenarios]
        btom = load("data/btom_results_complete")
        heuristic = load("data/motionheuristic_results_complete")
        column = list(btom["beta_score_values"]).index(BETA)

        full = model(lots, scenarios)
        true_belief = model(lots, scenarios, minds={"knows": beliefs.Knows()})
        no_cost = model(lots, scenarios, move_cost=0, discount=1)
        # The authors chose each model's beta to fit these ratings, hence n_fitted=1.
        fixed = {
            "inverse_planning": full(BETA),
            "published": {m: btom[f"{m}_model"][:, kept, column].T for m in ROWS},
            "true_belief": true_belief(9.0),
            "no_cost": no_cost(BETA),
        }
        models = [studies.Fixed(name, given, n_fitted=1) for name, given in fixed.items()]
        theirs = {m: heuristic[f"{m}_model"][:, kept].T for m in ROWS}
        models.append(studies.Fixed("published_cues", theirs, n_fitted=5))
        fitted = [
            studies.Grid(
                "gist",
                lambda beta, forgets: gist_of(full(beta), scenarios) if forgets else full(beta),
                {"beta": [1.0, BETA, 5.0], "forgets": [False, True]},
            )
        ]
        for name, cues, penalties in (
            ("cues", motion_cues, [0]),  # least squares, as the authors fitted it
            ("event_cues", event_cues, [0.001, 1, 10, 100]),
        ):
            table = {m: np.vstack([cues(s, m) for s in scenarios]) for m in ROWS}
            fitted.append(studies.Regression(name, table, penalties))

        people = load("data/human_data")
        result = studies.compare(read_ratings(people, scenarios, kept), models + fitted)
        print(f"One scenario held out at a time\n\n{result.summary()}")
        result.save(args.out)

        # Scenarios with the same events are near copies, so this is the harder test of a fit.
        by_events = read_ratings(people, scenarios, [scenario.events for scenario in scenarios])
        result = studies.compare(by_events, models[:1] + fitted)
        print(f"\nAll scenarios with the same events held out together\n\n{result.summary()}")
        result.scores.to_csv(args.out / "scores_by_events.csv", index=False)


if __name__ == "__main__":
    main()
