"""What every picture shares: colours, figures that leave pyplot alone, plain text, and saving.

The colours are those of Okabe and Ito, which readers with any common colour blindness can tell
apart. Help is always blue and hindrance always vermilion.
"""

from __future__ import annotations

import base64
import io
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NewType

from socialtom.errors import InputError
from socialtom.files.output import whole_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure, SubFigure
else:  # names for the signatures of plots, which must not load matplotlib until they are called
    Axes, Figure = NewType("Axes", object), NewType("Figure", object)

HELP = "#0072B2"
HINDER = "#D55E00"
NEUTRAL = "#8C8C8C"
IMAGE = "#4B2470"  # concern for one's image, theta
INK = "#222222"
FAINT = "#E6E6E6"
CAMP = "#F1F0EC"  # behind a faction
HIGHLIGHT = "#FFE680"
# For series that are neither help nor hindrance: green, purple, orange, sky, yellow, black.
SERIES = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#C9BC1F", INK)

# Without a date, the same picture is saved as the same bytes.
_METADATA: dict[str, dict[str, Any]] = {"png": {}, "svg": {"Date": None}}
_METADATA["pdf"] = {"CreationDate": None}


def series_colour(index: int) -> str:
    """The colour of the series numbered `index`, from 0. They repeat after six."""
    return SERIES[index % len(SERIES)]


def regard_colours() -> Colormap:
    """A colour map from hindrance through light grey to help, for limits symmetric about 0."""
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("regard", [HINDER, "#F2F2F2", HELP])


def plain(text: object) -> str:
    """Users' text, which matplotlib will show as typed in a title, label, tick or legend.

    It takes the place of `parse_math=False`; with both, the escapes would show.
    """
    printable = "".join(c if c.isprintable() or c == "\n" else " " for c in str(text))
    return printable.replace("$", r"\$")


def short(name: object, length: int = 20) -> str:
    """A name as `plain` text on one line, with its middle cut out if it is longer than `length`."""
    text = str(name).replace("\n", " ")
    keep = length // 2
    return plain(text if len(text) <= length else f"{text[: keep - 1]}…{text[-keep:]}")


def new_figure(size: tuple[float, float] = (5.0, 3.6)) -> Figure:
    """An empty figure of `size` inches that pyplot does not know of, so that none need closing."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, layout="constrained")
    FigureCanvasAgg(figure)
    _show_in_notebooks(figure, figure)
    return figure


def axes(ax: Axes | None = None, size: tuple[float, float] = (5.0, 3.6)) -> Axes:
    """`ax` itself, or the only Axes of a new figure: the first line of every plot."""
    return ax if ax is not None else panels(1, size=size)[1][0]


def panels(
    count: int,
    columns: int | None = None,
    size: tuple[float, float] = (3.2, 3.0),
    margins: tuple[float, float, float, float] | None = None,
) -> tuple[Figure, list[Axes]]:
    """A new figure and its `count` Axes of `size` inches each, in rows of `columns`.

    `margins` are the inches left of, below, right of and above each. By default they are fitted to
    what is drawn, which takes seconds for many panels.
    """
    columns = min(columns or 4, count)
    rows = -(-count // columns)
    figure = new_figure((size[0] * columns, size[1] * rows))
    if margins is not None:
        left, below, right, above = margins
        width, height = figure.get_size_inches()
        figure.set_layout_engine(None)
        figure.subplots_adjust(left / width, below / height, 1 - right / width, 1 - above / height)
        figure.subplots_adjust(wspace=(left + right) / (size[0] - left - right))
        figure.subplots_adjust(hspace=(below + above) / (size[1] - below - above))
    made = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for ax in made:
        ax.spines[["top", "right"]].set_visible(False)
        _show_in_notebooks(ax, figure)
    return figure, made


def save(picture: Axes | Figure, path: str | Path, *, dpi: int = 150) -> Path:
    """Write the whole figure as PNG, SVG or PDF, according to the suffix of `path`.

    Parameters
    ----------
    picture
        A figure, or any of its Axes, such as a plot returns.
    path
        Ends in .png, .svg or .pdf.
    dpi
        Dots to an inch, for a PNG file.

    Returns
    -------
    pathlib.Path
        The file.

    Example
    -------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(axes(), Path(folder) / "empty.svg").name
    'empty.svg'
    """
    from matplotlib import rc_context

    path = Path(path)
    kind = path.suffix.lower().lstrip(".")
    if kind not in _METADATA:
        raise InputError(f"{path}: a picture's name must end in .png, .svg or .pdf.")
    figure: Any = picture
    while figure.figure not in (figure, None):
        figure = figure.figure
    # Type 42 fonts stay editable, as journals ask; the salt fixes an SVG's ids.
    settings: Any = {"pdf.fonttype": 42, "svg.hashsalt": "0"}
    with whole_file(path) as draft, rc_context(settings):
        figure.savefig(draft, format=kind, dpi=dpi, metadata=_METADATA[kind])
    return path


def png(figure: Figure | SubFigure, dpi: int = 100) -> bytes:
    """The figure as the bytes of a PNG file, by default at screen size."""
    buffer = io.BytesIO()
    figure.figure.savefig(buffer, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
    return buffer.getvalue()


def data_url(picture: bytes) -> str:
    """A PNG file as the `src` of an image that needs no other file."""
    return "data:image/png;base64," + base64.b64encode(picture).decode()


def _show_in_notebooks(shown: Any, figure: Figure) -> None:
    # A notebook draws only pyplot's figures unasked; it looks for this method on any other result.
    shown._repr_png_ = partial(png, figure)
