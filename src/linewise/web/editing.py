"""The steps that lead from one state to the next. Each says what else it had to change."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from linewise.core.advice import Change, Notice, option_texts
from linewise.core.arguments import from_texts
from linewise.core.errors import LinewiseError, OptionError
from linewise.core.read_options import FOR_FILES
from linewise.core.words import listed
from linewise.design.binding import bind
from linewise.formula.editing import predictor_columns, without_column
from linewise.formula.syntax import Name, Text
from linewise.formula.terms import MOST_TERMS, Formula
from linewise.web import formulas, grouping
from linewise.web.analysis import PAGE_OPTIONS, Analysis, Content, page_options, part
from linewise.web.fields import displaced, entries_of
from linewise.web.switching_tables import StepResult, opened, without_exclusions
from linewise.web.wording import RELATIONS, title_of, value_title

# These describe the outcome, and so do not pass to one of another sort.
_OF_OUTCOME = ("family", "link")


def applied(analysis: Analysis, changes: Mapping[str, Any]) -> StepResult:
    """Take a ``Change``'s options. Earlier options that cannot stand beside them give way."""
    options = page_options({"options": {name: value for name, value in changes.items() if name != "formula"}})
    if "sheet" in options:
        return opened(analysis, analysis.key, options)
    after = replace(analysis.changed(options), formula=part(changes, "formula", str, analysis.formula))
    outcome = _made_valid(after, changes)
    if any(name in FOR_FILES for name in options):
        return without_exclusions(outcome, "the rows may now have other numbers")
    if "exclude" in after.options and "exclude" not in options and _outcome_of(after) != _outcome_of(analysis):
        return without_exclusions(outcome, "the outcome is another")
    return outcome


def _outcome_of(analysis: Analysis) -> list[str]:
    """The outcome's columns. Counts stay the same outcome when they gain or lose their total."""
    terms = analysis.terms
    return formulas.outcome_columns(terms)[: 1 if formulas.total_of(terms.outcome) else None]


def _made_valid(after: Analysis, chosen: Mapping[str, Any]) -> StepResult:
    """Clear the options that stand in the way. A refusal's ways on keep what was ``chosen``."""
    # Groups or instruments must never turn a yes/no outcome or a count into a measurement.
    fixed = {*chosen, "family"} if "formula" in chosen else set(chosen)
    try:
        gone = displaced(formulas.completed(after.formula), after.options, fixed)
    except OptionError as error:
        ways = [Change(way.purpose, {**chosen, **way.options}) for way in error.ways]
        error.ways = tuple(ways if formulas.has_outcome(after.formula) else ())
        raise
    said = [Notice(f"Cleared, as it does not go with that: {listed(map(title_of, gone))}.")] if gone else []
    return StepResult(after.changed(dict.fromkeys(gone)), said)


def _option(step: Content) -> str:
    name = part(step, "name", str)
    page_options({"options": {name: None}})
    return name


def _type_option(analysis: Analysis, step: Content) -> StepResult:
    name, text = _option(step), part(step, "text", str).strip()
    return applied(analysis, {name: from_texts(name, PAGE_OPTIONS[name].form, [text]) if text else None})


def _switch_entry(analysis: Analysis, step: Content) -> StepResult:
    """Add or remove one value of a column. A column has only one label, and one unit."""
    name, column, text = _option(step), part(step, "column", str), part(step, "text", str).strip()
    form, entries = PAGE_OPTIONS[name].form, entries_of(name, analysis.options.get(name))
    entries = [entry for entry in entries if entry[0] != column or (form != "pairs" and entry[1] != text)]
    if text and part(step, "on", bool, True):
        entries.append((column, text))
    texts = [typed for own, text in entries for typed in (option_texts(name, {own: text}) if own else [text])]
    return applied(analysis, {name: from_texts(name, form, texts) if texts else None})


def _add_comparison(analysis: Analysis, step: Content) -> StepResult:
    """Use only the rows where a column stands in some relation to a typed value."""
    column, relation, text = (part(step, name, str) for name in ("column", "relation", "text"))
    known = analysis.table.contents.columns
    if relation not in RELATIONS or column not in known:
        raise LinewiseError("The page has no such filter. Reload it.")
    if known[column].kind in ("number", "date"):
        text = analysis.table.as_read(column, text)
    if relation != "==":
        column, text = "", f"{Name(column)} {relation} {text if known[column].kind == 'number' else Text(text)}"
    return _switch_entry(analysis, {"name": "where", "column": column, "text": text})


