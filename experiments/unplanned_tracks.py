"""Motion that no planner made: walkers who ignore each other, and charades acted out by people.

wandering.csv  the share of pairs that are called neutral, by the kind of walk and its frames
groups.csv     six steered agents in every clip, of whom some chase or follow another: how many
               of their ties get the right verdict
charades.csv   with --data, a folder with tracks.parquet, arena.csv and labels.csv: how well
               adversarial clips are told from friendly ones, with and without their pace
"""

import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import socialtom as st

CORNERS = [(0, 0), (10, 0), (10, 10), (0, 10)]
WALLS = [(CORNERS[k - 1], CORNERS[k]) for k in range(4)]
NAMES = np.array(["ant", "bee", "cat", "dog", "elk", "fox"])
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
        for frames in 25, 60, 250, 1000:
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


def steered(ties, rng, frames=400):
    """A clip of six. Each agent with a tie acts on it in half of the clips, and otherwise strolls.

    One who is chased runs when the chaser is near. One who is followed strolls on.
    """
    acting = {a: tie for a, tie in ties.items() if rng.random() < 0.5}
    at = rng.uniform(1, 9, 6) + 1j * rng.uniform(1, 9, 6)
    heading, track = np.exp(2j * np.pi * rng.random(6)), []
    for _ in range(frames):
        pull, speed = (
            0.4 * ((at - 5 - 5j) / -4.5) * np.abs((at - 5 - 5j) / 4.5) ** 6,
            np.full(6, 0.1),
        )
        for a, (b, verdict) in acting.items():
            gap = abs(at[b] - at[a])
            pull[a] += 0.5 * (at[b] - at[a]) / gap
            speed[a] = 0.2 if verdict == "hinders" else np.clip(0.2 * (gap - 0.7), 0, 0.15)
            if verdict == "hinders" and gap < 3:
                pull[b] += 0.4 * (at[b] - at[a]) / gap
                speed[b] = 0.24
        heading = np.exp(1j * (np.angle(heading + pull) + rng.normal(0, 0.2, 6)))
        at = at + speed * heading
        at = at.real.clip(0.3, 9.7) + 1j * at.imag.clip(0.3, 9.7)
        track.append(at)
    frame, body = np.indices((frames, 6)).reshape(2, -1)
    place = np.ravel(track)
    return pd.DataFrame({"frame": frame, "body": NAMES[body], "x": place.real, "y": place.imag})


def group(seed, clips):
    """The tracks of two chasers, two followers and their targets, and each tie's true verdict."""
    rng = np.random.default_rng(seed)
    a, b, c, d, e, f = rng.permutation(6)
    ties = {a: (e, "hinders"), b: (e, "hinders"), c: (f, "helps"), d: (c, "helps")}
    tracks = pd.concat([steered(ties, rng).assign(clip=f"day {k + 1}") for k in range(clips)])
    truth = {(NAMES[one], NAMES[other]): verdict for one, (other, verdict) in ties.items()}
    return tracks.assign(kind="agent", radius=0.3), truth


def groups(seeds, clips):
    for seed in range(seeds):
        tracks, truth = group(seed, clips)
        edges = st.motion(tracks, st.clips.Arena(WALLS)).edges
        for a, b, verdict in edges[["actor", "partner", "verdict"]].to_numpy():
            back = {"hinders": "is chased", "helps": "is followed"}.get(truth.get((b, a)), "none")
            yield {
                "script": {"hinders": "chases", "helps": "follows"}.get(truth.get((a, b)), back),
                "verdict": verdict,
            }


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
    warnings.filterwarnings("ignore", ".*hardly move")
    with st.experiment(__doc__) as args:
        tables = {"wandering": pd.DataFrame(wandering(4 if args.quick else 30))}
        found = pd.DataFrame(groups(*((1, 12) if args.quick else (5, 12))))
        tables["groups"] = pd.crosstab(found["script"], found["verdict"]).reset_index()
        if args.data:
            tables["charades"] = pd.DataFrame(charades(args))
        for name, table in tables.items():
            table.to_csv(args.out / f"{name}.csv", index=False)
            print(table.round(2).to_string(index=False), end="\n\n")


if __name__ == "__main__":
    main()
