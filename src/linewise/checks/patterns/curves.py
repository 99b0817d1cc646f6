"""Test the shapes that a model may have missed, allowing for unequal variance and related rows."""

import heapq
import math
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from linewise.checks.patterns.dependence import Dependence
from linewise.checks.patterns.shapes import Shape, best_step, candidate_shapes
from linewise.checks.patterns.spread import measure_spread
from linewise.checks.patterns.suspects import is_remote_group, set_aside
from linewise.checks.thresholds import EVIDENCE, HINT, LARGE_COOK, LEAST_DF, MOST_SUSPECTS, TIMID_DF, TOO_WIDE
from linewise.core.arrays import Floats, Ints, Mask
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.refit import Refit
from linewise.inference.distributions import f_p_value
from linewise.solver.projection import orthonormaliser

_MEAN_TO_SD = math.sqrt(math.pi / 2)


class Curve(NamedTuple):
    """A shape at one of its sizes, which adds ``df`` directions and takes ``share`` of the squared residuals.

    ``merit`` is the gain in Schwarz's criterion. ``holds`` makes the slower tests that allow for unequal variance and
    related rows.
    """

    shape: Shape
    df: int
    share: float
    merit: float
    holds: Callable[[], bool]

    @property
    def columns(self) -> Floats:
        """The columns to add."""
        return self.shape.columns[: self.shape.widths[0]]


class ShapeTests:
    """F tests of added columns. With ``whitened``, each row is taken less the part that its neighbour predicts."""

    def __init__(self, line: Refit, dependence: Dependence | None = None, whitened: bool = False) -> None:
        self.line, self.dependence, self.whitened = line, dependence, whitened
        self.q, self.e, self.leverage = line.q, line.e, line.leverage
        if whitened:
            columns, e = self._innovations(line.q), self._innovations(line.e)
            self.q = orthonormaliser(columns) @ columns
            self.e, self.leverage = e - (self.q @ e) @ self.q, np.square(self.q).sum(axis=0)

    def _innovations(self, values: Floats) -> Floats:
        """The Prais-Winsten transform."""
        assert self.dependence is not None
        pairs, correlation = self.dependence.pairs, self.dependence.drift
        result: Floats = values * math.sqrt(1 - correlation**2)
        result[..., pairs.later] = values[..., pairs.later] - correlation * values[..., pairs.earlier]
        return result

    def passing(self, shape: Shape, bar: float) -> Iterator[Curve]:
        """Each size of the shape whose p-value is below the ``bar``."""
        return (curve for curve in self.suggested(shape, bar) if curve.holds())

    def suggested(self, shape: Shape, bar: float) -> Iterator[Curve]:
        """Each size of the shape whose classical p-value is below the ``bar``."""
        line, total, count = self.line, float(self.e @ self.e), len(self.e)
        columns = line.weighted(shape.columns[: shape.widths[-1]])
        columns = self._innovations(columns) if self.whitened else columns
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
            f = gain / df / (scatter if line.traits.is_linear else max(scatter, 1))
            if f_p_value(f, df, line.df - df) >= bar:
                continue
            directions = transform @ (columns[:width] - along[:width] @ self.q)
            merit = -count * math.log(max(1 - gain / total, 1e-12)) - df * math.log(count)
            holds = cache(partial(self._holds, shape, f, directions, effects, bar))
            yield Curve(shape._replace(widths=(width,)), df, gain / total, round(merit, 6), holds)

    def _holds(self, shape: Shape, f: float, directions: Floats, effects: Floats, bar: float) -> bool:
        """Whether the classical and the HC3 p-value are below the ``bar``, after the design effect of any groups."""
        df, left, line = len(effects), self.e - effects @ directions, self.line
        remainder = np.maximum(1 - self.leverage - np.square(directions).sum(axis=0), 1e-3)
        sizes, df_residual = np.abs(left) / np.sqrt(remainder), line.df - df
        scales = [left / remainder]
        if line.traits.is_linear and (spread := measure_spread(line, sizes=sizes)).p_value < 2 * EVIDENCE:
            # A curve can pass through the few rows with the most scatter, and so hide that scatter from HC3.
            scales.append(spread.at(line.sample)[line.keep] * sizes.mean() * _MEAN_TO_SD)
        floor = 1e-14 * float(effects @ effects) * np.eye(df)
        meats = [(directions * scale**2) @ directions.T + floor for scale in scales]
        robust = min(float(effects @ np.linalg.solve(meat, effects)) for meat in meats) / df
        grouping = self.dependence and self.dependence.grouping
        # A curve along the groups' own number is those groups.
        if self.dependence and grouping and grouping.columns != tuple(columns_in(*shape.variables)):
            # A curve along a property of the groups takes up part of their differences.
            effect = max(
                float(self.dependence.design_effects((effects @ directions)[None], e)[0]) for e in (left, self.e)
            )
            f, robust = f / effect, robust / effect
            df_residual = max(1, min(df_residual, grouping.size - df - 1)) if effect > TOO_WIDE else df_residual
        # HC3 is only a guard, and among few rows a timid one.
        return max(f_p_value(f, df, df_residual), f_p_value(robust, df, df_residual) / (1 + TIMID_DF / line.df)) < bar


