"""A fitted regression, with everything that can be asked of it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Unpack, overload

from linewise.api import deferred
from linewise.api.display import Displayed
from linewise.api.keywords import (
    Adjustment,
    AnovaType,
    FitKeywords,
    Limits,
    MeansScale,
    PandasLike,
    PlotKeywords,
    PlotKind,
    ReadKeywords,
    ReportFormat,
    Scale,
    Steps,
    TableFormat,
    TableKeywords,
    Unseen,
)
from linewise.core.advice import Change, Dialect, Notice
from linewise.core.errors import LinewiseError
from linewise.core.lazy import lazy
from linewise.core.options import flag
from linewise.core.tables import Flavour, FrameT
from linewise.inference.result import Result

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from linewise.core.document import Document
    from linewise.narrative.findings.finding import Finding


class Model(Displayed, Generic[FrameT]):
    """A fitted regression, from :func:`fit` or :func:`load`. It never changes once it is made.

    Its tables are pandas frames if it was fitted to one, and polars frames otherwise.

    >>> model = lw.fit("progression ~ bmi", lw.example("diabetes"))
    >>> model.coefficients["estimate"].round(3).to_list(), round(model.stats.r_squared, 3)
    ([-117.773, 10.233], 0.344)
    """

    def __init__(self, result: Result, flavour: Flavour[FrameT]) -> None:
        self._result = result
        self._flavour = flavour

    def document(self, dialect: Dialect = "python") -> "Document":
        """The printout: equation, coefficient table, fit and notices."""
        return deferred.printout(self._result, dialect)

    @property
    def formula(self) -> str:
        """The formula as it was given; of a selected model, that of the chosen terms."""
        return self._result.fit.spec.formula

    @property
    def coefficients(self) -> FrameT:
        """``term, estimate, std_error, statistic, p_value, ci_low, ci_high``; an aliased term has nulls."""
        return self._flavour.frame(self._result.shown_coefficients)

    @property
    def bends(self) -> FrameT:
        """``term, estimate, std_error, ci_low, ci_high, slope_before, slope_after, p_value`` for a ``bend(x)``.

        The estimate is the bend's place. The p-value is for there being a bend at all, and allows for the search.

        >>> rows = {"x": [1, 2, 3, 4, 5, 6, 7, 8], "y": [1.1, 1.9, 3.0, 4.1, 4.4, 4.6, 4.4, 4.5]}
        >>> lw.fit("y ~ x + bend(x)", rows).bends["estimate"].round(1).to_list()
        [4.4]
        """
        return self._flavour.frame(deferred.bends_table(self._result.fit, self._result.estimates))

    @property
    def variances(self) -> FrameT:
        """``group, term, measure, estimate, ci_low, ci_high, variance``: how a mixed model's groups and rows vary.

        ``measure`` is ``std_dev`` or ``correlation``, and the intervals come from the profile likelihood.

        >>> rows = {"batch": list("aabbccddee"), "y": [1, 2, 4, 6, 3, 3, 8, 7, 5, 3]}
        >>> lw.fit("y ~ (1 | batch)", rows).variances["variance"].round(3).to_list()
        [4.575, 1.0]
        """
        return self._flavour.frame(deferred.variances_table(self._result.fit))

    @property
    def group_effects(self) -> FrameT:
        """``group, level, term, estimate, std_error``: each group's own effect, for a formula with a ``|``.

        >>> rows = {"firm": list("aaabbb"), "x": [1, 2, 3, 1, 2, 3], "y": [3, 4, 7, 12, 15, 16]}
        >>> lw.fit("y ~ x | firm", rows).group_effects["estimate"].round(2).to_list()
        [0.67, 10.33]
        """
        return self._flavour.frame(deferred.group_effects(self._result.fit))

    @property
    def first_stage(self) -> "deferred.FirstStage[FrameT]":
        """For ``y ~ x | d ~ z``: the first stage, its ``f``, the ``tests``, and the ``anderson_rubin`` interval.

        >>> round(lw.fit("progression ~ age | bmi ~ bp", lw.example("diabetes")).first_stage.f, 1)
        65.4
        """
        return deferred.FirstStage(self._result, self._flavour)

    @property
    def imputation(self) -> "deferred.Imputation[FrameT]":
        """For ``impute=``: the ``table`` beside the complete rows' fit, and each ``completed`` table.

        >>> rows = {"x": [1, 2, None, 4, 5, 6, None, 8], "y": [1.1, 1.9, 3.0, 4.2, 4.8, 6.1, 7.0, 7.9]}
        >>> lw.fit("y ~ x", rows, impute=20).imputation.missing
        {'x': 2}
        """
        return deferred.Imputation(self._result, self._flavour)

    @lazy
    def stats(self) -> "deferred.ModelStats":
        """The statistics of the whole model, as attributes: ``n``, ``r_squared``, ``f_p`` and so on."""
        return deferred.ModelStats(**vars(deferred.summarise(self._result)))

    @property
    def notices(self) -> list[Notice]:
        """What was dropped, aliased or assumed. ``str()`` of each is a sentence."""
        return list(self._result.notices)

    def to_dict(self, dialect: Dialect = "python") -> dict[str, Any]:
        """The coefficients, statistics and notices as plain values.

        >>> diabetes.to_dict()["stats"]["n"]
        442
        """
        return deferred.plain_values(self._result, dialect)

    def refit(
        self, change: Change | str | None = None, /, *, formula: str | None = None, **options: Unpack[FitKeywords]
    ) -> "Model[FrameT]":
        """Fit the same data again with a remedy, another formula, or other keywords of :func:`fit`.

        A keyword of None goes back to its default. A selected model repeats its search.

        >>> diabetes.refit(se="hc3").stats.se, diabetes.refit("progression ~ bp").formula
        ('hc3', 'progression ~ bp')
        """
        return Model(deferred.refitted(self._result, change, formula, options), self._flavour)

    def save(self, path: str | os.PathLike[str], *, group_effects: bool = False) -> None:
        """Write the model as versioned JSON with no data rows, for :func:`load`.

        ``group_effects=True`` adds each group's label and effect, which predictions for that group need.

        >>> diabetes.save("model.json")
        """
        deferred.save(self._result, path, flag("group_effects", group_effects))

    # Tests and comparisons. All follow the model's chosen errors.

    def anova(self, type: AnovaType = 2) -> FrameT:
        """``term, df, sum_sq, mean_sq, f, p_value``, ending with ``Residuals`` unless the model is mixed.

        Type 1 adjusts each term for the earlier ones, type 2 for all that do not contain it, and type 3
        for all others, under sum-to-zero coding. ``"model"`` is the textbook table with its total.
        Under robust errors the tests are Wald's, and the sums are null.

        >>> diabetes.anova("model")["sum_sq"].round(0).to_list()
        [901427.0, 1719582.0, 2621009.0]
        """
        return self._flavour.frame(deferred.anova(self._result, type))

    def test(self, constraints: str) -> "deferred.ConstraintTest[FrameT]":
        """Test linear constraints on the coefficients, such as ``"a = b, c = 0"``.

        ``"a > 10"`` is a one-sided test, with that as its alternative.

        >>> test = diabetes.test("bmi = 10")
        >>> round(test.estimate, 2), round(test.p_value, 2)
        (10.23, 0.73)
        """
        return deferred.ConstraintTest(self._result, constraints, self._flavour)

    def standardized(self) -> FrameT:
        """The slopes in standard deviations of the outcome per standard deviation of each column.

        >>> diabetes.standardized()["estimate"].round(3).to_list()
        [0.586]
        """
        return self._flavour.frame(deferred.standardized(self._result))

    def partial_correlations(self) -> FrameT:
        """``term, partial, semipartial, p_value``: each column's correlation with the outcome, given the others.

        >>> diabetes.partial_correlations()["partial"].round(3).to_list()
        [0.586]
        """
        return self._flavour.frame(deferred.partial_correlations(self._result))

    def vif(self) -> FrameT:
        """``term, gvif, df, gvif_adjusted``. For a term of one column, ``gvif`` is the usual VIF.

        >>> diabetes.refit(formula="progression ~ bmi + bp").vif()["gvif"].round(2).to_list()
        [1.19, 1.19]
        """
        return self._flavour.frame(deferred.variance_inflation(self._result.fit))

    def ratios(self) -> FrameT:
        """``term, ratio, ci_low, ci_high, p_value``: odds ratios for a yes/no outcome, rate ratios for counts.

        >>> counts = {"visits": [1, 3, 2, 6], "group": ["a", "a", "b", "b"]}
        >>> lw.fit("visits ~ group", counts, family="poisson").ratios()["ratio"].round(6).to_list()
        [2.0]
        """
        return self._flavour.frame(deferred.required_ratios(self._result))

    def means(
        self,
        factor: str,
        by: str | Sequence[str] | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        scale: MeansScale = "model",
    ) -> FrameT:
        """Each level's adjusted mean: numeric columns at their means, other factors' levels counted equally.

        ``factor`` may be a column of two values. ``at`` holds other predictors at a value, or at each of several.
        ``scale="response"`` gives a logged outcome's geometric means, and ``"link"`` log odds or log rates.

        >>> model = diabetes.refit(formula="progression ~ bmi + sex")
        >>> model.means("sex")["estimate"].round(1).to_list()
        [152.8, 151.4]
        """
        return self._flavour.frame(deferred.adjusted_means(self._result, factor, by, at, scale))

    def pairwise(
        self,
        factor: str,
        by: str | Sequence[str] | None = None,
        adjust: Adjustment | None = None,
        *,
        against: Any = None,
        at: Mapping[str, Any] | None = None,
        scale: MeansScale = "model",
        slope: str | None = None,
    ) -> FrameT:
        """Differences of adjusted means: all pairs by Tukey's method, or each level ``against`` a control by Dunnett's.

        ``adjust`` may be ``holm`` or ``none`` instead. Differences on a log scale come with their ratios, which
        ``scale="response"`` makes the estimates. With ``slope``, that predictor's slopes are compared instead.

        >>> diabetes.refit(formula="progression ~ bmi + factor(sex)").pairwise("sex")["contrast"].to_list()
        ['2 - 1']
        """
        return self._flavour.frame(deferred.pairwise(self._result, factor, by, adjust, against, at, scale, slope))

    def slopes(
        self, predictor: str, by: str | Sequence[str] | None = None, *, at: Mapping[str, Any] | None = None
    ) -> FrameT:
        """A numeric predictor's slope in each group that it interacts with or that ``by`` names, or ``at`` values.

        >>> diabetes.refit(formula="progression ~ bmi * factor(sex)").slopes("bmi")["estimate"].round(1).to_list()
        [8.8, 12.1]
        """
        return self._flavour.frame(deferred.group_slopes(self._result, predictor, by, at))

    # Predictions. All but recovery and lack_of_fit work on a loaded model too.

    @overload
    def predict(
        self,
        new: PandasLike,
        *,
        level: float | None = None,
        scale: Scale = "model",
        limits: Limits = "normal",
        unseen: Unseen = "error",
        **reading: Unpack[ReadKeywords],
    ) -> "pd.DataFrame": ...
    @overload
    def predict(
        self,
        new: object = None,
        *,
        level: float | None = None,
        scale: Scale = "model",
        limits: Limits = "normal",
        unseen: Unseen = "error",
        **values: Any,
    ) -> FrameT: ...
    def predict(
        self,
        new: Any = None,
        *,
        level: float | None = None,
        scale: Scale = "model",
        limits: Limits = "normal",
        unseen: Unseen = "error",
        **values: Any,
    ) -> Any:
        """``fit, se_fit, ci_low, ci_high, pi_low, pi_high, extrapolated``: one row per row of ``new``, in order.

        ``new`` is any table or file, or a dict of single values; by default the fitted rows. The predictors'
        ``values`` may be given as keywords instead. New rows are read as the fitted data was, unless reading
        keywords of :func:`fit` say otherwise, and what is assumed about them comes as a ``ReadingWarning``. The
        confidence interval is for the mean, and the prediction limits for one new row; in a weighted fit
        they need that row's weight. For a logged outcome, ``scale="response"`` undoes the logarithm, which gives
        the ``"median"``, or a quantile fit's quantile; ``"mean"`` corrects that to the mean.
        Where the scatter is unequal or skewed a ``LimitsWarning`` says so, and ``limits="spread"`` follows it.
        A level that no fitted row had is an error; with ``unseen="null"`` its rows are predicted as null.

        >>> diabetes.predict({"bmi": [25, 60]}).select("fit", "extrapolated").rows()
        [(138.05..., False), (496.21..., True)]
        >>> diabetes.predict(bmi=25)["fit"].to_list()
        [138.05...]
        """
        options = deferred.PredictionOptions(level, scale, limits, unseen)
        return deferred.predicted(self._result, self._flavour, new, options, values)

    def write_predictions(
        self,
        new: Any,
        path: str | os.PathLike[str],
        *,
        level: float | None = None,
        scale: Scale = "model",
        limits: Limits = "normal",
        unseen: Unseen = "error",
        **reading: Unpack[ReadKeywords],
    ) -> int:
        """Stream the predictors and their predictions to a ``.csv`` or ``.parquet`` file; gives the number of rows.

        >>> diabetes.write_predictions({"bmi": [20, 25]}, "predictions.csv")
        2
        """
        options = deferred.PredictionOptions(level, scale, limits, unseen)
        return deferred.write_predictions(self._result, new, path, options, reading)

    def inverse(
        self, y: Any, *, replicates: int = 1, weight: float | None = None, level: float | None = None
    ) -> FrameT:
        """``y, x, ci_low, ci_high, extrapolated, flag``: the predictor's value for each measured outcome.

        ``flag`` is ``ok``, ``above range``, ``below range``, ``below quantification`` or ``below detection``.
        Each ``y`` may be the mean of several ``replicates``. A fit weighted by a column needs the reading's
        ``weight`` for an interval. A limit is null where the curve is too flat to give one.
        For a yes/no outcome ``y`` is a probability, so that ``inverse(0.5)`` is the ED50, with Fieller's limits.

        >>> standards = {"conc": [1, 2, 4, 8], "signal": [2.1, 3.9, 8.1, 15.9]}
        >>> lw.fit("signal ~ conc", standards).inverse(10)["x"].round(2).to_list()
        [5.01]
        """
        return self._flavour.frame(deferred.inverse(self._result, y, replicates, weight, level))

    def recovery(self) -> FrameT:
        """``row, x, y, back_calculated, recovery``: each standard read back from the curve, and as a percentage.

        >>> standards = {"conc": [1, 2, 4, 8], "signal": [2.1, 3.9, 8.1, 15.9]}
        >>> lw.fit("signal ~ conc", standards, weights="1/x^2").recovery()["recovery"].round(0).to_list()
        [101.0, 96.0, 102.0, 101.0]
        """
        table = deferred.recovery(self._result)
        return self._flavour.frame(table, table["row"])

    def lack_of_fit(self) -> "deferred.LackOfFit | None":
        """The F test of a standard curve against its replicates' means.

        Where there is none, as without replicates, it is None, and a warning says why.

        >>> test = diabetes.lack_of_fit()
        >>> test.df, test.df_residual
        (161, 279)
        """
        return deferred.lack_of_fit_or_warning(self._result)

    # What passes over the fitted rows again, which a loaded model cannot do.

    @property
    def fitted(self) -> Any:
        """The fitted value of each fitted row, as a Series."""
        return deferred.fitted_series(self._result.fit, self._flavour)

    @property
    def residuals(self) -> Any:
        """The outcome less the fitted value, for each fitted row, as a Series."""
        return deferred.residual_series(self._result.fit, self._flavour)

    def influence(self, dfbetas: bool = False) -> FrameT:
        """``row, fitted, residual, leverage, standardized, studentized, cooks_d, dffits``, by R's definitions.

        ``row`` is the 1-based data row before any were dropped. ``dfbetas=True`` adds a column
        ``dfbetas_<term>`` per coefficient: the standard errors by which the row moves it.

        >>> diabetes.influence().sort("cooks_d")["row"][-1]
        418
        """
        table = deferred.influence(self._result.fit, dfbetas)
        return self._flavour.frame(table, table["row"])

    def bootstrap(self, resamples: int = 2000, seed: int | None = None) -> FrameT:
        """The coefficient table with percentile intervals, resampling rows, or clusters where given.

        ``std_error`` is the resamples' standard deviation. ``p_value`` counts resamples, as the interval does: it does
        not follow from ``statistic``, and is never below about 2 / ``resamples``. The same seed gives the same result.

        >>> diabetes.bootstrap(seed=1)["std_error"].round(1).to_list()[1]
        0.6
        """
        return self._flavour.frame(deferred.bootstrap_with_caveat(self._result.fit, resamples, seed))

    def validate(
        self,
        folds: int | None = None,
        *,
        holdout: float | None = None,
        test: Any = None,
        seed: int = 0,
        scale: Scale = "model",
        **reading: Unpack[ReadKeywords],
    ) -> "deferred.Validation[FrameT]":
        """The error on rows that were not fitted, beside the in-sample error and the null model's.

        The default is leave-one-out, or ten folds for a yes/no, count, Huber or quantile fit. Give ``folds``, a share
        to ``holdout``, or a ``test`` table instead. Splits keep clusters whole, and run forward in ``order``.
        Any selection of terms or tuning of a penalty is repeated inside each fold.
        ``test`` is read as the fitted data was, unless ``reading`` says otherwise; its rows with a missing value or a
        new level are skipped and counted. For a logged outcome,
        ``scale="median"`` or ``"mean"`` gives the errors in its own units.

        >>> round(diabetes.validate().rmse, 1)
        62.6
        """
        return deferred.validation(self._result, self._flavour, folds, holdout, test, seed, scale, reading)

    def check(self) -> "deferred.Checks[FrameT]":
        """Whether the answer can be trusted: a verdict per assumption, by how much its fault changes the answer.

        >>> diabetes.check()["linearity"].verdict
        'ok'
        """
        return self._checks

    @lazy
    def _checks(self) -> "deferred.Checks[FrameT]":
        return deferred.Checks(self._result, self._flavour)

    def _findings(self) -> "tuple[Finding, ...]":
        return self._checks.findings

    # Sentences, figures and documents.

    def explain(self, *, per: Steps = None, teach: bool = False) -> "deferred.Explanation":
        """What the model says, in sentences, after any problem that the checks found.

        Parameters
        ----------
        per
            The step that a predictor's slope is given for, such as ``{"bmi": 5}``; by default as in the table.
        teach
            Add the textbook's working: both models, the formulas with these numbers, each test in four steps.

        Examples
        --------
        >>> diabetes.explain(per={"bmi": 5})
        For each additional 5 units of bmi, progression is on average 51.2 higher (95% CI 44.5 to 57.8, ...).
        ...
        """
        return deferred.Explanation(self._result, self._findings, per, teach)

    def plot(self, kind: PlotKind = "fit", **options: Unpack[PlotKeywords]) -> "Figure":
        """A matplotlib Figure, whose ``get_label()`` describes it in words. pyplot is not used.

        Parameters
        ----------
        kind
            ``fit``, ``diagnostics``, ``residuals``, ``coefficients``, ``null``; for a mixed model ``groups`` (their
            lines) and ``group_effects``; for a quantile fit ``quantiles``; for a lasso or ridge ``path``.
        lowess, predictors
            For ``fit``: add a smooth curve; draw only these predictors.
        equation, band, limits
            For ``fit``: True adds the equation and R²; False leaves out the confidence band or the prediction limits.
        per, numbers
            For ``coefficients``: the predictors' steps, as in :meth:`explain`; False leaves out the column of figures.
        ax
            Axes to draw on, one for each panel.
        size, font, font_size
            The width and height in inches, the font's family, and its size in points.

        Examples
        --------
        >>> diabetes.plot("fit", lowess=True, size=(3.5, 2.6), font_size=7).savefig("fit.pdf")
        """
        return self._figures.draw(kind, options)

    def write_plot(
        self, path: str | os.PathLike[str], kind: PlotKind = "fit", *, dpi: int = 300, **options: Unpack[PlotKeywords]
    ) -> None:
        """Write :meth:`plot` as ``.png``, ``.svg`` or ``.pdf``, whole or not at all.

        >>> diabetes.write_plot("residuals.svg", "residuals")
        """
        self._figures.write(self.plot(kind, **options), path, dpi)

    def table(
        self, format: TableFormat = "text", *, unadjusted: bool | None = None, **options: Unpack[TableKeywords]
    ) -> "deferred.TableText":
        """The table for a paper, as ``text``, ``markdown``, ``html`` or ``latex``: a string that a notebook shows.

        Parameters
        ----------
        unadjusted
            Put each predictor's estimate alone beside the adjusted one; by default, where there is room.
        digits
            The number of decimals; by default, each row has as many as its standard error supports.
        statistic
            ``ci``, ``se``, ``t``, ``p`` or ``beta``, or a list of them.
        stars
            True for 0.05, 0.01 and 0.001, or up to three p-values of your own.
        style
            ``apa`` for the columns, symbols and note of APA style.
        terms
            The rows to show, in order. A dict also gives them new labels.
        per
            The predictors' steps, as in :meth:`explain`.
        ratios
            Whether a model on a log scale shows ratios; by default it does, unless ``se`` or ``t`` replaces ``ci``.
        caption
            The table's title.

        Examples
        --------
        >>> print(diabetes.table("markdown").splitlines()[5])
        | bmi | 10.23 (8.91 to 11.56) | < 0.001 |
        >>> print(diabetes.table("markdown", digits=3, statistic="se", stars=True).splitlines()[5])
        | bmi | 10.233*** (0.674) | < 0.001 |
        """
        return deferred.model_table(self._result, format, unadjusted, options)

    def write_table(
        self, path: str | os.PathLike[str], *, unadjusted: bool | None = None, **options: Unpack[TableKeywords]
    ) -> None:
        """Write :meth:`table` alone as ``.html``, ``.docx``, ``.md`` or ``.tex``.

        Examples
        --------
        >>> diabetes.write_table("table.docx", style="apa")
        """
        deferred.write_model_table(self._result, path, unadjusted, options)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        teach: bool = False,
        per: Steps = None,
        title: str | None = None,
        data_name: str | None = None,
        dialect: Dialect = "python",
    ) -> list[Path]:
        """Write the whole analysis as ``.html``, ``.docx``, ``.md`` or ``.tex``, and give the files written.

        Markdown and LaTeX keep their figures in a folder beside the report.

        Parameters
        ----------
        teach, per
            As in :meth:`explain`.
        title, data_name
            The report's title, and what to call the data file in place of its path.
        dialect
            Whether advice is spelled for ``python`` or for the ``shell``.

        Examples
        --------
        >>> [path.name for path in diabetes.report("report.html")]
        ['report.html']
        """
        return self._figures.write_report(path, deferred.ReportOptions(teach, per, title, data_name, dialect))

    def report_file(
        self,
        format: ReportFormat = "html",
        *,
        teach: bool = False,
        per: Steps = None,
        title: str | None = None,
        data_name: str | None = None,
        dialect: Dialect = "python",
    ) -> "deferred.Download":
        """:meth:`report` in memory, as ``name``, ``media_type`` and ``content``. Markdown and LaTeX come zipped.

        Examples
        --------
        >>> diabetes.report_file("html").content[:15]
        b'<!DOCTYPE html>'
        """
        return self._figures.report_file(format, deferred.ReportOptions(teach, per, title, data_name, dialect))

    @lazy
    def _figures(self) -> "deferred.ModelFigures":
        return deferred.ModelFigures(self._result, self._findings)

    def __reduce__(self) -> tuple[Any, ...]:
        # What was computed on first use is left behind.
        return Model, (self._result, self._flavour)

    # Hidden from type checkers, which would otherwise accept any attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            deferred.refuse_foreign_name(name)
            return object.__getattribute__(self, name)


def result_of(model: Model) -> Result:
    """The computed values behind a model, for the package's own front ends."""
    if not isinstance(model, Model):
        raise LinewiseError(f"A model from fit() is needed here; got {type(model).__name__}.")
    return model._result
