"""The path of a lasso or ridge: each coefficient along the penalty, and the error that chose the penalty."""

import re
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from linewise.core.advice import Change
from linewise.core.arrays import Floats
from linewise.core.errors import OptionError
from linewise.core.numbers import number
from linewise.core.words import listed
from linewise.describe.kinds.shrinkage import CoefficientPath, coefficient_path, slopes_per_deviation
from linewise.estimators.shrinkage.record import Tuning, shrinkage_of
from linewise.narrative.phrases.labels import term_labels
from linewise.plots.panels import Panel, Sheet
from linewise.plots.style import BLUE, COLOURS, DASHED, FAINT, INK, add_legend, name_axes
from linewise.plots.subject import Subject
from linewise.plots.ticks import number_ticks

_SIZE = (3.25, 3.5)
# The patterns tell the named lines apart without their colours.
_PATTERNS = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (7, 2)))


@dataclass(frozen=True)
class _Coefficients:
    """``named`` has the labels of the slopes that are drawn in colour."""

    path: CoefficientPath
    penalty: float
    named: dict[int, str]
    scale: str

    def __call__(self, ax: Axes) -> None:
        penalties, slopes = self.path
        others = np.delete(slopes, list(self.named), axis=1)
        ax.plot(penalties, others[:, others.any(axis=0)], color=FAINT, linewidth=0.7)
        keys = {
            name: ax.plot(penalties, slopes[:, at], color=colour, linestyle=pattern, linewidth=1.5)[0]
            for (at, name), colour, pattern in zip(self.named.items(), COLOURS, _PATTERNS, strict=False)
        }
        ax.axhline(0, color=INK, linewidth=0.7)
        _frame(ax, self.penalty, f"{self.scale} per SD")
        add_legend(ax, keys, most_columns=3)

    @property
    def alt(self) -> str:
        return (
            f"Each coefficient per standard deviation against the penalty. At the model's, {number(self.penalty, 3)}, "
            f"the lines drawn in colour are {listed(self.named.values())}."
        )


@dataclass(frozen=True)
class _Losses:
    """The held-out error, as its root where ``is_squared``."""

    tuning: Tuning
    is_squared: bool

    @property
    def measure(self) -> str:
        return "RMSE" if self.is_squared else "log loss"

    def _shown(self, losses: Floats) -> Floats:
        return np.sqrt(np.maximum(losses, 0)) if self.is_squared else losses

    def __call__(self, ax: Axes) -> None:
        tuning = self.tuning
        low, losses, high = (self._shown(tuning.losses + side * tuning.errors) for side in (-1, 0, 1))
        ax.fill_between(tuning.penalties, low, high, color=BLUE, alpha=0.22, linewidth=0)
        ax.plot(tuning.penalties, losses, color=BLUE, linewidth=1.5)
        # An overfitted end can be so far up that it would flatten the rest.
        ax.set_ylim(top=min(ax.get_ylim()[1], 3 * high[0] - 2 * low.min()))
        _frame(ax, float(tuning.penalties[tuning.best]), f"Held-out {self.measure}")

    @property
    def alt(self) -> str:
        least = number(self._shown(self.tuning.losses)[self.tuning.best], 3)
        return f"The held-out {self.measure} against the penalty. Its least is {least}, at the model's penalty."


def path_sheet(subject: Subject) -> Sheet:
    """The coefficients, and where the penalty was tuned, the cross-validation. A saved model has only the second."""
    fit = subject.result.fit
    if "shrinkage" not in fit.features:
        raise OptionError(
            f"A path follows coefficients along a penalty, and {fit.vocabulary.model} has none.",
            [Change("fit the lasso", {"method": "lasso"})],
        )
    shrinkage = shrinkage_of(fit)
    drawings: list[_Coefficients | _Losses] = []
    sentences = []
    if fit.dataset is not None or shrinkage.tuning is None:
        drawings.append(_coefficients(subject, shrinkage.penalty))
        sentences.append(
            "Each coefficient, per standard deviation (SD) of its column, as the penalty falls. The largest at the "
            "model's penalty are named."
        )
    if shrinkage.tuning is not None:
        drawings.append(losses := _Losses(shrinkage.tuning, fit.outcome == "numeric"))
        sentences.append(
            f"The {losses.measure} on rows held out ({shrinkage.tuning.description}), with a band for how much the "
            "folds differ."
        )
    sentences.append("The dashed line is the model's penalty.")
    return Sheet([Panel(drawing, drawing.alt, _SIZE) for drawing in drawings], " ".join(sentences))


def _coefficients(subject: Subject, penalty: float) -> _Coefficients:
    result, fit = subject.result, subject.result.fit
    path, labels = coefficient_path(result), term_labels(result, subject.names)
    own, names = (values[fit.first_slope :] for values in (slopes_per_deviation(result), fit.coefficient_names))
    # Those that are zero here follow in the order in which they enter.
    order = np.lexsort((-np.count_nonzero(path.slopes, axis=0), -np.abs(own)))[: len(COLOURS)]
    # A key has no room for a level's baseline.
    named = {int(at): re.sub(r" \(vs [^()]*\)", "", labels[names[at]]) for at in order}
    return _Coefficients(path, penalty, named, "Coefficient" if fit.outcome == "numeric" else "Log odds")


def _frame(ax: Axes, penalty: float, up: str) -> None:
    ax.axvline(penalty, color=INK, linewidth=0.9, linestyle=DASHED)
    ax.set_xscale("log")
    ax.invert_xaxis()
    number_ticks(ax.xaxis, True)
    name_axes(ax, "Penalty λ, falling on a log scale", up)
