"""What all checks share about a fit. The order of its steps keeps one fault from being taken for another.

Suspect rows are set aside first. A curve counts only if it shows without them, and without a row that steers. It is
then added, the suspects are sought again, those that are only a long tail are taken back, and dependence and spread
are judged on the result.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from linewise.checks.evidence import Evidence, untestable
from linewise.checks.patterns.curves import Curve, find_curve, sole_support
from linewise.checks.patterns.dependence import Dependence, Structure
from linewise.checks.patterns.shapes import has_middle, is_basis
from linewise.checks.patterns.spread import Spread, measure_spread
from linewise.checks.patterns.suspects import set_aside, without_suspects
from linewise.checks.patterns.tails import Tail, find_tail
from linewise.checks.thresholds import FEW_STRAYS, HINT, STRAY_SHARE, SWAMPED_SHARE, TOO_NARROW, TOO_WIDE
from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.errors import LinewiseError
from linewise.core.lazy import lazy
from linewise.formula.syntax import Node, columns_in
from linewise.formula.terms import Term
from linewise.inference.diagnostics.comparison import (
    Move,
    aligned,
    has_classical_errors,
    largest_move,
    rebased,
    refitted,
    without_rows,
)
from linewise.inference.diagnostics.refit import Refit
from linewise.inference.diagnostics.sample import Sample
from linewise.inference.distributions import chi_square_p_value
from linewise.inference.result import Result

_MOST_CURVES = 3


class Patterns(NamedTuple):
    """The missed ``curves``, a ``false_curve`` that outlying rows make, and far rows that are only a ``tail``."""

    curves: tuple[Curve, ...]
    false_curve: Curve | None
    dependence: Dependence
    tail: Tail | None


class Diagnosis:
    """A result under examination. ``unused`` limits which columns outside the model are read."""

    def __init__(self, result: Result, unused: Sequence[str] | None = None) -> None:
        self.result, self.spec, self.design = result, result.fit.spec, result.fit.design
        self.sample = Sample(result.fit, unused)
        self.traits, self.outcome = self.sample.traits, self.design.formula.outcome
        self._refits: dict[str, Result | None] = {}

    @lazy
    def whole(self) -> Refit:
        """The model as it was given, on all usable rows of the sample."""
        return Refit(self.sample, self.sample.usable)

    @lazy
    def structure(self) -> Structure:
        """Groups, time and sorting, as the columns show them."""
        return Structure(self.whole)

    @property
    def is_count_table(self) -> bool:
        """Whether the rows are the cells of a table of counts, none of which can be a stray."""
        return self.structure.is_table and self.traits.is_count

    @lazy
    def patterns(self) -> Patterns:
        """What the residuals show."""
        whole, curves, false_curve = self.whole, list[Curve](), None
        dependence = self._dependence(whole)
        while len(curves) < _MOST_CURVES and (curve := find_curve(whole, dependence)):
            if (places := sole_support(curve, dependence.line)) is None:
                curves, whole = [*curves, curve], whole.beside(curve.columns)
                dependence = self._dependence(whole, dependence.line.keep)
            elif curves or false_curve or self.is_count_table:
                break
            else:
                false_curve, whole = curve, whole.on(np.setdiff1d(whole.keep, places))
                dependence = self._dependence(whole)
        tail = find_tail(whole, dependence.line, self.structure.groupings)
        if false_curve and tail and tail.cause == "outcome":
            # The rows that made the curve may be as ordinary on that scale.
            tail = find_tail(self.whole, dependence.line, self.structure.groupings) or tail
        # Among related rows a tail may be one group or one spell, which must not pass for a trend in the spread.
        if tail is not None and (tail.cause == "pile" or not (dependence.groups or dependence.drift)):
            dependence = Dependence(whole.on(np.union1d(dependence.line.keep, tail.places)), self.structure)
            # The tail of a skewed outcome is where its curve shows.
            if tail.cause == "outcome" and not curves and (curve := find_curve(dependence.line, dependence)):
                curves, dependence = [curve], Dependence(dependence.line.beside(curve.columns), self.structure)
        return Patterns(tuple(curves), false_curve, dependence, tail)

    def _dependence(self, whole: Refit, start: Ints | None = None) -> Dependence:
        return Dependence(whole if self.is_count_table else without_suspects(whole, start), self.structure)

    @property
    def dependence(self) -> Dependence:
        """How the rows of :attr:`clean` are related."""
        return self.patterns.dependence

    @property
    def clean(self) -> Refit:
        """The model with its curves, and without the suspect rows."""
        return self.dependence.line

    @lazy
    def straight(self) -> Refit:
        """The model as it was given, without the suspect rows."""
        return self.whole.on(self.clean.keep) if self.patterns.curves else self.clean

    @lazy
    def suspects(self) -> Ints:
        """The places in the sample of the rows that were set aside."""
        return set_aside(self.whole, self.clean)

    def are_few(self, count: int) -> bool:
        """Whether so many rows, with those that are left out already, can all be mistakes."""
        return count + len(self.spec.exclude) <= max(FEW_STRAYS, STRAY_SHARE * self.sample.count)

    @lazy
    def swamped(self) -> bool:
        """Whether a missed curve leaves too little scatter to judge anything else by."""
        return self.clean.deviance < SWAMPED_SHARE * self.straight.deviance

    @property
    def no_scatter(self) -> Evidence | None:
        """Why the clean residuals say nothing of the errors, if they do not."""
        return untestable("swamped") if self.swamped else untestable("exact_but_outliers") if self.clean.exact else None

    @lazy
    def spread(self) -> Spread:
        """The clearest trend in the size of the clean residuals, allowing for related rows."""
        return measure_spread(self.clean, self.dependence.design_effects)

    @lazy
    def pearson(self) -> tuple[float, float]:
        """Pearson's dispersion with each row weighted by its precision, and the df of a chi-square that matches it."""
        line = self.straight if self.is_count_table else self.clean
        # Far rows that are too many to be mistakes are part of the scatter.
        line = line if self.are_few(len(self.suspects)) else self.whole
        # The variance of a squared Pearson residual grows as the expected events grow few.
        precision = 1 / (2 + 1 / line.roots**2)
        if self.traits.is_yes_no:
            precision *= 1 - 1 / np.maximum(line.weights[line.keep], 1)
        weight = float(precision @ (1 - line.leverage))
        return float(precision @ line.e**2) / (weight or 1), 2 * weight

    @property
    def robust(self) -> dict[str, str]:
        """HC3 errors, or HC1 where the leverages of absorbed effects are not known exactly."""
        return {"se": "hc3" if self.result.fit.has_exact_leverage else "hc1"}

    def refit(self, options: Mapping[str, Any]) -> Result | None:
        """The full fit with other options, made once; None if it is refused."""
        if (key := repr(options)) not in self._refits:
            self._refits[key] = refitted(self.result, options)
        return self._refits[key]

    def with_errors(self, result: Result) -> "Diagnosis":
        """The same fit under other standard errors, which change nothing in the residuals."""
        other = copy.copy(self)
        other.result, other.spec, other._refits = result, result.fit.spec, {}
        return other

    def move(self, options: Mapping[str, Any], least_change: float = 0.0) -> Move | None:
        """The slope that moves most in the full fit with other options."""
        return None if (other := self.refit(options)) is None else largest_move(self.result, other, least_change)

    def leaving_out(self, rows: Iterable[int]) -> dict[str, list[int]]:
        """``exclude=``, with some more rows."""
        return {"exclude": sorted({*self.spec.exclude, *rows})}

    def move_without(self, rows: Sequence[int]) -> Move | None:
        """The slope that moves most in the full fit without some rows."""
        with suppress(LinewiseError):
            # A remedy may ask for the same refit.
            other = without_rows(self.result, rows) if self.design.constants else self.refit(self.leaving_out(rows))
            # A baseline that has lost its events leaves nothing to compare its factor's levels with.
            if other is not None and (self.traits.is_linear or not rebased(self.result, other)):
                return largest_move(self.result, other)
        return None

    def sample_move(self, other: Refit, least_change: float = 0.0, among: Mask | bool = True) -> Move:
        """The slope that moves most from :attr:`whole` to another refit, in the sample's standard errors."""
        slopes, changes = self.sample.slopes, other.slope_changes - self.whole.slope_changes
        errors = np.linalg.norm(self.whole.slope_weights, axis=1) * min(self.whole.dispersion, other.dispersion) ** 0.5
        is_material = np.abs(changes) >= least_change * np.abs(slopes.estimates)
        counts = other.estimable & other.converged & is_material & among
        shifts = np.where(counts, np.abs(changes), 0) / np.maximum(errors, 1e-300)
        at = int(shifts.round(6).argmax())
        before, after = float(slopes.estimates[at]), float(slopes.estimates[at] + changes[at])
        move = Move(int(slopes.places[at]), before, after, float(errors[at]), float(shifts[at]))
        return move._replace(approximate=not self.sample.complete)

    def in_right_errors(self, move: Move) -> Move:
        """A move, sized by the error that groups or overdispersion call for. In one too small, all looks decisive."""
        clean, is_slope = self.clean, self.sample.slopes.places == move.place
        dispersion, df = (1.0, 1.0) if self.traits.is_linear else self.pearson
        inflation = clean.dispersion if 2 * chi_square_p_value(dispersion * df, df) < HINT else 1.0
        if self.dependence.groups:
            effect = float(self.dependence.design_effects(clean.slope_weights[is_slope], clean.e).max(initial=1))
            # A slight design effect leaves independence minor, and then the present errors must stand.
            inflation *= effect if effect > TOO_WIDE**2 else 1
        if inflation < TOO_NARROW**2 or not has_classical_errors(self.result):
            return move
        return move._replace(shift=move.shift / inflation**0.5, crosses=False, is_discounted=True)

    def errors_under(self, options: Mapping[str, Any]) -> Floats:
        """The slopes' standard errors in the full fit with other options; NaN if it is refused."""
        other, places = self.refit(options), self.sample.slopes.places
        return np.full(len(places), np.nan) if other is None else aligned(self.result, other, "std_error")[places]

    def error_ratios(self, errors: Floats) -> Floats:
        """Other standard errors of the slopes over the present ones; 1 where either is undefined."""
        present = self.result.coefficients["std_error"][self.sample.slopes.places]
        return np.nan_to_num(errors / np.where(present > 0, present, np.nan), nan=1.0)

    def interval_evidence(self, cause: str, ratios: Floats, sizes: Mapping[str, float], **parts: Any) -> Evidence:
        """Evidence about the interval that is most too narrow; or most too wide, if only that is harmful."""
        ratios = np.maximum(ratios, 1e-6).round(9)
        is_wide = ratios.max() < TOO_NARROW and 1 / ratios.min() >= TOO_WIDE
        size = {"too_wide": 1 / float(ratios.min())} if is_wide else {"too_narrow": float(ratios.max())}
        slope = int(self.sample.slopes.places[ratios.argmin() if is_wide else ratios.argmax()])
        return Evidence(cause, {**sizes, **size}, slope=slope, **parts)

    def is_step(self, variable: Node) -> bool:
        """Whether a variable is a factor or has two values only, as the side of a cutoff has."""
        return variable in self.design.levels or not (is_basis(variable) or has_middle(self.sample.values(variable)))

    def term_of(self, place: int) -> Term:
        """The term that a coefficient belongs to; an empty one for the intercept."""
        return next((plan.term for plan in self.design.plan.terms if place in plan.columns), ())

    def columns_of(self, place: int) -> tuple[str, ...]:
        """The data columns behind a coefficient."""
        return tuple(columns_in(*self.term_of(place)))
