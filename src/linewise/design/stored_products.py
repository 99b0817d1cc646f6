"""Predictors that the table holds as squares or products of others, and the formula that would compute them."""

from collections.abc import Iterator, Mapping
from itertools import combinations_with_replacement

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.words import listed
from linewise.formula.editing import with_other_terms
from linewise.formula.parser import parse_variable
from linewise.formula.syntax import Name
from linewise.formula.terms import Formula, Term

# Bounds on the work: the rows that are searched, and the predictors that are multiplied.
SEARCHED_ROWS, _MOST_PREDICTORS = 2_000, 40
# A product may differ by this part of the column's own spread, as one that was stored with few digits does.
_ROUNDING = 1e-4
# Fewer rows than this in which it is not zero could agree by chance.
_LEAST_ROWS = 5

# Each stored column, with those that are multiplied to give it.
Products = Mapping[Name, tuple[Name, ...]]


def stored_products(columns: Mapping[Name, Floats]) -> Iterator[tuple[Name, tuple[Name, ...]]]:
    """Each column that is in proportion to the square or cube of another, or to the product of two others."""
    searched = list(columns.items())[:_MOST_PREDICTORS]
    scaled = {name: column / np.abs(column).max() for name, column in searched if column.any()}
    choices = [*combinations_with_replacement(scaled, 2), *((name,) * 3 for name in scaled)]
    products = np.array([np.prod([scaled[name] for name in parts], axis=0) for parts in choices])
    lengths = np.linalg.norm(products, axis=-1) + 1e-300
    found: list[Name] = []
    # Where either of two columns could be the product of the other and a third, the later one is taken for it.
    for name, column in reversed(scaled.items()):
        # The residual sum of squares of the column on each product. The 1e-13 covers cancellation in the difference.
        misses = (1 + 1e-13) * (column @ column) - (products @ column / lengths) ** 2
        fitting = np.flatnonzero(misses < len(column) * (_ROUNDING * column.std()) ** 2)
        made_of = [choices[at] for at in fitting if not {name, *found} & set(choices[at])]
        if made_of and np.count_nonzero(column) >= _LEAST_ROWS:
            found.append(name)
            yield name, min(made_of, key=lambda parts: len(set(parts)))


def with_computed_products(formula: Formula, products: Products) -> Formula:
    """The formula with a power or an interaction in place of each stored column."""
    return with_other_terms(formula, {(name,): _as_term(parts) for name, parts in products.items()})


def products_clause(products: Products) -> str:
    """``expersq is in proportion to the square of exper``."""
    return listed((f"{name.name} is in proportion to {_spelled(parts)}" for name, parts in products.items()), most=4)


def _as_term(parts: tuple[Name, ...]) -> Term:
    return parts if parts[0] != parts[1] else (parse_variable(f"I({parts[0]}^{len(parts)})"),)


def _spelled(parts: tuple[Name, ...]) -> str:
    if parts[0] != parts[1]:
        return " × ".join(part.name for part in parts)
    return f"the {'square' if len(parts) == 2 else 'cube'} of {parts[0].name}"
