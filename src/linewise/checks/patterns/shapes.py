"""The shapes that a model may have missed: a curve or step in a predictor, a curve in the fit, or an interaction."""

from collections.abc import Iterator
from itertools import combinations
from typing import Literal, NamedTuple, TypeGuard

import numpy as np

from linewise.checks.patterns.groups import mid_ranks
from linewise.checks.thresholds import EVIDENCE, MANY_GROUPS, ROWS_PER_DF, ROWS_PER_PRODUCT, SKEWED_RANGE
from linewise.core.arrays import Floats
from linewise.design.curves import chebyshev
from linewise.formula.syntax import Call, Name, Node, columns_in
from linewise.formula.uses import has_corners
from linewise.inference.diagnostics.refit import Refit
from linewise.inference.diagnostics.sample import Sample

# Bounds on the work: the predictors that are bent, those that are crossed, and the columns of an interaction.
_MOST_BENT, _MOST_CROSSED, _MOST_PRODUCTS = 12, 5, 30


class Shape(NamedTuple):
    """Columns to add, shape (columns, rows). ``widths`` says how many of the first make each size of the shape."""

    kind: Literal["curve", "fit", "interaction", "intercept", "step"]
    variables: tuple[Node, ...]
    columns: Floats
    widths: tuple[int, ...]
    # Where a step is.
    place: float = 0.0


def bendable_variables(sample: Sample) -> list[Node]:
    """One variable for each numeric input with more than two values, since any line passes through two."""
    design, found = sample.fit.design, dict[tuple[str, ...], Node]()
    for variable in design.formula.variables:
        if variable not in design.levels:
            inner = variable.inner if is_basis(variable) else variable
            key = tuple(columns_in(variable))
            # Where a hinge is flat, it would hide what its column does.
            if len(key) == 1 and has_corners(variable) and design.info[key[0]].kind in ("number", "date"):
                inner = Name(key[0])
            found[key] = inner if isinstance(inner, Name) else found.get(key, inner)
    return [variable for variable in found.values() if has_middle(sample.values(variable))]


def is_basis(variable: Node) -> TypeGuard[Call]:
    """Whether a variable is a polynomial or a spline, which has several columns."""
    return isinstance(variable, Call) and variable.function in ("poly", "ns", "bs")


def has_middle(x: Floats) -> bool:
    """Whether there are more than two values."""
    return bool(((x > x.min()) & (x < x.max())).any())


def candidate_shapes(line: Refit) -> tuple[list[Shape], list[float]]:
    """The shapes to try, and the p-value that each must pass."""
    sample, formula = line.sample, line.sample.fit.design.formula
    if formula.instrumented:
        # The errors follow an instrumented term by assumption, so no shape can be read from them.
        return [], []
    values = {variable: standardised(sample.values(variable), line) for variable in bendable_variables(sample)}
    chosen = sorted(values, key=lambda v: -_square_score(line, values[v])) if len(values) > _MOST_BENT else [*values]
    curves = [shape for variable in chosen[:_MOST_BENT] for shape in _curves(variable, values[variable], line)]
    others = [] if formula.intercept else [Shape("intercept", (), np.ones((1, len(sample))), (1,))]
    if len(formula.terms) > 1 and chosen and not (sample.slopes.partial or sample.effects):
        offset = sample.view.rows.block.offset
        fitted = standardised(line.linear if offset is None else line.linear - offset, line)
        others.append(Shape("fit", (), np.stack([fitted * fitted, fitted]), (2,)))
    others += _interactions(line)
    # Half of the allowance for false alarms goes to the curves in single predictors, with their several sizes.
    allowance, tried = EVIDENCE / 2 if curves and others else EVIDENCE, 2 * (len(curves) + len(chosen[_MOST_BENT:]))
    return others + curves, [allowance / len(others) for _ in others] + [allowance / tried for _ in curves]


def standardised(x: Floats, line: Refit) -> Floats:
    """Values with a mean of 0 and a variance of 1 in a refit's rows; zeros if they are constant there."""
    kept = x[line.keep]
    centre, spread = kept.mean(), kept.std()
    result: Floats = (x - centre) / (spread if spread > 1e-13 * abs(centre) else np.inf)
    return result


