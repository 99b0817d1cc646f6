"""The options of a table of estimates, several models side by side, and the typesetting of both."""

import os
import pickle
import re
import shutil
import subprocess

import docx
import numpy as np
import pytest
import statsmodels.formula.api as smf
from lxml import html
from narrative.samples import HOSTILE_FORMULA, NUMBER, assert_shown, flat, hostile, study

import linewise as lw
from linewise.core.document import Paragraph
from linewise.documents.writers.text import to_text
from linewise.documents.writers.typography import typeset

DATA = study()
LINE, LINE_FIT = lw.fit("y ~ x + z + g", DATA), smf.ols("y ~ x + z + g", DATA).fit()
LOGIT, LOGIT_FIT = lw.fit("died ~ x + z", DATA, family="binomial"), smf.logit("died ~ x + z", DATA).fit(disp=0)
MINUS, SPACE = "\u2212", "\u00a0"


def rows_of(table):
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in table.splitlines() if line.startswith("|")]


@pytest.mark.parametrize("seed", range(12))
def test_a_row_has_one_precision_and_keeps_its_whole_digits(seed):
    unit = 10.0 ** (seed - 4)
    frame = DATA.assign(y=unit * np.random.default_rng(seed).normal(DATA.noise * 0.2, 1))
    fit = smf.ols("y ~ noise", frame).fit()
    cell = rows_of(lw.fit("y ~ noise", frame).table("markdown"))[-1][1]
    assert_shown(cell, "# (# to #)", fit.params["noise"], *fit.conf_int().loc["noise"])
    assert len({len(shown.partition(".")[2]) for shown in re.findall(NUMBER, cell)}) == 1


def test_digits_statistics_and_stars():
    b, se, t = (values["z"] for values in (LINE_FIT.params, LINE_FIT.bse, LINE_FIT.tvalues))
    assert f"z {b:.4f}*** ({se:.4f}) < 0.001" in flat(
        LINE.table(digits=4, statistic="se", stars=True, unadjusted=False)
    )
    assert_shown(LINE.table(statistic="t", unadjusted=False), " z # (#)", b, t)
    assert_shown(LINE.table(statistic=["se", "t", "ci"]), " z # # # # to #", b, se, t, *LINE_FIT.conf_int().loc["z"])
    p = LINE_FIT.pvalues["g[T.c]"]
    table = LINE.table("markdown", stars=[p / 2, min(0.999, 1.01 * p)], unadjusted=False)
    assert rows_of(table)[-1][1].count("*") == 1 and table.splitlines()[-1].count("p <") == 2


def test_a_standard_error_goes_with_the_coefficient_and_an_interval_with_the_ratio():
    b, se = LOGIT_FIT.params["z"], LOGIT_FIT.bse["z"]
    table = LOGIT.table(statistic="se", unadjusted=False)
    assert "Log odds ratio (SE)" in table
    assert_shown(table, " z # (#)", b, se)
    assert_shown(LOGIT.table(statistic="se", ratios=True, unadjusted=False), " z # (#)", np.exp(b), np.exp(b) * se)
    limits = np.exp(LOGIT_FIT.conf_int().loc["z"])
    assert_shown(LOGIT.table(style="apa"), "z # # # < .001 # [#, #]", b, se, b / se, np.exp(b), *limits)


def test_apa(tmp_path):
    table, fit = LINE.table(style="apa"), LINE_FIT
    beta = f"{fit.params['x'] * DATA.x.std() / DATA.y.std():.2f}".lstrip("0")
    assert "Predictor B SE β t p 95% CI" in flat(table)
    values = (fit.params["x"], fit.bse["x"], fit.tvalues["x"], *fit.conf_int().loc["x"])
    assert_shown(table, f" x # # {beta} # < .001 [#, #]", *values)
    assert f"Note. R² = {f'{fit.rsquared:.2f}'[1:]}" in table and f"F(4, 195) = {fit.fvalue:.2f}, p < .001" in table
    LINE.write_table(tmp_path / "apa.docx", style="apa")
    heads = docx.Document(tmp_path / "apa.docx").tables[0].rows[0].cells
    assert [run.text for cell in heads for run in cell.paragraphs[0].runs if run.italic] == ["B", "SE", "t", "p"]


def test_any_models_side_by_side():
    part = DATA[:150]
    logged = lw.fit("log(size) ~ x + log(income)", part, se="hc3", labels={"x": "Age", "income": "Income"})
    reference = smf.ols("np.log(size) ~ x + np.log(income)", part).fit(cov_type="HC3", use_t=True)
    table = lw.table([LINE, logged, LOGIT], "markdown", names=["A", "B", "C"], statistic="se")
    rows = rows_of(table)
    assert rows[0] == ["Predictor", "y: A", "log(size): B", f"{rows[0][3].partition(':')[0]}: C"]
    at = [row[0] for row in rows].index("Age")
    fits = (LINE_FIT, reference, LOGIT_FIT)
    assert_shown(
        " ".join(rows[at] + rows[at + 1]),
        "Age # # # (#) (#) (#)",
        *(f.params["x"] for f in fits),
        *(f.bse["x"] for f in fits),
    )
    assert ["n", "200", "150", "200"] in rows and ["Standard errors", "Classical", "HC3", "Classical"] in rows
    assert ["R²", f"{LINE_FIT.rsquared:.3f}", f"{reference.rsquared:.3f}", ""] in rows
    assert ["Scale", "Coefficient", "Coefficient", "Log odds ratio"] in rows and "log(Income)" in table


def test_a_predictor_in_other_units_has_another_row():
    table = lw.table([lw.fit("y ~ x", DATA, units={"x": unit}) for unit in ("kg", "lb")])
    assert "x (per kg)" in table and "x (per lb)" in table


