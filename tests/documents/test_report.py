"""The report: its content for each kind of model, and how it reaches the disk."""

import hashlib
import io
import re
import shlex
import shutil
import subprocess
import zipfile

import docx
import numpy as np
import pytest
from lxml import html
from narrative.samples import HOSTILE_FORMULA, HOSTILE_TEXTS, assert_shown, flat, hostile, study

import linewise as lw
from linewise.core.document import Image
from linewise.documents import figures, report
from linewise.documents.sections import appendix
from linewise.plots.panels import Sheet, compose

DATA = study(120)


@pytest.fixture
def undrawn(monkeypatch):
    """Figures are described but not drawn, which takes most of a report's time."""
    monkeypatch.setattr(figures, "fixed_figure", lambda panel, dpi: panel)
    monkeypatch.setattr(figures, "image_of", lambda panel, format, dpi: Image(b"x", format, panel.alt, 3))


def page(model, **options):
    return html.document_fromstring(model.report_file("html", **options).content)


def text_of(tree):
    return flat(" ".join(tree.body.itertext()))


def test_the_example_is_one_self_contained_page(run, diabetes, tmp_path):
    assert run("report", diabetes, "progression ~ bmi + bp", "-o", tmp_path / "report.html").code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
    tree = html.parse(tmp_path / "report.html").getroot()
    assert tree.xpath("//h2/text()") == [
        "The answer",
        "Data",
        "Estimates",
        "Checks",
        "Validation",
        "Methods",
        "Appendix",
    ]
    titles = ["Coefficients and standard errors", "Analysis of variance", "Classical tests", "Sensitivity"]
    assert tree.xpath("//h3/text()")[:4] == titles and "Breusch-Pagan" in text_of(tree)
    assert len(tree.xpath("//img[following::h2[text()='Data']]")) == 2
    assert all(link.startswith("data:image/png") for _, _, link, _ in tree.iterlinks()) and not tree.xpath("//script")
    assert len(tree.xpath("//img")) == 9 and all(len(image.get("alt")) > 15 for image in tree.xpath("//img"))
    assert hashlib.sha256(diabetes.read_bytes()).hexdigest() in text_of(tree)
    assert "Not computed" not in text_of(tree)


@pytest.mark.parametrize(
    ("formula", "options", "said"),
    [
        ("log(size) ~ ns(x, 3) + log(income)", {}, "natural logarithm of size as a function of x (natural cubic"),
        ("y ~ x * s", {"weights": "w", "cluster": "id"}, "clustered by id"),
        ("y ~ day", {"method": "huber", "order": "day"}, "Huber's M-estimator"),
        ("y ~ x + s", {"difference": True, "se": "hac"}, "first differences"),
        ("y ~ 0 + g", {"exclude": [3, 4], "where": {"s": "f"}}, "We excluded rows 3 and 4"),
        ("died ~ x + s", {"family": "binomial"}, "Adjusted odds ratio (95% CI)"),
        ("visits ~ x + offset(log(time))", {"family": "poisson", "se": "hc1"}, "logarithm of time as an offset"),
    ],
)
def test_every_kind_of_model(undrawn, monkeypatch, formula, options, said):
    monkeypatch.setattr(figures, "fixed_figure", lambda panel, dpi: compose(Sheet([panel], "")) and panel)
    model = lw.fit(formula, DATA, **options)
    text = text_of(page(model, teach=True))
    assert said in text and not re.search(r"\b(nan|inf|None|Not computed)\b", text)
    assert all(flat(finding.message) in text.replace("−", "-") for finding in model.check())


def test_a_problem_stands_before_the_answer_and_in_the_methods(undrawn):
    tree = page(lw.fit("hump ~ x", DATA))
    assert tree.xpath("//h2")[0].getnext().get("class") == "callout problem"
    assert "a material problem with linearity" in text_of(tree)


def test_advice_as_code_stands_only_in_the_appendix(undrawn):
    model = lw.fit("hump ~ x + z", DATA, labels={"x": "Maternal age"})
    body, end = text_of(page(model)).split("Appendix")
    assert "formula=" not in body and "center(" not in body
    assert str(model.check()["linearity"].remedy) in end and "center(x)" in end
    rows = page(model).xpath("//h2[text()='Appendix']/following::tbody/tr/*[1]/text()")
    assert rows.count("Maternal age") == 3 and "x" not in rows


@pytest.mark.parametrize("formula", ["y ~ x * s", "y ~ s * x", "y ~ s * g"])
def test_an_interaction_is_drawn_once(undrawn, formula):
    (image,) = page(lw.fit(formula, DATA)).xpath("//img[following::h2[text()='Data']]")
    assert image.get("alt").startswith("y against x" if "x" in formula else "y against s")


