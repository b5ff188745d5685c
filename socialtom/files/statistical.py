"""The data files of Stata, SPSS and R. Their libraries read data, and run nothing in a file."""

import faulthandler
import io
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from socialtom.errors import InputError
from socialtom.files import cells
from socialtom.files.frames import from_series
from socialtom.files.headers import find_header
from socialtom.files.numbers import looks_numeric
from socialtom.files.sheets import Origin, Sheet, check_cells, reading

Labels = Mapping[Any, str]  # from a variable's values


def from_stata(name: str, data: bytes) -> Sheet:
    """A Stata file's variables."""
    import pyreadstat

    with reading(name, "Stata file"):
        # pandas does not say which variable has which labels.
        about = pyreadstat.read_dta(io.BytesIO(data), metadataonly=True)[1]
        check_cells(name, (about.number_rows or 0) * (about.number_columns or 0))
        frame = pd.read_stata(io.BytesIO(data), convert_categoricals=False)
    return _sheet(Origin(name), frame, about.variable_value_labels)


def from_spss(name: str, data: bytes) -> Sheet:
    """An SPSS file's variables. A value that it declares missing is an empty cell."""
    import pyreadstat
    from joblib.externals.loky import ProcessPoolExecutor

    # A damaged file can crash the library, so it has a process of its own.
    with reading(name, "SPSS file"), ProcessPoolExecutor(1) as reader:
        reader.submit(faulthandler.disable)  # or a crash would print a traceback
        about = reader.submit(pyreadstat.read_sav, io.BytesIO(data), metadataonly=True).result()[1]
        check_cells(name, (about.number_rows or 0) * (about.number_columns or 0))
        frame = reader.submit(pyreadstat.read_sav, io.BytesIO(data)).result()[0]
    return _sheet(Origin(name), frame, about.variable_value_labels)


def from_r(name: str, data: bytes, wanted: set[str]) -> Sheet:
    """Of the data frames that R saved, the one that has the most of `wanted`."""
    with reading(name, "R file"):
        found = _r_frames(name, data)
        if not found:
            raise InputError(f"{name}: holds no data frame. Save the table as one.")
        fits = {key: find_header([list(frame)], wanted)[0] for key, frame in found.items()}
        best = [key for key in found if fits[key] == max(fits.values())]
        if len(best) > 1:
            either = " and ".join(f'"{key}"' for key in best[:5])
            raise InputError(
                f"{name}: the data frames {either} could each be the table. "
                "Save the right one alone, with saveRDS()."
            )
        columns = dict(_r_columns(found[best[0]]))
        n_rows = max(map(len, columns.values()), default=0)
        check_cells(name, n_rows * len(columns))
        origin = Origin(f'{name}, data frame "{best[0]}"' if len(found) > 1 else name)
        return Sheet.of(origin, list(columns), list(columns.values()), np.arange(n_rows) + 1)


def _sheet(origin: Origin, frame: pd.DataFrame, labels: Mapping[str, Labels]) -> Sheet:
    columns = [_labelled(series, labels.get(header, {})) for header, series in frame.items()]
    return Sheet.of(origin, list(frame.columns), columns, np.arange(len(frame)) + 1)


def _labelled(series: pd.Series, labels: Labels) -> pa.Array:
    """A labelled value is shown as its label, and keeps its number."""
    values = from_series(series)
    used = {value: labels[value] for value in series.dropna().unique() if labels.get(value)}
    if not used:
        return values
    # Or two people who are both labelled "Ana" would be one.
    counts = Counter(used.values())
    shown = {
        value: label if counts[label] == 1 else f"{label} ({cells.shown(value)})"
        for value, label in used.items()
    }
    text = cells.text_of(cells.from_values(shown.get(value, value) for value in series))
    # Where 1 is labelled "0" and 2 is labelled "5", the label is the amount and the value a code.
    is_amount = series.isin(list(used)) & looks_numeric(text)
    return cells.mixed(text, np.where(is_amount, np.nan, cells.numbers_of(values)))


class _RFrame(dict[str, Any]):
    """The columns of an R data frame, by name."""


def _r_frames(name: str, data: bytes) -> dict[str, _RFrame]:
    """The data frames by name: the saved object itself, or those of a workspace or a list."""
    import rdata

    classes: Any = {
        "data.frame": lambda columns, _: _RFrame(columns),
        "factor": lambda codes, about: _r_factor(codes, about["levels"]),
        "haven_labelled": _r_labelled,
        "integer64": lambda bits, _: _r_long_integers(bits.view(np.int64)),
        "POSIXlt": lambda *_: None,  # a list of years, months and so on, and not of rows
    }
    kinds, sequence = rdata.parser.RObjectType, partial(_r_sequence, name)
    compact: Any = dict.fromkeys([b"compact_intseq", b"compact_realseq"], sequence)
    parsed = rdata.parser.parse_data(
        data, altrep_constructor_dict={**rdata.parser.DEFAULT_ALTREP_MAP, **compact}
    )
    encoding = parsed.extra.encoding or "utf-8"  # R records it from version 3.5
    convert = rdata.conversion.SimpleConverter(classes, default_encoding=encoding).convert

    def about(saved: Any) -> Mapping[str, Any]:
        return (
            convert(saved.attributes) if saved.info.type is kinds.VEC and saved.attributes else {}
        )

    # A workspace also holds functions and models, which the library cannot always convert.
    saved: Any = parsed.object
    objects = {"": saved}
    if "class" not in about(saved) and "names" in about(saved):
        objects = dict(zip(about(saved)["names"], saved.value, strict=True))
    while saved.info.type is kinds.LIST:
        objects[convert(saved.tag)], saved = saved.value
    return {
        str(key): convert(each)
        for key, each in objects.items()
        if "data.frame" in about(each).get("class", ())
    }


def _r_sequence(name: str, state: Any) -> tuple[Any, np.ndarray]:
    """R saves 9:1 as a length, a start and a step. The library cuts short one that falls."""
    length, start, step = state.value
    check_cells(name, int(length))
    return replace(state.info), start + step * np.arange(int(length))


def _r_factor(codes: np.ndarray, levels: np.ndarray) -> pa.Array:
    """Its codes count from 1."""
    return cells.from_values(["", *levels.tolist()]).take(np.ma.filled(codes, 0).astype(np.int64))


def _r_long_integers(values: np.ndarray) -> pa.Array:
    """The package bit64 keeps them in the bits of a float, and the least of them is NA."""
    return pa.array(values, mask=values == np.iinfo(np.int64).min)


def _r_labelled(values: np.ndarray, about: Mapping[str, Any]) -> pa.Array:
    """A column that the package haven read from Stata or SPSS."""
    series, named = pd.Series(values), about.get("labels", ())
    low, high = about.get("na_range", (None, None))
    missing = series.isin(about.get("na_values", []))
    if low is not None:
        missing |= series.between(low, high)
    # The library keeps the names of a vector of numbers, as its coordinates, but not those of text.
    labels = named.to_series().items() if hasattr(named, "to_series") else ()
    return _labelled(series.mask(missing), {value: label for label, value in labels})


def _r_columns(frame: _RFrame, prefix: str = "") -> Iterator[tuple[str, pa.Array]]:
    for key, column in frame.items():
        if isinstance(column, _RFrame):
            yield from _r_columns(column, f"{prefix}{key}.")
        elif isinstance(column, pa.Array):
            yield prefix + key, column
        elif isinstance(column, list):
            yield prefix + key, cells.from_values(column)
        elif hasattr(column, "shape") and column.size == len(column):  # not a matrix
            yield prefix + key, from_series(pd.Series(np.asanyarray(column).ravel()))
