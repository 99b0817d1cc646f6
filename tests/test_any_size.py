"""Every feature gives the same answer in memory, streamed in small chunks, and on a cluster."""

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from support import close, mixed

import linewise as lw
from linewise.core.document import Paragraph
from linewise.data.readers import files

FRAME = mixed(600).sort_values("h", ignore_index=True).assign(t=lambda d: 1.7e9 + 60.0 * d.index)
FRAME.loc[[7, 300], "x"] = np.nan
FORMULA = "y ~ t + ns(x, 2) + h"
FORMS = ("streamed", "lazy", "dask frame", "scheduler")


def table(frame):
    return frame.select(pl.selectors.numeric()) if isinstance(frame, pl.DataFrame) else frame.select_dtypes("number")


FEATURES = {
    "weights and hc3": lambda fit: table(fit(FORMULA, weights="w", se="hc3").coefficients),
    "newey-west": lambda fit: table(fit(FORMULA, se="hac", order="t").coefficients),
    "cr2": lambda fit: table(fit("y ~ poly(x, 2) + g", cluster="firm").coefficients),
    "differences": lambda fit: table(fit("y ~ x + g", difference=True, exclude=[201]).coefficients),
    "conditions": lambda fit: table(
        fit("y ~ bs(z, 4) + cut(x, 3) + I(g == 'a') + ifelse(x > median(x), w, 0)", where="z > -1").coefficients
    ),
    "lags": lambda fit: table(fit("y ~ lag(y) + lag(g, 2)", order="t").coefficients),
    "huber": lambda fit: table(fit("y ~ x", method="huber").coefficients),
    "logistic": lambda fit: table(fit("yes ~ t + x + g", family="binomial").coefficients),
    "probit": lambda fit: table(fit("yes ~ t + x", family="quasibinomial", link="probit").coefficients),
    "negative binomial": lambda fit: table(fit("count ~ t", family="negative_binomial").coefficients),
    "firth": lambda fit: table(fit("yes ~ t", family="binomial", method="firth").coefficients),
    "folds": lambda fit: fit(FORMULA).validate(3).rmse,
    "leave-one-out": lambda fit: fit(FORMULA).validate().rmse,
    "bootstrap": lambda fit: table(fit("y ~ x").bootstrap(50, 1)),
    "influence": lambda fit: table(fit("y ~ x").influence()),
    "groups": lambda fit: table(fit("y ~ x + t", call=lw.fit_by, by="h").coefficients),
    "explore": lambda fit: table(fit(None, call=lambda _, *a, **k: lw.explore(*a, **k)).correlations),
}


def fitter(data, **reading):
    return lambda formula, call=lw.fit, **options: call(formula, data, **options, **reading)


@pytest.fixture(scope="module")
def cluster():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as started,
        Client(started),
    ):
        yield started


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for at, rows in enumerate((FRAME[:200], FRAME[:0], FRAME[200:590], FRAME[590:])):
        rows.to_parquet(folder / f"part{at}.parquet")
    return str(folder / "*.parquet")


@pytest.fixture(params=FORMS)
def elsewhere(request, parts, monkeypatch):
    monkeypatch.setattr(files, "HELD_BYTES", 0)
    if request.param in ("streamed", "lazy"):
        return fitter(parts if request.param == "streamed" else pl.from_pandas(FRAME).lazy(), chunk_rows=97)
    address = request.getfixturevalue("cluster").scheduler_address
    return (
        fitter(dd.from_pandas(FRAME, npartitions=3))
        if request.param == "dask frame"
        else fitter(parts, scheduler=address)
    )


# The conformance suite takes each of these kinds through the other two forms.
KINDS = ("huber", "logistic", "probit", "negative binomial", "firth")


@pytest.mark.parametrize(
    ("elsewhere", "feature"),
    [(form, name) for name in FEATURES for form in FORMS if name not in KINDS or form in ("streamed", "scheduler")],
    indirect=["elsewhere"],
)
def test_numbers_agree(feature, elsewhere):
    close(FEATURES[feature](elsewhere), FEATURES[feature](fitter(FRAME)), 1e-9, 1e-12)


def test_verdicts_sentences_and_the_report_agree(elsewhere, tmp_path, monkeypatch):
    # Each figure's numbers are worked out. Drawing them is the same for any form of the data.
    monkeypatch.setattr("linewise.documents.report.gallery", lambda name, sheet, _: Paragraph(sheet.caption))
    model, expected = elsewhere("y ~ x + z"), lw.fit("y ~ x + z", FRAME)
    assert str(model.check()) == str(expected.check())
    assert str(model.explain()) == str(expected.explain())
    assert "Not computed" not in model.report(tmp_path / "report.md")[0].read_text()


def test_a_section_that_fails_says_the_words_looked_for_above(tmp_path):
    assert "Not computed" in lw.fit("y ~ 1", FRAME).report(tmp_path / "report.md")[0].read_text()


def test_unsorted_streams_are_refused_with_the_cause(elsewhere, monkeypatch):
    monkeypatch.setattr("linewise.passes.ordering.MOST_SORTED_CELLS", 100)
    with pytest.raises(lw.LinewiseError, match="Sort it first"):
        elsewhere("y ~ x", order="z")
