"""What the model says, and whether it can be trusted."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from linewise.core.advice import Notice
from linewise.core.document import Callout, Code, Heading, Paragraph
from linewise.documents.amendment import amendments
from linewise.documents.sections.printout import summary
from linewise.narrative.printout import model_name
from linewise.plots.catalogue import OF_THE_FIT, OF_THE_RESIDUALS, sheet_of
from linewise.plots.fitted import fit_sheet
from linewise.web.analysis import Analysis
from linewise.web.blocks import Block, titled_grid, with_term_labels
from linewise.web.equation import equation_in_words
from linewise.web.sections.settings import Settings

# The options that a tick sets, each with its title and its default.
_LAYERS = {
    "band": ("Interval", True),
    "limits": ("Prediction limits", True),
    "lowess": ("Smooth curve", False),
    "equation": ("Equation", False),
    "numbers": ("Numbers", True),
}
_MOST_ROWS = 15


def explanation(analysis: Analysis, _: Settings) -> Iterator[Block]:
    """The model in sentences. The verdict above the tabs has the problems and the questions."""
    # The explanation needs the checks, which another request may be running already.
    analysis.workspace.findings(analysis.model)
    explained = analysis.model.explain(per=analysis.steps)
    yield from (
        e for e in explained.answer("page") if not (isinstance(e, Callout) and e.tone in ("problem", "unknown"))
    )
    if explained.ways:
        yield Notice("", explained.ways)


def coefficients(analysis: Analysis, _: Settings) -> Iterator[Block]:
    """The equation, the table and the fit, and what was dropped or assumed."""
    result = analysis.result
    yield Heading(model_name(result), 3)
    for element in summary(result, "page")[1:]:
        if isinstance(element, Code):
            yield from equation_in_words(element, result)
        else:
            yield with_term_labels(element, result)
    if result.notices:
        yield Heading("Notes", 3)
        yield from result.notices


def report_section(title: str, analysis: Analysis, _: Settings) -> Iterator[Block]:
    """The section of this title that the model's kind adds to the report, where it is text and tables."""
    sections = (section for own in amendments(analysis.subject) for section in own.sections().values())
    for element in next(section for section in sections if section.title == title).parts():
        assert not isinstance(element, tuple)
        yield with_term_labels(element, analysis.result)


def lesson(analysis: Analysis, _: Settings) -> Iterator[Block]:
    """The textbook's working."""
    yield from analysis.model.explain(teach=True).lesson()


def figure(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """A figure of the fit."""
    fit = analysis.result.fit
    kind = settings.choice("kind", "Show", {name: own.title for name, own in OF_THE_FIT.items() if own.suits(fit)})
    taken = OF_THE_FIT[kind].options
    drawable = {"band": fit.has_errors, "limits": fit.scatter is not None}
    layers = [name for name in taken if name in _LAYERS and drawable.get(name, True)]
    options: dict[str, Any] = {name: settings.flag(name, *_LAYERS[name]) for name in layers}
    if "per" in taken:
        options["per"] = analysis.steps
    if kind == "fit":
        yield fit_sheet(analysis.subject, captioned=True, **options)
    else:
        yield sheet_of(analysis.subject, kind, **options)


def findings(analysis: Analysis, _: Settings) -> Iterator[Block]:
    """Each assumption's verdict."""
    yield from analysis.findings


def residual_figure(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """A figure of the residuals."""
    titles = {name: own.title for name, own in OF_THE_RESIDUALS.items()}
    yield sheet_of(analysis.subject, settings.choice("kind", "Show", titles))


def influence(analysis: Analysis, _: Settings) -> Iterator[Block]:
    """The rows that move the fit most."""
    shown = analysis.subject.shown
    measures = shown.measures
    if np.isnan(measures["cooks_d"]).all():
        scores = np.abs(measures["standardized"])
        caption = "The rows furthest from the fit, which need not be those that move it most"
    else:
        scores, caption = measures["cooks_d"], "The rows with the largest Cook's distances"
    top = np.argsort(-np.nan_to_num(scores), kind="stable")[:_MOST_ROWS]
    table: dict[str, Any] = {"row": shown.numbers[top], **{name: values[top] for name, values in measures.items()}}
    yield titled_grid(table, analysis.spec.level, caption)
    yield Paragraph("To leave a row out, untick it under Data, or click its point in a figure.")


def classical_tests(analysis: Analysis, _: Settings) -> Iterator[Block]:
    """The tests that textbooks ask for."""
    yield from analysis.model.check().tests_document("page")[1:]


def sensitivity(analysis: Analysis, _: Settings) -> Iterator[Block]:
    """The estimates under other errors and fits."""
    for element in analysis.model.check().sensitivity.document("page")[1:]:
        yield with_term_labels(element, analysis.result)


def validation(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """The error on rows that were not fitted."""
    folds = settings.choice("folds", "Split", {None: "Automatic", 5: "5 folds", 10: "10 folds"})
    yield from analysis.model.validate(folds).document("page")
