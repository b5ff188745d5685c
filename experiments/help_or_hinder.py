"""Help or hinder? Inverse planning against motion cues, after Ullman and colleagues (2009).

A large agent wants a flower, a tree, to help a small agent or to hinder it. There are 24 scenarios:
three mazes, with and without a boulder, for each of the four goals. They are simulated here in that
paper's design and with its reward model. They are NOT its stimuli, and no person has rated them:
the models are scored on the goal that generated each one.

It writes study.toml, to which you can add ratings of your own, and that study's results.
"""

import itertools
import json
from functools import cache

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import socialtom as st
from socialtom import scenes

# The large agent starts on one of the cells marked a, and the small one on a p.
MAZES = {
    "rooms": """
F . . # . . T
. . . # . . .
# . # # # . #
. . o . a . .
. # . a . # .
a # . . . # a
. . p p p . .
""",
    "hall": """
. . F # . . p
. # # # a # .
. . . o . . p
# # a . a # #
. . . . . . p
. # # # a # .
. . T # . . p
""",
    "ring": """
p . . a . . F
. # # . # # .
p # . . . # .
. . a o a . .
p # . . . # .
. # # . # # .
p . . a . . T
""",
}
RULES = {
    "objects": {"F": "flower", "T": "tree"},
    "actor": {"move_cost": 1, "stay_cost": 0.1},
    "partner": {"move_cost": 1, "stay_cost": 0.1, "fails": 0.4, "reward": 2.5, "reach": 10.5},
}
RHO, REWARD, REACH = [1, 3, 5, 7, 9], [0.5, 1.0, 1.5, 2.0, 2.5], [0.5, 2.5, 10.5]
OBSERVER = {"rho": [-rho for rho in RHO] + RHO, "reward": REWARD, "reach": REACH, "beta": 2}
OBSERVER["bystander"] = False  # the published model: every agent has one of the four goals
GOALS = ["flower", "tree", "help", "hinder"]
PROBES = [3, 7, 11, 15]  # steps; with the start there are 16 frames
CUES = {
    "cues": cache(scenes.motion_cues),
    "cues+route": cache(lambda seen: scenes.motion_cues(seen).join(scenes.route_cue(seen))),
    "all_cues": cache(scenes.all_cues),
}


def episode(scene, goal, rng):
    """One large agent with `goal`, whose other traits are drawn from the observer's prior."""
    if goal in ("help", "hinder"):
        motive = {"rho": rng.choice(RHO) * (1 if goal == "help" else -1)}
    else:
        motive = {"goal": goal, "reward": rng.choice(REWARD), "reach": rng.choice(REACH)}
    wanted = str(rng.choice(["flower", "tree"]))
    return scenes.play(scene, partner_goal=wanted, steps=PROBES[-1], seed=rng, **motive)


def simulate(mazes, sizes, rng):
    """A table of episodes. Each scene and goal gets `sizes[use]` of them for each use."""
    rows = []
    for maze, boulder in itertools.product(mazes, [False, True]):
        scene = scenes.Scene(map=MAZES[maze].replace("o", "o" if boulder else "."), **RULES)
        for goal, (use, size) in itertools.product(GOALS, sizes.items()):
            name = f"{maze}{'-boulder' * boulder}-{goal}"
            rows += [(use, name, boulder, goal, episode(scene, goal, rng)) for _ in range(size)]
    return pd.DataFrame(rows, columns=["use", "name", "boulder", "goal", "seen"])


def study_file(scenarios):
    """The scenarios as the text of a study file."""
    tables = {"scene.objects": RULES["objects"], "scene.actor": RULES["actor"]}
    tables |= {"scene.partner": RULES["partner"], "observer": OBSERVER}
    tables |= {f"measures.{goal}": {"scale": [0, 1]} for goal in GOALS}
    tables |= {"scoring": {"simulations": 0}}  # the cues are trained below, on more episodes
    lines = [
        "# Simulated scenarios in the design of Ullman and colleagues (2009); not its stimuli."
    ]
    for title, table in tables.items():
        lines += ["", f"[{title}]", *(f"{key} = {json.dumps(v)}" for key, v in table.items())]
    for name, seen in zip(scenarios.name, scenarios.seen, strict=True):
        cells = np.array([row.split() for row in seen.scene.map.strip().splitlines()])
        cells[np.isin(cells, ["a", "p"])] = "."
        cells[seen.frames[0].actor], cells[seen.frames[0].partner] = "a", "p"
        lines += [
            "",
            "[[scenarios]]",
            f'name = "{name}"',
            'map = """',
            *map(" ".join, cells),
            '"""',
        ]
        lines += [f'{role} = "{moves}"' for role, moves in seen.moves.items()]
        lines += [f"probes = {PROBES}"]
    return "\n".join(lines) + "\n"


