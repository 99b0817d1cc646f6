"""Documents for tests of constraints, validation and comparisons."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from linewise.core.advice import Dialect
from linewise.core.document import Bullets, Document, Grid, Heading, Paragraph
from linewise.core.numbers import UNDEFINED, correlation, exact, number, to_precision
from linewise.core.tables import records
from linewise.core.words import counted, listed
from linewise.documents.sections.printout import errors_phrase, notes
from linewise.documents.sections.tables import cell_text, coefficient_grid, plain_grid
from linewise.formula.syntax import Name
from linewise.inference.estimates import JointTest
from linewise.inference.hypotheses.comparison import Compared
from linewise.inference.hypotheses.constraints import ConstraintTests
from linewise.inference.resampling.validation import Validated
from linewise.inference.result import Result
from linewise.inference.summary import Stats
from linewise.narrative.phrases.labels import variable_label
from linewise.narrative.phrases.names import Names, changes_in
from linewise.narrative.phrases.statistics import joint_clause


def constraints_document(result: Result, tests: ConstraintTests) -> Document:
    """Each constraint's estimate and test, and their joint test."""
    labels = [f"{row['constraint']} {tests.side or '='} {exact(row['null_value'])}" for row in records(tests.table)]
    statistic = "z" if result.covariance.df == math.inf else "t"
    grid = coefficient_grid({**tests.table, "hypothesis": labels}, result.fit.spec.level, statistic, "hypothesis")
    items = [
        "Each estimate and interval is of the left side.",
        f"Standard errors are {errors_phrase(result)}.",
    ]
    if tests.side:
        grid = _with_one_limit(grid, tests)
        items.insert(0, f"The test and the interval are one-sided: a small p-value is evidence that {labels[0]}.")
    if len(labels) > 1:
        undefined = math.isnan(tests.joint.f)
        items.insert(
            0,
            "These errors allow no joint test of so many."
            if undefined
            else f"All together: {joint_clause(tests.joint)}.",
        )
    return grid, Bullets(tuple(items))


def _with_one_limit(grid: Grid, tests: ConstraintTests) -> Grid:
    """A one-sided interval has no second limit to set in brackets."""
    (row,) = records(tests.table)
    words, limit = ("at least", row["ci_low"]) if tests.side == ">" else ("at most", row["ci_high"])
    if limit is None:
        return grid
    return replace(grid, rows=((*grid.rows[0][:-1], f"{words} {to_precision(limit, row['std_error'], 4)}"),))


def validation_document(result: Result, validated: Validated) -> Document:
    """Out-of-sample scores beside the in-sample ones and the null model's."""
    fit = result.fit
    rows = []
    for name, title in fit.estimator.measures.items():
        out, own, null = (
            getattr(scores, name) for scores in (validated.out_of_sample, validated.in_sample, validated.null)
        )
        # A model with no predictors ranks rows only by the accident of their fold.
        show: Callable[[float | None], str] = partial(correlation, places=3) if name in ("r_squared", "auc") else number
        rows.append((title, show(out), show(own), UNDEFINED if name == "auc" else show(null)))
    items = [
        f"Tested on {counted(validated.count, 'observation' if fit.predictor.counted else 'row')}: {validated.method}."
    ]
    if validated.skipped:
        items.append(
            f"{counted(validated.skipped, 'row')} could not be predicted and "
            f"{'was' if validated.skipped == 1 else 'were'} skipped, as where a level is new or a value missing."
        )
    if "rmse" in fit.estimator.measures:
        outcome = Name(validated.units) if validated.units else fit.design.formula.outcome
        units = changes_in(fit, variable_label(Names(fit), outcome), "changes in")
        items.append(
            f"RMSE is the root of the {'weighted ' * bool(fit.spec.weights)}mean squared error, and MAE the "
            f"mean size of an error, in the units of {units}."
        )
    if "check_loss" in fit.estimator.measures:
        items.append(
            f"The check loss is what the fit minimises, as a mean over the rows. Lower is better, and the true "
            f"{fit.vocabulary.centre} has the lowest."
        )
    if fit.random is not None:
        items.append("In sample, each row has its own groups' effects. A group that was not fitted has none.")
    if fit.absorbed is not None:
        items.append("A group's effect comes from its other rows, so this is the error for new rows of known groups.")
    baseline = "No predictors" if fit.absorbed is None else "Effects alone"
    grid = Grid(("Measure", "Out of sample", "In sample", f"{baseline}, out of sample"), tuple(rows))
    if validated.calibration is None:
        return grid, Bullets(tuple(items))
    items.append(
        "Lower is better for log loss and the Brier score. AUC is 0.5 for guessing, and 1 for a perfect ranking."
    )
    return (
        grid,
        Bullets(tuple(items)),
        plain_grid(validated.calibration, "Calibration: predicted and observed shares of events, out of sample"),
    )


def stats_document(stats: Stats) -> Document:
    """A model's statistics under the names of their attributes."""
    values = {name: value for name, value in vars(stats).items() if value is not None}
    return (Grid(("Statistic", "Value"), tuple((name, cell_text(name, values)) for name in values)),)


def comparison_document(compared: Compared, dialect: Dialect) -> Document:
    """A row per model, and its test against the model before it."""
    table = compared.table
    numbers = [str(at + 1) for at in range(len(compared.results))]
    measures = {
        name: table[name] for name in ("n", "r_squared", "adj_r_squared", "sigma", "deviance", "aic", "bic", "loo_rmse")
    }
    document: Document = (
        Bullets(tuple(f"Model {at}: {formula}" for at, formula in zip(numbers, table["model"], strict=True))),
        plain_grid({"model": numbers, **measures}),
    )
    scored = {"aic": "AIC", "bic": "BIC", "loo_rmse": "the leave-one-out error"}
    if shown := [title for name, title in scored.items() if any(row[name] is not None for row in records(table))]:
        document += (Paragraph(f"Lower is better for {listed(shown)}."),)
    tested = [at for at, row in enumerate(records(table)) if row["df"] is not None]
    if tested:
        tests = {name: [table[name][at] for at in tested] for name in ("df", "f", "f_p", "lr", "lr_p")}
        grid = plain_grid({"models": [f"{at} and {at + 1}" for at in tested], **tests})
        document += (Heading("Does the larger model fit better than chance would make it?", 4), grid)
    return document + notes(compared.notices, dialect)


def lack_of_fit_sentence(test: JointTest) -> str:
    """The lack-of-fit test in words."""
    verdict = (
        "The standards depart from the curve by more than their replicates differ"
        if test.p_value < 0.05
        else "There is no clear sign that the standards depart from the curve"
    )
    return f"{verdict} (lack of fit: {joint_clause(test)})."