def test_chosen_terms():
    models = {"Short": LINE.refit("y ~ x"), "Long": LINE.refit("y ~ x + I(x^2) + log(income) + g")}
    rows = rows_of(lw.table(models, "markdown", terms={"income": None, "g[c]": "Third", "x": "Dose"}, per={"x": 5}))
    labels = [row[0] for row in rows[2:6]]
    assert labels == ["log(income)", "Third", "Dose (per 5 units)", "Dose"] and ["Terms not shown", "0", "2"] in rows
    assert_shown(rows[4][1], "# (", 5 * smf.ols("y ~ x", DATA).fit().params["x"])
    assert ["Controls", "No", "Yes"] in rows_of(lw.table(models, "md", terms="x", rows={"Controls": [False, True]}))
    single = LINE.table("markdown", terms=["g", "intercept"])
    assert [row[0] for row in rows_of(single)[2:]] == ["g", "&emsp;a", "&emsp;b", "&emsp;c", "(Intercept)"]
    assert "2 more terms" in single


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"terms": ["xx"]}, "nearest are x"),
        ({"terms": {"g": "Group"}}, r"Label each of g\[b\] and g\[c\]"),
        ({"terms": []}, "terms is empty"),
        ({"names": ["one"]}, "one entry for each model"),
        ({"rows": ["a", "b"]}, "must be a dict"),
        ({"digits": 2.5}, "whole number"),
        ({"statistic": "sd"}, "must be ci, se"),
        ({"stars": [5]}, "up to three p-values"),
        ({"style": "mla"}, "plain or apa"),
        ({"per": {"w": 2}}, "no column w"),
    ],
)
def test_refusals(options, said):
    with pytest.raises(lw.LinewiseError, match=said):
        lw.table([LINE, LOGIT], **options)


def test_latex_is_a_plain_table_that_needs_only_booktabs(tmp_path):
    if not shutil.which("pdflatex") and not os.environ.get("LINEWISE_REQUIRE_LATEX"):
        pytest.skip("pdflatex is not installed")
    tables = [
        LINE.table("latex", style="apa"),
        LOGIT.table("latex"),
        lw.table([LINE, LOGIT, LINE.refit("log(size) ~ x * g"), LINE], "latex", statistic="se", stars=True),
        lw.explore(DATA, ["x", "income", "died", "g"], by="s").table("latex"),
        lw.fit(HOSTILE_FORMULA, hostile()).table("latex", caption='A "quoted" 5% & more', unadjusted=False),
    ]
    assert "\\begin{tabular}{lcccc}" in tables[2] and f"$-${-LINE_FIT.params['z']:.2f}$^{{***}}$" in tables[2]
    body = "\n\\clearpage\n".join(tables)
    source = f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}\n{body}\\end{{document}}"
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0 and b"Overfull" not in done.stdout, done.stdout.decode(errors="replace")[-1500:]


def test_a_sign_never_breaks_from_its_number(tmp_path):
    shown = f"{MINUS}{-LINE_FIT.params['z']:.2f}"
    LINE.write_table(tmp_path / "table.docx")
    word = " ".join(cell.text for row in docx.Document(tmp_path / "table.docx").tables[0].rows for cell in row.cells)
    assert all(
        shown in text and f"<{SPACE}0.001" in text
        for text in (word, html.fromstring(LINE.table("html")).text_content())
    )
    assert not {MINUS, SPACE} & set(str(LINE.explain()) + LINE.table() + LINE.table("markdown"))
    for width in range(12, 30):
        lines = to_text((Paragraph("The slope is about -2.1 with p < 0.001 here"),), columns=width).splitlines()
        assert any("p < 0.001" in line for line in lines) and any("-2.1" in line for line in lines)


@pytest.mark.parametrize(
    "text", ["COVID-19", "2020-01-05", "18-24", 'missing={"a": [-9, -99]}', "--missing -9", "a - b"]
)
def test_hyphens_and_advice_are_left_alone(text):
    assert typeset(text) == text


def test_a_table_is_a_string_that_a_notebook_shows():
    for table in (
        LINE.table(),
        lw.table([LINE], "latex"),
        lw.compare(LINE, LINE).table("md"),
        lw.explore(DATA).table(),
    ):
        copy = pickle.loads(pickle.dumps(table))
        assert isinstance(table, str) and copy == str(table) and html.fromstring(copy._repr_html_()).findall(".//td")


def test_the_command(run, tmp_path):
    DATA.to_csv(path := tmp_path / "study.csv", index=False)
    one, two = lw.fit("y ~ x + z", path), lw.fit("log(size) ~ x", path)
    assert (
        run("table", path, "y ~ x + z", "--style", "apa", "--digits", "3").out
        == one.table(style="apa", digits=3) + "\n"
    )
    words = "--statistic se --star 0.1 --star 0.01 --names A --names B --terms x=Dose --rows Z=Yes,No --format latex"
    options = {"stars": [0.1, 0.01], "names": ["A", "B"], "terms": {"x": "Dose"}, "rows": {"Z": [True, False]}}
    expected = lw.table([one, two], "latex", statistic="se", **options)
    assert run("table", path, "y ~ x + z", "log(size) ~ x", *words.split()).out == expected
    compared = lw.compare(one.refit("y ~ x"), one).table(stars=True)
    assert run("compare", path, "y ~ x", "y ~ x + z", "--stars").out == compared + "\n"
    assert (
        run("table", path, "y ~ x", "-o", tmp_path / "t.docx").code == 0 and docx.Document(tmp_path / "t.docx").tables
    )
