"""Each coefficient under other errors and other fits, and whether the conclusion holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from linewise.checks.finding import Finding
from linewise.checks.outliers import LONE, NATURAL
from linewise.checks.phrases import rows_phrase
from linewise.core.advice import Change
from linewise.core.arrays import Floats
from linewise.core.errors import LinewiseError
from linewise.core.tables import Table
from linewise.core.words import listed
from linewise.estimators.fit import FittedRows
from linewise.inference.influence import row_influence
from linewise.inference.resampling.bootstrap import bootstrap
from linewise.inference.result import Result

MOST_BOOTSTRAP_ROWS = 50_000
# Rows times squared coefficients, times the refitting steps: what keeps the bootstrap within seconds.
MOST_BOOTSTRAP_WORK = 10_000_000
MOST_INFLUENTIAL = 5
_COLUMNS = ("estimate", "std_error", "ci_low", "ci_high", "p_value")
_PHRASES = {
    "classical": "with classical errors",
    "hc3": "with HC3 errors",
    "bootstrap": "in the bootstrap",
    "huber": "in the Huber fit",
    "least_squares": "in the least-squares fit",
    "without_influential": "without the influential rows",
}


@dataclass(frozen=True)
class Sensitivity:
    """``table`` has ``term, method, estimate, std_error, ci_low, ci_high, p_value``, a line per term and method.

    ``sentence`` says whether the conclusion holds. ``notes`` say which rows were left out, and why a method is absent.
    """

    table: Table
    sentence: str
    notes: tuple[str, ...]


def sensitivity(result: Result, findings: Sequence[Finding]) -> Sensitivity:
    """The model's own answer first, and then that of each other method that applies."""
    own, terms = result.covariance.kind, result.fit.design.plan.names
    methods, notes = _methods(result, findings)
    tables = {"huber" if result.fit.huber else own: result.coefficients}
    for name, method in methods.items():
        try:
            tables[name] = tables[name] if name in tables else method()
        except LinewiseError as error:
            notes.append(f"There is no answer {_PHRASES[name]}. {error.message}")
    values = np.stack([_aligned(table, terms) for table in tables.values()], axis=2)
    labels = {"term": [term for term in terms for _ in tables], "method": [*tables] * len(terms)}
    table = {**labels, **{name: part.ravel() for name, part in zip(_COLUMNS, values, strict=True)}}
    return Sensitivity(table, _sentence(result, findings, list(tables), values), tuple(notes))


def _methods(result: Result, findings: Sequence[Finding]) -> tuple[dict[str, Callable[[], Table]], list[str]]:
    fit, notes = result.fit, []
    count, plain = fit.solution.count, fit.family is None and fit.huber is None

    def refit(**options: object) -> Table:
        return result.refit(Change("", options)).coefficients

    methods: dict[str, Callable[[], Table]] = {
        "classical": lambda: result.with_errors(se="classical").coefficients,
        "hc3": lambda: result.with_errors(se="hc3").coefficients,
    }
    if fit.huber and result.covariance.kind == "classical":
        del methods["classical"]
    if count > MOST_BOOTSTRAP_ROWS or count * fit.solution.rank**2 * (1 if plain else 50) > MOST_BOOTSTRAP_WORK:
        notes.append("The bootstrap is left out at this size; model.bootstrap() runs it.")
    else:
        methods["bootstrap"] = partial(bootstrap, fit, 2000 if plain else 400, seed=0)
    if fit.family is None:
        methods["least_squares" if fit.huber else "huber"] = partial(refit, method="ols" if fit.huber else "huber")
    rows = next((f.rows for f in findings if f.name == "outliers" and f.gist not in (LONE, NATURAL)), ())
    reason = "the check of outliers names"
    if not rows and not fit.exact:
        rows, reason = _most_influential(result), "have the largest Cook's distances"
    if rows:
        methods["without_influential"] = partial(refit, exclude=[*fit.spec.exclude, *rows])
        reason = reason if len(rows) > 1 else reason.replace("have", "has").replace("distances", "distance")
        notes.append(f"The fit without the influential rows leaves out {rows_phrase(rows)}, which {reason}.")
    return methods, notes


def _most_influential(result: Result) -> tuple[int, ...]:
    """The rows with a Cook's distance above 4/n, up to a few and a twentieth of all; at least the largest."""
    fit = result.fit
    most = min(MOST_INFLUENTIAL, max(1, fit.solution.count // 20))
    top = fit.reduce(partial(_largest, fit.dispersion, fit.df_residual, most), lambda a, b: sorted(a + b)[:most])
    return tuple(sorted(row for at, (size, row) in enumerate(top) if not at or -size > 4 / fit.solution.count))


def _largest(dispersion: float, df_residual: int, most: int, view: FittedRows) -> list[tuple[float, int]]:
    distances = -np.nan_to_num(row_influence(dispersion, df_residual, view)["cooks_d"]).astype(np.float32)
    top = np.argsort(distances, kind="stable")[:most]
    return list(zip(distances[top].tolist(), view.rows.chunk.row_numbers[top].tolist(), strict=True))


def _aligned(table: Table, terms: Sequence[str]) -> Floats:
    """Shape (columns, terms), with NaN for a term that a refit has lost."""
    places = {term: place for place, term in enumerate(table["term"])}
    values = np.array([np.append(table[name], np.nan) for name in _COLUMNS])
    result: Floats = values[:, [places.get(term, -1) for term in terms]]
    return result


def _sentence(result: Result, findings: Sequence[Finding], methods: list[str], values: Floats) -> str:
    """A conclusion is whether an interval lies above zero, below it, or covers it."""
    terms = result.fit.design.plan.names
    first = int(result.fit.design.formula.intercept and len(terms) > 1)
    if result.fit.exact:
        return "The fit is exact, so the coefficients do not depend on the method."
    estimates, errors, lows, highs, _ = values[:, first:]
    sides = (lows > 0).astype(int) - (highs < 0)
    lost = np.isnan(estimates) & ~np.isnan(estimates[:, :1])
    differs = ((sides != sides[:, :1]) & ~np.isnan(lows) & ~np.isnan(lows[:, :1])) | lost
    clauses = []
    for at in np.flatnonzero(differs.any(axis=1)):
        other = int(differs[at].argmax())
        changed = differs[at] & (lost[at] == lost[at, other]) & (sides[at] == sides[at, other])
        where = listed(_PHRASES[methods[method]] for method in np.flatnonzero(changed))
        side = ("covers zero", "lies above zero", "lies below zero")[sides[at, other]]
        term = terms[first + at]
        clauses.append(
            f"{term} has no estimate {where}" if lost[at, other] else f"the interval of {term} {side} {where}"
        )
    if clauses:
        more = f"; and {len(clauses) - 3} more coefficients change" if len(clauses) > 4 else ""
        return f"The conclusion depends on the method: {'; '.join(clauses[: 3 if more else 4])}{more}."
    sentence = "The conclusion holds: under every method, each interval stays on its side of zero or still covers it"
    moved = np.abs(estimates - estimates[:, :1]) > np.fmin(errors, errors[:, :1]) * 2
    if moved.any():
        names = listed((terms[first + at] for at in np.flatnonzero(moved.any(axis=1))), most=3)
        sentence += f", though the estimate for {names} moves by more than two standard errors"
    beyond = [f.name for f in findings if f.verdict == "problem" and f.name in ("linearity", "independence", "events")]
    return sentence + (f"; but none of these methods mends the problem with {listed(beyond)}." if beyond else ".")
