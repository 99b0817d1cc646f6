"""Outliers: do a few rows decide the answer?"""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, RowValues, flags, nothing, untestable
from linewise.checks.patterns.influence import (
    cooks_distances,
    influential_rows,
    masked_rows,
    pushed_by_group,
    resting_slope,
    slope_shares,
)
from linewise.checks.patterns.shapes import bendable_variables
from linewise.checks.patterns.spread import shape_tests
from linewise.checks.patterns.suspects import cutoff, is_remote_group, set_aside, without_far_treatment
from linewise.checks.thresholds import (
    EVIDENCE,
    FEW_DF,
    FEW_STRAYS,
    GROSS_DISTANCE,
    HINT,
    LARGE_COOK,
    LARGE_SHIFT,
    LEAST_DF,
    NOTABLE_SHIFT,
    ROWS_PER_DF,
    STRAY_SCATTER,
    SUSPECT_CHANCE,
    TOO_WIDE,
    verdict,
)
from linewise.core.arrays import Floats, Ints
from linewise.data.chunk import Labels
from linewise.formula.syntax import label
from linewise.inference.diagnostics.sample import RowSet
from linewise.inference.diagnostics.survey import EXTREMES
from linewise.solver.leverage import FULL_LEVERAGE

# The rows that are shown with their values, and the predictors shown of each.
_MOST_SHOWN = 3


def examine(diagnosis: Diagnosis) -> Evidence:
    """Rows that are far from the fit of the others or steer it, sized by a full refit without them."""
    sample, tail = diagnosis.sample, diagnosis.patterns.tail
    if diagnosis.traits.by_signs:
        return _remote_rows(diagnosis)
    if diagnosis.is_count_table:
        return _far_cells(diagnosis)
    natural = [] if tail is None else sample.numbers[tail.places].tolist()
    far = {} if diagnosis.swamped else _far_rows(diagnosis)
    strays = {row: distance for row, distance in far.items() if row not in natural}
    found = _strays(diagnosis, strays) if strays else None
    influential = influential_rows(sample.extremes or sample, diagnosis.whole.dispersion, sample.parameters)
    influential += masked_rows(diagnosis.whole, influential) if len(influential) == 1 else []
    spread = flags(spread=diagnosis.traits.is_linear and diagnosis.spread.p_value < EVIDENCE)
    if found is not None and verdict(found) == "problem":
        others = (Detail("also", value=row) for row in influential if row not in strays)
        return replace(found, details=(*found.details, *others))
    if resting := resting_slope(diagnosis.sample, diagnosis.result):
        row, slope, widening = resting
        evidence = Evidence("resting", {"widening": widening}, columns=diagnosis.columns_of(slope), slope=slope)
        return _with_rows(diagnosis, evidence, [row])
    if diagnosis.swamped:
        return untestable("swamped")
    if found is not None and not natural and strays.keys() >= set(influential):
        return found
    if rows := {*strays, *natural, *influential}:
        details = [Detail("tail", (tail.cause,), float((sample.y == sample.y.min()).mean()))] if tail else []
        ordinary = sample.numbers[np.setdiff1d(tail.places, tail.doubtful)].tolist() if tail else []
        details += [Detail("also", value=row) for row in sorted(rows.difference(ordinary))] if ordinary else []
        details += flags(together=tail and _are_related(diagnosis, tail.places))
        found = _without(diagnosis, Evidence("tail" if tail else "influential", details=(*details, *spread)), rows)
        if verdict(found) == "unknown" and found.cause == "influential" and _is_thin(diagnosis, found):
            return replace(found, cause="thin_design")
        if tail or strays or found.sizes["cooks_d"] >= LARGE_COOK / 2 or found.sizes.get("shift", 0) >= NOTABLE_SHIFT:
            return found
    if rest := without_far_treatment(diagnosis.clean):
        evidence = Evidence("far_treatment", {"scatter": math.sqrt(diagnosis.clean.variance / rest.variance)})
        return _without(diagnosis, evidence, sample.numbers[set_aside(diagnosis.clean, rest)].tolist())
    extremes = sample.extremes or sample
    if lone := extremes.numbers[extremes.leverage > FULL_LEVERAGE].tolist():
        return Evidence("lone_rows", {"others": int(diagnosis.whole.estimable.sum())}, rows=tuple(sorted(lone)))
    return untestable("few_rows") if diagnosis.whole.df < LEAST_DF / 2 else nothing(*spread)


