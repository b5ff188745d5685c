"""Plots, animations and reports. Each name is imported when it is first used."""

from importlib import import_module
from typing import Any

_HOMES = {
    "network_layout": ".layout",
    "plot_matrix": ".matrix",
    "plot_network": ".network",
    "plot_recovery": ".recovery",
    "plot_sweep": ".sweep",
    "plot_tie": ".course",
    "plot_timeline": ".timeline",
    "save": "..style",
    "write_report": ".report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
