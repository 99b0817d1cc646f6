"""During a public call BLAS has one thread, and a notebook shows progress."""

import sys
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import linewise as lw
from linewise.data import progress

ROWS = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "y": [1.1, 1.9, 3.0, 4.2, 4.8, 6.1, 7.0, 7.9]}


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_blas_has_one_thread_during_a_call_and_its_own_after_an_error():
    model, during = lw.fit("y ~ x", ROWS), []
    with threadpool_limits(2, "blas"), progress.listening(lambda _: during.append(blas_threads())):
        model.bootstrap(10)
        with pytest.raises(lw.OptionError):
            model.bootstrap(-1)
        assert (during, blas_threads()) == ([{1}, {1}], {2})


@pytest.mark.parametrize(("delay", "texts"), [(0, ["Working, pass 1: 0%", ""]), (60, [])])
def test_a_notebook_shows_long_work_and_is_left_clean(delay, texts, monkeypatch):
    model, shown = lw.fit("y ~ x", ROWS), []

    def display(content, **_):
        shown.append(content["text/plain"])
        return SimpleNamespace(update=display)

    monkeypatch.setitem(sys.modules, "ipykernel", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay)
    model.bootstrap(10)
    assert shown[:1] + shown[-1:] == texts
