"""Findings about single rows."""

import math
from collections.abc import Collection

from linewise.checks.evidence import RowValues
from linewise.checks.thresholds import LARGE_COOK, NOTABLE_SHIFT, TOO_WIDE
from linewise.core.numbers import number, percent, short
from linewise.core.words import counted, listed
from linewise.inference.diagnostics.comparison import Move
from linewise.narrative.findings.phrases import Phrases, Told, capital, rows_phrase, sentences
from linewise.narrative.phrases.names import Names


def _subject(say: Phrases, one: str, several: str, without: Collection[int] = ()) -> str:
    """The rows, with a verb."""
    rows = [row for row in say.evidence.rows if row not in without] or say.evidence.rows
    return f"{capital(say.place(rows[0]))} {one}" if len(rows) == 1 else f"{capital(rows_phrase(rows))} {several}"


def _also(say: Phrases) -> list[int]:
    """The rows that are named for another reason than the finding's own."""
    return [int(detail.value) for detail in say.evidence.details if detail.kind == "also"]


def _them(say: Phrases) -> str:
    return "them" if say.evidence.rows[1:] else "it"


def row_values(say: Phrases, with_expected: bool = True) -> str:
    """The worst rows, each with its place and its values."""
    names = Names(say.result.fit).columns

    def cell(name: str, value: float | str) -> str:
        if isinstance(value, str):
            return f"{say.name(name)} = {value}"
        shown = short(value, 6) if say.result.fit.spec.difference else names[name].value(value)
        return f"{say.as_fitted(name)} = {shown}"

    def told(row: RowValues) -> str:
        cells = (cell(name, value) for name, value in row.predictors.items())
        where = f" at {', '.join(cells)}" if row.predictors else ""
        subject = say.place(row.row) if say.evidence.rows[1:] else "it"
        outcome = f"{say.outcome} = {short(row.outcome, 6)}"
        if say.result.fit.design.weight_kind == "trials":
            outcome = f"a share of {short(row.outcome, 3)}"
        expected = f" (expected {short(row.expected, 3)})" if with_expected else ""
        return f"{subject} has {outcome}{where}{expected}"

    return capital("; ".join(map(told, say.evidence.values))) + "."


def _standard_errors(say: Phrases, move: Move) -> str:
    """The size of a move, saying whose standard error measures it where that is not the one in the table."""
    if move.shift >= 100 or move.approximate or say.scale:
        return ""
    is_own = say.result.coefficients["std_error"][move.place] < 1.1 * move.error
    size = number(abs(move.after - move.before) / move.error, 2)
    return f" ({size} standard errors{'' if is_own else ' of that fit'})"


def _effect(say: Phrases) -> str:
    """What the refit without the rows shows."""
    move, sizes, effects = say.evidence.move, say.evidence.sizes, []
    assert move is not None
    if move.is_discounted and not move.approximate and abs(move.after - move.before) >= NOTABLE_SHIFT * move.error:
        size = "little" if move.shift < NOTABLE_SHIFT else f"{number(move.shift, 2)} standard errors"
        effects.append(f"{say.moved(move)}, which is {size} once the errors are as wide as they should be")
    elif move.shift >= NOTABLE_SHIFT:
        crossing = ", which changes whether its interval covers zero" if move.crosses else ""
        effects.append(f"{say.moved(move)}{_standard_errors(say, move)}{crossing}")
    if (scatter := sizes.get("scatter", 1)) >= TOO_WIDE and not say.evidence.detail("alone"):
        effects.append("no scatter is left" if scatter > 1e9 else f"the scatter is {number(scatter, 2)} times smaller")
    left_out = f"row {say.evidence.rows[0]} alone" if say.evidence.detail("alone") else _them(say)
    left_out = "these and the other rows like them" if say.evidence.detail("more") else left_out
    return f"Without {left_out}, {', and '.join(effects) or 'no slope moves by a standard error'}."


