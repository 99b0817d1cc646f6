"""What each kind of model adds to the report's outline, and what it lacks of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from linewise.core.document import Element, Paragraph
from linewise.documents.laboratory.agreement import compared_along
from linewise.documents.laboratory.bends import bend_grid
from linewise.documents.sections.appendix import captioned
from linewise.documents.sections.imputation import imputation_document
from linewise.documents.sections.instruments import first_stage_document
from linewise.documents.sections.term_search import search_document
from linewise.inference.resampling.stability import stability
from linewise.narrative.kinds.method_comparison import is_comparison, method_names
from linewise.plots.agreement import agreement_sheet
from linewise.plots.mixed import group_sheets
from linewise.plots.panels import Sheet
from linewise.plots.shrinkage import path_sheet
from linewise.plots.subject import Subject

# A figure is not drawn yet, and has a name for its files.
Part = Element | tuple[str, Sheet]


class Section(NamedTuple):
    """``parts`` is called when the section is written, and one that gives none is left out."""

    title: str
    parts: Callable[[], Iterable[Part]]


@dataclass(frozen=True)
class Amendment:
    """How a report departs from the usual one, whose sections go by their keys in ``Report``.

    Attributes
    ----------
    title, figure : stand in for the usual title, and for the answer's figure
    after : its own sections, each by the section that it follows
    """

    title: str = ""
    figure: Callable[[], Part] | None = None
    after: Mapping[str, Section] = field(default_factory=dict)
    lacks: tuple[str, ...] = ()


def _two_methods(subject: Subject) -> Amendment:
    def agreement() -> Iterator[Part]:
        if subject.result.fit.dataset is None:
            return
        compared = compared_along(subject.result)
        if compared.found.percent:
            yield Paragraph("In units the differences change with the level, so they are given in percent.")
        yield from compared.agreement("page")
        yield "differences", agreement_sheet(compared.found, compared.new, compared.old)

    if not is_comparison(subject.result):
        return Amendment()
    new, old = method_names(subject.result)
    return Amendment(
        f"Comparison of {new.text} with {old.text}",
        after={"estimates": Section("Agreement", agreement)},
        # Tests against no relation, and the error of prediction, answer nothing that was asked here.
        lacks=("validation", "coefficients", "terms", "classical", "sensitivity"),
    )


def _bend(subject: Subject) -> Amendment:
    return Amendment(after={"estimates": Section("The bend", lambda: [bend_grid(subject.result)])})


def _shrinkage(subject: Subject) -> Amendment:
    return Amendment(figure=lambda: ("path", path_sheet(subject)))


def _absorbed(subject: Subject) -> Amendment:
    # Those tests take the residuals of one series, with one intercept.
    return Amendment(lacks=("classical",))


def _mixed(subject: Subject) -> Amendment:
    return Amendment(after={"estimates": Section("The groups", lambda: group_sheets(subject))})


def _instruments(subject: Subject) -> Amendment:
    section = Section("Instruments", lambda: captioned(subject.result, first_stage_document(subject.result)))
    # Instruments give up accuracy of prediction on purpose, so that is no measure of them.
    return Amendment(after={"checks": section}, lacks=("validation",))


def _term_search(subject: Subject) -> Amendment:
    result = subject.result
    return Amendment(after={"estimates": Section("Selection", lambda: search_document(result, stability(result.fit)))})


def _imputation(subject: Subject) -> Amendment:
    result, caption = subject.result, "The coefficients per one unit, with and without the incomplete rows"
    section = Section("Missing values", lambda: captioned(result, imputation_document(result), caption))
    # Values that were imputed from the outcome obey the model, and would flatter it in these.
    return Amendment(after={"checks": section}, lacks=("validation", "classical", "sensitivity"))


_AMENDMENTS = {
    "two_methods": _two_methods,
    "bend": _bend,
    "shrinkage": _shrinkage,
    "absorbed": _absorbed,
    "mixed": _mixed,
    "instruments": _instruments,
    "term_search": _term_search,
    "imputation": _imputation,
}


def amendments(subject: Subject) -> list[Amendment]:
    """One for each feature of the model that has any."""
    return [_AMENDMENTS[name](subject) for name in subject.result.features if name in _AMENDMENTS]
