"""Predictors that the table holds as squares or products of others, which no sentence can hold fixed."""

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.design.stored_products import SEARCHED_ROWS, products_clause, stored_products, with_computed_products
from linewise.estimators.fit import Fit


def stored_product_notice(fit: Fit) -> Notice | None:
    """A caution that names them, with the formula that lets the sentences follow the curve or the interaction."""
    names = [plan.plain for plan in fit.design.plan.terms if plan.plain and fit.kept[plan.columns.start]]
    if fit.dataset is None or fit.spec.difference or len(names) < 2:
        return None
    columns = fit.sample(SEARCHED_ROWS).rows.chunk.columns
    numbers = {name: column for name in names if isinstance(column := columns[name.name], np.ndarray)}
    if not (found := dict(stored_products({name: column.astype(np.float64) for name, column in numbers.items()}))):
        return None
    return Notice(
        f"In these rows {products_clause(found)}. Such columns cannot change one at a time, so their separate results "
        "mislead.",
        (Change("have them explained together", {"formula": str(with_computed_products(fit.design.formula, found))}),),
    )
