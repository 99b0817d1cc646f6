"""Outliers: do a few rows decide the answer?"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from linewise.checks.case import Case
from linewise.checks.finding import EVIDENCE, Finding
from linewise.checks.leverage import Resting, lone_rows, resting_slope, unspilled, without_influential
from linewise.checks.line import Line
from linewise.checks.normality import shape_tests
from linewise.checks.phrases import capital, outcome_name, rows_phrase, slope_columns, slope_move, slope_name
from linewise.checks.reshaping import logged_outcomes
from linewise.checks.sample import Sample
from linewise.checks.survey import EXTREMES
from linewise.checks.suspects import are_remote, cutoff, is_yes_or_no
from linewise.checks.tails import Tail
from linewise.core.advice import Change
from linewise.core.arrays import Floats, Ints
from linewise.core.numbers import number, percent, short
from linewise.inference.distributions import t_critical

NAME = "outliers"
LONE, NATURAL = "a coefficient rests on one row", "far rows, which look natural"
# No list of more rows than this is offered for checking and leaving out.
MOST_EXCLUDED = 100
# Nor is more than this share, unless the rows are few or form a remote group.
MOST_EXCLUDED_SHARE, FEW = 0.1, 5
# In residual standard deviations per standard deviation of the predictor: a smaller move is immaterial at any size.
MATERIAL_MOVE = 0.1
GROSS = 9


class _Move(NamedTuple):
    """The slope that moves most when rows are left out, by ``errors`` standard errors."""

    slope: int
    errors: float
    phrase: str
    changes_conclusion: bool


def judge(case: Case) -> Finding:
    """Far rows are a problem if they move a slope by a standard error, or double the scatter."""
    if case.spec.family == "binomial" and case.spec.weights and is_yes_or_no(case.sample):
        return Finding(NAME, "unknown", "Each row stands for many trials with one outcome, so none can be singled out.")
    if case.mixed is not None and len(case.suspects):
        name = case.mixed.grouping.name
        return Finding(NAME, "unknown", f"Some rows are far from the fit, but mixing the groups of {name} can do that.")
    tail = case.tail if case.tail is not None and np.isin(case.suspects, case.tail.places).all() else None
    # Of many rows, the most extreme are not in the sample, and may lie beyond its tail.
    explained = tail is not None and case.sample.complete
    far = _far_rows(case) if case.whole.df > 2 and not case.swamped and not explained else None
    if far is not None and far.verdict == "problem":
        return far
    if (resting := resting_slope(case)) is not None:
        return _resting(case, resting)
    if case.no_scatter and len(case.suspects):
        return Finding(NAME, "unknown", case.no_scatter)
    found = far or _influential(case)
    if tail is not None and (found is None or found.verdict == "minor"):
        return _tail(case, tail)
    if found is not None:
        return found
    if lone := lone_rows(case):
        verb = "is" if len(lone) == 1 else "are each"
        message = (
            f"{capital(rows_phrase(lone))} {verb} alone in a level or a combination of predictors. The fit passes "
            "through such a row whatever its outcome, so the coefficient for it cannot be checked"
            f"{'; the others stand' * bool(case.whole.estimable.any())}."
        )
        return Finding(NAME, "minor", message, rows=tuple(lone), gist=LONE)
    if case.whole.df < 4:
        return Finding(NAME, "unknown", "There are too few rows to tell an outlier from the rest.")
    lead = "Given the unequal spread, no" if case.spread.p_value < EVIDENCE else "No"
    return Finding(NAME, "ok", f"{lead} row was found far from the fit of the others.")


def _tail(case: Case, tail: Tail) -> Finding:
    sample, outcome = case.sample, outcome_name(case)
    rows = sorted(sample.rows[tail.places].tolist())
    subject = capital(rows_phrase(rows))
    if len(rows) > MOST_EXCLUDED or not sample.complete:
        subject = f"Some rows, such as {rows_phrase(rows[:3])},"
    least = sample.y.min()
    cause = {
        "outcome": f"{outcome} is skewed, and on a logarithmic scale such values are ordinary",
        "errors": "the residuals look skewed, and such values are ordinary in their long tail",
        "pile": f"{outcome} is {short(least)} in {percent(float((sample.y == least).mean()))} of the rows, "
        "and has a long tail in the others",
        "groups": "the scatter differs between groups, and such values are ordinary in their own",
    }[tail.cause]
    message = (
        f"{subject} {'lies' if len(rows) == 1 and sample.complete else 'lie'} far from the fit, but {cause}. "
        "Distance alone is then no reason to leave a row out."
    )
    if tail.cause != "groups":
        message += " The coefficients describe the mean, in which the tail weighs heavily, and not a typical row."
    return Finding(NAME, "minor", message, rows=tuple(rows[: 2 * EXTREMES]), gist=NATURAL)


def _resting(case: Case, resting: Resting) -> Finding:
    effect = "the fit passes through that row, whatever its outcome"
    if math.isfinite(resting.widening):
        effect = f"without it the interval is {number(resting.widening, 2)} times as wide, and does not show its sign"
    advice = "Check that row; if it is right, gather more rows between it and the others."
    if case.spec.difference:
        advice = "A fit of the changes learns only from the rows where a predictor changes."
    message = f"{capital(slope_name(case, resting.slope))} rests on row {resting.row} alone: {effect}. {advice}"
    return Finding(NAME, "problem", message, rows=(resting.row,), columns=slope_columns(case, resting.slope))


def _named_rows(case: Case) -> tuple[list[int], Floats]:
    """The far rows' numbers and distances, the farthest first; of many rows, those met in the survey."""
    sample, clean = case.sample, case.clean
    positions = case.suspects
    distances, bar = np.abs(clean.surprise()[positions]), cutoff(clean, 0.02)
    found: list[tuple[Sample, Ints, Floats]] = [(sample, positions, distances)]
    if sample.extremes is not None:
        bar = cutoff(clean, EVIDENCE * len(sample.rows) / case.fit.solution.count)
        distances = np.abs(case.straight.surprise(sample.extremes))
        if case.spread.p_value < EVIDENCE and case.fit.family is None:
            distances /= np.maximum(case.spread.at(sample.extremes), 0.7)
        positions = np.intersect1d(np.flatnonzero(distances > bar), sample.extremes.usable)
        found += [] if case.curves else [(sample.extremes, positions, distances[positions])]
    named: dict[int, float] = {}
    for part, positions, distances in found:
        own = positions
        if (sample.slopes.partial or part is not sample) and case.fit.design.levels and not case.fit.family:
            own = unspilled(part, positions, distances, bar)
            for row in part.rows[positions].tolist():
                named.pop(row, None)
        named.update(zip(part.rows[own].tolist(), distances[np.isin(positions, own)].tolist(), strict=True))
    rows = sorted(named, key=lambda row: (-round(named[row], 6), row))
    return rows, np.array([named[row] for row in rows])


