"""Test the shapes that a model may have missed, allowing for unequal variance and related rows."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from linewise.checks.patterns.dependence import Dependence
from linewise.checks.patterns.shapes import Shape, best_step, candidate_shapes
from linewise.checks.patterns.spread import measure_spread
from linewise.checks.patterns.suspects import are_replicates, cutoff, is_remote_group, set_aside
from linewise.checks.thresholds import (
    EVIDENCE,
    FEW_DF,
    HINT,
    LARGE_COOK,
    MOST_SUSPECTS,
    NAMELESS_MERIT,
    SUSPECT_CHANCE,
    TIMID_DF,
    TOO_WIDE,
)
from linewise.core.arrays import Floats, Ints, Mask
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.refit import Refit, new_directions
from linewise.inference.distributions import f_p_value

_MEAN_TO_SD = math.sqrt(math.pi / 2)


class Curve(NamedTuple):
    """A shape at one of its sizes, which adds orthonormal ``directions`` (df, rows) with these ``effects``.

    It takes ``share`` of the squared residuals. ``merit`` is the gain in Schwarz's criterion.
    """

    shape: Shape
    columns: Floats
    directions: Floats
    effects: Floats
    share: float
    merit: float
    f: float


def suggested(line: Refit, shape: Shape, bar: float) -> Iterator[Curve]:
    """Each size of the shape whose classical p-value is below the ``bar``."""
    total, count, columns = float(line.e @ line.e), len(line.e), line.weighted(shape.columns[: shape.widths[-1]])
    columns /= np.maximum(np.sqrt(np.einsum("ij,ij->i", columns, columns)), 1e-300)[:, None]
    along = columns @ line.q.T
    products, scores = columns @ columns.T - along @ along.T, columns @ line.e
    for width in shape.widths:
        transform = new_directions(products[:width, :width])
        df, effects = len(transform), transform @ scores[:width]
        if not 0 < df < line.df - 1:
            continue
        gain = min(float(effects @ effects), total)
        scatter = max((total - gain) / (line.df - df), 1e-14 * total, 1e-300 if line.traits.is_linear else 1)
        if f_p_value(gain / df / scatter, df, line.df - df) < bar:
            directions = transform @ (columns[:width] - along[:width] @ line.q)
            merit = round(-count * math.log(max(1 - gain / total, 1e-12)) - df * math.log(count), 6)
            yield Curve(shape, shape.columns[:width], directions, effects, gain / total, merit, gain / df / scatter)


def holds(line: Refit, curve: Curve, bar: float, dependence: Dependence | None = None) -> bool:
    """Whether the classical and the HC3 p-value are below the ``bar``, after the design effect of related rows."""
    directions, effects, df = curve.directions, curve.effects, len(curve.effects)
    left, remainder = line.e - effects @ directions, np.maximum(1 - line.leverage - np.square(directions).sum(0), 1e-3)
    standardized, scales, df_residual = left / np.sqrt(remainder), [left / remainder], line.df - df
    if line.traits.is_linear and (spread := measure_spread(line, e=standardized)).p_value < 2 * EVIDENCE:
        # A curve can pass through the few rows with the most scatter, and so hide that scatter from HC3.
        scales.append(spread.at(line.sample)[line.keep] * np.abs(standardized).mean() * _MEAN_TO_SD)
    floor = 1e-14 * float(effects @ effects) * np.eye(df)
    meats = [(directions * scale**2) @ directions.T + floor for scale in scales]
    robust, effect = min(float(effects @ np.linalg.solve(meat, effects)) for meat in meats) / df, 1.0
    grouping = dependence and dependence.grouping
    # A curve along the groups' own number is those groups.
    if dependence and not (grouping and grouping.columns == tuple(columns_in(*curve.shape.variables))):
        after, before = (float(dependence.design_effects((effects @ directions)[None], e)[0]) for e in (left, line.e))
        # A curve takes up part of the groups' differences, and of a drift in time that it does not remove.
        is_drifting = dependence.structure.timeline.timed and after > TOO_WIDE
        effect = max(after, before) if grouping or is_drifting else after
        if grouping and effect > TOO_WIDE:
            df_residual = max(1, min(df_residual, grouping.size - df - 2))
            # Where a curve leaves the groups hardly any differences, those that it leaves are its error.
            effect = min(effect, after * grouping.size / df_residual)
    classical, robust = (f_p_value(f / effect, df, df_residual) for f in (curve.f, robust))
    # HC3 is only a guard, and among few rows a timid one.
    return max(classical, robust / (1 + TIMID_DF / line.df)) < bar


def passing(line: Refit, shape: Shape, bar: float, dependence: Dependence | None = None) -> list[Curve]:
    """Each size of the shape for which there is evidence."""
    return [curve for curve in suggested(line, shape, bar) if holds(line, curve, bar, dependence)]


def find_curve(whole: Refit, dependence: Dependence) -> Curve | None:
    """The best shape for which there is evidence in the refit without the suspect rows."""
    clean, suspects = dependence.line, set_aside(whole, dependence.line)
    shapes, bars = candidate_shapes(clean) if clean.converged and not clean.exact else ([], [])

    def ranked(line: Refit, related: Dependence | None) -> Iterator[Curve]:
        found = [(curve, bar) for shape, bar in zip(shapes, bars, strict=True) for curve in suggested(line, shape, bar)]
        return (c for c, bar in sorted(found, key=lambda pair: _preference(pair[0])) if holds(line, c, bar, related))

    best = next(ranked(clean, dependence), None)
    if best is None and len(suspects) and not is_remote_group(clean, suspects):
        # The ends of a curve look like outliers, and without them it is fainter.
        faint = (passing(clean, curve.shape, 2 * EVIDENCE, dependence) for curve in islice(ranked(whole, None), 2))
        best = next((curves[0] for curves in faint if curves), None)
    elif best is None and clean.df < FEW_DF and (far := np.abs(clean.deleted_residuals())).max() > cutoff(clean, HINT):
        # Among few rows, a doubtful one and a curve can hide each other. Which is left out is one more choice.
        clean, bars = clean.on(clean.keep[clean.keep != far.argmax()]), [bar / len(far) for bar in bars]
        dependence = Dependence(clean, dependence.structure)
        best = next(ranked(clean, dependence), None)
    if best is None:
        return None
    if best.shape.kind == "curve" and (step := best_step(clean, best.shape.variables[0])):
        best = min([best, *passing(clean, step, EVIDENCE / len(clean.keep), dependence)], key=_preference)
    # The other checks need the whole curve gone, so a richer size is taken on weaker evidence.
    for richer in suggested(clean, best.shape, 1.0):
        added, df = max(len(richer.effects) - len(best.effects), 1), clean.df - len(richer.effects)
        f = (richer.share - best.share) / added / max((1 - richer.share) / df, 1e-14)
        best = richer if f_p_value(max(f, 0), added, df) < 2 * EVIDENCE else best
    return best


def _preference(curve: Curve) -> float:
    """The best first. A named predictor is preferred to the fit as a whole, and a step pays for its place."""
    if curve.shape.kind == "fit":
        return 2 - NAMELESS_MERIT * curve.merit
    return (2 * math.log(curve.columns.shape[1]) if curve.shape.kind == "step" else 0) - curve.merit


def sole_support(curve: Curve, clean: Refit) -> Ints | None:
    """The places in the sample of the rows that make a curve by themselves.

    Without a row that has a large Cook's distance the evidence must still be clear, and without a remote group a hint.
    """
    cooks = clean.standardized**2 * clean.leverage / (1 - clean.leverage) / max(len(clean.keep) - clean.df, 1)
    # A row that is no farther from the line than chance would put one cannot be all the evidence.
    is_far = np.abs(clean.deleted_residuals()[clean.keep]) > cutoff(clean, SUSPECT_CHANCE)
    tried = [(clean.keep[is_far & (cooks >= max(cooks.max(), LARGE_COOK))], EVIDENCE / 2)]
    if curve.shape.kind in ("curve", "step"):
        tried.append((clean.keep[_beyond_gap(clean.sample.values(curve.shape.variables[0])[clean.keep])], HINT))
    for places, bar in (pair for pair in tried if not are_replicates(clean, pair[0]).all()):
        others = clean.on(np.setdiff1d(clean.keep, places, assume_unique=True))
        richer = others.beside(curve.columns)
        if richer is not others and others.p_value_of(richer) > bar:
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
