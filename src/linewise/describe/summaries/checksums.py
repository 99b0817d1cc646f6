"""Hashes that tell whether a later analysis has the same data."""

import hashlib
import zlib
from collections.abc import Sequence
from functools import partial
from operator import add
from pathlib import Path

import numpy as np

from linewise.core.errors import DataError
from linewise.data.chunk import Labels
from linewise.data.sample import row_hash
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Rows


def files_hash(paths: Sequence[Path]) -> str:
    """The SHA-256 of the files' bytes, one after another: what ``cat FILES | sha256sum`` gives."""
    digest = hashlib.sha256()
    for path in paths:
        try:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        except OSError as error:
            raise DataError(f"The data file can no longer be read: {error.strerror}.") from error
    return digest.hexdigest()


def rows_hash(dataset: Dataset) -> str:
    """A checksum of the fitted rows' values and positions, the same under any chunking."""
    return f"{dataset.reduce(partial(_summed, sorted(dataset.scan.info)), add) % 2**52:013x}"


def _summed(names: Sequence[str], rows: Rows) -> int:
    total = 0
    for chunk in filter(None, (rows.chunk, rows.earlier)):
        mixed = row_hash(chunk.row_numbers)
        for name in names:
            column = chunk.columns[name]
            if isinstance(column, Labels):
                codes = (zlib.crc32(level.encode(errors="replace")) for level in column.levels)
                column = column.mapped(codes, -1, np.float64)
            mixed = row_hash(column.astype(np.float64).view(np.int64) ^ mixed.view(np.int64))
        total += int((mixed * 2.0**53).astype(np.uint64).sum())
    return total