def _is_rough(case: Case, farthest: float) -> bool:
    """Whether some rows may be far by nature, as among skewed, unequal or related errors."""
    clean = case.clean
    if case.dependence.serial is not None or case.dependence.identifier is not None:
        return True
    if case.fit.family:
        return clean.variance > 2 and not is_yes_or_no(case.sample)
    # Few rows cannot show that their errors are skewed, so only a gross distance rules that out.
    if clean.df < 60 and farthest < GROSS:
        return True
    return not clean.exact and (case.spread.p_value < 0.02 or min(shape_tests(clean.standardized)[2:]) < 0.05)


def _far_rows(case: Case) -> Finding | None:
    rows, distances = _named_rows(case)
    if not rows:
        return None
    clean, sample = case.clean, case.sample
    rough = _is_rough(case, float(distances[0]))
    move = _largest_move(case, case.straight, uneven=rough, related=rough)
    scatter = _scatter_ratio(case, distances, rough)
    many = len(rows) > MOST_EXCLUDED and not sample.complete
    subject = capital(rows_phrase(rows)) + (" lies" if len(rows) == 1 else " lie")
    if many:
        share = len(case.suspects) / len(sample.rows)
        count = f"About {percent(share)} of the rows" if len(case.suspects) >= 20 else f"At least {len(rows)} rows"
        subject = f"{count}, such as {rows_phrase(rows[:3])}, lie"
    size = _distance(case, rows, float(distances[0]))
    them = "it" if len(rows) == 1 else "them"
    found, named = f"{subject} far from the fit of the others{size}.", tuple(sorted(rows[: 2 * EXTREMES]))
    effects = [move.phrase] if move.errors >= (2 if rough else 1) else []
    if scatter >= (3 if rough else 2):
        effects.append("no scatter is left" if clean.exact else f"the scatter is {number(scatter, 2)} times smaller")
    if effects:
        advice = f"Check {them} against the source of the data."
        if _too_many(case, len(rows)):
            advice = "So many rows are seldom all mistakes: look for what sets them apart."
        message = f"{found} Without {them}, {' and '.join(effects)}. {advice}"
        columns = slope_columns(case, move.slope) if move.errors >= 1 else ()
        return Finding(NAME, "problem", message, rows=named, columns=columns)
    if move.errors >= 1:
        effect = f"Without {them}, {move.phrase}, which is within what skewed or uneven scatter can do."
    else:
        effect = f"Leaving {them} out makes no material difference to the slopes."
    gist = "some rows are far out" if len(rows) > 3 else f"{rows_phrase(rows)} far out"
    return Finding(NAME, "minor", f"{found} {effect}", rows=named, gist=gist)


