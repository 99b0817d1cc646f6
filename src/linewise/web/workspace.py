"""The tables that the page has been given, and the last few things computed from them."""

import json
import secrets
import shutil
import tempfile
from collections.abc import AsyncIterator, Mapping
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from linewise.api.fitting import fit
from linewise.api.model import Model
from linewise.core.errors import LinewiseError
from linewise.core.read_options import READ_OPTIONS, STEERING, ReadOptions
from linewise.core.spec import FIT_OPTIONS, make_spec
from linewise.data.opening import open_source
from linewise.data.readers.paths import located
from linewise.data.source import Source

MOST_UPLOAD_BYTES = 2 * 2**30
# Uploads stay until the server stops, as another tab may still be showing them.
MOST_STORED_BYTES = 10 * 2**30
# With a scheduler, a request could name another machine.
PAGE_OPTIONS = {name: option for name, option in (FIT_OPTIONS | READ_OPTIONS).items() if name not in STEERING}


class TooLarge(LinewiseError):
    """A request is past its size limit."""


class Workspace:
    """A private folder of uploads. Requests name a table only by the random key that it was given."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="linewise-"))
        self._tables: dict[str, tuple[Path, str]] = {}
        self._stored = 0
        self._source = lru_cache(4)(self._open)
        self._model = lru_cache(8)(self._fit)

    def close(self) -> None:
        """Remove the uploads."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def add(self, path: Path, name: str) -> dict[str, str]:
        """Offer a file to the page under this name."""
        key = secrets.token_hex(12)
        self._tables[key] = path, name
        return {"table": key, "name": name}

    async def receive(self, name: str, declared: int, body: AsyncIterator[bytes]) -> dict[str, str]:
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
        return self.add(path, PurePosixPath(name.replace("\\", "/")).name[-200:] or "data.csv")

    def source(self, request: Mapping[str, Any]) -> Source:
        """The table that a request names, read with its options."""
        return self._source(str(request.get("table")), make_spec("", _options(request)).read, self._stamp(request))

    def model(self, request: Mapping[str, Any]) -> Model:
        """The model that a request describes. Its figures, predictions and reports share one fit."""
        return self._model(self.source(request), str(request.get("formula")), json.dumps(_options(request)))

    def typed_name(self, request: Mapping[str, Any]) -> str:
        """What to call a request's table in code: an upload's name, or the path given to the command."""
        return self._tables[str(request["table"])][1]

    def _stamp(self, request: Mapping[str, Any]) -> int:
        """Changes when the file does, so that one given on the command line can be edited meanwhile."""
        if str(request.get("table")) not in self._tables:
            raise LinewiseError("This table is no longer here, as the server was restarted. Open the file again.")
        path = self._tables[str(request["table"])][0]
        return path.stat().st_mtime_ns if path.exists() else 0

    def _open(self, key: str, options: ReadOptions, stamp: int) -> Source:
        path, name = self._tables[key]
        return open_source(located(Path(name).name, [path]), options)

    def _fit(self, source: Source, formula: str, options: str) -> Model:
        return fit(formula, source, **json.loads(options))

    def _require_room(self, size: int) -> None:
        if size > MOST_UPLOAD_BYTES:
            raise TooLarge(
                f"The page takes files of up to {MOST_UPLOAD_BYTES / 2**30:g} GB. Give a larger one to the "
                "command: linewise serve FILE"
            )
        if self._stored + size > MOST_STORED_BYTES:
            raise TooLarge("The uploads so far fill the page's folder. Stop linewise serve, and start it again.")


def _options(request: Mapping[str, Any]) -> dict[str, Any]:
    options = request.get("options", {})
    if not isinstance(options, dict) or not options.keys() <= PAGE_OPTIONS.keys():
        raise LinewiseError("The page cannot use these options. Reload it, or use the command.")
    return options
