"""What a model's methods and the command's printer call, imported on first use.

A fit and its coefficients need none of it, and loading it all would double the time that they wait for this package.
"""

# mypy: implicit-reexport
# ruff: noqa: F401

from typing import TYPE_CHECKING

from linewise.core.lazy import lazy_imports

if TYPE_CHECKING:
    from linewise.api.checking import Checks
    from linewise.api.figures import ModelFigures
    from linewise.api.first_stage import FirstStage
    from linewise.api.imputation import Imputation
    from linewise.api.other_tools import refuse_foreign_name
    from linewise.api.prediction import NewPredictions, new_rows_and_reading, require_no_reading
    from linewise.api.results import ConstraintTest, Explanation, LackOfFit, Validation
    from linewise.api.stats import ModelStats
    from linewise.documents.report import gallery, numbered
    from linewise.documents.sections.group_effects import group_effects_document
    from linewise.documents.sections.printout import printout
    from linewise.documents.sections.publication.estimates import model_grid
    from linewise.documents.sections.publication.style import table_style
    from linewise.documents.sections.results import stats_document
    from linewise.documents.table_text import table_text
    from linewise.documents.writers.export import export
    from linewise.documents.writers.formats import download, named_format, path_format, write
    from linewise.documents.writers.html import to_html
    from linewise.documents.writers.text import to_text
    from linewise.inference.bends import bends_table
    from linewise.inference.hypotheses.anova import anova
    from linewise.inference.hypotheses.constraints import constraint_tests
    from linewise.inference.hypotheses.means import adjusted_means, group_slopes, pairwise
    from linewise.inference.importance import partial_correlations, ratios, standardized, variance_inflation
    from linewise.inference.influence import influence, per_row
    from linewise.inference.mixed.variances import variances_table
    from linewise.inference.prediction.calibration import NoLackOfFitTest, inverse, lack_of_fit, recovery
    from linewise.inference.prediction.forecast import forecaster, joined
    from linewise.inference.resampling.bootstrap import bootstrap
    from linewise.inference.resampling.validation import validate
    from linewise.inference.summary import summarise
    from linewise.narrative.interpretation.explanation import explain
    from linewise.narrative.interpretation.prediction_limits import limits_notice
    from linewise.narrative.textbook.lesson import lesson
    from linewise.plots.agreement import agreement_sheet
    from linewise.plots.fitted import fit_sheet
    from linewise.plots.panels import compose
    from linewise.plots.recovery import recovery_sheet
    from linewise.plots.subject import Subject
    from linewise.store.loading import load
    from linewise.store.saving import save
else:
    __getattr__ = lazy_imports(
        globals(),
        {
            "api.checking": "Checks",
            "api.figures": "ModelFigures",
            "api.first_stage": "FirstStage",
            "api.imputation": "Imputation",
            "api.other_tools": "refuse_foreign_name",
            "api.prediction": "NewPredictions new_rows_and_reading require_no_reading",
            "api.results": "ConstraintTest Explanation LackOfFit Validation",
            "api.stats": "ModelStats",
            "documents.sections.group_effects": "group_effects_document",
            "documents.report": "gallery numbered",
            "documents.sections.printout": "printout",
            "documents.sections.publication.estimates": "model_grid",
            "documents.sections.publication.style": "table_style",
            "documents.sections.results": "stats_document",
            "documents.table_text": "table_text",
            "documents.writers.export": "export",
            "documents.writers.formats": "download named_format path_format write",
            "documents.writers.html": "to_html",
            "documents.writers.text": "to_text",
            "inference.bends": "bends_table",
            "inference.hypotheses.anova": "anova",
            "inference.hypotheses.constraints": "constraint_tests",
            "inference.hypotheses.means": "adjusted_means group_slopes pairwise",
            "inference.importance": "partial_correlations ratios standardized variance_inflation",
            "inference.influence": "influence per_row",
            "inference.mixed.variances": "variances_table",
            "inference.prediction.calibration": "NoLackOfFitTest inverse lack_of_fit recovery",
            "inference.prediction.forecast": "forecaster joined",
            "inference.resampling.bootstrap": "bootstrap",
            "inference.resampling.validation": "validate",
            "inference.summary": "summarise",
            "narrative.interpretation.explanation": "explain",
            "narrative.interpretation.prediction_limits": "limits_notice",
            "narrative.textbook.lesson": "lesson",
            "plots.agreement": "agreement_sheet",
            "plots.fitted": "fit_sheet",
            "plots.panels": "compose",
            "plots.recovery": "recovery_sheet",
            "plots.subject": "Subject",
            "store.loading": "load",
            "store.saving": "save",
        },
    )
