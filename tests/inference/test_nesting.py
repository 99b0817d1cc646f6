"""Which models `compare` takes to be nested, and on which rows, against statsmodels with indicators."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import close, mixed, said

import linewise as lw

FRAME = mixed().assign(region=lambda d: d.firm // 4)


def compared(*formulas, frame=FRAME, **options):
    return lw.compare(*(lw.fit(formula, frame, **options) for formula in formulas))


@pytest.mark.parametrize(("bar", "indicators"), [("", ""), ("| firm", "+ C(firm)")])
def test_an_offset_is_a_coefficient_of_one(bar, indicators):
    formulas = f"count ~ x + offset(log(z)) {bar}", f"count ~ x + log(z) {bar}"
    small = smf.glm(f"count ~ x {indicators}", FRAME, family=sm.families.Poisson(), offset=np.log(FRAME.z)).fit()
    large = smf.glm(f"count ~ x + np.log(z) {indicators}", FRAME, family=sm.families.Poisson()).fit()
    close(compared(*formulas, family="poisson").stats.lr[1], small.deviance - large.deviance, 1e-6)
    robust = large.model.fit(cov_type="HC0").t_test("np.log(z) = 1").tvalue.item()
    close(compared(*formulas, family="poisson", se="hc0").stats.f[1], robust**2, 1e-5)
    assert "smaller case" in said(compared(formulas[0], f"count ~ x + z {bar}", family="poisson"))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (("y ~ x | firm", "y ~ poly(x, 2) | firm"), ("y ~ x + C(firm)", "y ~ x + I(x**2) + C(firm)")),
        (("y ~ x | region", "y ~ x | firm + h"), ("y ~ x + C(region)", "y ~ x + C(firm) + h")),
        (("y ~ x | firm", "y ~ x + z + C(firm)"), ("y ~ x + C(firm)", "y ~ x + z + C(firm)")),
        (("y ~ x | region + h", "y ~ x + C(firm) + h"), ("y ~ x + C(region) + h", "y ~ x + C(firm) + h")),
        (("y ~ x + region", "y ~ x + z | firm"), ("y ~ x + region", "y ~ x + z + C(firm)")),
        (("y ~ x + offset(-2 * z)", "y ~ x + z"), ("I(y + 2 * z) ~ x", "I(y + 2 * z) ~ x + z")),
    ],
)
def test_nesting_goes_by_values(ours, theirs):
    small, large = (smf.wls(formula, FRAME, weights=FRAME.w).fit() for formula in theirs)
    close(
        compared(*ours, weights="w", chunk_rows=70).stats.loc[1, ["f", "f_p", "df"]], large.compare_f_test(small), 1e-7
    )


@pytest.mark.parametrize(
    ("formulas", "constraint"),
    [
        (("y ~ I(x + z) | firm + h", "y ~ x + z | firm + h"), "x = z"),
        (("y ~ x + h", "y ~ x + z | h"), "z = 0"),
        (("y ~ lag(x) | firm", "y ~ lag(x) + z | firm"), "z = 0"),
        (("y ~ I(z + w) | h | x ~ count", "y ~ z + w | h | x ~ count"), "z = w"),
        (("y ~ I(z + w) | x ~ count", "y ~ z + w | x ~ count"), "z = w"),
    ],
)
def test_a_clustered_test_is_that_of_the_constraint(formulas, constraint):
    both = compared(*formulas, cluster="firm", order=True)
    close(both.stats.f_p[1], both.models[1].test(constraint).p_value, 1e-6)


def test_the_reason_for_no_test_is_the_real_one():
    logged = lw.fit("y ~ z | firm", FRAME.assign(z=np.log(FRAME.z)))
    cases = [
        (lw.compare(logged, lw.fit("y ~ z + x | firm", FRAME)), "same values"),
        (compared("y ~ x | firm", "y ~ x | firm + h", cluster="firm"), "classical errors"),
        (compared("y ~ x | h", "y ~ x + z | firm"), "smaller case"),
        (compared("y ~ log(z) | firm", "y ~ x + z | firm"), "smaller case"),
    ]
    for both, reason in cases:
        assert both.stats.f.isna().all() and reason in said(both)


def test_rows_that_a_refit_loses_are_lost_to_all():
    frame = mixed(120).assign(pair=np.arange(120) // 2)
    frame.loc[:59:2, "z"] = np.nan
    both = compared("y ~ x + z", "y ~ x | pair", frame=frame)
    close(both.stats.log_likelihood, [smf.ols(f, frame[60:]).fit().llf for f in ("y ~ x + z", "y ~ x + C(pair)")])
    assert "the 60 rows" in said(both)


def test_absorbed_groups_are_the_same_under_other_labels():
    small, large = (smf.ols(f"y ~ {terms} + C(firm)", FRAME).fit() for terms in ("x", "x + z"))
    inner = lw.fit("y ~ x | firm", FRAME)
    for labels in ("f" + FRAME.firm.astype(str), FRAME.firm.max() - FRAME.firm):
        both = lw.compare(inner, lw.fit("y ~ x + z | firm", FRAME.assign(firm=labels)))
        close(both.stats.f[1], large.compare_f_test(small)[0], 1e-7)
    assert "same values" in said(lw.compare(inner, lw.fit("y ~ x + z | firm", FRAME.assign(firm=FRAME.index % 37))))
    assert "smaller case" in said(compared("y ~ x | h", "y ~ x + z + C(firm)"))
