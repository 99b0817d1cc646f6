"""The studentized range against SciPy's quadrature, and against t."""

import numpy as np
from scipy import stats
from support import close

from linewise.inference.hypotheses.studentized_range import range_critical, range_tail

DF = np.array([1, 2.7, 40, np.inf])


def test_the_range_of_two_is_t_far_into_the_tail():
    close(range_tail(np.full(4, 9.0), 2, DF), 2 * stats.t.sf(9 / np.sqrt(2), DF), 1e-8)


def test_critical_values_leave_scipys_tail():
    close(stats.studentized_range.sf(range_critical(0.95, 21, DF), 21, DF), 0.05, 1e-8)
