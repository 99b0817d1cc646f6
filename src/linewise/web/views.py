"""What the page is told. Every number, sentence and figure is the library's own."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from linewise.api.exploration import explore
from linewise.api.model import result_of
from linewise.api.prediction import NewPredictions, new_row_columns
from linewise.core.advice import Change, Notice, python_literal
from linewise.core.arguments import REPEATED, from_texts
from linewise.core.document import Bullets
from linewise.core.errors import FormulaError, LinewiseError
from linewise.core.numbers import short
from linewise.core.options import Option
from linewise.core.read_options import READ_OPTIONS
from linewise.core.tables import records
from linewise.core.words import counted
from linewise.design.levels import date_text, factor_inner
from linewise.documents.sections.calls import python_fit, shell_command
from linewise.documents.sections.findings import overall
from linewise.documents.sections.printout import summary
from linewise.documents.sections.tables import plain_grid
from linewise.documents.writers.formats import Download
from linewise.documents.writers.html import data_uri, to_html
from linewise.formula.syntax import columns_in
from linewise.formula.tokens import quoted
from linewise.inference.prediction.domain import numeric_columns
from linewise.inference.prediction.scales import outcome_scale
from linewise.inference.result import Result
from linewise.plots.panels import image_of
from linewise.web.workspace import PAGE_OPTIONS, Workspace

Content = dict[str, Any]
View = Callable[[Workspace, Content], Content | Download]

_DOTS_PER_INCH, _PIXELS_PER_INCH = 160, 105


def columns(workspace: Workspace, request: Content) -> Content:
    """The table's columns, with their types, missing counts and histograms."""
    source = workspace.source(request)
    found = explore(source)
    content = found.to_dict()
    counts = {name: histogram["counts"] for name, histogram in content["histograms"].items()}
    for row in content["categories"]:
        counts.setdefault(row["column"], []).append(row["count"])
    described = [
        {
            "name": row["column"],
            "quoted": quoted(row["column"]),
            "type": row["type"],
            "about": f"{row['type']}, {row['missing']:,} missing",
            "holds": row["holds"],
            "counts": shown if len(shown := counts.get(row["column"], [])) <= 30 else [],
        }
        for row in content["columns"]
    ]
    title = f"{source.name}: {counted(found.n, 'row')}, {counted(len(described), 'column')}"
    return {"title": title, "columns": described, "notes": _notes(found.notices)}


def fit(workspace: Workspace, request: Content) -> Content:
    """The sentences, verdicts and table, and the code that gives them."""
    model, teach = workspace.model(request), bool(request.get("teach"))
    result, checks, explanation = result_of(model), model.check(), model.explain(teach=teach)
    spec, formula, name = result.fit.spec, result.fit.design.formula, workspace.typed_name(request)
    shown = f'print(model, model.explain({"teach=True" if teach else ""}), model.check(), sep="\\n\\n")'
    return {
        "overall": overall(checks.findings),
        "tone": "problem" if checks.problems else "ok" if any(f.verdict == "ok" for f in checks) else "unknown",
        "explanation": to_html(explanation.answer("page")),
        "lesson": to_html(explanation.lesson()),
        "ways": _ways(explanation.ways),
        "findings": [
            {
                "lead": f"{f.title}: {f.verdict}.",
                "verdict": f.verdict,
                "text": f.spell("page"),
                "ways": _ways(f.ways),
            }
            for f in checks
        ],
        "printout": to_html(summary(result, "page")),
        "notes": _notes(model.notices),
        "predictors": _predictors(result),
        "choices": {
            "outcome": str(formula.outcome),
            "variables": list(map(str, formula.variables)),
            "columns": columns_in(*formula.variables),
            "interactions": any(len(term) > 1 for term in formula.terms),
        },
        "python": f"{python_fit(spec, python_literal(name))}\n{shown}",
        "command": shell_command("fit", name, spec, {"teach" if teach else "explain": True}),
    }


