"""Does helping survive only if the chance of being known exceeds cost over benefit?

That is the rule q > c / b of Nowak and Sigmund (1998). The world and the sweep are in donations/.
"""

import tomllib
from pathlib import Path

import socialtom as st
from socialtom import views
from socialtom.studies import outcome_means

FOLDER = Path(__file__).parent / "donations"
COST, KNOWN = "menus.gift.options.2.actor", "witnesses.notice"
RATIO, CHANCE = "cost over benefit, c/b", "chance of being known, q"


def survival(plan, workers):
    """The outcomes under imitation. The benefit is 1."""
    outcomes = st.sweep(plan, workers=workers, progress=True).outcomes
    outcomes[COST] *= -1
    return outcomes.rename(columns={COST: RATIO, KNOWN: CHANCE})


def worth_of_a_good_name(plan, workers):
    """How much more a discriminator receives than a defector, while nobody changes sides."""
    fixed = plan.get("set", {}) | {"evolution.share": 0, COST: -0.5}
    vary = {KNOWN: plan["vary"]["witnesses"]["notice"]}
    plan = plan | {"seeds": min(plan["seeds"], 4), "set": fixed, "vary": vary}
    outcomes = st.sweep(plan, workers=workers).outcomes
    paid = outcomes.query("measure == 'payoff'")
    paid = paid.pivot(index=[KNOWN, "seed", "step", "measure"], columns="group", values="value")
    gap = (paid["discriminators"] + 0.5 - paid["defectors"]).reset_index(name="value")
    return outcome_means(gap.assign(measure="gifts", group="gap"), last=1)


def draw(outcomes, path):
    ax = views.plot_phases(outcomes, RATIO, CHANCE, last=0)
    ratios, chances = (sorted(outcomes[key].unique()) for key in (RATIO, CHANCE))
    below = [sum(q < ratio for q in chances) - 0.5 for ratio in ratios]
    edges = [column - 0.5 for column in range(len(ratios) + 1)]
    ax.stairs(below, edges, baseline=None, color="#D55E00", linewidth=3)
    ax.set_title("Helping at the end of a run. Above the line, q > c/b.", size=10)
    views.save(ax, path)


def main():
    with st.experiment(__doc__) as args:
        plan = tomllib.loads((FOLDER / "sweep.toml").read_text()) | {"world": FOLDER / "world.toml"}
        if args.quick:
            vary = {COST: [-0.5], "witnesses": {"notice": [0.1, 0.9]}}
            plan |= {"seeds": 2, "set": {"steps": 60}, "vary": vary}
        workers = 1 if args.quick else None
        outcomes = survival(plan, workers)
        helping = outcomes.query("measure == 'helping' and group == 'everyone'")
        tables = {
            "helping": outcome_means(helping, last=0),
            "good_name": worth_of_a_good_name(plan, workers),
        }
        for name, table in tables.items():
            print(table.drop(columns=["measure", "group"]).round(2).to_string(index=False))
            table.to_csv(args.out / f"{name}.csv", index=False)
        draw(helping, args.out / "image_scoring.png")


if __name__ == "__main__":
    main()
