"""Find rows that lie far from the fit of the others, even where they mask each other."""

import math

import numpy as np
from scipy.special import ndtri

from linewise.checks.patterns.shapes import has_middle
from linewise.checks.patterns.spread import measure_spread
from linewise.checks.thresholds import (
    BEYOND_DOUBT,
    EVIDENCE,
    FEW_DF,
    FEW_STRAYS,
    HINT,
    MOST_SUSPECTS,
    NEAR_EVIDENCE,
    REMOTE,
    SUSPECT_CHANCE,
    TRIMMED_DISTANCE,
)
from linewise.core.arrays import Floats, Ints, Mask
from linewise.inference.diagnostics.refit import Refit
from linewise.inference.distributions import f_p_value, t_critical, t_p_value
from linewise.solver.projection import dense_block, solve_dense

# Bounds on the work: the rows and columns from which a start is chosen, and the rounds from each start.
_START_ROWS, _START_COLUMNS, _MOST_ROUNDS = 1_000, 60, 12


def without_suspects(whole: Refit, start: Ints | None = None) -> Refit:
    """The refit without its suspect rows, or itself if there is no evidence of any. ``start`` guesses the rest."""
    if whole.traits.by_signs:
        return whole
    seen: set[bytes] = set()
    for keep in ([] if start is None else [start]) + _starts(whole):
        clean = _settled(whole, keep, seen)
        if whole.traits.is_linear:
            clean = _by_local_spread(whole, clean)
        if clean is not whole and _is_evident(whole, clean):
            return _pruned(whole, clean)
    return _without_gross(whole)


def _without_gross(whole: Refit) -> Refit:
    """Under a very long tail each round finds more suspects, until they are too many. The farthest still count."""
    distances = np.abs(whole.deleted_residuals()[whole.keep])
    if distances.max() < (bar := cutoff(whole, BEYOND_DOUBT)):
        return whole
    if (spread := measure_spread(whole)).p_value < HINT:
        distances /= spread.allowance(whole.sample)[whole.keep].clip(1)
    return _pruned(whole, whole.on(whole.keep[distances < bar])) if distances.max() >= bar else whole


def cutoff(line: Refit, chance: float) -> float:
    """The distance that some row of clean data passes with this chance."""
    df = max(line.df - 1, 1) if line.traits.is_linear else math.inf
    return float(t_critical(1 - chance / len(line.sample), df))


def set_aside(whole: Refit, clean: Refit) -> Ints:
    """The places in the sample of the rows that one refit has and the other lacks."""
    return np.setdiff1d(whole.keep, clean.keep, assume_unique=True)


def remoteness(clean: Refit, places: Ints) -> Floats:
    """How far each of some rows stands from a refit's rows in the numeric predictors, towards their own centre.

    The unit is the standard deviation of the refit's rows: in the leverages of all, a remote group masks itself.
    """
    sample = clean.sample
    numeric = [at for plan in sample.fit.design.plan.terms if not plan.factors for at in plan.columns]
    columns = sample.model_columns(numeric[:_START_COLUMNS])
    columns = columns[np.array([has_middle(x) for x in columns], dtype=bool)]
    columns -= columns[:, clean.keep].mean(axis=1, keepdims=True)
    if not columns[:, clean.keep].any():
        return np.zeros(len(places))
    columns /= np.maximum(np.abs(columns[:, clean.keep]).max(axis=1, keepdims=True), 1e-100)
    coordinates = solve_dense(dense_block(columns[:, clean.keep], clean.e)).basis.T @ columns
    along = coordinates[:, places].mean(axis=1) @ coordinates
    distances = along[places] / max(float(along[clean.keep].std()), 1e-300)
    # Among many predictors, any few rows are far in some direction.
    by_chance = 2 * (len(coordinates) - 1) / len(places) * len(clean.keep) / max(clean.df, 1)
    result: Floats = np.sqrt(np.maximum(distances * np.abs(distances) - by_chance, 0))
    return result


def is_remote_group(clean: Refit, places: Ints) -> bool:
    """Whether some rows all stand apart in the predictors, and all lie on one side of the fit."""
    is_remote = len(places) and remoteness(clean, places).min() >= REMOTE
    return bool(is_remote and np.ptp(np.sign(clean.deleted_residuals()[places])) == 0)


