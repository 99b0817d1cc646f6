"""What the page is told. Every number, sentence and figure is the library's own."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from linewise.api.exploration import explore
from linewise.api.model import result_of
from linewise.core.advice import Change, Notice, python_literal
from linewise.core.document import Bullets
from linewise.core.errors import FormulaError, LinewiseError
from linewise.core.numbers import short
from linewise.core.words import counted
from linewise.design.levels import date_text, factor_inner
from linewise.documents.sections.calls import python_fit, shell_command
from linewise.documents.sections.findings import overall
from linewise.documents.sections.printout import summary
from linewise.documents.sections.results import prediction_key
from linewise.documents.sections.tables import plain_grid
from linewise.documents.writers.formats import Download
from linewise.documents.writers.html import data_uri, to_html
from linewise.formula.syntax import columns_in
from linewise.formula.tokens import quoted
from linewise.inference.prediction.domain import numeric_columns
from linewise.inference.prediction.forecast import joined, predict
from linewise.inference.prediction.scales import outcome_scale
from linewise.inference.result import Result
from linewise.web.workspace import Workspace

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
    spec, formula, name = result.fit.spec, result.fit.design.formula, result.fit.data().source.name
    shown = f'print(model, model.explain({"teach=True" * teach}), model.check(), sep="\\n\\n")'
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
                "text": f.message,
                "ways": _ways(filter(None, [f.remedy])),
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
    from linewise.plots.panels import image_of

    image = image_of(workspace.model(request).plot(str(request.get("kind"))), "png", _DOTS_PER_INCH)
    return {"src": data_uri(image), "alt": image.alt, "width": round(image.width * _PIXELS_PER_INCH)}


def prediction(workspace: Workspace, request: Content) -> Content:
    """The prediction for the form's one row."""
    result, values = result_of(workspace.model(request)), request.get("values")
    # Anything but a mapping could be taken for a path.
    if not isinstance(values, Mapping):
        raise LinewiseError("A prediction needs a value for each predictor.")
    scale = "model" if outcome_scale(result.fit) is None else "median"
    chunks = predict(result, {name: str(value) for name, value in values.items()}, scale=scale)[1]
    table = joined([predictions for _, predictions in chunks])
    document = (plain_grid(table), Bullets(prediction_key(result, None, scale)))
    warning = "This is an extrapolation: no fitted row is this far out." if table["extrapolated"].tolist()[0] else ""
    return {"html": to_html(document), "warning": warning}


def report(workspace: Workspace, request: Content) -> Download:
    """The report, as a file to download."""
    return workspace.model(request).report_file(str(request.get("format")), teach=bool(request.get("teach")))


def error(fault: LinewiseError) -> Content:
    """An error with its ways on, and for a formula the marked place."""
    marked = fault.marked if isinstance(fault, FormulaError) else ""
    return {"error": fault.message, "ways": _ways(fault.ways), "marked": marked}


VIEWS: Mapping[str, View] = {"columns": columns, "fit": fit, "figure": figure, "predict": prediction, "report": report}


def _ways(changes: Iterable[Change]) -> list[Content]:
    return [{"label": change.purpose[:1].upper() + change.purpose[1:], "options": change.options} for change in changes]


def _notes(notices: Iterable[Notice]) -> list[Content]:
    return [{"text": notice.text, "ways": _ways(notice.ways)} for notice in notices]


def _predictors(result: Result) -> list[Content]:
    design = result.fit.design
    levels = {str(factor_inner(factor)): names for factor, names in design.levels.items()}
    numeric, fields = numeric_columns(design), []
    for name in dict.fromkeys([*design.predictors, *columns_in(*filter(None, [design.weights]))]):
        hint = ""
        if name in numeric:
            spread, kind = result.domain.spreads[name], design.info[name].kind
            hint = " to ".join(date_text(v) if kind == "date" else short(v, 6) for v in (spread.low, spread.high))
        fields.append({"name": name, "levels": levels.get(quoted(name)), "range": hint})
    return fields
