"""The printout of a model: its equation, table, fit and notices."""

from collections.abc import Callable, Sequence

from linewise.core.advice import Dialect, Notice
from linewise.core.document import Bullets, Callout, Code, Document, Grid, Heading
from linewise.core.numbers import interval, level_percent, to_precision
from linewise.core.tables import records
from linewise.documents.sections.tables import coefficient_grid
from linewise.inference.importance import ratios
from linewise.inference.result import Result
from linewise.inference.summary import summarise
from linewise.narrative.features import said, said_instead
from linewise.narrative.phrases.equation import equation
from linewise.narrative.phrases.labels import estimate_name
from linewise.narrative.printout import assumed, fit_sentences, model_name, statistic_name
from linewise.narrative.table_notes import ratios_note

# Gives the figure of this name, or nothing where a document is only text.
Figures = Callable[[str], Document]


def printout(result: Result, dialect: Dialect = "python") -> Document:
    """What ``print(model)`` shows."""
    return summary(result, dialect) + notes(result.notices, dialect)


def summary(result: Result, dialect: Dialect = "python") -> Document:
    """The equation, the table and the fit."""
    fit, stats = result.fit, summarise(result)
    return (
        Heading(f"{model_name(result)}: {' '.join(fit.spec.formula.split())}", 3),
        Code(equation(result)),
        coefficient_table(result),
        *_ratios(result),
        *said(result, lambda feature: feature.grids()),
        Bullets((*fit_sentences(result, stats), *assumed(result, dialect))),
    )


def coefficient_table(result: Result) -> Grid:
    """The coefficients under the formula's names, with their errors and tests."""
    own = said_instead(result, lambda feature: feature.coefficient_grid())
    return own or coefficient_grid(result.shown_coefficients, result.fit.spec.level, statistic_name(result))


def notes(notices: Sequence[Notice], dialect: Dialect) -> Document:
    """The notices under their heading; nothing if there are none."""
    return (Heading("Notes", 4), Bullets(tuple(notice.spell(dialect) for notice in notices))) if notices else ()


def _ratios(result: Result) -> Document:
    table = ratios(result, with_levels=True)
    if table is None or not table["term"] or not result.fit.has_errors:
        return ()
    name = estimate_name(result)
    rows = []
    for row in records(table):
        error = row["ratio"] and row["ci_low"] and (row["ratio"] - row["ci_low"]) / 2
        limits = interval(row["ci_low"], row["ci_high"], error, 3)
        rows.append((row["term"], to_precision(row["ratio"], error, 3), limits))
    header = ("Term", name, f"{level_percent(result.fit.spec.level)} CI")
    return (Grid(header, tuple(rows), note=" ".join(ratios_note(result.fit))),)


def cautioned(notices: Sequence[Notice], dialect: Dialect) -> Document:
    """Notices that must not be missed."""
    return tuple(Callout("minor", "Caution.", notice.spell(dialect)) for notice in notices)
