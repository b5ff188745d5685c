"""GIFs of a figure whose fixed parts are drawn once, and whose moving parts are drawn over them."""

from __future__ import annotations

import base64
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.files.output import whole_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_PIXELS = 500_000_000  # over all frames, at a byte each
_DPI = 100


@dataclass(frozen=True)
class Animation:
    """A GIF that has been written. It plays in a notebook."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        encoded = base64.b64encode(self.path.read_bytes()).decode()
        return f'<img alt="animated scene" src="data:image/gif;base64,{encoded}">'


def write_gif(
    path: str | Path,
    figure: Figure,
    moving: Sequence[Any],
    pose: Callable[[float], None],
    times: Floats,
    seconds: Floats,
    *,
    loop: bool,
) -> Animation:
    """An image for each of `times`, shown for its `seconds`. `pose` arranges the `moving` parts.

    The figure's first Axes holds those. The lines in any others are drawn as far as the time.
    """
    from PIL import Image

    path = Path(path)
    if path.suffix.lower() != ".gif":
        raise InputError(f"{path}: an animation's name must end in .gif.")
    figure.set_dpi(_DPI)
    canvas: Any = figure.canvas
    if len(times) * math.prod(canvas.get_width_height()) > MAX_PIXELS:
        raise InputError(
            f"{path}: {len(times):,} images at this size pass the limit of {MAX_PIXELS:,} pixels. "
            "Stop at an earlier step."
        )
    curves = {line: np.transpose(line.get_xydata()) for ax in figure.axes[1:] for line in ax.lines}
    moving = [*moving, *curves]
    canvas.draw()  # lays the figure out
    figure.set_layout_engine("none")
    for artist in moving:
        artist.set_visible(False)
    canvas.draw()
    background = canvas.copy_from_bbox(figure.bbox)

    def render(time: float) -> Any:
        canvas.restore_region(background)
        pose(time)
        for line, (x, y) in curves.items():
            shown = np.append(x[x < time], time)
            line.set_data(shown, np.interp(shown, x, y))
        for artist in moving:
            artist.set_visible(True)
            figure.draw_artist(artist)
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

    # One palette serves all, or colours flicker.
    both_ends = np.vstack([render(times[0]), render(times[-1])])
    palette = Image.fromarray(both_ends).quantize(256, Image.Quantize.MAXCOVERAGE)
    # Pillow matches colours only roughly, and would tint the paper with a near white.
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    colours[colours.min(axis=1) >= 247] = 255
    palette.putpalette(colours.ravel().tolist())
    first, *rest = (render(t).quantize(palette=palette, dither=Image.Dither.NONE) for t in times)
    # A GIF counts in hundredths. Rounding the sums keeps the errors from adding up.
    durations = np.diff(np.round(np.r_[0, np.cumsum(seconds)] * 100)) * 10
    timing = {"duration": durations.tolist() if rest else durations[0]}
    timing |= {"loop": 0} if loop else {}
    with whole_file(path) as draft:
        first.save(draft, "GIF", save_all=True, append_images=rest, optimize=False, **timing)
    return Animation(path)
