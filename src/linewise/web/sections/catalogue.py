"""Every section, in the order of the page."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from linewise.core.spec import FitSpec
from linewise.estimators.estimator import Estimator
from linewise.estimators.selection import estimator_type
from linewise.formula.editing import predictor_columns
from linewise.formula.terms import Formula
from linewise.web.analysis import Analysis, Content
from linewise.web.blocks import Block
from linewise.web.formulas import completed, outcome_columns
from linewise.web.sections import answer, code, data, laboratory, prediction, tables
from linewise.web.sections.settings import Settings


class Asked(NamedTuple):
    """What is known of a model before it is fitted."""

    spec: FitSpec
    formula: Formula
    kind: type[Estimator]


Condition = Callable[[Asked], object]


def _always(_: Asked) -> bool:
    return True


def _never(_: Asked) -> bool:
    return False


def _has_errors(asked: Asked) -> bool:
    return asked.kind.has_errors


def _can_be_resampled(asked: Asked) -> bool:
    """Whether its rows can be taken out or drawn again, one by one or by clusters."""
    return asked.kind.has_errors and asked.kind.has_independent_rows and not asked.spec.impute


def _has_coefficients_to_test(asked: Asked) -> bool:
    return _has_errors(asked) and bool(asked.formula.terms or not asked.formula.absorbed)


def _compares_methods(asked: Asked) -> bool:
    return asked.kind.compares_methods


def _is_a_regression(asked: Asked) -> bool:
    return not asked.kind.compares_methods


def _is_one_fit(asked: Asked) -> bool:
    return not (asked.spec.impute or asked.spec.select)


def _can_be_validated(asked: Asked) -> bool:
    return asked.kind.has_exogenous_predictors and not asked.spec.impute


def _is_ordinary(asked: Asked) -> bool:
    """Whether it is one fit with tests, to rows that have no groups or instruments."""
    return asked.kind.structure == "plain" and _has_errors(asked) and _is_a_regression(asked) and _is_one_fit(asked)


def _is_a_curve(asked: Asked) -> bool:
    return _is_ordinary(asked) and len(predictor_columns(asked.formula)) == 1


def _is_a_measured_curve(asked: Asked) -> bool:
    return _is_a_curve(asked) and asked.spec.family == "gaussian" and len(outcome_columns(asked.formula)) == 1


def _is_two_measurements(asked: Asked) -> bool:
    """Whether the model is just two columns, with no option that only a line could use."""
    spec = asked.spec
    return (
        _is_a_measured_curve(asked)
        and spec.method == "ols"
        and not (spec.weights or spec.se or spec.order or spec.difference)
    )


class Section(NamedTuple):
    """A section is there for a model that it ``applies`` to, and ``is_open`` until the user folds it.

    One that ``draws`` is computed after the numbers of its tab.
    """

    tab: str
    title: str
    blocks: Callable[[Analysis, Settings], Iterator[Block]]
    is_open: Condition = _never
    applies: Condition = _always
    draws: bool = False


SECTIONS: Mapping[str, Section] = {
    "description": Section("data", "Descriptive statistics", data.description),
    "gaps": Section("data", "Missing values", data.gaps, draws=True),
    "distributions": Section("data", "Figures of the columns", data.figure, draws=True),
    "methods": Section("answer", "The two methods", laboratory.two_methods, _always, _compares_methods, draws=True),
    "explanation": Section("answer", "In words", answer.explanation, _always, _is_a_regression),
    "figure": Section("answer", "Figure", answer.figure, _always, _is_a_regression, draws=True),
    "coefficients": Section("answer", "Coefficients", answer.coefficients, _is_a_regression),
    "stage": Section(
        "answer",
        "The instruments",
        partial(answer.report_section, "Instruments"),
        _always,
        lambda m: m.formula.instrumented,
    ),
    "selection": Section(
        "answer",
        "How firm is the choice of terms?",
        partial(answer.report_section, "Selection"),
        applies=lambda m: m.spec.select,
    ),
    "lesson": Section("answer", "The working, step by step", answer.lesson),
    "paper": Section("tables", "Table for a paper", tables.for_a_paper, _always),
    "baseline": Section("tables", "Table 1", tables.baseline),
    "anova": Section("tables", "ANOVA", tables.anova, _is_a_regression, _has_errors),
    "means": Section("tables", "Means and comparisons", tables.means, applies=_is_a_regression),
    "slopes": Section("tables", "Slopes by group", tables.slopes, applies=_is_a_regression),
    "levels": Section("tables", "Each group's effect", tables.group_effects, applies=lambda m: m.formula.group_columns),
    "by": Section("tables", "The model in each group", tables.by_group, applies=_is_one_fit),
    "effects": Section("tables", "Effect sizes and overlap", tables.effect_sizes, applies=_has_errors),
    "agreement": Section(
        "tables", "Agreement of two methods", laboratory.limits_of_agreement, applies=_is_two_measurements, draws=True
    ),
    "hypothesis": Section("tables", "Test a hypothesis", tables.hypothesis, applies=_has_coefficients_to_test),
    "bootstrap": Section("tables", "Bootstrap", tables.bootstrap, applies=_can_be_resampled),
    "findings": Section("checks", "Assumptions", answer.findings, _always),
    "residuals": Section("checks", "Figures of the residuals", answer.residual_figure, _always, draws=True),
    "influence": Section("checks", "Rows that matter most", answer.influence, applies=_can_be_resampled),
    "tests": Section("checks", "Classical tests", answer.classical_tests, applies=_has_errors),
    "sensitivity": Section(
        "checks", "Does the answer hold under other methods?", answer.sensitivity, applies=_has_errors
    ),
    "validation": Section("checks", "How well does it predict?", answer.validation, applies=_can_be_validated),
    "comparison": Section("compare", "Side by side", tables.comparison, _always),
    "row": Section("predict", "For one row", prediction.one_row, _always),
    "file": Section("predict", "For a file", prediction.from_file, _always),
    "curve": Section(
        "predict", "As a standard curve", laboratory.standard_curve, applies=_is_a_measured_curve, draws=True
    ),
    "dose": Section(
        "predict", "The dose for a probability", laboratory.dose, applies=lambda m: _is_a_curve(m) and m.spec.is_yes_no
    ),
    "code": Section("report", "The same in code", code.code, _always),
}


def section_list(spec: FitSpec, formula: Formula) -> list[Content]:
    """What the browser needs to lay out a model's sections."""
    asked = Asked(spec, formula, estimator_type(replace(spec, formula=completed(spec.formula))))
    return [
        {"name": name, "tab": own.tab, "title": own.title, "open": bool(own.is_open(asked)), "draws": own.draws}
        for name, own in SECTIONS.items()
        if own.applies(asked)
    ]
