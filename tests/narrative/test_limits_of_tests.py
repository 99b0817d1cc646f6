"""A printed test says what it holds fixed, and what it cannot show."""

import numpy as np
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import mixed

import linewise as lw


def flat(printed):
    return " ".join(str(printed).split())


def test_a_negative_binomial_ratio_says_that_it_holds_theta():
    model = lw.fit("count ~ x + g", frame := mixed(), family="negative_binomial")
    held = smf.glm("count ~ x + g", frame, family=sm.families.NegativeBinomial(alpha=1 / model.stats.theta)).fit()
    clause = f"χ²(3) = {held.null_deviance - held.deviance:.1f}, p < 0.001, with θ held at its estimate"
    assert clause in flat(model) and clause in flat(model.explain())
    assert "θ" not in str(lw.fit("count ~ x + g", frame, family="poisson"))


def test_a_joint_test_on_less_than_one_degree_of_freedom_blames_the_clusters():
    frame = mixed().assign(
        x=lambda d: (d.x - 5) * np.where(d.firm, 1, 8), z=lambda d: (d.z - 2) * np.where(d.firm, 1, 8)
    )
    model = lw.fit("y ~ x + z", frame, cluster="firm")
    assert model.stats.f_df < 1 and model.stats.f_p > 0.05
    assert "The clusters are too few to test whether y differs with the predictors" in flat(model.explain())
    assert "The clusters are too few for this test." in flat(model)
    assert "too few" not in flat(lw.fit("y ~ x + z", mixed(), cluster="firm"))


def test_a_bootstrap_p_value_at_its_floor_is_printed_as_a_bound():
    checks = lw.fit("count ~ x", mixed(60), family="poisson").check()
    rows = [line for line in str(checks.sensitivity).splitlines() if line.lstrip().startswith("bootstrap")]
    # None of 400 resamples crosses zero, which gives 2 / 401.
    assert rows[1].endswith("< 0.005")


def test_a_mixed_model_has_no_residual_row():
    model = lw.fit("y ~ x + g + (1 | firm)", mixed())
    assert model.anova().term.to_list() == ["x", "g"] and model.anova("model").term.to_list() == ["Regression"]


def test_a_term_that_others_determine_has_no_degrees_of_freedom():
    # As R's drop1 gives.
    table = lw.fit("y ~ x + twice + g/z", mixed().assign(twice=lambda d: 2 * d.x)).anova(3)
    assert table.df.to_list() == [1, 0, 0, 2, 3, 293]
