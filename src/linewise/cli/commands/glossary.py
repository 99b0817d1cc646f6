"""``linewise glossary``."""

from typing import Annotated

import typer

from linewise.cli.printing import print_document


def command(
    words: Annotated[list[str] | None, typer.Argument(metavar="[TERM]", help="Only this term.")] = None,
) -> None:
    """Define the words of regression.

    \b
    Examples:
      linewise glossary
      linewise glossary standard error
    """
    from linewise.narrative.glossary import glossary_document

    print_document(glossary_document(" ".join(words) if words else None))
