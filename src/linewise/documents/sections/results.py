"""Documents for tests of constraints, validation and comparisons."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from linewise.core.advice import Dialect
from linewise.core.document import Bullets, Document, Grid, Heading, Paragraph
from linewise.core.numbers import UNDEFINED, correlation, exact, number, to_precision
from linewise.core.tables import records
from linewise.core.words import listed
from linewise.documents.sections.printout import notes
from linewise.documents.sections.tables import cell_text, coefficient_grid, plain_grid
from linewise.inference.estimates import JointTest
from linewise.inference.hypotheses.comparison import Compared
from linewise.inference.hypotheses.constraints import ConstraintTests
from linewise.inference.resampling.validation import Validated
from linewise.inference.result import Result
from linewise.inference.summary import Stats
from linewise.narrative.phrases.statistics import joint_clause
from linewise.narrative.printout import errors_sentence, null_model_name, statistic_name
from linewise.narrative.table_notes import by_model, r_squared_note, validation_sentences


def constraints_document(result: Result, tests: ConstraintTests) -> Document:
    """Each constraint's estimate and test, and their joint test."""
    labels = [f"{row['constraint']} {tests.side or '='} {exact(row['null_value'])}" for row in records(tests.table)]
    grid = coefficient_grid(
        {**tests.table, "hypothesis": labels}, result.fit.spec.level, statistic_name(result), "hypothesis"
    )
    items = ["Each estimate and interval is of the left side.", errors_sentence(result)]
    if tests.side:
        grid = _with_one_limit(grid, tests)
        items.insert(0, f"The test and the interval are one-sided: a small p-value is evidence that {labels[0]}.")
    if len(labels) > 1:
        joint = f"All together: {joint_clause(tests.joint)}."
        items.insert(0, "These errors allow no joint test of so many." if math.isnan(tests.joint.f) else joint)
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
    baseline = null_model_name(fit).removeprefix("the ").capitalize()
    grid = Grid(("Measure", "Out of sample", "In sample", f"{baseline}, out of sample"), tuple(rows))
    document: Document = (grid, Bullets(tuple(validation_sentences(result, validated))))
    if validated.calibration is None:
        return document
    return *document, plain_grid(
        validated.calibration, "Calibration: predicted and observed shares of events, out of sample"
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
        **{name: table[name] for name in ("n", "r_squared", "adj_r_squared")},
        **_scatter_columns(compared),
        **{name: table[name] for name in ("deviance", "aic", "bic", "loo_rmse")},
    }
    document: Document = (
        Bullets(tuple(f"Model {at}: {formula}" for at, formula in zip(numbers, table["model"], strict=True))),
        plain_grid({"model": numbers, **measures}),
    )
    scored = {"aic": "AIC", "bic": "BIC", "loo_rmse": "the leave-one-out error"}
    shown = [title for name, title in scored.items() if any(row[name] is not None for row in records(table))]
    remarks = [f"Lower is better for {listed(shown)}."] if shown else []
    remarks += by_model([list(r_squared_note(result)) for result in compared.results], [f"Model {n}" for n in numbers])
    if remarks:
        document += (Paragraph(" ".join(remarks)),)
    tested = [at for at, row in enumerate(records(table)) if row["df"] is not None]
    if tested:
        tests = {name: [table[name][at] for at in tested] for name in ("df", "f", "f_p", "lr", "lr_p")}
        grid = plain_grid({"models": [f"{at} and {at + 1}" for at in tested], **tests})
        document += (Heading("Does the larger model fit better than chance would make it?", 4), grid)
    return document + notes(compared.notices, dialect)


def _scatter_columns(compared: Compared) -> dict[str, list[float | None]]:
    """The models' ``sigma``, with a robust scale apart from the standard deviations."""
    names = ["sigma" if "standard" in result.fit.vocabulary.scale else "robust_scale" for result in compared.results]
    pairs = list(zip(names, records(compared.table), strict=True))
    return {name: [row["sigma"] if own == name else None for own, row in pairs] for name in names}


def lack_of_fit_sentence(test: JointTest) -> str:
    """The lack-of-fit test in words."""
    verdict = (
        "The standards depart from the curve by more than their replicates differ"
        if test.p_value < 0.05
        else "There is no clear sign that the standards depart from the curve"
    )
    return f"{verdict} (lack of fit: {joint_clause(test)})."
