"""Estimators for scikit-learn. One that has the name of a class there gives the same numbers."""

import warnings
from abc import abstractmethod
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from linewise.api.fitting import fit
from linewise.api.model import Model, result_of
from linewise.api.public_call import public_call
from linewise.core.arrays import Floats
from linewise.core.errors import LinewiseError, missing_extra
from linewise.core.escaping import harmless
from linewise.core.read_options import ReadOptions
from linewise.core.tables import Flavour
from linewise.core.words import listed
from linewise.data.opening import open_source
from linewise.formula.tokens import quoted
from linewise.passes.normal_equations import NoScatter
from linewise.solver.shrinkage.least_squares import lasso_path, ridge_path
from linewise.solver.shrinkage.standardised import DenseRows, FromRows, from_rows
from linewise.solver.solution import Solution

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ModuleNotFoundError as error:
    raise type("MissingExtra", (LinewiseError, ImportError), {})(
        missing_extra("sklearn", "linewise.sklearn").message
    ) from error


class FitError(LinewiseError, ValueError):
    """Bad input, as both linewise and scikit-learn expect to catch it."""


class _Linear(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """What the estimators share: reading their input, predicting, and being pickled without it."""

    fit_intercept: bool

    def predict(self, X: Any) -> Floats:
        """The fitted values for the rows of ``X``."""
        check_is_fitted(self)
        values: Floats = (
            validate_data(self, X, accept_sparse=["csr", "csc", "coo"], reset=False) @ self.coef_.T + self.intercept_
        )
        return values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "model_" in state:
            models = state["model_"]
            state["model_"] = list(map(_without_rows, models)) if isinstance(models, list) else _without_rows(models)
        return state

    def _read(self, X: Any, y: Any, sample_weight: Any, least_rows: int) -> tuple[Any, Any, Floats | None]:
        """Dense, checked arrays."""
        _require_same_order(X, y, sample_weight)
        X, y = validate_data(
            self, X, y, accept_sparse=True, y_numeric=True, multi_output=True, ensure_min_samples=least_rows
        )
        weights = None if sample_weight is None else _weights(sample_weight, len(y))
        return X.toarray() if hasattr(X, "toarray") else X, y, weights

    def _fit_models(self, X: Any, y: Any, sample_weight: Any, **options: Any) -> list[Solution]:
        """Fit a linewise model to each column of ``y``, and set ``coef_``, ``intercept_`` and ``model_``."""
        # Validation widens a frame's float32 columns, which would hide how coarsely they are rounded.
        narrow = [str(dtype).lower() == "float32" for dtype in getattr(X, "dtypes", ())]
        X, y, weights = self._read(X, y, sample_weight, 2 if self.fit_intercept else 1)
        columns = {
            name: X[:, at].astype(np.float32) if narrow and narrow[at] else X[:, at]
            for at, name in enumerate(self._names)
        }
        fits = [self._fit_one(columns, column, weights, options) for column in y.reshape(len(y), -1).T]
        estimates, intercept = np.array([solution.estimates for solution, _ in fits]), int(bool(self.fit_intercept))
        each = slice(None) if y.ndim == 2 else 0
        self.coef_ = estimates[each, intercept:]
        self.intercept_ = estimates[each, 0] if intercept else 0.0
        self.model_ = [model for _, model in fits][each]
        return [solution for solution, _ in fits]

    @property
    def _names(self) -> list[str]:
        return list(map(str, getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)])))

    def _fit_one(
        self, columns: dict[str, Any], y: Any, weights: Floats | None, options: dict[str, Any]
    ) -> tuple[Solution, Model | None]:
        outcome, weight = _unused_name("y", columns), _unused_name("weight", columns)
        formula = f"{outcome} ~ {'' if self.fit_intercept else '0 + '}{' + '.join(map(quoted, columns))}"
        data = {
            name: values.view(np.uint8) if values.dtype == bool else values
            for name, values in {**columns, outcome: y}.items()
        }
        try:
            # An estimator takes its numbers as they are, and has no option with which to answer a question about them.
            source = open_source(data if weights is None else {**data, weight: weights}, ReadOptions(seeks_codes=False))
            model = fit(formula, source, weights=None if weights is None else weight, **options)
        except NoScatter as error:
            return error.solution, None
        except LinewiseError as error:
            raise FitError(error.message, error.ways) from None
        return result_of(model).fit.solution, model


class LinearRegression(_Linear):
    """Least squares, exact at any scale of the columns.

    ``model_`` is the linewise model: a list of them for a two-dimensional ``y``, and None where the rows
    leave no scatter to judge a fit by. A pickled estimator's model has no data rows. An aliased column's
    coefficient is 0, with a warning. ``copy_X``, ``tol`` and ``n_jobs`` are accepted, and have no effect.

    >>> LinearRegression().fit([[1.0], [2.0], [3.0]], [2.0, 4.5, 6.0]).coef_.round(6).tolist()
    [2.0]
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit ``y`` of shape (n,) or (n, targets) to ``X`` of shape (n, features)."""
        if self.positive:
            raise FitError("linewise does not constrain coefficients. For positive=True, use scikit-learn's own class.")
        kept = self._fit_models(X, y, sample_weight)[0].kept[bool(self.fit_intercept) :]
        if not kept.all():
            aliased = listed(harmless(name) for name, keep in zip(self._names, kept, strict=True) if not keep)
            warnings.warn(
                f"Aliased, with a coefficient of 0: {aliased}. The earlier columns hold the same information.",
                stacklevel=2,
            )
        self.rank_ = int(kept.sum())
        return self


