"""Predictors that the table holds as squares, products or logarithms of others, and the formula that computes them."""

from collections.abc import Iterator, Mapping
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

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
# Any function of a column with few values would pass for a curve in it.
_LEAST_VALUES = 7


class Relation(NamedTuple):
    """The ``term`` that would compute a stored column from its ``parts``, and what is ``said`` of that column."""

    parts: tuple[Name, ...]
    term: Term
    said: str


Products = Mapping[Name, Relation]


def stored_products(columns: Mapping[Name, Floats]) -> Iterator[tuple[Name, Relation]]:
    """Each column that is a square, a cube or a product of others, or the logarithm of one."""
    searched = {name: column for name, column in list(columns.items())[:_MOST_PREDICTORS] if column.any()}
    found = dict(_proportional(searched))
    yield from found.items()
    yield from _shifted({name: column for name, column in searched.items() if name not in found})


def with_computed_products(formula: Formula, products: Products) -> Formula:
    """The formula with a power, an interaction or a logarithm in place of each stored column."""
    return with_other_terms(formula, {(name,): relation.term for name, relation in products.items()})


def products_clause(products: Products) -> str:
    """``expersq is in proportion to the square of exper``."""
    return listed((f"{name.name} {relation.said}" for name, relation in products.items()), most=4)


def _proportional(columns: Mapping[Name, Floats]) -> Iterator[tuple[Name, Relation]]:
    """Each column that is in proportion to the square or cube of another, or to the product of two others."""
    scaled = {name: column / np.abs(column).max() for name, column in columns.items()}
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
            parts = min(made_of, key=lambda parts: len(set(parts)))
            yield name, Relation(parts, _as_term(parts), f"is in proportion to {_spelled(parts)}")


def _shifted(columns: Mapping[Name, Floats]) -> Iterator[tuple[Name, Relation]]:
    """Each column that is exactly linear in such a term and its parts, as a centred square is."""
    scores = {name: (own - own.mean()) / own.std() for name, own in columns.items() if np.ptp(own) and own.std()}
    rich = [name for name in reversed(scores) if len(np.unique(scores[name])) >= _LEAST_VALUES]
    if not rich or len(scores[rich[0]]) < len(scores) + _LEAST_VALUES:
        return
    span = np.linalg.qr(np.column_stack([np.ones(len(scores[rich[0]])), *scores.values()]))[0]
    found: set[Name] = set()
    for relation, values in _terms(columns, scores, rich):
        # Only a term that the columns together all but give is worth a regression for each of them.
        values = values - values.mean()
        if np.square(values @ span).sum() <= 0.99 * (values @ values) or found & set(relation.parts):
            continue
        parts = [scores[name] for name in set(relation.parts)]
        for name in (name for name in rich if name not in {*found, *relation.parts}):
            if _miss(scores[name], [*parts, values]) < _ROUNDING < _miss(scores[name], parts) / 100:
                found.add(name)
                yield name, relation
                break


def _terms(
    columns: Mapping[Name, Floats], scores: Mapping[Name, Floats], rich: list[Name]
) -> Iterator[tuple[Relation, Floats]]:
    """The logarithms, squares and products that a column might be, with their values."""
    for name in rich:
        for shift, inner in ((0, f"{name}"), (1, f"{name} + 1")):
            if columns[name].min() + shift > 0:
                term = (parse_variable(f"log({inner})"),)
                yield (
                    Relation((name,), term, f"follows from the logarithm of {name.name}"),
                    np.log(columns[name] + shift),
                )
    for parts in [*((name, name) for name in rich), *combinations(scores, 2)]:
        yield Relation(parts, _as_term(parts), f"follows from {_spelled(parts)}"), scores[parts[0]] * scores[parts[1]]


def _miss(column: Floats, centred: list[Floats]) -> float:
    """The deviation of a centred column about its regression on others."""
    others = np.column_stack(centred)
    return float((column - others @ np.linalg.lstsq(others, column, rcond=None)[0]).std())


def _as_term(parts: tuple[Name, ...]) -> Term:
    return parts if parts[0] != parts[1] else (parse_variable(f"I({parts[0]}^{len(parts)})"),)


def _spelled(parts: tuple[Name, ...]) -> str:
    if parts[0] != parts[1]:
        return " × ".join(part.name for part in parts)
    return f"the {'square' if len(parts) == 2 else 'cube'} of {parts[0].name}"
