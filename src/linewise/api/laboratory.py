"""``agreement`` and ``calibrate``: a laboratory's two questions, each answered as one short document."""

import os
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Unpack

import numpy as np

from linewise.api import deferred
from linewise.api.display import Displayed
from linewise.api.keywords import FigureKeywords, FitKeywords, ReportFormat, strict, strict_methods
from linewise.api.model import Model
from linewise.core.advice import Dialect, Notice
from linewise.core.document import Document, Paragraph
from linewise.core.errors import LinewiseError, OptionError
from linewise.core.lazy import lazy
from linewise.core.options import choice, column_name, flag
from linewise.core.spec import FIT_OPTIONS, make_spec
from linewise.core.tables import Flavour, FrameT, Table, plain, records
from linewise.core.version import VERSION
from linewise.data.inputs import InputFiles, pinned
from linewise.describe.effects.method_comparison import line_differences, linearity_test
from linewise.design.binding import bind
from linewise.documents.laboratory.agreement import Figures, TwoMethodsCompared
from linewise.documents.laboratory.calibration import Calibrated
from linewise.documents.writers.formats import Download, download, write
from linewise.estimators.selection import estimator_for
from linewise.formula.syntax import Name, columns_in
from linewise.inference.estimates import JointTest
from linewise.inference.laboratory.agreement import agreed
from linewise.inference.laboratory.parallel import parallelism
from linewise.inference.laboratory.standard_curve import StandardCurve
from linewise.inference.prediction.calibration import inverse, readings_of, standard_columns
from linewise.inference.result import Result, estimate
from linewise.narrative.kinds.method_comparison import is_comparison
from linewise.narrative.laboratory.standard_curve import curve_cautions
from linewise.narrative.phrases.names import column_names
from linewise.passes.accounting import require_rows, row_notices
from linewise.passes.preparing import prepare

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from linewise.plots.panels import Sheet

# The options of a fit that say which pairs there are and what they are called. The others belong to a line.
OF_THE_PAIRS = ("cluster", "level", "exclude", "where", "labels", "units")


