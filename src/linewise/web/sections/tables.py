"""The tables of a model."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from linewise.core.advice import Notice
from linewise.core.document import Grid, Paragraph
from linewise.core.errors import LinewiseError
from linewise.core.read_options import READ_OPTIONS
from linewise.core.tables import Frame
from linewise.core.words import listed
from linewise.describe.summaries.fitted_sample import fitted_baseline
from linewise.design.levels import factor_inner
from linewise.design.plan import INTERCEPT
from linewise.documents.sections.data_summary import with_row_cautions
from linewise.documents.sections.grouped import grouped_document
from linewise.documents.sections.publication.baseline import baseline_grid
from linewise.documents.sections.publication.estimates import model_grid
from linewise.documents.sections.publication.side_by_side import comparison_grid, models_grid
from linewise.documents.sections.publication.style import TableStyle, table_style
from linewise.documents.sections.results import comparison_document
from linewise.documents.sections.tables import as_resampled, relabelled
from linewise.estimators.pipeline import factor_offered
from linewise.formula.editing import used_columns
from linewise.formula.syntax import Name, columns_in, label
from linewise.inference.grouped import fit_groups
from linewise.inference.hypotheses.comparison import compare as compare_results
from linewise.inference.prediction.domain import numeric_columns
from linewise.inference.prediction.scales import outcome_scale
from linewise.inference.resampling.bootstrap import bootstrap as bootstrap_table
from linewise.narrative.features import said
from linewise.narrative.phrases.labels import anova_title, comparisons_title, means_title, term_labels
from linewise.narrative.phrases.statistics import anova_note
from linewise.narrative.printout import bootstrap_caveat, errors_sentence
from linewise.web import formulas
from linewise.web.analysis import Analysis, Content, page_options, part, reading_in
from linewise.web.blocks import Block, titled_grid, with_term_labels
from linewise.web.overview import MOST_LEVELS
from linewise.web.sections.settings import Settings
from linewise.web.wording import without_calls

_ANOVA_TYPES = {
    2: "Type II: each after the others",
    1: "Type I: in order",
    3: "Type III: after all, with interactions",
    "model": "The whole model",
}
_STATISTICS = {None: "The usual", "ci": "Interval", "se": "Standard error", "t": "Test statistic", "p": "p-value"}
_ADJUSTMENTS: dict[str | None, str] = {"holm": "Holm", "none": "None"}
_DIGITS: dict[int | None, str] = {None: "Automatic", 0: "0", 1: "1", 2: "2", 3: "3", 4: "4"}
_STYLES = {"plain": "Plain", "apa": "APA"}
_MOST_HELD, _MOST_LISTED, _MOST_EFFECTS = 8, 200, 200


def for_a_paper(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """The estimates, ready to publish."""
    style = _style(settings, analysis.steps)
    beside = {None: "Automatic", True: "Beside the adjusted", False: "Left out"}
    is_adjusted = len(analysis.result.fit.design.formula.terms) > 1
    yield model_grid(analysis.result, style, settings.choice("beside", "Unadjusted", beside) if is_adjusted else None)


def baseline(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """A Table 1 of the model's columns, in the rows that it fits."""
    fit, names = analysis.result.fit, analysis.subject.names
    by = settings.optional("by", "Groups", [n for n in _factors(analysis) if n in fit.design.predictors], "Automatic")
    style = table_style(style=settings.choice("style", "Style", _STYLES))
    yield with_row_cautions(baseline_grid(fitted_baseline(fit, by), names.columns, style), fit, names)
    yield Paragraph("These are the model's columns and rows. For any others, see Descriptive statistics under Data.")


