import numpy as np
import pytest

import linewise as lw


@pytest.mark.parametrize("gap", [0, 20])
def test_groups_compared_where_one_has_no_rows_are_marked(gap):
    rng = np.random.default_rng(0)
    group = np.arange(100) % 2
    x = rng.uniform(0, 4, 100) + gap * group
    text = str(lw.fit("y ~ x * g", {"x": x, "g": np.where(group, "b", "a"), "y": x + rng.normal(size=100)}).explain())
    assert text.count("This extrapolates") == (3 if gap else 0)
