"""The classical tests of a least-squares fit, by R's definitions, for those who must cite them."""

import math
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np
from scipy import special

from linewise.core.arrays import Floats
from linewise.core.tables import Table
from linewise.data.sample import EXACT_ROWS, row_hash
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.diagnostics import durbin_watson
from linewise.inference.diagnostics.traits import Traits
from linewise.inference.distributions import chi_square_p_value, f_p_value, t_p_value
from linewise.inference.influence import row_influence
from linewise.inference.result import Result

# Royston's p-value for the Shapiro-Wilk statistic holds up to this many rows.
MOST_SHAPIRO_ROWS = 5_000
NAMES = (
    "durbin_watson",
    "breusch_godfrey",
    "breusch_pagan",
    "shapiro_wilk",
    "anderson_darling",
    "jarque_bera",
    "reset",
    "outlier_test",
)


class _Test(NamedTuple):
    """``note`` is a key to a remark, and ``number`` stands in it."""

    note: str
    statistic: float = math.nan
    df: float = math.nan
    p_value: float = math.nan
    number: int = 0


def classical_statistics(result: Result) -> Table:
    """``test, statistic, df, p_value, number, note``. A test that does not apply has nulls, and its note says why."""
    fit = result.fit
    fit.data("Testing the assumptions")
    traits = Traits(fit)
    if not (traits.is_least_squares and traits.is_plain):
        tests = [_Test("not_least_squares")] * len(NAMES)
    elif traits.is_survey:
        # Every test would take the weights for precisions.
        tests = [_Test("weighted")] * len(NAMES)
    elif fit.exact or fit.df_residual < 2:
        tests = [_Test("no_scatter" if fit.exact else "few_rows")] * len(NAMES)
    else:
        sums = fit.reduce(partial(_sums, fit.dispersion, fit.df_residual, *_fit_scale(fit)), _Sums.merged)
        if traits.counts_people:
            # The tests of order and shape need one residual for each observation.
            tests = [_Test("weighted")] * NAMES.index("reset")
        else:
            tests = [test(fit, sums) for test in (_durbin_watson, _breusch_godfrey, _breusch_pagan)]
            tests += [_shapiro_wilk(fit), _anderson_darling(fit), _jarque_bera(fit, sums)]
        tests += [_reset(fit, sums), _outlier_test(fit, sums)]
    numbers = {name: np.array([getattr(t, name) for t in tests], dtype=float) for name in _Test._fields[1:]}
    return {"test": list(NAMES), **numbers, "note": [test.note for test in tests]}


@dataclass(frozen=True)
class _Sums:
    """Sums over consecutive rows, with residuals ``e`` in units of their standard deviation.

    ``own`` has the cross-products of 1, e, e², the fit's square and its cube, and ``along`` their products with the
    orthonormal columns. ``lagged`` has e and the columns times the previous e, and then the columns times their own
    previous values. ``first`` and ``last`` hold e and the columns of the end rows. ``largest`` has the most extreme
    studentized residual's size, its row negated so that the earlier of a tie wins, and its value. ``testable`` counts
    the observations that have such a residual.
    """

    own: Floats
    along: Floats
    lagged: Floats
    first: Floats
    last: Floats
    largest: tuple[float, int, float]
    testable: int

    def merged(self, other: "_Sums") -> "_Sums":
        lagged = self.lagged + other.lagged + _lagged(np.stack([self.last, other.first], axis=1))
        return _Sums(
            own=self.own + other.own,
            along=self.along + other.along,
            lagged=lagged,
            first=self.first,
            last=other.last,
            largest=max(self.largest, other.largest),
            testable=self.testable + other.testable,
        )


def _fit_scale(fit: Fit) -> tuple[float, float]:
    """A centre and a unit for the fitted values, which keep their powers well conditioned and change no test."""
    solution, formula = fit.solution, fit.design.formula
    centred = formula.intercept and not formula.offsets
    centre = solution.outcome_shift + solution.slopes @ solution.factor[0] / solution.factor[0, 0] if centred else 0
    return float(centre), float(np.linalg.norm(solution.effects[int(centred) :])) / math.sqrt(solution.weight) or 1


def _sums(dispersion: float, df_residual: int, centre: float, unit: float, view: FittedRows) -> _Sums:
    e, fitted = view.scaled / math.sqrt(dispersion), (view.fitted - centre) / unit
    square = fitted * fitted * (1 if view.weights is None else np.sqrt(view.weights))
    own, series = np.stack([np.ones(len(e)), e, e * e, square, square * fitted]), np.vstack([e, view.q])
    measures = row_influence(dispersion, df_residual, view)
    testable = ~np.isnan(measures["standardized"])
    # A row without which the fit is exact is infinitely far out.
    studentized = np.where(testable & np.isnan(measures["studentized"]), np.copysign(np.inf, e), 0)
    studentized += np.nan_to_num(measures["studentized"])
    at = int(np.abs(studentized).argmax())
    largest = abs(float(studentized[at])), -int(view.rows.chunk.rows[at]), float(studentized[at])
    ends = series[:, 0].copy(), series[:, -1].copy()
    observations = testable.sum() if view.counts is None else view.counts[testable].sum()
    return _Sums(own @ own.T, own @ view.q.T, _lagged(series), *ends, largest, int(observations))


def _lagged(series: Floats) -> Floats:
    return np.append(series[:, 1:] @ series[0, :-1], np.einsum("ij,ij", series[1:, 1:], series[1:, :-1]))