def _is_thin(diagnosis: Diagnosis, found: Evidence) -> bool:
    """Whether there are so few rows per coefficient that some must steer the fit, and these lie where chance would."""
    sample, whole = diagnosis.sample, diagnosis.whole
    distances = np.abs(whole.deleted_residuals()[np.isin(sample.numbers, found.rows)])
    return sample.count < ROWS_PER_DF * sample.rank and distances.max(initial=0) < cutoff(whole, HINT)


def _remote_rows(diagnosis: Diagnosis) -> Evidence:
    """A quantile fit resists a far outcome, but follows a row that is far in the predictors."""
    sample, rows = diagnosis.sample, set[int]()
    parts = list(filter(None, [sample, sample.extremes]))
    for variable in bendable_variables(sample):
        low, middle, high = np.quantile(sample.values(variable), (0.1, 0.5, 0.9))
        bar = GROSS_DISTANCE * (high - low) / (2 * ndtri(0.9)) or np.inf
        distances = np.abs(np.concatenate([part.values(variable) for part in parts]) - middle)
        # Only the rows beyond a gap count: the others are the tail of the predictor.
        ladder = np.unique(distances)
        nearest = ladder[1:][ladder[1:] > np.maximum(bar, STRAY_SCATTER * ladder[:-1])].min(initial=np.inf)
        rows.update(np.concatenate([part.numbers for part in parts])[distances >= nearest].tolist())
    return _without(diagnosis, Evidence("remote", details=(Detail("remote"),)), rows) if rows else nothing()


def _far_cells(diagnosis: Diagnosis) -> Evidence:
    line = diagnosis.clean
    far = line.keep[np.abs(line.deleted_residuals()[line.keep]) > cutoff(line, EVIDENCE)]
    rows = diagnosis.sample.numbers[far].tolist()
    evidence = Evidence("far_cells", details=flags(curve=diagnosis.patterns.curves))
    return _with_rows(diagnosis, evidence, rows) if rows else nothing(Detail("table"))


def _far_rows(diagnosis: Diagnosis) -> dict[int, float]:
    """Each far row's distance, in standard deviations of the others; of many rows, those that the survey kept."""
    sample, clean = diagnosis.sample, diagnosis.clean
    found: list[tuple[RowSet, Ints, Floats]] = [(sample, diagnosis.suspects, clean.deleted_residuals())]
    if sample.extremes is not None and not diagnosis.patterns.curves:
        distances = clean.deleted_residuals(sample.extremes)
        if diagnosis.spread.p_value < EVIDENCE:
            distances /= diagnosis.spread.allowance(sample.extremes)
        is_far = np.abs(distances) > cutoff(clean, EVIDENCE * len(sample) / sample.count)
        found.append((sample.extremes, np.intersect1d(np.flatnonzero(is_far), sample.extremes.usable), distances))
    named: dict[int, float] = {}
    for rows, positions, distances in found:
        sizes = np.abs(distances[positions]) * ~pushed_by_group(rows, positions, distances[positions])
        named.update(zip(rows.numbers[positions].tolist(), sizes.tolist(), strict=True))
    return {row: distance for row, distance in named.items() if distance}


