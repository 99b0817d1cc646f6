"""What is said of absorbed effects."""

from collections.abc import Iterator

from linewise.core.document import Code, Document, Heading, Paragraph
from linewise.core.numbers import correlation, percent
from linewise.core.words import counted, listed
from linewise.describe.effects.covariates import Quantity
from linewise.estimators.absorbed.units import unit_factor
from linewise.estimators.fit import Fit
from linewise.formula.syntax import label
from linewise.inference.summary import Stats, summarise
from linewise.narrative.features import Feature, FootCell
from linewise.narrative.phrases.grammar import capitalised
from linewise.narrative.phrases.names import Names
from linewise.narrative.textbook.hypothesis_tests import coefficient_tests, whole_model_tests


class FixedEffects(Feature):
    """Absorbed effects."""

    def summary(self, stats: Stats) -> Iterator[str]:
        yield from self.goodness(stats)
        yield from self.table_note()

    def comparing(self, adjusted_for: list[str]) -> str:
        fit = self.fit
        others, unit = factor_names(fit), unit_factor(fit.design, fit.spec)
        name, is_crossed = others.pop(unit), len(fit.design.formula.absorbed[unit]) > 1
        clause = f"comparing rows of the same {name}" if is_crossed else f"comparing each {name} with itself"
        return f"{clause} and adjusting for {listed([*others, *adjusted_for])}" if others or adjusted_for else clause

    def intercept(self) -> str:
        fit = self.fit
        names = factor_names(fit)
        unit = names[unit_factor(fit.design, fit.spec)]
        return (
            f"Each {' and each '.join(names)} has a level of its own (a fixed effect), so there is no one intercept. "
            f"What is the same in all rows of one {unit} cannot bias these results. What changes along with the "
            "predictors still can."
        )

    def goodness(self, stats: Stats) -> Iterator[str]:
        if stats.within_r_squared is not None and stats.df_model:
            yield (
                f"Of the variation that the effects of {listed(factor_names(self.fit))} leave, the predictors account "
                f"for {percent(stats.within_r_squared)} (within R² = {correlation(stats.within_r_squared, 3)})."
            )

    def lesson(self) -> Document:
        result = self.result
        fit, stats = result.fit, summarise(result)
        names, outcome = factor_names(fit), label(fit.design.formula.outcome)
        how = f"From {outcome} and from each predictor, subtract its mean in the row's {names[0]}."
        if len(names) > 1:
            how = f"Regress {outcome} and each predictor on indicators of {listed(names)}, and keep the residuals."
        if fit.deviance is not None:
            how = "Each step of the fit is a weighted regression, from whose columns the groups' effects are taken out."
        return (
            Heading("How the coefficients were found", 3),
            Paragraph(
                f"The null model has an effect for each {' and each '.join(names)}, and no more. The full model "
                f"adds the predictors. {how} The slopes among what is left are those of a model with an indicator for "
                "each group (the Frisch-Waugh-Lovell theorem). Each effect that is not redundant costs a degree of "
                "freedom:"
            ),
            Code(
                f"df = n − effects − slopes = {fit.n:,} − {fit.absorbed_parameters + 1:,} − {stats.df_model:,} = "
                f"{stats.df_residual:,}"
            ),
            *whole_model_tests(result, stats),
            *(coefficient_tests(result) if stats.df_model else ()),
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


def is_absorbed(fit: Fit, quantity: Quantity) -> bool:
    """Whether a quantity varies only with the groups, so that at most its interactions have estimates."""
    return fit.absorbed is not None and {*map(label, quantity.variables)} <= {*fit.absorbed.variables}


def absorbed_sentence(fit: Fit, quantity: Quantity, name: str) -> str:
    """Why such a quantity has no estimate."""
    subject = f"{name} on its own" if quantity.partners else name
    return (
        f"There is no estimate for {subject}: it varies only with {listed(factor_names(fit))}, whose effects absorb it."
    )
