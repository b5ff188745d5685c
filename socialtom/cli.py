"""The `socialtom` command. Each subcommand is one call to the public API."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable
from inspect import Parameter, Signature
from pathlib import Path
from types import FrameType
from typing import Annotated, Any

import typer
from typer import Argument, Option

import socialtom
from socialtom.errors import InferenceWarning, InputError, one_of
from socialtom.garbage import seldom_collecting

cli = typer.Typer(
    help="Simulate agents who help and hinder, and infer who cares for whom.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _parameter(keyword: str, kind: Any, shown: Any, default: Any = Parameter.empty) -> Parameter:
    annotation = Annotated[kind, shown]
    return Parameter(keyword, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _argument(keyword: str, kind: Any, metavar: str | None, help: str) -> Parameter:
    return _parameter(keyword, kind, Argument(metavar=metavar, help=help))


def _option(keyword: str, kind: Any, metavar: str, help: str, default: Any = None) -> Parameter:
    flag = _FLAGS.get(keyword, keyword.replace("_", "-"))
    return _parameter(keyword, kind, Option(f"--{flag}", metavar=metavar, help=help), default)


def _switch(keyword: str, help: str) -> Parameter:
    """It is on, unless it is given with "no-" before it."""
    return _parameter(keyword, bool, Option(help=help), True)


def _command(*parameters: Parameter) -> Callable[[Callable[..., None]], object]:
    """Make a subcommand of a function, which gets those of `parameters` that have a value."""

    def register(job: Callable[..., None]) -> object:
        def call(**typed: Any) -> None:
            from socialtom.files.settings import parse_setting

            given = {keyword: value for keyword, value in typed.items() if value is not None}
            for keyword in filter(given.__contains__, _KEY_VALUE_LISTS):
                as_text = keyword == "columns"
                given[keyword] = dict(parse_setting(each, as_text) for each in given[keyword])
            job(**given)

        call.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        return cli.command(job.__name__, help=job.__doc__)(call)

    return register


# Each parameter goes by its keyword in the API. One that is given repeatedly has a singular flag.
_FLAGS = {"columns": "column", "rates": "rate", "sizes": "size"}
_KEY_VALUE_LISTS = ("set", "reputation", "rates", "baseline", "columns", "movers")
_REQUIRED = Parameter.empty

WORLD = _argument("world", str, "WORLD", "A bundled world, or a TOML file.")
SOURCE = _argument(
    "source", list[Path], None, "A run folder, or choice logs: a table, several, or their folder."
)
OUT = _option("out", Path, "DIR", "The folder to write to.", _REQUIRED)
OVERWRITE = _parameter(
    "overwrite", bool, Option("--overwrite", help="Replace earlier results in the folder."), False
)
DRAW = _switch("draw", "Write the pictures and the report.")
PLOT = _switch("draw", "Write the plot.")
WORKERS = _option("workers", int, "N", "Use this many local processes.")
SCHEDULER = _option("scheduler", str, "ADDRESS", "Use this Dask cluster.")
SET = _option("set", list[str], "KEY=VALUE", "Change any key, as in witnesses.watched=0.5.")
WORLD_CHANGES = (
    _option("seed", int, "N", "In place of the world's seed."),
    _option("agents", int, "N", "In place of its number of agents."),
    _option("steps", int, "N", "In place of its number of steps."),
    SET,
)
READING = (
    _option("columns", list[str], "OURS=YOURS", "Map a header, as in actor=Subject."),
    _option("game", str, "FILE.toml", "What was on offer in each row: a file, or a bundled game."),
)
CONDITIONS = (
    _option(
        "by", list[str], "COLUMN", "Let parameters differ by its levels; A:B adds an interaction."
    ),
    _option(
        "same", list[str], "PARAMETER", "Do not let it differ by those levels, as in --same beta."
    ),
    _option("baseline", list[str], "COLUMN=LEVEL", "Take differences from this level."),
    _option("covariate", list[str], "COLUMN", "Let parameters rise or fall with this number."),
    _option("types", str, "N", 'People are of N kinds, or "auto".'),
)
MINDS = (
    _option("beta", str, "B", 'Rationality, or "infer". Default: a run\'s own, or inferred.'),
    _option("rho", str, "LOW:HIGH:N", "Default: a grid that adapts."),
    _option("theta", str, "LOW:HIGH:N", "Default: a grid that adapts."),
    _option("prior", str, "NAME", "learned from the population, or uniform."),
    _option("reputation", list[str], "KEY=VALUE", "How witnesses judge, as in memory=0.9."),
)
SAMPLING = (
    _option("damping", float, "G", "Of each deeper level. Default: a run's, or 0.5."),
    _option(
        "effort", float, "X", "Sample X times the effective draws. Below 1, only lower the limit."
    ),
    _option("seed", int, "N", "Of the sampler, if one is needed."),
)
MODEL = (
    _option(
        "utility",
        str,
        "NAME",
        "linear, inequity, ces, a file, or a model in comparison.csv, such as "
        '"inequity with lapses". Default: a run\'s own, or auto.',
    ),
    *CONDITIONS,
    _option(
        "observer",
        str,
        "NAME",
        "nested, naive, cues, tracking or full_knowledge. Default: by the log.",
    ),
    *MINDS,
    _option(
        "rates", list[str], "KEY=VALUE", "Fix a rate of change for tracking, as in drift=0.02."
    ),
    _option("depth", str, "D", 'Of regard, or "inf". Default: a run\'s, or 1.'),
    *SAMPLING,
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"socialtom {socialtom.__version__}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@cli.command()
def worlds(
    name: Annotated[str | None, Argument(help="Print this world's file, to copy and edit.")] = None,
) -> None:
    """List the bundled worlds."""
    _list_or_print(socialtom.bundled_worlds(), "world", name)


@cli.command()
def games(
    name: Annotated[str | None, Argument(help="Print this game's file, to copy and edit.")] = None,
) -> None:
    """List the bundled game files, for tables with one row per decision."""
    _list_or_print(socialtom.bundled_games(), "game", name)


@cli.command()
def studies(
    name: Annotated[str | None, Argument(help="Print this study's file, to copy and edit.")] = None,
) -> None:
    """List the bundled studies."""
    _list_or_print(socialtom.bundled_studies(), "study", name)


def _list_or_print(bundled: Any, kind: str, name: str | None) -> None:
    table = bundled.set_index(kind)
    if name is None:
        for each, description in table["description"].items():
            print(f"{each:<14}{description}")
    else:
        one_of(f"bundled {kind}", name, table.index)
        print(Path(table.at[name, "file"]).read_text(encoding="utf-8"), end="")


@_command(WORLD, OUT, *WORLD_CHANGES, DRAW, WORKERS, OVERWRITE)
def run(out: Path, **given: Any) -> None:
    """Simulate, infer with every observer, score and draw."""
    _finish(socialtom.run(out=out, progress=True, **given), out)


@_command(
    _argument("world", str, "WORLD", "A bundled world, a TOML file, or the folder of a fit."),
    OUT,
    *WORLD_CHANGES,
    OVERWRITE,
)
def simulate(out: Path, **given: Any) -> None:
    """Write a run folder of a world or of a fit's people, or finish one that was interrupted."""
    _finish(socialtom.simulate(out=out, progress=True, **given), out)


