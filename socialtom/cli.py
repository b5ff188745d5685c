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
from pathlib import Path
from types import FrameType
from typing import Annotated, Any

import typer
from typer import Argument, Option

import socialtom
from socialtom.errors import InferenceWarning, InputError, one_of

cli = typer.Typer(
    help="Simulate agents who help and hinder, and infer who cares for whom.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

WorldName = Annotated[str, Argument(metavar="WORLD", help="A bundled world, or a TOML file.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
Seed = Annotated[int | None, Option(metavar="N", help="In place of the world's seed.")]
Agents = Annotated[int | None, Option(metavar="N", help="In place of its number of agents.")]
Steps = Annotated[int | None, Option(metavar="N", help="In place of its number of steps.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change any key, as in witnesses.watched=0.5."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in the folder.")]
Draw = Annotated[bool, Option(help="Write the pictures and the report.")]
Workers = Annotated[int | None, Option(metavar="N", help="Use this many local processes.")]
Depth = Annotated[
    str | None, Option(metavar="D", help='Of regard, or "inf". Default: a run\'s, or 1.')
]
Damping = Annotated[
    float | None, Option(metavar="G", help="Of each deeper level. Default: a run's, or 0.5.")
]
Effort = Annotated[float | None, Option(metavar="X", help="Let a sampler do X times the work.")]
Source = Annotated[
    list[Path], Argument(help="A run folder, or choice logs: a table, several, or their folder.")
]
Game = Annotated[
    str | None,
    Option(metavar="FILE.toml", help="What was on offer in each row: a file, or a bundled game."),
]
Beta = Annotated[
    str | None,
    Option(metavar="B", help='Rationality, or "infer". Default: a run\'s own, or inferred.'),
]
Rho = Annotated[str | None, Option(metavar="LOW:HIGH:N", help="Default: a grid that adapts.")]
Theta = Annotated[str | None, Option(metavar="LOW:HIGH:N", help="Default: a grid that adapts.")]
Prior = Annotated[
    str | None, Option(metavar="NAME", help="learned from the population, or uniform.")
]
Reputation = Annotated[
    list[str] | None, Option(metavar="KEY=VALUE", help="How witnesses judge, as in memory=0.9.")
]
SamplerSeed = Annotated[int | None, Option(metavar="N", help="Of the sampler, if one is needed.")]
Columns = Annotated[
    list[str] | None, Option(metavar="OURS=YOURS", help="Map a header, as in actor=Subject.")
]
UtilityName = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="linear, inequity, ces, a file, or a model in comparison.csv, such as "
        '"inequity with lapses". Default: a run\'s own, or auto.',
    ),
]
By = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Let parameters differ by its levels; A:B adds an interaction."),
]
Same = Annotated[
    list[str] | None,
    Option(metavar="PARAMETER", help="Do not let it differ by those levels, as in --same beta."),
]
ObserverName = Annotated[
    str | None,
    Option(
        metavar="NAME", help="nested, naive, cues, tracking or full_knowledge. Default: by the log."
    ),
]
Rate = Annotated[
    list[str] | None,
    Option(metavar="KEY=VALUE", help="Fix a rate of change for tracking, as in drift=0.02."),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Use this Dask cluster.")]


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


def _list_or_print(bundled: Any, kind: str, name: str | None) -> None:
    table = bundled.set_index(kind)
    if name is None:
        for each, description in table["description"].items():
            print(f"{each:<14}{description}")
    else:
        one_of(f"bundled {kind}", name, table.index)
        print(Path(table.at[name, "file"]).read_text(encoding="utf-8"), end="")


@cli.command()
def run(
    world: WorldName,
    out: Out,
    seed: Seed = None,
    agents: Agents = None,
    steps: Steps = None,
    changes: Changes = None,
    draw: Draw = True,
    workers: Workers = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate, infer with every observer, score and draw."""
    loaded = socialtom.load_world(world, seed=seed, agents=agents, steps=steps, set=_keys(changes))
    result = socialtom.run(
        loaded, out, draw=draw, workers=workers, overwrite=overwrite, progress=True
    )
    _finish(result.summary(), out)


@cli.command()
def simulate(
    world: WorldName,
    out: Out,
    seed: Seed = None,
    agents: Agents = None,
    steps: Steps = None,
    changes: Changes = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a run folder, or finish one that was interrupted."""
    loaded = socialtom.load_world(world, seed=seed, agents=agents, steps=steps, set=_keys(changes))
    _finish(socialtom.simulate(loaded, out, overwrite=overwrite, progress=True).summary(), out)


@cli.command()
def infer(
    source: Source,
    out: Out,
    utility: UtilityName = None,
    by: By = None,
    same: Same = None,
    observer: ObserverName = None,
    beta: Beta = None,
    rho: Rho = None,
    theta: Theta = None,
    prior: Prior = None,
    reputation: Reputation = None,
    rate: Rate = None,
    depth: Depth = None,
    damping: Damping = None,
    effort: Effort = None,
    seed: SamplerSeed = None,
    column: Columns = None,
    game: Game = None,
    draw: Draw = True,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Infer the network of rho from a run or a choice log."""
    inference = socialtom.infer(
        source,
        out,
        utility=utility,
        by=by or (),
        same=same or (),
        observer=observer,
        beta=beta,
        rho=rho,
        theta=theta,
        prior=prior,
        reputation=_keys(reputation),
        rates=_keys(rate),
        depth=depth,
        damping=damping,
        effort=effort,
        seed=seed,
        columns=_keys(column, as_text=True),
        game=game,
        draw=draw,
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
        progress=True,
    )
    _finish(inference.summary(), out)


@cli.command()
def predict(
    source: Source,
    out: Out,
    menus: Annotated[Path, Option("--menus", metavar="MENUS", help="A choice log without chosen.")],
    utility: UtilityName = None,
    by: By = None,
    same: Same = None,
    observer: ObserverName = None,
    beta: Beta = None,
    rho: Rho = None,
    theta: Theta = None,
    prior: Prior = None,
    reputation: Reputation = None,
    rate: Rate = None,
    depth: Depth = None,
    damping: Damping = None,
    effort: Effort = None,
    seed: SamplerSeed = None,
    column: Columns = None,
    game: Game = None,
    overwrite: Overwrite = False,
) -> None:
    """Give the chance of each option on new menus."""
    result = socialtom.predict(
        source,
        out,
        menus=menus,
        utility=utility,
        by=by or (),
        same=same or (),
        observer=observer,
        beta=beta,
        rho=rho,
        theta=theta,
        prior=prior,
        reputation=_keys(reputation),
        rates=_keys(rate),
        depth=depth,
        damping=damping,
        effort=effort,
        seed=seed,
        columns=_keys(column, as_text=True),
        game=game,
        overwrite=overwrite,
        progress=True,
    )
    _finish(result.summary(), out)


@cli.command()
def design(
    source: Annotated[str, Argument(metavar="FILE", help="A study, a world, or a table of menus.")],
    out: Out,
    size: Annotated[
        list[int] | None, Option(metavar="N", help="Raters, or choices for each pair, to try.")
    ] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Of each simulated study.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="In place of the file's seed.")] = None,
    agents: Annotated[
        int | None, Option(metavar="N", help="Of a world, or people who take the menus.")
    ] = None,
    changes: Changes = None,
    utility: Annotated[
        str | None, Option(metavar="NAME", help="Of those who take the menus. Default: linear.")
    ] = None,
    beta: Annotated[
        float | None, Option(metavar="B", help="Theirs too. Default: by the menus' stakes.")
    ] = None,
    column: Columns = None,
    game: Game = None,
    overwrite: Overwrite = False,
) -> None:
    """Find a planned study's power, and the scenarios that best tell two models apart."""
    result = socialtom.design(
        source,
        out,
        sizes=size or (),
        repeats=repeats,
        seed=seed,
        agents=agents,
        set=_keys(changes),
        utility=utility,
        beta=beta,
        columns=_keys(column, as_text=True),
        game=game,
        overwrite=overwrite,
        progress=True,
    )
    _finish(result.summary(), out)


@cli.command()
def check(
    source: Source,
    out: Out,
    utility: Annotated[
        list[str] | None, Option(metavar="NAME", help="A utility to compete; give it repeatedly.")
    ] = None,
    by: By = None,
    same: Same = None,
    held_out: Annotated[
        float, Option(metavar="SHARE", help="Of each actor's choices: the last, to be predicted.")
    ] = 0.3,
    beta: Beta = None,
    rho: Rho = None,
    theta: Theta = None,
    prior: Prior = None,
    reputation: Reputation = None,
    depth: Annotated[
        str | None, Option(metavar="D", help="Default: a deep run's, or 2 if beta is known.")
    ] = None,
    damping: Damping = None,
    effort: Effort = None,
    seed: SamplerSeed = None,
    column: Columns = None,
    game: Game = None,
    draw: Annotated[bool, Option(help="Write the plot.")] = True,
    overwrite: Overwrite = False,
) -> None:
    """Find which model best predicts held-out choices, and whether any fits."""
    result = socialtom.check(
        source,
        out,
        utility=utility,
        by=by or (),
        same=same or (),
        held_out=held_out,
        beta=beta,
        rho=rho,
        theta=theta,
        prior=prior,
        reputation=_keys(reputation),
        depth=depth,
        damping=damping,
        effort=effort,
        seed=seed,
        columns=_keys(column, as_text=True),
        game=game,
        draw=draw,
        overwrite=overwrite,
        progress=True,
    )
    _finish(result.summary(), out)


@cli.command()
def study(
    path: Annotated[Path, Argument(metavar="STUDY.toml", help="Scenarios, and any ratings.")],
    out: Out,
    ratings: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A table, or a folder of them, in place of the study's own."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Predict judgements of your own scenes, and score them against ratings."""
    result = socialtom.study(path, out, ratings=ratings or None, overwrite=overwrite)
    _finish(result.summary(), out)


@cli.command()
def collect(
    path: Annotated[Path, Argument(metavar="STUDY.toml", help="Scenarios, and what to ask.")],
    out: Out,
    overwrite: Overwrite = False,
) -> None:
    """Write a jsPsych experiment that gathers a study's ratings."""
    _finish(socialtom.collect(path, out, overwrite=overwrite).summary(), out)


@cli.command()
def motion(
    tracks: Annotated[Path, Argument(help="A table of where each body was in each frame.")],
    arena: Annotated[Path, Option(metavar="FILE", help="A table of walls and landmarks.")],
    out: Out,
    column: Annotated[
        list[str] | None, Option(metavar="OURS=YOURS", help="Map a header, as in frame=Time.")
    ] = None,
    movers: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="How agents move, as in beta=2.")
    ] = None,
    cues: Annotated[bool, Option(help="Run the cue baseline too.")] = True,
    draw: Annotated[bool, Option(help="Write a picture of the clips.")] = True,
    animate: Annotated[
        list[str] | None, Option(metavar="CLIP", help="Animate this clip beside its posterior.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Read helping and hindering from tracks in continuous space."""
    result = socialtom.motion(
        tracks,
        arena,
        out,
        columns=_keys(column, as_text=True),
        movers=_keys(movers),
        cues=cues,
        draw=draw,
        animate=animate or (),
        overwrite=overwrite,
        progress=True,
    )
    _finish(result.summary(), out)


@cli.command()
def sweep(
    path: Annotated[Path, Argument(metavar="SWEEP.toml", help="A world, and the keys to vary.")],
    out: Out,
    workers: Workers = None,
    scheduler: Scheduler = None,
    draw: Annotated[bool, Option(help="Write the plot.")] = True,
    overwrite: Overwrite = False,
) -> None:
    """Run and score every combination of some settings, or those still missing."""
    result = socialtom.sweep(
        path,
        out,
        workers=workers,
        scheduler=scheduler,
        draw=draw,
        overwrite=overwrite,
        progress=True,
    )
    if result.release:  # it was only read
        print(result.summary())
        return
    _finish(result.summary(), out)
    if len(result.failures):
        print(f"See {out / 'failures.csv'}. The same command tries them again.", file=sys.stderr)
        raise typer.Exit(1)


@cli.command()
def app(
    world: WorldName,
    seed: Seed = None,
    agents: Agents = None,
    steps: Steps = None,
    changes: Changes = None,
    port: Annotated[int, Option(metavar="N", help="On loopback; 0 for any that is free.")] = 8765,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Watch the inferred network grow beside the true one, in a browser."""
    loaded = socialtom.load_world(world, seed=seed, agents=agents, steps=steps, set=_keys(changes))
    socialtom.serve_app(loaded, port=port, browser=browser)


def _keys(settings: list[str] | None, as_text: bool = False) -> dict[str, Any]:
    from socialtom.files.settings import parse_setting

    return dict(parse_setting(setting, as_text) for setting in settings or [])


def _finish(summary: str, out: Path) -> None:
    report = out / "report.html"
    print(f"\n{summary}\n\nWritten to {out}." + (f" Open {report}." if report.exists() else ""))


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
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000)  # importing and compiling make many objects, and little garbage
    atexit.register(gc.freeze)  # or Python spends a second on cycles that are about to go anyway
    on_interrupt = signal.signal(signal.SIGINT, _interrupt)
    try:
        cli(prog_name="socialtom")
    except InputError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None
    except SystemExit as ended:
        if not (ended.code and any(t.name.startswith("socialtom_") for t in threading.enumerate())):
            raise
    finally:
        warnings.formatwarning = usual
        gc.set_threshold(*thresholds)
        signal.signal(signal.SIGINT, on_interrupt)
    # Ctrl-C has left threads at work, which write no file. Python would wait for them.
    gc.collect()  # which removes temporary files
    sys.stdout.flush()
    os._exit(130)