def anova(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """A test of each term."""
    kind, result = settings.choice("type", "Sums of squares", _ANOVA_TYPES), analysis.result
    grid = _grid(analysis, analysis.model.anova(kind), anova_title(result.fit), anova_note(result, kind))
    yield with_term_labels(grid, result)


def means(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """A factor's adjusted means, and their differences."""
    model, fit, factors = analysis.model, analysis.result.fit, _factors(analysis)
    if not factors:
        yield Paragraph("No predictor has categories. Tick one, or enter a column of codes as categories.")
        return
    factor = settings.choice("factor", "Groups", list(factors))
    by = settings.optional("by", "Within each", [name for name in factors if name != factor])
    against = settings.optional("against", "Compare", factors[factor], "All pairs")
    usual = "Tukey" if against is None else "Dunnett"
    adjust = settings.choice("adjust", "Adjustment", {None: usual, **_ADJUSTMENTS})
    options: dict[str, Any] = {"at": _held(analysis, settings, (factor, by))}
    if outcome_scale(fit) is not None:
        options["scale"] = settings.choice("scale", "Scale", {"response": "Its own units", "model": "As fitted"})
    note = _held_note(options["at"])
    if fit.has_one_level:
        yield _grid(analysis, model.means(factor, by, **options), means_title(fit), note)
    else:
        yield Paragraph("Each group has a level of its own, so there are no adjusted means, only their differences.")
    caption = comparisons_title(fit, f"Comparisons by {factor}", _ADJUSTMENTS.get(adjust, usual))
    yield _grid(analysis, model.pairwise(factor, by, adjust, against=against, **options), caption, note)


def slopes(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """A predictor's slope in each group, and the differences between those."""
    model, design = analysis.model, analysis.result.fit.design
    sloped = columns_in(*(variable for variable in design.formula.variables if variable not in design.levels))
    numeric = [name for name in numeric_columns(design) if name in sloped]
    if not numeric:
        yield Paragraph("No predictor is a number, so there are no slopes.")
        return
    predictor = settings.choice("predictor", "Slope of", numeric)
    factors = [name for name in _factors(analysis) if name != predictor]
    at = _held(analysis, settings, factors)
    table, note = model.slopes(predictor, at=at), _held_note(at)
    unit = "day" if design.info[predictor].kind == "date" else "unit"
    yield _grid(analysis, table, f"Slope of {predictor}, per {unit}", note)
    groups = [name for name in factors if name in table.columns]
    if groups:
        differences = model.pairwise(groups[-1], groups[:-1], at=at, slope=predictor)
        title = f"Differences between the slopes of {predictor} by {groups[-1]}"
        yield _grid(analysis, differences, comparisons_title(analysis.result.fit, title, "Tukey"), note)


def effect_sizes(analysis: Analysis, _: Settings) -> Iterator[Block]:
    """The coefficients on common scales, and how much the terms overlap."""
    model = analysis.model
    for caption, table in (
        ("Per standard deviation of each column", model.standardized),
        ("Partial correlations", model.partial_correlations),
        ("Variance inflation", model.vif),
    ):
        # Each kind of model refuses the scales that it does not have.
        with suppress(LinewiseError):
            yield with_term_labels(_grid(analysis, table(), caption), analysis.result)


def hypothesis(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """A test of what the user types about the coefficients."""
    names = {without_calls(name, analysis.names): name for name in analysis.result.shown_coefficients["term"]}
    text = settings.text("text", "Hypothesis", f"{list(names)[-1]} = 1")
    yield Paragraph(f"Use =, < or >, and a comma between several. The coefficients are {listed(names, most=20)}.")
    if text:
        shown = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        typed = re.sub(rf"(?<![\w(])(?:{shown})(?!\w)", lambda found: names[found[0]], text)
        yield from analysis.model.test(typed).document("page")


def bootstrap(analysis: Analysis, _: Settings) -> Iterator[Block]:
    """Intervals by resampling."""
    result, resamples = analysis.result, 2000
    table = bootstrap_table(result.fit, resamples, seed=1)
    grid = titled_grid(table, analysis.spec.level, f"From {resamples:,} resamples, with the seed 1")
    yield with_term_labels(as_resampled(replace(grid, note=bootstrap_caveat(result.fit)), table, resamples), result)


def group_effects(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """Each group's own effect, a page at a time."""
    effects = analysis.model.group_effects
    starts = range(0, len(effects), _MOST_EFFECTS)[:_MOST_EFFECTS]
    pages = {start: f"{start + 1:,} to {min(start + _MOST_EFFECTS, len(effects)):,}" for start in starts}
    start = settings.choice("start", f"Of {len(effects):,}", pages) if len(pages) > 1 else 0
    shown = effects.slice(start, _MOST_EFFECTS).to_dict(as_series=False)
    table = {"Grouped by": shown.pop("group"), "Group": shown.pop("level")}
    columns = zip(table["Grouped by"], shown.pop("term"), strict=True)
    labels = dict(said(analysis.result, lambda feature: feature.effect_labels()))
    table["Effect"] = ["Level" if term == INTERCEPT else labels[group, term] for group, term in columns]
    # Effects can be compared only within a connected set, which is worth showing where there are several.
    if (sets := shown.pop("set", None)) and effects["set"].n_unique() > 1:
        shown["Connected set"] = sets
    yield titled_grid(table | shown, analysis.spec.level)
    if not analysis.result.fit.has_independent_rows:
        yield Paragraph("Each is a group's difference from the overall level or slope, drawn toward zero by the model.")


def by_group(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """The same model, fitted to each group of rows by itself."""
    used = {*formulas.outcome_columns(analysis.terms), *used_columns(analysis.terms)}
    names = [c.name for c in analysis.table.contents.columns.values() if len(c.levels or ()) > 1 and c.name not in used]
    by = settings.optional("by", "Groups", names[:_MOST_LISTED], "Choose…")
    if by is None:
        yield Paragraph("Choose a column that is not in the model, and that sorts the rows into groups.")
        return
    spec = analysis.fitted_spec
    with factor_offered(spec):
        grouped = fit_groups(spec, analysis.table.source, [by])
    labels = term_labels(analysis.result)
    for element in grouped_document(grouped, "page", most_groups=MOST_LEVELS)[1:]:
        yield relabelled(element, labels, column=1) if isinstance(element, Grid) else element


def comparison(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """The kept models side by side, each on the table as it is read now."""
    analyses = []
    for kept in part(settings.given, "models", list, []):
        own = {name: value for name, value in page_options(kept).items() if name not in READ_OPTIONS}
        options = own | reading_in(analysis.options)
        analyses.append(replace(analysis, formula=part(kept, "formula", str), options=options))
    models = [own.result for own in analyses]
    if len(models) > 1:
        style = _style(settings, {name: step for own in analyses for name, step in (own.steps or {}).items()})
        chosen_rows = [(spec.where, spec.conditions, spec.exclude) for spec in (own.spec for own in analyses)]
        # Refitting to the shared rows would undo the very difference that is to be seen.
        if any(rows != chosen_rows[0] for rows in chosen_rows):
            yield models_grid(models, style)
            yield Notice("The models leave out different rows, so they are not tested against each other.")
            return
        try:
            compared = compare_results(models)
        except LinewiseError as error:
            # Models that cannot be tested against each other can still share a table.
            yield models_grid(models, style)
            yield Notice(error.message)
            return
        yield comparison_grid(compared, style)
        # The page has listed the models already, in words.
        yield from comparison_document(compared, "page")[1:]


def _style(settings: Settings, per: Content | None = None) -> TableStyle:
    return table_style(
        style=settings.choice("style", "Style", _STYLES),
        statistic=settings.choice("statistic", "With each estimate", _STATISTICS),
        digits=settings.choice("digits", "Decimals", _DIGITS),
        stars=settings.flag("stars", "Stars"),
        per=per,
    )


def _factors(analysis: Analysis) -> dict[str, list[str]]:
    """The levels of each predictor that has categories, or just two values."""
    design, columns = analysis.result.fit.design, analysis.table.contents.columns
    found = {label(factor_inner(node)): list(levels) for node, levels in design.levels.items()}
    for node in design.formula.variables:
        if isinstance(node, Name) and node.name in columns and columns[node.name].sort == "two":
            found.setdefault(node.name, list(columns[node.name].levels or ()))
    return found


def _held(analysis: Analysis, settings: Settings, skipped: Collection[str | None]) -> dict[str, list[str]]:
    """The values at which the user holds numeric predictors."""
    names = [name for name in numeric_columns(analysis.result.fit.design) if name not in skipped][:_MOST_HELD]
    typed = {name: settings.text(f"at {name}", f"With {name} at", "its mean").split() for name in names}
    return {name: [analysis.table.as_read(name, text) for text in texts] for name, texts in typed.items() if texts}


def _held_note(at: Collection[str]) -> str:
    return f"{'Other numeric' if at else 'Numeric'} predictors are at their means, and other categories count equally."


def _grid(analysis: Analysis, frame: Frame, caption: str, note: str = "") -> Grid:
    """A table with all that is needed to read it in its note, which goes along when it is copied or downloaded."""
    is_untested = analysis.result.fit.has_errors and not {"p_value", "std_error"} & set(frame.columns)
    errors = "" if is_untested else errors_sentence(analysis.result)
    return replace(titled_grid(frame, analysis.spec.level, caption), note=f"{note} {errors}".strip())