def _distance(case: Case, rows: list[int], farthest: float) -> str:
    """In the scatter of the other rows, with the figure that the table of influence has where that differs."""
    if farthest > 1e6 or case.fit.family:
        return ""
    size = f"{'up to ' * (len(rows) > 1)}{short(farthest, 2)} times their SD"
    size += " once the missed pattern is allowed for" * bool(case.curves)
    if case.sample.complete and not case.fit.huber and not case.sample.slopes.partial:
        studentized = float(np.abs(case.whole.surprise()[np.isin(case.sample.rows, rows)]).max())
        if abs(studentized - farthest) > 0.05 * farthest:
            which = "its" if len(rows) == 1 else "the largest"
            size += f"; in the fit of all rows, {which} studentized residual is {short(studentized, 2)}"
    return f" ({size})"


def _too_many(case: Case, count: int) -> bool:
    most = max(FEW, MOST_EXCLUDED_SHARE * case.fit.solution.count)
    return count > most and not are_remote(case.straight, case.suspects)


def _largest_move(case: Case, line: Line, uneven: bool, related: bool = False) -> _Move:
    """Measured by the errors of the other rows, since a gross outlier inflates those of the whole fit."""
    sample, slopes = case.sample, case.sample.slopes
    changes, variance = slopes.map @ line.step, max(1, line.variance) if case.fit.family else line.variance
    errors = np.sqrt(np.square(line.pulls).sum(axis=1) * variance)
    if uneven:
        errors = np.maximum(errors, np.sqrt(line.pulls**2 @ np.square(line.e / (1 - line.leverage))))
    if related:
        errors *= np.sqrt(case.dependence.design_effects(line.pulls, case.clean.e))
    unit = 1.0 if case.fit.family else math.sqrt(variance / sample.weights.mean())
    material = line.estimable & line.settled & (np.abs(changes) * slopes.spreads >= MATERIAL_MOVE * unit)
    sizes = material * np.abs(changes) / np.maximum(errors, 1e-300)
    # The sample's own slopes differ from those of all rows by chance.
    sizes = sizes if sample.complete else sizes * (sizes > 4)
    slope = int(sizes.round(6).argmax())
    table, place = case.result.coefficients, slopes.places[slope]
    after, margin = (
        table["estimate"][place] + changes[slope],
        errors[slope] * t_critical(case.spec.level, max(line.df, 1)),
    )
    signs = np.sign([table["ci_low"][place], table["ci_high"][place], after - margin, after + margin])
    move = slope_move(case, slope, changes[slope], errors[slope] * (1 if sample.complete else 10))
    phrase = f"{slope_name(case, slope)} moves {move if sample.complete else move.replace(' to ', ' to about ')}"
    return _Move(slope, float(sizes[slope]), phrase, bool(signs[:2].sum() != signs[2:].sum()))


