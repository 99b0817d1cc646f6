"""A command's results, as text or as JSON."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linewise.api import deferred
from linewise.api.model import Model, result_of
from linewise.cli.terminal import print_document, print_text
from linewise.core.advice import Notice
from linewise.core.document import Bullets, Document, Paragraph
from linewise.core.errors import OptionError
from linewise.core.tables import Frame, Table, plain, records
from linewise.core.words import counted
from linewise.data.inputs import InputFiles
from linewise.documents.sections.findings import overall
from linewise.documents.sections.printout import errors_phrase, notes
from linewise.documents.sections.tables import plain_grid
from linewise.narrative.phrases import labels


@dataclass
class Printer:
    """Prints for one run of a command. With ``as_json``, that is one object and nothing else."""

    as_json: bool
    _started: bool = False

    def document(self, document: Document, notices: Sequence[Notice] = ()) -> None:
        """Print a document and any notices, a blank line below what came before."""
        if self._started:
            print_text("")
        print_document(document + notes(notices, "shell"))
        self._started = True

    def say(self, text: str) -> None:
        """Print a paragraph."""
        self.document((Paragraph(text),))

    def json(self, content: Mapping[str, Any], notices: Sequence[Notice] | None = None) -> None:
        """Print one object, with null for what is undefined. ``notices`` are added to any that it has."""
        if notices is not None:
            spelled = [notice.spell("shell") for notice in notices]
            content = {**content, "notices": [*content.get("notices", ()), *spelled]}
        print_text(json.dumps(plain(content), indent=2, allow_nan=False))

    def result(
        self,
        content: Callable[[], Mapping[str, Any]],
        document: Callable[[], Document],
        notices: Sequence[Notice] = (),
    ) -> None:
        """Make and print whichever of a result's two forms was asked for."""
        if self.as_json:
            self.json(content(), notices)
        else:
            self.document(document(), notices)

    def tables(self, model: Model, /, **frames: tuple[str, Frame]) -> None:
        """Print tables, each given under its JSON key with its caption, and say which errors they follow."""
        tables = {key: _table(frame) for key, (_, frame) in frames.items()}
        errors = Paragraph(f"Standard errors are {errors_phrase(result_of(model))}.")
        self.result(
            lambda: {**{key: records(table) for key, table in tables.items()}, "se": model.stats.se},
            lambda: (
                *(
                    plain_grid(tables[key], caption, labels=labels.term_labels(result_of(model)))
                    for key, (caption, _) in frames.items()
                ),
                errors,
            ),
            model.notices,
        )

    def anova_title(self, model: Model) -> str:
        """What this kind of model calls the tests of its terms."""
        return labels.anova_title(result_of(model).fit)

    def means_title(self, model: Model) -> str:
        """What this kind of model calls a factor's adjusted values."""
        return labels.means_title(result_of(model).fit)

    def table_with_own_errors(self, model: Model, key: str, caption: str, frame: Frame) -> None:
        """Print a table that does not follow the model's standard errors."""
        table = _table(frame)
        self.result(
            lambda: {key: records(table)},
            lambda: (plain_grid(table, caption, labels=labels.term_labels(result_of(model))),),
            model.notices,
        )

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

    def verdict(self, model: Model) -> None:
        """Say in a sentence whether the model can be trusted."""
        self.say(overall(model.check().findings))

    def export(self, model: Model, frame: Frame, path: Path) -> None:
        """Write one of a model's tables to a file, and say so."""
        rows = deferred.export([_table(frame)], path, InputFiles(result_of(model).given))
        self._written(rows, path, model.notices)

    def predictions(
        self,
        model: Model,
        new: Any,
        level: float | None,
        scale: str,
        limits: str,
        unseen: str,
        reading: Mapping[str, Any],
        path: Path | None,
        model_file: Path,
    ) -> None:
        """Print predictions beside their predictors, a chunk at a time, or write them to ``path``."""
        predictions = deferred.NewPredictions(result_of(model), new, level, scale, reading, limits, unseen)
        typed = isinstance(new, Mapping)
        if path is not None:
            rows = predictions.write(path, model_file)
            self._written(rows, path, predictions.notices(typed))
        elif self.as_json:
            found = [row for part in predictions.parts() for row in records(part)]
            self.json({"predictions": found, "notes": predictions.key}, predictions.notices(typed))
        else:
            for part in predictions.parts():
                self.document((predictions.grid(part),))
            self.document((Bullets(predictions.key),), predictions.notices(typed))

    def doses(self, model: Model, doses: Frame) -> None:
        """Print a dose-response curve, and the dose for each probability."""
        table = _table(doses)
        caption = "The dose (x) that gives each probability (y), with Fieller's limits"
        if self.as_json:
            self.json({**model.to_dict("shell"), "inverse": records(table)})
        else:
            self.document((*model.document("shell"), plain_grid(table, caption)))

    def _written(self, rows: int, path: Path, notices: Sequence[Notice]) -> None:
        said = Paragraph(f"Wrote {counted(rows, 'row')} to {path}.")
        self.result(lambda: {"rows": rows, "output": str(path)}, lambda: (said,), notices)


def _table(frame: Frame) -> Table:
    """A polars frame, which is what a file's results come as, as named columns."""
    return {series.name: series.to_numpy() if series.dtype.is_numeric() else series.to_list() for series in frame}
