"""One pass that deals the fitted rows into folds, and keeps each fold's cross-products or the rows themselves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from linewise.core.arrays import Ints
from linewise.core.errors import DataError
from linewise.data.chunk import Chunk
from linewise.data.source import Scan
from linewise.design.design import Design
from linewise.design.screen import Tally
from linewise.passes.accounting import no_rows_left, require_rows
from linewise.passes.dataset import Dataset, rows_located
from linewise.passes.folds import Folds
from linewise.passes.rows import Reader, Rows
from linewise.passes.witness import witness
from linewise.solver.block import Block
from linewise.solver.moments import Moments
from linewise.solver.part_moments import PartMoments, merged_parts, moments_by_part, whole_moments
from linewise.solver.precise import LARGEST
from linewise.solver.shrinkage.standardised import DenseRows, Standardised

# The most numbers that are kept: rows times columns, or folds times the square of the columns.
MOST_CELLS = 25_000_000
# A piece is sorted by fold in a buffer of this many numbers.
_PIECE_CELLS = 2**21
ONE_FOLD = Folds("", lambda chunk: np.zeros(len(chunk), dtype=np.intp), range(1))


@dataclass(frozen=True)
class DealtRows:
    """Rows in memory, and the fold of each. ``count`` rows were read, though one may stand in several folds."""

    rows: DenseRows
    folds: Ints
    count: int


@dataclass(frozen=True)
class _Kept:
    """Blocks with their rows' folds, and the ``moments`` of the rows that are no longer kept."""

    tally: Tally
    blocks: tuple[tuple[Block, Ints], ...] = ()
    moments: PartMoments | None = None


@dataclass(frozen=True)
class _Dealer:
    """Keeps up to ``most_rows`` rows. Beyond that it sums them, or raises the ``refusal`` if it has one."""

    reader: Reader
    folds: Folds
    most_rows: int
    refusal: str | None
    audit: Callable[[Rows], None] | None
    with_ends: bool

    def __call__(self, chunk: Chunk) -> _Kept:
        later, earlier, tally = self.reader.usable(chunk)
        kept = _Kept(tally)
        step = max(2**11, _PIECE_CELLS // self.reader.design.plan.layout.head)
        for rows in self.reader.pieces(later, earlier, step):
            self.reader.require_finite(rows.chunk, rows.earlier)
            if self.audit is not None:
                self.audit(rows)
            kept = self.merged(kept, _Kept(Tally(), ((rows.block, self.folds.assign(rows.chunk)),)))
        return kept

    def merged(self, first: _Kept, second: _Kept) -> _Kept:
        tally, blocks = first.tally.merged(second.tally), first.blocks + second.blocks
        sums = [kept.moments for kept in (first, second) if kept.moments]
        if not sums and sum(len(folds) for _, folds in blocks) <= self.most_rows:
            return _Kept(tally, blocks)
        if self.refusal is not None:
            raise DataError(self.refusal)
        count = self.folds.tested.stop
        sums += [moments_by_part(*pair, count, centred=True, with_ends=self.with_ends) for pair in blocks]
        return _Kept(tally, moments=reduce(merged_parts, sums))

    def whole(self, scan: Scan) -> Moments | None:
        """The moments of all the rows, by this same pass."""
        parts = scan.reduce(self, self.merged).moments
        return None if parts is None else whole_moments(parts)


def deal(
    dataset: Dataset, folds: Folds, purpose: str, needs_rows: bool, audit: Callable[[Rows], None] | None = None
) -> tuple[DealtRows | PartMoments, Tally]:
    """The rows if they are needed or take less room than the folds' cross-products, and otherwise those.

    ``purpose`` names the work in the refusal of a table that is too large. ``audit`` may raise for a faulty row.
    """
    design, count = dataset.reader.design, folds.tested.stop
    size, spec = design.plan.layout.size, dataset.spec
    # A row with a frequency weight is a cell of a table, whose observations belong in different folds.
    counted = design.weight_kind == "frequency" and count > 1 and spec.cluster is None and spec.order is None
    copies = count if counted else 1
    most_rows, refusal = count * size, None
    if needs_rows or counted or count * size**2 > MOST_CELLS:
        most_rows = MOST_CELLS // size // copies
        refusal = (
            f"{purpose} holds the rows in memory, and with {len(design.plan.names):,} coefficients it takes up to "
            f"{most_rows:,} of them. Use fewer terms, or choose some of the rows with where."
        )
    dealer = _Dealer(
        dataset.reader, folds, most_rows, refusal, audit, dataset.scan.wants_witness and not spec.difference
    )
    with rows_located(dataset.source), np.errstate(all="ignore"):
        kept = dataset.scan.reduce(dealer, dealer.merged)
    require_rows(kept.tally, spec, dataset.scan, dataset.source)
    if kept.moments is not None:
        _require_moderate(all(part is None or part.finite for part in kept.moments))
        if dealer.with_ends:
            dataset.scan.vouch(witness(design, whole_moments(kept.moments), True, dealer.whole))
        return kept.moments, kept.tally
    if not kept.blocks:
        raise no_rows_left()
    rows = DenseRows(*map(np.concatenate, zip(*(_dense(block) for block, _ in kept.blocks), strict=True)))
    _require_moderate(all(max(part.max(initial=0), -part.min(initial=0)) < LARGEST for part in rows))
    dealt = DealtRows(rows, np.concatenate([own for _, own in kept.blocks]), len(rows.y))
    return _by_observation(rows, count, spec.seed) if counted else dealt, kept.tally


def refuse_hidden_intercept(design: Design, problem: Standardised) -> None:
    """A constant column cannot be standardised, and in a model with no intercept it cannot be left out either."""
    constant = (problem.scales == 0) & (problem.means != 0)
    if constant.any() and not design.formula.intercept:
        raise DataError(
            f"{design.plan.names[int(constant.argmax())]} is the same in every fitted row, and so stands for an "
            "intercept. Leave it out, and remove the 0 or -1 from the formula."
        )


def _dense(block: Block) -> DenseRows:
    weights = np.ones(len(block)) if block.weights is None else block.weights
    offset = np.zeros(len(block)) if block.offset is None else block.offset
    return DenseRows(block.matrix()[:, int(block.layout.intercept) :], block.y, weights, offset)


def _by_observation(rows: DenseRows, count: int, seed: int) -> DealtRows:
    """Each row once for every fold that some of its observations fall in, weighted by their number."""
    dealt = np.random.default_rng(seed).multinomial(rows.weights.astype(np.int64), np.full(count, 1 / count))
    places, folds = np.nonzero(dealt)
    return DealtRows(rows.take(places)._replace(weights=dealt[places, folds].astype(np.float64)), folds, len(dealt))


def _require_moderate(is_moderate: bool) -> None:
    if not is_moderate:
        raise DataError(
            f"A column has values beyond {LARGEST:g}, where their squares cannot be computed. Give it in other units."
        )