class _StandIn(_Linear):
    """A penalty on the coefficients of the columns as they are, which no linewise model has."""

    def __init__(self, alpha: float = 1.0, *, fit_intercept: bool = True) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit ``y`` of shape (n,) or (n, targets) to ``X`` of shape (n, features)."""
        if not isinstance(self.alpha, Real) or not 0 < float(self.alpha) < np.inf:
            raise FitError(f"alpha must be one number above zero; got {self.alpha!r}. For 0, use LinearRegression.")
        X, y, weights = self._read(X, y, sample_weight, 1)
        weights, slopes, intercepts = np.ones(len(y)) if weights is None else weights, [], []
        if weights.min() < 0:
            raise FitError("A sample weight is negative. Weights must be zero or more.")
        for column in y.reshape(len(y), -1).T:
            rows = DenseRows(X, column.astype(np.float64), weights, np.zeros(len(y))).take(weights > 0)
            with public_call():
                problem = from_rows(rows, bool(self.fit_intercept), standardise=False)
                slopes.append(self._slopes(problem))
            intercepts.append(problem.level - problem.centre @ slopes[-1])
        # As in scikit-learn, one column of targets gives one row of coefficients.
        self.coef_ = np.array(slopes) if len(slopes) > 1 else slopes[0]
        self.intercept_ = np.array(intercepts) if y.ndim == 2 and self.fit_intercept else intercepts[0]
        return self

    @abstractmethod
    def _slopes(self, problem: FromRows) -> Floats:
        """The coefficients for one target."""


class Lasso(_StandIn):
    """scikit-learn's ``Lasso``, which minimises RSS / 2n + alpha Σ|β|, solved exactly: it has no ``tol``.

    >>> Lasso(alpha=0.5).fit([[1.0], [2.0], [3.0]], [2.0, 4.5, 6.0]).coef_.round(6).tolist()
    [1.25]
    """

    def _slopes(self, problem: FromRows) -> Floats:
        slopes: Floats = lasso_path(problem, np.array([self.alpha]))[0]
        return slopes


class Ridge(_StandIn):
    """scikit-learn's ``Ridge``, which minimises RSS + alpha Σβ².

    >>> Ridge(alpha=2).fit([[1.0], [2.0], [3.0]], [2.0, 4.5, 6.0]).coef_.round(6).tolist()
    [1.0]
    """

    def _slopes(self, problem: FromRows) -> Floats:
        # Elimination keeps the digits of columns in far different units, which an eigendecomposition would lose.
        z, penalty = problem.rooted, self.alpha / problem.weight
        if len(z) < z.shape[1]:
            slopes: Floats = ridge_path(problem, np.array([penalty]))[0]
            return slopes
        return np.linalg.solve(problem.gram + penalty * np.eye(z.shape[1]), problem.target).astype(np.float64)


class _Standardized(_Linear):
    """The fit of :func:`linewise.fit` with this ``method``."""

    method: ClassVar[str]

    def __init__(self, penalty: float | None = None, *, fit_intercept: bool = True, seed: int = 0) -> None:
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.seed = seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit ``y`` of shape (n,) or (n, targets) to ``X`` of shape (n, features)."""
        self._fit_models(X, y, sample_weight, method=self.method, penalty=self.penalty, seed=self.seed)
        models: Any = self.model_
        self.penalty_ = (
            np.array([m.stats.penalty for m in models]) if isinstance(models, list) else models.stats.penalty
        )
        return self


class StandardizedLasso(_Standardized):
    """linewise's lasso, in which the columns' units do not matter. ``model_`` is the linewise model.

    Without a ``penalty``, cross-validation chooses ``penalty_``.
    """

    method = "lasso"


class StandardizedRidge(_Standardized):
    """linewise's ridge regression; see :class:`StandardizedLasso`."""

    method = "ridge"


def _require_same_order(*parts: Any) -> None:
    """Refuse pandas objects whose rows would be paired by position against their labels."""
    labels = [part.index for part in parts if hasattr(part, "iloc")]
    for other in labels[1:]:
        if not other.equals(labels[0]) and len(other) == len(labels[0]) and other.isin(labels[0]).all():
            raise FitError(
                "X, y and sample_weight have the same row labels in different orders. Sort them alike first."
            )


def _unused_name(name: str, columns: dict[str, Any]) -> str:
    while name in columns:
        name += "_"
    return name


def _weights(given: Any, count: int) -> Floats:
    given = np.full(count, given) if np.isscalar(given) else given
    weights: Floats = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (count,):
        raise FitError(f"sample_weight needs one value for each of the {count:,} rows; its shape is {weights.shape}.")
    if not weights.any():
        raise FitError("Every sample weight is zero, so there is nothing to fit. Give some rows a non-zero weight.")
    return weights


def _without_rows(model: Model | None) -> Model | None:
    """The model with no hold on its training data, which a saved pipeline must not carry around."""
    return None if model is None else Model(result_of(model).without_rows(), Flavour())
