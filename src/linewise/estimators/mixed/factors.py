"""A formula's random terms, gathered by their groups and turned into columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.lazy import lazy
from linewise.data.chunk import Chunk
from linewise.design.design import Design
from linewise.estimators.mixed.likelihood import Part
from linewise.formula.terms import Formula, RandomTerm


@dataclass(frozen=True)
class Factor:
    """All the effects that vary among one set of groups. Those of different ``terms`` are independent."""

    terms: tuple[RandomTerm, ...]
    designs: tuple[Design, ...]

    @property
    def groups(self) -> tuple[str, ...]:
        """The columns that make the groups."""
        return self.terms[0].groups

    @property
    def name(self) -> str:
        """The groups as tables name them."""
        return ":".join(self.groups)

    @lazy
    def names(self) -> list[str]:
        """The names of its k columns."""
        return [name for design in self.designs for name in design.plan.names]

    @lazy
    def spans(self) -> list[slice]:
        """Each term's columns."""
        ends = np.cumsum([0, *(len(design.plan.names) for design in self.designs)]).tolist()
        return list(map(slice, ends, ends[1:]))

    def columns(self, chunk: Chunk) -> Floats:
        """Its columns for some complete rows; shape (k, rows)."""
        parts = []
        for design in self.designs:
            block = design.block(chunk, outcome=False)
            is_plain = not block.coded and not design.levels
            parts.append(
                block.shifted(np.zeros(len(design.plan.names)))[block.layout.places] if is_plain else block.matrix().T
            )
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


def factors_of(design: Design) -> list[Factor]:
    """The factors, in the formula's order."""
    bare = replace(design, weights=None, formula=replace(design.formula, offsets=()))
    by_groups: dict[frozenset[str], list[RandomTerm]] = {}
    for term in independent_terms(design.formula):
        by_groups.setdefault(frozenset(term.groups), []).append(term)
    return [
        Factor(tuple(terms), tuple(bare.with_terms(term.terms, term.intercept) for term in terms))
        for terms in by_groups.values()
    ]


def independent_terms(formula: Formula) -> list[RandomTerm]:
    """The random terms, each once, with ``(1 + x || g)`` written out as ``(1 | g) + (0 + x | g)``, as lme4 does."""
    distinct: dict[object, RandomTerm] = {}
    for term in (part for written in formula.random for part in _split(written)):
        distinct.setdefault((frozenset(term.terms), term.intercept, frozenset(term.groups)), term)
    return list(distinct.values())


def _split(written: RandomTerm) -> Iterator[RandomTerm]:
    if written.correlated:
        yield written
        return
    if written.intercept:
        yield RandomTerm((), True, written.groups)
    yield from (RandomTerm((term,), False, written.groups) for term in written.terms)


def parts_of(factors: Sequence[Factor]) -> list[Part]:
    """Each term's place, factor by factor."""
    return [Part(at, span) for at, factor in enumerate(factors) for span in factor.spans]
