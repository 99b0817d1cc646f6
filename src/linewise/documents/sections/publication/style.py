"""The options of a table of estimates, checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from linewise.core.errors import OptionError
from linewise.core.numbers import correlation, exact, p_value
from linewise.core.options import choice, flag, several, text, whole_number

STATISTICS = ("ci", "se", "t", "p", "beta")
STYLES = ("plain", "apa")
MOST_DIGITS = 15
APA_SYMBOLS = ("Note.", "B", "SE", "t", "z", "p", "R", "F", "N", "n", "M", "SD", "Mdn")
_USUAL_STARS = (0.05, 0.01, 0.001)


@dataclass(frozen=True)
class TableStyle:
    """How a table is shown. Build it with :func:`table_style`; None and () leave the choice to the table.

    Attributes
    ----------
    stars : the p-values below which an estimate gets one more star, falling
    terms : the rows to show, in order, each with any new label
    names, rows : the headings of several models, and the user's own rows below them
    """

    digits: int | None = None
    statistics: tuple[str, ...] = ()
    stars: tuple[float, ...] = ()
    apa: bool = False
    ratios: bool | None = None
    terms: Mapping[str, str | None] | None = None
    per: Any = None
    caption: str | None = None
    names: Any = None
    rows: Any = None

    @property
    def symbols(self) -> tuple[str, ...]:
        """The words that are set in italics."""
        return APA_SYMBOLS if self.apa else ()

    def bounded(self, shown: str) -> str:
        """A formatted number that cannot pass 1. APA style writes those with no leading zero."""
        return shown.replace("0.", ".", 1) if self.apa and shown.lstrip("-< ").startswith("0.") else shown

    def p_value(self, p: float | None) -> str:
        """A p-value for a cell."""
        return self.bounded(p_value(p))

    def share(self, value: float | None) -> str:
        """R², or its like."""
        return self.bounded(correlation(value, self.digits or (2 if self.apa else 3)))

    def stars_for(self, p: float) -> str:
        """A star for each threshold that the p-value lies below."""
        return "*" * sum(p < threshold for threshold in self.stars)

    def note(self, sentences: Iterable[str]) -> str:
        """The sentences below a table, ending with the key to any stars."""
        key = (f"{'*' * at} p < {self.bounded(exact(p))}" for at, p in enumerate(self.stars, start=1))
        body = " ".join([*sentences, f"{', '.join(key)}." if self.stars else ""]).strip()
        return f"Note. {body}" if self.apa and body else body


def table_style(
    *,
    digits: Any = None,
    statistic: Any = None,
    stars: Any = None,
    style: Any = None,
    ratios: Any = None,
    terms: Any = None,
    per: Any = None,
    caption: Any = None,
    names: Any = None,
    rows: Any = None,
) -> TableStyle:
    """Check a table's keywords. ``per``, ``names`` and ``rows`` are checked later, against the models."""
    asked = () if statistic is None else several(statistic)
    statistics = (choice("statistic", name, (*STATISTICS, "z")).replace("z", "t") for name in asked)
    return TableStyle(
        None if digits is None else whole_number("digits", digits, 0, MOST_DIGITS),
        tuple(dict.fromkeys(statistics)),
        _thresholds(stars),
        style is not None and choice("style", style, STYLES) == "apa",
        None if ratios is None else flag("ratios", ratios),
        None if terms is None else _terms(terms),
        per,
        None if caption is None else text("caption", caption),
        names,
        rows,
    )


def _thresholds(stars: Any) -> tuple[float, ...]:
    if stars is None or isinstance(stars, bool):
        return _USUAL_STARS if stars else ()
    given = several(stars)
    if len(given) > len(_USUAL_STARS) or not all(isinstance(p, Real) and 0 < float(p) < 1 for p in given):
        raise OptionError(f"stars must be True, or up to three p-values such as [0.1, 0.05, 0.01]; got {stars!r}.")
    return tuple(sorted(set(given), reverse=True))


def _terms(terms: Any) -> dict[str, str | None]:
    given = dict(terms) if isinstance(terms, Mapping) else dict.fromkeys(several(terms))
    if not given:
        raise OptionError("terms is empty, so the table would be too. Name the rows to show, or leave it out.")
    return {
        text("A name in terms", name): None if label is None else text("A label in terms", label)
        for name, label in given.items()
    }


def per_model(name: str, given: Any, count: int) -> tuple[str, ...]:
    """An option that has one text for each model."""
    texts = list(several(given))
    if len(texts) != count:
        raise OptionError(f"{name} needs one entry for each model, {count} in all; got {given!r}.")
    return tuple(("Yes" if text else "No") if isinstance(text, bool) else str(text) for text in texts)
