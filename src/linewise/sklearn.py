"""A stand-in for scikit-learn's ``LinearRegression``, with the full linewise model behind it."""

import warnings
from typing import Any, Self

import numpy as np

from linewise.api.fitting import fit
from linewise.api.model import Model, result_of
from linewise.core.arrays import Floats
from linewise.core.errors import LinewiseError, missing_extra
from linewise.core.escaping import harmless
from linewise.core.read_options import ReadOptions
from linewise.core.tables import Flavour
from linewise.core.words import listed
from linewise.data.opening import open_source
from linewise.formula.tokens import quoted
from linewise.passes.normal_equations import NoScatter

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ModuleNotFoundError as error:
    raise type("MissingExtra", (LinewiseError, ImportError), {})(
        missing_extra("sklearn", "linewise.sklearn").message
    ) from error


class FitError(LinewiseError, ValueError):
    """Bad input, as both linewise and scikit-learn expect to catch it."""


class LinearRegression(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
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
        _require_same_order(X, y, sample_weight)
        # Validation widens a frame's float32 columns, which would hide how coarsely they are rounded.
        narrow = [str(dtype).lower() == "float32" for dtype in getattr(X, "dtypes", ())]
        X, y = validate_data(
            self,
            X,
            y,
            accept_sparse=True,
            y_numeric=True,
            multi_output=True,
            ensure_min_samples=2 if self.fit_intercept else 1,
        )
        X = X.toarray() if hasattr(X, "toarray") else X
        names = [str(name) for name in getattr(self, "feature_names_in_", [f"x{at}" for at in range(X.shape[1])])]
        weights = None if sample_weight is None else _weights(sample_weight, len(y))
        columns = {
            name: X[:, at].astype(np.float32) if narrow and narrow[at] else X[:, at] for at, name in enumerate(names)
        }
        fits = [self._fit_one(columns, column, weights) for column in y.reshape(len(y), -1).T]
        estimates, intercept = np.array([estimate for estimate, _, _ in fits]), int(bool(self.fit_intercept))
        kept = fits[0][1][intercept:]
        if not kept.all():
            aliased = listed(harmless(name) for name, keep in zip(names, kept, strict=True) if not keep)
            warnings.warn(
                f"Aliased, with a coefficient of 0: {aliased}. The earlier columns hold the same information.",
                stacklevel=2,
            )
        each = slice(None) if y.ndim == 2 else 0
        self.coef_ = estimates[each, intercept:]
        self.intercept_ = estimates[each, 0] if intercept else 0.0
        self.rank_ = int(kept.sum())
        self.model_ = [model for _, _, model in fits][each]
        return self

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

    def _fit_one(self, columns: dict[str, Any], y: Any, weights: Floats | None) -> tuple[Floats, Any, Model | None]:
        outcome, weight = _unused_name("y", columns), _unused_name("weight", columns)
        formula = f"{outcome} ~ {'' if self.fit_intercept else '0 + '}{' + '.join(map(quoted, columns))}"
        data = {
            name: values.view(np.uint8) if values.dtype == bool else values
            for name, values in {**columns, outcome: y}.items()
        }
        model = None
        try:
            # An estimator takes its numbers as they are, and has no option with which to answer a question about them.
            source = open_source(data if weights is None else {**data, weight: weights}, ReadOptions(seeks_codes=False))
            model = fit(formula, source, weights=None if weights is None else weight)
            solution = result_of(model).fit.solution
        except NoScatter as error:
            solution = error.solution
        except LinewiseError as error:
            raise FitError(error.message, error.ways) from None
        return solution.estimates, solution.kept, model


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