def judge(model, trained_on, observe, episodes):
    """For each episode and probe, whether the likeliest goal is the true one. Ties share."""
    for row in episodes.itertuples():
        chances = observe(row.seen).loc[PROBES, GOALS]
        best = chances.ge(chances.max(axis=1) - 1e-9, axis=0)
        for probe, correct in (best[row.goal] / best.sum(axis=1)).items():
            known = row.use, row.name, row.boulder, row.goal
            yield *known, probe, model, trained_on, correct, chances.loc[probe, row.goal]


def fully_trained(judged):
    return judged[judged.trained_on.isin(["nothing", "both"])]


def report(use, episodes, judged):
    print(f"\n{use} ({len(episodes)}): accuracy on the generating goal; chance is 0.25")
    for by in "goal", "probe":
        table = fully_trained(judged).pivot_table("correct", "model", by, sort=False, margins=True)
        print(table.drop("All").round(2), end="\n\n")
    print(judged.pivot_table("correct", ["model", "trained_on"], "boulder", sort=False).round(2))
    moved = [len({f.boulders for f in seen.frames}) > 1 for seen in episodes[episodes.boulder].seen]
    print(f"The boulder is moved in {sum(moved)} of the {len(moved)} that have one.")


def plot_accuracy(judged, path):
    judged = fully_trained(judged)
    figure = Figure(figsize=(11, 3), layout="constrained")
    for ax, goal in zip(figure.subplots(1, 4, sharey=True), GOALS, strict=True):
        table = judged[judged.goal == goal].pivot_table("correct", "probe", "model", sort=False)
        for model, look in zip(table, ["ko-", "ks:", "k^-.", "kD--"], strict=True):
            ax.plot(
                table.index,
                table[model],
                look,
                label=model,
                linewidth=1,
                fillstyle="full" if look == "ko-" else "none",
            )
        ax.set(title=goal, xlabel="step", xticks=PROBES, ylim=(0, 1.03))
    figure.axes[0].set_ylabel("accuracy")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right", frameon=False)
    figure.savefig(path, dpi=120)


def main():
    with st.experiment(__doc__) as args:
        sizes = {
            "scenarios": 1,
            "training": 4 if args.quick else 50,
            "more": 1 if args.quick else 20,
        }
        episodes = simulate(["hall"] if args.quick else MAZES, sizes, np.random.default_rng(0))
        scenarios = episodes[episodes.use == "scenarios"]
        training, tests = episodes[episodes.use == "training"], episodes[episodes.use != "training"]

        text = study_file(scenarios.head(4) if args.quick else scenarios)
        (args.out / "study.toml").write_text(text, encoding="utf-8")
        st.study(args.out / "study.toml").save(args.out)

        def invert(seen):
            return scenes.infer_goal(seen, **OBSERVER).goal

        rows = list(judge("inverse_planning", "nothing", invert, tests))
        lessons = {"both": training, "boulder": training[training.boulder]}
        lessons["no boulder"] = training[~training.boulder]
        for (model, cues), (kind, part) in itertools.product(CUES.items(), lessons.items()):
            observer = scenes.CueObserver.train(list(part.seen), list(part.goal), cues)
            rows += judge(model, kind, observer.goal, tests)
        columns = "episodes name boulder goal probe model trained_on correct p_true_goal"
        judged = pd.DataFrame(rows, columns=columns.split())
        judged.to_csv(args.out / "accuracy.csv", index=False)

        print("Simulated episodes: not the stimuli or ratings of Ullman and colleagues (2009).")
        for use, part in tests.groupby("use", sort=False):
            report(use, part, judged[judged.episodes == use])
        plot_accuracy(judged[judged.episodes == "more"], args.out / "accuracy.png")


if __name__ == "__main__":
    main()
