"""Rows of totals that stand among the data, where they can never be set aside unasked."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from linewise.core.advice import Notice
from linewise.core.read_options import ReadOptions
from linewise.data.cells.numerals import written_number
from linewise.data.layout.body import TextRow
from linewise.data.layout.footer import Footer
from linewise.data.layout.summaries import column_numbers
from linewise.data.pieces.raw_table import Piece

# Labels and sums are sought in this many first columns.
FIRST_COLUMNS = 30

_WORDS = r"(?:grand |sub-? ?)?(?:total[se]?|totaal)|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|итого|[合小][計计]"
_LABEL = rf"(?i)^\s*(?:(?:{_WORDS})\b.{{0,30}}|.{{1,30}} (?:{_WORDS}):?)\s*$"
# Each such label holds one of these.
_PARTS = ("otal", "OTAL", "otaal", "OTAAL", "umme", "UMME", "esamt", "ESAMT", "того", "ТОГО", "計", "计")


def may_hold_totals(data: bytes) -> bool:
    """Whether text has a word for a total. In a file of numbers, looking for one byte of each settles that."""
    parts = [part for part in _PARTS if part.encode()[:1] in data]
    # Bytes that are no text give null.
    return bool(parts) and pl.Series([data]).cast(pl.String, strict=False).str.contains("|".join(parts))[0] is not False


def totals_are_declared(options: ReadOptions) -> bool:
    """Whether ``missing`` names a total's label, which asks for all such rows to be left out."""
    return any(re.search(_LABEL, cell) for cell in options.missing)


def is_total(row: TextRow, options: ReadOptions) -> bool:
    """Whether a row is marked as a total."""
    return any(re.search(_LABEL, cell) and cell not in options.keep for cell in row.filled[:FIRST_COLUMNS])


def totals_notice(name: str) -> Notice:
    """The notice that such rows were left out."""
    return Notice(f"The rows of {name} that are marked as totals were left out.")


@np.errstate(all="ignore")
def refuse_subtotals(pieces: Iterable[Piece], footer: Footer) -> None:
    """Stop if, in some column, the marked rows hold as much as the others: once, or twice with a grand total."""
    first: tuple[str, int] | None = None
    sums = np.zeros((FIRST_COLUMNS, 2))
    rows = np.zeros(2)
    for piece in filter(len, pieces):
        labels = _labels(piece, footer.options)
        marked = labels.is_not_null().to_numpy()
        if first is None and marked.any() and piece.lines is not None:
            first = labels[int(marked.argmax())].strip(), int(piece.lines[int(marked.argmax())])
        rows += np.bincount(marked, minlength=2)
        for place, cells in enumerate(piece.columns):
            sample = written_number(str(cells.drop_nulls().first()).strip())
            values = column_numbers(cells, footer.decimal, sample.unit) if sample else None
            if values is not None:
                sums[place] += np.nansum(values[~marked]), np.nansum(values[marked])
    ratios = sums[:, 1:] / sums[:, :1]
    if first and rows[0] >= 2 * rows[1] and np.isclose(ratios, [1, 2], rtol=1e-4, atol=0).any():
        raise footer.doubt(*first, "and such rows hold the sums of the others")


def _labels(piece: Piece, options: ReadOptions) -> pl.Series:
    """Each row's label as a total, or null."""
    labels = pl.Series(dtype=pl.String).clear(len(piece))
    for cells in piece.columns:
        if cells.dtype == pl.String:
            marked = cells.str.contains(_LABEL) & ~cells.str.strip_chars().is_in(options.keep)
            labels = cells.zip_with(marked.fill_null(False), labels)
    return labels