def test_a_section_that_cannot_be_computed_says_why(undrawn, tmp_path):
    lw.fit("y ~ x + z", DATA).save(tmp_path / "model.json")
    text = text_of(page(lw.load(tmp_path / "model.json")))
    assert "Not computed. Validation needs the data rows" in text and "Sum of squares" in text
    assert "Diagnostic checks" not in text and "out of sample" not in text
    assert "no residuals to draw" in text_of(page(lw.fit("f ~ x", DATA.assign(f=2 * DATA.x))))


def test_the_printed_command_gives_the_same_report(undrawn, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.rename(columns={"x": "it's x"}).to_csv("my data.csv", index=False)
    options = ("--se", "hc3", "--exclude", "2,5", "--units", "y=kg", "--per", "it's x=5", "--level", "0.9")
    assert run("report", "my data.csv", "y ~ 'it''s x'", *options, "-o", "first.html").code == 0
    first = (tmp_path / "first.html").read_bytes()
    command, code = html.document_fromstring(first).xpath("//pre/text()")[-2:]
    assert run(*shlex.split(command)[1:]).code == 0
    assert (tmp_path / "report.html").read_bytes() == first
    exec(code, {})
    assert html.parse("report.html").xpath("//td/text()") == html.document_fromstring(first).xpath("//td/text()")


def test_a_temporary_path_can_be_left_out(undrawn, tmp_path):
    DATA.to_csv(tmp_path / "upload.csv")
    text = text_of(page(lw.fit("y ~ x", tmp_path / "upload.csv"), data_name="study.csv"))
    assert "linewise report study.csv" in text and "upload" not in text and str(tmp_path) not in text


def test_streamed_data_give_the_same_numbers(undrawn, tmp_path):
    import dask.dataframe as dd
    import polars as pl

    DATA.to_parquet(tmp_path / "study.parquet")
    options = {"se": "hc1", "exclude": [120]}
    sources = (DATA, pl.scan_parquet(tmp_path / "study.parquet"), dd.from_pandas(DATA, npartitions=2))
    pages = [page(lw.fit("y ~ x + s", source, chunk_rows=70, **options)) for source in sources]
    for other in pages[1:]:
        assert other.xpath("//td/text()") == pages[0].xpath("//td/text()")
    assert len({re.search(r"rows is (\w+)", text_of(tree))[1] for tree in pages}) == 1


def test_the_checksum_notices_one_changed_value(undrawn):
    changed = DATA.assign(y=np.where(DATA.index == 7, np.nextafter(DATA.y, 99), DATA.y))
    assert len({re.search(r"rows is (\w+)", text_of(page(lw.fit("y ~ 1", d))))[1] for d in (DATA, changed)}) == 2


def test_large_data_are_not_refitted_for_the_sensitivity_table(undrawn, monkeypatch):
    monkeypatch.setattr(report, "_MANY_ROWS", 100)
    text = text_of(page(lw.fit("y ~ x", DATA)))
    assert "model.check().sensitivity" in text and "Huber" not in text


def test_large_yes_no_data_get_wald_tests(undrawn, monkeypatch):
    import statsmodels.formula.api as smf

    monkeypatch.setattr(appendix, "MOST_REFITTED", 100)
    text = text_of(page(lw.fit("died ~ x + z", DATA, family="binomial")))
    assert_shown(text, "p-value x 1 #", smf.logit("died ~ x + z", DATA).fit(disp=0).tvalues["x"] ** 2)
    assert "Wald tests" in text


def test_word_has_real_tables_and_described_figures():
    file = docx.Document(io.BytesIO(lw.fit(HOSTILE_FORMULA, hostile()).report_file("docx").content))
    text = " ".join(paragraph.text for paragraph in file.paragraphs)
    assert all(name in text for name in HOSTILE_TEXTS)
    assert "Predictor" in [table.cell(0, 0).text for table in file.tables]
    assert len(file.inline_shapes) == 11 and all(shape._inline.docPr.get("descr") for shape in file.inline_shapes)


def test_latex_compiles_with_its_figures(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    report_path, *_ = lw.fit("`50% & #1 ~é^` ~ `a_b|c`", hostile()).report(tmp_path / "a b%{x}.tex", teach=True)
    report_path.rename(tmp_path / "r.tex")
    subprocess.run(["pdflatex", "-halt-on-error", "r.tex"], cwd=tmp_path, check=True, capture_output=True, input=b"")


def test_markdown_finds_its_figures_on_disk_and_in_the_archive(undrawn, tmp_path):
    model = lw.fit("y ~ x", DATA)
    path, *figures = model.report(tmp_path / "my report).md")
    assert [tmp_path / link for link in re.findall(r"\]\((.+)\)$", path.read_text("utf-8"), re.MULTILINE)] == figures
    assert figures and all(figure.is_file() for figure in figures)
    archive = zipfile.ZipFile(io.BytesIO(model.report_file("markdown").content))
    assert all(f"({name})" in archive.read("report.md").decode() for name in archive.namelist()[1:])


@pytest.mark.parametrize("name", ["report.pdf", "report", "missing/report.md", "link.html"])
def test_bad_places_change_nothing(run, diabetes, tmp_path, name):
    (data := tmp_path / "data.csv").write_bytes(diabetes.read_bytes())
    (tmp_path / "link.html").symlink_to(data)
    result = run("report", data, "progression ~ bmi", "-o", tmp_path / name)
    assert (result.code, result.out) == (2, "") and result.err.count("Error") == 1
    assert data.read_bytes() == diabetes.read_bytes() and len(list(tmp_path.iterdir())) == 2


def test_a_failure_leaves_the_old_report(undrawn, tmp_path):
    model, path = lw.fit("y ~ x", DATA), tmp_path / "report.md"
    path.write_text("old")
    (tmp_path / "report-figures" / "residuals-2.png").mkdir(parents=True)
    for options in ({}, {"per": {"x": -1}}):
        with pytest.raises(lw.LinewiseError):
            model.report(path, **options)
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path] and path.read_text() == "old"


def test_a_changed_file_stops_the_report(tmp_path, monkeypatch):
    monkeypatch.setattr("linewise.data.readers.files.HELD_BYTES", 0)
    DATA.to_csv(data := tmp_path / "data.csv")
    model = lw.fit("y ~ x", data)
    model.explain()
    DATA[:50].to_csv(data)
    with pytest.raises(lw.LinewiseError, match="has changed"):
        model.report(tmp_path / "report.html")


def test_a_report_names_no_group(undrawn):
    data = DATA.assign(patient="NHS-" + DATA.index.map(lambda row: f"{row % 12:03}"), y=DATA.y + 3 * (DATA.index % 12))
    model = lw.fit("y ~ x + (1 | patient)", data)
    written = model.report_file("html").content.decode()
    assert "The groups" in written and "NHS-" not in written
    assert "rows may have the same patient" in written
    assert "NHS-011" in [label.get_text() for label in model.plot("group_effects").axes[0].get_yticklabels()]


def test_a_bend_has_its_place_and_both_slopes(undrawn):
    x = np.arange(40.0)
    data = {"x": x, "y": 2 * x - 5 * np.maximum(x - 24.5, 0) + np.resize([0.1, -0.1, -0.1, 0.1], 40)}
    rows = page(lw.fit("y ~ x + bend(x)", data)).xpath("//h2[text()='The bend']/following::tbody[1]/tr")
    shown = {row[0].text: float(row[1].text.replace("−", "-")) for row in rows}
    expected = {"Place, in x": 24.5, "Slope before": 2, "Slope after": -3, "Change of slope": -5}
    assert shown == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("formula", "options"),
    [("y ~ 1 | x ~ near", {}), ("y ~ x + gappy", {"impute": 3, "seed": 1}), ("near ~ x", {"method": "deming"})],
)
def test_every_table_has_a_number_and_labels(undrawn, formula, options):
    data = DATA.assign(near=DATA.x + DATA.noise, gappy=DATA.z.where(DATA.index % 7 > 0))
    tree = page(lw.fit(formula, data, labels={"x": "Age", "near": "Reported age"}, **options))
    captions = [text.split(".")[0] for text in tree.xpath("//caption/text()[1]")]
    assert captions == [f"Table {at + 1}" for at in range(len(tree.xpath("//table")))]
    assert not {"x", "near"} & set(tree.xpath("//td/text()")) and "Checks" in tree.xpath("//h2/text()")


def test_a_caution_is_not_said_again_with_the_data(undrawn):
    body = text_of(page(lw.select("y ~ x + z + noise", DATA).model)).split("Appendix")[0]
    assert body.count("The terms were selected by BIC from 3 candidates") == 1


def test_no_figure_is_shown_twice(undrawn):
    described = page(lw.fit("y ~ x + z", DATA, method="ridge", penalty=1)).xpath("//img/@alt")
    assert len(set(described)) == len(described)


def test_a_lone_panel_is_captioned_by_what_it_shows(undrawn):
    assert "y against x, by s." in text_of(page(lw.fit("y ~ s * x", DATA)))
