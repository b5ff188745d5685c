"""The error and the warning that users see."""

import difflib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """The user's input is at fault. The message names the file, the place and the cause."""


class InferenceWarning(UserWarning):
    """A result was computed, but should not be trusted as it stands."""


def damaged(path: Path, cause: str) -> InputError:
    """For a file of a run folder that is not as it was written."""
    return InputError(
        f"{path}: the run is damaged: {cause}. Restore it, or simulate again with --overwrite."
    )


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that suggests the nearest of `known` or lists a few."""
    by_folded = {name.casefold(): name for name in known}
    close = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    if close:
        return f' Did you mean "{by_folded[close[0]]}"?'
    if 0 < len(by_folded) <= 16:
        return f" Choose from: {', '.join(by_folded.values())}."
    return ""


def one_of(what: str, given: str, known: Collection[str]) -> None:
    """Refuse a name that is not among those `known`."""
    if given not in known:
        raise InputError(f'There is no {what} "{given}".{did_you_mean(str(given), known)}')


def position(place: str, what: str, given: str, known: Iterable[str]) -> int:
    """Where a name stands among those `known`, or an error that begins with `place`."""
    names = list(known)
    if given not in names:
        raise InputError(f'{place}: there is no {what} "{given}".{did_you_mean(str(given), names)}')
    return names.index(given)


def within_limit(what: str, count: int, limit: int, advice: str) -> None:
    """Refuse a problem that is too large, before any memory is taken for it."""
    if count > limit:
        raise InputError(f"{what} is {count:,}; the limit is {limit:,}. {advice}")


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` before the message of any InputError from the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
