"""Options that cannot go together are refused before any data are read."""

import numpy as np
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


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + (1 | firm)", {"method": "passing_bablok"}),
        ("y ~ x | firm", {"method": "deming"}),
        ("y ~ x + (1 | firm)", {"method": "quantile", "quantile": 0.3}),
    ],
)
def test_the_way_on_from_a_formula_that_the_method_does_not_take_fits(formula, options):
    with pytest.raises(lw.OptionError, match="takes no") as refusal:
        lw.fit(formula, mixed(), **options)
    changed = {"formula": formula, **options, **refusal.value.ways[0].options}
    assert lw.fit(changed.pop("formula"), mixed(), **changed).stats.n == len(mixed())


@pytest.mark.parametrize(
    ("formula", "options", "offers"),
    [
        ("none ~ x + g", {"family": "binomial", "select": "aic"}, 1),
        ("y ~ bend(x) + factor(many)", {}, 0),
        ("y ~ x + factor(pairs)", {"select": "aic", "difference": True, "order": True}, 0),
    ],
)
def test_every_way_that_a_notice_offers_fits(formula, options, offers):
    frame = mixed(200).assign(many=np.arange(200) % 50, pairs=np.arange(200) % 120)
    frame["none"] = (frame.index % 2) * (frame.g != frame.g.max())
    ways = [way for notice in lw.fit(formula, frame, **options).notices for way in notice.ways]
    for way in ways:
        changed = {"formula": formula, **options, **way.options}
        lw.fit(changed.pop("formula"), frame, **changed)
    assert len(ways) == offers
