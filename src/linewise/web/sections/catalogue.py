"""Every section, in the order of the page."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from linewise.web.analysis import Analysis, Content
from linewise.web.blocks import Block
from linewise.web.sections import answer, code, data, prediction, tables
from linewise.web.sections.settings import Settings


class Section(NamedTuple):
    """``is_open`` holds until the user folds it. One that ``draws`` is computed after the numbers of its tab."""

    tab: str
    title: str
    blocks: Callable[[Analysis, Settings], Iterator[Block]]
    is_open: bool = False
    draws: bool = False


SECTIONS: Mapping[str, Section] = {
    "description": Section("data", "Descriptive statistics", data.description),
    "distributions": Section("data", "Figures of the columns", data.figure, draws=True),
    "explanation": Section("answer", "In words", answer.explanation, True),
    "figure": Section("answer", "Figure", answer.figure, True, draws=True),
    "coefficients": Section("answer", "Coefficients", answer.coefficients, True),
    "lesson": Section("answer", "The working, step by step", answer.lesson),
    "paper": Section("tables", "Table for a paper", tables.for_a_paper, True),
    "baseline": Section("tables", "Table 1", tables.baseline),
    "anova": Section("tables", "ANOVA", tables.anova, True),
    "means": Section("tables", "Means and comparisons", tables.means),
    "slopes": Section("tables", "Slopes by group", tables.slopes),
    "by": Section("tables", "The model in each group", tables.by_group),
    "effects": Section("tables", "Effect sizes and overlap", tables.effect_sizes),
    "hypothesis": Section("tables", "Test a hypothesis", tables.hypothesis),
    "bootstrap": Section("tables", "Bootstrap", tables.bootstrap),
    "findings": Section("checks", "Assumptions", answer.findings, True),
    "residuals": Section("checks", "Figures of the residuals", answer.residual_figure, True, draws=True),
    "influence": Section("checks", "Rows that matter most", answer.influence),
    "tests": Section("checks", "Classical tests", answer.classical_tests),
    "sensitivity": Section("checks", "Does the answer hold under other methods?", answer.sensitivity),
    "validation": Section("checks", "How well does it predict?", answer.validation),
    "comparison": Section("compare", "Side by side", tables.comparison, True),
    "row": Section("predict", "For one row", prediction.one_row, True),
    "file": Section("predict", "For a file", prediction.from_file, True),
    "curve": Section("predict", "Read back from a standard curve", prediction.standard_curve),
    "code": Section("report", "The same in code", code.code, True),
}


def section_list() -> list[Content]:
    """What the browser needs to lay the sections out."""
    return [
        {"name": name, "tab": own.tab, "title": own.title, "open": own.is_open, "draws": own.draws}
        for name, own in SECTIONS.items()
    ]
