"""The effects of a model's groups, as the command prints them."""

from linewise.core.document import Document, Heading, Paragraph
from linewise.core.tables import Table
from linewise.documents.sections.tables import plain_grid

_MOST_ROWS = 100
_TITLES = {"group": "Factor", "level": "Group", "set": "Connected set"}


def group_effects_document(effects: Table) -> Document:
    """The first groups' effects."""
    shown: Document = (Heading("Effects of the groups", 4), plain_grid(effects, most_rows=_MOST_ROWS, labels=_TITLES))
    if (count := len(effects["level"])) > _MOST_ROWS:
        shown += (Paragraph(f"The first {_MOST_ROWS} of {count:,} are shown. --json prints all of them."),)
    return shown
