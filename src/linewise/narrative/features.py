"""What the features of a fit, such as random effects or imputation, add to the text that all models share.

Each feature has a subclass beside its own sentences. The shared text asks these, and never which features there are.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from linewise.core.document import Document, Grid
from linewise.formula.syntax import Node
from linewise.inference.result import Result
from linewise.inference.summary import Stats

if TYPE_CHECKING:
    from linewise.describe.effects.covariates import Quantity
    from linewise.narrative.interpretation.effects import Wording
    from linewise.narrative.interpretation.explanation import Explained

# Each subclass, and whether a result has its feature, in the order that they speak. Only those present are loaded.
_FEATURES: dict[str, Callable[[Result], object]] = {
    "method_comparison.MethodComparison": lambda result: result.fit.estimator.compares_methods,
    "bends.Bend": lambda result: result.fit.estimator.structure == "bent",
    "shrinkage.Penalty": lambda result: result.fit.shrinkage,
    "fixed_effects.FixedEffects": lambda result: result.fit.absorbed,
    "mixed.RandomTerms": lambda result: result.fit.random,
    "instruments.Instruments": lambda result: result.first_stage,
    "imputation.Imputations": lambda result: result.imputed,
    "selection.ChosenTerms": lambda result: result.fit.search,
}


class FootCell(NamedTuple):
    """A model's cell beneath a table of several. Rows stand by ``place``, where that of n is 0."""

    place: int
    title: str
    text: str
    # The cell of a model that lacks this row.
    absent: str = ""


class Feature:
    """By default a feature adds nothing. Where a method stands in for the usual text, an empty answer keeps that."""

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

    def effect(self, wording: "Wording", quantity: "Quantity", per: float | None) -> Document:
        """Stands in for what an explanation says of one predictor."""
        return ()

    def comparing(self, adjusted_for: list[str]) -> str:
        """Stands in for "after adjusting for" these."""
        return ""

    def intercept(self) -> str:
        """Stands in for what is said of the intercept."""
        return ""

    def goodness(self, stats: Stats) -> Iterable[str]:
        """An explanation's sentences on the fit."""
        return ()

    def caveats(self) -> Iterable[str]:
        """What a reader must know to take the explanation rightly."""
        return ()

    def allowance(self) -> Iterable[str]:
        """Stands in for what the intervals allow for."""
        return ()

    def causation(self) -> Iterable[str]:
        """Stands in for "These are associations"."""
        return ()

    def explained(
        self, wording: "Wording", steps: Mapping[Node, float], usual: Callable[[], "Explained"]
    ) -> "Explained":
        """The whole explanation, where more must change than those parts."""
        return usual()

    def lesson(self) -> Document:
        """Stands in for the textbook's working."""
        return ()

    def symbols(self) -> tuple[list[str], str]:
        """What the working's equations add, and the sentence that explains it."""
        return [], ""

    def methods(self) -> Iterable[str]:
        """For a methods paragraph, after the rows and before the errors."""
        return ()

    def table_rows(self, with_limits: bool) -> Mapping[str, str]:
        """The estimates that follow the coefficients in a paper's table, by label."""
        return {}

    def table_foot(self) -> Iterable[FootCell]:
        """Its cells beneath a table of several models."""
        return ()

    def table_note(self) -> Iterable[str]:
        """What a table's reader needs."""
        return ()

    def figure_note(self) -> Iterable[str]:
        """For the caption of the fit's figure."""
        return ()

    def drawn(self, quantities: list["Quantity"]) -> list["Quantity"]:
        """Those of these predictors that figures show by default, in their order."""
        return quantities

    def validation_note(self) -> Iterable[str]:
        """What a reader of the errors out of sample needs."""
        return ()

    def prediction_note(self) -> Iterable[str]:
        """What a reader of predictions needs."""
        return ()


def features_of(result: Result) -> list[Feature]:
    """Those that the result has."""
    homes = (home.rpartition(".") for home, is_present in _FEATURES.items() if is_present(result))
    return [getattr(import_module(f"linewise.narrative.kinds.{module}"), name)(result) for module, _, name in homes]


def said(result: Result, part: Callable[[Feature], Iterable[str]]) -> Iterator[str]:
    """What all its features say for one part of the text."""
    return (text for feature in features_of(result) for text in part(feature))


def size_clause(result: Result) -> str:
    """What follows the number of rows."""
    return "".join(feature.size_clause() for feature in features_of(result))
