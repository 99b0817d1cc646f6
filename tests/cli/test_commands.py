import json
import os
import shlex
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from support import close, mixed

import linewise as lw
from linewise.cli import progress
from linewise.cli.app import linewise
from linewise.data.progress import report


@pytest.fixture
def data(tmp_path):
    mixed().to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def test_fit_prints_what_the_library_gives(run, diabetes):
    model = lw.fit("progression ~ bmi", diabetes)
    assert run("fit", diabetes, "progression ~ bmi", "--no-checks").out == f"{model}\n"
    assert "progression = -117.8 + 10.23 × bmi" in str(model)
    result = json.loads(run("fit", diabetes, "progression ~ bmi", "--json").out)
    assert list(result) == ["coefficients", "stats", "notices", "checks"]
    assert result["coefficients"] == model.coefficients.to_dicts()
    assert [check["name"] for check in result["checks"]] == [finding.name for finding in model.check()]


def test_options_carry_their_keywords(run, data):
    words = shlex.split("--weights w --se hc1 --exclude 3,5 --exclude 9 --where g=a --where g=b --level 0.9")
    model = lw.fit("y ~ x", data, weights="w", se="hc1", exclude=[3, 5, 9], where={"g": ["a", "b"]}, level=0.9)
    assert (
        json.loads(run("fit", data, "y ~ x", "--json", "--no-checks", *words).out)["coefficients"]
        == model.coefficients.to_dicts()
    )


@pytest.mark.parametrize(
    ("words", "key", "expected"),
    [
        (["anova", "--type", "3"], "anova", lambda m: m.anova(3)),
        (["means", "g", "--adjust", "holm"], "pairwise", lambda m: m.pairwise("g", adjust="holm")),
        (["slopes", "x"], "slopes", lambda m: m.slopes("x")),
        (["effects"], "standardized", lambda m: m.standardized()),
        (["test", "x = 1"], "constraints", lambda m: m.test("x = 1").table),
        (["bootstrap", "--seed", "4", "--resamples", "50"], "coefficients", lambda m: m.bootstrap(50, 4)),
        (["influence", "--dfbetas"], "influence", lambda m: m.influence(dfbetas=True)),
    ],
)
def test_each_command_gives_the_librarys_table(run, data, words, key, expected):
    arguments = [words[0], data, "y ~ x * g", *words[1:]]
    assert json.loads(run(*arguments, "--json").out)[key] == expected(lw.fit("y ~ x * g", data)).to_dicts()
    assert "---" in run(*arguments).out


def test_validate_calibrate_explore_and_by(run, data):
    model = lw.fit("y ~ x", data)
    assert json.loads(run("validate", data, "y ~ x", "--folds", "4", "--json").out)["rmse"] == model.validate(4).rmse
    assert (
        json.loads(run("calibrate", data, "y ~ x", "--y", "21", "--json").out)["inverse"]
        == model.inverse(21).to_dicts()
    )
    assert json.loads(run("explore", data, "--json").out)["numeric"] == lw.explore(data).numeric.to_dicts()
    assert (
        json.loads(run("fit", data, "y ~ x", "--by", "g", "--json").out)["stats"]
        == lw.fit_by("y ~ x", data, "g").stats.to_dicts()
    )
    assert "3 groups by g" in run("fit", data, "y ~ x", "--by", "g").out
    assert "no lack-of-fit test" in run("calibrate", data, "y ~ x").out


def test_predict_from_pairs_and_to_files(run, data, tmp_path):
    saved, model = tmp_path / "m.json", lw.fit("y ~ x + g", data)
    run("fit", data, "y ~ x + g", "--save", saved, "--no-checks")
    (row,) = json.loads(run("predict", saved, "x=4.5", "G=b", "--json").out)["predictions"]
    close(row["fit"], model.predict({"x": 4.5, "g": "b"})["fit"])
    for name, read in (("p.csv", pl.read_csv), ("p.parquet", pl.read_parquet)):
        assert "300 rows" in run("predict", saved, data, "-o", tmp_path / name, "--chunk-rows", "70").out
        close(read(tmp_path / name)["pi_high"], model.predict(data)["pi_high"])
    assert run("predict", saved, data, "-o", data).code == 2
    assert "needs a number" in run("predict", saved, "x=many", "g=b").err


def test_a_failed_prediction_leaves_no_file(run, data, tmp_path):
    lw.fit("y ~ g", mixed().query("g != 'c'")).save(tmp_path / "m.json")
    mixed().sort_values("g").to_csv(data, index=False)
    assert run("predict", tmp_path / "m.json", data, "-o", tmp_path / "p.csv", "--chunk-rows", "20").code == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "m.json"]


def test_text_stays_text(tmp_path):
    frame = (
        mixed()
        .assign(g=lambda d: d.g.map({"a": "=1+1", "b": "<script>", "c": "\x1b[31m[red]"}))
        .rename(columns={"x": "@x"})
    )
    model = lw.fit("y ~ g + `@x`", frame)
    assert "\x1b" not in str(model)
    assert "[red]" in str(model)
    assert "<script>" not in model._repr_html_()
    model.write_predictions(frame, tmp_path / "p.csv")
    written = pl.read_csv(tmp_path / "p.csv")
    assert "'@x" in written.columns
    assert "'=1+1" in written["g"]


