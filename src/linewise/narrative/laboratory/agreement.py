"""Bias and limits of agreement, in sentences."""

from collections.abc import Iterator

from linewise.core.advice import Change, Notice
from linewise.core.numbers import level_percent, number, p_clause, percent, short
from linewise.core.words import counted
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.estimators.two_methods.patterns import far_rows_clause
from linewise.inference.laboratory.agreement import DEVIATES, Agreed
from linewise.narrative.phrases.names import Named
from linewise.narrative.phrases.rounding import at_places, shared_places


def difference_unit(found: Agreed, new: Named, old: Named) -> Named:
    """What the differences are called, with their unit."""
    return Named(f"{new.label} − {old.label}", "% of mean" if found.percent else new.unit or old.unit)


def agreement_figures(found: Agreed) -> list[tuple[str, str, str]]:
    """The bias and each limit, with the two ends of its interval, all to one precision."""
    values = _estimates(found)
    places = shared_places(values)
    return [
        (at_places(v.estimate, v, places), at_places(v.ci_low, v, places), at_places(v.ci_high, v, places))
        for v in values
    ]


def agreement_sentences(found: Agreed, new: Named, old: Named) -> Iterator[str]:
    """The usual difference, and how far that of one sample may stray from it."""
    (bias, low, high), (lower, outer_low, _), (upper, _, outer_high) = agreement_figures(found)
    ci, unit = f"{level_percent(found.level)} CI", difference_unit(found, new, old)

    def amount(text: str) -> str:
        return f"{text}%" if found.percent else unit.difference(text)

    difference = f"{new.text} minus {old.text}" + (", in percent of their mean," if found.percent else "")
    if not found.sd:
        yield f"In all {counted(found.count, 'pair')}, {difference} is {amount(short(found.bias, 6))}."
        return
    if _estimates(found)[0].clear:
        side = "higher" if found.bias > 0 else "lower"
        yield (
            f"On average, {new.text} reads {amount(bias.removeprefix('-'))} {side} than {old.text} "
            f"(bias {bias}, {ci} {low} to {high})."
        )
    else:
        yield f"There is no clear bias between {new.text} and {old.text} ({amount(bias)}, {ci} {low} to {high})."
    yield (
        f"For about 95% of single samples, {difference} lies between {lower} and {amount(upper)}: these are the "
        f"limits of agreement. From {counted(found.count, 'pair')} they could be as wide as {outer_low} to "
        f"{amount(outer_high)}. One method can replace the other only if such a difference would not matter."
    )


def agreement_note(found: Agreed, cluster: str | None) -> str:
    """How the table was made."""
    note = (
        f"The limits are the bias ± {DEVIATES} SD of the differences (SD = {number(found.sd, 3)}), and "
        f"{percent(found.share_outside)} of the pairs lie outside them."
    )
    if found.clusters is None:
        return note
    return f"{note} The SD and the intervals allow for repeated pairs within each {cluster} ({found.clusters:,})."


def agreement_cautions(found: Agreed, other: Agreed | None) -> Iterator[Notice]:
    """Where one pair of limits does not hold at all levels. ``other`` is the same on the other scale."""
    if not found.sd:
        return
    mended = other is not None and not other.spread.is_clear and (found.spread.is_clear or not other.trend.is_clear)
    purpose = f"give the differences in {'units' if found.percent else 'percent'}"
    ways = (Change(purpose, {"percent": not found.percent}),) if mended else ()
    if found.trend.is_clear:
        yield Notice(
            f"The difference {'rises' if found.trend.slope > 0 else 'falls'} with the level "
            f"({p_clause(found.trend.p_value)}), so the one bias is an average, which does not hold at low or at high "
            "levels.",
            () if found.spread.is_clear else ways,
        )
    if found.spread.is_clear:
        low, high = ("wide", "narrow") if found.spread.correlation > 0 else ("narrow", "wide")
        yield Notice(
            f"The scatter changes with the level ({p_clause(found.spread.p_value)}), so the limits are too {low} for "
            f"low samples and too {high} for high ones.",
            ways,
        )
    if len(found.far_rows):
        yield Notice(
            f"{far_rows_clause(found.far_rows.tolist())} from the other differences. The limits assume normal "
            "scatter, and such pairs widen them."
        )


def _estimates(found: Agreed) -> list[Estimate]:
    """The bias and the two limits. The table's ``statistic`` is each row's name, and no test."""
    return estimates_of({name: column for name, column in found.table.items() if name != "statistic"})
