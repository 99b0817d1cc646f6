"""Value labels such as "Refused", whose codes are no measurements even where the file does not say so."""

import re
from collections.abc import Mapping

from linewise.core.errors import DataError
from linewise.core.numbers import exact
from linewise.core.read_options import ReadOptions
from linewise.core.words import listed
from linewise.data.cells.problems import as_missing, as_real, quoted

# Compiled on first use, since few files have labels.
_NO_ANSWER = (
    r"(?i)\b(?:missing|refused?|refusal|(?:don.?t|do not) know|no (?:answer|response|data)|unknown|inapplicable"
    r"|not (?:applicable|asked|answered|available|stated|ascertained)|keine angabe|wei(?:ß|ss) nicht"
    r"|prefer not|declined? to|can.?t (?:say|choose)|ne sait pas|sans réponse|no (?:sabe|contesta))\b"
    r"|^(?:dk|n/?a|iap)$"
)


def no_answers(labels: Mapping[float, str], options: ReadOptions) -> dict[float, str]:
    """Those labels that mean no answer, but for any that ``keep`` names by code or by label."""
    return {
        code: label
        for code, label in labels.items()
        if re.search(_NO_ANSWER, label) and exact(code) not in options.keep and label not in options.keep
    }


def refuse_no_answers(name: str, labels: Mapping[float, str], options: ReadOptions, where: str = "") -> None:
    """Stop where a column with such codes is used as numbers. ``where`` follows the codes in the message."""
    if found := no_answers(labels, options):
        codes = list(map(exact, found))
        raise DataError(
            f"The column {name} holds {with_labels(found)}{where}. "
            "That looks like a code for a missing value, but the file does not declare it as one.",
            [as_missing(options, *codes), as_real(options, *codes)],
        )


def with_labels(labels: Mapping[float, str]) -> str:
    """Codes for a message, each with its label."""
    return listed((f"{exact(code)} ({quoted(label)})" for code, label in labels.items()), most=4)
