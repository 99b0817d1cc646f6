"""The keywords of the public functions, as types.

The options themselves are declared in ``core.spec`` and ``core.read_options``. A test holds these types to them.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypedDict

from linewise.core.spec import Criterion, ErrorKind, FamilyName, LinkName, MethodName, WeightKind

Adjustment = Literal["tukey", "dunnett", "holm", "none"]
AnovaType = Literal[1, 2, 3, "1", "2", "3", "model"]
PlotKind = Literal[
    "fit", "diagnostics", "residuals", "coefficients", "null", "groups", "group_effects", "path", "quantiles"
]
ExplorationPlotKind = Literal["histograms", "scatter", "correlations", "gaps"]
ReportFormat = Literal["html", "htm", "docx", "word", "md", "markdown", "tex", "latex"]
Scale = Literal["model", "response", "median", "mean"]
Unseen = Literal["error", "null"]
Limits = Literal["normal", "spread"]
MeansScale = Literal["model", "link", "response", "median", "mean"]
Statistic = Literal["ci", "se", "t", "z", "p", "beta"]
TableStyleName = Literal["plain", "apa"]
TableFormat = Literal["text", "html", "htm", "md", "markdown", "tex", "latex"]

# One cell value or several, for every column or by column.
Cells = str | float | Iterable[Any] | Mapping[str, Any]
# The step that each predictor's slope is given for.
Steps = Mapping[str, float] | None


class PandasLike(Protocol):
    """A pandas or Dask frame, or a Series: data whose results are pandas frames."""

    @property
    def iloc(self) -> Any: ...


class ReadKeywords(TypedDict, total=False):
    """How to read a table."""

    sheet: str | int | None
    separator: str | None
    decimal: str | None
    dates: str | None
    times: Literal["hm", "ms"] | None
    flags: Literal["drop"] | None
    encoding: str | None
    header_row: int | None
    hidden_rows: Literal["keep", "skip"] | None
    percent_cells: Literal["shown", "stored"] | None
    missing: Cells | None
    keep: Cells | None
    chunk_rows: int | None
    scheduler: str | None


class FitKeywords(ReadKeywords, total=False):
    """What decides a fit, apart from the formula and the data."""

    weights: str | None
    weight_kind: WeightKind | None
    se: ErrorKind | None
    cluster: str | Sequence[str] | None
    order: str | bool | None
    lag: int | None
    level: float | None
    family: FamilyName | None
    link: LinkName | None
    event: Any
    method: MethodName | None
    quantile: float | None
    penalty: float | None
    select: Criterion | None
    variance_ratio: float | None
    reml: bool | None
    impute: int | None
    seed: int | None
    exclude: Iterable[int] | int | None
    where: str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None
    difference: bool | None
    labels: Mapping[str, str] | None
    units: Mapping[str, str] | None


class FigureKeywords(TypedDict, total=False):
    """Where a figure is drawn, and its size and lettering."""

    ax: Any
    size: tuple[float, float] | None
    font: str | None
    font_size: float | None


class PlotKeywords(FigureKeywords, total=False):
    """What a model's figure shows."""

    lowess: bool
    band: bool
    limits: bool
    equation: bool
    numbers: bool
    predictors: str | Sequence[str] | None
    per: Steps


class TableKeywords(TypedDict, total=False):
    """What a table of estimates shows, and how."""

    digits: int | None
    statistic: Statistic | Sequence[Statistic] | None
    stars: bool | Sequence[float] | None
    style: TableStyleName | None
    terms: str | Sequence[str] | Mapping[str, str | None] | None
    per: Steps
    ratios: bool | None
    caption: str | None


class DescriptionKeywords(TypedDict, total=False):
    """How a Table 1 is shown."""

    summary: Literal["mean", "median"] | Mapping[str, Literal["mean", "median", "levels"]] | None
    digits: int | None
    style: TableStyleName | None
    caption: str | None


class SideBySideKeywords(TableKeywords, total=False):
    """What a table of several models adds."""

    names: Sequence[str] | None
    rows: Mapping[str, Sequence[Any]] | None
