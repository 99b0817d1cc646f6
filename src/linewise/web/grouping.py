"""What a click does to the formula's groups and instruments, and how the controls show those."""

from collections.abc import Iterator
from dataclasses import replace

from linewise.core.advice import Notice
from linewise.core.errors import LinewiseError
from linewise.core.words import listed
from linewise.formula.bars import Grouping
from linewise.formula.editing import settled
from linewise.formula.syntax import Name
from linewise.formula.terms import Formula, RandomTerm, Term, bends_in
from linewise.web.analysis import Content
from linewise.web.formulas import outcome_columns, term_outline, term_text, term_title

# How all the groups of a model enter: one formula cannot have both.
RANDOM, ABSORBED = "random", "absorbed"
# Stands for the intercept among a group's effects.
LEVEL = "1"
_NOT_BOTH = "A mixed model takes no instruments. To have both, hold the groups fixed."


def groupings(formula: Formula) -> list[Grouping]:
    """Each way in which the rows are grouped, once."""
    return list(dict.fromkeys([*(part.groups for part in formula.random), *formula.absorbed]))


def grouping_title(grouping: Grouping) -> str:
    """``class within school``."""
    return " within ".join(reversed(grouping))


def is_for_linear_probability(formula: Formula) -> bool:
    """Whether it has absorbed effects or instruments, with which a yes/no outcome is fitted by a line."""
    return bool(formula.absorbed or formula.instrumented)


def with_groups(formula: Formula, column: str, treatment: str) -> Formula:
    """With groups by one more column, which is then no predictor of its own."""
    _require_free(formula, column)
    terms = tuple(term for term in formula.terms if term_title(term) != column)
    # Where a quick second click has overtaken the page, the groups that are there decide.
    is_absorbed = bool(formula.absorbed) or (treatment == ABSORBED and not formula.random)
    if (column,) in groupings(formula):
        return formula
    if is_absorbed:
        return settled(replace(formula, terms=terms, absorbed=(*formula.absorbed, (column,))))
    return _mixed(replace(formula, terms=terms), (*formula.random, RandomTerm((), True, (column,))))


def without_groups(formula: Formula, grouping: Grouping) -> Formula:
    """Without one grouping and its effects."""
    random = tuple(part for part in formula.random if part.groups != grouping)
    return replace(formula, random=random, absorbed=tuple(own for own in formula.absorbed if own != grouping))


def with_outer(formula: Formula, grouping: Grouping, outer: str) -> Formula:
    """With the groups told apart by an ``outer`` column too, as where each school has a class 1. Empty for none."""
    _require_free(formula, outer)
    new = tuple(dict.fromkeys(filter(None, (outer, grouping[-1]))))
    if new != grouping and set(new) in map(set, groupings(formula)):
        return without_groups(formula, grouping)
    random = tuple(replace(part, groups=new) if part.groups == grouping else part for part in formula.random)
    return replace(formula, random=random, absorbed=tuple(new if own == grouping else own for own in formula.absorbed))


def with_treatment(formula: Formula, treatment: str) -> Formula:
    """With all the groups as random effects, or all absorbed."""
    if treatment == ABSORBED:
        return replace(formula, random=(), absorbed=tuple(groupings(formula)))
    random = (*formula.random, *(RandomTerm((), True, grouping) for grouping in formula.absorbed))
    return _mixed(replace(formula, absorbed=()), random)


def with_effect(formula: Formula, grouping: Grouping, text: str, is_on: bool) -> Formula:
    """With or without each group's own level, or its own slope of a term."""
    parts, is_first = [], True
    for part in formula.random:
        if part.groups == grouping:
            gains, is_first = is_on and is_first, False
            if text == LEVEL:
                part = replace(part, intercept=gains)
            else:
                terms = [term for term in part.terms if term_text(term) != text]
                part = replace(part, terms=(*terms, _term(formula, text)) if gains else tuple(terms))
        parts.append(part)
    return _mixed(formula, tuple(parts))


def with_correlation(formula: Formula, grouping: Grouping, is_on: bool) -> Formula:
    """With all the effects of one grouping free to be correlated, or none."""
    own = [part for part in formula.random if part.groups == grouping]
    terms = tuple(term for part in own for term in part.terms)
    joined = RandomTerm(terms, any(part.intercept for part in own), grouping, is_on)
    return _mixed(formula, tuple(joined if part in own else part for part in formula.random))