def find_curve(whole: Refit, dependence: Dependence) -> Curve | None:
    """The best shape for which there is evidence in the refit without the suspect rows."""
    clean = dependence.line
    shapes, tried = candidate_shapes(clean)
    if not shapes or not clean.converged or clean.exact:
        return None
    # Half of the allowance for false alarms goes to the curves in single predictors, with their several sizes.
    others = sum(shape.kind != "curve" for shape in shapes)
    allowance = EVIDENCE / 2 if 0 < others < tried else EVIDENCE
    bars = [allowance / (2 * (tried - others) if shape.kind == "curve" else others) for shape in shapes]

    def all_passing(tests: ShapeTests) -> Iterator[Curve]:
        curves = [curve for shape, bar in zip(shapes, bars, strict=True) for curve in tests.suggested(shape, bar)]
        return (curve for curve in sorted(curves, key=_preference) if curve.holds())

    plain, suspects = ShapeTests(clean, dependence), set_aside(whole, clean)
    rest = all_passing(plain)
    found = list(islice(rest, 1))
    if not found and len(suspects) and not is_remote_group(clean, suspects):
        # The ends of a curve look like outliers, and without them it is fainter.
        found = [c for c in islice(all_passing(ShapeTests(whole)), 2) if any(plain.passing(c.shape, 2 * EVIDENCE))]
    if found and found[0].shape.kind == "curve" and (step := best_step(clean, found[0].shape.variables[0])):
        found = sorted([*found, *plain.passing(step, EVIDENCE / len(clean.keep))], key=_preference)
    ranked = heapq.merge(found, rest, key=_preference)
    if (best := next((curve for curve in ranked if not _may_be_drift(curve, dependence, min(bars))), None)) is None:
        return None
    # The other checks need the whole curve gone, so a richer size is taken on weaker evidence.
    fuller = next((shape for shape in shapes if shape.columns is best.shape.columns), best.shape)
    for richer in () if dependence.drifts_along(best.columns) else plain.suggested(fuller, 1.0):
        added, df = richer.df - best.df, clean.df - richer.df
        f = (richer.share - best.share) / max(added, 1) / max((1 - richer.share) / df, 1e-14)
        if added > 0 and f > 1 and f_p_value(f, added, df) < 2 * EVIDENCE:
            best = richer
    return best


def _preference(curve: Curve) -> float:
    """The best first. A named predictor is preferred to the fit as a whole, and a step pays for its place."""
    if curve.shape.kind == "fit":
        return 2 + abs(curve.merit) / 5 - curve.merit
    return (2 * math.log(curve.columns.shape[1]) if curve.shape.kind == "step" else 0) - curve.merit


def _may_be_drift(curve: Curve, dependence: Dependence, bar: float) -> bool:
    """A series has curves by chance. A true one fits better than serial correlation, or shows in the innovations."""
    line, count = dependence.line, len(dependence.line.keep)
    if not dependence.drift or curve.merit > -count * math.log(1 - dependence.drift**2) - math.log(count):
        return False
    if curve.shape.kind in ("curve", "step") and not dependence.structure.timeline.timed:
        steps = np.diff(line.sample.values(curve.shape.variables[0]))
        if steps.min() >= 0 or steps.max() <= 0:
            return False
        # The sorting of a file makes neighbours alike too, and differences of such rows would lose a true curve.
        columns, df = line.weighted(curve.columns), line.df - curve.df
        effect = dependence.design_effects(columns - (columns @ line.q.T) @ line.q, line.e).max()
        if f_p_value(curve.share / curve.df / max((1 - curve.share) / df, 1e-14) / effect, curve.df, df) < bar:
            return False
    return not any(ShapeTests(line, dependence, whitened=True).passing(curve.shape, bar))


def sole_support(curve: Curve, clean: Refit) -> Ints | None:
    """The places in the sample of the rows that make a curve by themselves.

    Without a row that has a large Cook's distance the evidence must still be clear, and without a remote group a hint.
    """
    cooks = clean.standardized**2 * clean.leverage / (1 - clean.leverage) / max(len(clean.keep) - clean.df, 1)
    tried = []
    if cooks.max() >= LARGE_COOK:
        tried.append((clean.keep[[cooks.argmax()]], EVIDENCE / 2))
    if curve.shape.kind in ("curve", "step"):
        tried.append((clean.keep[_beyond_gap(clean.sample.values(curve.shape.variables[0])[clean.keep])], HINT))
    for places, bar in (pair for pair in tried if len(pair[0])):
        others = clean.on(np.setdiff1d(clean.keep, places, assume_unique=True))
        richer = others.adding(curve.columns)
        added, gain = others.df - richer.df, max(0.0, others.deviance - richer.deviance)
        if added and richer.df >= LEAST_DF and f_p_value(gain / added / richer.dispersion, added, richer.df) > bar:
            return places
    return None


def _beyond_gap(x: Floats) -> Mask:
    """The few rows on one side of the widest gap, if they lie close together and it is wide beside the others."""
    ordered = np.sort(x)
    at = int(np.diff(ordered).argmax())
    beyond = x > ordered[at] if 2 * at > len(x) else x <= ordered[at]
    gap = ordered[at + 1] - ordered[at]
    is_apart = beyond.mean() <= MOST_SUSPECTS and gap > max(x[~beyond].std(), np.ptp(x[beyond]))
    return np.asarray(beyond & is_apart)
