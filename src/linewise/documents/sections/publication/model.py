"""A model as a table of estimates shows it: its rows, its values and its headings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from linewise.core.numbers import level_percent
from linewise.core.tables import records
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.documents.sections.publication.rows import Column, flattened, values_in
from linewise.documents.sections.publication.style import TableStyle
from linewise.formula.syntax import Name, Node
from linewise.inference.importance import standardized
from linewise.inference.result import Result
from linewise.narrative.phrases.labels import TableRow, estimate_name, table_rows, variable_label
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.outcome_scales import outcome_of
from linewise.narrative.printout import model_title, statistic_name


@dataclass(frozen=True)
class ShownModel:
    """A model as a table shows it."""

    result: Result
    names: Names
    rows: list[TableRow]
    column: Column

    @property
    def outcome(self) -> str:
        """The outcome or the event, as a heading."""
        return self._outcome(running=False)

    @property
    def outcome_text(self) -> str:
        """The same, within a sentence."""
        return self._outcome(running=True)

    def _outcome(self, running: bool) -> str:
        node = self.result.fit.design.formula.outcome
        named = self.names.of(node)
        if event := outcome_of(self.result, self.names).event:
            return event if running else event.replace(named.text, named.label, 1)
        if not isinstance(node, Name):
            return variable_label(self.names, node)
        return named.with_unit(named.text) if running else named.title

    @property
    def estimate_name(self) -> str:
        """What the estimates are."""
        name = estimate_name(self.result)
        return f"Log {name.lower()}" if self.result.fit.link.ratio and not self.column.ratio else name

    @property
    def title(self) -> str:
        """``Linear regression of Weight (kg)``."""
        return model_title(self.result, self.outcome_text)

    def column_of(self, estimates: Mapping[str, Estimate]) -> Column:
        """Other estimates of its coefficients, to stand beside its own."""
        return Column(values_in(self.rows, estimates), self.column.ratio)

    def head(self, statistic: str, apa: bool) -> str:
        """What stands above a statistic's column."""
        if statistic == "estimate":
            return "B" if apa and not self.column.ratio else self.estimate_name
        return {
            "coefficient": "B" if apa else "Coefficient",
            "ci": f"{level_percent(self.result.fit.spec.level)} CI",
            "se": "SE",
            "coefficient_se": "SE",
            "t": statistic_name(self.result),
            "p": "p" if apa else "p-value",
            "beta": "β",
        }[statistic]


def shown_model(
    result: Result, names: Names, steps: Mapping[Node, float], style: TableStyle, wanted: Sequence[str]
) -> ShownModel:
    """A model whose table has the ``wanted`` statistics."""
    fit = result.fit
    # A standard error or a t describes the coefficient, so only an interval brings ratios by default.
    has_error = "se" in wanted or "t" in wanted
    ratio = fit.link.ratio is not None and (("ci" in wanted or not has_error) if style.ratios is None else style.ratios)
    rows = list(table_rows(result, names, steps))
    if ratio and fit.design.plan.terms:
        rows = [row for row in rows if row.plan is not None]
    estimates = dict(zip(fit.coefficient_names, estimates_of(result.coefficients), strict=True))
    slopes = {row["term"]: row["estimate"] for row in records(standardized(result))} if "beta" in wanted else {}
    betas = {row.full_label: slopes[row.name] for row in flattened(rows) if row.name in slopes}
    return ShownModel(result, names, rows, Column(values_in(rows, estimates), ratio, betas))


def row_label(row: TableRow, style: TableStyle) -> str:
    """What stands before a row."""
    return row.label.strip("()") if style.apa and row.label == row.name and row.plan is None else row.label


def rows_in_use(model: ShownModel) -> list[TableRow]:
    """The model's rows, without the terms that are exactly zero and have no error, and so are not used."""
    if model.result.fit.has_errors:
        return model.rows
    values = model.result.estimates.coefficients.values
    return [row for row in model.rows if row.plan is None or values[row.plan.columns].any()]


def hidden_terms(model: ShownModel, rows: Sequence[TableRow]) -> int:
    """How many of a model's terms have an estimate that the table leaves out."""
    shown = {row.full_label for row in rows}
    return len({row.plan.label for row in flattened(model.rows) if row.plan and row.full_label not in shown})


def shown_terms(rows: Sequence[TableRow]) -> set[str]:
    """The labels of the terms that have a row, and the intercept's if it has one."""
    return {row.plan.label if row.plan else row.name for row in rows}
