"""A state as the controls show it: the formula's parts, the options' fields and the sections."""

from contextlib import suppress

from linewise.core.advice import option_texts
from linewise.core.errors import LinewiseError
from linewise.core.spec import make_spec
from linewise.core.words import listed
from linewise.formula.syntax import Name, label
from linewise.formula.terms import Formula
from linewise.web import formulas, grouping
from linewise.web.analysis import PAGE_OPTIONS, Analysis, Content
from linewise.web.fields import option_fields
from linewise.web.sections.catalogue import section_list
from linewise.web.wording import VALUES, value_title

_MOST_ROWS = 20


def outline(analysis: Analysis) -> Content:
    """What the controls show."""
    try:
        formula = analysis.terms
    except LinewiseError:
        # A dot cannot be spelled out while the table cannot be read.
        formula = Formula(formulas.NO_OUTCOME, ())
    total = formulas.total_of(formula.outcome)
    form = formulas.form_of(formula.outcome)
    options, stand_in = analysis.spec.options(), grouping.stand_in_for(formula)
    fields = option_fields(stand_in, options)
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
        "predictors": formulas.predictor_outlines(formula),
        "variables": [formulas.term_outline((variable,)) for variable in formula.variables],
        "terms": list(map(formulas.term_outline, formula.terms)),
        "intercept": formula.intercept,
        **grouping.structure_outline(formula),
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


def _title(formula: Formula, fields: list[Content]) -> str:
    """The model in words, which tell it from the others that are kept."""
    terms = [*map(formulas.term_title, formula.terms), *(f"offset {label(o)}" for o in formula.offsets)]
    through = "" if formula.intercept else ", with no intercept"
    parts = [f"{formulas.term_title((formula.outcome,))} by {listed(terms, most=12) or 'no predictor'}{through}"]
    parts += grouping.structure_phrases(formula)
    for field in fields:
        if field["value"] is not None and field["place"] != "reading" and field["control"] != "names":
            parts.append(field["title"] if field["value"] is True else f"{field['title']}: {_value_phrase(field)}")
    return ". ".join(parts) + "."


def _value_phrase(field: Content) -> str:
    name, value = field["name"], field["value"]
    if "entries" in field:
        return ", ".join(_filter_phrases(field["entries"]))
    if value is False:
        return "no"
    if PAGE_OPTIONS[name].form == "rows":
        return listed(map(str, value), most=_MOST_ROWS)
    is_titled = PAGE_OPTIONS[name].choices or (name == "impute" and value in VALUES[name])
    return value_title(name, value) if is_titled else ", ".join(option_texts(name, value))


def _filter_phrases(entries: list[tuple[str, str]]) -> list[str]:
    values: dict[str, list[str]] = {}
    for column, text in entries:
        values.setdefault(column, []).append(text)
    return [f"{column} is {listed(texts, 'or')}" if column else ", ".join(texts) for column, texts in values.items()]
