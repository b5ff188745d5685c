"""Our versions of the worked examples in Jara-Ettinger, Baker, Ullman & Tenenbaum, "Theory of mind
and inverse decision-making": figures 14.1, 14.3, 14.5, 14.7, 14.10 and 14.12.

The maps follow the chapter's text. Where it gives no map or no number, the choice is ours. Each
function draws one figure, and returns the numbers behind its conclusion for numbers.csv.
"""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

import socialtom as st
from socialtom import beliefs, preferences

ICE_CREAM, CAKE = "reward(ice cream)", "reward(cake)"
DESSERTS = {"I": "ice cream", "C": "cake"}
PREFERS = "P(prefers ice cream)"


def dessert(ax, title, beta, cake_cost=0.0, ice_cream_cost=0.0):
    """Draw what ordering ice cream says about two rewards that are uniform on [0, 1]."""
    menu = [preferences.Option("cake", cake_cost), preferences.Option("ice cream", ice_cream_cost)]
    choice = preferences.Choice(menu, "ice cream")
    posterior = preferences.infer_rewards(choice, np.linspace(0, 1, 101), beta=beta)
    preferences.plot_joint(posterior, ICE_CREAM, CAKE, ax).set(title=title, aspect=1)
    lead = posterior.values[ICE_CREAM] - posterior.values[CAKE]
    mass = np.exp(posterior.log_prob)
    return {
        f"{title}: {PREFERS}": posterior.highest()["ice cream"],
        f"{title}: density at a large lead over a small one": (
            mass[lead > 0.75].mean() / mass[(lead > 0) & (lead < 0.25)].mean()
        ),
    }


def one_choice(figure):
    strict, soft = figure.subplots(1, 2)
    return dessert(strict, "maximiser", math.inf) | dessert(soft, "beta 0.25", 0.25)


def costly_choices(figure):
    """The chapter's beta of 0.25 moves the posterior very little, so we add a row with 4."""
    numbers = {}
    for beta, row in zip((0.25, 4), figure.subplots(2, 3), strict=True):
        numbers |= dessert(row[0], f"beta {beta}, cake costs 0.25", beta, cake_cost=0.25)
        numbers |= dessert(row[1], f"beta {beta}, no costs", beta)
        numbers |= dessert(row[2], f"beta {beta}, ice cream costs 0.25", beta, ice_cream_cost=0.25)
    return numbers


def by_step(history):
    return {f"{name} after {step}": value for (name, step), value in history.T.stack().items()}


def rewards_from_a_walk(figure):
    terrain = preferences.Terrain(
        map="""
        I . . . .
        # # # . .
        . . . . .
        . # . . .
        a # . . C
        """,
        objects=DESSERTS,
    )
    walk = preferences.Walk(terrain, "U2 R3 U2 L3 take")
    posterior = preferences.infer_costs_and_rewards(walk, stats.uniform(0, 50), costs=1)
    left, right = figure.subplots(1, 2)
    preferences.plot_walk(walk, left)
    preferences.plot_history(posterior.history, right)
    return by_step(posterior.history)


def costs_and_rewards_from_a_walk(figure):
    terrain = preferences.Terrain(
        map="""
        . . . . . . .
        . ~ ~ ~ ~ ~ .
        a ~ ~ ~ ~ ~ I
        . ~ ~ ~ ~ ~ ~
        C ~ ~ ~ ~ ~ ~
        """,
        objects=DESSERTS,
        ground={".": "floor", "~": "mud"},
    )
    walk = preferences.Walk(terrain, "U2 R6 D2 take")
    posterior = preferences.infer_costs_and_rewards(
        walk, rewards=stats.uniform(0, 50), costs=stats.uniform(0.5, 4.5)
    )
    left, middle, right = figure.subplots(1, 3)
    preferences.plot_walk(walk, left)
    preferences.plot_history(posterior.history.filter(like="reward"), middle)
    preferences.plot_history(posterior.history.filter(like="cost"), right)
    return by_step(posterior.history)