@_command(SOURCE, OUT, *MODEL, *READING, DRAW, WORKERS, SCHEDULER, OVERWRITE)
def infer(out: Path, **given: Any) -> None:
    """Infer the network of rho from a run or a choice log."""
    _finish(socialtom.infer(out=out, progress=True, **given), out)


@_command(
    _argument("source", list[Path], None, "The folder of a fit; or a run or choice logs, to fit."),
    OUT,
    _option("menus", Path, "MENUS", "A choice log, which needs no chosen.", _REQUIRED),
    *MODEL,
    *READING,
    OVERWRITE,
)
def predict(out: Path, **given: Any) -> None:
    """Give the chance of each option on new menus."""
    _finish(socialtom.predict(out=out, progress=True, **given), out)


@_command(
    _argument("source", str, "FILE", "A study, a world, a fit, or a table of menus."),
    OUT,
    _option("sizes", list[int], "N", "Raters, or choices for each pair, to try."),
    _option("repeats", int, "N", "Of each simulated study."),
    _option("seed", int, "N", "In place of the file's seed."),
    _option("agents", int, "N", "Of a world, or people who take the menus."),
    SET,
    _option("utility", str, "NAME", "Of those who take the menus. Default: linear."),
    _option("beta", float, "B", "Theirs too. Default: by the menus' stakes."),
    *READING,
    OVERWRITE,
)
def design(out: Path, **given: Any) -> None:
    """Find a planned study's power, and the scenarios that best tell two models apart."""
    _finish(socialtom.design(out=out, progress=True, **given), out)


@_command(
    SOURCE,
    OUT,
    _option("utility", list[str], "NAME", "A utility to compete; give it repeatedly."),
    *CONDITIONS,
    _option("held_out", float, "SHARE", "Of each actor's choices: the last, to be predicted.", 0.3),
    *MINDS,
    _option("depth", str, "D", "Default: a deep run's, or 2 if beta is known."),
    *SAMPLING,
    *READING,
    PLOT,
    OVERWRITE,
)
def check(out: Path, **given: Any) -> None:
    """Find which model best predicts held-out choices, and whether any fits."""
    _finish(socialtom.check(out=out, progress=True, **given), out)


