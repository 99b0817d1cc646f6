"""Where the fitted rows lie: the scope of the model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from linewise.design.design import Design
from linewise.design.learning import ColumnSummary
from linewise.estimators.families import weighted_sum
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.formula.syntax import Name, Node, columns_in
from linewise.formula.uses import uses
from linewise.inference.prediction.scales import outcome_scale


@dataclass(frozen=True)
class Domain:
    """The fitted rows' extent.

    Attributes
    ----------
    spreads : of each column that is used as a number, the outcome's too; of its changes in a differenced fit
    remoteness : the largest leverage that a fitted row would have at a weight of one
    smearing : the mean of the back-transformed residuals of a logged outcome (Duan 1983), otherwise 1
    """

    spreads: Mapping[str, ColumnSummary]
    remoteness: float
    smearing: float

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
    scale = outcome_scale(fit)
    growth = 0.0 if scale is None else scale.growth
    domain = fit.reduce(partial(_measure, design, names, growth), _merged)
    total = fit.observations if design.weight_kind == "frequency" else fit.row_count
    return Domain(domain.spreads, domain.remoteness, domain.smearing / total if growth else 1.0)


def _measure(design: Design, names: list[str], growth: float, view: FittedRows) -> Domain:
    rows, spreads = view.rows, {}
    for name in names:
        values = design.evaluator(rows.chunk).floats(Name(name))
        if rows.earlier is not None:
            values = values - design.evaluator(rows.earlier).floats(Name(name))
        spreads[name] = ColumnSummary.of(values, view.counts)
    # Weights that count people, or make the rows representative, belong in a mean over people.
    shares = rows.block.weights if design.weight_kind in ("frequency", "sampling") else None
    smearing = weighted_sum(np.exp(np.minimum(growth * view.residuals, 600)), shares) if growth else 0.0
    return Domain(spreads, float(view.remoteness.max()), smearing)


def _merged(first: Domain, second: Domain) -> Domain:
    spreads = {name: spread.merged(second.spreads[name]) for name, spread in first.spreads.items()}
    return Domain(spreads, max(first.remoteness, second.remoteness), first.smearing + second.smearing)
