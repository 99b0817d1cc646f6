"""A lasso or ridge fit in words. They speak of predictions, and never of evidence."""

import math
from collections.abc import Callable, Iterator

from linewise.core.document import Bullets, Code, Document, Grid, Heading, Paragraph
from linewise.core.numbers import number, short
from linewise.core.words import counted, listed
from linewise.describe.effects.contrasts import effect_of
from linewise.describe.effects.covariates import Quantity
from linewise.describe.kinds.shrinkage import by_size, slopes_per_deviation
from linewise.estimators.fit import Fit
from linewise.estimators.shrinkage.record import shrinkage_of
from linewise.formula.syntax import label
from linewise.inference.summary import Stats
from linewise.narrative.features import Feature
from linewise.narrative.interpretation.effects import Wording
from linewise.narrative.phrases.grammar import capitalised
from linewise.narrative.phrases.increments import move_words

MOST_TOLD = 10
_MOST_LEVELS = 4
# A printout lists no more coefficients than this.
_MOST_ROWS = 100


class Penalty(Feature):
    """The shrinkage of a lasso or ridge."""

    def coefficient_grid(self) -> Grid:
        result = self.result
        fit, values, sizes = result.fit, result.estimates.coefficients.values, slopes_per_deviation(result)
        slopes, names = range(fit.first_slope, len(values)), fit.coefficient_names
        used = [at for at in slopes if values[at]]
        shown = sorted(sorted(used, key=lambda at: -abs(sizes[at]))[:_MOST_ROWS])
        columns: dict[str, Callable[[int], str]] = {
            "Term": lambda at: names[at],
            "Estimate": lambda at: number(values[at]),
            "Per standard deviation": lambda at: number(sizes[at]) if at in slopes else "",
        }
        if fit.link.ratio is not None:
            ratio = fit.link.ratio.capitalize()
            columns[ratio] = lambda at: number(math.exp(min(values[at], 700))) if at in slopes else ""
        notes = []
        if zeros := [names[at] for at in slopes if not values[at]]:
            notes.append(f"Shrunk to zero: {listed(zeros, most=20)}.")
        if len(shown) < len(used):
            notes.append(
                f"{counted(len(used) - len(shown), 'smaller coefficient is', 'smaller coefficients are')} not shown."
            )
        rows = tuple(tuple(cell(at) for cell in columns.values()) for at in (*range(fit.first_slope), *shown))
        return Grid(tuple(columns), rows, note=" ".join(notes))

    def summary(self, stats: Stats) -> Iterator[str]:
        return _penalty_sentences(self.fit)

    def caveats(self) -> Iterator[str]:
        fit = self.fit
        yield (
            "The coefficients are biased on purpose, to predict better. So they have no standard errors, intervals or "
            "p-values, and do not estimate each predictor's own effect."
        )
        if shrinkage_of(fit).sparse:
            yield (
                "A zero does not show that a predictor is unrelated to the outcome, nor does being kept show that it "
                "is related: of predictors that carry the same information the lasso keeps some, and another sample "
                "others."
            )
        else:
            yield "Ridge spreads a coefficient over the predictors that carry the same information."

    def answer(self, wording: Wording) -> Document:
        return _effects(wording)

    def intercept(self) -> str:
        return ""

    def goodness(self, stats: Stats) -> Iterator[str]:
        return _penalty_sentences(self.fit)

    def estimation(self) -> Document:
        fit = self.fit
        misfit = "Σ(y − ŷ)² / 2n" if fit.outcome == "numeric" else "−log-likelihood / n"
        cost = "λ Σ s|b|" if shrinkage_of(fit).sparse else "λ Σ (sb)² / 2"
        weighted = " Sums and n are weighted." if fit.design.weights else ""
        return (
            Paragraph("They make this as small as it can be:"),
            Code(f"{misfit} + {cost}"),
            Paragraph(
                "Here b is a coefficient other than the intercept, and s the standard deviation of its column, so the "
                f"columns' units do not matter.{weighted} With λ = 0 this is the ordinary fit. A larger λ pulls the "
                "coefficients towards zero, which adds bias and removes variance."
            ),
            Heading("How a penalty is chosen", 3),
            Paragraph(
                "Cross-validation splits the rows into folds. Each fold is predicted from a fit to the others, at many "
                f"values of λ, and the value with the least error wins. Here {penalty_clause(fit)}."
            ),
        )

    def methods(self) -> Iterator[str]:
        fit = self.fit
        yield "Each column was scaled to unit variance for the penalty; coefficients are reported in the data's units."
        yield f"The penalty was {penalty_clause(fit)}."
        if (tuning := shrinkage_of(fit).tuning) is not None:
            loss = "mean squared error" if fit.outcome == "numeric" else "log loss"
            yield f"It had the least held-out {loss} of {len(tuning.penalties)} values (seed {fit.spec.seed})."
        yield "Shrunken coefficients are biased, so we report no standard errors, intervals or p-values."

    def residual_note(self) -> Iterator[str]:
        yield "Shrinkage makes the residuals rise with the fitted value, which is no fault."

    def drawn(self, quantities: list[Quantity]) -> list[Quantity]:
        return by_size(self.result, quantities) or quantities

    def table_note(self) -> Iterator[str]:
        yield f"The penalty is {penalty_clause(self.fit)}."


