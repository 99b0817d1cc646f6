"""The lasso and ridge as linewise defines them, from scikit-learn."""

import numpy as np
from sklearn import linear_model


def shrunken(method, x, y, penalty, weights=None, intercept=True, yes_no=False):
    """The intercept, if any, and the slopes in the units of ``x``."""
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
    means = np.average(x, axis=0, weights=weights)
    scales = np.sqrt(np.average((x - means) ** 2, axis=0, weights=weights))
    centre, exact = means * intercept, {"tol": 1e-13, "max_iter": 10**6, "fit_intercept": intercept}
    if yes_no:
        ratio, solver = (1, "saga") if method == "lasso" else (0, "newton-cholesky")
        strength = 1 / (penalty * weights.sum())
        model = linear_model.LogisticRegression(C=strength, l1_ratio=ratio, solver=solver, random_state=0, **exact)
    elif method == "lasso":
        model = linear_model.Lasso(penalty, **exact)
    else:
        model = linear_model.Ridge(penalty * weights.sum(), fit_intercept=intercept, solver="svd")
    slopes = model.fit((x - centre) / scales, y, weights).coef_.ravel() / scales
    return np.append(np.ravel(model.intercept_) - centre @ slopes, slopes) if intercept else slopes
