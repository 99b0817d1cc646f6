"""``missing`` and ``keep`` for one column."""

import json
import shlex

import pandas as pd
import pytest
from support import close

import linewise as lw
from linewise.cli.app import main

PAIN = [1, 4, 99, 2, 7, 3, 5, 99, 6, 0, 8, 2]
GLUCOSE = [99, 120, 87, 99, 140, 101, 93, 110, 99, 131, 125, 95]


@pytest.fixture
def frame():
    return pd.DataFrame({"y": [3.0, 5, 4, 1, 9, 2, 6, 5, 3, 5, 8, 9], "pain": PAIN, "glucose": GLUCOSE})


@pytest.fixture
def path(frame, saved):
    return saved(frame.to_csv(index=False))


def test_advice_about_one_column_changes_only_that_column(path, frame):
    with pytest.raises(lw.LinewiseError, match="pain holds 99") as stop:
        lw.fit("y ~ pain + glucose", path)
    assert stop.value.ways[0].options == {"missing": {"pain": ["99"]}}
    model = lw.fit("y ~ pain + glucose", path, **stop.value.ways[0].options)
    expected = lw.fit("y ~ pain + glucose", frame[frame.pain != 99])
    close(model.coefficients["estimate"], expected.coefficients["estimate"])


@pytest.mark.parametrize(
    ("missing", "n"), [({"pain": [99]}, 10), ({"PAIN": 99}, 10), ([99], 7), ({"*": 0, "pain": 99}, 9)]
)
def test_a_list_holds_for_every_column_and_a_dict_for_those_named(path, frame, missing, n):
    assert [lw.fit("y ~ pain + glucose", data, missing=missing).stats.n for data in (path, frame)] == [n, n]


def test_advice_keeps_earlier_values_and_works_as_a_command(path, capsys):
    with pytest.raises(lw.LinewiseError) as stop:
        lw.fit("y ~ pain + glucose", path, missing=[140])
    way = stop.value.ways[0]
    assert lw.fit("y ~ pain + glucose", path, **way.options).stats.n == 9
    with pytest.raises(SystemExit, match="0"):
        main(["fit", str(path), "y ~ pain + glucose", "--json", *shlex.split(way.spell("shell"))])
    assert json.loads(capsys.readouterr().out)["stats"]["n"] == 9


def test_it_survives_saving_and_refitting(path, tmp_path):
    model = lw.fit("y ~ pain + glucose", path, missing={"pain": [99]})
    assert model.refit(se="hc3").stats.n == 10
    model.save(tmp_path / "model.json")
    predicted = lw.load(tmp_path / "model.json").predict({"pain": [99, 3], "glucose": [99, 99]})
    assert predicted["fit"].is_null().to_list() == [True, False]


def test_a_column_that_is_not_there_is_refused(path):
    with pytest.raises(lw.LinewiseError, match="no column pian"):
        lw.fit("y ~ glucose", path, missing={"pian": [99]})
    with pytest.raises(lw.LinewiseError, match="no column pian"):
        lw.explore(path, keep={"pian": [99]})
