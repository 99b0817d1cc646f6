"""A command's results, as text or as JSON, on a standard output that may be closed or full."""

import json
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import linewise as lw
from linewise.cli import deferred
from linewise.core.advice import Notice
from linewise.core.document import Bullets, Document, Paragraph
from linewise.core.errors import OptionError
from linewise.core.words import counted
from linewise.documents.writers.text import WIDTH, to_text


class Printer:
    """Prints for one run of a command. With ``as_json``, that is one object and nothing else."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self._started = False

    def document(self, document: Document, notices: Sequence[Notice] = ()) -> None:
        """Print a document and any notices, a blank line below what came before."""
        if self._started:
            print_text("")
        notes = deferred.notes(notices, "shell")
        match document, notes:
            case (*body, heading, Bullets(own)), (title, Bullets(more)) if heading == title:
                document, notes = tuple(body), (title, Bullets(own + more))
        print_document(document + notes)
        self._started = True

    def say(self, text: str) -> None:
        """Print a paragraph."""
        self.document((Paragraph(text),))

    def json(self, content: Mapping[str, Any], notices: Sequence[Notice] = ()) -> None:
        """Print one object, with null for what is undefined. ``notices`` are added to any that it has."""
        spelled = [*content.get("notices", ()), *(notice.spell("shell") for notice in notices)]
        print_text(json.dumps(deferred.plain({**content, "notices": spelled}), indent=2, allow_nan=False))

    def result(self, found: Any, notices: Sequence[Notice] = ()) -> None:
        """Print a result of the library, from its ``to_dict`` or its ``document``."""
        if self.as_json:
            self.json(found.to_dict("shell"), notices)
        else:
            self.document(found.document("shell"), notices)

    def tables(
        self,
        model: "lw.Model",
        frames: Mapping[str, tuple[str, Any]],
        own_errors: bool = False,
        note: str = "",
        resamples: int = 0,
    ) -> None:
        """Print a model's frames, each given under its JSON key with its caption.

        Which standard errors they follow is said too, unless they have their ``own_errors``.
        The ``note`` stands below the first, which is a bootstrap's if it has ``resamples``.
        """
        if self.as_json:
            content = {key: frame.to_dicts() for key, (_, frame) in frames.items()}
            self.json(content if own_errors else {**content, "se": model.stats.se}, model.notices)
            return
        result = deferred.result_of(model)
        labels, level = deferred.term_labels(result), result.fit.spec.level
        grids = [
            deferred.plain_grid(columns_of(frame), caption, labels=labels, level=level)
            for caption, frame in frames.values()
        ]
        grids[0] = replace(grids[0], note=note)
        if resamples:
            grids[0] = deferred.as_resampled(grids[0], columns_of(next(iter(frames.values()))[1]), resamples)
        errors = () if own_errors else (Paragraph(deferred.errors_sentence(result)),)
        self.document((*grids, *errors), model.notices)

    def paper_table(
        self,
        show: Callable[..., str],
        write: Callable[..., None],
        format: str | None,
        output: Path | None,
        keywords: Mapping[str, Any],
        notices: Sequence[Notice],
    ) -> None:
        """Print a table for a paper, or write it. Notices go to standard error, so that the table can be piped."""
        if self.as_json:
            raise OptionError("A table for a paper is text or a file. Leave out --json, or the table's options.")
        if output is None:
            print_text(show(format or "text", **keywords).rstrip("\n"))
        elif format is None:
            write(output, **keywords)
            self.say(f"Wrote {output}.")
        else:
            raise OptionError("The ending of --output says its format. Leave out --format.")
        for notice in notices:
            print(f"Note: {notice.spell('shell')}", file=sys.stderr)

    def written(self, rows: int, path: Path, notices: Sequence[Notice]) -> None:
        """Say that a table was written to a file."""
        if self.as_json:
            self.json({"rows": rows, "output": str(path)}, notices)
        else:
            self.document((Paragraph(f"Wrote {counted(rows, 'row')} to {path}."),), notices)


def columns_of(frame: Any) -> dict[str, Any]:
    """A polars frame, which is what a file's results come as, as named columns."""
    return {series.name: series.to_numpy() if series.dtype.is_numeric() else series.to_list() for series in frame}


def print_document(document: Document) -> None:
    """Print a document as plain text, no wider than the terminal."""
    columns = (os.get_terminal_size().columns or WIDTH) if sys.stdout and sys.stdout.isatty() else WIDTH
    print_text(to_text(document, columns=columns))


def print_text(text: str) -> None:
    """Print at once, so that a failure shows here and not when the process ends."""
    try:
        print(text, flush=True)
    except BrokenPipeError:
        # As for any program whose reader has gone; 1 would say that the checks found a problem.
        discard(sys.stdout)
        sys.exit(141)


def discard(stream: TextIO) -> None:
    """Let go of what could not be written. Python would try it again at exit, and change the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
