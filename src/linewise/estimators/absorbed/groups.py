"""Find the groups of the absorbed factors, and leave out those that their own effects would fit exactly.

Groups of one row, and groups with no counts, tell nothing about the slopes, and would swell the numbers of rows and
clusters (Correia 2015).
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.words import counted, listed
from linewise.data.chunk import Chunk
from linewise.design.screen import Tally
from linewise.formula.syntax import Name, label
from linewise.formula.terms import Formula
from linewise.passes.absorption import Absorption
from linewise.passes.dataset import Dataset
from linewise.passes.group_coding import GroupCoding, learn_groups
from linewise.passes.rows import Reader
from linewise.solver.binned import BinSums

# Each group holds an effect for each column.
MOST_EFFECTS = 200_000_000
_MOST_INSTRUMENT_VALUES = 20
# The sums for each group: its rows, the observations that they stand for, those not zero, and each factor's codes.
_ROWS, _OBSERVATIONS, _NONZERO, _CODES = range(4)


class CodedDataset(NamedTuple):
    """A dataset whose rows know their groups, without those that tell nothing.

    ``first_rows`` has a few usable rows. ``left_out`` counts the singletons, and the rows of groups with no counts.
    """

    dataset: Dataset
    tally: Tally
    notices: list[Notice]
    first_rows: Chunk
    left_out: tuple[int, int]


def with_groups_coded(dataset: Dataset, counts: bool = False) -> CodedDataset:
    """Find the groups of the formula's absorbed factors. ``counts`` says that a group of zeros has no finite effect."""
    design = dataset.reader.design
    design = replace(design, formula=replace(design.formula, intercept=True), all_dense=True, rounding=None)
    dataset = replace(dataset, reader=replace(dataset.reader, design=design, absorption=None))
    codings, tally, first_rows = learn_groups(dataset, design.formula.absorbed)
    notices = _instrument_notices(design.formula, codings)
    reader = dataset.reader
    if not (tally.outside or tally.excluded):
        complete = frozenset(reader.screen.required).difference(tally.missing)
        dataset = replace(dataset, reader=replace(reader, screen=replace(reader.screen, trusted=complete)))
    absorption, singletons, without_counts = _informative(dataset, codings, counts)
    factors = listed((coding.name for coding in codings), "or")
    outcome = label(design.formula.outcome)
    if without_counts:
        rows = f"{counted(without_counts, 'row')} {'was' if without_counts == 1 else 'were'} left out"
        notices.append(Notice(f"{rows}, whose {factors} has {outcome} = 0 throughout, which says nothing of slopes."))
    if singletons:
        rows = (
            "1 singleton was left out: a row" if singletons == 1 else f"{singletons:,} singletons were left out: rows"
        )
        notices.append(Notice(f"{rows} with no other row of the same {factors} to be compared with."))
    if without_counts == tally.usable:
        raise DataError(
            f"The outcome {outcome} is 0 in every fitted row, so there is nothing to model. It needs counts."
        )
    if absorption is None:
        raise DataError(
            " ".join(["No row is left to fit.", *map(str, notices), "Absorb groups that have several rows."])
        )
    groups = sum(coding.count for coding in absorption.codings)
    columns = len(design.plan.names)
    if groups * columns > MOST_EFFECTS:
        raise DataError(
            f"The effects of {groups:,} groups on {columns:,} columns are more than the {MOST_EFFECTS:,} that can be "
            "held. Move a factor of many levels behind the | as well, or use fewer terms."
        )
    return CodedDataset(with_absorption(dataset, absorption), tally, notices, first_rows, (singletons, without_counts))


def with_absorption(dataset: Dataset, absorption: Absorption) -> Dataset:
    """The same rows under another absorption."""
    design = absorption.with_rounding(dataset.reader.design)
    return replace(dataset, reader=replace(dataset.reader, design=design, absorption=absorption))