def _durbin_watson(fit: Fit, sums: _Sums) -> _Test:
    count, rank, ends = fit.row_count, fit.rank, sums.first**2 + sums.last**2
    statistic = 2 - (ends[0] + 2 * sums.lagged[0]) / sums.own[1, 1]
    if count <= durbin_watson.EXACT_ROWS:
        return _Test("exact", statistic, p_value=durbin_watson.exact_p_value(statistic, fit.sample(count).q))
    p = durbin_watson.approximate_p_value(statistic, count, rank, 2 * rank - ends[1:].sum() - 2 * sums.lagged[-1])
    return _Test("approximate", statistic, p_value=p)


def _breusch_godfrey(fit: Fit, sums: _Sums) -> _Test:
    unexplained = sums.own[1, 1] - sums.last[0] ** 2 - np.square(sums.lagged[1:-1]).sum()
    if unexplained < 1e-10 * sums.own[1, 1]:
        return _Test("lag_aliased")
    return _chi_square("first_order", fit.row_count * sums.lagged[0] ** 2 / unexplained / sums.own[1, 1], 1)


def _breusch_pagan(fit: Fit, sums: _Sums) -> _Test:
    if fit.spec.weights:
        return _Test("weighted")
    count, own, (ones, _, squares) = fit.row_count, sums.own, sums.along[:3]
    explained, df = squares @ squares - own[0, 2] ** 2 / count, fit.rank - 1
    # Without an intercept in the model, the regression of the variance gets one.
    if (rest := count - ones @ ones) > 1e-9 * count:
        explained, df = explained + (own[0, 2] - ones @ squares) ** 2 / rest, df + 1
    total = own[2, 2] - own[0, 2] ** 2 / count
    if not df or total < 1e-12 * count:
        return _Test("one_size" if df else "no_predictor")
    return _chi_square("koenker", count * explained / total, df)


def _residuals(fit: Fit, most: int) -> tuple[Floats, str]:
    """The standardised residuals of at most ``most`` rows, and the note for when those are not all."""
    sampled = fit.row_count > most
    share = int(0.95 * most) / fit.solution.count if sampled else 1.0
    drawn = replace(fit, dataset=fit.data().narrowed(lambda chunk: row_hash(chunk.row_numbers) < share))
    e = np.concatenate(drawn.reduce(lambda view: [view.scaled], add))[:most]
    return (e - e.mean()) / (e.std(ddof=1) or 1), "sample" if sampled else ""


def _shapiro_wilk(fit: Fit) -> _Test:
    from scipy.stats import shapiro

    e, note = _residuals(fit, MOST_SHAPIRO_ROWS)
    if len(e) < 3 or not e.any():
        return _Test("under_three")
    statistic, p = shapiro(e)
    return _Test(note, float(statistic), p_value=float(p), number=len(e))


def _anderson_darling(fit: Fit) -> _Test:
    """With the p-value of D'Agostino and Stephens (1986), as in R's nortest."""
    e, note = _residuals(fit, EXACT_ROWS // max(1, fit.design.plan.layout.head // 4))
    count = len(e)
    if count < 8 or not e.any():
        return _Test("under_eight")
    e.sort()
    statistic = -count - np.arange(1, 2 * count, 2) @ (special.log_ndtr(e) + special.log_ndtr(-e[::-1])) / count
    a = statistic * (1 + 0.75 / count + 2.25 / count**2)
    if a >= 10:
        return _Test("sample_bound" if note else "bound", statistic, p_value=3.7e-24, number=count)
    if a >= 0.34:
        p = math.exp(1.2937 - 5.709 * a + 0.0186 * a * a if a >= 0.6 else 0.9177 - 4.279 * a - 1.38 * a * a)
    else:
        p = -math.expm1(-8.318 + 42.796 * a - 59.938 * a * a if a >= 0.2 else -13.436 + 101.14 * a - 223.73 * a * a)
    return _Test(note, statistic, p_value=p, number=count)


def _jarque_bera(fit: Fit, sums: _Sums) -> _Test:
    count = fit.row_count
    mean, m2, m3, m4 = sums.own[[0, 1, 1, 2], [1, 1, 2, 2]] / count
    if (variance := m2 - mean**2) < 1e-12:
        return _Test("all_equal")
    skewness = (m3 - 3 * mean * m2 + 2 * mean**3) / variance**1.5
    kurtosis = (m4 - 4 * mean * m3 + 6 * mean**2 * m2 - 3 * mean**4) / variance**2
    return _chi_square("", count * (skewness**2 / 6 + (kurtosis - 3) ** 2 / 24), 2)


def _reset(fit: Fit, sums: _Sums) -> _Test:
    whole, df = sums.own[3:, 3:], fit.df_residual - 2
    new, scores = whole - sums.along[3:] @ sums.along[3:].T, sums.own[3:, 1]
    if df < 1:
        return _Test("few_rows")
    if fit.rank == fit.has_intercept or np.linalg.eigvalsh(new)[0] <= 1e-12 * whole.trace():
        return _Test("powers_aliased")
    gain = float(scores @ np.linalg.solve(new, scores))
    if (left := sums.own[1, 1] - gain) < 1e-12 * gain:
        return _Test("powers_exact")
    return _Test("powers", gain / 2 / (left / df), 2, f_p_value(gain / 2 / (left / df), 2, df), df)


def _outlier_test(fit: Fit, sums: _Sums) -> _Test:
    _, row, statistic = sums.largest
    df = fit.df_residual - 1
    if math.isinf(statistic):
        return _Test("exact_without", number=-row)
    p = min(1.0, sums.testable * float(t_p_value(statistic, df)))
    return _Test("largest", statistic, df, p, -row)


def _chi_square(note: str, statistic: float, df: int) -> _Test:
    return _Test(note, statistic, df, chi_square_p_value(statistic, df))
