"""Above 20,000 rows the checks read a sample, and must still say what all the rows would."""

import numpy as np
from built import cells, check, remedy, series, text, words

N = 48_000


def test_plots_that_two_columns_make(rng):
    block, variety, _ = cells(16, 6, 500)
    x, y = rng.normal(size=(2, 16, 6))[:, block, variety] + rng.normal(size=(2, N))
    finding = check("y ~ x + variety", x=x, y=y, block=text(block), variety=text(variety))["independence"]
    assert remedy(finding) == {"cluster": "block:variety"}


def test_raters_and_items_are_clustered_both_ways(rng):
    rater, item = rng.integers(0, 60, (2, N))
    x, y = rng.normal(size=(2, 60))[:, rater] + rng.normal(size=(2, 60))[:, item] + rng.normal(size=(2, N))
    finding = check("y ~ x", x=x, y=y, rater=text(rater), item=text(item))["independence"]
    assert sorted(remedy(finding)["cluster"]) == ["item", "rater"]


def test_a_row_that_alone_has_its_level_is_named_wherever_it_stands(rng):
    kind = text(rng.integers(0, 3, N))
    kind[[100, 20_000, 30_000, 40_000]] = ["a", "b", "c", "d"]
    assert check("y ~ kind", y=rng.normal(size=N), kind=kind)["outliers"].rows == (101, 20_001, 30_001, 40_001)


def test_a_row_is_not_far_because_its_like_scatter_widely(rng):
    x = rng.random(N)
    assert check("y ~ x", x=x, y=rng.normal(size=N) * (0.2 + 3 * x))["outliers"].verdict == "ok"


def test_one_stray_is_sized_by_the_fit_of_all_rows(rng):
    x, y = rng.normal(size=(2, N))
    x[:32], y[5] = 3, 3e3
    assert "about" not in check("y ~ x", x=x, y=y)["outliers"].message


def test_skew_is_said_to_spoil_the_limits_and_light_tails_to_spare_them(rng):
    x, e = rng.normal(size=(2, N))
    assert "prediction limits do" in words(check("y ~ x", x=x, y=np.exp(e))["normality"])
    assert "Prediction limits" not in check("y ~ x", x=x, y=e * (1 + x / 30))["equal_variance"].message


def test_an_omitted_column_is_sized_on_the_sample_and_says_so(rng):
    x, z, e = rng.normal(size=(3, N))
    assert "to about" in check("y ~ x", x=x + z, z=z, y=x + 3 * z + e)["omitted_column"].message


def test_a_mixed_model_is_sized_by_its_groups_only_if_whole_groups_were_read(rng):
    def finding(groups):
        group = np.arange(N) // (N // groups)
        x, y = series(rng.normal(size=(2, N)), 0.8) + rng.normal(size=(2, groups))[:, group] * [[0], [1]]
        return check("y ~ x + (x | g)", x=x, y=y, g=text(group))["independence"]

    assert finding(600).verdict == "minor" and finding(20).verdict == "unknown"
