"""Say which rows were left out, and refuse a selection that cannot have been meant."""

from collections.abc import Callable

from linewise.core.advice import Notice
from linewise.core.errors import DataError
from linewise.core.spec import FitSpec
from linewise.core.words import counted, listed, nearest
from linewise.data.chunk import Chunk, ColumnInfo
from linewise.data.source import Scan, Source
from linewise.design.levels import as_labels, present_levels
from linewise.design.screen import Tally

_SHOWN_LEVELS = 200


def require_rows(tally: Tally, spec: FitSpec, scan: Scan, source: Source) -> None:
    """Raise if ``exclude`` or ``where`` names what is not there, or if no row is left."""
    if not tally.read:
        raise DataError(f"There are no rows in {source.name}: the table is empty. Give a table with data.")
    if source.whole and spec.exclude and spec.exclude[-1] > tally.read:
        raise DataError(f"exclude names row {spec.exclude[-1]:,}, but the data rows run from 1 to {tally.read:,}.")
    for name, values in spec.where.items():
        for value in (value for value in values if (name, value) not in tally.matched):
            known: set[str] = scan.reduce(
                _some_levels(name, scan.info[name]),
                lambda a, b: a if len(a) > _SHOWN_LEVELS else a | b,
            )
            hint = f" The nearest values are {listed(nearest(str(value), known, 5))}." if known else ""
            hint += " To allow several values, give each on its own." * ("," in str(value))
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


def row_notices(tally: Tally, spec: FitSpec) -> list[Notice]:
    """A sentence for each reason that rows were left out."""
    texts = []
    if spec.where:
        rules = [f"{name} is {listed(values, 'or')}" for name, values in spec.where.items()]
        texts.append(f"Only rows where {listed(rules)} are used: {tally.read - tally.outside:,} of {tally.read:,}.")
    if spec.exclude:
        rows = f"{'Row' if len(spec.exclude) == 1 else 'Rows'} {listed(spec.exclude, most=12)}"
        texts.append(f"{rows} {_was(len(spec.exclude))} excluded, as asked.")
    if tally.incomplete:
        by_column = listed(
            f"{name} ({count:,})" for name, count in sorted(tally.missing.items(), key=lambda item: (-item[1], item[0]))
        )
        dropped = f"{counted(tally.incomplete, 'row')} of {tally.read - tally.outside - tally.excluded:,}"
        texts.append(f"{dropped} {_was(tally.incomplete)} dropped for a missing value in {by_column}.")
    if tally.weightless:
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


def _was(count: int) -> str:
    return "was" if count == 1 else "were"


def _some_levels(name: str, info: ColumnInfo) -> Callable[[Chunk], set[str]]:
    return lambda chunk: set(sorted(present_levels(as_labels(chunk.columns[name][:10_000], info)))[:_SHOWN_LEVELS])
