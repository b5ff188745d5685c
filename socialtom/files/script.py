"""The command line that every experiment script shares."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from socialtom.errors import InputError
from socialtom.files.output import output_folder


@dataclass(frozen=True)
class Experiment:
    """Where a script writes, where its data are, and whether to run at a token size."""

    out: Path
    data: Path | None
    quick: bool

    def file(self, relative: str) -> Path:
        """A file that must exist under `--data`."""
        if self.data is None or not (self.data / relative).is_file():
            raise InputError(f'{self.data or "--data"}: has no file "{relative}".')
        return self.data / relative


@contextmanager
def experiment(description: str | None, *, needs_data: bool = False) -> Iterator[Experiment]:
    """Read `--out`, `--data`, `--quick` and `--overwrite`; bad input exits with status 2.

    What the block writes to `out` appears in the `--out` folder when the block succeeds.
    """
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--out", type=Path, required=True, help="folder for the results")
    parser.add_argument("--data", type=Path, required=needs_data, help="folder of public data")
    parser.add_argument("--quick", action="store_true", help="a small run, to try the script")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results")
    given = parser.parse_args()
    try:
        with output_folder(given.out, overwrite=given.overwrite, recorded=False) as scratch:
            yield Experiment(scratch, given.data, given.quick)
    except InputError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None
