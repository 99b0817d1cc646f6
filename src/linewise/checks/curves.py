"""Test the shapes that a model may have missed, allowing for unequal variance and related rows."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from linewise.checks.breaks import break_shapes
from linewise.checks.dependence import Dependence
from linewise.checks.finding import EVIDENCE
from linewise.checks.line import Line, orthonormaliser
from linewise.checks.serial import lag_correlation, serial_correlation
from linewise.checks.shapes import Shape, candidate_shapes
from linewise.checks.spread import measure_spread
from linewise.core.arrays import Floats
from linewise.inference.distributions import f_p_value

# The share of the residual variance from which a missed shape is a problem.
HARMFUL_SHARE = 0.10
_MEAN_TO_SD = math.sqrt(math.pi / 2)


class Curve(NamedTuple):
    """A shape's first ``width`` columns, which add ``df`` directions and take ``share`` of the squared residuals."""

    shape: Shape
    width: int
    df: int
    share: float
    p_value: float

    @property
    def columns(self) -> Floats:
        """The columns to add."""
        return self.shape.columns[: self.width]

    def merit(self, count: int) -> float:
        """The gain in Schwarz's criterion. A named predictor is preferred to the fit as a whole."""
        gain = -count * math.log(max(1 - self.share, 1e-12)) - self.df * math.log(count)
        return gain - (self.shape.kind == "fit") * (2 + abs(gain) / 5)


class _Tester:
    """Tests of added columns. With a ``correlation``, each row is taken less that part of the one before it."""

    def __init__(self, line: Line, dependence: Dependence | None, correlation: float = 0.0) -> None:
        self.line, self.dependence, self.correlation = line, dependence, correlation
        self.q, self.e, self.leverage = line.q, line.e, line.leverage
        if correlation:
            columns, e = self._whitened(line.q), self._whitened(line.e)
            self.q = orthonormaliser(columns) @ columns
            self.e, self.leverage = e - (self.q @ e) @ self.q, np.square(self.q).sum(axis=0)

    def _whitened(self, values: Floats) -> Floats:
        pairs = self.line.pairs
        result: Floats = values * math.sqrt(1 - self.correlation**2)
        result[..., pairs] = values[..., pairs] - self.correlation * values[..., pairs - 1]
        return result

    def tests(self, shape: Shape, bar: float) -> Iterator[Curve]:
        """Each size of the shape whose p-value is below the ``bar``."""
        line, total = self.line, float(self.e @ self.e)
        columns = line.prepared(shape.columns)
        columns = self._whitened(columns) if self.correlation else columns
        columns /= np.maximum(np.sqrt(np.einsum("ij,ij->i", columns, columns)), 1e-300)[:, None]
        along = columns @ self.q.T
        gram, scores = columns @ columns.T - along @ along.T, columns @ self.e
        for width in shape.widths:
            values, vectors = np.linalg.eigh(gram[:width, :width])
            transform = (vectors[:, values > 1e-9] / np.sqrt(values[values > 1e-9])).T
            df, effects = len(transform), transform @ scores[:width]
            if not df or line.df - df < 2 or not total:
                continue
            gain = min(float(effects @ effects), total)
            scatter = max((total - gain) / (line.df - df), 1e-14 * total)
            f = gain / df / (max(scatter, 1) if line.sample.fit.family else scatter)
            if f > 1 and f_p_value(f, df, line.df - df) < bar:
                directions = transform @ (columns[:width] - along[:width] @ self.q)
                if (p_value := self._cautious_p_value(f, directions, effects)) < bar:
                    yield Curve(shape, width, df, gain / total, p_value)

    def _cautious_p_value(self, f: float, directions: Floats, effects: Floats) -> float:
        """The larger of the classical and the HC3 p-value, after the design effect of any groups."""
        df, left, line = len(effects), self.e - effects @ directions, self.line
        remainder = np.maximum(1 - self.leverage - np.square(directions).sum(axis=0), 1e-3)
        scores = directions * (left / remainder)
        meat = scores @ scores.T + 1e-14 * float(effects @ effects) * np.eye(df)
        robust, df_residual = float(effects @ np.linalg.solve(meat, effects)) / df, line.df - df
        sizes = np.abs(left) / np.sqrt(remainder)
        if not line.sample.fit.family and (spread := measure_spread(line, sizes=sizes)).p_value < 0.01:
            # A curve can pass through the few rows with the most scatter, and so hide that scatter from HC3.
            scores = directions * spread.at(line.sample)[line.keep] * sizes.mean() * _MEAN_TO_SD
            robust = min(robust, float(effects @ np.linalg.solve(scores @ scores.T, effects)) / df)
        dependence = self.dependence
        if dependence is not None and dependence.grouping is not None:
            effect = float(dependence.design_effects((effects @ directions)[None], left)[0])
            if effect > 1.5:
                df_residual = max(1, min(df_residual, dependence.grouping.size - df - 1))
            f, robust = f / effect, robust / effect
        # HC3 is only a guard, and among few rows a timid one.
        return max(f_p_value(f, df, df_residual), f_p_value(robust, df, df_residual) / (1 + 150 / line.df))


