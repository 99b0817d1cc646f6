"""Conditions, hinges, intervals and other bases, against R's fits of the same text."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import linewise as lw
from linewise.formula.parser import parse

FOLDER = Path(__file__).parents[1] / "fixtures" / "formulas"
PATH = FOLDER / "table.csv"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
TABLE = pl.read_csv(PATH, null_values="NA", try_parse_dates=True)


@pytest.mark.parametrize("case", ANSWERS, ids=lambda case: case["formula"])
def test_a_formula_gives_r_s_numbers_and_survives_saving(case, tmp_path):
    model = lw.fit(case["formula"], TABLE, family=case["family"])
    assert model.stats.n == case["n"]
    np.testing.assert_allclose(model.coefficients["estimate"], case["estimates"], rtol=1e-7, atol=1e-10)
    np.testing.assert_allclose(model.coefficients["std_error"], case["errors"], rtol=1e-6)
    assert model.stats.aic == pytest.approx(case["aic"], rel=1e-9)

    streamed = lw.fit(case["formula"], PATH, family=case["family"], chunk_rows=32)
    assert streamed.coefficients["term"].to_list() == model.coefficients["term"].to_list()
    np.testing.assert_allclose(streamed.coefficients["estimate"], case["estimates"], rtol=1e-7, atol=1e-10)

    new = TABLE[[0, 1, 2, 4]]
    new = new.with_columns(z=np.array([0.5, 4, 9.5, 6])) if case["moved"] else new
    known = [value is not None for value in case["predicted"]]
    model.save(tmp_path / "model.json")
    for predictor in (model, lw.load(tmp_path / "model.json")):
        predicted = predictor.predict(new.filter(known))["fit"]
        np.testing.assert_allclose(predicted, np.array(case["predicted"], dtype=float)[known], rtol=1e-7)
        assert str(predictor.explain())

    sides = parse(case["formula"])
    assert parse("{} ~ {}".format(*sides)) == sides
