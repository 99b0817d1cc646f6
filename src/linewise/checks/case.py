"""What all checks share about a fit. The order of its parts keeps one fault from being taken for another.

Suspect rows are set aside first. A curve counts only if it shows without them. It is then added, the suspects are
sought again, those that are only a skewed tail are taken back, and dependence and spread are judged on the result.
"""

from collections.abc import Sequence

import numpy as np

from linewise.checks.curves import Curve, find_curve
from linewise.checks.dependence import Dependence
from linewise.checks.groups import GroupEffect, Grouping, unused_groupings
from linewise.checks.line import Line
from linewise.checks.mixing import mixed_groups
from linewise.checks.sample import Drawn
from linewise.checks.spread import Spread, drivers, measure_spread, residual_sizes
from linewise.checks.suspects import without_suspects
from linewise.checks.tails import Tail, find_tail
from linewise.core.arrays import Ints
from linewise.core.lazy import lazy
from linewise.inference.result import Result

MOST_CURVES = 3
# Where a curve leaves less than this share of the residual variance, what is left is mostly the curve's own error.
SWAMPED = 0.02


class Case:
    """A result under examination. ``unused`` limits which columns outside the model are read."""

    def __init__(self, result: Result, unused: Sequence[str] | None = None) -> None:
        self.result, self.fit, self.spec, self._unused = result, result.fit, result.fit.spec, unused

    @lazy
    def sample(self) -> Drawn:
        """The rows that are read."""
        return Drawn(self.fit, self._unused)

    @lazy
    def groupings(self) -> list[Grouping]:
        """The unused columns that form groups."""
        return unused_groupings(self.sample)

    @lazy
    def whole(self) -> Line:
        """The model as it was given, on all usable rows of the sample."""
        return Line(self.sample, self.sample.usable)

    @lazy
    def _resolved(self) -> tuple[list[Curve], Dependence, Tail | None]:
        whole, curves = self.whole, list[Curve]()
        dependence = Dependence(without_suspects(whole), self.groupings)
        while len(curves) < MOST_CURVES and (curve := find_curve(whole, dependence)):
            curves.append(curve)
            extra = np.vstack([curve.columns for curve in curves])
            whole = Line(self.sample, whole.keep, extra / np.linalg.norm(whole.roots))
            dependence = Dependence(without_suspects(whole, dependence.line.keep), self.groupings)
        tail = find_tail(whole, dependence.line)
        # Among related rows a tail may be one group or one spell, which must not pass for a trend in the spread.
        if tail is not None and dependence.identifier is None and dependence.serial is None:
            keep = np.sort(np.concatenate([dependence.line.keep, tail.places]))
            dependence = Dependence(Line(self.sample, keep, whole.extra), self.groupings)
        return curves, dependence, tail

    @property
    def curves(self) -> list[Curve]:
        """The shapes that the model misses, the clearest first."""
        return self._resolved[0]

    @property
    def dependence(self) -> Dependence:
        """How the rows of :attr:`clean` are related."""
        return self._resolved[1]

    @property
    def tail(self) -> Tail | None:
        """The far rows that skew or a noisy group accounts for."""
        return self._resolved[2]

    @property
    def skewed(self) -> bool:
        """Whether far rows have shown that the outcome belongs on a logarithmic scale."""
        return self.tail is not None and self.tail.cause == "outcome"

    @property
    def clean(self) -> Line:
        """The model with its curves, and without the suspect rows."""
        return self.dependence.line

    @lazy
    def mixed(self) -> GroupEffect | None:
        """The unused factor that the curves come from, if one does."""
        return mixed_groups(self.whole, self.curves, self.groupings)

    @property
    def omitted(self) -> GroupEffect | None:
        """An unused factor that explains the residuals, or would if a curve had not taken its place."""
        return self.mixed or self.dependence.omitted

    @lazy
    def straight(self) -> Line:
        """The model as it was given, without the suspect rows."""
        return Line(self.sample, self.clean.keep) if self.curves else self.clean

    @lazy
    def suspects(self) -> Ints:
        """The places in the sample of the rows that were set aside."""
        return np.setdiff1d(self.whole.keep, self.clean.keep, assume_unique=True)

    @lazy
    def no_scatter(self) -> str | None:
        """Why the clean residuals say nothing of the errors, if they do not."""
        if self.swamped:
            return (
                "The missed curve is nearly all of the residuals, so this cannot be judged until the model follows it."
            )
        return (
            "Apart from the outliers the fit is exact, so there is no scatter to judge." if self.clean.exact else None
        )

    @lazy
    def swamped(self) -> bool:
        """Whether a missed curve leaves too little scatter to judge anything else by."""
        return bool(self.curves) and self.clean.misfit < SWAMPED * self.straight.misfit

    @lazy
    def spread(self) -> Spread:
        """The clearest trend in the size of the clean residuals, allowing for related rows."""
        if self.dependence.grouping is None and self.dependence.serial is None:
            return measure_spread(self.clean)
        columns, sizes = drivers(self.sample).take(self.clean.keep, axis=1), residual_sizes(self.clean)
        centred = columns - columns.mean(axis=1, keepdims=True)
        return measure_spread(self.clean, self.dependence.design_effects(centred, sizes - sizes.mean()))
