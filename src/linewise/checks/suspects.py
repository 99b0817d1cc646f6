"""Find rows that lie far from the fit of the others, even where they mask each other."""

import math

import numpy as np

from linewise.checks.finding import EVIDENCE
from linewise.checks.line import Line
from linewise.checks.sample import Sample
from linewise.checks.spread import measure_spread
from linewise.core.arrays import Floats, Ints, Mask
from linewise.inference.distributions import f_p_value, t_critical, t_p_value

# More rows than this share are no outliers, but a second population.
MOST_SHARE = 0.25
_TRIMMED_ROWS = 1_000
_MOST_ROUNDS = 12


def without_suspects(whole: Line, start: Ints | None = None) -> Line:
    """The line without its suspect rows, or itself if there is no evidence of any. ``start`` is a guess at the rest."""
    if whole.df < 3:
        return whole
    for keep in ([] if start is None else [start]) + _starts(whole):
        clean = _settled(whole, keep)
        if clean is not whole and whole.sample.fit.family is None:
            clean = _by_local_spread(whole, clean)
        if clean is not whole and _is_evident(whole, clean):
            return _pruned(whole, clean)
    return whole


def cutoff(line: Line, chance: float) -> float:
    """The distance that some row of clean data passes with this chance."""
    df = math.inf if line.sample.fit.family else max(line.df - 1, 1)
    return float(t_critical(1 - chance / len(line.sample.rows), df))


def is_yes_or_no(sample: Sample) -> bool:
    """Whether the outcome has two values only, so that no residual is large by itself."""
    return bool(((sample.y == sample.y.min()) | (sample.y == sample.y.max())).all())


def are_remote(clean: Line, places: Ints) -> bool:
    """Whether most of some rows stand far from those of a line in their predictors."""
    return bool(len(places) and _remote(clean)[places].mean() > 0.5)


def _remote(clean: Line) -> Mask:
    """Measured from the line's rows alone: in the leverages of all, the rows of a remote group mask each other."""
    remoteness = np.square(clean.transform @ clean.columns).sum(axis=0)
    result: Mask = remoteness > 4 * remoteness[clean.keep].mean()
    return result


def _starts(whole: Line) -> list[Ints]:
    """Sets of rows that are likely to be clean: by a trimmed fit, by their predictors, by both, and all."""
    keep, sample = whole.keep, whole.sample
    size = len(keep) - int(MOST_SHARE * whole.df)
    distances = _distances(sample.view.shifted[1:61].take(keep, axis=1))
    near = _least(distances, size)
    if is_yes_or_no(sample):
        return [keep[near], keep] if sample.fit.family else []
    if sample.fit.family is None:
        residuals = _trimmed_residuals(whole, distances, size / len(keep))
    else:
        residuals = np.abs(whole.surprise()[keep])
    inside = residuals <= 2.5 * np.partition(residuals, size - 1)[size - 1] / 1.15
    return [keep[inside], keep[near], keep[inside & near], keep]


def _distances(columns: Floats) -> Floats:
    """Each row's squared distance from the middle of the predictors, in units that wild rows cannot stretch."""
    some = np.sort(columns[:, :: 1 + columns.shape[1] // _TRIMMED_ROWS], axis=1)
    low, middle, high = (some[:, [share * (some.shape[1] - 1) // 4]] for share in (1, 2, 3))
    result: Floats = np.square((columns - middle) / np.where(high > low, high - low, np.inf)).sum(axis=0)
    return result


def _least(values: Floats, count: int) -> Mask:
    """The ``count`` smallest along the last axis, with their ties: rounding must not choose among equals."""
    limit = np.partition(values, count - 1, axis=-1)[..., count - 1 : count]
    result: Mask = values <= limit + 1e-9 * np.abs(limit)
    return result


def _trimmed_residuals(whole: Line, distances: Floats, share: float) -> Floats:
    """The absolute residuals of least trimmed squares, by concentration steps (Rousseeuw and Van Driessen 2006)."""
    some = slice(None, None, 1 + len(whole.e) // _TRIMMED_ROWS)
    q, e = whole.q[:, some], whole.e[some]
    size, fitted = round(share * len(e)), whole.linear[whole.keep][some]
    fitted = fitted - fitted.mean()
    chosen = _least(np.stack([e * e, distances[some], whole.leverage[some], fitted, -fitted]), size)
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


def _settled(whole: Line, keep: Ints, precision: Floats | None = None) -> Line:
    """Take back the rows that agree with the rest, and set aside those that do not, until nothing changes."""
    sample, line = whole.sample, whole
    for _ in range(_MOST_ROUNDS):
        if len(keep) < len(whole.q) + 2 or np.ptp(sample.y[keep]) == 0:
            return whole
        unchanged = len(keep) == len(whole.keep) and precision is None
        line = whole if unchanged else Line(sample, keep, whole.extra, precision)
        # A low bar, since each row of a masked group that is taken back pulls the line towards the others.
        agree = whole.keep[np.abs(line.surprise()[whole.keep]) < cutoff(line, 0.3)]
        if len(agree) == len(whole.keep) or not line.settled:
            return whole
        if np.array_equal(agree, keep):
            break
        keep = agree
    return line if len(line.keep) >= len(whole.keep) - max(1, MOST_SHARE * whole.df) else whole


def _by_local_spread(whole: Line, clean: Line) -> Line:
    """Where the spread is unequal, a row is far only by the spread of rows like it."""
    plain = clean
    for _ in range(2):
        spread = measure_spread(plain)
        if spread.p_value > 0.02:
            break
        clean = _settled(whole, clean.keep, np.maximum(spread.at(whole.sample), 0.7) ** -2)
        if clean is whole:
            break
        plain = Line(whole.sample, clean.keep, whole.extra)
    return clean


def _is_evident(whole: Line, clean: Line) -> bool:
    """Bonferroni's test of the farthest row, or of all suspects among all sets of so many rows."""
    count, lost = len(whole.keep), len(whole.keep) - len(clean.keep)
    df = math.inf if whole.sample.fit.family else clean.df
    distances = np.abs(clean.surprise()[np.setdiff1d(whole.keep, clean.keep, assume_unique=True)])
    single = count * float(t_p_value(distances.max(), df))
    if lost == 1 or whole.sample.fit.family:
        return single < EVIDENCE
    everyone = Line(whole.sample, whole.keep, whole.extra, clean.weights / whole.sample.weights)
    joint = f_p_value(max(0.0, everyone.misfit - clean.misfit) / lost / clean.variance, lost, df)
    log_joint = math.log(max(joint, 1e-300) * count) + sum(math.log((count - i) / (i + 1)) for i in range(1, lost))
    # Among few rows, some large subset always lies close to a line by chance.
    return log_joint < math.log(EVIDENCE) or (single < EVIDENCE and (clean.df >= 50 or log_joint < math.log(0.05)))


def _pruned(whole: Line, clean: Line) -> Line:
    """The unweighted line, with those rows taken back that are neither far nor remote."""
    distances = np.abs(clean.surprise()[whole.keep])
    remote = _remote(clean)[whole.keep]
    back = whole.keep[(distances < cutoff(clean, 0.02)) & ~(remote & (distances > cutoff(clean, 0.3)))]
    keep = np.union1d(clean.keep, back)
    return Line(whole.sample, keep if len(keep) < len(whole.keep) else clean.keep, whole.extra)
