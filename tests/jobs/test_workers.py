import itertools
import os

import pytest

from socialtom import InputError
from socialtom.jobs.workers import WorkerLost, spread, workers_for


@pytest.mark.parametrize("workers", [1, 2])
def test_results_come_in_order_from_an_endless_source_that_is_pulled_lazily(workers):
    source = itertools.count()
    with workers_for(workers) as pool:
        squares = list(itertools.islice(pool.map(lambda n: n * n, source), 20))
        with pytest.raises(ZeroDivisionError):
            list(pool.map(lambda n: 1 / n, [1, 0, 2]))
    assert squares == [n * n for n in range(20)]
    assert next(source) <= 20 + 2 * workers


def test_a_task_that_ends_its_process_fails_alone_and_a_chance_death_is_retried(tmp_path):
    def task(n):
        first_try = not (tmp_path / str(n)).exists()
        (tmp_path / str(n)).touch()
        if n == 1 or (n == 2 and first_try):
            os._exit(1)
        return os.getpid()

    with workers_for(2) as pool:
        finished = dict(pool.each(task, range(6)))
    assert isinstance(finished.pop(1).exception(), WorkerLost)
    assert sorted(finished) == [0, 2, 3, 4, 5]
    assert os.getpid() not in {future.result() for future in finished.values()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "from 1 to"),
        ({"workers": 10**6}, "from 1 to"),
        ({"scheduler": ""}, "empty"),
    ],
)
def test_an_impossible_engine_is_refused(options, message):
    with pytest.raises(InputError, match=message), workers_for(**options):
        pass


def test_work_that_keeps_ending_its_process_is_explained():
    with pytest.raises(InputError, match="lack of memory"), spread(2, None) as map_:
        list(map_(os._exit, [1]))
