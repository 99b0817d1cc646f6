"""Whether two methods differ by a constant or in proportion, and by how much at a given level."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from linewise.core.document import Bullets, Document, Paragraph
from linewise.core.numbers import level_percent, number, p_clause, percent
from linewise.core.tables import records
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.describe.kinds.method_comparison import (
    departures_from_identity,
    line_differences,
    linearity_test,
    shares_a_scale,
)
from linewise.estimators.two_methods.line import TwoMethods
from linewise.formula.syntax import Call, Node, columns_in
from linewise.inference.result import Result
from linewise.inference.summary import Stats
from linewise.narrative.features import Feature, ReferenceLine
from linewise.narrative.phrases.names import Named, Names
from linewise.narrative.phrases.rounding import rounded

# A printout needs none of what an explanation loads.
if TYPE_CHECKING:
    from linewise.narrative.interpretation.effects import Wording


AGAINST_ZERO = "The slope's p-value tests it against 0, which says nothing of agreement."


class MethodComparison(Feature):
    """A line with error in both variables, read against that of identity where they share a scale."""

    def summary(self, stats: Stats) -> Iterator[str]:
        return self.table_note()

    def answer(self, wording: "Wording") -> Document | None:
        if not is_comparison(self.result):
            return None
        return *comparison_answer(self.result), *(wording.paragraphs() if wording.steps else ())

    def intercept(self) -> str | None:
        return "" if is_comparison(self.result) else None

    def goodness(self, stats: Stats) -> Iterator[str]:
        return filter(None, [linearity_sentence(self.result)])

    def caveats(self) -> Iterator[str]:
        return comparison_caveats(self.result) if is_comparison(self.result) else _error_assumptions(self.result)

    def allowance(self) -> str | None:
        return None if self.result.covariance.clusters else ""

    def causation(self) -> str | None:
        # Nobody takes one method for the cause of the other.
        return "" if is_comparison(self.result) else None

    def symbols(self) -> tuple[list[str], str]:
        return [], " Both variables are measured with error, and the line joins their true values."

    def estimation(self) -> Document:
        return (Paragraph(AGAINST_ZERO),) if is_comparison(self.result) and not self.fit.exact else ()

    def reference_lines(self, along: Node) -> Iterator[ReferenceLine]:
        if is_comparison(self.result):
            yield ReferenceLine("Identity", "The dashed line is that of identity, on which the two would agree.")

    def table_note(self) -> Iterator[str]:
        if is_comparison(self.result):
            yield from kinds_of_difference(self.result)
            if not self.fit.exact:
                yield AGAINST_ZERO


def is_comparison(result: Result) -> bool:
    """Whether the line is to be read against that of identity. Columns in different units cannot be."""
    return shares_a_scale(result) and len({named.unit for named in method_names(result)} - {""}) < 2


def method_names(result: Result) -> tuple[Named, Named]:
    """The method that is judged, which is the outcome, and the one that it is compared with."""
    design, columns = result.fit.design, Names(result.fit).columns
    return columns[columns_in(design.formula.outcome)[0]], columns[design.predictors[0]]


def comparison_answer(result: Result, at: Sequence[float] | None = None) -> Document:
    """The two kinds of difference, and what they come to at some levels."""
    (new, old), ci = method_names(result), f"{level_percent(result.fit.spec.level)} CI"
    unit = Named(new.label, new.unit or old.unit)
    items, any_clear = [], False
    table = line_differences(result, at)
    for row, value in zip(records(table), estimates_of(table), strict=True):
        size, low, high = rounded(value)
        interval = f" ({ci} {low} to {high})" if value.std_error > 0 else ""
        share = "" if row["percent"] is None else f", or {row['percent']:+z.1f}%"
        beyond = " This lies beyond the samples." if row["extrapolated"] else ""
        items.append(f"at {unit.value(row['level'])}: {unit.difference(size)}{interval}{share}.{beyond}")
        any_clear |= value.clear
    sentences = list(kinds_of_difference(result))
    if any_clear and not any(value.clear for value in departures_from_identity(result)):
        sentences.append("Neither is clear alone, but together they make a clear difference at some levels.")
    sentences.append(f"By the line, the difference ({new.text} minus {old.text}) at a given level of {old.text} is:")
    return Paragraph(" ".join(sentences)), Bullets(tuple(items))


def kinds_of_difference(result: Result) -> Iterator[str]:
    """A sentence on the slope against 1, and one on the intercept against 0."""
    (new, old), ci = method_names(result), f"{level_percent(result.fit.spec.level)} CI"
    (intercept, slope), (constant, excess) = estimates_of(result.coefficients), departures_from_identity(result)
    is_logged = isinstance(result.fit.design.formula.outcome, Call)

    def figures(value: Estimate, named: Named) -> str:
        size, low, high = rounded(value)
        return named.difference(size) + (f" ({ci} {low} to {high})" if value.std_error > 0 else "")

    if not slope.std_error > 0:
        yield f"The slope is {number(slope.estimate)} and the intercept {number(intercept.estimate)}."
    elif is_logged:
        verdict = "changes" if excess.clear else "does not clearly change"
        yield (
            f"The ratio of {new.text} to {old.text} {verdict} with the level: the slope between their logarithms is "
            f"{figures(slope, Named(''))}, where 1 would mean no change."
        )
    else:
        rise = f"{percent(abs(excess.estimate))} {'more' if excess.estimate > 0 else 'less'}"
        meaning = f"so {new.text} rises {rise} than {old.text} does" if excess.clear else "where 1 would mean none"
        yield (
            f"There is {'a' if excess.clear else 'no clear'} proportional difference between {new.text} and "
            f"{old.text}: the slope is {figures(slope, Named(''))}, {meaning}."
        )
        yield (
            f"There is {'a' if constant.clear else 'no clear'} constant difference: the intercept is "
            f"{figures(intercept, new)}, where 0 would mean none."
        )


def comparison_caveats(result: Result) -> Iterator[str]:
    """How to take the differences, and what the line assumes of the errors."""
    if not result.fit.exact:
        yield (
            "Whether a difference matters depends on the error that can be allowed: set that against the whole "
            "interval. The line describes the usual difference, and the limits of agreement that of a single sample."
        )
        yield from _error_assumptions(result)


def _error_assumptions(result: Result) -> Iterator[str]:
    """What the line takes the two errors to be, on the scale that it was fitted on."""
    fit, names = result.fit, Names(result.fit)
    assert isinstance(fit.estimator, TwoMethods)
    new, old = (names.of(node).text for node in (fit.design.formula.outcome, *fit.design.formula.variables))
    yield from filter(None, [fit.estimator.caveat(fit, new, old)])


def linearity_sentence(result: Result) -> str:
    """The cusum test of linearity, where it shows no curve. A curve is reported among the cautions."""
    test = linearity_test(result)
    if test is None or test.finds_a_curve:
        return ""
    return f"The cusum test shows no clear departure from a straight line ({p_clause(test.p_value)})."
