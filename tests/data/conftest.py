from types import SimpleNamespace

import numpy as np
import pytest

from linewise.core.names import find_columns
from linewise.core.read_options import make_read_options
from linewise.data.chunk import Labels, concatenate
from linewise.data.layout import footer
from linewise.data.opening import open_source
from linewise.data.readers import files

# The reader copies HELD_BYTES when it is loaded, which must not happen while a test has changed it.
from linewise.data.readers.delimited import reading, text_blocks  # noqa: F401


def _listed(column):
    if isinstance(column, Labels):
        return column.mapped(column.levels, None, object).tolist()
    return [None if np.isnan(value) else value for value in column.tolist()]


@pytest.fixture
def load():
    """Read columns, given as "y x", in one whole pass. Without names, read them all, as explore does."""

    def load(data, names="", labels="", **options):
        wanted = names.split() if isinstance(names, str) else names
        source = open_source(data, make_read_options(options), wanted)
        found = find_columns(wanted or source.columns, source.columns, source.name)
        scan = source.scan(list(found.values()), labels.split())
        whole = concatenate(scan.reduce(lambda chunk: [chunk], list.__add__))
        return SimpleNamespace(
            source=source,
            scan=scan,
            rows=whole.row_numbers.tolist(),
            columns={name: _listed(whole.columns[column]) for name, column in found.items()},
            notices=" ".join(map(str, scan.notices)),
        )

    return load


@pytest.fixture
def streaming(monkeypatch):
    """Treat every file as large, and cut it into many blocks."""
    monkeypatch.setattr(files, "HELD_BYTES", 0)
    monkeypatch.setattr(text_blocks, "BLOCK_BYTES", 700)
    monkeypatch.setattr(text_blocks, "FIRST_BLOCK_BYTES", 200)
    monkeypatch.setattr(footer, "LAST_ROWS", 8)


@pytest.fixture(params=["held", "streamed"])
def either_way(request):
    """Run a test on a file that is held, and again on one that is streamed."""
    if request.param == "streamed":
        request.getfixturevalue("streaming")


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def saved(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return saved
