"""The report's appendix: what a referee may ask for, and the advice that is written as code."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from linewise.core.advice import Change, Dialect
from linewise.core.document import Bullets, Code, Element, Grid, Heading, Paragraph
from linewise.core.errors import LinewiseError
from linewise.core.numbers import number, p_value
from linewise.core.tables import records
from linewise.describe.effects.coefficients import MOST_REFITTED
from linewise.documents.sections.findings import sensitivity_document, tests_document
from linewise.documents.sections.printout import coefficient_table
from linewise.documents.sections.tables import COLUMN_TITLES, relabelled
from linewise.estimators.links import IDENTITY
from linewise.inference.hypotheses.anova import anova, with_wald_tests
from linewise.inference.result import Result
from linewise.inference.summary import summarise
from linewise.narrative.findings.classical import classical_tests
from linewise.narrative.findings.finding import Finding
from linewise.narrative.findings.sensitivity import sensitivity
from linewise.narrative.phrases.equation import equation
from linewise.narrative.phrases.labels import term_labels
from linewise.narrative.phrases.statistics import NOTHING_TO_TEST, anova_note, infinite_note
from linewise.narrative.printout import fit_sentences

_MOST_EQUATION_TERMS = 12
# A line of code that is longer than this wraps on a printed page.
_CODE_WIDTH = 76
_ANOVA_COLUMNS = ("df_denominator", "sum_sq", "mean_sq", "f", "chi_square")


def coefficients_section(result: Result) -> Iterator[Element]:
    """The coefficients as they were fitted, with their standard errors, the equation, and the fit's statistics."""
    yield from captioned(result, [coefficient_table(result)], f"Coefficients per one unit{_scale(result)}")
    if result.fit.rank <= _MOST_EQUATION_TERMS:
        yield Paragraph("The fitted equation:")
        yield Code(equation(result, _CODE_WIDTH))
    yield Bullets(tuple(fit_sentences(result, summarise(result))))


def anova_section(result: Result) -> Iterator[Element]:
    """The test of the whole model, and where there are several terms, of each."""
    fit = result.fit
    terms = len(fit.design.plan.terms)
    if not terms:
        raise LinewiseError(NOTHING_TO_TEST)
    by_likelihood, note = result.model_based and fit.deviance is not None, anova_note(result, 2)
    yield _anova_grid(result, "model", "The whole model", note)
    if terms == 1:
        return
    if by_likelihood and terms * fit.row_count > MOST_REFITTED and not result.is_profiled:
        result, note = (
            with_wald_tests(result),
            f"Wald tests, which spare large data a refit per term.{infinite_note(result)}",
        )
    yield _anova_grid(result, 2, "Each term, adjusted for all that do not contain it (type 2)", note)


def classical_section(result: Result) -> Iterator[Element]:
    """The classical tests of the assumptions."""
    yield from captioned(result, tests_document(classical_tests(result)), "Tests of the assumptions")


def sensitivity_section(result: Result, findings: Sequence[Finding]) -> Iterator[Element]:
    """Each coefficient under other errors and fits."""
    printout = sensitivity_document(sensitivity(result, findings), result.fit.spec.level)
    yield from captioned(result, printout, f"The coefficients by other methods{_scale(result)}")


def advice_section(advice: Sequence[tuple[str, Sequence[Change]]], dialect: Dialect) -> Iterator[Element]:
    """The changes that the rest of the report suggests, each after what it is for."""
    for topic, ways in advice:
        yield Paragraph(topic)
        yield Code("\n".join(way.sentence(dialect) for way in ways))


def _scale(result: Result) -> str:
    link = result.fit.link
    return "" if link is IDENTITY else f", on the {link.scale} scale"


def captioned(result: Result, printout: Iterable[Element], caption: str = "") -> Iterator[Element]:
    """A printout as part of a report. Each table has its terms' labels, and as caption this one or its heading."""
    labels, heading = term_labels(result), ""
    for element in printout:
        if isinstance(element, Heading):
            heading = element.text
        elif isinstance(element, Grid) and not element.caption:
            grid = relabelled(element, labels) if element.header[0] == "Term" else element
            yield replace(grid, caption=caption or heading)
        else:
            yield element


def _anova_grid(result: Result, kind: Any, caption: str, note: str) -> Grid:
    labels = term_labels(result)
    rows = records(anova(result, kind))
    # Clustered tests do not use the residual degrees of freedom, so showing those would mislead.
    if "df_denominator" in rows[0]:
        rows = [row for row in rows if row["df_denominator"] is not None or row["term"] not in ("Residuals", "Total")]
    shown = [name for name in _ANOVA_COLUMNS if any(row.get(name) is not None for row in rows)]

    def cell(row: dict[str, Any], name: str) -> str:
        if row[name] is None:
            return ""
        return p_value(row[name]) if name == "p_value" else number(row[name], 6 if name.endswith("sq") else 4)

    body = tuple(
        (labels.get(row["term"], row["term"]), f"{row['df']:,}", *(cell(row, name) for name in (*shown, "p_value")))
        for row in rows
    )
    return Grid(("Source", "df", *(COLUMN_TITLES[name] for name in shown), "p-value"), body, "", caption, note)
