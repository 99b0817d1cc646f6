import json
import subprocess
import sys

import numpy as np
import pytest
import statsmodels.api as sm

import linewise as lw

X, E = np.random.default_rng(21).normal(size=(2, 60))


def test_the_diabetes_line_has_unequal_variance_and_no_problem(diabetes):
    model = lw.fit("progression ~ bmi", diabetes)
    checks = model.check()
    names = {"linearity", "independence", "normality", "equal_variance", "outliers", "collinearity"}
    assert {finding.name for finding in checks} == names
    assert checks is model.check()
    assert (checks["equal_variance"].verdict, checks.problems) == ("minor", ())
    assert "Prediction limits" in checks["equal_variance"].message
    with pytest.raises(lw.LinewiseError, match="It has linearity"):
        checks["variance"]


def test_a_loaded_model_says_that_it_has_no_rows(diabetes, tmp_path):
    lw.fit("progression ~ bmi", diabetes).save(tmp_path / "model.json")
    with pytest.raises(lw.LinewiseError, match="Checking needs the data rows"):
        lw.load(tmp_path / "model.json").check()


def test_sensitivity_agrees_with_statsmodels_and_names_what_changes():
    y = E.copy()
    y[X.argmax()] = 25
    sensitivity = lw.fit("y ~ x", {"x": X, "y": y}).check().sensitivity
    rows = {row["method"]: row for row in sensitivity.table.filter(term="x").to_dicts()}
    assert list(rows) == ["classical", "hc3", "bootstrap", "huber", "without_influential"]
    columns, others = sm.add_constant(X), X.max() > X
    peers = {
        "classical": sm.OLS(y, columns).fit(),
        "hc3": sm.OLS(y, columns).fit(cov_type="HC3", use_t=True),
        "without_influential": sm.OLS(y[others], columns[others]).fit(),
    }
    for method, peer in peers.items():
        assert [rows[method]["ci_low"], rows[method]["ci_high"]] == pytest.approx(peer.conf_int()[1])
    assert "depends on the method: the interval of x covers zero" in sensitivity.sentence
    assert f"row {X.argmax() + 1}," in sensitivity.notes[0]


def test_sensitivity_does_not_vouch_for_what_its_methods_cannot_mend():
    assert lw.fit("y ~ x", {"x": X, "y": X + E}).check().sensitivity.sentence.endswith("or still covers it.")
    sentence = lw.fit("y ~ x", {"x": X + 4, "y": (X + 4) ** 2 + E}).check().sensitivity.sentence
    assert sentence.endswith("none of these methods mends the problem with linearity.")


def test_strict_exits_1_on_a_problem_and_spells_the_remedy_for_the_shell(run, diabetes, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text(
        "x,y\n" + "".join(f"{x},{x + e + 40 * (at == 9)}\n" for at, (x, e) in enumerate(zip(X, E, strict=True)))
    )
    assert run("check", diabetes, "progression ~ bmi", "--strict").code == 0
    assert run("check", path, "y ~ x").code == 0
    outcome = run("check", path, "y ~ x", "--strict", "--json", "--tests", "--sensitivity")
    content = json.loads(outcome.out)
    assert (outcome.code, list(content)) == (1, ["checks", "notices", "tests", "sensitivity"])
    assert [row["remedy"] for row in content["checks"] if row["remedy"]] == ["--exclude 10"]
    assert run("check", path, "y ~ x", "--strict", "--exclude", "10").code == 0
    text = run("check", path, "y ~ x", "--tests", "--sensitivity").out
    assert all(part in text for part in ("Outliers (PROBLEM): Row 10", "Durbin-Watson", "without influential"))


def test_checking_imports_nothing_heavy():
    code = (
        "import sys, linewise as lw; model = lw.fit('progression ~ bmi', lw.example()); before = set(sys.modules);"
        "model.check().summary(); print(*(m for m in set(sys.modules) - before if not m.startswith('linewise')))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split() == []
