"""People who answer each other: four public studies, read with default settings.

dalbo_frechette  each person's last match, forecast one move ahead, beside boosted trees and the
                 field's estimation of strategies
karpinski        whether the answering is found, and the last rounds forecast beside the trees
montero          reciprocity with a fixed partner, against that with shuffled ones
herrmann         fines of those who gave as much or more, in Athens and in Boston

findings.csv has the figures, and effects.csv those of each condition. --data holds dilemmas/*.csv
and labs/karpinski_exchange.csv.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier

import socialtom as st

GAMES = Path(__file__).with_name("dilemmas")


def histories(moves):
    """What a baseline may know of each move: the match so far, and the person's past."""
    now = moves.assign(own=moves["choice"] == "C", other=moves["other_choice"] == "C")
    now = now.astype({"own": float, "other": float})
    match = now.groupby(["subject", "match"])
    known = {f"{who}_{lag}": match[who].shift(lag) for who in ("own", "other") for lag in (1, 2, 3)}
    known["wronged"] = (1 - known["other_1"] * known["own_1"]).groupby(match.ngroup()).cummax()
    known = pd.DataFrame(known).assign(round=now["round"], arm=now["treatment"].factorize()[0])
    for by in [], ["other_1"], ["other_1", "own_1"]:
        alike = now["own"].groupby([now["subject"], *(known[each].fillna(-1) for each in by)])
        known[f"rate_{len(by)}"] = (alike.cumsum() - now["own"]) / alike.cumcount()
    return known, now["own"].to_numpy(bool)


def trees(known, cooperated, held):
    learner = HistGradientBoostingClassifier(
        learning_rate=0.03, max_depth=4, max_iter=300, min_samples_leaf=30, random_state=0
    )
    chances = learner.fit(known[~held], cooperated[~held]).predict_proba(known[held])
    return np.log(chances[np.arange(held.sum()), 1 * cooperated[held]]).mean()


def strategies(known, cooperated, held, person):
    """Each person follows one, with a tremble. Each treatment has its shares and its tremble."""
    own, other, before = known["own_1"], known["other_1"], known["other_2"]
    plans = {
        "always defect": np.zeros(len(own), bool),
        "always cooperate": np.ones(len(own), bool),
        "grim": known["wronged"] != 1,
        "tit for tat": other != 0,
        "suspicious tit for tat": other == 1,
        "tit for two tats": (other != 0) | (before != 0),
        "win-stay lose-shift": own.isna() | (own == other),
    }
    misses, total = pd.DataFrame(plans).ne(cooperated, axis=0), 0.0
    for _, arm in misses.groupby(known["arm"]):
        parts = (arm.mul(rows[arm.index], axis=0).groupby(person) for rows in (~held, held))
        (early, late), size = (each.sum().to_numpy() for each in parts), arm.groupby(person).size()
        n_late = held[arm.index].groupby(person).sum().to_numpy()[:, None]
        shares, tremble = np.ones(len(plans)), 0.1
        for _ in range(300):
            member = softmax(np.log(shares) + early * np.log(tremble / (1 - tremble)), axis=1)
            shares = member.sum(axis=0) + 0.1
            tremble = ((member * early).sum() + 0.5) / (size.sum() - n_late.sum() + 1)
        total += np.log(
            (member * tremble**late * (1 - tremble) ** (n_late - late)).sum(axis=1)
        ).sum()
    return total / held.sum()


def dalbo_frechette(moves, effort):
    moves = moves.sort_values(["subject", "match", "round"], ignore_index=True)
    held = moves["match"] == moves.groupby("subject")["match"].transform("max")
    game, last = GAMES / "dalbo_frechette.toml", moves[held].reset_index(drop=True)
    found = st.infer(moves[~held], game=game, by="treatment", effort=effort)
    chances = st.predict(found, menus=last, game=game).probabilities
    taken = chances["choice"] == (last["choice"] == "C")[chances["event"]].to_numpy()
    known, cooperated = histories(moves)
    return found, {
        "held_out": len(last),
        "forecast": np.log(chances["probability"][taken]).mean(),
        "trees": trees(known, cooperated, held),
        "strategies": strategies(known, cooperated, held, moves["subject"]),
    }


def karpinski(choices, effort):
    found = st.infer(choices, effort=effort)
    scores = st.check(choices, utility=found.model.name, effort=effort).forecasts
    forecasts = {"forecast": scores[found.model.name].mean(), "trees": scores["trees"].mean()}
    return found, {"held_out": len(scores), **forecasts}


def montero(moves, effort):
    return st.infer(moves, game=GAMES / "montero.toml", by="treatment", effort=effort), {}


def herrmann(fines, effort):
    fines = fines[fines["city"].isin(["Athens", "Boston"])]
    game, by = GAMES / "herrmann.toml", {"by": "city:gave_as_much", "baseline": {"city": "Boston"}}
    found = st.infer(fines, game=game, same="beta", effort=effort, **by)  # a fine has one price
    fines = fines.query("target_contribution >= contribution").reset_index(drop=True)
    chances = st.predict(found, menus=fines.drop(columns="points"), game=game).probabilities
    expected = chances.eval("probability * choice").groupby(chances["event"]).sum()
    means = fines.assign(fitted=expected).groupby("city")[["points", "fitted"]].mean().stack()
    return found, {" ".join(key): each for key, each in means.items()}


STUDIES = {  # the file, and a column by which to take a few for --quick
    dalbo_frechette: ("dilemmas/dalbo_frechette.csv", "subject"),
    karpinski: ("labs/karpinski_exchange.csv", "step"),
    montero: ("dilemmas/montero_dilemma.csv", "player"),
    herrmann: ("dilemmas/herrmann_punishment.csv", "subject"),
}


def main():
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--studies", nargs="+", default=[each.__name__ for each in STUDIES])
    own, sys.argv[1:] = parser.parse_known_args()
    with st.experiment(__doc__, needs_data=True) as args:
        findings, effects = {}, {}
        for study, (path, part) in STUDIES.items():
            if (name := study.__name__) not in own.studies:
                continue
            table, start = pd.read_csv(args.file(path)), time.process_time()
            if args.quick:
                table = table[table[part].isin(table[part].unique()[::12])]
            found, scores = study(table, 0.01 if args.quick else None)
            findings[name] = {"model": found.model.name, **scores}
            findings[name] |= {"converged": found.settings.get("converged")}
            findings[name] |= {"seconds": time.process_time() - start}
            effects[name] = found.effects
            print(f"{name}: {findings[name]}\n{found.summary()}\n", flush=True)
        pd.DataFrame(findings).T.to_csv(args.out / "findings.csv", index_label="study")
        if any(each is not None for each in effects.values()):
            pd.concat(effects).droplevel(1).to_csv(args.out / "effects.csv", index_label="study")


if __name__ == "__main__":
    main()
