"""Tables for a paper: any models side by side, or one alone."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from linewise.api.keywords import SideBySideKeywords, TableFormat
from linewise.api.model import Model, result_of
from linewise.api.public_call import public
from linewise.core.document import Grid
from linewise.core.errors import OptionError
from linewise.data.input_files import InputFiles
from linewise.documents.sections.publication.estimates import model_grid
from linewise.documents.sections.publication.side_by_side import models_grid
from linewise.documents.sections.publication.style import table_style
from linewise.documents.table_text import TableText, table_text
from linewise.documents.writers.formats import write
from linewise.inference.result import Result

Models = Model | Sequence[Model] | Mapping[str, Model]


@public
def table(models: Models, format: TableFormat = "text", **options: Unpack[SideBySideKeywords]) -> TableText:
    """Models side by side for a paper, each as it was fitted: they may differ in outcome, kind and rows.

    Parameters
    ----------
    models
        A list, or a dict whose keys are the models' names.
    format
        ``text``, ``markdown``, ``html`` or ``latex``.
    names
        A heading for each model.
    rows
        Rows of your own for the foot of the table, such as ``{"Controls": [False, True]}``.
    digits, statistic, stars, style, terms, per, ratios, caption
        As in :meth:`Model.table`.

    Examples
    --------
    >>> larger = diabetes.refit(formula="progression ~ bmi + bp")
    >>> print(lw.table([diabetes, larger], "markdown", statistic="se", stars=True, terms=["bmi"]))
    **Linear regression of progression**
    <BLANKLINE>
    | Predictor | Model 1 | Model 2 |
    | :--- | :---: | :---: |
    | bmi | 10.23*** | 8.52*** |
    |  | (0.67) | (0.70) |
    ...
    """
    if isinstance(format, Model):
        raise OptionError("The models go in one list, as in table([first, second]).")
    return table_text(_grid(models, options), format)


@public
def write_table(models: Models, path: str | os.PathLike[str], **options: Unpack[SideBySideKeywords]) -> None:
    """Write :func:`table` as ``.html``, ``.docx``, ``.md`` or ``.tex``.

    Examples
    --------
    >>> lw.write_table({"Progression": diabetes, "Pressure": diabetes.refit("bp ~ bmi")}, "models.docx")
    """
    inputs = InputFiles(*(result.given for result in _results(models)))
    write(lambda _: (_grid(models, options),), path, inputs)


def model_table(result: Result, format: str, unadjusted: bool | None, options: Mapping[str, Any]) -> TableText:
    """What ``Model.table`` gives."""
    return table_text(model_grid(result, table_style(**options), unadjusted), format)


def write_model_table(
    result: Result, path: str | os.PathLike[str], unadjusted: bool | None, options: Mapping[str, Any]
) -> None:
    """What ``Model.write_table`` does."""
    style = table_style(**options)
    write(lambda _: (model_grid(result, style, unadjusted),), path, InputFiles(result.given))


def _grid(models: Models, options: Mapping[str, Any]) -> Grid:
    if options.get("names") is None and isinstance(models, Mapping):
        options = {**options, "names": list(models)}
    return models_grid(_results(models), table_style(**options))


def _results(models: Any) -> list[Result]:
    if isinstance(models, Mapping):
        models = list(models.values())
    given = models if isinstance(models, list | tuple) else [models]
    if not given:
        raise OptionError("A table needs at least one model. Give a list of models from fit().")
    return [result_of(model) for model in given]