def _switch_row(analysis: Analysis, step: Content) -> StepResult:
    rows, row = set(analysis.spec.exclude), part(step, "row", int)
    return applied(analysis, {"exclude": sorted(rows - {row} if part(step, "on", bool) else rows | {row})})


def _type_formula(analysis: Analysis, step: Content) -> StepResult:
    after = replace(analysis, formula=part(step, "text", str).strip())
    if after.formula:
        bound = bind(after.spec, after.table.source).formula
        # A name in another letter case gets the table's spelling, by which the controls know it.
        if bound != after.terms:
            after = replace(after, formula=formulas.written(bound))
    return _following_outcome(analysis, after)


def _choose_outcome(analysis: Analysis, step: Content) -> StepResult:
    """An outcome of two values starts as yes/no."""
    column, before = part(step, "column", str), analysis.terms
    if step.get("other"):
        terms = formulas.with_outcome_total(before, column, part(step, "other", str), part(step, "is_total", bool))
    elif "level" in step:
        terms = formulas.with_outcome_level(before, column, part(step, "level", str))
    else:
        terms = formulas.with_outcome(before, column, part(step, "form", str, formulas.PLAIN))
    followed = _following_outcome(analysis, replace(analysis, formula=formulas.written(terms)))
    after, said = followed.analysis, [*grouping.lost_parts(before, terms), *followed.said]
    is_new = "form" not in step and terms.outcome != before.outcome
    is_linear = grouping.is_for_linear_probability(terms)
    if is_new and _sort(after) == "two" and "family" not in after.options and not is_linear:
        after, cleared, _ = applied(after, {"formula": after.formula, "family": "binomial"})
        said += cleared
    return StepResult(after, said)


def _following_outcome(before: Analysis, after: Analysis) -> StepResult:
    """Drop what was chosen for the sake of the earlier outcome."""
    if _outcome_of(before) in ([], _outcome_of(after)):
        return _made_valid(after, {"formula": after.formula})
    unsuited = [name for name in _OF_OUTCOME if name in after.options and _sort(before) != _sort(after)]
    reset = dict.fromkeys(["event", *unsuited])
    valid = _made_valid(after.changed(reset), {"formula": after.formula, **reset})
    said = [
        Notice(
            f"“{title_of(name)}” was set back from “{value_title(name, after.options[name])}”, for the new outcome.",
            (Change("keep it", {name: after.options[name]}),),
        )
        for name in unsuited
        if _sort(after) != "two"
    ]
    return without_exclusions(StepResult(valid.analysis, [*said, *valid.said]), "the outcome is another")


def _sort(analysis: Analysis) -> str | None:
    """The outcome's sort, as in ``ColumnSummary``; None where several columns make it."""
    known, terms = analysis.table.contents.columns, analysis.terms
    if formulas.level_of(terms.outcome) is not None or formulas.total_of(terms.outcome):
        return "two"
    columns = formulas.outcome_columns(terms)
    return known[columns[0]].sort if len(columns) == 1 and columns[0] in known else None


def _on_formula(edit: Callable[..., Formula], *fields: str) -> Callable[[Analysis, Content], StepResult]:
    def step_of(analysis: Analysis, step: Content) -> StepResult:
        edited = edit(analysis.terms, *(_argument(step, name) for name in fields))
        return _with_formula(analysis, edited, is_loss_meant=step["do"] in ("ungroup", "vary", "uninstrument"))

    return step_of


def _with_formula(analysis: Analysis, after: Formula, is_loss_meant: bool = False) -> StepResult:
    before = analysis.terms
    if after == before:
        return StepResult(analysis, [])
    if len(after.terms) > MOST_TERMS:
        raise LinewiseError(f"A model can have up to {MOST_TERMS:,} terms. Tick fewer columns.")
    valid = applied(analysis, {"formula": formulas.written(after)})
    return valid if is_loss_meant else valid._replace(said=[*grouping.lost_parts(before, after), *valid.said])