def find_curve(whole: Line, dependence: Dependence) -> Curve | None:
    """The best shape for which there is evidence, both with the suspect rows and in the line without them."""
    clean = dependence.line
    shapes, tried = candidate_shapes(clean)
    if not shapes or not clean.settled or clean.exact:
        return None
    # Half of the allowance for false alarms goes to the curves in single predictors, with their several sizes.
    others = sum(shape.kind != "curve" for shape in shapes)
    bars = [
        EVIDENCE / (others if s.kind != "curve" else 2 * (tried - others)) / (1 + (0 < others < tried)) for s in shapes
    ]
    plain = _Tester(clean, dependence)
    found = [curve for shape, bar in zip(shapes, bars, strict=True) for curve in plain.tests(shape, bar)]
    if not found and len(clean.keep) < len(whole.keep):
        # The ends of a curve look like outliers, and without them it is fainter.
        everyone = _Tester(whole, None)
        strong = [curve for shape, bar in zip(shapes, bars, strict=True) for curve in everyone.tests(shape, bar)]
        strong = sorted(strong, key=lambda curve: -round(curve.merit(len(whole.keep)), 6))[:2]
        bar = 0.01 if dependence.grouping is None else EVIDENCE
        found = [curve for curve in strong if any(plain.tests(curve.shape._replace(widths=(curve.width,)), bar))]
    count = len(clean.keep)
    if found and dependence.serial is not None:
        found = [curve for curve in found if _is_no_drift(curve, clean, dependence.serial.correlation, min(bars))]
    if dependence.serial is not None and (sharp := _sharp_break(plain, found)):
        return sharp
    if not found:
        return None
    best = max(found, key=lambda curve: round(curve.merit(count), 6))
    if dependence.serial is not None and _course(best, clean) == "trending":
        return best
    # The other checks need the whole curve gone, so a richer size is taken on weaker evidence.
    for richer in plain.tests(best.shape, 1.0):
        added, df = richer.df - best.df, clean.df - richer.df
        f = (richer.share - best.share) / max(added, 1) / max((1 - richer.share) / df, 1e-14)
        if added > 0 and f > 1 and f_p_value(f, added, df) < 0.01:
            best = richer
    return best


def _sharp_break(tester: _Tester, rivals: list[Curve]) -> Curve | None:
    """A break that fits better than serial correlation and the smooth ``rivals`` do, and leaves no correlation."""
    line, count = tester.line, len(tester.line.keep)
    found = [curve for shape in break_shapes(line) for curve in tester.tests(shape, EVIDENCE / count)]
    best = max(found, key=lambda curve: round(curve.share, 9), default=None)
    correlation = min(0.99, abs(float(lag_correlation(line.e, line.pairs))))
    bar = max([_serial_merit(correlation, count), *(rival.merit(count) for rival in rivals)])
    # Its place is one more parameter.
    if best is None or best.merit(count) - math.log(count) < bar:
        return None
    extra = best.columns / np.linalg.norm(line.roots)
    added = Line(line.sample, line.keep, extra if line.extra is None else np.vstack([line.extra, extra]))
    return best if added.exact or serial_correlation(added).p_value > 4 * EVIDENCE else None


def _serial_merit(correlation: float, count: int) -> float:
    return -count * math.log(1 - correlation**2) - math.log(count)


def _course(curve: Curve, line: Line) -> Literal["sorted", "trending", "other"]:
    """How a curve's predictor runs along the rows: as in a file sorted by it, or as a series with a trend."""
    if curve.shape.kind == "curve":
        x = line.sample.values(curve.shape.variables[0])[line.keep]
    else:
        x = line.linear[line.keep]
    steps = np.diff(x)
    if steps.min() >= 0 or steps.max() <= 0:
        # Even steps may as well be those of time, and an outcome that never turns back is a series too.
        rises = np.diff(line.sample.y[line.keep])
        uneven = steps.std() > 0.7 * abs(steps.mean()) and rises.min() < 0 < rises.max()
        if uneven and line.sample.fit.spec.order is None:
            return "sorted"
        return "trending" if steps.std() > 0.3 * abs(steps.mean()) else "other"
    return "trending" if abs(np.corrcoef(x, line.keep)[0, 1]) > 0.9 else "other"


def _is_no_drift(curve: Curve, line: Line, correlation: float, bar: float) -> bool:
    """A series wanders in curves of its own. A true one fits better than that, or shows in the innovations."""
    course, count = _course(curve, line), len(line.keep)
    if course == "trending" and curve.df > 2 and curve.share < 0.99:
        return False
    if course == "sorted" or curve.merit(count) > _serial_merit(correlation, count):
        return True
    return any(_Tester(line, None, correlation).tests(curve.shape._replace(widths=(curve.width,)), bar))
