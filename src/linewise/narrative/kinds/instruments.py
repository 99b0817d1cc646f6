"""What an instrumented estimate assumes, and what the data show about its instruments."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from linewise.core.document import Document, Paragraph
from linewise.core.numbers import level_percent, number, p_clause, percent, short, to_precision
from linewise.core.words import listed
from linewise.formula.syntax import Node, is_condition
from linewise.formula.terms import Term
from linewise.inference.estimates import JointTest
from linewise.inference.instruments.evidence import WEAK_F, Equation, require_first_stage
from linewise.inference.result import Result
from linewise.inference.summary import Stats
from linewise.narrative.features import Feature, FootCell
from linewise.narrative.phrases.grammar import lower_first
from linewise.narrative.phrases.labels import variable_label
from linewise.narrative.phrases.names import Names

# A printout needs none of what an explanation loads.
if TYPE_CHECKING:
    from linewise.describe.effects.contrasts import Effect
    from linewise.narrative.interpretation.effects import Wording


_MOST_NAMED = 6


class Instruments(Feature):
    """The sentences about a result that has a first stage."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        formula, names = result.fit.design.formula, Names(result.fit)

        def words(terms: tuple[Term, ...]) -> str:
            return listed((" × ".join(_variable(names, v) for v in term) for term in terms), most=_MOST_NAMED)

        self.first = require_first_stage(result)
        self.instrumented, self.instruments = words(formula.instrumented), words(formula.instruments)
        self.outcome = variable_label(names, formula.outcome)
        self._count = self.first.equations[0].test.df
        self._has_others = len(formula.terms) > len(formula.instrumented) or bool(formula.absorbed)

    def _the_instruments(self, singular: str, plural: str) -> str:
        return f"the instrument {singular}" if self._count == 1 else f"the instruments {plural}"

    def summary(self, stats: Stats) -> Iterator[str]:
        """What no account of the model may leave out: the instruments, their strength, and any doubt of them."""
        yield from self.table_note()
        if self.first.overidentification.df and not math.isnan(self.first.overidentification.p_value):
            yield self.agreement()

    def figure_note(self) -> Iterator[str]:
        yield "Along an instrumented predictor the fit is the estimated effect, and need not follow the points."

    def prediction_note(self) -> Iterator[str]:
        yield f"The fit is not the best guess for a row that happens to have such values of {self.instrumented}."

    def effect(self, wording: "Wording", effect: "Effect") -> Document | None:
        """An instrumented slope is not the difference that the rows show, which the usual words alone would say."""
        if not any(plan.term in self.fit.design.formula.instrumented for plan in effect.quantity.plans):
            return None
        first, *rest = wording.effect(effect)
        assert isinstance(first, Paragraph)
        lead = f"Using only the variation that comes from {self.instruments}"
        return Paragraph(f"{lead}, {lower_first(first.text)}"), *rest

    def goodness(self, stats: Stats) -> Iterator[str]:
        return self.summary(stats)

    def table_foot(self) -> Iterator[FootCell]:
        tests = (equation.test for equation in self.first.equations[:_MOST_NAMED])
        yield FootCell(1, "First-stage F", ", ".join("" if math.isnan(test.f) else number(test.f, 3) for test in tests))

    def table_note(self) -> Iterator[str]:
        """What a table's reader needs: the instruments, their strength, and the answer to give if they are weak."""
        verb = "is" if len(self.fit.design.formula.instrumented) == 1 else "are"
        yield f"Here {self.instrumented} {verb} instrumented by {self.instruments}."
        yield from self.strength()
        if self.first.is_weak:
            yield f"{self.weakness()} {self.robust_answer()}"

    def strength(self) -> Iterator[str]:
        """Each first stage's F; of many, the weakest's."""
        equations = self.first.equations
        for equation in equations if len(equations) <= _MOST_NAMED else [self.first.weakest]:
            yield self.strength_of(equation)

    def strength_of(self, equation: Equation) -> str:
        """One first stage's F, and the share of the variation that it stands for."""
        name, test = self.fit.coefficient_names[equation.place], equation.test
        if equation.is_exact:
            return f"In the first stage, {self._the_instruments('determines', 'determine')} {name} exactly."
        figures = [] if math.isnan(test.f) else [_f_clause(test)]
        if (kind := self._judged_by(equation)) != "F":
            figures.append(f"{kind} = {number(equation.effective_f, 3)}")
        variation = "remaining variation" if self._has_others else "variation"
        return (
            f"In the first stage, {self._the_instruments('accounts', 'account')} for "
            f"{percent(equation.partial_r_squared)} of the {variation} in {name} "
            f"({'; '.join(figures) or 'these errors give no F'})."
        )

    def _judged_by(self, equation: Equation) -> str:
        """What the F that measures an equation's strength is called."""
        if math.isnan(equation.effective_f) or math.isclose(equation.effective_f, equation.test.f, rel_tol=1e-6):
            return "F"
        return "effective F" if len(self.first.equations) == 1 else "conditional F"

    def weakness(self) -> str:
        """What weak instruments do to the estimate."""
        kind = self._judged_by(self.first.weakest)
        return (
            f"The {kind} is below {WEAK_F}, so {self._the_instruments('is', 'are')} weak: the estimate can lean "
            "towards that of least squares, and its usual interval and p-value cannot be trusted."
        )

    def robust_answer(self) -> str:
        """Anderson and Rubin's confidence set, or where there is none, their test of no effect."""
        stretches, level = self.first.interval, level_percent(self.fit.spec.level)
        holds = "which holds however weak the instruments are"
        if stretches is None:
            if math.isnan(self.first.no_effect.p_value):
                return "These errors give no Anderson-Rubin test, which would hold however weak the instruments are."
            test = f"{_f_clause(self.first.no_effect)}, {p_clause(self.first.no_effect.p_value)}"
            return f"The Anderson-Rubin test of no effect of {self.instrumented}, {holds}, gives {test}."
        place = self.first.equations[0].place
        subject = f"The Anderson-Rubin {level} interval for the coefficient of {self.fit.coefficient_names[place]}"
        if not stretches:
            return f"{subject} is empty: no one value agrees with all the instruments, so some may not be valid."
        if stretches == ((-math.inf, math.inf),):
            return f"{subject}, {holds}, is unbounded: these data rule out no value."
        error = float(self.result.coefficients["std_error"][place])
        parts = listed((_stretch(low, high, error) for low, high in stretches), "or")
        if math.isinf(stretches[0][0]) or math.isinf(stretches[-1][1]):
            return f"{subject}, {holds}, is unbounded: {parts}."
        return f"{subject}, {holds}, is {parts}."

    def agreement(self) -> str:
        """The test of over-identification."""
        test = self.first.overidentification
        if not test.df:
            return "With no spare instrument, there is no test of over-identification."
        if math.isnan(test.p_value):
            return "These errors give no test of over-identification, as where the instruments outnumber the clusters."
        figures = (
            f"{self.overidentification_name}, χ²({test.df}) = {number(test.statistic, 3)}, {p_clause(test.p_value)}"
        )
        if test.p_value < 0.05 and self.first.may_feign_conflict:
            return f"The instruments seem to disagree ({figures}), but weak ones often do so by chance."
        if test.p_value < 0.05:
            return (
                f"The instruments point to different effects ({figures}): some may reach {self.outcome} by another "
                "way, or the effect differs between the rows that they move."
            )
        return f"The instruments show no clear disagreement ({figures}), which does not prove them valid."

    @property
    def overidentification_name(self) -> str:
        """What that test is called under these errors."""
        return "Sargan's test" if self.result.model_based else "Hansen's J"

    def endogeneity(self) -> Iterator[str]:
        """Whether least squares would give another answer."""
        test = self.first.endogeneity
        if math.isnan(test.p_value):
            return
        figures = f"Wu-Hausman {_f_clause(test)}, {p_clause(test.p_value)}"
        if test.p_value < 0.05:
            yield f"The estimates differ from those without instruments by more than chance ({figures})."
        else:
            yield (
                f"The estimates do not differ clearly from those without instruments ({figures}), which does not show "
                "that those are unbiased."
            )

    def causation(self) -> str:
        """When the estimate is an effect, and whose."""
        return " ".join(self._conditions())

    def _conditions(self) -> Iterator[str]:
        given = ", given the other terms," if self._has_others else ""
        link, share = ("is", "shares") if len(self.fit.design.formula.instruments) == 1 else ("are", "share")
        is_one = len(self.first.equations) == 1
        claim = (
            f"result for {self.instrumented} is a causal effect"
            if is_one
            else f"results for {self.instrumented} are causal effects"
        )
        yield (
            f"The {claim} only if{given} {self.instruments} {link} related to {self.outcome} through "
            f"{self.instrumented} alone, and {share} no other cause with it. The data cannot show that; it has to be "
            "argued."
        )
        if is_one:
            yield (
                f"Where the effect differs between rows, this is an average for those in which "
                f"{self._the_instruments('moves', 'move')} {self.instrumented}, provided that all move the same way."
            )
        else:
            yield "They also assume that each effect is the same in all rows."
        if len(self.fit.design.formula.terms) > len(self.fit.design.formula.instrumented):
            yield "The results for the other predictors are associations."

    def symbols(self) -> tuple[list[str], str]:
        related = f"It may be related to {self.instrumented}, but is taken to be unrelated to {self.instruments}."
        return [], f" The error ε is all else that moves the outcome. {related}"

    def methods(self) -> Iterator[str]:
        """For a methods paragraph."""
        yield f"We instrumented {self.instrumented} with {self.instruments}."
        done = ["the first-stage F", "the Wu-Hausman test of endogeneity"]
        if self.first.overidentification.df:
            done.append(f"{self.overidentification_name} for over-identification")
        if self.first.interval is not None:
            done.append("the Anderson-Rubin confidence set")
        yield f"We computed {listed(done)} under the same kind of errors as the estimates."


def _variable(names: Names, variable: Node) -> str:
    return f"whether {variable_label(names, variable)}" if is_condition(variable) else variable_label(names, variable)


def _f_clause(test: JointTest) -> str:
    return f"F({test.df}, {short(test.df_residual, 3).replace(',', '')}) = {number(test.f, 3)}"


def _stretch(low: float, high: float, error: float) -> str:
    if math.isinf(low):
        return f"any value up to {to_precision(high, error, 2)}"
    if math.isinf(high):
        return f"any value from {to_precision(low, error, 2)} up"
    return f"{to_precision(low, error, 2)} to {to_precision(high, error, 2)}"
