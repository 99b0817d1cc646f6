"""Read a saved model. The file is data: every value is checked for its type and shape, and none is executed."""

import json
import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from linewise.core.advice import Change, Notice
from linewise.core.checked import array, count, number, require, typed
from linewise.core.errors import LinewiseError
from linewise.core.options import choice
from linewise.core.read_options import DATE_ORDERS, READ_OPTIONS
from linewise.core.spec import make_spec
from linewise.design.design import Design
from linewise.design.learning import ColumnSummary
from linewise.design.screen import Tally
from linewise.estimators.fit import Deviance, Fit, SumsOfSquares
from linewise.estimators.saving import restored_kind
from linewise.estimators.selection import estimator_for
from linewise.inference.covariance.covariance import NO_ERRORS
from linewise.inference.prediction.domain import Domain, numeric_columns
from linewise.inference.prediction.scatter import PROBABILITIES, Scatter
from linewise.inference.profiled import ProfilePoint
from linewise.inference.result import Result, restored_inference
from linewise.solver.solution import Solution
from linewise.store.covariances import read_covariance
from linewise.store.designs import read_design
from linewise.store.migrations import MIGRATIONS
from linewise.store.saving import FORMAT, FORMAT_VERSION, checksum

# A model at the limit of 5,000 columns, with robust errors, takes about this much.
MOST_BYTES = 2**31


def load(path: str | os.PathLike[str]) -> Result:
    """The saved model, with no data rows."""
    content = _read(path)
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise LinewiseError(
            f"{path} has format version {version}, from a newer linewise; this one reads up to "
            f"{FORMAT_VERSION}. Upgrade linewise."
        )
    try:
        require(
            version in (*MIGRATIONS, FORMAT_VERSION) and content["checksum"] == checksum(content["model"]),
            "it differs from what was saved",
        )
        model = typed(content["model"], dict)
        for earlier in range(typed(version, int), FORMAT_VERSION):
            model = MIGRATIONS[earlier](model)
        return _result(model)
    except (LinewiseError, LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0].rstrip(".")
        raise LinewiseError(f"The saved model {path} is damaged: {reason}. Fit and save it again.") from None


def _read(path: str | os.PathLike[str]) -> dict[str, Any]:
    if not isinstance(path, str | os.PathLike):
        raise LinewiseError(f"A saved model is loaded from its path; got {type(path).__name__}.")
    content = None
    try:
        with Path(os.path.expanduser(path)).open("rb") as file:  # noqa: PTH111
            if b"{" in file.peek(64)[:64] and os.fstat(file.fileno()).st_size <= MOST_BYTES:
                content = json.loads(file.read())
    except OSError as error:
        raise LinewiseError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError):
        raise LinewiseError(
            f"{path} is damaged, or is not a saved model: it is not whole JSON. Fit and save it again."
        ) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise LinewiseError(
            f"{path} is not a saved linewise model. Make one with model.save, or with linewise fit --save."
        )
    return content


def _result(model: Any) -> Result:
    fit = _fit(model)
    _require_consistent(fit)
    fit = replace(fit, idle_df=_implied_idle_df(fit, model) if model["idle_df"] is None else count(model["idle_df"]))
    require(fit.df_scatter > 0 and fit.idle_df >= 0, "its errors do not agree with its fit")
    covariance = read_covariance(model["covariance"], fit) if fit.has_errors else NO_ERRORS
    domain = None if model["domain"] is None else _domain(model["domain"], fit.design)
    scatter = None if model["scatter"] is None else _scatter(model["scatter"], len(fit.kept))
    points = (array(point, fit.rank + 2) for point in typed(model["profile"], list))
    profile = tuple(ProfilePoint(point[:-2], *point[-2:].tolist()) for point in points)
    return restored_inference(Result(fit, covariance, domain, scatter, known_profile=profile), model)


def _implied_idle_df(fit: Fit, model: Any) -> int:
    """Files before format 5 do not count the rows in levels with no events, but a quasi dispersion implies it."""
    if not (fit.design.certain and fit.has_dispersion) or fit.exact:
        return 0
    dispersion = number(model["covariance"]["dispersion"])
    return fit.df_residual - (round(fit.solution.ss_residual / dispersion) if dispersion > 0 else 0)