@_command(_argument("source", Path, "FIT", "A folder that infer wrote."), OUT, DRAW, OVERWRITE)
def review(out: Path, **given: Any) -> None:
    """Check a fit in full: its chains, leave-one-out, replicates and other priors."""
    _finish(socialtom.review(out=out, progress=True, **given), out, "review.html")


@_command(
    _argument("path", Path, "STUDY", "A TOML file of scenarios, or a bundled study."),
    OUT,
    _option(
        "ratings", list[Path], "PATH", "A table, or a folder of them, in place of the study's own."
    ),
    OVERWRITE,
)
def study(out: Path, **given: Any) -> None:
    """Predict judgements of your own scenes, and score them against ratings."""
    _finish(socialtom.study(out=out, **given), out)


@_command(
    _argument("path", Path, "STUDY", "A TOML file of scenarios, or a bundled study."),
    OUT,
    OVERWRITE,
)
def collect(out: Path, **given: Any) -> None:
    """Write a jsPsych experiment that gathers a study's ratings."""
    _finish(socialtom.collect(out=out, **given), out)


@_command(
    _argument(
        "tracks", list[Path], None, "Tables of tracks, ours or a tracker's, or their folder."
    ),
    _option("arena", Path, "FILE", "Walls and landmarks. By default, a box around the tracks."),
    OUT,
    _option("confidence", float, "0..1", "A tracker's points below this are gaps."),
    _option("columns", list[str], "OURS=YOURS", "Map a header, as in frame=Time."),
    _option("movers", list[str], "KEY=VALUE", "How agents move, as in beta=2."),
    _switch("cues", "Run the cue baseline too."),
    _switch("draw", "Write the report and the pictures."),
    _option("animate", list[str], "CLIP", "Animate this clip beside its posterior."),
    OVERWRITE,
)
def motion(out: Path, **given: Any) -> None:
    """Read helping and hindering from tracks in continuous space."""
    _finish(socialtom.motion(out=out, progress=True, **given), out)


@_command(
    _argument("path", Path, "SWEEP.toml", "A world, and the keys to vary."),
    OUT,
    WORKERS,
    SCHEDULER,
    PLOT,
    OVERWRITE,
)
def sweep(out: Path, **given: Any) -> None:
    """Run and score every combination of some settings, or those still missing."""
    result = socialtom.sweep(out=out, progress=True, **given)
    if result.release:  # it was only read
        print(result.summary())
        return
    _finish(result, out)
    if len(result.failures):
        print(f"See {out / 'failures.csv'}. The same command tries them again.", file=sys.stderr)
        raise typer.Exit(1)


@_command(
    WORLD,
    *WORLD_CHANGES,
    _option("port", int, "N", "On loopback; 0 for any that is free.", 8765),
    _switch("browser", "Open the page."),
)
def app(**given: Any) -> None:
    """Watch the inferred network grow beside the true one, in a browser."""
    socialtom.serve_app(**given)


def _finish(result: Any, out: Path, page: str = "report.html") -> None:
    report = out / page
    hint = f" Open {report}." if report.exists() else ""
    print(f"\n{result.summary()}\n\nWritten to {out}.{hint}")


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Put Ctrl-C off while LLVM calls back into Python, where it would be lost or would crash."""
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    if not any(module.startswith("llvmlite.binding") for module in modules):
        raise KeyboardInterrupt
    threading.Timer(0.05, signal.raise_signal, [number]).start()


def main() -> None:
    """Bad input exits with status 2, and our warnings are plain sentences."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of a name
        sys.stdout.reconfigure(errors="backslashreplace")
    usual = warnings.formatwarning

    def plain(message: Any, category: type[Warning], *place: Any, **line: Any) -> str:
        ours = issubclass(category, InferenceWarning)
        return f"Warning: {message}\n" if ours else usual(message, category, *place, **line)

    warnings.formatwarning = plain
    atexit.register(gc.freeze)  # or Python spends a second on cycles that are about to go anyway
    on_interrupt = signal.signal(signal.SIGINT, _interrupt)
    try:
        with seldom_collecting():
            cli(prog_name="socialtom")
    except InputError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None
    except SystemExit as ended:
        if not (ended.code and any(t.name.startswith("socialtom_") for t in threading.enumerate())):
            raise
    finally:
        warnings.formatwarning = usual
        signal.signal(signal.SIGINT, on_interrupt)
    # Ctrl-C has left threads at work, which write no file. Python would wait for them.
    gc.collect()  # which removes temporary files
    sys.stdout.flush()
    os._exit(130)
