"""What commands write to standard output."""

import json
from collections.abc import Mapping
from typing import Any

from linewise.core.document import Document
from linewise.render.text import to_text


def print_document(document: Document) -> None:
    """Print a document as plain text."""
    print(to_text(document))


def print_json(content: Mapping[str, Any]) -> None:
    """Print one JSON object, with null for what is undefined."""
    from linewise.core.tables import plain

    print(json.dumps(plain(content), indent=2, allow_nan=False))