def _argument(step: Content, name: str) -> Any:
    if name == "groups":
        return tuple(map(str, part(step, name, list))) or ("",)
    return part(step, name, bool if name == "on" else str)


def _add_groups(analysis: Analysis, step: Content) -> StepResult:
    """Group the rows by a column, which stops being a predictor. A split-plot design can choose to keep both."""
    column, before = part(step, "column", str), analysis.terms
    after = grouping.with_groups(before, column, part(step, "treatment", str))
    outcome = _with_formula(analysis, after)
    if after.terms == before.terms:
        return outcome
    back = Change("keep it as a predictor too", {"formula": formulas.written(replace(after, terms=before.terms))})
    notice = Notice(f"{column} now groups the rows, and is no longer a predictor.", (back,) if after.random else ())
    return outcome._replace(said=[notice, *outcome.said])


def _switch_all(analysis: Analysis, step: Content) -> StepResult:
    """Tick or untick many columns. Weights, clusters and times are no predictors, as with a formula's dot."""
    spec, columns, before = analysis.spec, list(map(str, part(step, "columns", list))), analysis.terms
    if part(step, "on", bool):
        roles = {spec.weights, spec.time_column, *spec.clusters, *analysis.table.source.index_columns}
        return _with_formula(analysis, formulas.with_columns(before, (name for name in columns if name not in roles)))
    ticked = set(predictor_columns(before)).intersection(columns)
    return _with_formula(analysis, without_column(before, *ticked))


def _type_per(analysis: Analysis, step: Content) -> StepResult:
    """Give a predictor's slope for a typed step, which is read as the file's numbers were."""
    column, text = part(step, "column", str), part(step, "text", str).strip()
    per = {name: size for name, size in analysis.per.items() if name != column}
    if text:
        known = analysis.table.contents.columns.get(column)
        if known is None or known.kind != "number" or (size := float(analysis.table.as_read(column, text))) <= 0:
            raise OptionError(f"The step of {column} must be a number above zero, such as 10; got “{text}”.")
        per[column] = int(size) if size.is_integer() else size
    return StepResult(replace(analysis, per=per), [])


def _open(analysis: Analysis, step: Content) -> StepResult:
    key, options, per = part(step, "table", str), page_options(step), part(step, "per", dict, {})
    if "formula" in step:
        return StepResult(
            Analysis(analysis.workspace, key, part(step, "formula", str), options, per), [], is_fresh=True
        )
    return opened(analysis, key, options)


_STEPS: Mapping[str, Callable[[Analysis, Content], StepResult]] = {
    "open": _open,
    "apply": lambda analysis, step: applied(analysis, part(step, "options", dict)),
    "type": _type_option,
    "entry": _switch_entry,
    "compare": _add_comparison,
    "row": _switch_row,
    "formula": _type_formula,
    "outcome": _choose_outcome,
    "per": _type_per,
    "all": _switch_all,
    "intercept": _on_formula(lambda formula, on: replace(formula, intercept=on), "on"),
    "add": _on_formula(formulas.with_column, "column"),
    "remove": _on_formula(without_column, "column"),
    "form": _on_formula(formulas.with_form, "column", "form"),
    "baseline": _on_formula(formulas.with_baseline, "column", "level"),
    "interact": _on_formula(formulas.with_interaction, "first", "second"),
    "drop": _on_formula(formulas.without_term, "term"),
    "group": _add_groups,
    "ungroup": _on_formula(grouping.without_groups, "groups"),
    "nest": _on_formula(grouping.with_outer, "groups", "outer"),
    "treat": _on_formula(grouping.with_treatment, "treatment"),
    "vary": _on_formula(grouping.with_effect, "groups", "term", "on"),
    "correlate": _on_formula(grouping.with_correlation, "groups", "on"),
    "instrument": _on_formula(grouping.with_instrument, "term", "column"),
    "uninstrument": _on_formula(grouping.without_instrument, "term"),
}


def take_step(analysis: Analysis, step: Content) -> StepResult:
    """The state after a step, which ``do`` names."""
    name = part(step, "do", str)
    if name not in _STEPS:
        raise LinewiseError("The page has no such step. Reload it.")
    return _STEPS[name](analysis, step)
