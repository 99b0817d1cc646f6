"""The table of several models, with a column for each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from linewise.core.document import Grid
from linewise.core.errors import OptionError
from linewise.core.numbers import fixed, level_percent
from linewise.core.tables import records
from linewise.core.words import listed
from linewise.describe.effects.covariates import quantities_of
from linewise.describe.effects.increments import checked_steps, steps_of
from linewise.documents.sections.publication.cells import bracketed, row_cells
from linewise.documents.sections.publication.goodness_of_fit import fit_rows
from linewise.documents.sections.publication.model import (
    ShownModel,
    hidden_terms,
    row_label,
    shown_model,
    shown_terms,
)
from linewise.documents.sections.publication.rows import chosen_rows, flattened
from linewise.documents.sections.publication.style import TableStyle, per_model
from linewise.documents.sections.tables import COLUMN_TITLES
from linewise.formula.syntax import Node, label
from linewise.inference.hypotheses.comparison import Compared
from linewise.inference.result import Result
from linewise.narrative.phrases.grammar import capitalised
from linewise.narrative.phrases.labels import TableRow
from linewise.narrative.phrases.names import Names
from linewise.narrative.printout import errors_sentence, model_name
from linewise.narrative.table_notes import RATIO_ERRORS, by_model, method_sentences, r_squared_note, shape_sentences

# With more models than this, an interval beside its estimate makes a table too wide for a page.
_MOST_INLINE_MODELS = 2
_MEASURES = [COLUMN_TITLES[name] for name in ("r_squared", "adj_r_squared", "deviance")]


def models_grid(results: Sequence[Result], style: TableStyle, remarks: Sequence[str] = ()) -> Grid:
    """Any models, above rows that describe them. ``remarks`` end the note."""
    count, names, own_rows = len(results), style.names, style.rows
    wanted = style.statistics or (("se",) if style.apa else ("ci",))
    titles = [f"Model {at + 1}" for at in range(count)] if names is None else per_model("names", names, count)
    if not isinstance(own_rows, Mapping | None):
        raise OptionError(f'rows must be a dict, such as {{"Controls": ["No", "Yes"]}}; got {own_rows!r}.')
    extra = [(str(title), *per_model(f"The row {title}", cells, count)) for title, cells in (own_rows or {}).items()]
    prepared = zip(results, _shared_names(results), _shared_steps(results, style.per), strict=True)
    models = [shown_model(result, own_names, steps, style, wanted) for result, own_names, steps in prepared]
    rows = chosen_rows(_merged_rows(models), style.terms)
    inline = wanted == ("ci",) and len(models) <= _MOST_INLINE_MODELS
    body = [line for row in rows for line in _stacked(row, models, style, wanted, inline)]
    footer = [*(extra or _hidden_row(models, rows)), *_kind_rows(models), *fit_rows(results, style)]
    sentences = [list(_sentences(model, wanted, style)) for model in models]
    shapes = shape_sentences(results, [model.names for model in models], shown_terms(rows))
    outcomes = [f"Change in {m.outcome}" if m.result.fit.spec.difference else m.outcome for m in models]
    spans = [(outcome, len(list(group))) for outcome, group in groupby(outcomes)]
    # A caption of the user's may not name the outcome.
    spanned = len(spans) > 1 or style.caption is not None
    return Grid(
        ("Predictor", *titles),
        (*body, *footer),
        "l" + ("r" if inline else "c") * len(models),
        _models_caption(models) if style.caption is None else style.caption,
        style.note([*by_model(sentences, titles), *shapes, *remarks]),
        spans=(("", 1), *spans) if spanned else (),
        footer=len(footer),
        symbols=style.symbols,
    )


def _shared_names(results: Sequence[Result]) -> list[Names]:
    """Each model's names. It borrows the labels and units that it lacks, so that a predictor has one row."""
    specs = [result.fit.spec for result in results]
    labels = {name: text for spec in specs for name, text in spec.labels.items()}
    units = {name: text for spec in specs for name, text in spec.units.items()}
    return [
        Names(
            replace(result.fit, spec=replace(spec, labels=labels | dict(spec.labels), units=units | dict(spec.units)))
        )
        for result, spec in zip(results, specs, strict=True)
    ]


def _shared_steps(results: Sequence[Result], per: Any) -> list[dict[Node, float]]:
    """Each model's steps. A predictor has the same in all: the user's, or else that of the first model."""
    quantities = [quantities_of(result) for result in results]
    given = checked_steps(per, {node: quantity for own in quantities for node, quantity in own.items()})
    own = [
        steps_of(result, {label(node): step for node, step in given.items() if node in present})
        for result, present in zip(results, quantities, strict=True)
    ]
    shared = {node: step for steps in reversed(own) for node, step in steps.items()}
    return [{node: shared[node] for node in steps} for steps in own]


