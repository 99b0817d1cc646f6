"""``calibrate``: a standard curve, and unknowns read from it."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Generic, Unpack

import numpy as np

from linewise.api import deferred
from linewise.api.keywords import FitKeywords
from linewise.api.model import Model
from linewise.api.public_call import public
from linewise.api.short_document import ShortDocument, line_sheet
from linewise.core.advice import Dialect, Notice
from linewise.core.document import Document
from linewise.core.lazy import lazy
from linewise.core.options import column_name
from linewise.core.spec import make_spec
from linewise.core.tables import Flavour, FrameT, Table, plain, records
from linewise.documents.laboratory.calibration import Calibrated
from linewise.documents.sections.printout import Figures
from linewise.inference.estimates import JointTest
from linewise.inference.laboratory.calibration import inverse, standard_columns
from linewise.inference.laboratory.parallel import parallelism
from linewise.inference.laboratory.standard_curve import StandardCurve
from linewise.inference.result import Result, estimate
from linewise.narrative.laboratory.standard_curve import curve_cautions

if TYPE_CHECKING:
    from linewise.plots.panels import Sheet


class Calibration(ShortDocument, Generic[FrameT]):
    """A standard curve with what was read from it, from :func:`calibrate`.

    ``model`` is the fit. With ``by`` it has a curve for each group, each table starts with the group as ``curve``, and
    ``parallel`` is the F test that the curves are parallel.
    """

    def __init__(self, calibrated: Calibrated, flavour: Flavour[FrameT]) -> None:
        super().__init__(calibrated.result.given)
        self._calibrated, self._flavour = calibrated, flavour
        self._shown = calibrated.parallel.joint if calibrated.parallel else calibrated.result
        self.model = Model(self._shown, flavour)
        self.parallel = calibrated.parallel and calibrated.parallel.test

    @property
    def unknowns(self) -> FrameT:
        """``y, x, ci_low, ci_high, extrapolated, flag``, as from :meth:`Model.inverse`."""
        return self._flavour.frame(self._tables["inverse"])

    @property
    def recovery(self) -> FrameT:
        """``row, x, y, back_calculated, recovery``, as from :meth:`Model.recovery`."""
        return self._flavour.frame(self._tables["recovery"])

    @property
    def limits(self) -> FrameT:
        """``rule, detection, quantification, sigma, slope``: from the residuals, and from any blanks."""
        return self._flavour.frame(self._tables["limits"])

    @property
    def weightings(self) -> FrameT:
        """``weights, mean_error, worst_error, passing, log_likelihood``, with errors in percent."""
        return self._flavour.frame(self._tables["weightings"])

    @property
    def notices(self) -> list[Notice]:
        """What was dropped or assumed, and any wrong shape or weighting, whose ``ways`` keep the curve invertible."""
        curves = self._calibrated.curves.values()
        return [*self._shown.notices, *(notice for curve in curves for notice in curve_cautions(curve))]

    def to_dict(self, dialect: Dialect = "python") -> dict[str, Any]:
        """The model and the tables as plain values."""
        parallel, test = self._calibrated.parallel, next(iter(self._calibrated.curves.values())).lack_of_fit
        ratios = {name: getattr(parallel, name, None) for name in ("slopes", "potencies")}
        return {
            **self.model.to_dict(dialect),
            **{name: records(table) for name, table in self._tables.items()},
            "lack_of_fit": plain(test._asdict()) if isinstance(test, JointTest) and not parallel else None,
            "parallel": parallel and plain(parallel.test._asdict()) | {k: t and records(t) for k, t in ratios.items()},
            "notices": [notice.spell(dialect) for notice in self.notices],
        }

    def illustrated(self, dialect: Dialect, figures: Figures) -> Document:
        return self._calibrated.document(dialect, figures)

    def sheets(self) -> Mapping[str, Callable[[], "Sheet"]]:
        curve, *others = self._calibrated.curves.values()
        made = {"curve": lambda: line_sheet(self._shown)}
        return made if others else {**made, "recovery": lambda: deferred.recovery_sheet(curve)}

    @lazy
    def _tables(self) -> dict[str, Table]:
        parts = {
            group: {
                "inverse": self._calibrated.unknowns[group],
                "recovery": curve.standards,
                "limits": curve.limits_table,
                "weightings": curve.weightings_table,
            }
            for group, curve in self._calibrated.curves.items()
        }
        if self._calibrated.parallel is None:
            return parts[""]
        return {
            name: _stacked({group: own[name] for group, own in parts.items()}) for name in next(iter(parts.values()))
        }


@public
def calibrate(
    formula: str,
    data: Any,
    y: Any = (),
    *,
    by: str | None = None,
    replicates: int = 1,
    weight: float | None = None,
    **options: Unpack[FitKeywords],
) -> Calibration:
    """Fit a standard curve, judge it, and read unknowns from it.

    Parameters
    ----------
    y, replicates, weight
        The readings to convert, as in :meth:`Model.inverse`.
    by
        A column that parts the standards into several curves, which are tested for being parallel.
    options
        Those of :func:`fit`, such as ``weights="1/x^2"``.

    Examples
    --------
    >>> standards = {"conc": [1, 2, 4, 8], "signal": [2.1, 3.9, 8.1, 15.9]}
    >>> lw.calibrate("signal ~ conc", standards, y=[0.3, 10, 20]).unknowns["flag"].to_list()
    ['below detection', 'ok', 'above range']
    """
    result = estimate(make_spec(formula, options), data)
    return calibration_of(result, result.fit.data().source.flavour, y, by, replicates, weight)


def calibration_of(
    result: Result, flavour: Flavour[FrameT], y: Any, by: str | None, replicates: int = 1, weight: float | None = None
) -> Calibration[FrameT]:
    """:func:`calibrate` for a curve that is fitted already."""
    standard_columns(result)
    parallel = None if by is None else parallelism(result, column_name("by", by))
    results = {"": result} if parallel is None else parallel.curves
    unknowns = {group: inverse(own, y, replicates, weight) for group, own in results.items()}
    curves = {group: StandardCurve(own) for group, own in results.items()}
    return Calibration(Calibrated(result, curves, unknowns, parallel), flavour)


def _stacked(tables: Mapping[str, Table]) -> Table:
    """Tables with the same columns, one below another, behind their keys as ``curve``."""
    first = next(iter(tables.values()))
    stacked: dict[str, Any] = {"curve": [key for key, table in tables.items() for _ in next(iter(table.values()))]}
    for name, values in first.items():
        parts = [table[name] for table in tables.values()]
        join = np.ma.concatenate if isinstance(values, np.ma.MaskedArray) else np.concatenate
        stacked[name] = [item for part in parts for item in part] if isinstance(values, list) else join(parts)
    return stacked
