"""The command, the code, the version and the data hash that give a report again."""

from collections.abc import Mapping
from typing import Any

from linewise.core.advice import Change, python_literal
from linewise.core.document import Code, Document, Paragraph
from linewise.core.version import VERSION
from linewise.describe.summaries.checksums import files_hash, rows_hash
from linewise.documents.sections.calls import python_fit, shell_command
from linewise.inference.result import Result


def reproduction(result: Result, asked: Mapping[str, Any], ending: str, data_name: str | None = None) -> Document:
    """``asked`` holds the report's own options. The data go by the source's name, or by ``data_name``."""
    spec, dataset = result.fit.asked, result.fit.dataset
    paths = dataset.source.paths if dataset else ()
    name = data_name or (dataset.source.name if dataset and paths else None)
    name = "-" if name == "standard input" else name
    several = len(paths) > 1 and not any(mark in (name or "") for mark in "*?[")
    data = "data" if name in (None, "-") else python_literal(name)
    output = f"report.{ending}"
    reporting = ", ".join(filter(None, (python_literal(output), str(Change("", asked)))))
    document: Document = (Code(f"{python_fit(spec, 'files' if several else data)}\nmodel.report({reporting})"),)
    if name is not None and not several:
        command = f"{shell_command('report', name, spec, asked)} -o {output}"
        document = (Code(command), Paragraph("Or in Python:"), *document)
    if dataset is None:
        told = "The model was loaded from a file that holds no rows, so the data have no hash here."
    elif paths and not dataset.source.is_as_read():
        told = f"The data file has changed since the fit. The checksum of the fitted rows is {rows_hash(dataset)}."
    elif paths:
        what = f"the {len(paths):,} files ({name}), joined in order," if len(paths) > 1 else "the data file"
        told = f"The SHA-256 hash of {what} is {files_hash(paths)}."
    else:
        told = f"The data were passed as a table. The checksum of its fitted rows is {rows_hash(dataset)}."
    return (*document, Paragraph(f"Made with linewise {VERSION}. {told}"))
