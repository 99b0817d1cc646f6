"""Where the numbers and figures of a Word file fall on the page."""

import io

import docx
import numpy as np
import pandas as pd
import pytest
from docx.shared import Pt

import linewise as lw
from linewise.core.document import Grid, Heading
from linewise.documents.writers.word import to_word


def written(*document):
    return docx.Document(io.BytesIO(to_word(document)))


def many_groups(count):
    header = ("Characteristic", *["Premium (n = 13,065)"] * count, "SMD")
    return Grid(header, (("price, median [IQR]", *["12,822 [11,089, 15,250]"] * count, "0.66"),))


def points(word, size):
    """Its width in Calibri, to within a few percent."""
    return size * sum(0.25 if c in ".,\u00a0" else 0.31 if c in "()[]" else 0.51 for c in word)


@pytest.mark.parametrize("before", [(), (Heading("A report"),)])
@pytest.mark.parametrize("count", [2, 5, 7, 9, 11])
def test_no_number_is_broken_in_a_wide_table(count, before):
    file = written(*before, many_groups(count))
    table, page = file.tables[0], file.sections[0]
    margins = [int(twips) / 20 for twips in table._tbl.xpath(".//w:tblCellMar/*/@w:w")] or [5.4, 5.4]
    for cell in (cell for row in table.rows for cell in row.cells):
        size = cell.paragraphs[0].style.font.size.pt
        assert max(points(word, size) for word in cell.text.split(" ")) <= cell.width.pt - sum(margins)
    assert sum(column.width for column in table.columns) <= page.page_width - 2 * page.left_margin + Pt(1)


def test_only_a_wide_table_that_stands_alone_turns_the_page():
    documents = [many_groups(9)], [many_groups(2)], [Heading("A report"), many_groups(9)]
    pages = [written(*document).sections[0] for document in documents]
    assert [page.page_width > page.page_height for page in pages] == [True, False, False]


def test_an_interval_stays_with_its_estimate_and_a_factor_with_its_first_level():
    rows = [row for at in range(20) for row in ((f"A long name {at}", "1.5"), ("", "(1 to 2)"))]
    table = written(Grid(("Predictor", "Model 1"), (*rows, ("Region", ""), ("North", "2"), ("n", "9")))).tables[0]
    kept = [bool(row.cells[1].paragraphs[0].paragraph_format.keep_with_next) for row in table.rows[1:]]
    assert kept == [True, False] * 20 + [True, False, True]
    # A name that wraps runs on beside the interval, which would otherwise stand nearer to the next estimate.
    assert [row._tr.tc_lst[0].vMerge for row in table.rows[1:]] == ["restart", "continue"] * 20 + [None] * 3


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ g + x"])
def test_panels_of_different_widths_keep_one_scale(formula):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"y": rng.normal(size=90), "x": rng.normal(size=90), "g": [f"g{at}" for at in range(30)] * 3})
    file = docx.Document(io.BytesIO(lw.fit(formula, data).report_file("docx").content))
    scales = []
    for shape in list(file.inline_shapes)[:2]:
        image = file.part.related_parts[shape._inline.xpath(".//a:blip/@r:embed")[0]].image
        scales.append(shape.width / image.px_width)
    assert scales[0] == pytest.approx(scales[1], rel=0.1)


@pytest.mark.parametrize(("count", "kept"), [(3, [True, True]), (8, [False, False, False, True])])
def test_a_figure_that_fits_a_page_is_not_split(count, kept):
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(60, count + 1)), columns=list("yabcdefgh")[: count + 1])
    file = docx.Document(io.BytesIO(lw.fit("y ~ .", data).report_file("docx").content))
    end = next(at for at, paragraph in enumerate(file.paragraphs) if paragraph.text.startswith("Figure 2."))
    assert [bool(line.paragraph_format.keep_with_next) for line in file.paragraphs[end - len(kept) : end]] == kept
