"""Help or hinder? Inverse planning against motion cues, after Ullman and colleagues (2009).

A large agent wants a flower, a tree, to help a small agent or to hinder it. The scenes and the
model are those of the bundled study `ullman`: three mazes, with and without a boulder. Everything
here is SIMULATED. The scenes are not that paper's stimuli, and no person has rated them: the models
are scored on the goal that generated each episode.

The cues are trained on further episodes in those scenes, and tested on scenes of the same kind, of
the other kind, and in a maze that they have not seen.
"""

import itertools
import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.ensemble import ExtraTreesClassifier

import socialtom as st
from socialtom import scenes

FILE = Path(st.bundled_studies().set_index("study").file["ullman"])
STUDY = tomllib.loads(FILE.read_text(encoding="utf-8"))
OBSERVER, GOALS, PROBES = STUDY["observer"], [*STUDY["measures"]], STUDY["scenarios"][0]["probes"]
KINDS = ["no boulder", "boulder"]
LOOKS = {
    "inverse_planning": {"color": "#222222", "linewidth": 2.2},
    "cues": {"color": "#CC79A7", "linestyle": ":"},
    "all_cues": {"color": "#E69F00", "linestyle": "-."},
    "trees": {"color": "#0072B2", "linestyle": "--"},
}
motion_cues, all_cues = cache(scenes.motion_cues), cache(scenes.all_cues)


def route_saved(seen, goal):
    """By step, how much the boulder's moves have shortened the small agent's way to `goal`."""
    states, things = np.array(seen.states), seen.scene.things
    unmoved = states.copy()
    unmoved[1:, things] = states[:-1, things]
    return (seen.scene.routes(unmoved, goal) - seen.scene.routes(states, goal)).cumsum()


@cache
def rich_cues(seen):
    """`all_cues`, and whatever else can be measured without planning, now and so far."""
    scene, states, frames = seen.scene, np.array(seen.states), seen.frames
    motion = motion_cues(seen)
    actor, partner = np.array([(frame.actor, frame.partner) for frame in frames]).swapaxes(0, 1)
    cues = {"boulder moves": np.r_[False, np.diff(states[:, scene.things], axis=0).any(axis=1)]}
    for name, cells in {"actor": actor, "partner": partner}.items():
        cues[f"{name} row"], cues[f"{name} column"] = cells.T
        cues[f"{name} moves"] = np.abs(np.diff(cells, axis=0, prepend=cells[:1])).sum(axis=1)
    cues["pushes partner"] = np.r_[False, (actor[1:] == partner[:-1]).all(axis=1)]
    cues["beside partner"] = np.abs(actor - partner).sum(axis=1) == 1
    for goal in scene.partner_goals:
        cues[f"route to {goal}"] = route = scene.routes(states, goal)
        cues[f"detour to {goal}"] = scene.routes(states, goal, round_actor=True) - route
        cues[f"saved to {goal}"] = route_saved(seen, goal)
        cues[f"lead to {goal}"] = motion[f"partner to {goal}"] - motion[f"actor to {goal}"]
    now = pd.DataFrame(cues, dtype=float)
    every = now.join(motion)
    past = {"mean": now.expanding().mean(), "least": every.cummin(), "most": every.cummax()}
    past |= {"gain in": every - every.iloc[0], "recent": every.ewm(halflife=2).mean()}
    parts = [table.add_prefix(f"{name} ") for name, table in past.items()]
    return pd.concat([all_cues(seen), now, *parts], axis=1).reset_index(names="step")


def train(model, episodes):
    """A function from a list of trajectories to the chance of each goal at each of their steps."""
    if model != "trees":
        cues = {"cues": motion_cues, "all_cues": all_cues}[model]
        observer = scenes.CueObserver.train(list(episodes.seen), list(episodes.goal), cues)
        return lambda seen: pd.concat(map(observer.goal, seen))
    trees = ExtraTreesClassifier(100, min_samples_leaf=3, random_state=0)
    trees.fit(pd.concat(map(rich_cues, episodes.seen)), episodes.goal.repeat(PROBES[-1] + 1))

    def observe(seen):
        table = pd.concat(map(rich_cues, seen))
        return pd.DataFrame(trees.predict_proba(table), table.index, trees.classes_)

    return observe


def invert(seen):
    return pd.concat(scenes.infer_goal(each, **OBSERVER).goal for each in seen)


def episode(scene, goal, rng):
    """One large agent with `goal`. Everything else is drawn from the observer's prior."""
    if goal in scene.object_cells:
        motive = {"goal": goal} | {key: rng.choice(OBSERVER[key]) for key in ("reward", "reach")}
    else:
        motive = {"rho": rng.choice([r for r in OBSERVER["rho"] if (r > 0) == (goal == "help")])}
    wanted = str(rng.choice(scene.partner_goals))
    motive |= {"beta": OBSERVER["beta"], "partner_goal": wanted}
    return scenes.play(scene, steps=PROBES[-1], seed=rng, **motive)


def episodes_of(trajectories, sizes, rng):
    """The study's scenarios, and for each use `sizes[use]` more with the scene and goal of each."""
    rows = []
    for name, seen in trajectories.items():
        maze, *_, goal = name.split("-")
        known = name, maze, KINDS[seen.scene.n_boulders], goal
        rows.append(("scenarios", *known, seen))
        for use, size in sizes.items():
            rows += [(use, *known, episode(seen.scene, goal, rng)) for _ in range(size)]
    return pd.DataFrame(rows, columns=["use", "name", "maze", "kind", "goal", "seen"])


