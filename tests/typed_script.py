"""A user's script, which mypy checks and nothing runs. Under --strict, an ignore that hides no error is one itself."""

from typing import assert_type

import polars as pl

import linewise as lw

model = lw.fit("y ~ x", "data.csv", se="hc3", missing={"x": [99]})
assert_type(model.coefficients, pl.DataFrame)
assert_type(model.refit(method="huber").predict(x=2), pl.DataFrame)
assert_type(lw.compare(model, model).stats, pl.DataFrame)
assert_type(lw.fit_by("y ~ x", pl.DataFrame(), "g").stats, pl.DataFrame)
assert_type(lw.explore("data.csv", decimal=",").numeric, pl.DataFrame)
assert_type(lw.load("model.json").test("x = 1").table, pl.DataFrame)
assert_type(model.check().tests, pl.DataFrame)
assert_type(model.check()["linearity"], lw.Finding)
lw.fit("y ~ x", "data.csv", se="hc9")  # type: ignore[call-overload]
model.refit(clustre="g")  # type: ignore[call-arg]
model.plot("fits")  # type: ignore[arg-type]
print(lw.fitt)  # type: ignore[attr-defined]
