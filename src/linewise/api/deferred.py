"""What the methods of a model and of other results call, imported on first use.

A fit and its coefficients need none of it, and loading it all would double the time that they wait for this package.
"""

# mypy: implicit-reexport
# ruff: noqa: F401

from typing import TYPE_CHECKING

from linewise.core.lazy_imports import lazy_imports

if TYPE_CHECKING:
    from linewise.api.checking import Checks
    from linewise.api.figures import ModelFigures
    from linewise.api.first_stage import FirstStage
    from linewise.api.imputation import Imputation
    from linewise.api.other_tools import refuse_foreign_name
    from linewise.api.prediction import NewPredictions, predicted, require_no_reading
    from linewise.api.results import ConstraintTest, Explanation, LackOfFit, Validation
    from linewise.api.stats import ModelStats
    from linewise.documents.report import gallery, numbered
    from linewise.documents.sections.printout import printout
    from linewise.documents.sections.publication.estimates import model_grid
    from linewise.documents.sections.publication.style import table_style
    from linewise.documents.sections.results import stats_document
    from linewise.documents.table_text import TableText, table_text
    from linewise.documents.writers.formats import Download, download, named_format, path_format, write
    from linewise.documents.writers.html import to_html
    from linewise.documents.writers.text import to_text
    from linewise.inference.bends.kind import bends_table
    from linewise.inference.hypotheses.anova import anova
    from linewise.inference.hypotheses.means import adjusted_means, group_slopes, pairwise
    from linewise.inference.importance import partial_correlations, ratios, standardized, variance_inflation
    from linewise.inference.influence import influence, per_row
    from linewise.inference.mixed.variances import variances_table
    from linewise.inference.prediction.calibration import NoLackOfFitTest, inverse, lack_of_fit, recovery
    from linewise.inference.resampling.bootstrap import bootstrap
    from linewise.inference.resampling.validation import validate
    from linewise.inference.summary import summarise
    from linewise.narrative.interpretation.explanation import explain
    from linewise.narrative.textbook.lesson import lesson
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