def _square_score(line: Refit, x: Floats) -> float:
    square = (x * x)[line.keep] * line.roots
    square -= square.mean()
    return round(float(square @ line.e / line.variance**0.5) ** 2 / (float(square @ square) or 1), 6)


def _curves(variable: Node, x: Floats, line: Refit) -> Iterator[Shape]:
    """A square; then a cube and waves over the ranks, which follow a skewed predictor where its rows are."""
    sample, formula = line.sample, line.sample.fit.design.formula
    widths = tuple(width for width in (1, 4, 11) if line.df >= ROWS_PER_DF * (width - 1))
    waves = chebyshev(np.cos(mid_ranks(x) * np.pi), -1, 1, max(2, widths[-1] - 2))[1:]
    columns = np.vstack([x * x, x * x * x, waves])
    if sample.slopes.partial or (variable,) not in formula.terms or not formula.intercept:
        # Centring brought in the variable itself and a constant, which this refit may lack.
        yield Shape("curve", (variable,), np.vstack([x, np.ones(len(x)), columns]), tuple(w + 2 for w in widths))
    else:
        yield Shape("curve", (variable,), columns, widths)
    # Near zero, a logarithm or a reciprocal is steeper than any polynomial.
    if 1e-100 < (x := sample.values(variable)).min() < x.max() / SKEWED_RANGE:
        yield Shape("curve", (variable,), np.stack([standardised(np.log(x), line), standardised(1 / x, line)]), (1, 2))


def _interactions(line: Refit) -> Iterator[Shape]:
    """The products of the clearest main effects, where the model does not cross them already."""
    sample, design = line.sample, line.sample.fit.design
    crossed = [set(columns_in(*term)) for term in design.formula.terms]
    most = max(1, min(_MOST_PRODUCTS, line.df / ROWS_PER_PRODUCT))
    mains = [plan for plan in design.plan.terms if len(plan.term) == 1 and len(plan.columns) <= most]
    mains.sort(key=lambda plan: -sample.slopes.clarity[plan.columns].max())
    mains = sorted(mains[:_MOST_CROSSED], key=lambda plan: plan.columns.start)
    columns = [[standardised(x, line) for x in sample.model_columns(plan.columns, swept=False)] for plan in mains]
    for (first, left), (second, right) in combinations(zip(mains, columns, strict=True), 2):
        one, other = set(columns_in(*first.term)), set(columns_in(*second.term))
        if len(left) * len(right) <= most and not any(one | other <= term for term in crossed):
            products = np.array([a * b for a in left for b in right])
            yield Shape("interaction", (*first.term, *second.term), products, (len(products),))


def best_step(line: Refit, variable: Node) -> Shape | None:
    """The step in a predictor that explains most, with a few rows on either side; none among a few values."""
    values = line.sample.values(variable)
    order = np.argsort(values[line.keep], kind="stable")
    x, roots = values[line.keep][order], line.roots[order]
    cuts = np.flatnonzero(np.diff(x) > 0) + 1
    cuts = cuts[(cuts >= ROWS_PER_DF) & (cuts <= len(x) - ROWS_PER_DF)]
    if len(cuts) < MANY_GROUPS:
        return None
    # Every place is tried at once, from sums over the rows beyond it.
    terms = np.vstack([line.roots, line.e, line.q])[:, order] * roots
    beyond = np.cumsum(terms[:, ::-1], axis=1)[:, ::-1][:, cuts]
    free = beyond[0] - np.square(beyond[2:]).sum(axis=0)
    cut = cuts[(beyond[1] ** 2 / np.where(free > 1e-9 * beyond[0], free, np.inf)).argmax()]
    low, high = x[cut - 1 : cut + 1].tolist()
    places = (float(f"{near:.{digits}g}") for digits in range(1, 18) for near in ((low + high) / 2, high))
    place = next(place for place in places if low < place <= high)
    return Shape("step", (variable,), (values >= place)[None].astype(np.float64), (1,), place)
