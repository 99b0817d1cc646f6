"""A state as the controls show it: the formula's parts, and a field for each option."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from linewise.core.advice import option_texts
from linewise.core.errors import LinewiseError, OptionError
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FitSpec, make_spec
from linewise.core.words import listed
from linewise.design.levels import factor_inner
from linewise.estimators.registry import ESTIMATORS
from linewise.estimators.selection import estimator_type
from linewise.formula.syntax import Call, Name, Node, columns_in, label
from linewise.formula.terms import Formula
from linewise.web import formulas, grouping
from linewise.web.analysis import PAGE_OPTIONS, Analysis, Content
from linewise.web.editing import displaced, entries_of
from linewise.web.sections.catalogue import section_list
from linewise.web.wording import RELATIONS, VALUES, help_of, title_of, value_title

# Where an option's field stands. The others of a fit are under "more".
_PLACES = (
    dict.fromkeys(("family", "link", "method"), "outcome")
    | dict.fromkeys(("where", "exclude", "impute"), "rows")
    | {"reml": "groups", "select": "terms"}
)
_CONTROLS = {"flag": "flag", "cells": "cells", "multi_pairs": "filter", "pairs": "names"}
_DEFAULTS = vars(FitSpec("")) | FitSpec("").read.keywords()


def outline(analysis: Analysis) -> Content:
    """What the controls show."""
    try:
        formula = analysis.terms
    except LinewiseError:
        # A dot cannot be spelled out while the table cannot be read.
        formula = Formula(formulas.NO_OUTCOME, ())
    total = formulas.total_of(formula.outcome)
    form = formulas.form_of(formula.outcome)
    options, stand_in = analysis.spec.options(), _stand_in(formula)
    fields = _fields(stand_in, json.dumps(options))
    return {
        "fitted": formulas.has_outcome(analysis.formula),
        "title": _title(formula, fields),
        "outcome": formulas.outcome_columns(formula),
        "outcome_form": form if form in formulas.OUTCOME_FORMS else label(formula.outcome),
        "outcome_level": formulas.level_of(formula.outcome),
        "outcome_total": total and total[1:],
        "is_yes_no": analysis.spec.is_yes_no,
        "outcome_forms": list(formulas.OUTCOME_FORMS),
        "forms": [*formulas.FORMS, formulas.BEND, formulas.EXPOSURE],
        "predictors": _predictors(formula),
        "variables": [_term((variable,)) for variable in formula.variables],
        "terms": list(map(_term, formula.terms)),
        "intercept": formula.intercept,
        "groups": grouping.group_outlines(formula),
        "treatment": grouping.ABSORBED if formula.absorbed else grouping.RANDOM if formula.random else None,
        "instrumented": list(map(_term, formula.instrumented)),
        "instruments": list(map(_term, formula.instruments)),
        "fields": fields,
        "sections": section_list(make_spec(stand_in, options), formula),
        "reading_formula": _reading_formula(analysis),
    }


def _reading_formula(analysis: Analysis) -> str:
    """As much of the formula as bears on how the table is read."""
    with suppress(LinewiseError):
        if heading := analysis.heading:
            return f"{Name(heading)} ~ 1"
    return ""


def _stand_in(formula: Formula) -> str:
    """The shortest formula that asks for the same kind of model."""
    if any(isinstance(variable, Call) and variable.function == "bend" for variable in formula.variables):
        return "y ~ x + bend(x)"
    if formula.instrumented:
        return "y ~ 1 | d ~ z"
    return "y ~ 1 | g" if formula.absorbed else "y ~ (1 | g)" if formula.random else "y ~ 1"


# Trying each choice beside the others is the slow part of a step, and most steps change no option.
@lru_cache(32)
def _fields(formula: str, options: str) -> list[Content]:
    given = json.loads(options)
    return [_field(formula, given, name) for name in PAGE_OPTIONS if _applies(formula, given, name)]


def _title(formula: Formula, fields: list[Content]) -> str:
    """The model in words, which tell it from the others that are kept."""
    terms = [*map(formulas.term_title, formula.terms), *(f"offset {label(o)}" for o in formula.offsets)]
    through = "" if formula.intercept else ", with no intercept"
    parts = [f"{formulas.term_title((formula.outcome,))} by {listed(terms, most=12) or 'no predictor'}{through}"]
    parts += grouping.structure_phrases(formula)
    for field in fields:
        name, value = field["name"], field["value"]
        if value is not None and field["place"] != "reading" and field["control"] != "names":
            is_titled = PAGE_OPTIONS[name].choices or (name == "impute" and value in VALUES[name])
            texts = ["no"] if value is False else [value_title(name, value)] if is_titled else option_texts(name, value)
            if "entries" in field:
                texts = _filter_phrases(field["entries"])
            parts.append(field["title"] if value is True else f"{field['title']}: {', '.join(texts)}")
    return ". ".join(parts) + "."


def _filter_phrases(entries: list[tuple[str, str]]) -> list[str]:
    values: dict[str, list[str]] = {}
    for column, text in entries:
        values.setdefault(column, []).append(text)
    return [f"{column} is {listed(texts, 'or')}" if column else ", ".join(texts) for column, texts in values.items()]


def _term(term: tuple[Node, ...]) -> Content:
    return {"text": formulas.term_text(term), "title": formulas.term_title(term)}


def _predictors(formula: Formula) -> list[Content]:
    """Each column's form, which is the text of its variables where no click gives it, and its baseline."""
    uses: dict[str, list[Node]] = {}
    for variable in (*formula.variables, *(Call("offset", offset) for offset in formula.offsets)):
        for name in columns_in(variable):
            uses.setdefault(name, []).append(variable)
    found = []
    for name, (first, *others) in uses.items():
        form = formulas.EXPOSURE if first == Call("offset", Call("log", Name(name))) else formulas.form_of(first)
        if [first, *others] == [Name(name), Call("bend", Name(name))]:
            form = formulas.BEND
        elif others or form is None:
            form = " and ".join(map(label, (first, *others)))
        baseline = first.setting("ref") if isinstance(first, Call) and factor_inner(first) is not first else None
        found.append({"name": name, "form": form, "baseline": None if baseline is None else _text(baseline)})
    return found


