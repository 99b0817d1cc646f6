"""One table, saved in many ways, gives one regression."""

import json
from pathlib import Path

import pandas as pd
import pytest
import statsmodels.formula.api as smf

import linewise as lw

FOLDER = Path(__file__).parents[1] / "fixtures" / "files"
FORMS = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))
each_form = pytest.mark.parametrize("case", FORMS["cases"], ids=lambda case: Path(case["file"]).name)


@pytest.fixture(scope="module")
def expected():
    fitted = smf.ols(FORMS["formula"], pd.read_csv(FOLDER / FORMS["clean"])).fit().params
    return pytest.approx(fitted[["Intercept", "x", "price", "group[T.Köln]", "group[T.Zürich]"]].tolist(), rel=1e-9)


@each_form
def test_library(case, expected, either_way):
    if case["expect"] == "message":
        with pytest.raises(lw.LinewiseError) as refusal:
            lw.fit(FORMS["formula"], FOLDER / case["file"])
        said = str(refusal.value)
    else:
        model = lw.fit(FORMS["formula"], FOLDER / case["file"])
        assert model.coefficients["estimate"].to_list() == expected
        said = " ".join(map(str, model.notices))
    assert all(word in said.replace(str(FOLDER / case["file"]), "") for word in case["mentions"])


@each_form
def test_command(case, expected, run):
    result = run("fit", FOLDER / case["file"], FORMS["formula"], "--json", "--no-checks")
    if case["expect"] == "message":
        assert result.code == 2
        assert all(word in result.err for word in case["mentions"])
    else:
        assert [row["estimate"] for row in json.loads(result.out)["coefficients"]] == expected


def test_public_data_raises_no_alarm(reference, load):
    paths = sorted(reference.rglob("*.csv"))
    assert paths
    for path in paths:
        read, frame = load(path), pd.read_csv(path)
        assert list(read.columns.values()) == [[None if v != v else v for v in frame[c]] for c in frame], path
