"""Limits, flags, weightings, remedies and parallel curves; and replicates that stand side by side."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from support import close, said

import linewise as lw
from linewise.data.readers import files

LEVELS = np.repeat([1.0, 2, 5, 10, 20, 50, 100], 3)


def standards(curve=lambda x: 0.2 + x / 2, size=0.1, share=0.0, x=LEVELS, seed=0):
    noise = np.random.default_rng(seed).normal(size=len(x))
    return pd.DataFrame({"conc": x, "signal": curve(x) * (1 + share * noise) + size * noise})


def test_the_limits_follow_their_rules():
    frame = standards(x=np.append([0, 0, 0, 0], LEVELS))
    line, found = smf.ols("signal ~ conc", frame).fit(), lw.calibrate("signal ~ conc", frame)
    sigmas = np.array([np.sqrt(line.scale), frame.signal[:4].std()])
    close(found.limits[["detection", "quantification"]], np.outer(sigmas, [3.3, 10]) / line.params["conc"], 1e-7)
    assert "3.3 σ / S and 10 σ / S (ICH Q2), where σ is the residual SD" in " ".join(str(found).split())


@pytest.mark.parametrize("weights", ["1/x^2", "w"])
def test_a_weighted_curve_has_the_limits_of_its_lowest_standard(weights):
    frame = standards(size=0, share=0.03, x=2 * LEVELS).assign(w=lambda frame: frame.conc**-2)
    line = smf.wls("signal ~ conc", frame, weights=frame.w).fit()
    limits = lw.calibrate("signal ~ conc", frame, weights=weights).limits
    close(limits["detection"], 3.3 * 2 * np.sqrt(line.scale) / line.params["conc"], 1e-7)


@pytest.mark.parametrize("sign", [1, -1])
def test_unknowns_are_flagged(sign, tmp_path):
    model = lw.fit("signal ~ conc", standards(lambda x: 9 + sign * x / 2, x=LEVELS + 3))
    model.save(tmp_path / "curve.json")
    readings = 9 + sign * np.array([-1, 0.3, 1.2, 3, 50, 110, np.nan]) / 2
    flags = [*["below detection"] * 2, "below quantification", "below range", "ok", "above range", None]
    assert lw.load(tmp_path / "curve.json").inverse(readings)["flag"].to_list() == flags


def test_a_reading_that_the_curve_never_reaches_is_above_its_range():
    curve = lw.fit("signal ~ conc + I(conc^2)", standards(lambda x: x - x**2 / 300).to_dict("list"))
    assert curve.inverse(90).select("x", "flag").row(0) == (None, "above range")


def test_weightings_are_compared_by_recovery_and_advised_only_where_the_scatter_grows():
    frame = standards(size=0, share=0.04, x=np.append(0, LEVELS))
    found, rest = lw.calibrate("signal ~ conc", frame), frame[1:]
    for row, power in zip(found.weightings.itertuples(), range(3), strict=True):
        intercept, slope = smf.wls("signal ~ conc", rest, weights=rest.conc**-power).fit().params
        errors = 100 * np.abs((rest.signal - intercept) / slope / rest.conc - 1)
        close([row.mean_error, row.worst_error], [errors.mean(), errors.max()], 1e-7)
    (way,) = found.notices[0].ways
    assert way.options == {"weights": "1/x^2", "where": "conc > 0"}
    assert not any(notice.ways for notice in lw.calibrate("signal ~ conc", frame, **way.options).notices)
    assert lw.calibrate("signal ~ conc", standards()).notices == []


@pytest.mark.parametrize(
    ("curve", "size", "share", "purpose"),
    [
        (lambda x: x - x**2 / 400, 0.1, 0, "fit a quadratic"),
        (lambda x: x**0.6, 0, 0.01, "fit a line in both logarithms"),
        (lambda x: np.minimum(x, 55), 0.1, 0, "narrow the range"),
    ],
)
def test_a_remedy_keeps_the_curve_invertible(curve, size, share, purpose):
    found = lw.calibrate("signal ~ conc", standards(curve, size, share))
    (way,) = found.notices[0].ways
    assert way.purpose == purpose
    close(found.model.refit(way).inverse(curve(30))["x"], 30, 0.02)


@pytest.mark.parametrize("ratio", [1, 1.1])
def test_parallel_curves(ratio, run, tmp_path):
    second = standards(lambda x: 3 + ratio * np.log(2 * x), 0.05, x=LEVELS[6:], seed=4).assign(plate="B")
    frame = pd.concat([standards(lambda x: 3 + np.log(x), 0.05).assign(plate="A"), second])
    frame.to_csv(tmp_path / "plates.csv", index=False)
    words = ("calibrate", tmp_path / "plates.csv", "signal ~ log(conc)", "--by", "plate", "--y", 5)
    found = json.loads(run(*words, "--json").out)
    crossed, added = (smf.ols(f"signal ~ np.log(conc) {mark} plate", frame).fit() for mark in "*+")
    close(found["parallel"]["p_value"], crossed.compare_f_test(added)[1], 1e-6)
    assert ("are not parallel" in run(*words).out) == (ratio != 1)
    # At one of Fieller's limits the test of that ratio just fails.
    slopes, potency = found["parallel"]["slopes"][0], found["parallel"]["potencies"][0]
    close(crossed.t_test([0, 0, 1 - slopes["ci_high"], 1]).pvalue, 0.05, 1e-6)
    close(added.t_test([0, 1, -np.log(potency["ci_low"])]).pvalue, 0.05, 1e-6)
    line = stats.linregress(np.log(second.conc), second.signal)
    assert found["inverse"][1]["curve"] == "B"
    close(found["inverse"][1]["x"], np.exp((5 - line.intercept) / line.slope), 1e-7)


def test_the_report_has_both_figures(tmp_path):
    report, *figures = lw.calibrate("signal ~ conc", standards(), y=7).report(tmp_path / "curve.md")
    assert len(figures) == 2
    assert "Table 1. The readings, converted" in report.read_text()


READINGS = standards(size=0.4).signal.round(2).to_numpy().reshape(7, 3)
HEADERS = {
    "unnamed": [["conc", "Signal", None, None]],
    "repeated": [["conc", "Signal", "Signal", "Signal"]],
    "numbered": [["conc", "Signal", None, None], [None, "Y1", "Y2", "Y3"]],
}


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("form", ["held", "streamed", "decimal commas", "workbook"])
def test_replicates_side_by_side_are_all_used(header, form, tmp_path, monkeypatch):
    rows = [*HEADERS[header], *([int(x), *own] for x, own in zip(LEVELS[::3], READINGS.tolist(), strict=True))]
    rows[-2][2], rows[-3][3] = None, "NA"
    text = "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n" for row in rows)
    path = tmp_path / "curve.csv"
    path.write_text(text.replace(",", ";").replace(".", ",") if form == "decimal commas" else text)
    if form == "streamed":
        monkeypatch.setattr(files, "HELD_BYTES", 0)
    if form == "workbook":
        book, path = openpyxl.Workbook(), tmp_path / "curve.xlsx"
        for row in rows:
            book.active.append(row)
        book.save(path)
    model, kept = lw.fit("signal ~ conc", path), np.delete(np.arange(21), [14, 16])
    close(model.coefficients["estimate"], np.polyfit(LEVELS[kept], READINGS.ravel()[kept], 1)[::-1])
    assert "3 columns under Signal were read as replicates" in said(model)


def test_two_sets_of_replicates_are_not_paired(tmp_path):
    path = tmp_path / "both.csv"
    path.write_text("old,,,new,,\n" + "".join(",".join(map(str, [*row, *row + 1])) + "\n" for row in READINGS))
    with pytest.raises(lw.DataError, match="nothing says which of their values belong together"):
        lw.agreement(path, "new", "old")
    close(lw.agreement(path, "new_1", "old_1").bias, 1)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_curves_limits_are_where_it_has_moved_by_so_many_sds(sign):
    conc = np.repeat([0, 1, 2, 5, 10, 20, 50], 3)
    root = 2 + sign * 0.2 * np.sqrt(conc) + np.tile([-0.01, 0, 0.01], 7)
    reading = (2 + sign * 0.2 * np.sqrt(0.015)) ** 2
    found = lw.calibrate("sqrt(signal) ~ sqrt(conc)", pd.DataFrame({"conc": conc, "signal": root**2}), y=reading)
    sigmas = [0.01 * np.sqrt(14 / 19), 0.01]
    close(found.limits[["detection", "quantification"]], (np.outer(sigmas, [3.3, 10]) / 0.2) ** 2, 1e-7)
    assert found.to_dict()["inverse"][0]["flag"] == "below detection"


def test_a_curve_that_levels_off_may_never_reach_a_limit():
    found = lw.calibrate("signal ~ I(1/(1 + conc))", standards(lambda x: 1 - 1 / (1 + x), 0.1))
    assert "the limit of quantification is never reached" in " ".join(str(found).split())
    json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize("errors", [{"cluster": "run"}, {"se": "hac", "order": True}, {"se": "hc3"}])
def test_replicates_that_may_be_related_or_unequal_give_no_lack_of_fit_test(errors):
    rng, run = np.random.default_rng(0), np.arange(600) // 20
    rows = {"run": run, "x": run % 10, "y": run % 10 + rng.normal(0, 0.6, 30)[run] + rng.normal(size=600)}
    with pytest.warns(UserWarning, match="independent replicates of equal scatter"):
        assert lw.fit("y ~ x", rows, **errors).lack_of_fit() is None
    assert "no lack-of-fit test" in str(lw.calibrate("y ~ x", rows, **errors))


@pytest.mark.parametrize("errors", [{"cluster": "run"}, {"se": "hc3"}, {"se": "hac", "order": True, "lag": 1}])
def test_a_wrong_shape_is_not_blamed_on_the_weights_where_it_has_no_test(errors):
    frame = standards(lambda x: 10 + x + 1.5 * np.sin(x / 30 * np.pi), x=np.repeat(np.arange(7) * 10.0, 3), seed=2)
    f = smf.ols("signal ~ C(conc)", frame).fit().compare_f_test(smf.ols("signal ~ conc", frame).fit())[0]
    text = said(lw.calibrate("signal ~ conc", frame.assign(run=frame.index % 3), **errors))
    assert "may depart from the curve" in text and f"F(5, 14) = {f:.1f}" in text
    assert "does not suit this weighting" not in text


def test_standards_that_do_not_read_back_have_no_mean_error():
    frame = standards(lambda x: 0.01 * x + x**2 / 100, size=0, share=0.1, seed=2)
    text = " ".join(str(lw.calibrate("signal ~ conc + I(conc^2)", frame)).split())
    assert "inf%" not in text and "where this fit cannot read them all back" in text
