"""Write to standard output, which may be closed or full."""

import os
import sys
from typing import TextIO

from linewise.core.document import Document
from linewise.documents.writers.text import WIDTH, to_text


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
