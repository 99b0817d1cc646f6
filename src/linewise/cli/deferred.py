"""What the commands call beside the public functions, imported on first use so that ``--help`` loads no NumPy."""

# mypy: implicit-reexport
# ruff: noqa: F401

from typing import TYPE_CHECKING

from linewise.core.lazy_imports import lazy_imports

if TYPE_CHECKING:
    from linewise.api.model import result_of
    from linewise.api.prediction import NewPredictions, PredictionOptions
    from linewise.api.short_document import ShortDocument
    from linewise.core.tables import plain, records
    from linewise.data.input_files import InputFiles
    from linewise.documents.sections.findings import overall
    from linewise.documents.sections.group_effects import group_effects_document
    from linewise.documents.sections.printout import notes
    from linewise.documents.sections.tables import as_resampled, plain_grid
    from linewise.documents.writers.export import export
    from linewise.documents.writers.formats import path_format
    from linewise.narrative.phrases.labels import anova_title, comparisons_title, means_title, term_labels
    from linewise.narrative.phrases.statistics import anova_note
    from linewise.narrative.printout import errors_sentence
    from linewise.narrative.textbook.glossary import glossary_document
    from linewise.plots.panels import image_format
    from linewise.web.server import run_server
else:
    __getattr__ = lazy_imports(__name__)
