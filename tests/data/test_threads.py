"""The threads that passes share."""

import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from scipy import stats

from linewise.data import threads
from linewise.data.threads import map_in_order
from linewise.inference.distributions import t_p_value


@pytest.fixture(autouse=True)
def two_workers(monkeypatch):
    monkeypatch.setattr(threads, "WORKERS", 2)
    monkeypatch.setattr(threads, "_idle_pools", [])


def test_later_passes_start_no_new_threads():
    used = {thread for _ in range(9) for thread in map_in_order(lambda _: threading.current_thread(), range(8))}
    assert len(used) <= 2


def test_a_pass_inside_a_pass_does_not_wait_for_its_own_threads():
    assert list(map_in_order(lambda k: sum(map_in_order(abs, range(k))), range(3, 9))) == [3, 6, 10, 15, 21, 28]


def test_no_work_goes_on_after_an_error():
    running = set()

    def work(item):
        running.add(item)
        time.sleep(0.05 if item else 0.01)
        running.remove(item)
        return 1 / item

    with pytest.raises(ZeroDivisionError):
        list(map_in_order(work, range(9)))
    assert not running


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_process_starts_threads_of_its_own():
    script = """
import multiprocessing
from linewise.data.threads import map_in_order
from linewise.inference.distributions import t_p_value
def total(n): return sum(map_in_order(abs, range(n)))
total(99)
with multiprocessing.get_context("fork").Pool(1) as pool: print(pool.apply_async(total, [5]).get(20))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "10\n"


def test_many_p_values_keep_their_places():
    statistics, df = np.random.default_rng(0).normal(size=(3, 2_001)), np.arange(1.0, 2_002)
    np.testing.assert_allclose(t_p_value(statistics, df), 2 * stats.t.sf(np.abs(statistics), df), 1e-13)


ABANDONED = """
import gc, time
from linewise.data import threads

threads.WORKERS = 2
cycle = [threads.map_in_order(abs, range(9))]
cycle.append(cycle)
next(cycle[0])
del cycle
gc.collect()
time.sleep(0.2)
print(sum(threads.map_in_order(abs, range(9))))
"""


def test_a_pass_that_the_garbage_collector_ends_leaves_its_threads_fit_for_the_next():
    done = subprocess.run([sys.executable, "-c", ABANDONED], capture_output=True, text=True, timeout=20, check=True)
    assert done.stdout.strip() == "36"