def _informative(dataset: Dataset, codings: Sequence[GroupCoding], counts: bool) -> tuple[Absorption | None, int, int]:
    """Leave out groups until each that remains has several observations and, if the outcome is ``counts``, a count.

    Gives those groups, or None if none remains, and how many rows were singletons and how many had no counts.
    """
    absorption, singletons, without_counts = Absorption(tuple(codings)), 0, 0
    remaining = int(codings[0].sizes.sum())
    settled = not counts and (dataset.keeps_singletons or all(coding.sizes.min() > 1 for coding in codings))
    while not settled:
        reader = replace(dataset.reader, absorption=absorption)
        parts = replace(dataset, reader=reader).reduce_chunks(partial(_chunk_sums, reader), _merged)
        if not parts:
            return None, singletons, without_counts + remaining
        sums = [part.total() for part in parts]
        lost = remaining - int(sums[0][:, _ROWS].sum())
        without_counts, remaining = without_counts + lost, remaining - lost
        if not (counts and _has_empty(sums)):
            peeled = 0 if dataset.keeps_singletons else _peel(sums)
            singletons, remaining = singletons + peeled, remaining - peeled
            settled = not (counts and _has_empty(sums))
        sizes = [(own[:, _ROWS] * (own[:, _NONZERO] > 0 if counts else 1)).astype(np.int64) for own in sums]
        if not sizes[0].any():
            return None, singletons, without_counts + remaining
        narrowed = tuple(coding.narrowed(own) for coding, own in zip(absorption.codings, sizes, strict=True))
        absorption = Absorption(narrowed, narrows=not settled or singletons + without_counts > 0)
    return absorption, singletons, without_counts


def _has_empty(sums: Sequence[Floats]) -> bool:
    return any(((own[:, _NONZERO] == 0) & (own[:, _ROWS] > 0)).any() for own in sums)


def _peel(sums: Sequence[Floats]) -> int:
    """Subtract the rows that stand alone in a group, and then those that this leaves alone; give their number.

    The sums of a group of one row are that row, with its codes under the other factors. So no pass is needed.
    """
    peeled, suspects = 0, [np.flatnonzero(own[:, _OBSERVATIONS] == 1) for own in sums]
    while any(map(len, suspects)):
        for factor, own in enumerate(sums):
            groups = np.unique(suspects[factor])
            rows, suspects[factor] = own[groups[own[groups, _OBSERVATIONS] == 1]], groups[:0]
            peeled += len(rows)
            for other, codes in enumerate(rows[:, _CODES:].T.astype(np.intp)):
                np.subtract.at(sums[other], codes, rows)
                suspects[other] = np.append(suspects[other], codes)
    return peeled


def _chunk_sums(reader: Reader, chunk: Chunk) -> list[BinSums]:
    chunk = reader.usable(chunk)[0]
    if not len(chunk):
        return []
    assert reader.absorption is not None
    with np.errstate(all="ignore"):
        block = reader.design.with_terms(()).block(chunk)
        codes = reader.absorption.codes(chunk)
    ones = np.ones(len(chunk))
    observations = block.weights if reader.design.weight_kind == "frequency" and block.weights is not None else ones
    values = np.column_stack([ones, observations, block.y != 0, *codes])
    return [BinSums.of(coding.count, own, values) for coding, own in zip(reader.absorption.codings, codes, strict=True)]


def _merged(first: list[BinSums], second: list[BinSums]) -> list[BinSums]:
    return list(map(BinSums.merged, first, second)) if first and second else first or second


def _instrument_notices(formula: Formula, codings: Sequence[GroupCoding]) -> list[Notice]:
    """Warn of, or refuse, a formula in the notation of R's ivreg, which lists instruments behind the bar."""
    behind = [(Name(coding.columns[0]),) for coding in codings if len(coding.columns) == 1]
    repeated = [term for term in behind if term in formula.terms]
    measured = [coding.name for coding in codings if coding.is_measurement]
    if formula.instruments or not (repeated or measured):
        return []
    suspects = tuple(term for term in formula.terms if term not in behind)
    instruments, ways = tuple(term for term in behind if term not in repeated), []
    if 0 < len(suspects) <= len(instruments):
        rewritten = replace(formula, absorbed=(), instrumented=suspects, instruments=instruments)
        ways.append(Change("use instruments, as R's ivreg reads this formula", {"formula": str(rewritten)}))
    if measured:
        raise DataError(
            f"What stands after | are groups, each with an effect of its own, and {measured[0]} is a measurement whose "
            "values seldom repeat. Make it a predictor, or absorb another column.",
            ways,
        )
    text = f"{listed(label(term[0]) for term in repeated)} cannot be both among the predictors and after the |."
    without = replace(formula, terms=suspects)
    if len(repeated) > 1 and ways:
        raise DataError(text, [*ways, Change("absorb them", {"formula": str(without)})])
    # Many values that repeat are a panel's units, and not an instrument.
    plausible = all(
        coding.count <= _MOST_INSTRUMENT_VALUES for coding in codings if (Name(coding.columns[0]),) in instruments
    )
    return [Notice(f"{text} What stands there is absorbed, as groups.", tuple(ways))] if ways and plausible else []
