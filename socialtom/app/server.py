"""Serve the page on loopback, without `solara run`: it goes online to look for updates."""

import os
import socket
import threading
import warnings
import webbrowser
from collections.abc import Mapping
from contextlib import closing, suppress
from importlib import metadata
from typing import Any

from socialtom.app.controls import MAX_AGENTS
from socialtom.errors import InputError
from socialtom.worlds.world import World
from socialtom.worlds.world_file import WorldLike, load_world

HOST = "127.0.0.1"
# With version 3 of the last two, SolaraViz shows no plots.
_NEEDS = {"solara": None, "altair": None, "ipyvue": 3, "ipyvuetify": 3}

served: World | None = None  # Solara imports its page by name, so the world waits for it here
stopping = threading.Event()  # ends play, whose thread would otherwise keep the process alive


def serve_app(
    world: WorldLike,
    *,
    seed: int | None = None,
    agents: int | None = None,
    steps: int | None = None,
    set: Mapping[str, Any] | None = None,
    port: int = 8765,
    browser: bool = True,
) -> None:
    """Serve the live page of a world to this machine alone, until interrupted.

    Parameters
    ----------
    world
        A bundled name, a TOML file, a dict or a `World`.
    seed, agents, steps, set
        Changes to the world, as for `load_world`.
    port
        On 127.0.0.1. 0 takes any that is free.
    browser
        Open the page.

    Returns
    -------
    None
        After Ctrl-C.

    Examples
    --------
    >>> serve_app("village", agents=20)  # doctest: +SKIP
    village is live at http://127.0.0.1:8765 (Ctrl-C stops it)
    >>> serve_app("vilage")
    Traceback (most recent call last):
    socialtom.errors.InputError: vilage: ... Did you mean "village"?
    """
    global served, stopping
    served = load_world(world, seed=seed, agents=agents, steps=steps, set=set)
    if served.most_agents > MAX_AGENTS:
        fewer = "Pass --agents" if served.n_agents > MAX_AGENTS else "Set turnover.capacity"
        raise InputError(
            f"{served.name}: {served.most_agents:,} agents are past the live page's limit of "
            f"{MAX_AGENTS}. {fewer}, or use `socialtom run` and open its report."
        )
    _check_extra()
    stopping = threading.Event()
    with closing(_listen(port)) as listener, suppress(KeyboardInterrupt):
        application = _application(served)
        url = f"http://{HOST}:{listener.getsockname()[1]}"
        print(f"{served.name} is live at {url} (Ctrl-C stops it)", flush=True)
        if browser:
            webbrowser.open(url)
        _serve(application, listener)


def _serve(application: Any, listener: socket.socket) -> None:
    import uvicorn

    class Server(uvicorn.Server):
        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            stopping.set()
            await super().shutdown(sockets)

    config = uvicorn.Config(application, log_level="warning", timeout_graceful_shutdown=2)
    Server(config).run([listener])


def _check_extra() -> None:
    advice = 'Install the extra: pip install "socialtom[app]".'
    for package, too_new in _NEEDS.items():
        try:
            version = metadata.version(package)
        except metadata.PackageNotFoundError:
            raise InputError(f"The live page needs {package}. {advice}") from None
        if too_new and int(version.partition(".")[0]) >= too_new:
            raise InputError(
                f"The live page needs {package} below {too_new}; found {version}. {advice}"
            )


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"port: must be from 0 to 65535; got {port}.")
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"port {port}: cannot be used: {os.strerror(error.errno or 0)}. "
            "Choose another with --port, or pass --port 0 for any that is free."
        ) from None


def _application(world: World) -> Any:
    from socialtom.app.live import LiveSociety

    # A world that cannot run says so here, and the kernels are ready before the first click.
    trial = LiveSociety(world)
    trial.step()
    trial.latest_frame()
    if trial.failure:
        raise trial.failure

    os.environ["SOLARA_APP"] = "socialtom.app.page:Page"
    os.environ["SOLARA_TELEMETRY_MIXPANEL_ENABLE"] = "false"
    # Remarks on Mesa's code and on https, about which a user can do nothing.
    warnings.filterwarnings("ignore", module=r"solara\.(validate_hooks|server\.starlette)")
    from solara.server import settings

    settings.telemetry.mixpanel_enable = False  # in case Solara has read its settings already
    settings.main.mode = "production"  # in any other mode, the page calls home once
    settings.theme.show_banner = False
    settings.kernel.cull_timeout = "10m"  # a lost tab's society is kept for this long
    from solara.server.starlette import app
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    # Or a website could reach the page through a name of its own that points at loopback.
    return TrustedHostMiddleware(app, [HOST, "localhost"])
