"""Multiple imputation, beside statsmodels."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from statsmodels.imputation import mice
from timing import Case, about

import linewise as lw


def imputation(rng, folder):
    """The two sides draw different values, so their slopes agree only to within the imputations' own noise."""
    rows = about(rng, 5000)
    columns = rng.normal(size=(rows, 7)) + 0.6 * rng.normal(size=(rows, 1))
    frame = pd.DataFrame(columns).add_prefix("x").assign(y=columns.sum(axis=1) + rng.normal(size=rows))
    frame.iloc[:, :4] = np.where(rng.random((rows, 4)) < 0.15, np.nan, columns[:, :4])
    formula = "y ~ " + " + ".join(frame.columns[:-1])
    yield Case(
        "20 imputations, 5,000 × 8, 15% missing in four columns",
        lambda: lw.fit(formula, frame, impute=20, seed=int(rng.integers(2**32))).coefficients["estimate"][1:],
        "statsmodels MICE",
        lambda: mice.MICE(formula, sm.OLS, mice.MICEData(frame)).fit(10, 20).params[1:],
        8,
        0.03,
    )


GROUPS = (imputation,)
