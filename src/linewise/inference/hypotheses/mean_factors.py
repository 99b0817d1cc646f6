"""What takes the groups of a reference grid from the mean of a logged outcome to that of the outcome itself."""

from itertools import product

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.data.chunk import Column, Labels
from linewise.design.arithmetic import Evaluator
from linewise.design.levels import factor_inner
from linewise.formula.syntax import Name, Node, columns_in
from linewise.inference.hypotheses.reference_grid import ReferenceGrid
from linewise.inference.prediction.smearing import TOO_LIGHT
from linewise.inference.result import inference_of
from linewise.solver.double_double import rounded


def mean_factors(grid: ReferenceGrid) -> tuple[Floats | float, str]:
    """Each group's factor, for its errors and any random effects; and the end of the scale's name."""
    fit, domain = grid.result.fit, grid.result.domain
    design, smearing = fit.design, domain.smearing_of(fit)
    cells = np.array(list(product(*(axis.values for axis in grid.axes))))
    evaluator, weights, basis = Evaluator(_columns(grid, cells), design.info, design.constants), None, ""

    def is_settled(node: Node) -> bool:
        return evaluator.columns.keys() >= set(columns_in(node))

    if design.weights is not None and design.weight_kind == "precision":
        if is_settled(design.weights) and not smearing.doubts_weights:
            weights = evaluator.floats(design.weights)
        else:
            basis = ", over the fitted weights"
    settings, levels = {}, {**design.levels, **design.other_levels}
    varied = {axis.node: values for axis, values in zip(grid.axes, cells.T, strict=True)}
    for variable in () if fit.has_independent_rows else design.formula.predicting_variables:
        if variable not in levels:
            parts = evaluator.values(variable) if is_settled(variable) else [np.full(len(cells), np.nan)]
            settings[variable] = np.array([rounded(part) for part in parts], dtype=np.float64).T
        elif variable in varied and variable in design.levels:
            settings[variable] = 1.0 * (varied[variable][:, None] == np.arange(len(levels[variable])))
        elif is_settled(variable) and not isinstance(factor_inner(variable), Name):
            settings[variable] = design.with_terms([(variable,)]).indicators(variable, evaluator)
    variance = inference_of(fit).new_group_variance(fit, settings, len(cells))
    if np.isnan(factors := smearing.factor(weights)).any():
        raise DataError(f"A group has no mean. {TOO_LIGHT}")
    return factors * np.exp(smearing.growth**2 * variance / 2), basis


def _columns(grid: ReferenceGrid, cells: Floats) -> dict[str, Column]:
    """The columns of the data that the groups settle. Numbers that do not vary among them are at their means."""
    design, spreads = grid.result.fit.design, grid.result.domain.spreads
    columns: dict[str, Column] = {name: np.full(len(cells), spread.mean) for name, spread in spreads.items()}
    for axis, values in zip(grid.axes, cells.T, strict=True):
        if not isinstance(column := factor_inner(axis.node), Name):
            continue
        if axis.node not in design.levels:
            columns[column.name] = values
        elif design.info[column.name].kind == "number":
            # A number that is a factor among the fixed terms can still have a random slope, or give the weight.
            columns[column.name] = np.array(design.levels[axis.node], dtype=np.float64)[values.astype(np.intp)]
        elif design.info[column.name].kind != "date":
            columns[column.name] = Labels(values.astype(np.intp), design.levels[axis.node])
    return columns