def _cook(say: Phrases) -> str:
    owner = f"Row {say.evidence.rows[0]} has" if say.evidence.rows[1:] else "It has"
    return (
        f"{owner} a Cook's distance of {say.size('cooks_d')}." if say.evidence.sizes["cook"] >= LARGE_COOK / 2 else ""
    )


def _question(say: Phrases) -> str:
    rows = say.evidence.rows
    if len(rows) == 1:
        return f"Is row {rows[0]} right, and does it belong with the others?"
    named = f"these {len(rows)} rows" if rows[5:] else rows_phrase(rows)
    return f"Are {named} right, and do they belong with the others?"


def _gist(say: Phrases, state: str) -> str:
    return f"{'some rows' if say.evidence.rows[3:] else rows_phrase(say.evidence.rows)} {state}"


def far(say: Phrases) -> Told:
    """Rows that lie far from the fit of the others."""
    evidence, several = say.evidence, bool(say.evidence.rows[1:])
    found = _subject(say, "lies", "lie") + " far from the fit of the others"
    allowing = " once the missed pattern is allowed for" if evidence.detail("curve") else ""
    if evidence.sizes["distance"] >= 1e6 or say.scale:
        found += allowing
    else:
        found += f", by {'up to ' if several else ''}{short(evidence.sizes['distance'], 2)} times their SD{allowing}"
        # The table of influence has another figure where far rows mask each other.
        if abs(evidence.sizes.get("studentized", math.nan) / evidence.sizes["distance"] - 1) > 0.05:
            found += f" (in the fit of all rows, the largest studentized residual is {say.size('studentized')})"
    apart = "They form a group that stands apart in the predictors." if several and evidence.detail("remote") else ""
    if shared := evidence.detail("shared"):
        apart = f"{'All' if shared.value == 1 else 'Most'} of them have {' = '.join(shared.names)}."
    advice = f"Check {_them(say)} against the source of the data."
    if evidence.detail("many"):
        advice = "So many rows are seldom all mistakes: look for what sets them apart."
    if false_curve := evidence.detail("false_curve"):
        along = f" in {listed(map(say.name, false_curve.names))}" if false_curve.names else ""
        advice += f" If nothing is wrong, the model needs a further term{along}, for which no other row gives evidence."
    if also := _also(say):
        advice += f" {capital(rows_phrase(also))} {'have' if also[1:] else 'has'} much influence too."
    closing = "" if say.verdict == "minor" else advice
    message = sentences(f"{found}.", row_values(say), apart, _effect(say), _cook(say), closing)
    return Told(message, _gist(say, "far out"), _question(say))


def far_treatment(say: Phrases) -> Told:
    """All the replicates of one treatment."""
    found = f"{_subject(say, 'lies', 'lie')} far from the fit of the others, and no other row has their predictors."
    closing = "Either something sets that treatment or subject apart, or the model misses a pattern there."
    return Told(sentences(found, row_values(say), _effect(say), closing), _gist(say, "far out"), _question(say))


def influential(say: Phrases) -> Told:
    """Rows that steer the fit without being far from it."""
    reason = " given the unequal spread" if say.evidence.detail("spread") and say.traits.is_linear else ""
    found = f"{_subject(say, 'has', 'have')} much influence, without being clearly out of line{reason}."
    closing = "" if say.verdict == "minor" else "These data cannot tell which fit to believe, so report both."
    message = sentences(found, row_values(say), _effect(say), _cook(say), closing)
    return Told(message, _gist(say, "influential"), _question(say))


def remote(say: Phrases) -> Told:
    """Rows that a quantile fit follows because of where they stand."""
    found = f"{_subject(say, 'stands', 'stand')} far from the others in the predictors, and a quantile fit resists "
    found += "only far outcomes."
    closing = f"Check {_them(say)} against the source of the data."
    return Told(sentences(found, row_values(say, with_expected=False), _effect(say), closing), question=_question(say))