def with_instrument(formula: Formula, text: str, column: str) -> Formula:
    """With a term instrumented, and a column among the instruments instead of the predictors."""
    _require_free(formula, column)
    if formula.random:
        raise LinewiseError(_NOT_BOTH)
    term, instrument = _term(formula, text), (Name(column),)
    if term == instrument or instrument in formula.instrumented:
        raise LinewiseError(f"{column} may be confounded itself, so it cannot be an instrument. Choose another column.")
    return settled(
        replace(
            formula,
            terms=tuple(own for own in formula.terms if own != instrument),
            instrumented=(*formula.instrumented, term),
            instruments=(*formula.instruments, instrument),
        )
    )


def without_instrument(formula: Formula, text: str) -> Formula:
    """Without an instrument, or with an instrumented term as an ordinary predictor."""
    instrumented = tuple(term for term in formula.instrumented if term_text(term) != text)
    instruments = tuple(term for term in formula.instruments if term_text(term) != text)
    return settled(replace(formula, instrumented=instrumented, instruments=instruments))


def structure_outline(formula: Formula) -> Content:
    """What the controls of the groups and instruments show."""
    treatment = ABSORBED if formula.absorbed else RANDOM
    return {
        "groups": _group_outlines(formula),
        "treatment": treatment if formula.group_columns else None,
        "instrumented": list(map(term_outline, formula.instrumented)),
        "instruments": list(map(term_outline, formula.instruments)),
    }


def _group_outlines(formula: Formula) -> list[Content]:
    """Each grouping, with the effects that it has and those that it could have."""
    outlines = []
    for grouping in groupings(formula):
        parts = [part for part in formula.random if part.groups == grouping]
        slopes = {term_text(term): term for part in parts for term in part.terms}
        offered = {term_text(term): term for term in formula.terms if len(term) == 1} | slopes
        effects = [(LEVEL, "Own level", any(part.intercept for part in parts))]
        effects += [(text, f"Own slope of {term_title(term)}", text in slopes) for text, term in offered.items()]
        outlines.append(
            {
                "columns": grouping,
                "title": grouping_title(grouping),
                "effects": effects if parts else [],
                "correlated": len(parts) == 1 and parts[0].correlated,
            }
        )
    return outlines


def structure_phrases(formula: Formula) -> list[str]:
    """The groups and instruments in words, for a model's title."""
    phrases = []
    for part in formula.random:
        effects = [f"slope of {term_title(term)}" for term in part.terms]
        effects = ["level", *effects] if part.intercept else effects
        apart = "" if part.correlated else ", uncorrelated"
        phrases.append(f"Each {grouping_title(part.groups)} has its own {listed(effects)}{apart}")
    if formula.absorbed:
        phrases.append(f"Effects of {listed(map(grouping_title, formula.absorbed))} absorbed")
    if formula.instrumented:
        instrumented, instruments = (listed(map(term_title, t)) for t in (formula.instrumented, formula.instruments))
        phrases.append(f"Instruments for {instrumented}: {instruments}")
    return phrases


def _mixed(formula: Formula, random: tuple[RandomTerm, ...]) -> Formula:
    if random and formula.instrumented:
        raise LinewiseError(_NOT_BOTH)
    return settled(replace(formula, random=random))


def _term(formula: Formula, text: str) -> Term:
    for term in (*formula.terms, *(term for part in formula.random for term in part.terms)):
        if term_text(term) == text:
            return term
    raise LinewiseError("This predictor is no longer in the model. Tick it again.")


def _require_free(formula: Formula, column: str) -> None:
    if column in outcome_columns(formula):
        raise LinewiseError(f"{column} is the outcome. Choose another column.")


def lost_parts(before: Formula, after: Formula) -> Iterator[Notice]:
    """Notices of the instruments, groups and random slopes that a step removed, whose controls may be hidden."""
    if len(after.instruments) < len(before.instruments):
        gone = listed(term_title(term) for term in before.instruments if term not in after.instruments)
        yield Notice(f"No longer among the instruments: {gone}.")
    if gone := listed(name for name in before.group_columns if name not in after.group_columns):
        yield Notice(f"The rows are no longer grouped by {gone}.")
    elif sum(len(part.terms) for part in after.random) < sum(len(part.terms) for part in before.random):
        yield Notice("The groups have lost a slope of their own with that.")


def stand_in_for(formula: Formula) -> str:
    """The shortest formula that asks for the same kind of model."""
    if bends_in(*formula.variables):
        return "y ~ x + bend(x)"
    if formula.instrumented:
        return "y ~ 1 | d ~ z"
    if formula.absorbed:
        return "y ~ 1 | g"
    return "y ~ (1 | g)" if formula.random else "y ~ 1"
