"""``explore``: a first look at a table."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Unpack, overload

from linewise.api import deferred
from linewise.api.display import Displayed
from linewise.api.keywords import (
    DescriptionKeywords,
    ExplorationPlotKind,
    FigureKeywords,
    PandasLike,
    ReadKeywords,
    TableFormat,
)
from linewise.api.public_call import public
from linewise.core.advice import Dialect, Notice
from linewise.core.document import Document, Grid
from linewise.core.lazy import lazy
from linewise.core.names import find_columns
from linewise.core.options import by_column, column_name, confidence_level, several
from linewise.core.read_options import make_read_options
from linewise.core.tables import Flavour, FrameT, plain, records
from linewise.data.input_files import InputFiles
from linewise.data.inputs import pinned
from linewise.data.opening import open_source
from linewise.data.source import Source
from linewise.describe.summaries.columns import readable_columns
from linewise.describe.summaries.exploration import TableSummary
from linewise.describe.summaries.table_one import Baseline, baseline_table, scanned_baseline
from linewise.documents.sections.exploration import exploration_document
from linewise.documents.sections.publication.baseline import baseline_grid
from linewise.documents.sections.publication.style import table_style
from linewise.documents.table_text import TableText, table_text
from linewise.documents.writers.formats import write
from linewise.narrative import exploration
from linewise.narrative.phrases.names import Named, column_names

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from matplotlib.figure import Figure


class Exploration(Displayed, Generic[FrameT]):
    """A description of a table, from :func:`explore`."""

    def __init__(
        self,
        explored: TableSummary,
        flavour: Flavour[FrameT],
        by: str | None,
        names: Mapping[str, Named],
        given: Any,
    ) -> None:
        self._explored, self._by, self._names = explored, by, names
        self._flavour, self._inputs = flavour, InputFiles(given)
        self.n = explored.rows
        if by is not None:
            # A column that cannot be grouped by is refused now, and not when the result is printed.
            _ = self._baseline

    @property
    def columns(self) -> FrameT:
        """``column, type, n, missing, holds``."""
        return self._flavour.frame(self._explored.columns)

    @property
    def numeric(self) -> FrameT:
        """``column, n, mean, sd, std_error, ci_low, ci_high, min, q1, median, q3, max``."""
        return self._flavour.frame(self._explored.numeric)

    @property
    def categories(self) -> FrameT:
        """``column, level, count, share``."""
        return self._flavour.frame(self._explored.categories)

    @property
    def correlations(self) -> FrameT:
        """``x, y, n``, then ``pearson`` and ``spearman``, each with ``_p, _ci_low, _ci_high``, and ``in_words``."""
        return self._flavour.frame(self._explored.correlations)

    @property
    def gaps(self) -> FrameT:
        """``missing, columns, count, share``: which columns are missing together. The complete rows come first."""
        return self._flavour.frame(self._explored.gaps)

    @property
    def groups(self) -> FrameT:
        """Table 1 as ``column, level, group, n, missing, count, share, mean, sd, q1, median, q3, smd``."""
        return self._flavour.frame(baseline_table(self._baseline))

    @property
    def notices(self) -> list[Notice]:
        """What was assumed, and the columns at which a fit would stop."""
        return list(self._explored.notices)

    def plot(
        self,
        kind: ExplorationPlotKind = "histograms",
        *,
        columns: str | Sequence[str] | None = None,
        **look: Unpack[FigureKeywords],
    ) -> "Figure":
        """A matplotlib Figure: ``histograms``, ``scatter``, ``correlations`` or ``gaps``.

        >>> lw.explore(lw.example("diabetes"), ["bmi", "bp"]).plot("scatter").savefig("pairs.png")
        """
        return deferred.plot_exploration(self._explored, kind, columns=columns, **look)

    def table(self, format: TableFormat = "text", **options: Unpack[DescriptionKeywords]) -> TableText:
        """A Table 1: n (%), mean (SD) or median [IQR], missing counts, and between groups the standardized difference.

        Parameters
        ----------
        summary
            ``mean`` or ``median`` for all numbers, or a dict that gives a column one of those or ``levels``.
            By default a skewed column gets its median, and one of a few single digits is taken for codes.
        format, digits, style, caption
            As in :meth:`Model.table`.

        Examples
        --------
        >>> print(lw.explore(lw.example("diabetes"), ["bmi"], by="sex").table("markdown").splitlines()[4])
        | bmi, mean (SD) | 26.4 (4.4) | 26.0 (4.6) | 26.8 (4.2) | 0.18 |
        """
        return table_text(self._grid(**options), format)

    def write_table(self, path: str | os.PathLike[str], **options: Unpack[DescriptionKeywords]) -> None:
        """Write :meth:`table` as ``.html``, ``.docx``, ``.md`` or ``.tex``.

        >>> lw.explore(lw.example("diabetes"), by="sex").write_table("table1.docx")
        """
        write(lambda _: (self._grid(**options),), path, self._inputs)

    def to_dict(self, dialect: Dialect = "python") -> dict[str, Any]:
        """The tables and histograms as plain values."""
        explored = self._explored
        return {
            "n": self.n,
            **{
                name: records(getattr(explored, name))
                for name in ("columns", "numeric", "categories", "correlations", "gaps")
            },
            "histograms": plain({name: vars(histogram) for name, histogram in explored.histograms.items()}),
            **({} if self._by is None else {"groups": records(baseline_table(self._baseline))}),
            "notices": [notice.spell(dialect) for notice in explored.notices],
        }

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout."""
        return exploration_document(self._explored, self._names, None if self._by is None else self._grid(), dialect)

    @lazy
    def _baseline(self) -> Baseline:
        return self._described(None)

    def _described(self, summary: Any) -> Baseline:
        return scanned_baseline(self._explored.scan, self._explored.described, self.n, self._by, summary)

    def _grid(self, summary: Any = None, **options: Any) -> Grid:
        style = table_style(**options)
        found = self._baseline if summary is None else self._described(summary)
        return baseline_grid(found, self._names, style)


