"""The one way to spread work: in this process, over local processes, or on a Dask cluster."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import socialtom
from socialtom.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

MAX_WORKERS = 256
MAX_THREADS = 8  # each holds a block of a log
CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2  # how soon workers that join a cluster are given tasks
_THREAD_LIMITS = ("NUMBA", "OMP", "OPENBLAS", "MKL")


class WorkerLost(RuntimeError):
    """The process that ran a task ended, each time that the task was tried."""


@dataclass(frozen=True)
class Workers:
    """Runs a function on many items, holding only a few of them at a time."""

    executor: Executor
    in_flight: Callable[[], int]  # how many tasks to hand out at once; a cluster can grow

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """`function` of each item, in order. The first error is raised."""
        running: deque[Future[R]] = deque()

        def oldest() -> R:
            while not wait([running[0]], RECOUNT_SECONDS).done:
                self.in_flight()  # which tells of a cluster that has lost its workers
            return running.popleft().result()

        for item in items:
            running.append(self.executor.submit(function, item))
            while len(running) >= self.in_flight():
                yield oldest()
        while running:
            yield oldest()

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, Future[R]]]:
        """Each item with its finished future, as soon as it finishes, whether it failed or not."""
        running: dict[Future[R], T] = {}

        def finished() -> Iterator[tuple[T, Future[R]]]:
            for future in wait(running, RECOUNT_SECONDS, FIRST_COMPLETED).done:
                if future.cancelled():
                    raise CancelledError
                yield running.pop(future), future

        for item in items:
            running[self.executor.submit(function, item)] = item
            while len(running) >= self.in_flight():
                yield from finished()
        while running:
            self.in_flight()
            yield from finished()


def cores() -> int:
    """How many cores this process may use, within any limit set by a container or a queue."""
    from joblib import cpu_count

    return cpu_count()


@contextmanager
def workers_for(workers: int = 1, scheduler: str | None = None) -> Iterator[Workers]:
    """So many local processes, or the Dask cluster at `scheduler`.

    One worker means this process. Work that is still running when the block ends is stopped.
    """
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers: must be from 1 to {MAX_WORKERS}; got {workers}.")
    if scheduler is not None:
        if workers != 1:
            raise InputError(
                "Give workers or a scheduler, not both: a cluster has its own workers."
            )
        with _cluster(scheduler) as on_cluster:
            yield on_cluster
    elif workers == 1:
        yield Workers(_ThisProcess(), lambda: 1)
    else:
        with closing(_Processes(workers)) as processes:
            yield Workers(processes, lambda: 2 * workers)


@contextmanager
def spread(workers: int | None, scheduler: str | None) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` over workers. By default it is over threads, since the kernels free the GIL."""
    if workers is None and scheduler is None:
        count = min(cores(), MAX_THREADS)
        threads = ThreadPoolExecutor(count, "socialtom")
        try:
            yield Workers(threads, lambda: count + 1).map
        finally:  # after Ctrl-C, a task may have seconds of compiling or reading ahead of it
            threads.shutdown(
                not isinstance(sys.exception(), KeyboardInterrupt), cancel_futures=True
            )
    else:
        with workers_for(1 if workers is None else workers, scheduler) as working:
            try:
                yield working.map
            except WorkerLost as error:
                raise InputError(
                    f"A part of the work failed: {error} Try fewer workers, or coarser grids."
                ) from None


class _ThisProcess(Executor):
    def submit(self, function: Callable[..., R], /, *args: Any, **kwargs: Any) -> Future[R]:
        future: Future[R] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class _Processes(Executor):
    """Local processes, each in a pool of its own, so that one that dies takes no other's task.

    They are loky's, which need no `if __name__ == "__main__"` and take a notebook's functions.
    """

    def __init__(self, workers: int) -> None:
        # Without a share each, every process would start a thread for every core.
        share = str(max(1, cores() // workers))
        limits = (f"{library}_NUM_THREADS" for library in _THREAD_LIMITS)
        self._environment = {name: share for name in limits if name not in os.environ}
        self._threads = ThreadPoolExecutor(workers)
        self._lock = threading.Lock()
        self._closed = False
        self._pools: dict[int, Any] = {}  # by the thread that waits for it

    def submit(self, function: Callable[..., R], /, *args: Any, **kwargs: Any) -> Future[R]:
        return self._threads.submit(self._run, partial(function, *args, **kwargs))

    def close(self) -> None:
        with self._lock:
            self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for pool in list(self._pools.values()):
            pool.shutdown(kill_workers=True)
        self._threads.shutdown()

    def _run(self, task: Callable[[], R]) -> R:
        from joblib.externals.loky import ProcessPoolExecutor

        thread = threading.get_ident()
        for _ in range(2):  # the first death may be no fault of the task's
            try:
                with self._lock:
                    if self._closed:
                        raise WorkerLost("the workers were closed.")
                    if thread not in self._pools:
                        self._pools[thread] = ProcessPoolExecutor(
                            1, env=self._environment, initializer=_end_with, initargs=(os.getpid(),)
                        )
                    running = self._pools[thread].submit(task)
                return running.result()
            except BrokenExecutor:
                self._pools.pop(thread, None)
        raise WorkerLost("its process ended abruptly twice, perhaps for lack of memory.")


def _end_with(parent: int) -> None:
    """Keep a worker from outliving a parent that was killed, and leave Ctrl-C to the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError('A scheduler needs Dask: pip install "socialtom[cluster]".') from None
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("scheduler: the address is empty. Write it as tcp://HOST:PORT.")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{address}: no Dask scheduler answers ({error}). Give the address that "
            "`dask scheduler` prints, as tcp://HOST:PORT."
        ) from None
    with client:
        cluster = _Cluster(client, address)
        try:
            cluster.threads()
            yield Workers(cluster, lambda: 2 * max(1, cluster.threads()))
        except CancelledError:
            raise InputError(
                f"{address}: the scheduler has gone, or has cancelled the work. "
                "Run the same command again when it is back."
            ) from None
        except KilledWorker as error:
            raise InputError(
                f"{address}: a part of the work lost its worker each time that the scheduler "
                f"tried it, the last at {error.last_worker.address}. Workers often die for lack "
                "of memory: see their logs, then run the same command again."
            ) from None


class _Cluster(Executor):
    """Dask's executor. However the loss of the scheduler shows, it raises `CancelledError`."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._waiting = False
        self._executor = client.get_executor(pure=False)

    def submit(self, function: Callable[..., R], /, *args: Any, **kwargs: Any) -> Future[R]:
        with self._connected():
            task = partial(function, *args, **kwargs)
            return self._executor.submit(_with_version, socialtom.__version__, task)

    def threads(self) -> int:
        """How many the workers have. Each time that there come to be none, the user is told."""
        with self._connected():
            count = sum(self._client.nthreads().values())
        if not count and not self._waiting:
            print(f"{self._address}: has no workers; waiting for one to join.", file=sys.stderr)
        self._waiting = not count
        return count

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise CancelledError from error
            raise


def _with_version(version: str, task: Callable[[], R]) -> R:
    if version != socialtom.__version__:
        raise InputError(
            f"A Dask worker has socialtom {socialtom.__version__}, and this is {version}. "
            "Install the same version on every machine."
        )
    return task()
