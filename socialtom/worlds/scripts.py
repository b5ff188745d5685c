"""Strategies that are followed in place of a mind.

To cooperate is to take the option that pays the partner most, and to defect the one that pays it
least. A script remembers each partner from one meeting to the next.
"""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from socialtom._kernels.decorators import subroutine
from socialtom.arrays import Floats
from socialtom.errors import did_you_mean
from socialtom.files.bounds import Share
from socialtom.files.settings import Settings
from socialtom.theory.history import GAVE, N_RECEIVED, RECEIVED, WORST


class Script(Settings):
    """The chance of cooperating at `first`, and after each last move: one's own, then the other's.

    One that never `forgives` goes by the worst that the partner has done, and not by the last.
    """

    first: Share = 1.0
    cc: Share
    cd: Share
    dc: Share
    dd: Share
    forgives: bool = True

    @property
    def row(self) -> tuple[float, ...]:
        """Its keys as numbers, for `chance_of_cooperating`."""
        return self.first, self.cc, self.cd, self.dc, self.dd, self.forgives


@subroutine
def chance_of_cooperating(script: Floats, recall: Floats) -> float:
    """A move half way between the two counts as cooperation."""
    first, cc, cd, dc, dd, forgives = script
    if not recall[N_RECEIVED]:
        return float(first)
    if recall[RECEIVED if forgives else WORST] >= 0:
        return float(cc if recall[GAVE] >= 0 else dc)
    return float(cd if recall[GAVE] >= 0 else dd)


SCRIPTS = {
    "always_cooperate": Script(cc=1, cd=1, dc=1, dd=1),
    "always_defect": Script(first=0, cc=0, cd=0, dc=0, dd=0),
    "tit_for_tat": Script(cc=1, cd=0, dc=1, dd=0),
    "generous_tit_for_tat": Script(cc=1, cd=1 / 3, dc=1, dd=1 / 3),
    "grim": Script(cc=1, cd=0, dc=1, dd=0, forgives=False),
    "win_stay_lose_shift": Script(cc=1, cd=0, dc=0, dd=1),
}


def _read(given: Any) -> Script:
    if isinstance(given, Mapping | Script):
        return Script.model_validate(given)
    if not (isinstance(given, str) and given in SCRIPTS):
        raise ValueError(
            f"{given!r:.60} is unknown. Give a name, or a table of the chances first, cc, cd, dc "
            f"and dd.{did_you_mean(str(given), SCRIPTS)}"
        )
    return SCRIPTS[given]


def _as_typed(script: Script) -> str | dict[str, Any]:
    return next((name for name, each in SCRIPTS.items() if each == script), script.model_dump())


Strategy = Annotated[Script, PlainValidator(_read), PlainSerializer(_as_typed)]