@strict_methods
class ShortDocument(Displayed):
    """A result that prints itself, draws its figures, and is written as a report."""

    def __init__(self, given: Any) -> None:
        self._inputs = InputFiles(given)

    @abstractmethod
    def illustrated(self, dialect: Dialect, figures: Figures) -> Document:
        """The document, with what ``figures`` gives for the name of each figure in its place."""

    @abstractmethod
    def sheets(self) -> Mapping[str, Callable[[], "Sheet"]]:
        """What makes each figure, by its name. The first is the usual one."""

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout."""
        return self.illustrated(dialect, lambda _: ())

    def plot(self, kind: str | None = None, **look: Unpack[FigureKeywords]) -> "Figure":
        """A matplotlib Figure: ``differences`` or ``line`` for two methods, ``curve`` or ``recovery`` for standards."""
        sheets = self.sheets()
        return deferred.compose(sheets[choice("kind", kind or next(iter(sheets)), sheets)](), **look)

    def report(self, path: str | os.PathLike[str], *, dialect: Dialect = "python") -> list[Path]:
        """Write the document with its figures as ``.html``, ``.docx``, ``.md`` or ``.tex``, and give the files."""
        return write(lambda images: self._report(images, dialect), path, self._inputs)

    def report_file(self, format: ReportFormat = "html", *, dialect: Dialect = "python") -> Download:
        """:meth:`report` in memory."""
        return download(lambda images: self._report(images, dialect), format)

    def _report(self, images: str, dialect: Dialect) -> Document:
        sheets = self.sheets()
        drawn = self.illustrated(dialect, lambda name: (deferred.gallery(name, sheets[name](), images),))
        return (*deferred.numbered(drawn), Paragraph(f"Made with linewise {VERSION}."))


@strict_methods
class Agreement(ShortDocument, Generic[FrameT]):
    """How two methods agree, from :func:`agreement`.

    ``bias``, ``sd``, ``lower`` and ``upper`` describe the ``n`` differences. ``model`` is the line, if there is one.
    """

    def __init__(self, compared: TwoMethodsCompared, flavour: Flavour[FrameT], given: Any) -> None:
        super().__init__(given)
        self._compared, self._flavour = compared, flavour
        self.n, self.sd = compared.found.count, compared.found.sd
        self.bias, self.lower, self.upper = plain(compared.found.table["estimate"])
        self.model = None if compared.line is None else Model(compared.line, flavour)

    @property
    def table(self) -> FrameT:
        """``statistic, estimate, std_error, ci_low, ci_high`` of the bias, the lower limit and the upper limit."""
        return self._flavour.frame(self._compared.found.table)

    @property
    def differences(self) -> FrameT:
        """``level, estimate, std_error, ci_low, ci_high, percent, extrapolated``: the line less that of identity."""
        if (table := self._differences) is None:
            raise OptionError("The difference at a level needs a line near that of identity. Name one with method.")
        return self._flavour.frame(table)

    @property
    def notices(self) -> list[Notice]:
        """What was dropped or assumed, and where the data contradict the limits or the line."""
        compared = self._compared
        return [*compared.notices, *(compared.line.covariance.notices if compared.line else ()), *compared.cautions]

    def to_dict(self, dialect: Dialect = "python") -> dict[str, Any]:
        """The result as plain values."""
        line, differences = self._compared.line, self._differences
        cusum = line and linearity_test(line)
        return {
            **{name: getattr(self, name) for name in ("n", "bias", "sd", "lower", "upper")},
            "table": records(self._compared.found.table),
            "coefficients": line and records(line.coefficients),
            "differences": differences and records(differences),
            "cusum": cusum and cusum._asdict(),
            "notices": [notice.spell(dialect) for notice in self.notices],
        }

    def illustrated(self, dialect: Dialect, figures: Figures) -> Document:
        return self._compared.document(dialect, figures)

    def sheets(self) -> Mapping[str, Callable[[], "Sheet"]]:
        compared, line = self._compared, self._compared.line
        made = {"differences": lambda: deferred.agreement_sheet(compared.found, compared.new, compared.old)}
        return made if line is None else {**made, "line": lambda: _fit_sheet(line)}

    @property
    def _differences(self) -> Table | None:
        line = self._compared.line
        return line_differences(line, self._compared.at) if line and is_comparison(line) else None


@strict
def agreement(
    data: Any,
    a: str,
    b: str,
    *,
    percent: bool = False,
    at: float | Sequence[float] | None = None,
    **options: Unpack[FitKeywords],
) -> Agreement:
    """Bland and Altman's bias and limits of agreement for the differences ``a - b`` between two columns.

    Parameters
    ----------
    percent
        Give each difference in percent of its pair's mean.
    method, at
        Add the line of ``a`` on ``b``, by ``deming`` or ``passing_bablok``, and give its difference at these levels.
    cluster
        The column of subjects, where each has several pairs.
    options
        The others are those of :func:`fit`.

    Examples
    --------
    >>> found = lw.agreement({"new": [10.4, 21.0, 29.9, 41.3], "old": [10, 20, 30, 40]}, "new", "old")
    >>> round(found.bias, 2), round(found.lower, 2), round(found.upper, 2)
    (0.65, -0.57, 1.87)
    """
    spec = make_spec(f"{Name(column_name('a', a))} ~ {Name(column_name('b', b))}", options)
    levels = None if at is None else readings_of(at, "The levels in at").tolist()
    if not np.isfinite(levels or 0).all():
        raise OptionError(f"at must hold numbers; got {at!r}.")
    given, of_line = pinned(data), [name for name in spec.options() if name in FIT_OPTIONS.keys() - OF_THE_PAIRS]
    if (of_line or levels) and not estimator_for(spec).compares_methods:
        raise OptionError(
            f"{(of_line or ['at'])[0]} is for a line with error in both methods. Give method as deming or "
            "passing_bablok, or leave it out."
        )
    if spec.second_cluster is not None:
        raise OptionError("Repeated pairs belong to the subjects of one column. Give one cluster.")
    try:
        line = estimate(spec, given) if of_line else None
        dataset, assumed = (line.fit.data(), []) if line else prepare(bind(spec, given))
    except LinewiseError as error:
        # Other families and formulas are no way on from here.
        error.ways = tuple(way for way in error.ways if not way.options.keys() & {"family", "formula"})
        raise
    if line is None:
        require_rows(tally := dataset.tally(), dataset.spec, dataset.scan, dataset.source)
        notices = (*dataset.scan.notices, *row_notices(tally, dataset.spec), *assumed)
    else:
        notices = line.fit.notices
    design = dataset.reader.design
    for name in columns_in(design.formula.outcome, *design.formula.variables):
        if design.info[name].kind != "number":
            raise OptionError(f"{name} holds no measurements, which agreement is between. Choose a numeric column.")
    names = column_names(design.info, dataset.spec.labels, dataset.spec.units)
    new, old = (names[name] for name in columns_in(design.formula.outcome, *design.formula.variables))
    if new.unit and old.unit and new.unit != old.unit:
        raise OptionError(f"{new.text} is in {new.unit} and {old.text} in {old.unit}. Convert one of them first.")
    found = agreed(dataset, flag("percent", percent))
    dataset.source.seal()
    compared = TwoMethodsCompared(dataset, found, new, old, notices, line, levels or None)
    return Agreement(compared, dataset.source.flavour, given)


@strict_methods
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
        made = {"curve": lambda: _fit_sheet(self._shown)}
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


@strict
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


def _fit_sheet(result: Result) -> "Sheet":
    return deferred.fit_sheet(deferred.Subject(result, tuple), predictors=result.fit.design.predictors[0])


def _stacked(tables: Mapping[str, Table]) -> Table:
    """Tables with the same columns, one below another, behind their keys as ``curve``."""
    first = next(iter(tables.values()))
    stacked: dict[str, Any] = {"curve": [key for key, table in tables.items() for _ in next(iter(table.values()))]}
    for name, values in first.items():
        parts = [table[name] for table in tables.values()]
        join = np.ma.concatenate if isinstance(values, np.ma.MaskedArray) else np.concatenate
        stacked[name] = [item for part in parts for item in part] if isinstance(values, list) else join(parts)
    return stacked