def _strays(diagnosis: Diagnosis, far: dict[int, float]) -> Evidence:
    distances, false_curve = np.sort(list(far.values()))[::-1], diagnosis.patterns.false_curve
    rough = false_curve is None and _may_be_natural(diagnosis, float(distances[0]))
    sizes = {"distance": float(distances[0]), "scatter": _scatter_ratio(diagnosis, distances, rough)}
    if diagnosis.sample.complete and diagnosis.traits.is_least_squares:
        sizes["studentized"] = float(np.abs(diagnosis.whole.deleted_residuals()[diagnosis.suspects]).max())
    remote = is_remote_group(diagnosis.straight, diagnosis.suspects)
    many, curves = not (remote or diagnosis.are_few(len(far))), diagnosis.patterns.curves
    together = _are_related(diagnosis, diagnosis.suspects)
    details = [*flags(remote=remote, many=many, curve=curves, together=together), *_shared(diagnosis)]
    details += [Detail("false_curve", tuple(map(label, false_curve.shape.variables)))] if false_curve else []
    # Where scores pile up at two ends, any trimmed fit finds a quarter of a few rows far from the rest.
    is_vague = many and diagnosis.clean.df < FEW_DF and distances[0] < GROSS_DISTANCE
    cause = "strays" if not rough else "scattered_rows" if is_vague else "far_rows"
    return _without(diagnosis, Evidence(cause, sizes, details=tuple(details)), far)


def _are_related(diagnosis: Diagnosis, places: Ints) -> bool:
    """Whether most of some rows are a spell of a series, or the greater part of their groups."""
    sample, grouping = diagnosis.sample, diagnosis.dependence.grouping
    is_suspect = np.isin(np.arange(len(sample)), places)
    if grouping is not None:
        return bool(2 * (grouping.means(is_suspect)[grouping.codes[is_suspect]] > 0.5).sum() > is_suspect.sum())
    # One wrong value makes two far changes in a row, but those lie on opposite sides.
    pairs, sides = diagnosis.structure.timeline.pairs, is_suspect * np.sign(sample.residuals)
    return bool(2 * (sides[pairs.earlier] * sides[pairs.later] > 0).sum() >= is_suspect.sum() > 0)


def _may_be_natural(diagnosis: Diagnosis, farthest: float) -> bool:
    """Whether some rows may be far by nature, as among skewed, long-tailed or unequal errors."""
    clean = diagnosis.clean
    if not diagnosis.traits.is_linear:
        return clean.variance > TOO_WIDE**2
    if clean.df < FEW_DF and farthest < GROSS_DISTANCE:
        return True
    _, kurtosis, p_skewness, p_kurtosis = shape_tests(clean.standardized)
    return min(diagnosis.spread.p_value, p_skewness, p_kurtosis if kurtosis > 0 else 1) < HINT


def _scatter_ratio(diagnosis: Diagnosis, distances: Floats, rough: bool) -> float:
    """How many times the far rows inflate the residual standard deviation."""
    if not diagnosis.traits.is_linear:
        return 1.0
    variance, count = diagnosis.straight.variance, diagnosis.sample.count
    if rough:
        # Only the rows beyond a gap count: the others are the tail of the errors.
        ladder = np.append(distances, cutoff(diagnosis.clean, SUSPECT_CHANCE) if len(distances) < EXTREMES else np.inf)
        beyond = max(np.flatnonzero(ladder[:-1] > STRAY_SCATTER * ladder[1:]), default=-1) + 1
        if not beyond:
            return 1.0
        variance *= 1 + float(np.square(distances[beyond:]).sum()) / count
    return math.sqrt(diagnosis.result.fit.dispersion / variance)


def _shared(diagnosis: Diagnosis) -> list[Detail]:
    """The column and value that most suspects share, if chance does not explain that, with how many of them do."""
    suspects, groupings, found = diagnosis.suspects, diagnosis.structure.groupings, []
    for grouping in groupings if len(suspects) > 1 else ():
        counts = np.bincount(grouping.codes[suspects])
        level, count = int(counts.argmax()), int(counts.max())
        members = np.flatnonzero(grouping.codes == level)
        log_chance = count * math.log(len(members) / len(grouping.codes)) + math.log(math.comb(len(suspects), count))
        log_chance += math.log(grouping.size * len(groupings))
        if 2 * count > len(suspects) and log_chance < math.log(HINT) and grouping.is_label:
            value = _value(diagnosis.sample, grouping.columns[0], int(members[0]))
            text = value if isinstance(value, str) else f"{value:.15g}"
            found.append((log_chance, Detail("shared", (grouping.columns[0], text), count / len(suspects))))
    return [min(found)[1]] if found else []


