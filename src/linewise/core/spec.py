"""A fit's inputs, checked once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Literal, get_args

from linewise.core.advice import Change
from linewise.core.errors import OptionError
from linewise.core.options import (
    at_least,
    by_column,
    checked,
    column_name,
    confidence_level,
    flag,
    one_of,
    option,
    options_of,
    plain_value,
    several,
    whole_number,
)
from linewise.core.read_options import READ_OPTIONS, STEERING, ReadOptions
from linewise.core.selecting import ValuesByColumn, where_keyword, where_parts

ErrorKind = Literal["classical", "hc0", "hc1", "hc2", "hc3", "hac", "cr1", "cr2"]
FamilyName = Literal["gaussian", "binomial", "poisson", "negative_binomial", "quasibinomial", "quasipoisson"]
LinkName = Literal["logit", "probit", "cloglog", "log"]
WeightKind = Literal["precision", "frequency", "sampling"]
Criterion = Literal["aic", "bic"]
MethodName = Literal["ols", "huber", "quantile", "firth", "lasso", "ridge", "deming", "passing_bablok"]


def _order(name: str, value: Any) -> str | bool | None:
    return (value or None) if isinstance(value, bool) else column_name(name, value)


def _clusters(name: str, value: Any) -> tuple[str, ...]:
    """One or two columns. A longer list is more likely the column's values."""
    is_list = isinstance(value, list | tuple) and len(value) <= 4 and all(isinstance(item, str) for item in value)
    names = tuple(dict.fromkeys(value)) if is_list else (column_name(name, value),)
    if len(names) > 2:
        raise OptionError(
            f"{name} takes one column, or two for two-way clusters; got {len(names)}. Of two that are nested, name "
            'only the outer one. For the groups that columns make together, write "a:b".'
        )
    return names