def judge(model, trained_on, observe, episodes):
    """For each episode and step, the chance of each goal, and whether the likeliest is right."""
    chances = observe(episodes.seen)[GOALS]
    rows = episodes.drop(columns="seen").loc[episodes.index.repeat(PROBES[-1] + 1)]
    rows = rows.assign(model=model, trained_on=trained_on, step=chances.index)
    rows[GOALS] = values = chances.to_numpy()
    best = values >= values.max(axis=1, keepdims=True) - 1e-9  # ties share
    is_true = rows.goal.to_numpy()[:, None] == np.array(GOALS)
    return rows.assign(correct=best[is_true] / best.sum(axis=1)).reset_index(names="episode")


def judge_all(training, tests):
    judged = [judge("inverse_planning", "nothing", invert, tests)]
    lessons = [("both", training, tests)]
    lessons += [(kind, training[training.kind == kind], tests) for kind in KINDS]
    for maze, own in tests.groupby("maze") if tests.maze.nunique() > 1 else ():
        lessons.append(("other mazes", training[training.maze != maze], own))
    for model, (trained_on, taught, tested) in itertools.product([*LOOKS][1:], lessons):
        judged.append(judge(model, trained_on, train(model, taught), tested))
    return pd.concat(judged, ignore_index=True)


def fully_trained(judged):
    return judged[judged.trained_on.isin(["nothing", "both"])]


def report(use, episodes, judged):
    print(f"\n{use} ({len(episodes)}): accuracy on the generating goal; chance is 0.25")
    probed = judged[judged.step.isin(PROBES)]
    for by in "goal", "step":
        table = fully_trained(probed).pivot_table("correct", "model", by, sort=False, margins=True)
        print(table.drop("All").round(2), end="\n\n")
    each = probed.groupby(["model", "trained_on", "kind", "episode"], sort=False).correct.mean()
    scores = each.groupby(["model", "trained_on", "kind"], sort=False).agg(["mean", "sem"])
    print(scores.unstack(sort=False).round(3))
    for goal, own in episodes[episodes.kind == "boulder"].groupby("goal", sort=False).seen:
        moved = sum(len({frame.boulders for frame in seen.frames}) > 1 for seen in own)
        print(f"{goal}: the boulder is moved in {moved} of the {len(own)} that have one.")


def plot_curves(ax, judged, column, title=""):
    for model, own in judged.groupby("model", sort=False):
        ax.plot(own.groupby("step")[column].mean(), label=model, **LOOKS[model])
    ax.set(title=title, xticks=[0, *PROBES], ylim=(-0.03, 1.03))
    ax.spines[["top", "right"]].set_visible(False)


def save(figure, title, ylabel, path):
    figure.suptitle(title)
    figure.supxlabel("step", size="medium")
    figure.supylabel(ylabel, size="medium")
    lines = figure.axes[-1].get_legend_handles_labels()
    figure.legend(*lines, loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


def plot_accuracy(judged, path):
    figure = Figure(figsize=(12, 3.2), layout="constrained")
    for ax, goal in zip(figure.subplots(1, 4, sharey=True), GOALS, strict=True):
        plot_curves(ax, fully_trained(judged[judged.goal == goal]), "correct", goal)
    save(figure, "How often the goal of a simulated agent is named", "accuracy", path)


def plot_transfer(judged, path):
    figure = Figure(figsize=(9, 6), layout="constrained")
    axes = figure.subplots(2, 2, sharex=True, sharey=True).flat
    for ax, (trained, tested) in zip(axes, itertools.product(KINDS, KINDS), strict=True):
        own = judged[judged.trained_on.isin(["nothing", trained]) & (judged.kind == tested)]
        plot_curves(ax, own, "correct", f"trained: {trained}; tested: {tested}")
    save(figure, "Do cues carry over? Simulated agents", "accuracy", path)


def plot_courses(judged, scenarios, path):
    """As the chapter's figure 14.15, without people: each model's belief in each goal, by step."""
    figure = Figure(figsize=(14, 2.3 * len(scenarios) + 0.6), layout="constrained")
    rows = figure.subplots(len(scenarios), 1 + len(GOALS), squeeze=False)
    for (picture, *axes), scenario in zip(rows, scenarios.itertuples(), strict=True):
        scenes.draw_scene(scenario.seen, ax=picture).set_title(scenario.name)
        own = fully_trained(judged[judged.episode == scenario.Index])
        for ax, goal in zip(axes, GOALS, strict=True):
            plot_curves(ax, own, goal, f"{goal} (true)" if goal == scenario.goal else goal)
    save(figure, "Simulated scenarios of the study", "chance of the goal", path)


def main():
    with st.experiment(__doc__) as args:
        plan, sizes = STUDY, {"training": 150, "more": 40}
        if args.quick:
            plan = STUDY | {"scenarios": STUDY["scenarios"][:8], "scoring": {"simulations": 16}}
            sizes = {"training": 3, "more": 1}
        result = st.study(plan if args.quick else "ullman")
        if not args.quick:
            result.save(args.out / "study")

        episodes = episodes_of(result.trajectories, sizes, np.random.default_rng(0))
        training, tests = episodes[episodes.use == "training"], episodes[episodes.use != "training"]
        judged = judge_all(training, tests)
        judged.round(4).to_csv(args.out / "accuracy.csv", index=False)

        print("Simulated episodes: not the stimuli or ratings of Ullman and colleagues (2009).")
        for use, part in tests.groupby("use", sort=False):
            report(use, part, judged[judged.use == use])
        plot_accuracy(judged[judged.use == "more"], args.out / "accuracy.png")
        plot_transfer(judged[judged.use == "more"], args.out / "transfer.png")
        shown = tests[(tests.use == "scenarios") & (tests.kind == "boulder")]
        for maze, scenarios in shown.groupby("maze"):
            plot_courses(judged, scenarios, args.out / f"courses-{maze}.png")


if __name__ == "__main__":
    main()