def _text(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _applies(formula: str, options: Content, name: str) -> bool:
    """Whether this kind of model takes an option, and nothing else must be set first."""
    declared, takers = PAGE_OPTIONS[name], [kind for kind in ESTIMATORS if name in kind.options]
    if name in options:
        return True
    if name == "seed":
        # An ordinary fit draws nothing at random.
        return bool(options.keys() & {"impute", "select", "method"})
    if takers and estimator_type(make_spec(formula, options)) not in takers:
        return False
    trials: Sequence[Any] = (2,) if declared.form == "whole" else declared.choices
    # Where just one of several choices is open, it is what "Automatic" gives.
    return sum(_can_choose(formula, options, name, value) for value in trials) >= min(2, len(trials))


def _field(formula: str, options: Content, name: str) -> Content:
    declared, value = PAGE_OPTIONS[name], options.get(name)
    is_own = name in estimator_type(make_spec(formula, options)).options and declared.form != "flag" and name != "seed"
    field = {
        "name": name,
        "title": title_of(name),
        "place": "reading" if name in READ_OPTIONS else _PLACES.get(name, "outcome" if is_own else "more"),
        "control": _CONTROLS.get(declared.form, "text"),
        "value": value,
        "default": _DEFAULTS[name],
    }
    if declared.form in ("cells", "pairs", "multi_pairs"):
        return field | {"entries": entries_of(name, value), "relations": list(RELATIONS.items())}
    choices = {c: value_title(name, c) for c in declared.choices if _can_choose(formula, options, name, c)}
    choices = choices if declared.choices else VALUES.get(name, {})
    if declared.form == "columns":
        return field | {"control": "columns"}
    if declared.placeholder in ("COLUMN", "[COLUMN]"):
        return field | {"control": "column", "choices": list(choices.items())}
    if declared.placeholder == "LABEL":
        return field | {"control": "level"}
    if choices or declared.choices:
        unset: dict[Any, str] = {} if _DEFAULTS[name] else {None: VALUES.get(name, {}).get(None, "Automatic")}
        return field | {"control": "choice", "choices": [*(unset | choices).items()]}
    help = help_of(name, declared.help)
    return field | {"text": "" if value is None else ", ".join(option_texts("", value)), "help": help}


def _can_choose(formula: str, options: Content, name: str, value: Any) -> bool:
    # Every kind of outcome is offered, so that the refusal can say what to fit instead.
    with suppress(OptionError):
        displaced("y ~ 1" if name == "family" else formula, {**options, name: value}, [name])
        return True
    return False
