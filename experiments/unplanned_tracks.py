"""Motion that no planner made: walkers who ignore each other, and charades acted out by people.

wandering.csv  the share of pairs that are called neutral, by the kind of walk and its frames
charades.csv   with --data, a folder with tracks.parquet, arena.csv and labels.csv: how well
               adversarial clips are told from friendly ones, with and without their pace
"""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import socialtom as st

CORNERS = [(0, 0), (10, 0), (10, 10), (0, 10)]
WALLS = [(CORNERS[k - 1], CORNERS[k]) for k in range(4)]
MARKS = {"sw": (1, 1), "se": (9, 1), "ne": (9, 9), "nw": (1, 9)}


def walk(kind, frames, rng):
    """One track, which is folded back at the walls."""
    start, noise = rng.uniform(1, 9, 2), rng.normal(size=(frames, 2))
    if kind == "waypoints":
        places = np.vstack([start, rng.uniform(1, 9, (frames, 2))])
        far = np.r_[0, np.hypot(*np.diff(places, axis=0).T).cumsum()]
        return np.column_stack([np.interp(0.22 * np.arange(frames), far, v) for v in places.T])
    heading = rng.uniform(0, 2 * np.pi) + 0.35 * noise[:, 0].cumsum()
    steps = 0.2 * noise if kind == "brownian" else 0.25 * np.c_[np.cos(heading), np.sin(heading)]
    return 9.7 - np.abs((start - 0.3 + steps.cumsum(axis=0)) % 18.8 - 9.4)


def wandering(pairs):
    for kind in "brownian", "correlated", "waypoints":
        for frames in 60, 250, 1000:
            neutral = []
            for seed in range(pairs):
                rng = np.random.default_rng([frames, seed])
                xy = np.stack([walk(kind, frames, rng) for _ in "ab"], axis=1)
                arena = st.clips.Arena(WALLS, MARKS if seed % 2 else {})
                clip = st.clips.Clip(
                    kind, arena, ("a", "b"), np.full(2, 0.5), np.arange(frames), xy
                )
                neutral.append(st.clips.infer_minds(clip).relationship.idxmax() == "neutral")
            yield {"walk": kind, "frames": frames, "neutral": np.mean(neutral)}


def charades(args):
    labels = pd.read_csv(args.file("labels.csv")).query("relation != 'neutral'")
    for name, movers in {"default": {}, "without the pace": {"haste": 0}}.items():
        files = args.file("tracks.parquet"), args.file("arena.csv")
        found = st.motion(*files, movers=movers, cues=False).relations
        scored = found.merge(labels)
        lean = scored["adversarial"] - scored["friendly"]
        auc = roc_auc_score(scored["relation"] == "adversarial", lean)
        yield {"model": name, "clips_read": len(found), "auc": auc}


def main():
    with st.experiment(__doc__) as args:
        tables = {"wandering": pd.DataFrame(wandering(4 if args.quick else 30))}
        if args.data:
            tables["charades"] = pd.DataFrame(charades(args))
        for name, table in tables.items():
            table.to_csv(args.out / f"{name}.csv", index=False)
            print(table.round(2).to_string(index=False), end="\n\n")


if __name__ == "__main__":
    main()