def _quantile(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 1e-6 <= float(value) <= 1 - 1e-6:
        raise OptionError(
            f"{name} must be one number from 0.000001 to 0.999999, such as 0.9 for the 90th percentile; got {value!r}."
        )
    return float(value)


def _positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise OptionError(f"{name} must be one number above zero; got {value!r}.")
    return float(value)


def _rows(name: str, value: Any) -> tuple[int, ...]:
    return tuple(sorted({whole_number(f"A row in {name}", row, 1) for row in several(value)}))


@dataclass(frozen=True)
class FitSpec:
    """Everything that decides a fit, apart from the data. Build it with :func:`make_spec`."""

    formula: str
    weights: str | None = option(column_name, "text", "COLUMN", "The column of weights.")
    weight_kind: str | None = one_of(
        get_args(WeightKind), "KIND", "What weights mean: precision, frequency or sampling."
    )
    se: str | None = one_of(get_args(ErrorKind), "KIND", "Standard errors: classical, hc0 to hc3, hac, cr1 or cr2.")
    # The option's first column. Another stands in ``second_cluster``.
    cluster: str | None = option(
        _clusters, "columns", "COLUMN", "Rows with the same value may be related: clustered errors, in one or two ways."
    )
    order: str | Literal[True] | None = option(
        _order, "text", "[COLUMN]", "The column of times; alone, the rows stand in time order."
    )
    lag: int | None = option(at_least(0), "whole", "N", "Lags for Newey-West errors.")
    level: float = option(
        lambda _, value: confidence_level(value), "number", "P", "Confidence level; 0.95 by default.", 0.95
    )
    family: str = one_of(
        get_args(FamilyName),
        "NAME",
        "gaussian; for yes/no binomial or quasibinomial; for counts poisson, negative_binomial or quasipoisson.",
        "gaussian",
    )
    link: str | None = one_of(get_args(LinkName), "NAME", "For a yes/no outcome: logit, probit or cloglog.")
    event: Any = option(lambda _, value: plain_value(value), "text", "LABEL", "The outcome's label that counts as yes.")
    method: str = one_of(
        get_args(MethodName),
        "NAME",
        "ols, huber (resists outliers), quantile (the median or a percentile), firth (yes/no with few events), "
        "lasso or ridge (many predictors), deming or passing_bablok (error in both variables).",
        "ols",
    )
    quantile: float | None = option(_quantile, "number", "P", "Which quantile to fit; 0.5, the median, by default.")
    penalty: float | None = option(_positive, "number", "L", "For lasso and ridge; by default from cross-validation.")
    select: str | None = one_of(get_args(Criterion), "NAME", "Fit only the terms that aic or bic chooses.")
    variance_ratio: float | None = option(
        _positive, "number", "R", "For deming: the variance of y's error over that of x's; 1 by default."
    )
    reml: bool = option(flag, "flag", None, "Fit random effects by REML, or else by maximum likelihood.", True)
    impute: int | None = option(at_least(2), "whole", "N", "Fill in missing values this many times, and pool the fits.")
    seed: int = option(at_least(0), "whole", "N", "For whatever is drawn at random: the same seed, the same result.", 0)
    exclude: tuple[int, ...] = option(_rows, "rows", "ROWS", "Leave out these data rows, such as 3,17.", ())
    # The option's values by column. Its conditions stand in ``conditions``.
    where: ValuesByColumn = option(
        where_parts, "multi_pairs", "CONDITION", 'Use only such rows: site=A, "age>=18" or "site!=B".', {}
    )
    difference: bool = option(flag, "flag", None, "Fit changes from one row to the next.", False)
    labels: Mapping[str, str] = option(
        by_column(str), "pairs", "COLUMN=TEXT", "What to call a column in sentences.", {}
    )
    units: Mapping[str, str] = option(by_column(str), "pairs", "COLUMN=UNIT", "A column's unit.", {})
    read: ReadOptions = field(default_factory=ReadOptions)
    conditions: tuple[str, ...] = ()
    second_cluster: str | None = None

    @property
    def clusters(self) -> tuple[str, ...]:
        """Each way of clustering. Lags, differences and folds keep to the first."""
        return tuple(name for name in (self.cluster, self.second_cluster) if name is not None)

    @property
    def time_column(self) -> str | None:
        """The column that puts the rows in time order; None where they stand in it already, or have none."""
        return self.order if isinstance(self.order, str) else None

    @property
    def is_yes_no(self) -> bool:
        """Whether the outcome is an event or a share of events, and so may be written as two labels."""
        return self.family in ("binomial", "quasibinomial")

    def options(self) -> dict[str, Any]:
        """The keywords of ``fit`` that differ from their defaults."""
        given = {**vars(self), **self.read.keywords(), "where": where_keyword(self.where, self.conditions)}
        if self.second_cluster is not None:
            given["cluster"] = list(self.clusters)
        return {name: value for name, value in given.items() if name in _ALL_OPTIONS and value != _DEFAULTS[name]}

    def result_options(self) -> dict[str, Any]:
        """As :meth:`options`, without those that only steer the work. A cluster's address is nobody else's business."""
        return {name: value for name, value in self.options().items() if name not in STEERING}

    def changed(self, change: Change) -> "FitSpec":
        """This specification with a change applied."""
        options = {**self.options(), **change.options}
        return make_spec(options.pop("formula", self.formula), options)


FIT_OPTIONS = options_of(FitSpec)
_DEFAULTS = {**vars(FitSpec("")), **ReadOptions().keywords()}
_ALL_OPTIONS = FIT_OPTIONS | READ_OPTIONS


def make_spec(formula: Any, options: Mapping[str, Any]) -> FitSpec:
    """Check the keywords of ``fit``; ``None`` means the default."""
    if not isinstance(formula, str):
        raise OptionError(
            f'The formula comes first and is text, as in fit("y ~ x", data); got {type(formula).__name__}.'
        )
    given = checked(options, _ALL_OPTIONS)
    read = ReadOptions(**{name: given.pop(name) for name in READ_OPTIONS.keys() & given})
    values, conditions = given.pop("where", ({}, ()))
    # Lags and differences run within the first way, which the times therefore cannot be.
    ways = sorted(given.pop("cluster", ()), key=lambda name: name == given.get("order"))
    given |= dict(zip(("cluster", "second_cluster"), ways, strict=False))
    spec = FitSpec(formula, **given, where=values, conditions=conditions, read=read)
    _check_together(spec)
    return spec


def _check_together(spec: FitSpec) -> None:
    clustered = spec.se in ("cr1", "cr2")
    if clustered and spec.cluster is None:
        raise OptionError(f"Standard errors of type {spec.se} need cluster, the column that names the groups.")
    if spec.cluster is not None and spec.se not in (None, "hac") and not clustered:
        raise OptionError(f"With cluster, se must be cr1, cr2 or hac; got {spec.se!r}. Leave out one of the two.")
    if spec.second_cluster is not None and spec.se == "hac":
        raise OptionError(
            "Newey-West errors run within one column of units, and cluster names two.",
            [Change("get two-way clustered errors", {"se": None, "lag": None})],
        )
    if spec.select is not None and spec.impute is not None:
        raise OptionError(
            "Each imputation would choose other terms, and their fits could not be pooled.",
            [Change("choose on the complete rows", {"impute": None}), Change("fit all the terms", {"select": None})],
        )
    if spec.lag is not None and spec.se != "hac":
        raise OptionError("lag belongs to Newey-West errors.", [Change("get those", {"se": "hac"})])
    if spec.weight_kind is not None and spec.weights is None:
        raise OptionError("weight_kind says what the weights mean. Name their column with weights, or leave it out.")
    if spec.weight_kind == "frequency" and spec.difference:
        raise OptionError(
            "A row that counts several observations has no one change from the last. Leave out difference."
        )