@overload
def explore(
    data: PandasLike | Mapping[str, PandasLike],
    columns: Sequence[str] | None = None,
    *,
    by: str | None = None,
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    level: float = 0.95,
    **reading: Unpack[ReadKeywords],
) -> "Exploration[pd.DataFrame]": ...
@overload
def explore(
    data: object,
    columns: Sequence[str] | None = None,
    *,
    by: str | None = None,
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    level: float = 0.95,
    **reading: Unpack[ReadKeywords],
) -> "Exploration[pl.DataFrame]": ...
@public
def explore(
    data: Any,
    columns: Sequence[str] | None = None,
    *,
    by: str | None = None,
    labels: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    level: float = 0.95,
    **reading: Unpack[ReadKeywords],
) -> Exploration:
    """Describe a table: types, missing counts, means with intervals, quartiles, categories and correlations.

    ``data``, ``labels``, ``units`` and ``reading`` are as for :func:`fit`. ``columns`` narrows the description to
    those named. ``by`` names a column of groups, which :meth:`Exploration.table` puts side by side.

    >>> lw.explore(lw.example("diabetes"), ["bmi", "progression"]).correlations["pearson"].round(3).to_list()
    [0.586]
    """
    wanted = None if columns is None else list(map(str, several(columns)))
    options = make_read_options(reading)
    by = None if by is None else column_name("by", by)
    wanted = [*wanted, by] if wanted and by else wanted
    given = pinned(data)
    source = open_source(given, options, wanted or ())
    find_columns(options.named_columns, source.columns, source.name)
    labels, units = _by_column("labels", labels, source), _by_column("units", units, source)
    by = None if by is None else find_columns([by], source.columns, source.name)[by]
    explored = exploration.explore(source, wanted, confidence_level(level))
    if by is not None and by not in explored.scan.info:
        # The column was left out as unreadable, and reading it alone says why.
        readable_columns(source, [by])
    return Exploration(explored, source.flavour, by, column_names(explored.scan.info, labels, units), given)


def _by_column(option: str, given: Any, source: Source) -> dict[str, str]:
    texts = {} if given is None else by_column(str)(option, given)
    return {column: texts[name] for name, column in find_columns(texts, source.columns, source.name).items()}
