"""The table of one model, with a column for each statistic."""

from collections.abc import Sequence

from linewise.core.document import Grid
from linewise.core.errors import LinewiseError
from linewise.core.words import counted
from linewise.describe.effects.coefficients import unadjusted
from linewise.describe.effects.covariates import quantities_of
from linewise.describe.effects.increments import steps_of
from linewise.documents.sections.publication.cells import bracketed, row_cells
from linewise.documents.sections.publication.goodness_of_fit import fit_sentence
from linewise.documents.sections.publication.model import (
    ShownModel,
    hidden_terms,
    row_label,
    rows_in_use,
    shown_model,
    shown_terms,
)
from linewise.documents.sections.publication.rows import Column, chosen_rows
from linewise.documents.sections.publication.style import TableStyle
from linewise.inference.result import Result
from linewise.narrative.features import OtherFit, features_of, said_instead, size_clause
from linewise.narrative.phrases.grammar import lower_first
from linewise.narrative.phrases.labels import TableRow
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.sampling import size_phrase
from linewise.narrative.printout import errors_sentence
from linewise.narrative.table_notes import RATIO_ERRORS, method_sentences, shape_sentences

_NO_OTHER_FIT = OtherFit(("", ""), {}, "")


def model_grid(result: Result, style: TableStyle, beside: bool | None = None) -> Grid:
    """One model. With ``beside``, each predictor's unadjusted estimate stands next to the adjusted one.

    By default it does where the estimate has one statistic, since more would make the table too wide.
    """
    wanted = style.statistics or _default_statistics(result, style)
    model = shown_model(result, Names(result.fit), steps_of(result, style.per), style, wanted)
    if style.statistics or style.stars or beside:
        result.fit.require("errors", "A table with statistics, stars or unadjusted estimates", "Leave those out.")
    parts = _parts(wanted, model.column.ratio, style) if result.fit.has_errors else [("estimate",)]
    compact = len(parts) <= 2 and not style.apa and result.fit.has_errors
    other = _NO_OTHER_FIT
    if beside:
        other = _unadjusted(result)
    elif beside is None and compact:
        other = said_instead(result, lambda feature: feature.other_fit()) or _unadjusted(result)
    columns = [model.column_of(other.estimates), model.column] if other.estimates else [model.column]
    rows = chosen_rows(rows_in_use(model) if style.terms is None else model.rows, style.terms)
    body = [_line(row, model, columns, parts, style) for row in rows]
    blanks = [""] * (len(parts) - 1)
    before = ["", *blanks] if other.estimates else []
    for feature in features_of(result):
        body += [(label, *before, cell, *blanks) for label, cell in feature.table_rows("ci" in parts[0]).items()]
    heads = [_part_head(model, part, style) for part in parts]
    if other.estimates:
        first = heads[0] if heads[0] == "B" else lower_first(heads[0])
        heads = [head for title in other.titles for head in (f"{title} {first}", *heads[1:])]
    size = f"{'N' if style.apa else 'n'} = {_size(result)}{size_clause(result)}"
    title = f"{model.title}, {size}" if model.title.endswith(")") else f"{model.title} ({size})"
    sentences = [] if style.caption is None else [f"{title}."]
    if other.note:
        sentences.append(other.note)
    if hidden := hidden_terms(model, rows):
        fate = "shrunk to zero and " if style.terms is None else ""
        sentences.append(f"The model has {counted(hidden, 'more term')}, {fate}not shown.")
    sentences += fit_sentence(result, style)
    sentences.append(errors_sentence(result))
    sentences += method_sentences(result, model.names, model.column.ratio)
    if model.column.ratio and any("se" in part for part in parts):
        sentences.append(RATIO_ERRORS)
    sentences += shape_sentences([result], [model.names], shown_terms(rows))
    if style.apa and "ci" in wanted:
        sentences.append("CI = confidence interval.")
    return Grid(
        ("Predictor", *heads),
        tuple(body),
        caption=title if style.caption is None else style.caption,
        note=style.note(sentences),
        indented=frozenset(at for at, row in enumerate(rows) if row.indented),
        symbols=style.symbols,
    )


def _default_statistics(result: Result, style: TableStyle) -> tuple[str, ...]:
    fit = result.fit
    if not fit.has_errors:
        return ()
    if not style.apa:
        return ("ci",)
    has_beta = fit.sums_of_squares is not None and fit.has_intercept and fit.design.plan.terms
    return ("se", "beta", "t", "p", "ci") if has_beta else ("se", "t", "p", "ci")


def _parts(wanted: Sequence[str], ratio: bool, style: TableStyle) -> list[tuple[str, ...]]:
    """What each column of one model holds: a cell, and then any statistic that stands in brackets beside it."""
    others = [name for name in wanted if name != "p"]
    if len(others) < 2 and not style.apa:
        return [("estimate", *others), ("p",)]
    order = [*wanted] if "p" in wanted else [*wanted, "p"]
    if ratio and "se" in order and "ci" in order:
        # The error goes with the coefficient, and the interval with its ratio.
        order.insert(order.index("ci"), "estimate")
        return [("coefficient",), *(("coefficient_se" if name == "se" else name,) for name in order)]
    return [("estimate",), *((name,) for name in order)]


def _part_head(model: ShownModel, part: tuple[str, ...], style: TableStyle) -> str:
    first, *others = (model.head(name, style.apa) for name in part)
    return " ".join([first, *(f"({other})" for other in others)])


def _line(
    row: TableRow, model: ShownModel, columns: Sequence[Column], parts: Sequence[tuple[str, ...]], style: TableStyle
) -> tuple[str, ...]:
    line = [row_label(row, style)]
    for column, cells in zip(columns, row_cells(row, columns, style), strict=True):
        if row.kind == "reference" and any(r.name == row.name and r.full_label in column.values for r in model.rows):
            cells = {"estimate": "reference"}
        for first, *beside in parts:
            line.append(" ".join([cells.get(first, ""), *(bracketed(cells, name) for name in beside)]).strip())
    return tuple(line)


def _unadjusted(result: Result) -> OtherFit:
    """Each predictor's estimate alone; or none, with the reason where a reader would expect them."""
    quantities = quantities_of(result)
    try:
        alone = unadjusted(result, quantities)
    except LinewiseError as error:
        alone = f"a predictor cannot be fitted alone ({error.message.rstrip('.')})"
    if isinstance(alone, str):
        return _NO_OTHER_FIT._replace(note=f"Unadjusted estimates are left out: {alone}.")
    if not alone:
        return _NO_OTHER_FIT
    beside = "alone" if result.fit.has_one_level else "with only the fixed effects"
    note = f"Unadjusted: that predictor {beside}, on the same rows. Adjusted: all predictors together."
    if any(quantity.partners for quantity in quantities.values()):
        note += " Predictors that interact have no unadjusted estimate."
    return OtherFit(("Unadjusted", "Adjusted"), alone, note)


def _size(result: Result) -> str:
    fit = result.fit
    grouped = fit.design.weight_kind == "trials" and fit.observations != fit.row_count
    return size_phrase(fit) if grouped else f"{fit.observations:,}"