def blindfolded_walker(figure):
    """Each row feels its way to a corner from one start. Shading is the walker's belief."""
    room = beliefs.blindfolded("G....\n.....\n.....\n.....", goal="G")
    paths = {"north-west": ("up", 1, "left", 2), "south-east": ("down", 2, "right", 2)}
    numbers = {}
    for (corner, path), row in zip(paths.items(), figure.subplots(2, 3), strict=True):
        held = [pd.Series(1 / len(room.states), room.states)]
        for action, steps in (path[:2], path[2:]):
            belief = held[-1]
            for percept in ["nothing"] * steps + ["wall"]:
                belief = room.update(belief, action, percept)
            held.append(belief)
        titles = "at the start", f"{path[0]} to the wall", f"then {path[2]} to the wall"
        for ax, belief, title in zip(row, held, titles, strict=True):
            shade = belief.to_numpy().reshape(4, 5)[::-1] ** 0.5
            ax.pcolormesh(shade, cmap="Oranges", vmin=0, vmax=1.5, edgecolors="white")
            ax.text(0.5, 3.5, "goal", ha="center", va="center")
            ax.set(title=f"{title}: {(belief > 0).sum()} of 20 cells", xticks=[], yticks=[])
        numbers[f"{corner}: cells left after one wall"] = (held[1] > 0).sum()
        numbers[f"{corner}: cells left after two walls"] = (held[2] > 0).sum()
        numbers[f"{corner}: value there"] = room.solve(held[2]).value
    first_moves = room.solve().q_values()
    return numbers | {f"value of first going {move}": q for move, q in first_moves.items()}


def learning_from_a_walker(figure):
    hall = beliefs.Search(
        map="......a..\nL#######R", worlds={"left": {"L": "prize"}, "right": {"R": "prize"}}
    )
    minds = {"knows": beliefs.Knows(), "unsure": {"left": 1, "right": 1}}
    onlooker = beliefs.Onlooker(hall, rewards={"prize": 30}, beta=2, beliefs=minds)
    expert = beliefs.Onlooker(
        hall, rewards={"prize": 30}, beta=2, beliefs={"knows": minds["knows"]}
    )
    walks = {"left": "left", "right": "right", "right and back": "right right left left left"}
    numbers = {}
    for (name, walk), row in zip(walks.items(), figure.subplots(3, 2), strict=True):
        reading = onlooker.watch(walk)
        concluded = {
            "P(prize on the left)": reading.worlds["left"],
            "P(agent knew)": reading.minds["knows"],
            "P(on the left), if it knew": expert.watch(walk).worlds["left"],
        }
        beliefs.plot_search(hall, walk, ax=row[0]).set(title=name)
        row[1].bar_label(row[1].barh(list(concluded), list(concluded.values())), fmt=" %.2f")
        row[1].set(xlim=(0, 1.15), ylim=(2.6, -0.6), xticks=[0, 0.5, 1])
        numbers |= {f"{name}: {claim}": p for claim, p in concluded.items()}
    return numbers


FIGURES = {
    "14.1": (one_choice, (9, 3.6)),
    "14.3": (costly_choices, (13, 7)),
    "14.5": (rewards_from_a_walk, (8.5, 3.6)),
    "14.7": (costs_and_rewards_from_a_walk, (12, 3.6)),
    "14.10": (blindfolded_walker, (9.5, 5.4)),
    "14.12": (learning_from_a_walker, (9, 4.8)),
}


def main():
    with st.experiment(__doc__) as args:
        rows = []
        for name, (draw, size) in FIGURES.items():
            figure = Figure(figsize=size, layout="constrained")
            rows += [(f"figure {name}", *number) for number in draw(figure).items()]
            figure.savefig(args.out / f"figure_{name}.png", dpi=50 if args.quick else 150)
        table = pd.DataFrame(rows, columns=["figure", "quantity", "value"])
        table.to_csv(args.out / "numbers.csv", index=False)
        print(f"Drew figures {', '.join(FIGURES)}.")


if __name__ == "__main__":
    main()
