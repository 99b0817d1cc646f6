"""The keywords of the public functions as types, and the refusal of any other keyword.

The options themselves are declared in ``core.spec`` and ``core.read_options``. A test holds these types to them.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, wraps
from typing import Any, Literal, Protocol, TypedDict, TypeVar, cast, get_args

from linewise.api.public_call import public_call
from linewise.core.errors import UnknownOption
from linewise.core.spec import Criterion, ErrorKind, FamilyName, LinkName, MethodName, WeightKind
from linewise.core.words import listed, nearest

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


Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


def require_keywords(function: str, given: Iterable[str], known: Sequence[str]) -> None:
    """Refuse a keyword that a function does not use, and name the nearest."""
    for name in given:
        if name not in known:
            near = nearest(name, known)
            hint = f"The nearest {'is' if len(near) == 1 else 'are'} {listed(near)}." if near else "It takes none."
            raise UnknownOption(f"There is no option {name!r} in {function}(). {hint}")


def strict(function: Function) -> Function:
    """Make a function public: it runs as a :func:`public_call`, and refuses unknown keywords.

    Those of ``**options: Unpack[...]`` show in its signature. A function with ``**values: Any`` must check them itself.
    """
    signature = inspect.signature(function)
    parameters = list(signature.parameters.values())
    takes_any = bool(parameters) and parameters[-1].kind is inspect.Parameter.VAR_KEYWORD
    if takes_any and (unpacked := get_args(parameters[-1].annotation)):
        takes_any = False
        parameters[-1:] = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in unpacked[0].__annotations__.items()
        ]
    known = [p.name for p in parameters if p.name != "self" and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if not takes_any:
            require_keywords(function.__name__, keywords, known)
        with public_call():
            return function(*arguments, **keywords)

    checked.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return cast(Function, checked)


def strict_methods(cls: Class) -> Class:
    """Apply :func:`strict` to each public method and property of a class."""
    for name, member in list(vars(cls).items()):
        if name.startswith("_"):
            continue
        if inspect.isfunction(member):
            setattr(cls, name, strict(member))
        elif isinstance(member, property) and member.fget is not None:
            setattr(cls, name, member.getter(strict(member.fget)))
        elif isinstance(member, cached_property):
            member.func = strict(member.func)
    return cls
