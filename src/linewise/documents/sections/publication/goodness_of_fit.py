"""How well models fit: as rows below several, or as a sentence below one."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from linewise.core.numbers import fixed, number, short
from linewise.documents.sections.publication.style import TableStyle
from linewise.inference.result import Result
from linewise.inference.summary import summarise
from linewise.narrative.features import features_of
from linewise.narrative.phrases.grammar import capitalised
from linewise.narrative.phrases.sampling import cluster_counts
from linewise.narrative.phrases.statistics import variance_clause

Row = tuple[str, ...]
# The shares that describe a fit, by their names in Stats.
_SHARES = {
    "r_squared": "R²",
    "adj_r_squared": "adjusted R²",
    "within_r_squared": "within R²",
    "icc": "ICC",
    "marginal_r_squared": "marginal R²",
    "conditional_r_squared": "conditional R²",
}
_ERRORS = {"satterthwaite": "Model-based"}


def fit_rows(results: Sequence[Result], style: TableStyle) -> Iterator[Row]:
    """The size, the fit and the kind of errors of each model. A row that no model has a value for is left out."""
    stats, own_rows = [vars(summarise(result)) for result in results], _feature_rows(results)

    def row(name: str, title: str, written: Callable[[float], str]) -> Iterator[Row]:
        if any(cells := ["" if own[name] is None else written(own[name]) for own in stats]):
            yield (title, *cells)

    yield from (row for place, row in own_rows if place < 0)
    yield ("N" if style.apa else "n", *(f"{result.fit.observations:,}" for result in results))
    for name, title in _SHARES.items():
        yield from row(name, capitalised(title), style.share)
    yield from row("deviance", "Deviance", partial(fixed, places=1))
    yield from row("dispersion", "Dispersion", partial(number, digits=3))
    yield from row("theta", "θ", partial(number, digits=3))
    yield from (row for place, row in own_rows if place > 0)
    yield ("Standard errors", *map(_errors_kind, results))
    if any(counts := list(map(cluster_counts, results))):
        yield ("Clusters", *counts)


def _feature_rows(results: Sequence[Result]) -> list[tuple[int, Row]]:
    """The rows that any of the models' features has a cell for, in order, each with its place."""
    cells = [
        {cell.title: cell for feature in features_of(result) for cell in feature.table_foot()} for result in results
    ]
    rows = sorted({title: cell for own in cells for title, cell in own.items()}.values(), key=lambda cell: cell.place)
    return [
        (row.place, (row.title, *(own[row.title].text if row.title in own else row.absent for own in cells)))
        for row in rows
    ]


def _errors_kind(result: Result) -> str:
    kind = result.covariance.kind
    if result.covariance.clusters:
        return "Clustered" if result.fit.spec.second_cluster is None else "Two-way clustered"
    return kind.upper() if kind.startswith(("hc", "hac")) else _ERRORS.get(kind, kind.capitalize())


def fit_sentence(result: Result, style: TableStyle) -> Iterator[str]:
    """How well one model fits; in APA style, with the test of the whole model."""
    stats, titles = summarise(result), dict(_SHARES)
    if not result.fit.has_intercept:
        titles["r_squared"] += " (about zero)"
    # Without predictors, only the groups' share says anything.
    shares = {name: vars(stats)[name] for name in titles if stats.df_model or name == "icc"}
    parts = [f"{titles[name]} = {style.share(value)}" for name, value in shares.items() if value is not None]
    if stats.theta is not None:
        parts.append(variance_clause(stats))
    if stats.dispersion is not None:
        parts.append(f"Dispersion = {number(stats.dispersion, 3)}")
    if style.apa and stats.f is not None and stats.f_df:
        test = f"F({stats.df_model}, {short(stats.f_df)}) = {fixed(stats.f, 2)}"
        parts += [test, _p_clause(stats.f_p, style)]
    elif style.apa and stats.lr_p is not None and result.model_based:
        parts += [f"χ²({stats.df_model}) = {fixed(stats.lr, 2)}", _p_clause(stats.lr_p, style)]
    if parts:
        yield f"{', '.join(parts)}."


def _p_clause(p: float | None, style: TableStyle) -> str:
    shown = style.p_value(p)
    return f"p {shown}" if shown.startswith("<") else f"p = {shown}"
