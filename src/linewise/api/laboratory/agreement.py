"""``agreement``: how closely two methods of measurement agree."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Unpack

import numpy as np

from linewise.api import deferred
from linewise.api.keywords import FitKeywords
from linewise.api.model import Model
from linewise.api.public_call import public
from linewise.api.short_document import ShortDocument, line_sheet
from linewise.core.advice import Dialect, Notice
from linewise.core.document import Document
from linewise.core.errors import LinewiseError, OptionError
from linewise.core.options import column_name, flag
from linewise.core.spec import FIT_OPTIONS, make_spec
from linewise.core.tables import Flavour, FrameT, Table, plain, records
from linewise.data.inputs import pinned
from linewise.describe.kinds.method_comparison import line_differences, linearity_test
from linewise.design.binding import bind
from linewise.documents.laboratory.agreement import TwoMethodsCompared
from linewise.documents.sections.printout import Figures
from linewise.estimators.selection import estimator_for
from linewise.formula.syntax import Name, columns_in
from linewise.inference.laboratory.agreement import agreed
from linewise.inference.laboratory.calibration import readings_of
from linewise.inference.result import estimate
from linewise.narrative.kinds.method_comparison import is_comparison
from linewise.narrative.phrases.names import column_names
from linewise.passes.accounting import require_rows, row_notices
from linewise.passes.preparing import prepare

if TYPE_CHECKING:
    from linewise.plots.panels import Sheet

# The options of a fit that say which pairs there are and what they are called. The others belong to a line.
_OF_THE_PAIRS = ("cluster", "level", "exclude", "where", "labels", "units")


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
        return made if line is None else {**made, "line": lambda: line_sheet(line)}

    @property
    def _differences(self) -> Table | None:
        line = self._compared.line
        return line_differences(line, self._compared.at) if line and is_comparison(line) else None


@public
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
    given = pinned(data)
    of_line = [name for name in spec.options() if name in FIT_OPTIONS and name not in _OF_THE_PAIRS]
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
    pair = columns_in(design.formula.outcome, *design.formula.variables)
    for name in pair:
        if design.info[name].kind != "number":
            raise OptionError(f"{name} holds no measurements, which agreement is between. Choose a numeric column.")
    names = column_names(design.info, dataset.spec.labels, dataset.spec.units)
    new, old = (names[name] for name in pair)
    if new.unit and old.unit and new.unit != old.unit:
        raise OptionError(f"{new.text} is in {new.unit} and {old.text} in {old.unit}. Convert one of them first.")
    found = agreed(dataset, flag("percent", percent))
    dataset.source.seal()
    compared = TwoMethodsCompared(dataset, found, new, old, notices, line, levels or None)
    return Agreement(compared, dataset.source.flavour, given)