def figure(workspace: Workspace, request: Content) -> Content:
    """One of the model's figures."""
    image = image_of(workspace.model(request).plot(request.get("kind", "fit")), "png", _DOTS_PER_INCH)
    return {"src": data_uri(image), "alt": image.alt, "width": round(image.width * _PIXELS_PER_INCH)}


def prediction(workspace: Workspace, request: Content) -> Content:
    """The prediction for the form's one row."""
    result, values = result_of(workspace.model(request)), request.get("values")
    # Anything but a mapping could be taken for a path.
    if not isinstance(values, Mapping):
        raise LinewiseError("A prediction needs a value for each predictor.")
    scale = "model" if outcome_scale(result.fit) is None else "response"
    predictions = NewPredictions(result, {name: str(value) for name, value in values.items()}, None, scale, {})
    table = predictions.table()
    (row,) = records(table)
    if row["fit"] is None:
        raise LinewiseError(
            "There is no prediction for these values: one is missing, or the fitted rows do not determine it. "
            "Give a value for each predictor."
        )
    key = (*predictions.key, *(notice.text for notice in predictions.notices(typed=True)))
    warning = "This is an extrapolation: no fitted row is this far out." if row["extrapolated"] else ""
    return {"html": to_html((plain_grid(table), Bullets(key))), "warning": warning}


def typed_option(_: Workspace, request: Content) -> Content:
    """What was typed in an option's field, a value to a line, as the change that it stands for."""
    name = str(request.get("name"))
    if name not in PAGE_OPTIONS:
        raise LinewiseError("The page has no such option. Reload it.")
    lines = [line.strip() for line in str(request.get("text")).splitlines() if line.strip()]
    return {name: from_texts(name, PAGE_OPTIONS[name].form, lines) if lines else None}


def option_fields() -> list[Content]:
    """What the page needs in order to offer each option."""
    return [
        {
            "name": name,
            "label": name.replace("_", " ").capitalize(),
            "help": declared.help,
            "placeholder": declared.placeholder,
            "choices": declared.choices,
            "control": _control(declared),
            "reading": name in READ_OPTIONS,
        }
        for name, declared in PAGE_OPTIONS.items()
    ]


def _control(declared: Option) -> str:
    if declared.form == "flag":
        return "flag"
    if declared.form in REPEATED:
        return "lines"
    if declared.choices:
        return "choice"
    return "column" if declared.placeholder in ("COLUMN", "[COLUMN]") else "text"


def report(workspace: Workspace, request: Content) -> Download:
    """The report, as a file to download."""
    return workspace.model(request).report_file(request.get("format", "html"), teach=bool(request.get("teach")))


def error(fault: LinewiseError) -> Content:
    """An error with its ways on, and for a formula the marked place."""
    marked = fault.marked if isinstance(fault, FormulaError) else ""
    return {"error": fault.message, "ways": _ways(fault.ways), "marked": marked}


VIEWS: Mapping[str, View] = {
    "columns": columns,
    "fit": fit,
    "figure": figure,
    "predict": prediction,
    "report": report,
    "option": typed_option,
}


def _ways(changes: Iterable[Change]) -> list[Content]:
    return [{"label": change.purpose[:1].upper() + change.purpose[1:], "options": change.options} for change in changes]


def _notes(notices: Iterable[Notice]) -> list[Content]:
    return [{"text": notice.text, "ways": _ways(notice.ways)} for notice in notices]


def _predictors(result: Result) -> list[Content]:
    design = result.fit.design
    levels = {str(factor_inner(factor)): names for factor, names in design.levels.items()}
    numeric, fields = numeric_columns(design), []
    for name in new_row_columns(result):
        hint = ""
        if name in numeric:
            spread, kind = result.domain.spreads[name], design.info[name].kind
            hint = " to ".join(date_text(v) if kind == "date" else short(v, 6) for v in (spread.low, spread.high))
        fields.append({"name": name, "levels": levels.get(quoted(name)), "range": hint})
    return fields
