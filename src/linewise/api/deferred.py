"""What the methods of a model and of other results call, imported on first use.

A fit and its coefficients need none of it, and loading it all would double the time that they wait for this package.
"""

# mypy: implicit-reexport
# ruff: noqa: F401

from typing import TYPE_CHECKING

from linewise.core.lazy_imports import lazy_imports

if TYPE_CHECKING:
    from linewise.api.checking import Checks
    from linewise.api.delegates import (
        fitted_series,
        group_effects,
        plain_values,
        refitted,
        required_ratios,
        residual_series,
    )
    from linewise.api.explanation import Explanation
    from linewise.api.figures import ModelFigures
    from linewise.api.first_stage import FirstStage
    from linewise.api.hypothesis_tests import ConstraintTest, LackOfFit, bootstrap_with_caveat, lack_of_fit_or_warning
    from linewise.api.imputation import Imputation
    from linewise.api.other_tools import refuse_foreign_name
    from linewise.api.prediction import PredictionOptions, predicted, write_predictions
    from linewise.api.stats import ModelStats
    from linewise.api.tables import model_table, write_model_table
    from linewise.api.validation import Validation, validation
    from linewise.documents.figures import gallery, numbered
    from linewise.documents.report import ReportOptions
    from linewise.documents.sections.printout import printout
    from linewise.documents.sections.results import stats_document
    from linewise.documents.table_text import TableText
    from linewise.documents.writers.formats import Download
    from linewise.documents.writers.html import to_html
    from linewise.documents.writers.text import to_text
    from linewise.inference.bends.kind import bends_table
    from linewise.inference.hypotheses.anova import anova
    from linewise.inference.hypotheses.means import adjusted_means, group_slopes, pairwise
    from linewise.inference.importance import partial_correlations, ratios, standardized, variance_inflation
    from linewise.inference.influence import influence
    from linewise.inference.laboratory.calibration import inverse, recovery
    from linewise.inference.mixed.variances import variances_table
    from linewise.inference.row_tables import per_row
    from linewise.inference.summary import summarise
    from linewise.plots.exploration import plot_exploration
    from linewise.plots.fitted import fit_sheet
    from linewise.plots.laboratory.agreement import agreement_sheet
    from linewise.plots.laboratory.recovery import recovery_sheet
    from linewise.plots.panels import compose
    from linewise.plots.subject import Subject
    from linewise.store.loading import load
    from linewise.store.saving import save
else:
    __getattr__ = lazy_imports(__name__)