def penalty_clause(fit: Fit) -> str:
    """``λ = 0.42, chosen by cross-validation (10 folds)``."""
    penalty, tuning = shrinkage_of(fit).penalty, shrinkage_of(fit).tuning
    if tuning is None:
        return f"λ = {short(penalty, 6)}, as given"
    return f"λ = {number(penalty)}, chosen by cross-validation ({tuning.description})"


def _penalty_sentences(fit: Fit) -> Iterator[str]:
    """The penalty, what it leaves of the coefficients, and how well it predicted."""
    shrinkage, slopes = shrinkage_of(fit), len(fit.coefficient_names) - fit.first_slope
    yield f"The penalty is {penalty_clause(fit)}."
    of_slopes = counted(slopes, "coefficient")
    if shrinkage.sparse:
        kept = round(shrinkage.effective_df)
        shrunk = {0: "them all to exactly zero", slopes: "them towards zero"}.get(kept, "the others to exactly zero")
        yield f"It keeps {kept:,} of {of_slopes}, and shrinks {shrunk}."
    else:
        yield f"It shrinks {of_slopes} to {number(shrinkage.effective_df, 3)} effective degrees of freedom."
    if (tuning := shrinkage.tuning) is None:
        return
    least, most = tuning.losses[tuning.best], tuning.losses[0]
    measure = f"log loss was {number(least)}, against {number(most)}"
    if fit.outcome == "numeric":
        measure = f"RMSE of {label(fit.design.formula.outcome)} was {number(math.sqrt(least))}, "
        measure += f"against {number(math.sqrt(most))}"
    yield (
        f"On the rows held out, the {measure} at the largest penalty. As the best of many, that is a little hopeful: "
        "validation repeats the tuning inside each fold."
    )


def _effects(wording: Wording) -> Document:
    """What the predictions do along the predictors that weigh most, and along any that the user gave a step."""
    used = by_size(wording.result, wording.quantities.values())
    if not used:
        return (Paragraph("Every coefficient is shrunk to zero, so the model's predictions use no predictor."),)
    told = [quantity for at, quantity in enumerate(used) if at < MOST_TOLD or quantity.node in wording.steps]
    lead = "In the model's predictions"
    if len(wording.quantities) > 1:
        lead += ", with the other predictors held, and from the largest coefficient per standard deviation down"
    document: Document = (Paragraph(f"{lead}:"), Bullets(tuple(_effect(wording, q) for q in told)))
    rest = []
    if len(told) < len(used):
        rest.append(f"The table has {counted(len(used) - len(told), 'more predictor')}.")
    kept = {quantity.node for quantity in used}
    if dropped := [wording.names.of(node).text for node in wording.quantities if node not in kept]:
        rest.append(f"The predictions do not use {listed(dropped, 'or')}.")
    return (*document, Paragraph(" ".join(rest))) if rest else document


def _effect(wording: Wording, quantity: Quantity) -> str:
    outcome, names = wording.outcome, wording.names
    name = names.of(quantity.node).text
    if quantity.partners or quantity.shape == "curve":
        shape = "an interaction" if quantity.partners else "a curve"
        return f"The predictions depend on {name} through {shape}, whose terms are in the table."
    effect = effect_of(wording.result, quantity, wording.quantities, wording.steps)
    contrasts = [contrast for contrast in effect.contrasts if contrast.value.estimate]
    if len(effect.contrasts) == len(contrasts) == 1:
        move = move_words(names, quantity, effect.move, contrasts[0].start, contrasts[0].end, differenced=False)
        return f"{capitalised(move.lead)}, {outcome.predicate} {outcome.difference(contrasts[0].value)}."
    if quantity.shape != "factor" or not 0 < len(contrasts) <= _MOST_LEVELS:
        return f"The predictions differ by {name}, whose coefficients are in the table."
    levels = listed(outcome.difference(c.value, f"for {names.level(quantity, c.end)}") for c in contrasts)
    baseline = names.level(quantity, 0)
    others = "" if len(contrasts) == len(effect.contrasts) else f" Its other levels are predicted as {baseline} is."
    return f"By {name}, and compared with {baseline}, {outcome.predicate} {levels}.{others}"