def _fit(model: Any) -> Fit:
    spec = make_spec(model["formula"], typed(model["options"], dict))
    design = read_design(model["design"], spec.difference)
    rows = dict(typed(model["rows"], dict))
    missing = {name: count(value) for name, value in typed(rows.pop("missing"), dict).items()}
    squares = model["sums_of_squares"]
    fit = Fit(
        estimator_for(spec),
        spec,
        design,
        _solution(model["solution"], len(design.plan.names)),
        Tally(
            **{name: count(rows[name]) for name in ("read", "outside", "excluded", "incomplete", "weightless")},
            missing=missing,
            matched=frozenset(),
        ),
        dataset=None,
        notices=tuple(map(_notice, typed(model["notices"], list))),
        log_likelihood=None if model["log_likelihood"] is None else number(model["log_likelihood"]),
        sums_of_squares=None if squares is None else SumsOfSquares(*array(squares, 2).tolist()),
        deviance=None if model["deviance"] is None else _deviance(*typed(model["deviance"], list)),
        infinite=count(model["infinite"]),
        weight_sum=None if model["weight_sum"] is None else number(model["weight_sum"]),
        settled=_settled(model["settled"]),
    )
    return restored_kind(fit, model)


def _deviance(residual: Any, null: Any) -> Deviance:
    return Deviance(number(residual), number(null, math.nan))


def _require_consistent(fit: Fit) -> None:
    # A penalty determines every coefficient, however few dimensions the rows span.
    is_penalised = not fit.has_errors and fit.kept.all()
    require(fit.rank == fit.kept.sum() or is_penalised, "its rank does not agree with its terms")
    squares = fit.sums_of_squares
    require(squares is None or (min(squares) >= 0 and squares.total > 0), "a sum of squares is not positive")
    effects = fit.solution.effects[fit.first_slope :]
    outcome_varies = effects @ effects + fit.solution.ss_residual > 0
    require(fit.df_residual > 0 and (outcome_varies or not fit.has_dispersion), "its sizes do not agree")


def _settled(saved: Any) -> dict[str, str]:
    known = {"decimal": (".", ","), "dates": DATE_ORDERS, "times": READ_OPTIONS["times"].choices}
    return {
        name: typed(value, str) if name == "other_mark_beside" else choice(name, value, known[name])
        for name, value in typed(saved, dict).items()
    }


def _solution(saved: Any, columns: int) -> Solution:
    kept = array(saved["kept"], columns) != 0
    rank = len(typed(saved["effects"], list))
    shapes = {"estimates": (columns,), "slopes": (columns,), "shift": (columns,), "basis": (columns, rank)}
    shapes |= {"first_root": (rank,), "rounding": (columns,), "factor": (rank, columns), "effects": (rank,)}
    values: dict[str, Any] = {name: array(saved[name], *shape) for name, shape in shapes.items()}
    values |= {name: number(saved[name]) for name in ("weight", "outcome_shift", "ss_residual", "inflation", "digits")}
    require(
        rank > 0 and values["weight"] > 0 and values["inflation"] > 0 and values["ss_residual"] >= 0,
        "a size is not positive",
    )
    return Solution(count=count(saved["count"]), kept=kept, **values)


def _scatter(saved: Any, columns: int) -> Scatter:
    knots, quantiles = array(saved["knots"], len(saved["knots"])), array(saved["quantiles"], len(PROBABILITIES))
    numbers = {name: number(saved[name]) for name in ("deviation", "narrowest", "widest", "skewness", "df")}
    require(len(knots) and numbers["deviation"] > 0 and numbers["df"] > 0, "its scatter is not described")
    require(numbers["narrowest"] > 0 or numbers["narrowest"] == numbers["widest"] == 0, "its scatter has no width")
    return Scatter(knots, array(saved["heights"], len(knots)), array(saved["slopes"], columns), quantiles, **numbers)


def _summaries(saved: Any) -> dict[str, ColumnSummary]:
    return {
        name: ColumnSummary(
            count(values[0]), number(values[1]), number(values[2], math.inf), *array(values[3:], 2).tolist()
        )
        for name, values in typed(saved, dict).items()
    }


def _domain(saved: Any, design: Design) -> Domain:
    spreads, computed = _summaries(saved["spreads"]), _summaries(saved.get("computed", {}))
    require(
        set(numeric_columns(design)) <= set(spreads)
        and all(s.squares >= 0 for s in (*spreads.values(), *computed.values())),
        "a column's range is missing",
    )
    by_weight = tuple((number(w), number(factor)) for w, factor in typed(saved["smearing_by_weight"], list))
    require(all(min(pair) > 0 for pair in by_weight), "a smearing factor is not positive")
    ceiling = None if saved["smearing_ceiling"] is None else number(saved["smearing_ceiling"])
    return Domain(spreads, number(saved["remoteness"]), number(saved["smearing"]), by_weight, computed, ceiling)


def _notice(saved: Any) -> Notice:
    ways = tuple(Change(typed(way["purpose"], str), typed(way["options"], dict)) for way in typed(saved["ways"], list))
    require(
        all(way.options and isinstance(way.options.get("formula", ""), str) for way in ways),
        "a notice is incomplete",
    )
    return Notice(typed(saved["text"], str), ways, typed(saved.get("assumption", False), bool))
