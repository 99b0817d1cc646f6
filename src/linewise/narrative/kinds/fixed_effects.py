"""What is said of absorbed effects."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from linewise.core.document import Code, Document, Paragraph
from linewise.core.numbers import correlation, percent
from linewise.core.words import counted, listed
from linewise.estimators.absorbed.units import unit_factor
from linewise.estimators.fit import Fit
from linewise.formula.syntax import label
from linewise.inference.summary import Stats
from linewise.narrative.features import Feature, FootCell
from linewise.narrative.phrases.grammar import capitalised
from linewise.narrative.phrases.names import Names

# A printout needs none of what an explanation loads.
if TYPE_CHECKING:
    from linewise.describe.effects.contrasts import Effect
    from linewise.narrative.interpretation.effects import Wording


class FixedEffects(Feature):
    """Effects of groups that were taken out of the rows before the fit."""

    def summary(self, stats: Stats) -> Iterator[str]:
        yield from self.goodness(stats)
        yield from self.table_note()

    def effect(self, wording: "Wording", effect: "Effect") -> Document | None:
        fit, quantity = self.fit, effect.quantity
        assert fit.absorbed is not None
        name = wording.names.of(quantity.node).text
        gone = [variable for variable in map(label, quantity.variables) if variable in fit.absorbed.variables]
        if len(gone) == len(quantity.variables):
            subject = f"{name} on its own" if quantity.partners else name
            reason = f"it varies only with {listed(factor_names(fit))}, whose effects absorb it"
            return (Paragraph(f"{wording.interaction(effect)} There is no estimate for {subject}: {reason}.".lstrip()),)
        if gone and effect.contrasts and not effect.determined:
            text = (
                f"The fixed effects absorb {listed(gone)}, so no difference by {name} can be given. The table's other "
                f"terms in {name} describe only how its curve bends."
            )
            return (Paragraph(f"{wording.interaction(effect)} {text}".lstrip()),)
        return None

    def comparing(self, adjusted_for: list[str]) -> str:
        fit = self.fit
        others, unit = factor_names(fit), unit_factor(fit.design, fit.spec)
        name, is_crossed = others.pop(unit), len(fit.design.formula.absorbed[unit]) > 1
        clause = f"comparing rows of the same {name}" if is_crossed else f"comparing each {name} with itself"
        # A predictor may be an absorbed factor too, under a label that differs in its first letter.
        adjusted = list(
            {
                other.casefold(): other for other in [*others, *adjusted_for] if other.casefold() != name.casefold()
            }.values()
        )
        return f"{clause} and adjusting for {listed(adjusted)}" if adjusted else clause

    def intercept(self) -> str:
        fit = self.fit
        names = factor_names(fit)
        unit = names[unit_factor(fit.design, fit.spec)]
        return (
            f"Each {' and each '.join(names)} has a level of its own (a fixed effect), so there is no one intercept. "
            f"What shifts all rows of one {unit} alike cannot bias these results. What changes along with the "
            "predictors, or alters the outcome's trend, still can."
        )

    def goodness(self, stats: Stats) -> Iterator[str]:
        if stats.within_r_squared is not None and stats.df_model:
            yield (
                f"Of the variation that the effects of {listed(factor_names(self.fit))} leave, the predictors account "
                f"for {percent(stats.within_r_squared)} (within R² = {correlation(stats.within_r_squared, 3)})."
            )

    def symbols(self) -> tuple[list[str], str]:
        meaning = " Each α is the level of the row's own group, and both models have them."
        return [f"α({name})" for name in factor_names(self.fit)], meaning

    def estimation(self) -> Document:
        fit, names = self.fit, factor_names(self.fit)
        weighted = "weighted " if fit.spec.weights else ""
        how = f"Before that, from every variable subtract its {weighted}mean in the row's {names[0]}."
        if len(names) > 1:
            regression = f"{weighted}regression on indicators of {listed(names)}"
            how = f"Before that, keep the residuals of each variable's {regression}."
        if fit.deviance is not None:
            how = "Each step of the fit is a weighted regression, from whose columns the groups' effects are taken out."
        effects = fit.absorbed_parameters + 1
        costs = {"effects": effects, "slopes": fit.parameters - effects}
        if fit.idle_df and fit.has_dispersion:
            costs["df within levels with no events"] = fit.idle_df
        working = " − ".join(f"{count:,}" for count in (fit.n, *costs.values()))
        return (
            Paragraph(
                f"{how} The slopes among what is left are those of a model with an indicator for each group (the "
                "Frisch-Waugh-Lovell theorem). Each effect that is not redundant costs a degree of freedom:"
            ),
            Code(f"df = n − {' − '.join(costs)} = {working} = {fit.df_residual:,}"),
        )

    def methods(self) -> Iterator[str]:
        fit = self.fit
        assert fit.absorbed is not None
        names, (singletons, without_counts) = factor_names(fit), fit.absorbed.left_out
        counts = (f"{name} ({counted(count, 'level')})" for name, count in zip(names, fit.absorbed.counts, strict=True))
        yield f"We absorbed fixed effects for {listed(counts)}."
        if without_counts:
            outcome = Names(fit).of(fit.design.formula.outcome).text
            yield f"We left out {counted(without_counts, 'row')} of groups in which {outcome} was always 0."
        if singletons:
            yield f"We left out {counted(singletons, 'row')} that had no other of the same {listed(names, 'or')}."

    def figure_note(self) -> Iterator[str]:
        yield (
            f"The effects of {listed(factor_names(self.fit))} are taken out of the outcome, and out of each numeric "
            "predictor that has a straight line; their means are kept."
        )

    def validation_note(self) -> Iterator[str]:
        yield "A group's effect comes from its other rows, so this is the error for new rows of known groups."

    def table_foot(self) -> Iterator[FootCell]:
        return (FootCell(-4, f"{capitalised(name)} fixed effects", "Yes", "No") for name in factor_names(self.fit))

    def table_note(self) -> Iterator[str]:
        fit = self.fit
        assert fit.absorbed is not None
        counts = (f"{name} ({count:,})" for name, count in zip(factor_names(fit), fit.absorbed.counts, strict=True))
        yield f"Fixed effects are absorbed for {listed(counts)}."

    def prediction_note(self) -> Iterator[str]:
        yield "An interval is left out where the uncertainty of the row's own fixed effects is unknown."


def factor_names(fit: Fit) -> list[str]:
    """Each absorbed factor under its columns' labels: ``Firm``, ``region × year``."""
    labels = fit.spec.labels
    return [" × ".join(labels.get(name, name) for name in grouping) for grouping in fit.design.formula.absorbed]
