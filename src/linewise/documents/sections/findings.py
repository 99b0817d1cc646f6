"""The checks as documents: in full, in a few lines, the classical tests, and the sensitivity table."""

from collections.abc import Sequence

from linewise.checks.evidence import Verdict
from linewise.core.advice import Dialect, Notice
from linewise.core.document import Bullets, Document, Grid, Heading, Paragraph
from linewise.core.numbers import interval, level_percent, number, p_value, resampled_p_value, short, to_precision
from linewise.core.tables import Table, records
from linewise.core.words import counted, listed
from linewise.inference.diagnostics.sensitivity import REFITTED_RESAMPLES
from linewise.narrative.findings.finding import Finding
from linewise.narrative.findings.sensitivity import Sensitivity

MOST_SENSITIVITY_TERMS = 30
_TEST_NAMES = {
    "durbin_watson": "Durbin-Watson",
    "breusch_godfrey": "Breusch-Godfrey",
    "breusch_pagan": "Breusch-Pagan",
    "shapiro_wilk": "Shapiro-Wilk",
    "anderson_darling": "Anderson-Darling",
    "jarque_bera": "Jarque-Bera",
    "reset": "RESET",
    "outlier_test": "Outlier test",
}
_METHOD_NAMES = {"hac": "Newey-West", "huber": "Huber", "satterthwaite": "mixed model"} | {
    k: k.upper() for k in ("hc0", "hc1", "hc2", "hc3", "cr1", "cr2")
}


def overall(findings: Sequence[Finding]) -> str:
    """One sentence on all the findings, which claims no more than they show."""
    questions = [finding.title.lower() for finding in findings if finding.question]
    asked = (
        f" {counted(len(questions), 'question is', 'questions are')} open: {listed(questions)}." if questions else ""
    )
    if problems := _names(findings, "problem"):
        return f"The checks found {counted(len(problems), 'problem')}: {listed(problems)}.{asked}"
    unknown = _names(findings, "unknown")
    if len(unknown) == len(findings):
        return "These data cannot tell whether the assumptions hold."
    lead = "The checks found no problem"
    if minor := _names(findings, "minor"):
        lead += f", and {counted(len(minor), 'minor fault')}"
    return f"{lead}; they could not judge {listed(unknown, 'or')}.{asked}" if unknown else f"{lead}.{asked}"


def findings_document(findings: Sequence[Finding], dialect: Dialect = "python") -> Document:
    """Every finding, with its remedy."""
    return Heading("Checks", 3), Paragraph(overall(findings)), Bullets(tuple(_line(f, dialect) for f in findings))


def summary_document(findings: Sequence[Finding], dialect: Dialect = "python") -> Document:
    """The problems in full, the open questions with their answers, and the other verdicts by name."""
    lines = [_line(finding, dialect) for finding in findings if finding.verdict == "problem"]
    asking = (finding for finding in findings if finding.question and finding.verdict != "problem")
    lines += [Notice(f"Open question: {finding.question}", finding.answers).spell(dialect) for finding in asking]
    if minor := [f"{finding.title.lower()} ({finding.gist})" for finding in findings if finding.verdict == "minor"]:
        lines.append(f"Minor: {listed(minor)}.")
    leads: dict[Verdict, str] = {"unknown": "Could not be judged", "ok": "Nothing found"}
    lines += [f"{lead}: {listed(names)}." for verdict, lead in leads.items() if (names := _names(findings, verdict))]
    more = "model.check()" if dialect == "python" else "linewise check"
    return Heading("Checks", 4), Bullets(tuple(lines)), Paragraph(f"{overall(findings)} For details: {more}")


def tests_document(tests: Table) -> Document:
    """The classical tests."""
    rows = tuple(
        (_TEST_NAMES[row["test"]], number(row["statistic"]), short(row["df"]), p_value(row["p_value"]), row["note"])
        for row in records(tests)
    )
    caution = "A small p-value says that a deviation exists, not that it matters. The verdicts weigh its size too."
    grid = Grid(("Test", "Statistic", "df", "p-value", "Note"), rows, "lrrrl")
    return Heading("Classical tests", 3), grid, Paragraph(caution)


def sensitivity_document(sensitivity: Sensitivity, level: float) -> Document:
    """Each coefficient and its interval under each method, and whether the conclusion holds."""
    table = sensitivity.table
    methods, terms = len(set(table["method"])), len(set(table["term"]))
    rows = tuple(
        (
            row["term"] if at % methods == 0 else "",
            _METHOD_NAMES.get(row["method"], row["method"].replace("_", " ")),
            to_precision(row["estimate"], row["std_error"], 3),
            interval(row["ci_low"], row["ci_high"], row["std_error"], 3),
            resampled_p_value(row["p_value"], REFITTED_RESAMPLES)
            if row["method"] == "bootstrap"
            else p_value(row["p_value"]),
        )
        for at, row in enumerate(records({k: v[: methods * MOST_SENSITIVITY_TERMS] for k, v in table.items()}))
    )
    notes = sensitivity.notes
    if terms > MOST_SENSITIVITY_TERMS:
        notes += (f"The first {MOST_SENSITIVITY_TERMS} of {terms:,} coefficients are shown.",)
    grid = Grid(("Term", "Method", "Estimate", f"{level_percent(level)} CI", "p-value"), rows, "llrrr")
    return Heading("Sensitivity", 3), grid, Paragraph(sensitivity.sentence), *([Bullets(notes)] if notes else [])


def _line(finding: Finding, dialect: Dialect) -> str:
    verdict = finding.verdict.upper() if finding.verdict == "problem" else finding.verdict
    return f"{finding.title} ({verdict}): {finding.spell(dialect)}"


def _names(findings: Sequence[Finding], verdict: Verdict) -> list[str]:
    return [finding.title.lower() for finding in findings if finding.verdict == verdict and not finding.question]
