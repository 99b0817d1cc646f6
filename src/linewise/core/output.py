"""Write a file whole or not at all, and never over an input."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from linewise.core.errors import LinewiseError


@contextmanager
def whole_file(path: str | os.PathLike[str], inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a temporary path beside ``path``, which takes its place only if the block succeeds."""
    if not isinstance(path, str | os.PathLike):
        raise LinewiseError(f"The output must be a path; got {type(path).__name__}.")
    try:
        # Path.expanduser would raise for a name such as ~model.json, which is no user's home.
        target = Path(os.path.expanduser(path)).resolve()  # noqa: PTH111
        if target.exists():
            _require_replaceable(target, path, inputs)
        draft = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
        try:
            draft.touch(target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666, exist_ok=False)
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LinewiseError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


def _require_replaceable(target: Path, name: str | os.PathLike[str], inputs: Iterable[Path]) -> None:
    if not target.is_file():
        raise LinewiseError(f"{name} is not an ordinary file. Give a file name to write to.")
    if _was_standard_input(target) or any(source.exists() and target.samefile(source) for source in inputs):
        raise LinewiseError(f"{name} is an input, and writing there would destroy it. Choose another name.")
    # Renaming would get past the file's permissions, as would an administrator.
    if not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise LinewiseError(f"{name} is read-only. Choose another name, or make it writable.")


def _was_standard_input(target: Path) -> bool:
    """Whether standard input is this file, and has been read from."""
    try:
        descriptor = sys.stdin.fileno()
        return os.path.samestat(os.fstat(descriptor), target.stat()) and os.lseek(descriptor, 0, os.SEEK_CUR) > 0
    except (AttributeError, OSError, ValueError):
        return False
