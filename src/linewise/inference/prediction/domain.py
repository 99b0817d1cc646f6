"""Where the fitted rows lie: the scope of the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from linewise.design.arithmetic import column_count
from linewise.design.design import Design
from linewise.design.learning import ColumnSummary
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.formula.syntax import Name, Node, columns_in
from linewise.formula.uses import uses
from linewise.inference.prediction.smearing import Smearing, SmearingSums


@dataclass(frozen=True)
class Domain:
    """The fitted rows' extent.

    Attributes
    ----------
    spreads : of each column that is used as a number, the outcome's too; of its changes in a differenced fit
    remoteness : the largest leverage that a fitted row would have at a weight of one
    smearing : the mean of the back-transformed errors of a logged outcome, otherwise 1
    smearing_by_weight : under precision weights, some weights with that mean for a row of each
    computed : as ``spreads``, of each variable such as ``I(a/b)`` that no one numeric column settles, by its text
    smearing_ceiling : the largest such mean that a weight may give a row; None where ``smearing`` serves every weight
    """

    spreads: Mapping[str, ColumnSummary]
    remoteness: float
    smearing: float
    smearing_by_weight: tuple[tuple[float, float], ...] = ()
    computed: Mapping[str, ColumnSummary] = field(default_factory=dict)
    smearing_ceiling: float | None = None

    def smearing_of(self, fit: Fit) -> Smearing:
        """What takes the fit's back-transformed predictions to means."""
        return replace(
            Smearing.of(fit), overall=self.smearing, by_weight=self.smearing_by_weight, ceiling=self.smearing_ceiling
        )

    @property
    def leverage_limit(self) -> float:
        """The leverage above which a row lies beyond the data. It allows for rounding in the most remote fitted row."""
        return self.remoteness * (1 + 1e-6)


def numeric_columns(design: Design) -> list[str]:
    """The predictors' columns that are used as numbers, and not only as categories."""
    factors = {*design.levels, *design.other_levels}
    variables = [v for v in design.formula.predicting_variables if not (isinstance(v, Name) and v in factors)]
    return _numbers_in([*variables, *design.formula.offsets], design)


def outcome_columns(design: Design) -> list[str]:
    """The outcome's columns that are used as numbers."""
    return [] if design.outcome_labels else _numbers_in([design.formula.outcome], design)


def weight_columns(design: Design) -> list[str]:
    """The columns that the weights are read or computed from."""
    return [] if design.weights is None else columns_in(design.weights)


def _numbers_in(nodes: list[Node], design: Design) -> list[str]:
    found = (
        name
        for name, use in uses(*nodes)
        if use == "number" or (use != "category" and design.info[name].kind in ("number", "date"))
    )
    return list(dict.fromkeys(found))


def measure_domain(fit: Fit) -> Domain:
    """One pass over the fitted rows."""
    design = fit.design
    names = list(dict.fromkeys([*outcome_columns(design), *numeric_columns(design)]))
    numerics = (v for v in design.formula.variables if v not in design.levels and column_count(v) == 1)
    computed = [v for v in numerics if len(columns := columns_in(v)) > 1 or not set(names) >= set(columns)]
    smearing = Smearing.of(fit)
    spreads, remoteness, sums = fit.reduce(partial(_measure, design, [*map(Name, names), *computed], smearing), _merged)
    total = fit.observations if design.weight_kind == "frequency" else fit.row_count
    smearing = smearing.measured(sums, total)
    by_column, by_text = {name: spreads[Name(name)] for name in names}, {str(v): spreads[v] for v in computed}
    return Domain(by_column, remoteness, smearing.overall, tuple(smearing.by_weight), by_text, smearing.ceiling)


class _Measured(NamedTuple):
    spreads: Mapping[Node, ColumnSummary]
    remoteness: float
    smeared: SmearingSums


def _measure(design: Design, nodes: list[Node], smearing: Smearing, view: FittedRows) -> _Measured:
    rows, spreads = view.rows, {}
    for node in nodes:
        values = design.evaluator(rows.chunk).floats(node)
        if rows.earlier is not None:
            values = values - design.evaluator(rows.earlier).floats(node)
        spreads[node] = ColumnSummary.of(values, view.counts)
    return _Measured(spreads, float(view.remoteness.max()), smearing.sums(view))


def _merged(first: _Measured, second: _Measured) -> _Measured:
    spreads = {name: spread.merged(second.spreads[name]) for name, spread in first.spreads.items()}
    return _Measured(spreads, max(first.remoteness, second.remoteness), first.smeared.merged(second.smeared))
