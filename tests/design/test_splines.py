"""A natural spline's columns are R's, whatever the rounding of its knots."""

import numpy as np
from scipy.interpolate import BSpline
from support import close

import linewise as lw


def test_the_coefficients_are_those_of_r():
    table = {"x": [301, 303, 309, 315, 323, 327, 331], "y": [3, 1, 4, 1, 5, 9, 2]}
    by_r = [2.6981780394075208, 5.9605509165483612, -0.0614816806348154, 2.8773575063427135]
    close(lw.fit("y ~ ns(x, knots=c(309, 323))", table).coefficients["estimate"], by_r, 1e-11)


def test_the_columns_do_not_depend_on_how_the_knots_round(rng):
    for _ in range(300):
        x, y = np.sort(rng.normal(size=10)) * 9, rng.normal(size=10)
        splines = BSpline(np.r_[[x[0]] * 4, x[3], x[6], [x[-1]] * 4], np.eye(6)[:, 1:], 3)
        curvature = splines(x[[0, -1]], 2).T
        curvature[2:, 0] = curvature[:2, 1] = 0
        columns = np.c_[np.ones(10), splines(x) @ np.linalg.qr(curvature, mode="complete")[0][:, 2:]]
        close(lw.fit("y ~ ns(x, 3)", {"x": x, "y": y}).coefficients["estimate"], np.linalg.lstsq(columns, y)[0], 1e-7)
