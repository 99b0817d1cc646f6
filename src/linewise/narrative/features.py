"""What the features of a fit, such as random effects or imputation, add to the text that all models share.

Each has a subclass of ``Feature`` in ``narrative.kinds``, and may have an ``Amendment`` to the report in the module of
the same name in ``documents.kinds``. Shared code asks these, and never which features there are.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from linewise.core.advice import Notice
from linewise.core.document import Document, Grid
from linewise.formula.syntax import Node
from linewise.inference.result import Result
from linewise.inference.summary import Stats

if TYPE_CHECKING:
    from linewise.describe.effects.contrasts import Effect
    from linewise.describe.effects.covariates import Quantity
    from linewise.describe.effects.estimate import Estimate
    from linewise.narrative.interpretation.effects import Wording

T = TypeVar("T")

# The name of each feature's modules, in the order that they speak.
_MODULES = {
    "two_methods": "method_comparison",
    "bend": "bends",
    "shrinkage": "shrinkage",
    "absorbed": "fixed_effects",
    "mixed": "mixed",
    "instruments": "instruments",
    "imputation": "imputation",
    "term_search": "selection",
}


class FootCell(NamedTuple):
    """A model's cell beneath a table of several. Rows stand by ``place``, where that of n is 0."""

    place: int
    title: str
    text: str
    # The cell of a model that lacks this row.
    absent: str = ""


class OtherFit(NamedTuple):
    """Another fit's ``estimates`` by coefficient, to stand before the model's own. ``titles`` head the two."""

    titles: tuple[str, str]
    estimates: Mapping[str, "Estimate"]
    note: str


class ReferenceLine(NamedTuple):
    """A line in a panel of the fit: upright at a ``place``, with its interval, or with no place that of identity."""

    name: str
    caption: str
    place: "Estimate | None" = None


class Feature:
    """By default a feature adds nothing. Where a method stands in for the usual text, None keeps that."""

    def __init__(self, result: Result) -> None:
        self.result, self.fit = result, result.fit

    def size_clause(self) -> str:
        """What follows the number of rows."""
        return ""

    def errors_clause(self) -> str:
        """What follows the kind of standard errors."""
        return ""

    def coefficient_grid(self) -> Grid | None:
        """Stands in for the printout's table of coefficients."""
        return None

    def grids(self) -> Document:
        """The tables that follow it."""
        return ()

    def summary(self, stats: Stats) -> Iterable[str]:
        """The printout's sentences on the fit."""
        return ()

    def answer(self, wording: "Wording") -> Document | None:
        """Stands in for what an explanation says of all the predictors."""
        return None

    def effect(self, wording: "Wording", effect: "Effect") -> Document | None:
        """Stands in for what it says of one."""
        return None

    def comparing(self, adjusted_for: list[str]) -> str | None:
        """Stands in for "after adjusting for" these."""
        return None

    def intercept(self) -> str | None:
        """Stands in for what is said of the intercept."""
        return None

    def goodness(self, stats: Stats) -> Iterable[str]:
        """An explanation's sentences on the fit."""
        return ()

    def caveats(self) -> Iterable[str]:
        """What a reader must know to take the explanation rightly."""
        return ()

    def allowance(self) -> str | None:
        """Stands in for what the intervals allow for."""
        return None

    def causation(self) -> str | None:
        """Stands in for "These are associations"."""
        return None

    def symbols(self) -> tuple[list[str], str]:
        """What a lesson's equations add, and the sentence that explains it."""
        return [], ""

    def estimation(self) -> Document:
        """What a lesson adds on how the coefficients were found."""
        return ()

    def methods(self) -> Iterable[str]:
        """For a methods paragraph, after the rows and before the errors."""
        return ()

    def table_rows(self, with_limits: bool) -> Mapping[str, str]:
        """The estimates that follow the coefficients in a paper's table, by label."""
        return {}

    def other_fit(self) -> OtherFit | None:
        """Stands in for a table's unadjusted estimates."""
        return None

    def table_foot(self) -> Iterable[FootCell]:
        """Its cells beneath a table of several models."""
        return ()

    def table_note(self) -> Iterable[str]:
        """What a table's reader needs."""
        return ()

    def figure_note(self) -> Iterable[str]:
        """For the caption of the fit's figure."""
        return ()

    def reference_lines(self, along: Node) -> Iterable[ReferenceLine]:
        """For the panel of the fit along this predictor."""
        return ()

    def residual_note(self) -> Iterable[str]:
        """What the residuals of such a fit show that is no fault."""
        return ()

    def drawn(self, quantities: list["Quantity"]) -> list["Quantity"]:
        """Those of these predictors that figures show by default, in their order."""
        return quantities

    def effect_labels(self) -> Iterable[tuple[tuple[str, str], str]]:
        """The label of each ``group`` and ``term`` in the table of the groups' effects."""
        return ()

    def validation_note(self) -> Iterable[str]:
        """What a reader of the errors out of sample needs."""
        return ()

    def prediction_note(self) -> Iterable[str]:
        """What a reader of predictions needs."""
        return ()

    def new_row_notices(self, columns: set[str]) -> Iterable[Notice]:
        """What is assumed of new rows that have these columns."""
        return ()


def subclasses_for(result: Result, base: type[T], package: str) -> list[type[T]]:
    """The subclasses of ``base`` in a package's modules for this result's features. No other module is loaded."""
    present = result.features
    names = (f"{package}.{module}" for feature, module in _MODULES.items() if feature in present)
    modules = [import_module(name).__name__ for name in names if find_spec(name)]
    return [subclass for module in modules for subclass in base.__subclasses__() if subclass.__module__ == module]


def features_of(result: Result) -> list[Feature]:
    """Those that the result has."""
    return [feature(result) for feature in subclasses_for(result, Feature, "linewise.narrative.kinds")]


def said(result: Result, part: Callable[[Feature], Iterable[T]]) -> Iterator[T]:
    """What all its features say for one part of the text."""
    return (text for feature in features_of(result) for text in part(feature))


def said_instead(result: Result, part: Callable[[Feature], T | None]) -> T | None:
    """What the first feature that stands in for a part of the text says."""
    return next((text for text in map(part, features_of(result)) if text is not None), None)


def size_clause(result: Result) -> str:
    """What follows the number of rows."""
    return "".join(feature.size_clause() for feature in features_of(result))