def _without(diagnosis: Diagnosis, evidence: Evidence, rows: Iterable[int]) -> Evidence:
    """The evidence with its rows, and with how the slopes move without them."""
    evidence = _with_rows(diagnosis, evidence, list(rows))
    if (move := diagnosis.move_without(evidence.rows)) is None:
        return replace(evidence, cause="indispensable")
    together = move.shift
    if evidence.cause in ("influential", "tail") or (evidence.sizes["cook"] >= LARGE_COOK and together < NOTABLE_SHIFT):
        # Rows that pull opposite ways hide what the worst of them does.
        alone = diagnosis.move_without(evidence.rows[:1])
        if alone is not None and alone.shift > max(move.shift, NOTABLE_SHIFT):
            move, evidence = alone, replace(evidence, details=(*evidence.details, Detail("alone")))
    if not diagnosis.sample.complete and len(diagnosis.suspects) > FEW_STRAYS:
        # There are many more such rows than were met. The sample shows what all of them do, beside its own noise.
        sampled = diagnosis.sample_move(diagnosis.straight)
        move = max(move, sampled._replace(shift=sampled.shift / LARGE_SHIFT), key=lambda move: move.shift)
        evidence = replace(evidence, details=(*evidence.details, Detail("more")))
    move = diagnosis.in_right_errors(move)
    # Strays that cancel out are a question, as the fit without them all is the same.
    shift = min(together, move.shift) if evidence.detail("alone") and "distance" in evidence.sizes else move.shift
    sizes = {**evidence.sizes, "shift": shift, "crossing": move.shift if move.crosses else 0}
    # A Cook's distance can come from the intercept, or from a row whose neighbours would take its place.
    sizes["cook"] = sizes["cook"] if move.shift >= NOTABLE_SHIFT else 0
    return replace(evidence, sizes=sizes, move=move, columns=diagnosis.columns_of(move.place))


def _with_rows(diagnosis: Diagnosis, evidence: Evidence, rows: list[int]) -> Evidence:
    """The evidence with rows in the order of their Cook's distances, and the values of the first."""
    sample, found = diagnosis.sample, dict[int, tuple[float, RowSet, int]]()
    for part in filter(None, [sample, sample.extremes]):
        cooks = cooks_distances(part, diagnosis.result.fit.dispersion, sample.parameters)
        for at in np.flatnonzero(np.isin(part.numbers, rows)).tolist():
            found[int(part.numbers[at])] = float(f"{cooks[at]:.6g}"), part, at
    rows = sorted(found, key=lambda row: (-found[row][0], row))
    slopes, (_, part, at) = sample.slopes, found[rows[0]]
    weighing = slopes.places[np.argsort(-np.abs(slope_shares(part)[:, at]).round(9), kind="stable")]
    names = list(dict.fromkeys(name for place in weighing for name in diagnosis.columns_of(place)))[:_MOST_SHOWN]
    values = []
    for _, part, at in (found[row] for row in rows[:_MOST_SHOWN]):
        linear = part.view.linear[at] + diagnosis.straight.step @ part.columns[:, at]
        linear = diagnosis.straight.linear[at] if part is sample else linear
        predictors = {name: _value(part, name, at, as_fitted=True) for name in names}
        values.append(RowValues(int(part.numbers[at]), float(part.y[at]), part.traits.mean(linear), predictors))
    cook = 0.0 if diagnosis.traits.is_resistant else found[rows[0]][0]
    scale = 1 if diagnosis.traits.is_linear else diagnosis.whole.dispersion
    sizes = {**evidence.sizes, "cook": cook / scale, "cooks_d": cook}
    return replace(evidence, sizes=sizes, rows=tuple(rows[: 2 * EXTREMES]), values=tuple(values))


def _value(rows: RowSet, name: str, at: int, as_fitted: bool = False) -> float | str:
    """A cell; ``as_fitted``, a number's change in a differenced fit."""
    column = rows.chunk.columns[name]
    if isinstance(column, Labels):
        return column.levels[column.codes[at]] if column.codes[at] >= 0 else math.nan
    earlier = rows.view.rows.earlier if as_fitted else None
    return float(column[at] - (0 if earlier is None else np.asarray(earlier.columns[name])[at]))
