"""A model's tests and comparisons of terms, levels and slopes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from linewise.api.base import ModelBase
from linewise.core.errors import LinewiseError
from linewise.core.tables import Frame
from linewise.inference import importance

if TYPE_CHECKING:
    from linewise.api.results import ConstraintTest


class EffectMethods(ModelBase):
    """Everything here follows the model's chosen errors."""

    def anova(self, type: int | str = 2) -> Frame:
        """``term, df, sum_sq, mean_sq, f, p_value``, ending with ``Residuals``.

        Type 1 adjusts each term for the earlier ones, type 2 for all that do not contain it, and type 3
        for all others, under sum-to-zero coding. ``"model"`` is the textbook table with its total.
        Under robust errors the tests are Wald's, and the sums are null.

        >>> diabetes.anova("model")["sum_sq"].round(0).to_list()
        [901427.0, 1719582.0, 2621009.0]
        """
        from linewise.inference.hypotheses.anova import anova

        return self._flavour.frame(anova(self._result, type))

    def test(self, constraints: str) -> "ConstraintTest":
        """Test linear constraints on the coefficients, such as ``"a = b, c = 0"``.

        >>> test = diabetes.test("bmi = 10")
        >>> round(test.estimate, 2), round(test.p_value, 2)
        (10.23, 0.73)
        """
        from linewise.api.results import ConstraintTest
        from linewise.inference.hypotheses.constraints import constraint_tests

        return ConstraintTest(self._result, constraint_tests(self._result, constraints), self._flavour)

    def standardized(self) -> Frame:
        """The slopes in standard deviations of the outcome per standard deviation of each column.

        >>> diabetes.standardized()["estimate"].round(3).to_list()
        [0.586]
        """
        return self._flavour.frame(importance.standardized(self._result))

    def partial_correlations(self) -> Frame:
        """``term, partial, semipartial, p_value``: each column's correlation with the outcome, given the others.

        >>> diabetes.partial_correlations()["partial"].round(3).to_list()
        [0.586]
        """
        return self._flavour.frame(importance.partial_correlations(self._result))

    def vif(self) -> Frame:
        """``term, gvif, df, gvif_adjusted``. For a term of one column, ``gvif`` is the usual VIF.

        >>> diabetes.refit(formula="progression ~ bmi + bp").vif()["gvif"].round(2).to_list()
        [1.19, 1.19]
        """
        return self._flavour.frame(importance.variance_inflation(self._result.fit))

    def ratios(self) -> Frame:
        """``term, ratio, ci_low, ci_high, p_value``: odds ratios for a yes/no outcome, rate ratios for counts.

        >>> counts = {"visits": [1, 3, 2, 6], "group": ["a", "a", "b", "b"]}
        >>> lw.fit("visits ~ group", counts, family="poisson").ratios()["ratio"].round(6).to_list()
        [2.0]
        """
        table = importance.ratios(self._result)
        if table is None:
            raise LinewiseError("Ratios belong to the binomial and poisson families. Look at the coefficients instead.")
        return self._flavour.frame(table)

    def means(self, factor: str, by: str | Sequence[str] | None = None) -> Frame:
        """Each level's adjusted mean: numeric columns at their means, other factors' levels counted equally.

        >>> model = diabetes.refit(formula="progression ~ bmi + factor(sex)")
        >>> model.means("sex")["estimate"].round(1).to_list()
        [152.8, 151.4]
        """
        from linewise.inference.hypotheses.means import adjusted_means

        return self._flavour.frame(adjusted_means(self._result, factor, by))

    def pairwise(self, factor: str, by: str | Sequence[str] | None = None, adjust: str = "tukey") -> Frame:
        """All differences of adjusted means, with ``adjust`` as ``tukey``, ``holm`` or ``none``.

        For a yes/no or count outcome they are differences of log odds or of log rates.

        >>> diabetes.refit(formula="progression ~ bmi + factor(sex)").pairwise("sex")["contrast"].to_list()
        ['2 - 1']
        """
        from linewise.inference.hypotheses.means import pairwise

        return self._flavour.frame(pairwise(self._result, factor, by, adjust))

    def slopes(self, predictor: str, by: str | Sequence[str] | None = None) -> Frame:
        """A numeric predictor's slope in each group of the factors that it interacts with, or of ``by``.

        >>> diabetes.refit(formula="progression ~ bmi * factor(sex)").slopes("bmi")["estimate"].round(1).to_list()
        [8.8, 12.1]
        """
        from linewise.inference.hypotheses.means import group_slopes

        return self._flavour.frame(group_slopes(self._result, predictor, by))