def lacks_spell(whole: Refit, clean: Refit) -> bool:
    """Whether the suspects are one run inside the table, as when a unit was changed and then changed back."""
    places = set_aside(whole, clean)
    is_inside = np.ptp(clean.keep) == np.ptp(whole.keep)
    return bool(len(places) > FEW_STRAYS and np.ptp(places) < len(places) and is_inside)


def are_replicates(line: Refit, places: Ints) -> Mask:
    """Which of some rows make up all the replicates of a treatment. They are no strays, however far from the fit."""
    cells = _treatments(line)
    sizes = np.bincount(cells)
    return np.asarray((np.bincount(cells[places], minlength=len(sizes)) == sizes)[cells[places]] & (sizes.min() > 1))


def _treatments(line: Refit) -> Ints:
    """A code for each of the sample's rows, which those with the same fitted value share."""
    fitted = line.sample.view.linear
    return np.unique((fitted / (np.abs(fitted).max() + 1e-300)).round(12), return_inverse=True)[1]


def without_far_treatment(line: Refit) -> Refit | None:
    """The refit without the replicates of one treatment, if their mean is far by the scatter of the others' means."""
    cells = np.unique(_treatments(line)[line.keep], return_inverse=True)[1]
    count, df = cells.max() + 1, line.df - (len(cells) - cells.max())
    if not line.traits.is_linear or np.bincount(cells).min() < 2 or df < 2:
        return None

    def misfits(fit: Refit, codes: Ints) -> Floats:
        return np.bincount(codes, fit.e * fit.roots) ** 2 / (np.bincount(codes, fit.roots**2) + 1e-300)

    before = misfits(line, cells)
    is_other = cells != (before / (1 - np.bincount(cells, line.leverage)).clip(1e-3)).round(9).argmax()
    others = line.on(line.keep[is_other])
    after = float(misfits(others, cells[is_other]).sum())
    f = (before.sum() - after) / max(after / df, others.variance, 1e-300)
    return others if count * f_p_value(max(f, 0), 1, df) < EVIDENCE else None


def _fewest_kept(whole: Refit) -> int:
    return len(whole.keep) - math.ceil(MOST_SUSPECTS * whole.df)


def _starts(whole: Refit) -> list[Ints]:
    """Sets of rows that are likely to be clean: by a trimmed fit, by their predictors, by both, and all."""
    keep, sample = whole.keep, whole.sample
    size, distances = _fewest_kept(whole), _distances(sample.view.shifted[1 : 1 + _START_COLUMNS].take(keep, axis=1))
    near = _least(distances, size)
    if sample.is_two_valued:
        return [] if whole.traits.is_linear else [keep[near], keep]
    if whole.traits.is_linear:
        residuals = _trimmed_residuals(whole, distances, size / len(keep))
    else:
        residuals = np.abs(whole.deleted_residuals()[keep])
    deviation = np.partition(residuals, size - 1)[size - 1] / ndtri(1 - MOST_SUSPECTS / 2)
    inside = residuals <= TRIMMED_DISTANCE * deviation
    # The central rows come first, so that remote ones are judged by them and not by each other.
    return [keep[inside & near], keep[inside], keep[near], keep]


