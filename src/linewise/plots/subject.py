"""What the figures of one model share, each part computed once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from linewise.core.lazy import lazy
from linewise.describe.effects.covariates import Quantity, quantities_of
from linewise.describe.figures.conditional_plots import Conditioner
from linewise.describe.figures.shown_rows import ShownRows, shown_rows
from linewise.formula.syntax import Node
from linewise.inference.result import Result
from linewise.narrative.features import features_of
from linewise.narrative.findings.finding import Finding
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.outcome_scales import Outcome, outcome_of
from linewise.plots.marks import DENSITY_NOTE, MOST_POINTS


@dataclass(frozen=True)
class Subject:
    """``findings`` runs the checks, which only some figures need."""

    result: Result
    findings: Callable[[], Sequence[Finding]]
    notes: tuple[str, ...] = ()

    @lazy
    def names(self) -> Names:
        """Labels and units."""
        return Names(self.result.fit)

    @lazy
    def outcome(self) -> Outcome:
        """How the outcome is spoken of."""
        return outcome_of(self.result, self.names)

    @lazy
    def quantities(self) -> dict[Node, Quantity]:
        """The predictors."""
        return quantities_of(self.result, joined=True)

    @lazy
    def shown(self) -> ShownRows:
        """The rows that are drawn."""
        return shown_rows(self.result.fit.where_observed())

    @lazy
    def observed(self) -> "Subject":
        """What figures of the residuals show: where values were imputed, the complete rows' own fit."""
        observed, note = self.result.observed, "These are the complete rows, under their own fit."
        return self if observed is self.result else Subject(observed, self.findings, (note,))

    @lazy
    def conditioner(self) -> Conditioner:
        """The fit along each predictor."""
        return Conditioner(self.result, self.shown, self.quantities)

    @lazy
    def drawn(self) -> list[Quantity]:
        """The predictors that figures show by default, in their order."""
        quantities = list(self.quantities.values())
        for feature in features_of(self.result):
            quantities = feature.drawn(quantities)
        return quantities

    @property
    def size_notes(self) -> list[str]:
        """For a caption: which rows are drawn, and how where they are many."""
        notes = list(self.notes)
        if not self.result.is_observed:
            notes.append("Points are the complete rows; the fit is that of all.")
        if len(self.shown.random) > MOST_POINTS:
            notes.append(DENSITY_NOTE)
        if not self.shown.random.all():
            notes.append(f"Shading and smooth curves come from a sample of {self.shown.random.sum():,} rows.")
        return notes
