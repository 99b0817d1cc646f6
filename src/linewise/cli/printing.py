"""What commands write to standard output."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linewise.core.document import Document, Paragraph
from linewise.core.words import counted
from linewise.documents.writers.text import WIDTH, to_text

if TYPE_CHECKING:
    from linewise.api.model import Model
    from linewise.api.results import ConstraintTest, Validation
    from linewise.core.tables import Frame, Table


def print_document(document: Document) -> None:
    """Print a document as plain text."""
    _print(
        to_text(document, columns=os.get_terminal_size().columns or WIDTH) if sys.stdout.isatty() else to_text(document)
    )


def print_json(content: Mapping[str, Any]) -> None:
    """Print one JSON object, with null for what is undefined."""
    from linewise.core.tables import plain

    _print(json.dumps(plain(content), indent=2, allow_nan=False))


def print_result(model: "Model", result: "ConstraintTest | Validation", as_json: bool) -> None:
    """Print a result that has a document of its own, with the model's notices."""
    _print_with_notices(model, result.to_dict(), result.document("shell"), as_json)


def print_tables(
    model: "Model", frames: Mapping[str, tuple[str, "Frame"]], as_json: bool, own_errors: bool = False
) -> None:
    """Print tables, each given under its JSON key with its caption, and say which errors they follow."""
    from linewise.api.model import result_of
    from linewise.core.tables import records
    from linewise.documents.sections.printout import errors_phrase
    from linewise.documents.sections.tables import plain_grid

    tables = {key: frame_table(frame) for key, (_, frame) in frames.items()}
    if as_json:
        errors = {} if own_errors else {"se": model.stats.se}
        _print_with_notices(model, {**{key: records(table) for key, table in tables.items()}, **errors}, (), True)
        return
    grids = tuple(plain_grid(tables[key], caption) for key, (caption, _) in frames.items())
    said = () if own_errors else (Paragraph(f"Standard errors are {errors_phrase(result_of(model))}."),)
    _print_with_notices(model, {}, grids + said, False)


def print_written(rows: int, path: Path, as_json: bool) -> None:
    """Say where a table went."""
    if as_json:
        print_json({"rows": rows, "output": str(path)})
    else:
        print_document((Paragraph(f"Wrote {counted(rows, 'row')} to {path}."),))


def frame_table(frame: "Frame") -> "Table":
    """A polars frame, which is what a file's results come as, as named columns."""
    return {series.name: series.to_numpy() if series.dtype.is_numeric() else series.to_list() for series in frame}


def _print(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # As for any program whose reader has gone; 1 would say that the checks found a problem.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


def _print_with_notices(model: "Model", content: Mapping[str, Any], document: Document, as_json: bool) -> None:
    from linewise.documents.sections.printout import notes

    if as_json:
        print_json({**content, "notices": [notice.spell("shell") for notice in model.notices]})
    else:
        print_document(document + notes(model.notices, "shell"))
