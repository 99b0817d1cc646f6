"""The report: the answer and whether to trust it, then everything that it rests on."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from linewise.core.advice import Change, Dialect
from linewise.core.document import Callout, Document, Element, Heading, Paragraph
from linewise.core.errors import LinewiseError
from linewise.core.lazy import lazy
from linewise.core.options import text
from linewise.documents.amendment import Amendment, Part, Section, amendments
from linewise.documents.figures import gallery, numbered
from linewise.documents.sections.appendix import (
    advice_section,
    anova_section,
    captioned,
    classical_section,
    coefficients_section,
    sensitivity_section,
)
from linewise.documents.sections.data_summary import data_summary
from linewise.documents.sections.findings import overall
from linewise.documents.sections.publication.estimates import model_grid
from linewise.documents.sections.publication.style import table_style
from linewise.documents.sections.reproduction import reproduction
from linewise.documents.sections.results import validation_document
from linewise.inference.resampling.validation import Validated, validate
from linewise.inference.result import Result
from linewise.narrative.findings.finding import Finding
from linewise.narrative.interpretation.explanation import ExplanationParts, explain
from linewise.narrative.methods import methods_paragraph
from linewise.narrative.phrases.labels import anova_title
from linewise.narrative.printout import model_title
from linewise.narrative.textbook.lesson import lesson
from linewise.narrative.verdicts import VERDICTS
from linewise.plots.catalogue import KINDS, sheet_of
from linewise.plots.coefficients import coefficients_sheet
from linewise.plots.diagnostics import diagnostics_sheet, residuals_sheet
from linewise.plots.fitted import fit_sheet
from linewise.plots.null import null_sheet
from linewise.plots.subject import Subject

MOST_FIT_PANELS = 8
# Past this many rows, one held-out fifth measures the error as well as ten refits would.
_MANY_ROWS = 100_000
# With this many predictors that have one slope or set of levels each, the forest plot is the answer's figure.
_FOREST_LEADS = 3
# Advice as code belongs to the appendix, and this dialect leaves it out.
_PROSE: Dialect = "page"


@dataclass(frozen=True)
class ReportOptions:
    """The keywords of ``Model.report``."""

    teach: bool
    per: Any
    title: str | None
    data_name: str | None
    dialect: Dialect

    def __post_init__(self) -> None:
        for name, value in (("title", self.title), ("data_name", self.data_name)):
            if value is not None:
                text(name, value)


@dataclass(frozen=True)
class Report:
    """``ending`` is the report's format, and ``image_format`` that of its figures."""

    subject: Subject
    ending: str
    image_format: str
    options: ReportOptions

    def document(self) -> Document:
        """Every section. One that cannot be computed says why, and the rest is written."""
        # Made outside any section, so that a bad option or a changed file stops the report.
        notices = [notice.spell(_PROSE) for notice in self.result.notices if notice not in self._explained.cautions]
        elements = [*self._answer(), Heading("Data"), *data_summary(self.result, notices, self.options.data_name)]
        elements += [*self._written(self._body(), 2), Heading("Appendix"), *self._written(self._appendix(), 3)]
        return tuple(numbered(elements))

    def _body(self) -> dict[str, Section]:
        return {
            "estimates": Section("Estimates", self._estimates),
            "checks": Section("Checks", self._checks),
            "validation": Section("Validation", self._validation),
            "lesson": Section("Step by step", self._lesson),
            "methods": Section("Methods", self._methods),
        }

    def _appendix(self) -> dict[str, Section]:
        result, fit, findings = self.result, self.result.fit, self.findings
        title = "Coefficients and standard errors" if fit.has_errors else "Coefficients"
        sections = {"coefficients": Section(title, lambda: coefficients_section(result))}
        if fit.has_errors:
            sections["terms"] = Section(anova_title(fit), lambda: anova_section(result))
        if fit.has_errors and findings is not None and not fit.exact:
            if fit.sums_of_squares is not None:
                sections["classical"] = Section("Classical tests", lambda: classical_section(result))
            sections["sensitivity"] = Section("Sensitivity", lambda: self._sensitivity(findings))
        asked = {name: value for name in ("teach", "per", "title") if (value := getattr(self.options, name))}
        return sections | {
            "advice": Section("Changes to try", lambda: advice_section(self._advice(), self.options.dialect)),
            "code": Section(
                "To reproduce this", lambda: reproduction(result, asked, self.ending, self.options.data_name)
            ),
        }

    def _written(self, usual: Mapping[str, Section], level: int) -> Iterator[Element]:
        """The usual sections, as this kind of model amends them."""
        lacking = {key for own in self._amendments for key in own.lacks()}
        added = [own.sections() for own in self._amendments]
        for key, section in usual.items():
            kept = [] if key in lacking else [section]
            for title, parts in (*kept, *(own[key] for own in added if key in own)):
                if elements := self._attempt(parts):
                    yield from (Heading(title, level), *elements)

    @lazy
    def _amendments(self) -> list[Amendment]:
        return amendments(self.subject)

    @property
    def result(self) -> Result:
        """The model's values."""
        return self.subject.result

    @property
    def findings(self) -> Sequence[Finding] | None:
        """None for a model with no rows to check."""
        return self.subject.findings() if self.result.fit.dataset else None

    def _attempt(self, make: Callable[[], Iterable[Part]]) -> list[Element]:
        made: list[Element] = []
        try:
            for part in make():
                made.append(gallery(*part, self.image_format) if isinstance(part, tuple) else part)
        except LinewiseError as error:
            made.append(Callout("unknown", "Not computed.", error.spell(_PROSE)))
        return made

    @lazy
    def _explained(self) -> ExplanationParts:
        return explain(self.result, self.findings, self.options.per)

    def _answer(self) -> Iterator[Element]:
        fit, findings = self.result.fit, self.findings
        outcome = self.subject.outcome.event or self.subject.names.of(fit.design.formula.outcome).text
        titles = (self.options.title, *(own.title() for own in self._amendments), model_title(self.result, outcome))
        yield Heading(next(filter(None, titles)), 1)
        yield Heading("The answer")
        # An open question is only asked here. Its evidence is with the checks.
        settled = findings and [finding for finding in findings if finding.verdict == "problem" or not finding.question]
        yield from replace(self._explained, findings=settled).warnings(_PROSE)
        if questions := [f.question for f in findings or () if f.question and f.verdict != "problem"]:
            lead = "Open question." if len(questions) == 1 else "Open questions."
            yield Callout("unknown", lead, " ".join([*questions, "The checks below say what depends on the answer."]))
        yield from self._explained.results()
        yield from self._attempt(self._answer_figure)
        yield from self._explained.remarks(_PROSE)
        verdicts = {finding.verdict for finding in findings or ()}
        if findings and "problem" not in verdicts:
            cautioned = bool(self._explained.cautions)
            answer = overall(findings) + (" They do not settle the caution above." if cautioned else "")
            yield Callout("unknown" if "unknown" in verdicts or cautioned else "ok", "Can it be trusted?", answer)

    def _answer_figure(self) -> Iterator[Part]:
        if figures := [figure for own in self._amendments if (figure := own.figure())]:
            yield from figures
        elif self._forest_leads:
            yield from self._forest()
        elif self.result.fit.dataset is not None:
            yield from self._fit_figure()

    @property
    def _plain_predictors(self) -> int:
        """How many predictors have no curve and no interaction, so that their coefficients can be read alone."""
        return sum(q.shape != "curve" and not q.partners for q in self.subject.quantities.values())

    @property
    def _forest_leads(self) -> bool:
        return self._plain_predictors >= _FOREST_LEADS and self._plain_predictors == len(self.subject.quantities)

    def _estimates(self) -> Iterator[Part]:
        fit = self.result.fit
        yield model_grid(self.result, table_style(per=self.options.per))
        if self._forest_leads and fit.dataset is not None:
            yield from self._attempt(self._fit_figure)
        elif self._plain_predictors > 1 and not self._forest_leads:
            yield from self._forest()
        if KINDS["quantiles"].suits(fit) and not fit.exact:
            yield "quantiles", sheet_of(self.subject, "quantiles", per=self.options.per)

    def _forest(self) -> Iterator[Part]:
        yield "coefficients", coefficients_sheet(self.subject, per=self.options.per)

    def _advice(self) -> list[tuple[str, Sequence[Change]]]:
        """The changes that the findings, the notices and the intercept suggest, each with a line on its purpose."""
        if self.options.dialect == _PROSE:
            return []
        advice = [(f"For the check of {finding.title.lower()}:", finding.ways) for finding in self.findings or ()]
        advice += [(notice.spell(_PROSE), notice.ways) for notice in self.result.notices]
        advice.append(("For the intercept:", self._explained.intercept.ways))
        return [(topic, ways) for topic, ways in advice if ways]

    def _fit_figure(self) -> Iterator[Part]:
        sheet = fit_sheet(self.subject, most=MOST_FIT_PANELS, captioned=True)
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
        yield "fit", sheet

    def _checks(self) -> Iterator[Part]:
        findings = self.subject.findings()
        yield Paragraph(overall(findings))
        for finding in findings:
            yield Callout(finding.verdict, f"{finding.title}: {VERDICTS[finding.verdict]}.", finding.spell(_PROSE))
        diagnostics, residuals = diagnostics_sheet(self.subject), residuals_sheet(self.subject)
        yield "diagnostics", diagnostics
        drawn = {panel.alt for panel in diagnostics.panels if panel}
        repeats_a_panel = any(panel.alt in drawn for panel in residuals.panels if panel)
        if not repeats_a_panel and self.result.fit.outcome != "yes_no":
            yield "residuals", residuals

    @lazy
    def _validated(self) -> Validated:
        fit = self.result.fit
        refits = fit.sums_of_squares is None or fit.spec.cluster or fit.spec.order or not fit.has_given_terms
        return validate(fit, holdout=0.2 if refits and fit.row_count > _MANY_ROWS else None)

    def _validation(self) -> Iterator[Element]:
        return captioned(self.result, validation_document(self.result, self._validated), "Prediction error")

    def _sensitivity(self, findings: Sequence[Finding]) -> Iterable[Element]:
        if self.result.fit.row_count <= _MANY_ROWS:
            return sensitivity_section(self.result, findings)
        way = "linewise check --sensitivity" if self.options.dialect == "shell" else "model.check().sensitivity"
        return [Paragraph(f"The table needs several refits, so it is left out at this size. For it, use {way}.")]

    def _lesson(self) -> Iterator[Element]:
        if self.options.teach:
            yield from self._attempt(lambda: [("null", null_sheet(self.subject))])
            yield from lesson(self.result)

    def _methods(self) -> Iterator[Element]:
        # The paragraph mentions validation only if its section was computed, which leaves the value cached.
        validated = vars(self).get("_validated")
        yield Paragraph(methods_paragraph(self.result, self.findings, validated.method if validated else ""))