def test_bad_input_is_one_message_with_advice_as_options(run, data):
    done = run("fit", data, "g ~ x")
    assert (done.code, done.out, done.err.count("\n")) == (2, "", 1)
    assert "--family binomial" in done.err
    assert run("fit", data, "y ~ x", "--where", "g").code == run("fit", data, "y ~ x", "--exclude", "a").code == 2


@pytest.mark.parametrize("name", linewise.commands)
def test_help_has_examples(run, name):
    assert f"  linewise {name}" in run(name, "--help").out.partition("Examples:")[2]


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--help"], "numpy"),
        (["--version"], "numpy"),
        (
            ["fit", str(lw.example()), "progression ~ bmi"],
            "scipy.stats pandas matplotlib rich linewise.describe.effects.contrasts",
        ),
    ],
)
def test_the_command_imports_only_what_it_needs(arguments, absent):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "linewise", *arguments],
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONIOENCODING": "ascii"},
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "linewise.core.errors" in imported
    assert not imported.intersection(absent.split())


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_appears_on_a_terminal_only(terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress_shown():
        for fraction in (0, 0.25, 0.5, 1):
            report(fraction)
    out, err = capsys.readouterr()
    assert (out, "pass 1" in err) == ("", terminal)


def test_the_installed_example_is_the_documented_one(diabetes):
    assert lw.example().read_bytes() == diabetes.read_bytes()


def test_an_option_with_two_values_is_refused(run, diabetes):
    result = run("fit", diabetes, "progression ~ bmi", "--weights", "sex", "--weights", "age")
    assert result.code == 2 and "--weights is given as sex and age" in result.err
    assert run("fit", diabetes, "progression ~ bmi", "--order", "--se", "hac", "--no-checks").code == 0


@pytest.mark.parametrize(
    ("outcome", "meaning"),
    [
        ("yes", "that yes is 1"),
        ("cbind(k, n - k)", "of an event (k out of n)"),
        ("I(k > 3)", "of k being above 3"),
    ],
)
def test_a_predicted_probability_names_its_event(run, tmp_path, outcome, meaning):
    data = {"x": list(range(8)), "k": [1, 4, 2, 3, 5, 2, 7, 6], "n": [9] * 8, "yes": [0, 1, 0, 0, 1, 0, 1, 1]}
    lw.fit(f"{outcome} ~ x", data, family="binomial").save(tmp_path / "model.json")
    assert f"is the probability {meaning}, with" in " ".join(run("predict", tmp_path / "model.json", "x=3").out.split())


def test_ratios_beside_comparisons_have_plain_headings(run, data):
    shown = run("means", data, "yes ~ x + g", "g", "--family", "binomial").out
    assert "Odds ratio  Odds ratio, lower 95% limit  Odds ratio, upper 95% limit" in shown


@pytest.mark.parametrize("words", [["means", "g"], ["slopes", "x", "--compare", "g"], ["fit", "--by", "h"]])
def test_a_fit_with_no_tests_claims_no_adjustment(run, data, words):
    shown = run(words[0], data, "y ~ x * g", *words[1:], "--method", "ridge", "--penalty", "0.1").out
    assert "Estimate" in shown and "adjustment" not in shown and "Holm" not in shown


def test_tables_say_which_tests_they_hold_and_what_a_bootstrap_keeps(run, data):
    assert "Likelihood-ratio tests." in run("anova", data, "yes ~ x + g", "--family", "binomial").out
    assert "Every resample keeps the same terms" in run("bootstrap", data, "y ~ x + g", "--select", "aic").out
    with pytest.warns(UserWarning, match="keeps the same terms") as caught:
        lw.fit("y ~ x + g", data, select="aic").bootstrap(50)
    assert caught[0].filename == __file__


def test_means_compares_the_levels_where_absorbed_effects_leave_no_means(run, data):
    result = json.loads(run("means", data, "y ~ x + g | firm", "g", "--json").out)
    assert result["pairwise"] == lw.fit("y ~ x + g | firm", data).pairwise("g").to_dicts()
    assert "means" not in result


def test_the_bootstrap_says_what_its_p_values_rest_on(run, diabetes):
    text = " ".join(run("bootstrap", diabetes, "progression ~ bmi", "--resamples", "100").out.split())
    # No resample crosses zero, which gives 2 / 101.
    assert text.count("< 0.020") == 2 and "need not agree with the statistic" in text


def test_an_anova_with_no_term_says_why_it_is_empty(run, tmp_path, rng):
    path, group = tmp_path / "groups.csv", np.arange(60) // 6
    pl.DataFrame({"y": rng.normal(size=10)[group] + rng.normal(size=60), "g": group}).write_csv(path)
    assert "nothing to test" in run("anova", path, "y ~ 1 + (1 | g)").out


def test_a_comparison_has_its_notes_under_one_heading(run, tmp_path):
    (path := tmp_path / "d.csv").write_text("y,x,z\n1,1,\n2,3,1\n4,2,5\n3,5,2\n6,4,4\n5,7,3\n")
    shown = run("compare", path, "y ~ x", "y ~ x + z").out
    assert shown.count("Notes") == 1
    assert "refitted" in shown
    assert "dropped" in shown
