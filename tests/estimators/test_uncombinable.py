"""Options that cannot go together are refused before any data are read."""

import pytest
from support import mixed

import linewise as lw


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x", {"method": "huber", "impute": 5}, "cannot use impute"),
        ("y ~ x", {"se": "hac", "impute": 5}, "neighbours in time"),
        ("y ~ x | firm", {"select": "bic"}, "no bars or bends"),
        ("count ~ x", {"family": "quasipoisson", "select": "aic"}, "not for quasi-Poisson"),
    ],
)
def test_a_refusal_needs_no_data_and_its_way_on_fits(formula, options, words, tmp_path):
    with pytest.raises(lw.OptionError, match=words) as refusal:
        lw.fit(formula, tmp_path / "absent.csv", **options)
    assert lw.fit(formula, mixed(), **options | refusal.value.ways[0].options).stats.n == len(mixed())


@pytest.mark.parametrize(
    ("formula", "method"), [("y ~ x + bend(x)", "ols"), ("y ~ x", "deming"), ("y ~ x", "quantile"), ("y ~ x", "lasso")]
)
def test_a_kind_with_errors_of_its_own_offers_each_clustering_alone(formula, method, tmp_path):
    with pytest.raises(lw.OptionError, match="clusters of only one column") as refusal:
        lw.fit(formula, tmp_path / "absent.csv", method=method, cluster=["firm", "g"])
    assert [way.options for way in refusal.value.ways] == [{"cluster": "firm"}, {"cluster": "g"}]