def _scatter_ratio(case: Case, distances: Floats, rough: bool) -> float:
    """How many times the far rows inflate the residual standard deviation."""
    if case.fit.family:
        return 1.0
    ratio = math.sqrt(case.fit.dispersion / case.straight.variance)
    if not rough or ratio < 2:
        return ratio
    # Only the rows beyond a gap count: the others are the tail of the errors.
    ladder = np.append(distances, cutoff(case.clean, 0.3) if case.sample.complete else distances[-1])
    gaps = np.flatnonzero(ladder[:-1] > 2 * ladder[1:])
    if not len(gaps):
        return ratio if distances.min() > 2 * cutoff(case.clean, 0.3) and len(distances) < EXTREMES else 1.0
    tail = float(np.square(distances[gaps[-1] + 1 :]).sum()) / case.fit.solution.count
    return ratio if ratio / math.sqrt(1 + tail) >= 3 else 1.0


def _influential(case: Case) -> Finding | None:
    if case.curves or not case.sample.complete or case.fit.huber:
        return None
    uneven = case.spread.p_value < EVIDENCE
    line = without_influential(case)
    rows = case.sample.rows[np.setdiff1d(case.whole.keep, line.keep)].tolist()
    if not rows:
        return None
    verb, them = ("has", "it") if len(rows) == 1 else ("have", "them")
    lead = f"{capital(rows_phrase(rows))} {verb} much influence"
    lead += "" if uneven else ", without being clearly out of line"
    if not line.settled:
        message = f"{lead}: without {them}, the predictors separate the outcomes and there is no estimate."
        return Finding(NAME, "unknown", message, rows=tuple(sorted(rows)))
    if (move := _largest_move(case, line, uneven)).errors < (2 if uneven else 1):
        return None
    message, columns = f"{lead}: without {them}, {move.phrase}", slope_columns(case, move.slope)
    if move.changes_conclusion and not uneven:
        message += ", which changes whether its interval covers zero. These data cannot tell which to believe."
        return Finding(NAME, "unknown", message, rows=tuple(sorted(rows)), columns=columns)
    if uneven:
        message += f". The unequal spread can account for that, so it is no reason in itself to leave {them} out."
    else:
        message += ". Whether its interval covers zero does not change."
    return Finding(NAME, "minor", message, None, tuple(sorted(rows)), columns, f"{rows_phrase(rows)} influential")


def remedies(case: Case) -> Iterator[Change]:
    """For a skewed outcome, its logarithm. Else leaving the rows out, or a fit that resists them."""
    finding = judge(case)
    if finding.gist == NATURAL:
        yield from logged_outcomes(case) if case.skewed else ()
        return
    rows = finding.rows
    if len(rows) <= MOST_EXCLUDED and not _too_many(case, len(rows)):
        purpose = (
            f"leave {'it' if len(rows) == 1 else 'them'} out, if you find {'it' if len(rows) == 1 else 'them'} wrong"
        )
        yield Change(purpose, {"exclude": sorted({*case.spec.exclude, *rows})})
    # Huber's fit does not resist rows that are remote in the predictors.
    remote = are_remote(case.straight, case.suspects)
    if case.fit.family is None and case.fit.huber is None and not remote and resting_slope(case) is None:
        yield Change("give such rows less weight", {"method": "huber"})
