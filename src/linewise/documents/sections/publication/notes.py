"""What stands below a table of estimates: the rows that describe each model, and the sentences of its note."""

from collections.abc import Callable, Iterator, Sequence

from linewise.core.numbers import fixed, number, short
from linewise.core.words import listed
from linewise.describe.effects.covariates import quantities_of
from linewise.design.arithmetic import column_count
from linewise.documents.sections.printout import errors_phrase
from linewise.documents.sections.publication.style import TableStyle
from linewise.inference.result import Result
from linewise.inference.summary import Stats, summarise
from linewise.narrative.features import features_of, said
from linewise.narrative.phrases.labels import INTERACTION_NOTE, variable_label
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.sampling import cluster_counts, weights_name
from linewise.narrative.phrases.statistics import variance_clause

Row = tuple[str, ...]
RATIO_ERRORS = "The standard error of a ratio is by the delta method."


def fit_rows(results: Sequence[Result], style: TableStyle) -> Iterator[Row]:
    """The size, the fit and the kind of errors of each model. A row that no model has a value for is left out."""
    stats = [summarise(result) for result in results]

    def row(title: str, cell: Callable[[Stats], str | None]) -> Iterator[Row]:
        if any(cells := [cell(own) or "" for own in stats]):
            yield (title, *cells)

    own_rows = _feature_rows(results)
    yield from (row for place, row in own_rows if place < 0)
    yield ("N" if style.apa else "n", *(f"{result.fit.observations:,}" for result in results))
    yield from row("R²", lambda s: None if s.r_squared is None else style.share(s.r_squared))
    yield from row("Adjusted R²", lambda s: None if s.adj_r_squared is None else style.share(s.adj_r_squared))
    yield from row("Within R²", lambda s: None if s.within_r_squared is None else style.share(s.within_r_squared))
    yield from row("ICC", lambda s: None if s.icc is None else style.share(s.icc))
    yield from row("Marginal R²", lambda s: None if s.icc is None else style.share(s.marginal_r_squared))
    yield from row("Conditional R²", lambda s: None if s.icc is None else style.share(s.conditional_r_squared))
    yield from row("Deviance", lambda s: None if s.deviance is None else fixed(s.deviance, 1))
    yield from row("Dispersion", lambda s: None if s.dispersion is None else number(s.dispersion, 3))
    yield from row("θ", lambda s: None if s.theta is None else number(s.theta, 3))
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
    if result.fit.random is not None:
        return "Model-based"
    return kind.upper() if kind.startswith(("hc", "hac")) else kind.capitalize()


def fit_sentence(result: Result, style: TableStyle) -> Iterator[str]:
    """How well one model fits; in APA style, with the test of the whole model."""
    stats, parts = summarise(result), []
    if stats.r_squared is not None and stats.df_model:
        about = "" if result.fit.has_intercept else " (about zero)"
        parts += [f"R²{about} = {style.share(stats.r_squared)}", f"adjusted R² = {style.share(stats.adj_r_squared)}"]
    if stats.within_r_squared is not None and stats.df_model:
        parts.append(f"within R² = {style.share(stats.within_r_squared)}")
    if stats.icc is not None:
        shares = (style.share(value) for value in (stats.icc, stats.marginal_r_squared, stats.conditional_r_squared))
        parts.append("ICC = {}, marginal R² = {}, conditional R² = {}".format(*shares))
    if stats.theta is not None:
        parts.append(variance_clause(stats))
    if stats.dispersion is not None:
        parts.append(f"Dispersion = {number(stats.dispersion, 3)}")
    if style.apa and stats.f is not None and stats.f_df:
        test = f"F({stats.df_model - result.fit.infinite}, {short(stats.f_df)}) = {fixed(stats.f, 2)}"
        parts += [test, _p_clause(stats.f_p, style)]
    elif style.apa and stats.lr_p is not None and result.model_based:
        parts += [f"χ²({stats.df_model}) = {fixed(stats.lr, 2)}", _p_clause(stats.lr_p, style)]
    if parts:
        yield f"{', '.join(parts)}."


def _p_clause(p: float | None, style: TableStyle) -> str:
    shown = style.p_value(p)
    return f"p {shown}" if shown.startswith("<") else f"p = {shown}"


def errors_sentence(result: Result) -> str:
    """Which standard errors these are."""
    return "The fit is exact." if result.fit.exact else f"Standard errors are {errors_phrase(result)}."


def method_sentences(result: Result, names: Names, ratio: bool) -> Iterator[str]:
    """What a reader must know of one model's weights and scale."""
    fit = result.fit
    yield from said(result, lambda feature: feature.table_note())
    if fit.design.weights is not None and fit.design.weight_kind in ("precision", "sampling"):
        yield f"Rows are weighted by {variable_label(names, fit.design.weights)}, as {weights_name(fit)}."
    if fit.design.formula.offsets:
        yield f"The offset is {listed(variable_label(names, offset) for offset in fit.design.formula.offsets)}."
    if fit.outcome == "yes_no" and fit.link.ratio is None:
        yield f"Estimates are on the {fit.link.scale} scale: a positive one goes with a higher probability."
    if ratio and fit.link.ratio and not fit.design.plan.terms:
        yield f"The intercept is the {fit.link.ratio.removesuffix(' ratio')} itself, not a ratio."
    elif ratio and not fit.has_intercept:
        yield "With no intercept, the levels of a first factor are not ratios but odds or rates themselves."


def shape_sentences(results: Sequence[Result], names: Sequence[Names], shown: set[str]) -> Iterator[str]:
    """Warnings on the rows that mean little alone. ``shown`` has the labels of the table's terms."""
    interacts, curves = False, []
    for result, own in zip(results, names, strict=True):
        for quantity in quantities_of(result).values():
            plans = [plan for plan in quantity.plans if plan.label in shown]
            interacts |= bool(quantity.partners) and any(len(plan.term) == 1 for plan in plans)
            # A square's row explains itself; those of a basis do not.
            if plans and any(column_count(variable) > 1 for variable in quantity.variables):
                curves.append(variable_label(own, quantity.node))
    if interacts:
        yield INTERACTION_NOTE
    if curves:
        yield f"The rows for {listed(dict.fromkeys(curves))} describe a curve together, and mean little one by one."


def by_model(sentences: Sequence[Sequence[str]], titles: Sequence[str]) -> Iterator[str]:
    """Each model's sentences, said once, and behind the models' titles where they do not hold for all."""
    for sentence in dict.fromkeys(sentence for own in sentences for sentence in own):
        holders = [title for title, own in zip(titles, sentences, strict=True) if sentence in own]
        who = listed(holders, most=20)
        if len(holders) > 1 and all(title.startswith("Model ") for title in holders):
            who = f"Models {who.replace('Model ', '')}"
        yield sentence if len(holders) == len(titles) else f"{who}: {sentence[0].lower()}{sentence[1:]}"
