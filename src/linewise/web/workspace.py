"""The tables that the page has been given, and the last few things computed from them."""

import json
import secrets
import shutil
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple

from linewise.api.fitting import fit
from linewise.api.model import Model, result_of
from linewise.core.errors import LinewiseError
from linewise.core.read_options import ReadOptions
from linewise.core.spec import FitSpec
from linewise.data.opening import open_source
from linewise.data.readers.paths import located
from linewise.narrative.findings.finding import Finding
from linewise.plots.subject import Subject
from linewise.web.memo import Memo
from linewise.web.overview import Overview

MOST_UPLOAD_BYTES = 2 * 2**30
# Uploads stay until the server stops, as another tab may still be showing them.
MOST_STORED_BYTES = 10 * 2**30

Origin = Literal["example", "command", "upload", "paste"]


class File(NamedTuple):
    """``name`` is what its user calls it: an upload's name, or the path that was given to the command."""

    path: Path
    name: str
    origin: Origin


class TooLarge(LinewiseError):
    """A request is past its size limit."""


class Workspace:
    """A private folder of uploads. Requests name a table only by the random key that it was given."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="linewise-"))
        self._files: dict[str, File] = {}
        self._stored = 0
        # The state after the last step, for whoever has closed the browser's tab.
        self.latest: dict[str, Any] | None = None
        self._tables = Memo[Overview](4)
        self._models = Memo[tuple[Model, Subject]](12)
        self._findings = Memo[tuple[Finding, ...]](4)

    def close(self) -> None:
        """Remove the uploads."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def add(self, file: File) -> str:
        """Offer a file to the page, and give its key."""
        key = secrets.token_hex(12)
        self._files[key] = file
        return key

    async def receive(self, name: str, origin: Origin, declared: int, body: AsyncIterator[bytes]) -> str:
        """Stream an upload to the folder. Its name is only shown, and never used as a path."""
        self._require_room(declared)
        path = self.folder / secrets.token_hex(12)
        try:
            with path.open("wb") as file:
                async for part in body:
                    self._require_room(file.tell() + len(part))
                    file.write(part)
                self._stored += file.tell()
        except BaseException as error:
            path.unlink(missing_ok=True)
            if isinstance(error, OSError):
                raise LinewiseError(f"The file could not be stored: {error.strerror}. Free some disk space.") from None
            raise
        return self.add(File(path, PurePosixPath(name.replace("\\", "/")).name[-200:] or "data.csv", origin))

    def file(self, key: str) -> File:
        """The file that has this key."""
        if key not in self._files:
            raise LinewiseError("This table is no longer here, as linewise was restarted. Open the file again.")
        return self._files[key]

    def table(self, key: str, reading: ReadOptions, heading: str | None = None) -> Overview:
        """A file's table, read with these options, and with the replicates under a ``heading`` as one column."""
        file = self.file(key)
        # A file that was given to the command can be edited meanwhile.
        stamp = file.path.stat().st_mtime_ns if file.path.exists() else 0
        return self._tables.get(
            json.dumps([key, stamp, reading.keywords(), heading]),
            lambda: Overview(
                open_source(located(Path(file.name).name, [file.path]), reading, [heading] if heading else ())
            ),
        )

    def subject(self, table: Overview, spec: FitSpec) -> tuple[Model, Subject]:
        """A model, and what its figures share. Its tables, figures and reports all come from one fit."""

        def fitted() -> tuple[Model, Subject]:
            model = fit(spec.formula, table.source, **spec.options())
            return model, Subject(result_of(model), lambda: self.findings(model))

        return self._models.get((table, spec.formula, json.dumps(spec.options())), fitted)

    def findings(self, model: Model) -> tuple[Finding, ...]:
        """A model's findings. Of several requests that need them at once, one runs the checks."""
        return self._findings.get(model, lambda: tuple(model.check()))

    def _require_room(self, size: int) -> None:
        if size > MOST_UPLOAD_BYTES:
            raise TooLarge(
                f"The page takes files of up to {MOST_UPLOAD_BYTES / 2**30:g} GB. Give a larger one to the "
                "command: linewise serve FILE"
            )
        if self._stored + size > MOST_STORED_BYTES:
            raise TooLarge("The uploads so far fill the page's folder. Stop linewise serve, and start it again.")
