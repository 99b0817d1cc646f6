"""Say which rows were left out, and refuse a selection that cannot have been meant."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from linewise.core.advice import Notice
from linewise.core.errors import DataError
from linewise.core.spec import FitSpec
from linewise.core.words import counted, listed, nearest
from linewise.data.chunk import Chunk, ColumnInfo
from linewise.data.source import Scan, Source
from linewise.design.levels import as_labels
from linewise.design.matching import present_levels
from linewise.design.screen import Tally
from linewise.design.selection import selection_words
from linewise.formula.syntax import Name

_SHOWN_LEVELS = 200


def require_rows(tally: Tally, spec: FitSpec, scan: Scan, source: Source) -> None:
    """Raise if ``exclude`` or ``where`` names what is not there, or if no row is left."""
    if not tally.read:
        raise DataError(f"There are no rows in {source.name}: the table is empty. Give a table with data.")
    if source.whole and spec.exclude and spec.exclude[-1] > tally.read:
        raise DataError(f"exclude names row {spec.exclude[-1]:,}, but the data rows run from 1 to {tally.read:,}.")
    for name, values in spec.where.items():
        for value in (value for value in values if (name, value) not in tally.matched):
            known = some_levels(scan, name)
            hint = f" The nearest values are {listed(nearest(str(value), known, 5))}." if known else ""
            if "," in str(value):
                hint += " To allow several values, give each on its own."
            if any(mark in str(value) for mark in "<>!&|"):
                hint += f' A condition is given whole, as in "{Name(name)} >= 18" or "{Name(name)} == 1 & x > 0".'
            raise DataError(f"No row has {name} = {value}, which where asks for.{hint}")
    if tally.usable:
        return
    empty = [name for name, count in tally.missing.items() if count == tally.read - tally.outside - tally.excluded]
    if empty:
        raise DataError(
            f"No row has a value for {listed(empty, 'or')}, so none can be fitted. Fill it in, or choose "
            "another column."
        )
    raise DataError(" ".join(["No row is left to fit.", *map(str, row_notices(tally, spec))]))


def no_rows_left() -> DataError:
    """The error where rows are usable, but differencing or a narrower selection leaves none."""
    return DataError("No row is left to fit. Give more data, or leave out fewer rows.")


@contextmanager
def losses_named(tally: Tally, spec: FitSpec) -> Iterator[None]:
    """Where most rows were lost to missing values, that is the likelier cause of a fault in those that remain."""
    try:
        yield
    except DataError as error:
        if tally.incomplete > tally.usable:
            fault = error.message.partition(". ")[0].rstrip(".")
            error.message = f"{_dropped(tally)} {fault}. Fill in or leave out the columns that lose most rows."
        raise


def missing_words(tally: Tally) -> str:
    """What the dropped rows had."""
    outside = [name.startswith("cut(") for name in tally.missing]
    if not any(outside):
        return "a missing value"
    return "a value outside the intervals" if all(outside) else "a missing value or one outside the intervals"


def _dropped(tally: Tally) -> str:
    worst_first = sorted(tally.missing.items(), key=lambda item: (-item[1], item[0]))
    columns = listed(f"{name} ({count:,})" for name, count in worst_first)
    dropped = f"{counted(tally.incomplete, 'row')} of {tally.read - tally.outside - tally.excluded:,}"
    return f"{dropped} {_was(tally.incomplete)} dropped for {missing_words(tally)} in {columns}."


def row_notices(tally: Tally, spec: FitSpec) -> list[Notice]:
    """A sentence for each reason that rows were left out."""
    texts = []
    if spec.where or spec.conditions:
        rules = selection_words(spec)
        texts.append(f"Only rows where {rules} are used: {tally.read - tally.outside:,} of {tally.read:,}.")
    if excluded := exclusion_notice(spec.exclude):
        texts.append(excluded.text)
    if tally.incomplete:
        texts.append(_dropped(tally))
    if any(name.startswith("cut(") for name in tally.missing):
        texts.append(
            "cut() has no value outside its breaks, nor at the open end of the outer one. To keep those rows, widen "
            "the breaks, or add include.lowest=TRUE."
        )
    if tally.weightless and spec.weights is None:
        texts.append(f"{counted(tally.weightless, 'row')} with no trials {_was(tally.weightless)} left out.")
    elif tally.weightless:
        texts.append(
            f"{counted(tally.weightless, 'row')} with a weight of zero in {spec.weights} "
            f"{_was(tally.weightless)} left out."
        )
    if spec.difference:
        order = "in the order of the rows" if spec.time_column is None else f"in the order of {spec.time_column}"
        within = "" if spec.cluster is None else f" within each {spec.cluster}"
        texts.append(
            f"The model is fitted to first differences: changes from one row to the next{within}, {order}. "
            "A row with no usable row just before it gives none."
        )
    return [Notice(text) for text in texts]


def exclusion_notice(rows: Sequence[int]) -> Notice | None:
    """Says which rows ``exclude`` left out, if any."""
    named = f"{'Row' if len(rows) == 1 else 'Rows'} {listed(rows, most=12)}"
    return Notice(f"{named} {_was(len(rows))} excluded, as asked.") if rows else None


def _was(count: int) -> str:
    return "was" if count == 1 else "were"


def some_levels(scan: Scan, name: str) -> set[str]:
    """Some of a column's values, for a message."""
    return scan.reduce(
        partial(_first_levels, name, scan.info[name]), lambda a, b: a if len(a) > _SHOWN_LEVELS else a | b
    )


def _first_levels(name: str, info: ColumnInfo, chunk: Chunk) -> set[str]:
    labels = as_labels(chunk.columns[name][:10_000], info)
    return set(sorted(present_levels(labels))[:_SHOWN_LEVELS])
