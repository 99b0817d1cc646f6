"""``explore``: a first look at a table."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Unpack, overload

from linewise.api.keywords import ExplorationPlotKind, FigureKeywords, PandasLike, ReadKeywords, strict, strict_methods
from linewise.core.advice import Dialect, Notice
from linewise.core.document import Document
from linewise.core.names import find_columns
from linewise.core.options import confidence_level
from linewise.core.read_options import make_read_options
from linewise.core.tables import Flavour, FrameT, plain, records
from linewise.data.inputs import pinned
from linewise.data.opening import open_source
from linewise.describe import exploration
from linewise.documents.display import Displayed
from linewise.documents.sections.exploration import exploration_document

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from matplotlib.figure import Figure


@strict_methods
class Exploration(Displayed, Generic[FrameT]):
    """A description of a table, from :func:`explore`."""

    def __init__(self, explored: exploration.Explored, flavour: Flavour[FrameT]) -> None:
        self._explored, self._flavour = explored, flavour
        self.n = explored.rows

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
        """A matplotlib Figure: ``histograms``, ``scatter`` or ``correlations``.

        >>> lw.explore(lw.example("diabetes"), ["bmi", "bp"]).plot("scatter").savefig("pairs.png")
        """
        from linewise.plots.exploration import plot_exploration  # Late, because it loads matplotlib.

        return plot_exploration(self._explored, kind, columns=columns, **look)

    def to_dict(self, dialect: Dialect = "python") -> dict[str, Any]:
        """The tables and histograms as plain values."""
        explored = self._explored
        return {
            "n": self.n,
            **{name: records(getattr(explored, name)) for name in ("columns", "numeric", "categories", "correlations")},
            "histograms": plain({name: vars(histogram) for name, histogram in explored.histograms.items()}),
            "notices": [notice.spell(dialect) for notice in explored.notices],
        }

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout."""
        return exploration_document(self._explored, dialect)


@overload
def explore(
    data: PandasLike | Mapping[str, PandasLike],
    columns: Sequence[str] | None = None,
    *,
    level: float = 0.95,
    **reading: Unpack[ReadKeywords],
) -> "Exploration[pd.DataFrame]": ...
@overload
def explore(
    data: object, columns: Sequence[str] | None = None, *, level: float = 0.95, **reading: Unpack[ReadKeywords]
) -> "Exploration[pl.DataFrame]": ...
@strict
def explore(
    data: Any, columns: Sequence[str] | None = None, *, level: float = 0.95, **reading: Unpack[ReadKeywords]
) -> Exploration:
    """Describe a table: types, missing counts, means with intervals, quartiles, categories and correlations.

    ``data`` and ``reading`` are as for :func:`fit`. ``columns`` narrows the description to those named.

    >>> lw.explore(lw.example("diabetes"), ["bmi", "progression"]).correlations["pearson"].round(3).to_list()
    [0.586]
    """
    wanted = None if columns is None else [str(name) for name in ([columns] if isinstance(columns, str) else columns)]
    options = make_read_options(reading)
    source = open_source(pinned(data), options, wanted or ())
    find_columns(options.named_columns, source.columns, source.name)
    return Exploration(exploration.explore(source, wanted, confidence_level(level)), source.flavour)
