"""What a mixed model says of its groups, in sentences."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from linewise.core.advice import Notice
from linewise.core.document import Document, Grid
from linewise.core.numbers import UNDEFINED, correlation, level_percent, number, percent
from linewise.core.words import counted, listed
from linewise.describe.effects.coefficients import column_parts
from linewise.design.plan import INTERCEPT
from linewise.estimators.fit import Fit
from linewise.estimators.mixed.effects import FittedTerm
from linewise.estimators.mixed.factors import Factor
from linewise.formula.syntax import Name, columns_in
from linewise.inference.distributions import t_critical
from linewise.inference.mixed.variances import Component, components, require_random
from linewise.inference.result import Result
from linewise.inference.summary import Stats
from linewise.narrative.features import Feature, FootCell
from linewise.narrative.phrases.labels import column_label
from linewise.narrative.phrases.names import Names, step_text
from linewise.narrative.phrases.outcome_scales import outcome_of

_MOST_TOLD = 8
_RESIDUAL = "Residual SD"


class RandomTerms(Feature):
    """The groups of a mixed model."""

    def size_clause(self) -> str:
        return f" in {group_counts(self.fit)}"

    def grids(self) -> Document:
        result, random = self.result, require_random(self.fit)
        rows = []
        for row, (low, high) in zip(components(random), random.limits.parameters, strict=True):
            is_known = not np.isnan([row.estimate, low, high]).any()
            limits = f"[{_shown(row, low)}, {_shown(row, high)}]" if is_known else UNDEFINED
            rows.append((component_label(result, row), _shown(row, row.estimate), limits))
        head = ("Variation", "Estimate", f"{level_percent(result.fit.spec.level)} CI")
        return (Grid(head, tuple(rows)),)

    def summary(self, stats: Stats) -> Iterator[str]:
        yield from self._shares(stats)
        if stats.log_likelihood is not None:
            name = "Restricted log-likelihood (REML)" if require_random(self.fit).reml else "Log-likelihood"
            yield f"{name} = {number(stats.log_likelihood, 6)}, AIC = {number(stats.aic, 6)}."

    def goodness(self, stats: Stats) -> Iterator[str]:
        result, random = self.result, require_random(self.fit)
        terms = {(term.group, name): term for term in random.terms for name in term.names}
        rows = [row for row in zip(components(random), random.limits.parameters, strict=True) if row[0].columns]
        told = [(row, limits) for row, limits in rows if not row.is_correlation or len(rows) <= _MOST_TOLD]
        for row, (low, high) in told[:_MOST_TOLD]:
            term = terms[row.group, row.columns[0]]
            if row.is_correlation:
                yield from _correlation_sentence(result, row, low, high)
            else:
                yield _deviation_sentence(result, term, row, low, high)
        if len(told) > _MOST_TOLD:
            yield "The table of variances has the rest."
        yield from self._shares(stats)

    def _shares(self, stats: Stats) -> Iterator[str]:
        """The intraclass correlation and both R²."""
        fit, random = self.fit, require_random(self.fit)
        low, high = random.limits.icc
        limits = (
            f", {level_percent(fit.spec.level)} CI {correlation(low)} to {correlation(high)}" if high >= low else ""
        )
        averaged = ", averaged over the rows" if any(term.term.terms for term in random.terms) else ""
        variance = "variance that the predictors leave" if stats.df_model else "variance"
        yield (
            f"Differences between groups make up {percent(stats.icc, 0)} of the {variance}{averaged} (intraclass "
            f"correlation {correlation(stats.icc)}{limits})."
        )
        if stats.df_model:
            yield (
                f"The predictors account for {percent(stats.marginal_r_squared, 0)} of all the variance (marginal R² = "
                f"{correlation(stats.marginal_r_squared)}), and with the groups for "
                f"{percent(stats.conditional_r_squared, 0)} (conditional R² = "
                f"{correlation(stats.conditional_r_squared)})."
            )

    def allowance(self) -> str:
        fit = self.fit
        groups = listed((group_name(fit, own.factor.name) for own in require_random(fit).factors), "or")
        return (
            f"The intervals allow for related rows with the same {groups}. They take the groups as a sample from a "
            "wider population, with effects that are unrelated to the predictors."
        )

    def symbols(self) -> tuple[list[str], str]:
        random = require_random(self.fit)
        columns = [(term.group, name) for term in random.terms for name in term.names][:_MOST_TOLD]
        symbols = [f"u({group})" if name == INTERCEPT else f"u({group}, {name}) × {name}" for group, name in columns]
        return symbols, " Each u is the effect of the row's own group, drawn from a normal distribution with mean 0."

    def methods(self) -> Iterator[str]:
        result, fit, random = self.result, self.fit, require_random(self.fit)
        names, phrases = Names(fit), []
        for own in random.factors:
            terms = own.factor.terms
            slopes = [" × ".join(names.of(v).text for v in slope) for term in terms for slope in term.terms]
            effects = ["intercepts"] if any(term.intercept for term in terms) else []
            effects += [f"slopes of {listed(slopes)}"] if slopes else []
            group = f"{group_name(fit, own.factor.name)} ({counted(own.count, 'group')})"
            phrases.append(f"{_relation(own.factor)}random {' and '.join(effects)} for {group}")
        yield f"The model had {listed(phrases)}."
        if random.is_singular:
            yield "The fit was singular, with a variance at zero or a correlation at ±1, and was kept as specified."
        variances = "Intervals for the variances came from the profile likelihood"
        variances = variances if result.is_observed else "The variances were averaged over the imputations"
        yield f"{variances}, and R² followed Nakagawa and Schielzeth."

    def table_rows(self, with_limits: bool) -> dict[str, str]:
        result, random = self.result, require_random(self.fit)
        cells = {}
        for at, row in enumerate(components(random)):
            cells[label := component_label(result, row)] = _shown(row, row.estimate)
            if with_limits and not np.isnan([row.estimate, *random.limits.parameters[at]]).any():
                cells[label] += " ({} to {})".format(*(_shown(row, limit) for limit in random.limits.parameters[at]))
        return cells

    def table_foot(self) -> Iterator[FootCell]:
        for label, text in self.table_rows(with_limits=False).items():
            yield FootCell(-2 if label == _RESIDUAL else -3, label, text)
        for own in require_random(self.fit).factors:
            yield FootCell(-1, f"Groups ({group_name(self.fit, own.factor.name)})", f"{own.count:,}")

    def residual_note(self) -> Iterator[str]:
        yield "With few rows to a group, the residuals rise with the fitted value, which is no fault."

    def effect_labels(self) -> Iterator[tuple[tuple[str, str], str]]:
        for group in (own.factor.name for own in require_random(self.fit).factors):
            yield from (((group, name), effect.label) for name, effect in effect_names(self.fit, group).items())

    def validation_note(self) -> Iterator[str]:
        yield "In sample, each row has its own groups' effects. A group that was not fitted has none."

    def prediction_note(self) -> Iterator[str]:
        fit = self.fit
        groups = listed((own.factor.name for own in require_random(fit).factors), "or")
        yield (
            f"A row that names a fitted {groups} has that group's effect. Any other is predicted for an average group, "
            "with limits that allow for how groups differ."
        )

    def new_row_notices(self, columns: set[str]) -> Iterator[Notice]:
        random = require_random(self.fit)
        named = [own.factor.name for own in random.factors if columns.issuperset(own.factor.groups)]
        if named and random.known is None:
            yield Notice(
                f"This model was saved without its groups, so every {listed(named)} is predicted as a new one. For the "
                "fitted groups' own predictions, save it with group_effects."
            )


def group_name(fit: Fit, groups: str) -> str:
    """A factor's name, with its columns' labels."""
    names = Names(fit)
    columns = next(own.factor.groups for own in require_random(fit).factors if own.factor.name == groups)
    return ":".join(names.columns[column].text for column in columns)


def group_counts(fit: Fit) -> str:
    """``18 groups of Subject``, with the fewest groups last."""
    factors = require_random(fit).factors
    return listed(f"{counted(own.count, 'group')} of {group_name(fit, own.factor.name)}" for own in factors)


class EffectName(NamedTuple):
    """A random column's label, and whether its effects are the groups' levels in one category, as under ``0 + f``."""

    label: str
    is_level: bool

    @property
    def phrase(self) -> str:
        """``level``, ``level where Machine = B``, ``effect of Days``."""
        if self.label == INTERCEPT:
            return "level"
        return f"level where {self.label}" if self.is_level else f"effect of {self.label}"


def effect_names(fit: Fit, group: str) -> dict[str, EffectName]:
    """Those of a factor's columns. A random term codes its categories in its own way, whatever the fixed terms do."""
    names, found = Names(fit), {INTERCEPT: EffectName(INTERCEPT, True)}
    factor = next(own.factor for own in require_random(fit).factors if own.factor.name == group)
    has_intercept = any(term.intercept for term in factor.terms)
    for design in factor.designs:
        for column, plan, parts in column_parts(design):
            is_level = plan is design.intercepts_term and not has_intercept
            found[design.plan.names[column]] = EffectName(column_label(names, plan, parts, {})[0], is_level)
    return found


