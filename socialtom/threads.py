"""Work done ahead of its reader, for Arrow, NumPy and the kernels, which free the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_THREADS = 2


def meanwhile(work: Callable[[], R], wait: bool = False) -> Future[R]:
    """Start `work`, which writes no file, on a thread that an error or Ctrl-C need not wait for.

    With `wait`, it is done before the caller goes on.
    """
    thread = ThreadPoolExecutor(1, "socialtom")
    coming = thread.submit(work)
    thread.shutdown(wait)
    return coming


def ahead(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`function` of each item, in order. The next two are under way while the caller has one."""
    coming: deque[Future[R]] = deque()
    with ThreadPoolExecutor(_THREADS) as threads:
        for item in items:
            coming.append(threads.submit(function, item))
            if len(coming) > _THREADS:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
