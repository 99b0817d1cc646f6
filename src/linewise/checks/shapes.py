"""The shapes that a model may have missed: a curve in a predictor, in the fit as a whole, or an interaction."""

from collections.abc import Iterator
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from linewise.checks.line import Line
from linewise.checks.sample import Drawn
from linewise.core.arrays import Floats
from linewise.design.curves import chebyshev
from linewise.design.design import Design
from linewise.formula.syntax import Call, Node, columns_in

# Of more predictors than this, only those whose squares look most promising are tried in full.
MOST_CURVES = 12
MOST_CROSSED, MOST_CROSSED_COLUMNS = 5, 6


class Shape(NamedTuple):
    """Columns to add, shape (columns, rows). ``widths`` says how many of the first make each size of the shape."""

    kind: Literal["curve", "fit", "interaction", "intercept", "step"]
    variables: tuple[Node, ...]
    columns: Floats
    widths: tuple[int, ...]
    # Where a step is.
    place: float = 0.0


def numeric_variables(design: Design) -> list[Node]:
    """One variable for each numeric input, however many terms are made from it."""
    found: dict[tuple[str, ...], Node] = {}
    for variable in design.formula.variables:
        if variable not in design.levels:
            inner = variable.inner if isinstance(variable, Call) and variable.function in ("poly", "ns") else variable
            found.setdefault(tuple(columns_in(variable)), inner)
    return list(found.values())


def bendable_variables(sample: Drawn) -> list[Node]:
    """The numeric inputs with more than two values, since any line passes through two."""
    return [variable for variable in numeric_variables(sample.fit.design) if _has_middle(sample.values(variable))]


def _has_middle(x: Floats) -> bool:
    return bool(((x > x.min()) & (x < x.max())).any())


def candidate_shapes(line: Line) -> tuple[list[Shape], int]:
    """The shapes to try, and how many there were to choose from."""
    sample = line.sample
    formula = sample.fit.design.formula
    values = {v: _standard(sample.values(v), line) for v in numeric_variables(sample.fit.design)}
    values = {v: x for v, x in values.items() if _has_middle(x)}
    chosen = list(values)
    if len(chosen) > MOST_CURVES:
        chosen.sort(key=lambda variable: -_promise(line, values[variable]))
    shapes = [_curve(variable, values[variable], line) for variable in chosen[:MOST_CURVES]]
    for variable in chosen[:MOST_CURVES] if line.df >= 14 else ():
        # Near zero, a logarithm or a reciprocal is steeper than any polynomial.
        if (x := sample.values(variable)).min() > 0 and x.max() > 10 * x.min() and x.min() > 1e-100:
            steep = np.stack([_standard(np.log(x), line), _standard(1 / x, line)])
            shapes.append(Shape("curve", (variable,), steep, (1, 2)))
    if len(formula.terms) > 1 and values and not sample.slopes.partial:
        fitted = _standard(_without_offset(line), line)
        shapes.append(Shape("fit", (), np.stack([fitted * fitted, fitted]), (2,)))
    shapes += _interactions(sample, line)
    if not formula.intercept:
        shapes.insert(0, Shape("intercept", (), np.ones((1, len(sample.rows))), (1,)))
    return shapes, len(shapes) + len(chosen[MOST_CURVES:])


def _standard(x: Floats, line: Line) -> Floats:
    kept = x[line.keep]
    centre, spread = kept.mean(), kept.std()
    result: Floats = (x - centre) / (spread if spread > 1e-13 * abs(centre) else np.inf)
    return result


def _without_offset(line: Line) -> Floats:
    offset = line.sample.view.rows.block.offset
    return line.linear if offset is None else line.linear - offset


def _promise(line: Line, x: Floats) -> float:
    square = (x * x)[line.keep] * line.roots
    square -= square.mean()
    return round(float(square @ line.e / line.variance**0.5) ** 2 / (float(square @ square) or 1), 6)


def _curve(variable: Node, x: Floats, line: Line) -> Shape:
    """A square; then a cube and waves over the ranks, which follow a skewed predictor where its rows are."""
    order = np.argsort(x)
    ordered, ranks = x[order], np.empty(len(x))
    ranks[order] = np.searchsorted(ordered, ordered, "left") + np.searchsorted(ordered, ordered, "right")
    widths = tuple(width for width, least_df in ((1, 3), (4, 14), (11, 60)) if line.df >= least_df)
    waves = chebyshev(np.cos(ranks * (np.pi / 2 / len(x))), -1, 1, 9 if 11 in widths else 2)[1:]
    columns = np.vstack([x * x, x * x * x, waves])
    design = line.sample.fit.design
    if line.sample.slopes.partial or (variable,) not in design.formula.terms or not design.formula.intercept:
        # Centring brought in the variable itself and a constant, which this line may lack.
        columns = np.vstack([x, np.ones(len(x)), columns])
        widths = tuple(width + 2 for width in widths)
    return Shape("curve", (variable,), columns, widths)


def _interactions(sample: Drawn, line: Line) -> Iterator[Shape]:
    """The products of the strongest main effects, where the model does not cross them already."""
    design, solution, block = sample.fit.design, sample.fit.solution, sample.view.rows.block
    crossed = [set(columns_in(*term)) for term in design.formula.terms]
    mains = [plan for plan in design.plan.terms if len(plan.term) == 1 and not plan.coded and len(plan.columns) <= 6]
    clarity = np.abs(solution.estimates) / np.maximum(np.linalg.norm(solution.root, axis=1), 1e-300)
    mains.sort(key=lambda plan: -round(float(clarity[plan.columns].max() / clarity.max()), 9))
    mains = sorted(mains[:MOST_CROSSED], key=lambda plan: plan.columns.start)
    columns = [[_standard(sample.view.shifted[block.layout.places[c]], line) for c in plan.columns] for plan in mains]
    for (first, left), (second, right) in combinations(zip(mains, columns, strict=True), 2):
        names = set(columns_in(*first.term, *second.term))
        if len(left) * len(right) <= MOST_CROSSED_COLUMNS and not any(names <= term for term in crossed):
            products = np.array([a * b for a in left for b in right])
            yield Shape("interaction", (*first.term, *second.term), products, (len(products),))
