"""From what a user has, a file or several, to a log."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from socialtom.errors import InputError
from socialtom.files.sources import sources_in
from socialtom.files.tables import ColumnMapping, Source, read_table
from socialtom.files.text import how_many
from socialtom.logs.choices import read_choices
from socialtom.logs.game_file import GameLike
from socialtom.logs.game_menus import read_game
from socialtom.logs.log import Log


def read_log(
    source: Source | Sequence[Source],
    *,
    columns: ColumnMapping | None = None,
    game: GameLike | None = None,
    menus: bool = False,
) -> Log:
    """Read a choice log.

    Parameters
    ----------
    source : path, DataFrame, or a list of them
        A table, or a folder of tables. Several are read as one, and where they have no `actor`
        column, each is one person's and is named after its file.
    columns : mapping, optional
        From our names to the table's headers. A list of headers names a person by several columns,
        and "" says that the table has no such column. In the wide layout, * stands for an option's
        label, as in ``{"actor_payoff": "self_*"}``.
    game : str, path or dict, optional
        A bundled game's name, a game file or its keys. The table then has a row for each decision,
        and the game says what was on offer. `columns` maps the game's names to the table's headers.
    menus : bool
        The table holds what is on offer, and need not say what was chosen. The log's `chosen` is 0.

    Returns
    -------
    Log
        One row for each decision, with the table's other columns as its `extras`.

    Example
    -------
    >>> import pandas as pd
    >>> table = pd.DataFrame(
    ...     [["ana", 10, 0, 7, 6, 2, "gain"], ["ana", 10, 0, 4, 6, None, "loss"]],
    ...     columns=["subject", "me_1", "you_1", "me_2", "you_2", "chosen", "frame"],
    ... )
    >>> columns = {"actor": "subject", "actor_payoff": "me_*", "partner_payoff": "you_*"}
    >>> log = read_log(table, columns=columns)
    >>> log.agents, log.extras
    (('ana', 'other'), ('frame',))
    >>> log.notes[0]
    '1 row without a choice was skipped.'
    """
    return read_after(None, source, columns, game, menus)


def read_after(
    before: Log | None,
    source: Source | Sequence[Source],
    columns: ColumnMapping | None,
    game: GameLike | None,
    menus: bool,
) -> Log:
    """`read_log`, where the partners' moves in a log that came `before` are remembered."""
    given = list(source) if isinstance(source, list | tuple) else [source]
    if not given:
        raise InputError("Give at least one file of choices.")
    if not isinstance(columns or {}, Mapping):
        raise InputError(f'columns: give a dict, as {{"actor": "Subject"}}; got {columns!r:.60}.')
    sources = [table for each in given for table in _tables(each)]
    first = "DataFrame" if isinstance(given[0], pd.DataFrame) else str(given[0])
    name = first if len(given) == 1 else f"{first} and {len(given) - 1:,} more"
    read = partial(read_table, sources, called=(name, None) if len(sources) > 1 else None)
    if game is not None:
        log = read_game(read, game, columns or {}, menus, before)
    else:
        log = read_choices(read, columns or {}, menus)
    return _named_by_contents(log, menus) if isinstance(given[0], pd.DataFrame) else log


def _named_by_contents(log: Log, menus: bool) -> Log:
    """A file gives a log its name, and a report its title. A DataFrame has none to give."""
    actors = log.table()["actor"]
    rows = how_many(len(actors), "menu" if menus else "choice")
    return replace(log, name=f"{rows} of {how_many(len(actors.unique()), 'actor')}")


def _tables(source: Source) -> Sequence[Source]:
    if not isinstance(source, str | Path) or not Path(source).is_dir():
        return [source]
    if is_run_folder(Path(source)):
        raise InputError(f"{source}: is a run, which cannot be read together with choice logs.")
    if tables := sources_in(Path(source)):
        return tables
    raise InputError(f"{source}: is not a run folder, since it has no run.json, and has no table.")


def is_run_folder(folder: Path) -> bool:
    """Whether `folder` is a run's, whole or not, rather than a folder of choice logs."""
    return (folder / "run.json").exists() or any((folder / "log").glob("part-*.parquet"))
