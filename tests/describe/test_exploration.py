import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import close, mixed, said

import linewise as lw


@pytest.mark.parametrize("chunk_rows", [None, 37])
def test_tables_match_pandas_and_scipy(chunk_rows):
    frame = mixed().assign(x=lambda d: d.x.mask(d.index % 7 == 0) + 1e6, y=lambda d: d.y.mask(d.index % 5 == 0))
    found = lw.explore(frame, level=0.9, chunk_rows=chunk_rows)
    numeric = found.numeric.set_index("column")
    close(numeric[["n", "mean", "sd", "min", "q1", "median", "q3", "max"]], frame.describe().T)
    close(numeric.loc["y", ["ci_low", "ci_high"]], stats.ttest_1samp(frame.y.dropna(), 0).confidence_interval(0.9))
    assert found.columns.missing.tolist() == frame.isna().sum().tolist()
    assert found.categories.query("column == 'g'")["count"].tolist() == frame.g.value_counts().sort_index().tolist()
    for row in found.correlations.itertuples():
        pair = frame[[row.x, row.y]].dropna().to_numpy().T
        pearson = stats.pearsonr(*pair)
        close(
            [row.pearson, row.pearson_p, row.pearson_ci_low, row.pearson_ci_high],
            [*pearson, *pearson.confidence_interval(0.9)],
            1e-7,
        )
        close([row.spearman, row.spearman_p], stats.spearmanr(*pair), 1e-7)
        assert ("no clear" in row.in_words) == (row.pearson_ci_low < 0 < row.pearson_ci_high)
    assert sum(found.to_dict()["histograms"]["y"]["counts"]) == 240


def test_awkward_columns_do_not_stop_it():
    found = lw.explore(
        {"typo": ["1", "2", "3", "4", "5.1.2"], "same": [0.1] * 5, "none": [None] * 5, "far": [1, 2, 3, 5, np.inf]}
    )
    assert "5.1.2" in said(found)
    assert "far has 1 infinite value" in said(found)
    assert found.correlations["pearson"].to_list() == [None]
    assert "nothing" in str(found)
    assert "1 row, 1 column" in str(lw.explore({"g": ["a"]}))


@pytest.mark.parametrize("seed", range(3))
def test_ranks_with_ties_and_gaps_are_those_of_each_pairs_own_rows(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, [2, 5, 50, 1000, 7], (60, 5)).astype(float)
    values[rng.random(values.shape) < [0, 0, 0.1, 0.5, 0.3]] = np.nan
    frame = pd.DataFrame(values, columns=list("abcde"))
    found, expected = lw.explore(frame).correlations, frame.corr("spearman")
    close(found.spearman, [expected.loc[x, y] for x, y in zip(found.x, found.y, strict=True)], 1e-10)