def _distances(columns: Floats) -> Floats:
    """Each row's squared distance from the median of the predictors, in their interquartile ranges."""
    some = np.sort(columns[:, :: 1 + columns.shape[1] // _START_ROWS], axis=1)
    low, middle, high = (some[:, [quarter * (some.shape[1] - 1) // 4]] for quarter in (1, 2, 3))
    result: Floats = np.square((columns - middle) / np.where(high > low, high - low, np.inf)).sum(axis=0)
    return result


def _least(values: Floats, count: int) -> Mask:
    """The ``count`` smallest along the last axis, with their ties: rounding must not choose among equals."""
    limit = np.partition(values, count - 1, axis=-1)[..., count - 1 : count]
    result: Mask = values <= limit + 1e-9 * np.abs(limit)
    return result


def _trimmed_residuals(whole: Refit, distances: Floats, share: float) -> Floats:
    """The absolute residuals of least trimmed squares, by concentration steps (Rousseeuw and Van Driessen 2006)."""
    some = slice(None, None, 1 + len(whole.e) // _START_ROWS)
    q, e = whole.q[:, some], whole.e[some]
    size, fitted = round(share * len(e)), whole.linear[whole.keep][some]
    fitted, y = fitted - fitted.mean(), whole.sample.y[whole.keep][some]
    starts = (e * e, np.abs(y - np.median(y)), distances[some], whole.leverage[some], fitted, -fitted)
    chosen = _least(np.stack(starts), size)
    # A level whose rows are all trimmed keeps its coefficient.
    ridge = 1e-13 * np.eye(len(q))
    for _ in range(4):
        masked = q * chosen[:, None, :]
        steps = np.linalg.solve(masked @ q.T + ridge, (masked @ e)[:, :, None])[:, :, 0]
        squares = np.square(e - steps @ q)
        chosen = _least(squares, size)
    best = np.partition(squares, size - 1, axis=1)[:, :size].sum(axis=1).argmin()
    result: Floats = np.abs(whole.e - steps[best] @ whole.q)
    return result


def _settled(whole: Refit, keep: Ints, seen: set[bytes], precision: Floats | None = None) -> Refit:
    """Take back the rows that agree with the rest, and set aside those that do not, until nothing changes.

    A set of rows that was ``seen`` from an earlier start has led nowhere.
    """
    line = whole
    for _ in range(_MOST_ROUNDS):
        if keep.tobytes() in seen or len(keep) < len(whole.q) + 2 or np.ptp(whole.sample.y[keep]) == 0:
            return whole
        seen.add(keep.tobytes())
        line = whole if len(keep) == len(whole.keep) and precision is None else whole.on(keep, precision)
        # A low bar, since each row of a masked group that is taken back pulls the fit towards the others.
        agree = whole.keep[np.abs(line.deleted_residuals()[whole.keep]) < cutoff(line, SUSPECT_CHANCE)]
        if len(agree) == len(whole.keep) or not line.converged:
            return whole
        if np.array_equal(agree, keep):
            break
        keep = agree
    return line if len(line.keep) >= _fewest_kept(whole) or lacks_spell(whole, line) else whole


def _by_local_spread(whole: Refit, clean: Refit) -> Refit:
    """Where the spread is unequal, a row is far only by the spread of rows like it."""
    for _ in range(2):
        if clean is whole or (spread := measure_spread(whole.on(clean.keep))).p_value > HINT:
            break
        clean = _settled(whole, clean.keep, set(), spread.allowance(whole.sample) ** -2)
    return clean


def _is_evident(whole: Refit, clean: Refit) -> bool:
    """Bonferroni's test of the farthest row, or of all suspects among all sets of so many rows."""
    count, suspects = len(whole.keep), set_aside(whole, clean)
    lost, df = len(suspects), clean.df if whole.traits.is_linear else math.inf
    single = count * float(t_p_value(np.abs(clean.deleted_residuals()[suspects]).max(), df))
    if lost == 1 or not whole.traits.is_linear:
        return single < EVIDENCE
    joint = whole.on(whole.keep, clean.weights / whole.sample.weights).p_value_of(clean)
    # The predictors alone pick out a remote group, so there are no more such sets than rows.
    choices = count if is_remote_group(clean, suspects) else math.comb(count, lost)
    log_joint = math.log(max(joint, 1e-300)) + math.log(choices)
    # Among few rows, some large subset always lies close to a line by chance.
    return log_joint < math.log(EVIDENCE) or (single < EVIDENCE and (df >= FEW_DF or log_joint < math.log(HINT)))


def _pruned(whole: Refit, clean: Refit) -> Refit:
    """The unweighted refit, with those suspects taken back that are neither far by themselves nor remote."""
    suspects = set_aside(whole, clean)
    far = np.abs(clean.deleted_residuals()[suspects]) > cutoff(clean, NEAR_EVIDENCE)
    far |= remoteness(clean, suspects) > REMOTE
    suspects = suspects[(far if far.any() else ~far) & ~are_replicates(whole, suspects)]
    return whole.on(np.setdiff1d(whole.keep, suspects, assume_unique=True))