def component_label(result: Result, component: Component) -> str:
    """What a row of the table of variances is."""
    if not component.columns:
        return _RESIDUAL
    effects = effect_names(result.fit, component.group)
    columns = ["intercepts" if name == INTERCEPT else effects[name].label for name in component.columns]
    if component.is_correlation:
        return f"Correlation of {listed(columns)} ({group_name(result.fit, component.group)})"
    what = f"{columns[0]} {'intercepts' if effects[component.columns[0]].is_level else 'effects'}"
    what = "intercepts" if component.columns == (INTERCEPT,) else what
    return f"SD of {what} ({group_name(result.fit, component.group)})"


def _relation(factor: Factor) -> str:
    """How a factor's effects are related. Those of one term are correlated, and different terms are independent."""
    if len(factor.names) == 1:
        return ""
    if len(factor.terms) == 1:
        return "correlated "
    return "independent " if len(factor.terms) == len(factor.names) else "partly correlated "


def _deviation_sentence(result: Result, term: FittedTerm, row: Component, low: float, high: float) -> str:
    fit, name, level = result.fit, row.columns[0], level_percent(result.fit.spec.level)
    names, group = Names(fit), group_name(fit, row.group)
    outcome = outcome_of(result, names)
    effect = effect_names(fit, row.group)[name]
    subject = f"the {effect.phrase}"
    if effect.is_level:
        category = None if name == INTERCEPT else effect.label
        subject = f"the level of {names.of(fit.design.formula.outcome).text}{origin(fit, term.part.factor, category)}"

    def amount(value: float) -> str:
        text = _deviation(value)
        return text if not effect.is_level or outcome.multiplies else outcome.deviation(text)

    if term.term in require_random(fit).vague_terms and math.isnan(low):
        return f"The data cannot tell how far {subject} varies among the groups of {group}, apart from other terms."
    if not high >= low:
        return f"Among the groups of {group}, {subject} varies with a standard deviation of {amount(row.estimate)}."
    if not row.estimate:
        return (
            f"Among the groups of {group}, {subject} varies no more than chance would make it: its standard deviation "
            f"is estimated as 0, though it could be up to {amount(high)} ({level} CI)."
        )
    limits = f"{level} CI {_deviation(low)} to {number(high, 3)}"
    text = (
        f"Among the groups of {group}, {subject} varies with a standard deviation of {amount(row.estimate)} ({limits})"
    )
    return f"{text}{_range_clause(result, row) if low else ''}."


