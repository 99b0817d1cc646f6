"""``fit``, ``load``, and the model that they give."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from linewise.api.checking import CheckMethods
from linewise.api.comparing import EffectMethods
from linewise.api.predicting import PredictionMethods
from linewise.api.reporting import ReportMethods
from linewise.api.resampling import RowMethods
from linewise.core.advice import Change, Dialect, Notice
from linewise.core.lazy import lazy
from linewise.core.spec import make_spec
from linewise.core.tables import Flavour, Frame, records
from linewise.inference.result import estimate
from linewise.inference.summary import Stats, summarise


class Model(EffectMethods, PredictionMethods, RowMethods, CheckMethods, ReportMethods):
    """A fitted regression, from :func:`fit` or :func:`load`. It never changes once it is made.

    Its tables are pandas frames if it was fitted to one, and polars frames otherwise.

    >>> model = lw.fit("progression ~ bmi", lw.example("diabetes"))
    >>> model.coefficients["estimate"].round(3).to_list(), round(model.stats.r_squared, 3)
    ([-117.773, 10.233], 0.344)
    """

    @property
    def formula(self) -> str:
        """The formula as it was given."""
        return self._result.fit.spec.formula

    @property
    def coefficients(self) -> Frame:
        """``term, estimate, std_error, statistic, p_value, ci_low, ci_high``; an aliased term has nulls."""
        return self._flavour.frame(self._result.coefficients)

    @lazy
    def stats(self) -> Stats:
        """The statistics of the whole model, as attributes: ``n``, ``r_squared``, ``f_p`` and so on."""
        return summarise(self._result)

    @property
    def notices(self) -> list[Notice]:
        """What was dropped, aliased or assumed. ``str()`` of each is a sentence."""
        return list(self._result.notices)

    def to_dict(self, dialect: Dialect = "python") -> dict[str, Any]:
        """The coefficients, statistics and notices as plain values.

        >>> diabetes.to_dict()["stats"]["n"]
        442
        """
        return {
            "coefficients": records(self._result.coefficients),
            "stats": dict(vars(self.stats)),
            "notices": [notice.spell(dialect) for notice in self.notices],
        }

    def refit(self, change: Change | None = None, /, **options: Any) -> "Model":
        """Fit the same data again with a remedy, or with other keywords of :func:`fit`.

        >>> diabetes.refit(se="hc3").stats.se
        'hc3'
        """
        changes = Change("", {**(change.options if change else {}), **options})
        return Model(self._result.refit(changes), self._flavour)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as versioned JSON with no data rows, for :func:`load`.

        >>> diabetes.save("model.json")
        """
        from linewise.store.saving import save

        save(self._result, path)


def fit(
    formula: str,
    data: Any,
    *,
    weights: str | None = None,
    weight_kind: str | None = None,
    se: str | None = None,
    cluster: str | None = None,
    order: str | bool | None = None,
    lag: int | None = None,
    level: float = 0.95,
    family: str = "gaussian",
    event: Any = None,
    method: str = "ols",
    exclude: Iterable[int] | None = None,
    where: Mapping[str, Any] | None = None,
    difference: bool = False,
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    **reading: Any,
) -> Model:
    """Fit a regression.

    Parameters
    ----------
    formula
        R's notation, such as ``"log(y) ~ x * group"``. It is never executed.
    data
        A path, a glob or list of paths, a pandas, polars, pyarrow or Dask table, or a dict of arrays.
    weights
        The column of weights, or ``"1/x"`` or ``"1/x^2"`` for a standard curve.
    weight_kind
        ``precision`` (inverse variances), ``frequency`` (each row stands for so many) or ``sampling`` (a survey's).
    se
        ``classical``, ``hc0`` to ``hc3``, ``hac``, or with ``cluster``, ``cr1`` or ``cr2``.
    cluster, order
        The columns that group related rows, and that put rows in time order. ``order=True`` says
        that the rows stand in time order as they are.
    lag
        Lags for ``se="hac"``; by default ``floor(4 (n/100)^(2/9))``.
    level
        The confidence level of all intervals.
    family, event
        ``gaussian``, ``binomial`` or ``poisson``, and the outcome's label that counts as yes.
    method
        ``ols``, or ``huber`` to resist outliers.
    exclude, where
        Leave out these 1-based data rows; use only rows with ``{column: value or values}``.
    difference
        Fit the changes from one row to the next.
    labels, units
        What to call columns in sentences and figures, and their units.
    **reading
        ``sheet``, ``separator``, ``decimal``, ``dates``, ``encoding``, ``header_row``, ``missing`` and
        ``keep`` settle an ambiguous file. ``chunk_rows`` and ``scheduler`` steer a large one.

    Raises
    ------
    LinewiseError
        For any input that cannot give a right answer. Its message names the cause.

    Examples
    --------
    >>> lw.fit("progression ~ bmi + bp + factor(sex)", lw.example("diabetes")).coefficients["term"].to_list()
    ['(Intercept)', 'bmi', 'bp', 'factor(sex)[2]']
    """
    options = {name: value for name, value in locals().items() if name not in ("formula", "data", "reading")}
    result = estimate(make_spec(formula, options | reading), data)
    return Model(result, result.fit.data().source.flavour)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that :meth:`Model.save` wrote. It predicts, tests and prints as the original did.

    >>> diabetes.save("model.json")
    >>> str(lw.load("model.json")) == str(diabetes)
    True
    """
    from linewise.store.loading import load as load_result

    return Model(load_result(path), Flavour())