def thin_design(say: Phrases) -> Told:
    """Rows that steer the fit because there are few for each coefficient."""
    fit = say.result.fit
    found = (
        f"With {fit.row_count} rows for {counted(fit.rank, 'coefficient')}, single rows steer the fit even where none "
        f"is wrong. {_subject(say, 'does', 'do')} so most, without being out of line."
    )
    closing = "More rows or fewer terms would steady the coefficients."
    return Told(sentences(found, row_values(say), _effect(say), _cook(say), closing))


def tail(say: Phrases) -> Told:
    """Far rows that skew or a noisy group accounts for."""
    _, (kind,), piled = say.evidence.details[0]
    cause = {
        "outcome": f"{say.outcome} is skewed, and on a logarithmic scale such values are ordinary",
        "errors": "the residuals may have a long tail, in which such values are ordinary",
        "pile": f"{say.outcome} is at its least value in {percent(piled)} of the rows, with a long tail in the others",
        "counts": "counts that scatter as widely as these have a long tail, in which such values are ordinary",
        "groups": "the scatter differs between groups, and such values are ordinary in their own",
    }[kind]
    also = _also(say)
    found = f"{_subject(say, 'lies', 'lie', without=also)} far from the fit, but {cause}."
    if also:
        found += f" That may not explain {rows_phrase(also)}, so check {'those' if also[1:] else 'that one'}."
    closing = "Distance alone is no reason to leave a row out."
    if kind != "groups" and not say.traits.is_resistant:
        closing += " The coefficients describe the mean, in which the tail weighs heavily, and not a typical row."
    question = (
        _question(say)
        if kind in ("groups", "counts") or say.evidence.rows[0] in also
        else f"Do you want the mean of {say.outcome}, or its typical value?"
    )
    message = sentences(found, row_values(say), _effect(say), _cook(say), closing)
    return Told(message, "far rows, which look natural", question)


def indispensable(say: Phrases) -> Told:
    """Rows without which there is no fit."""
    found = f"{_subject(say, 'has', 'have')} much influence."
    reason = "" if say.traits.is_linear else ", as where the predictors separate the outcomes"
    closing = f"Without {_them(say)} the model has no estimate{reason}."
    return Told(sentences(found, row_values(say), closing), question=_question(say))


def far_cells(say: Phrases) -> Told:
    """Cells of a table of counts that stand out."""
    closing = "In a table of counts, that points to a missing interaction, and is no reason to leave a cell out."
    # Cells are judged against a fit with the missed pattern, so the present fit's values would not show why.
    is_patched = bool(say.evidence.detail("curve"))
    allowing = " once the missed pattern is allowed for" if is_patched else ""
    found = f"{_subject(say, 'lies', 'lie')} far from the fit{allowing}."
    return Told(sentences(found, row_values(say, with_expected=not is_patched), closing))


def resting(say: Phrases) -> Told:
    """A slope that one row carries."""
    effect = "the fit passes through that row, whatever its outcome"
    if math.isfinite(say.evidence.sizes["widening"]):
        effect = f"without it the interval is {say.size('widening')} times as wide, and does not show its sign"
    advice = "Check that row; if it is right, gather more rows between it and the others."
    if say.result.fit.spec.difference:
        advice = "A fit of the changes learns only from the rows where a predictor changes."
    found = (
        f"{capital(say.coefficient(say.evidence.slope))} rests on {say.place(say.evidence.rows[0])} alone: {effect}."
    )
    return Told(sentences(found, row_values(say), advice))


def lone(say: Phrases) -> Told:
    """Rows that have a coefficient to themselves."""
    return Told(
        f"{_subject(say, 'is', 'are each')} alone in a level or a combination of predictors. The fit passes through "
        "such a row whatever its outcome, so the coefficient for it cannot be checked"
        f"{'; the others stand' if say.evidence.sizes['others'] else ''}.",
        "a coefficient rests on one row",
    )
