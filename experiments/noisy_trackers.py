"""Are simulated clips read the same after a tracker has made its usual mistakes on them?

Each agent becomes an animal of five parts, with a tail that swings, in a video with a diagonal of
800 pixels and ten frames for each of the simulation's. The points are saved as DeepLabCut does.

trackers.csv  for each kind of mistake: how many clips are read; how many get the same likeliest
              relationship as without it; in how many a centre is off by more than the animal's
              radius in over 2% of frames; and a centre's median error, in pixels
"""

import warnings

import numpy as np
import pandas as pd

import socialtom as st
from socialtom import clips

PIXELS, FRAMES = 800, 10
SHAPE = {"nose": 1.3, "left_ear": 0.7 + 0.5j, "right_ear": 0.7 - 0.5j, "hip": -1.0, "tail": -1.7}
FAULTS = {
    "jitter of 2 pixels": {"jitter": 2},
    "jitter of 8 pixels": {"jitter": 8},
    "parts lost": {"jitter": 2, "lost": 0.2},
    "glitches": {"jitter": 2, "glitches": 0.01},
    "swaps": {"jitter": 2, "swaps": 2},
    "all of these": {"jitter": 2, "lost": 0.2, "glitches": 0.01, "swaps": 2},
}


def filmed(clip: clips.Clip) -> tuple[np.ndarray, clips.Arena, float]:
    """The agents' centres in each frame, the arena and the agents' radius, in pixels."""
    scale, arena = PIXELS / clip.arena.size, clip.arena
    times = np.linspace(clip.frames[0], clip.frames[-1], FRAMES * (len(clip.frames) - 1) + 1)
    centres = np.stack([np.interp(times, clip.frames, clip.places[:, k]) for k in (0, 1)], axis=1)
    walls = scale * np.stack([arena.walls.real, arena.walls.imag], axis=-1)
    marks = dict(
        zip(arena.names, scale * np.c_[arena.landmarks.real, arena.landmarks.imag], strict=True)
    )
    radii = dict(zip(arena.names, scale * arena.radii, strict=True))
    return scale * centres, clips.Arena(walls, marks, radii), scale * clip.radii[:2].mean()


def tracked(
    centres: np.ndarray,
    radius: float,
    rng: np.random.Generator,
    jitter: float = 0,
    lost: float = 0,
    glitches: float = 0,
    swaps: int = 0,
) -> pd.DataFrame:
    """DeepLabCut's table. Parts are lost for 10 frames at a time, and glitches are confident."""
    count = len(centres)
    velocity = pd.DataFrame(np.gradient(centres, axis=0).view(float)).ewm(span=15).mean()
    heading = np.exp(1j * np.angle(np.ascontiguousarray(velocity).view(complex)))
    shape = np.tile(list(SHAPE.values()), (count, 2, 1))
    shape[..., -1] += 0.6j * np.sin(np.arange(count) / 4)[:, None]
    parts = centres[..., None] + radius * heading[..., None] * shape

    def anywhere(*size: int) -> np.ndarray:
        return rng.uniform(0, 0.7 * PIXELS, (*size, 2)) @ [1, 1j]

    parts += rng.normal(0, jitter, (*parts.shape, 2)) @ [1, 1j]
    parts += (rng.random((count, 2, 1)) < glitches) * (anywhere(count, 2, 1) - centres[..., None])
    hidden = (rng.random((count // 10 + 1, *parts.shape[1:])) < lost).repeat(10, axis=0)[:count]
    wrong = hidden | (rng.random(parts.shape) < glitches)
    parts = np.where(wrong, anywhere(*parts.shape), parts)
    values = np.stack([parts.real, parts.imag, np.where(hidden, 0.05, 0.98)], axis=-1)
    for frame in rng.integers(count, size=swaps):
        values[frame:] = values[frame:, ::-1].copy()
    columns = pd.MultiIndex.from_product(
        [["network"], ["a", "b"], list(SHAPE), ["x", "y", "likelihood"]],
        names=["scorer", "individuals", "bodyparts", "coords"],
    )
    return pd.DataFrame(values.reshape(count, -1), columns=columns)


def readings(count, path):
    rng = np.random.default_rng(0)
    for number in range(count):
        second = ("help", "hinder", "b to sw", "wander")[number % 4]
        centres, arena, radius = filmed(clips.simulate_clip("a to ne", second, seed=number))
        clean = clips.read_clips(tracked(centres, radius, rng), arena)["clip"]
        answer = clips.infer_minds(clean).relationship.idxmax()
        for name, faults in FAULTS.items():
            tracked(centres, radius, rng, **faults).to_csv(path)
            try:
                clip = clips.read_clips(path, arena)[path.stem]
            except st.InputError as refusal:
                print(f"{name}: {refusal}")
                yield name, False, False, False, np.nan
                continue
            off = np.abs(clip.places - centres[clip.frames.astype(int)])
            same = clips.infer_minds(clip).relationship.idxmax() == answer
            yield name, True, same, (off > radius).mean() > 0.02, np.median(off)


def main():
    warnings.simplefilter("ignore", st.InferenceWarning)
    with st.experiment(__doc__) as args:
        rows = readings(1 if args.quick else 40, args.out / "video.csv")
        table = pd.DataFrame(rows, columns=["mistakes", "read", "same", "astray", "error"])
        totals = dict.fromkeys(["read", "same", "astray"], "sum") | {"error": "median"}
        summary = table.groupby("mistakes", sort=False).agg(totals)
        summary.to_csv(args.out / "trackers.csv")
        print(summary.round(1))


if __name__ == "__main__":
    main()