def _merged_rows(models: Sequence[ShownModel]) -> list[TableRow]:
    rows = flattened(row for model in models for row in model.rows)
    return sorted(rows, key=lambda row: row.plan is not None)


def _stacked(
    row: TableRow, models: Sequence[ShownModel], style: TableStyle, wanted: Sequence[str], inline: bool
) -> Iterator[tuple[str, ...]]:
    """A row's estimates, with each statistic in a line below them, or ``inline`` beside them."""
    cells = row_cells(row, [model.column for model in models], style)
    estimates = [own.get("estimate", "") for own in cells]
    below = [[bracketed(own, name) for own in cells] for name in wanted]
    if inline:
        estimates = [f"{estimate} {beside}".strip() for estimate, beside in zip(estimates, below.pop(), strict=True)]
    yield (row_label(row, style), *estimates)
    yield from (("", *line) for line in below if any(line))


def _hidden_row(models: Sequence[ShownModel], rows: Sequence[TableRow]) -> Iterator[tuple[str, ...]]:
    hidden = [hidden_terms(model, rows) for model in models]
    if any(hidden):
        yield ("Terms not shown", *(f"{count:,}" for count in hidden))


def _kind_rows(models: Sequence[ShownModel]) -> Iterator[tuple[str, ...]]:
    """The kind of each model and the scale of its estimates, where those differ."""
    # Absorbed effects have rows of their own.
    titles = (model_name(model.result).removeprefix("Fixed-effects ") for model in models)
    kinds = [capitalised(title).replace(" regression", "") for title in titles]
    for title, cells in (
        ("Model", kinds),
        ("Scale", [model.estimate_name.replace("Estimate", "Coefficient") for model in models]),
    ):
        if len(set(cells)) > 1:
            yield (title, *cells)


def _sentences(model: ShownModel, wanted: Sequence[str], style: TableStyle) -> Iterator[str]:
    if model.result.fit.has_errors:
        yield _reading(model, wanted, style)
    # Of classical errors, their row says all.
    if model.result.covariance.kind != "classical" or not model.result.fit.has_given_terms:
        yield errors_sentence(model.result)
    yield from method_sentences(model.result, model.names, model.column.ratio)
    if model.column.ratio and "se" in wanted:
        yield RATIO_ERRORS
    yield from r_squared_note(model.result)


def _reading(model: ShownModel, wanted: Sequence[str], style: TableStyle) -> str:
    """What the numbers in brackets are."""
    meanings = {
        "ci": f"{level_percent(model.result.fit.spec.level)} confidence intervals",
        "se": "standard errors",
        "t": f"{model.head('t', style.apa)} statistics",
        "p": "p-values",
        "beta": "standardized coefficients",
    }
    marks = "brackets" if style.apa and "ci" in wanted else "parentheses"
    return f"In {marks}: {listed(meanings[name] for name in wanted)}."


def _models_caption(models: Sequence[ShownModel]) -> str:
    kinds = {model_name(model.result) for model in models}
    outcomes = dict.fromkeys(model.outcome_text for model in models)
    if len(kinds) == len(outcomes) == 1:
        title = models[0].title
    else:
        title = f"{kinds.pop() if len(kinds) == 1 else 'Models'} of {listed(outcomes, most=3)}"
    scales = {model.estimate_name for model in models}
    return f"{title}: {scales.pop().lower()}s" if len(scales) == 1 and models[0].result.fit.link.ratio else title


def estimates_grid(compared: Compared) -> Grid:
    """The estimates, above the rows in which the models differ. Their measures of fit have a table of their own."""
    grid = models_grid(compared.results, TableStyle())
    footer = [row for row in grid.rows[grid.footer_start :] if len(set(row[1:])) > 1 and row[0] not in _MEASURES]
    return replace(grid, rows=(*grid.rows[: grid.footer_start], *footer), footer=len(footer))


def comparison_grid(compared: Compared, style: TableStyle) -> Grid:
    """Models on the same rows, which adds their AIC, and what was done to make them comparable."""
    aic = [model["aic"] for model in records(compared.table)]
    grid = models_grid(compared.results, style, [str(notice) for notice in compared.notices])
    if all(value is None for value in aic):
        return grid
    row = ("AIC", *("" if value is None else fixed(value, 1) for value in aic))
    return replace(grid, rows=(*grid.rows, row), footer=grid.footer + 1)
