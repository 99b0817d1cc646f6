"""The report: the answer and whether to trust it, then everything that it rests on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from linewise.core.advice import Dialect
from linewise.core.document import Bullets, Callout, Code, Document, Element, Gallery, Grid, Heading, Paragraph
from linewise.core.errors import LinewiseError
from linewise.core.lazy import lazy
from linewise.core.numbers import number, p_value
from linewise.core.tables import records
from linewise.describe.terms import MOST_REFITTED
from linewise.documents.sections.data_summary import data_summary
from linewise.documents.sections.findings import overall
from linewise.documents.sections.printout import fit_sentences, model_name
from linewise.documents.sections.publication.estimates import model_grid
from linewise.documents.sections.publication.style import table_style
from linewise.documents.sections.reproduction import reproduction
from linewise.documents.sections.results import validation_document
from linewise.inference.hypotheses.anova import anova, with_wald_tests
from linewise.inference.resampling.validation import Validated, validate
from linewise.inference.result import Result
from linewise.inference.summary import summarise
from linewise.narrative.equation import equation
from linewise.narrative.explanation import explain
from linewise.narrative.findings.finding import Finding
from linewise.narrative.labels import anova_title
from linewise.narrative.methods import methods_paragraph
from linewise.narrative.teaching import lesson
from linewise.narrative.verdicts import VERDICTS
from linewise.plots.coefficients import coefficients_sheet
from linewise.plots.diagnostics import diagnostics_sheet, residuals_sheet
from linewise.plots.fitted import fit_sheet
from linewise.plots.null import null_sheet
from linewise.plots.panels import Sheet, compose, image_of
from linewise.plots.subject import Subject
from linewise.plots.sweep import sweep_sheet

MOST_FIT_PANELS = 8
# Past this many rows, one held-out fifth measures the error as well as ten refits would.
_MANY_ROWS = 100_000
_DPI = 170
_MOST_EQUATION_TERMS = 12
_ANOVA_COLUMNS = {
    "df_denominator": "Denominator df",
    "sum_sq": "Sum of squares",
    "mean_sq": "Mean square",
    "f": "F",
    "chi_square": "χ²",
}


@dataclass(frozen=True)
class Report:
    """What was asked for. ``ending`` is the report's format, and ``image_format`` that of its figures."""

    subject: Subject
    ending: str
    image_format: str
    teach: bool = False
    per: Any = None
    title: str | None = None
    data_name: str | None = None
    dialect: Dialect = "python"

    def document(self) -> Document:
        """Every section. One that cannot be computed says why, and the rest is written."""
        result = self.result
        # Made outside any section, so that a bad option or a changed file stops the report.
        opening = [*self._answer(), Heading("Data"), *data_summary(result, self.dialect, self.data_name)]
        asked = {"teach": self.teach, "per": self.per, "title": self.title}
        asked = {name: value for name, value in asked.items() if value}
        sections: dict[str, Callable[[], Iterable[Element]]] = {
            "Estimates": self._estimates,
            "Figures": self._figures,
            "Checks": self._checks,
            "Validation": lambda: validation_document(result, self._validated),
            anova_title(result.fit): self._anova,
            **({"Step by step": self._lesson} if self.teach else {}),
            "Methods": self._methods,
            "To reproduce this": lambda: reproduction(result, asked, self.ending, self.data_name),
        }
        body = [element for title, make in sections.items() for element in (Heading(title), *self._attempt(make))]
        return tuple(_numbered([*opening, *body]))

    @property
    def result(self) -> Result:
        """The model's values."""
        return self.subject.result

    @property
    def findings(self) -> Sequence[Finding] | None:
        """None for a model with no rows to check."""
        return self.subject.findings() if self.result.fit.dataset else None

    def _attempt(self, make: Callable[[], Iterable[Element]]) -> list[Element]:
        made: list[Element] = []
        try:
            for element in make():
                made.append(element)
        except LinewiseError as error:
            made.append(Callout("unknown", "Not computed.", error.spell(self.dialect)))
        return made

    def _answer(self) -> Iterator[Element]:
        fit, findings = self.result.fit, self.findings
        explained = explain(self.result, findings, self.per)
        outcome = self.subject.names.of(fit.design.formula.outcome).label
        yield Heading(self.title or f"{model_name(self.result)} {'in' if fit.spec.difference else 'of'} {outcome}", 1)
        yield Code(" ".join(fit.spec.formula.split()))
        yield Heading("The answer")
        verdicts = {finding.verdict for finding in findings or ()}
        if findings and "problem" not in verdicts:
            yield Callout("unknown" if "unknown" in verdicts else "ok", "Can it be trusted?", overall(findings))
        yield from (*explained.warnings(self.dialect), *explained.answer(self.dialect))

    def _estimates(self) -> Iterator[Element]:
        yield model_grid(self.result, table_style(per=self.per))
        if self.result.fit.rank <= _MOST_EQUATION_TERMS:
            yield from (Paragraph("The fitted equation:"), Code(equation(self.result)))
        yield Bullets(tuple(fit_sentences(self.result, summarise(self.result))))

    def _figures(self) -> Iterator[Element]:
        yield from self._attempt(self._fit_figure)
        if sum(q.shape != "curve" and not q.partners for q in self.subject.quantities.values()) > 1:
            yield self._gallery("coefficients", coefficients_sheet(self.subject, self.per))
        if self.result.fit.estimator.sweep(self.result.fit) and not self.result.fit.exact:
            yield self._gallery("quantiles", sweep_sheet(self.subject, per=self.per))

    def _fit_figure(self) -> Iterator[Element]:
        sheet = fit_sheet(self.subject, most=MOST_FIT_PANELS, key=False)
        doubts = [
            finding.title.lower()
            for finding in self.findings or ()
            if finding.name in ("equal_variance", "normality") and finding.verdict in ("minor", "problem")
        ]
        if doubts and "prediction limits" in sheet.caption:
            caution = (
                f" The prediction limits are only rough: they rest on {' and '.join(doubts)}, which the checks doubt."
            )
            sheet = replace(sheet, caption=sheet.caption + caution)
        yield self._gallery("fit", sheet)

    def _checks(self) -> Iterator[Element]:
        findings = self.subject.findings()
        yield Paragraph(overall(findings))
        for finding in findings:
            yield Callout(
                finding.verdict, f"{finding.title}: {VERDICTS[finding.verdict]}.", finding.spell(self.dialect)
            )
        yield self._gallery("diagnostics", diagnostics_sheet(self.subject))
        if self.result.fit.outcome != "yes_no":
            yield self._gallery("residuals", residuals_sheet(self.subject))

    @lazy
    def _validated(self) -> Validated:
        fit = self.result.fit
        refits = fit.sums_of_squares is None or fit.spec.cluster or fit.spec.order
        return validate(fit, holdout=0.2 if refits and fit.row_count > _MANY_ROWS else None)

    def _anova(self) -> Iterator[Element]:
        fit, classical = self.result.fit, self.result.model_based
        terms = len(fit.design.plan.terms)
        if not terms:
            raise LinewiseError("The model has no predictors, so there is nothing to test.")
        ratios = fit.deviance is not None and classical
        wald = "" if classical and fit.sums_of_squares is not None else "Wald tests, which have no sums of squares."
        note = "Likelihood-ratio tests." if ratios else wald
        yield _anova_grid(self.result, "model", "The whole model", note)
        if terms > 1:
            result = self.result
            if ratios and terms * fit.row_count > MOST_REFITTED:
                result, note = with_wald_tests(result), "Wald tests, which spare large data a refit per term."
            yield _anova_grid(result, 2, "Each term, adjusted for all that do not contain it (type 2)", note)

    def _lesson(self) -> Iterator[Element]:
        yield from self._attempt(lambda: [self._gallery("null", null_sheet(self.subject))])
        yield from lesson(self.result, equation(self.result))

    def _methods(self) -> Iterator[Element]:
        validated = vars(self).get("_validated")
        yield Paragraph(methods_paragraph(self.result, self.findings, validated.method if validated else ""))

    def _gallery(self, name: str, sheet: Sheet) -> Gallery:
        """Each panel is an image of its own, so that a narrow screen can stack them."""
        figures = (compose(Sheet([panel], "")) for panel in sheet.panels)
        return Gallery(name, tuple(image_of(figure, self.image_format, _DPI) for figure in figures), sheet.caption)


def _anova_grid(result: Result, kind: Any, caption: str, note: str) -> Grid:
    # Clustered tests do not use the residual degrees of freedom, so showing those would mislead.
    rows = [
        row
        for row in records(anova(result, kind))
        if row.get("df_denominator", 0) is not None or row["term"] not in ("Residuals", "Total")
    ]
    shown = [name for name in _ANOVA_COLUMNS if any(row.get(name) is not None for row in rows)]
    cells = tuple(
        (
            row["term"],
            f"{row['df']:,}",
            *("" if row[name] is None else number(row[name], 6 if name.endswith("sq") else 4) for name in shown),
            "" if row["p_value"] is None else p_value(row["p_value"]),
        )
        for row in rows
    )
    return Grid(("Source", "df", *(_ANOVA_COLUMNS[name] for name in shown), "p-value"), cells, "", caption, note)


def _numbered(elements: Iterable[Element]) -> Iterator[Element]:
    counts = {"Table": 0, "Figure": 0}
    for element in elements:
        if isinstance(element, Grid | Gallery) and element.caption:
            kind = "Table" if isinstance(element, Grid) else "Figure"
            counts[kind] += 1
            element = replace(element, caption=f"{kind} {counts[kind]}. {element.caption}")
        yield element