def origin(fit: Fit, factor: int, category: str | None = None) -> str:
    """Where a factor's intercept, or that of a ``category``, is measured, if the groups' lines are not parallel."""
    others = (own.term for own in require_random(fit).terms if own.part.factor == factor)
    variables = dict.fromkeys(variable for own in others for slope in own.terms for variable in slope)
    names, levels = Names(fit), {**fit.design.levels, **fit.design.other_levels}
    held = [f"{names.of(v).text} is {levels[v][0] if v in levels else 0}" for v in variables]
    if category:
        held = [category, *(text for v, text in zip(variables, held, strict=True) if v not in levels)]
    return f" where {listed(held)}" if held else ""


def _range_clause(result: Result, row: Component) -> str:
    """Where most groups' slopes lie, if the fixed part has that one slope for all rows."""
    fit, name = result.fit, row.columns[0]
    holders = [plan for plan in fit.design.plan.terms if name in columns_in(*plan.term)]
    others = sum(name in own.names for own in require_random(fit).terms)
    if len(holders) != 1 or holders[0].plain is None or others > 1 or not fit.kept[holders[0].columns.start]:
        return ""
    slope = result.estimates.coefficients.values[holders[0].columns.start]
    reach = t_critical(0.95, math.inf) * row.estimate
    span = f"from {number(slope - reach, 3)} to {number(slope + reach, 3)}"
    # The sentence on the average slope may be given for another step, or as a percentage.
    names = Names(fit)
    per, outcome = f"per {step_text(names.of(Name(name)), 1)}", outcome_of(result, names)
    return f", so that about 95% of them have a slope {span} {outcome.deviation(per) if outcome.multiplies else per}"


def _correlation_sentence(result: Result, row: Component, low: float, high: float) -> Iterator[str]:
    if math.isnan(row.estimate) or not high >= low:
        return
    effects = effect_names(result.fit, row.group)
    first, second = (effects[name].phrase for name in row.columns)
    if (low, high) == (-1, 1):
        yield f"The data cannot tell how a group's {first} goes with its {second}."
        return
    limits = f"{level_percent(result.fit.spec.level)} CI {correlation(low)} to {correlation(high)}"
    yield f"A group's {first} and its {second} have a correlation of {correlation(row.estimate)} ({limits})."


def _shown(row: Component, value: float) -> str:
    return correlation(value) if row.is_correlation else _deviation(value)


def _deviation(value: float) -> str:
    return number(value, 3) if value else "0"
