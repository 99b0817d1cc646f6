"""A fit's inputs, checked once."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from numbers import Integral, Real
from typing import Any

from linewise.core.advice import Change
from linewise.core.errors import OptionError
from linewise.core.words import listed, nearest

CHOICES = {
    "se": ("classical", "hc0", "hc1", "hc2", "hc3", "hac", "cr1", "cr2"),
    "family": ("gaussian", "binomial", "poisson"),
    "method": ("ols", "huber"),
}
STEERING = ("chunk_rows", "scheduler")


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. ``missing`` and ``keep`` hold cell values, as text."""

    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    missing: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    chunk_rows: int | None = None
    scheduler: str | None = None


@dataclass(frozen=True)
class FitSpec:
    """Everything that decides a fit, apart from the data. Build it with :func:`make_spec`."""

    formula: str
    weights: str | None = None
    se: str | None = None
    cluster: str | None = None
    order: str | None = None
    lag: int | None = None
    level: float = 0.95
    family: str = "gaussian"
    event: Any = None
    method: str = "ols"
    exclude: tuple[int, ...] = ()
    where: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    difference: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    read: ReadOptions = ReadOptions()

    def options(self) -> dict[str, Any]:
        """The keywords of ``fit`` that differ from their defaults."""
        given, default = ({**vars(spec), **vars(spec.read)} for spec in (self, FitSpec("")))
        return {k: v for k, v in given.items() if k not in ("formula", "read") and v != default[k]}

    def result_options(self) -> dict[str, Any]:
        """As :meth:`options`, without those that only steer the work. A cluster's address is nobody else's business."""
        return {name: value for name, value in self.options().items() if name not in STEERING}

    def changed(self, change: Change) -> "FitSpec":
        """This specification with a change applied."""
        options = {**self.options(), **change.options}
        return make_spec(options.pop("formula", self.formula), options)


_READ_NAMES = frozenset(item.name for item in fields(ReadOptions))
_FIT_NAMES = frozenset(item.name for item in fields(FitSpec)) - {"formula", "read"}


def make_spec(formula: Any, options: Mapping[str, Any]) -> FitSpec:
    """Check the keywords of ``fit``; ``None`` means the default."""
    if not isinstance(formula, str):
        raise OptionError(
            f'The formula comes first and is text, as in fit("y ~ x", data); got {type(formula).__name__}.'
        )
    given = _checked(options, _FIT_NAMES | _READ_NAMES)
    read = ReadOptions(**{name: given.pop(name) for name in _READ_NAMES.intersection(given)})
    spec = FitSpec(formula, **given, read=read)
    _check_together(spec)
    return spec


def make_read_options(options: Mapping[str, Any]) -> ReadOptions:
    """Check the keywords that say how to read a file."""
    return ReadOptions(**_checked(options, _READ_NAMES))


def choice(name: str, value: Any, allowed: Iterable[str]) -> str:
    """One of a closed list of words, in any letter case."""
    if not isinstance(value, str) or value.lower() not in allowed:
        raise OptionError(f"{name} must be {listed(allowed, 'or', most=20)}; got {value!r}.")
    return value.lower()


def whole_number(name: str, value: Any, least: int, most: int = 2**62) -> int:
    """An integer within bounds."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number of at least {least}; got {value!r}.")
    if int(value) > most:
        raise OptionError(f"{name} must be at most {most:,}; got {value!r}.")
    return int(value)


def confidence_level(value: Any) -> float:
    """A confidence level, as a proportion."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise OptionError(f"level must lie between 0 and 1, such as 0.95 for 95%; got {value!r}.")
    return float(value)


def _checked(options: Mapping[str, Any], known: frozenset[str]) -> dict[str, Any]:
    for name in options:
        if name not in known:
            raise OptionError(f"There is no option {name!r}. The nearest are {listed(nearest(name, known))}.")
    return {name: _value(name, value) for name, value in options.items() if value is not None}


def _value(name: str, value: Any) -> Any:
    if name in CHOICES:
        return choice(name, value, CHOICES[name])
    match name:
        case "weights" | "cluster" | "order" if not isinstance(value, str):
            raise OptionError(
                f"{name} must be the name of a column; got {type(value).__name__}. Add the values to "
                "the table as a column, so that they cannot be paired with the wrong rows."
            )
        case "separator" | "decimal" | "dates" | "encoding" | "scheduler" if not isinstance(value, str):
            raise OptionError(f"{name} must be text; got {value!r}.")
        case "difference" if not isinstance(value, bool):
            raise OptionError(f"difference must be True or False; got {value!r}.")
        case "where" | "labels" | "units" if not isinstance(value, Mapping):
            raise OptionError(f"{name} must be a dict with column names as keys; got {value!r}.")
        case "where":
            return {str(column): _several(wanted) for column, wanted in value.items()}
        case "labels" | "units":
            return {str(column): str(text) for column, text in value.items()}
        case "level":
            return confidence_level(value)
        case "lag":
            return whole_number(name, value, 0)
        case "header_row" | "chunk_rows":
            return whole_number(name, value, 1)
        case "exclude":
            return tuple(sorted({whole_number("A row in exclude", row, 1) for row in _several(value)}))
        case "missing" | "keep":
            return tuple(map(str, _several(value)))
    return _plain(value)


def _several(value: Any) -> tuple[Any, ...]:
    many = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return tuple(map(_plain, value if many else [value]))


def _plain(value: Any) -> Any:
    """A value that JSON and a command line can carry: NumPy scalars as Python's, dates as text."""
    if type(value).__module__ == "numpy" and value.ndim == 0 and value.dtype.kind != "M":
        value = float(str(value)) if value.dtype.kind == "f" else value.item()
    if isinstance(value, datetime):
        value = str(value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value).removesuffix(" 00:00:00")
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _check_together(spec: FitSpec) -> None:
    clustered = spec.se in ("cr1", "cr2")
    if clustered and spec.cluster is None:
        raise OptionError(f"Standard errors of type {spec.se} need cluster, the column that names the groups.")
    if spec.cluster is not None and spec.se is not None and not clustered:
        raise OptionError(f"With cluster, se must be cr1 or cr2; got {spec.se!r}. Leave out one of the two.")
    if spec.lag is not None and spec.se != "hac":
        raise OptionError("lag belongs to Newey-West errors.", [Change("get those", {"se": "hac"})])
    if spec.event is not None and spec.family != "binomial":
        raise OptionError("event belongs to a yes/no outcome.", [Change("fit one", {"family": "binomial"})])
    if spec.family != "gaussian" and (spec.method != "ols" or spec.difference):
        option = "difference" if spec.difference else "method"
        raise OptionError(f"{option} is for a numeric outcome, not for the {spec.family} family. Leave it out.")
