"""What to call columns, and how to write amounts of them in their units."""

import re
from collections import Counter
from dataclasses import dataclass

from linewise.core.numbers import short
from linewise.describe.quantities import Quantity
from linewise.design.levels import date_text, factor_inner
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Name, Node, label

_BRACKETED = re.compile(r"(.*\S)\s*[(\[]\s*([^()\[\]]{1,24}?)\s*[)\]]")
_WORDS = [
    "second",
    "minute",
    "hour",
    "day",
    "week",
    "month",
    "year",
    "metre",
    "meter",
    "kilometre",
    "kilometer",
    "mile",
    "yard",
    "litre",
    "liter",
    "gallon",
    "gram",
    "kilogram",
    "tonne",
    "ton",
    "pound",
    "ounce",
    "acre",
    "hectare",
    "degree",
    "dollar",
    "euro",
    "point",
    "unit",
    "beat",
    "cell",
    "step",
    "thousand",
    "million",
    "billion",
]
# "Score (baseline)" and "Sex (0 = male)" name no unit, so only these count as one.
_SYMBOL = (
    r"(?:[nµμumcdkMG]?(?:m|g|l|L|s|mol|M|Pa|J|W|Wh|V|A|N|Hz|B|cal|Eq|IU|U|Gy|Sv|t)|mm ?Hg|hPa|min|sec|h|hrs?|d|wks?|mo|"
    r"yrs?|y|in|ft|mi|lbs?|oz|ha|cc|hp|psi|bar|atm|dB|ppm|ppb|bpm|rpm|mph|mpg|K|° ?[CF]?|%|‰|[$€£¥]|USD|EUR|GBP|JPY|"
    rf"CHF|CNY|INR|inches|feet|percent|(?i:{'|'.join(_WORDS)})s?)(?:\^?-?[123]|[²³])?"
)
_UNIT = re.compile(rf"{_SYMBOL}(?:(?: ?/ ?| per |[· ]){_SYMBOL}){{0,3}}")


@dataclass(frozen=True)
class Named:
    """A label and its unit, which may be empty."""

    label: str
    unit: str = ""
    is_date: bool = False

    @property
    def title(self) -> str:
        """For an axis or a table: ``Weight (kg)``."""
        return f"{self.label} ({self.unit})" if self.unit and f"({self.unit})" not in self.label else self.label

    def amount(self, text: str, bare: str = "") -> str:
        """A formatted number with the unit, or with ``bare`` where there is none."""
        unit = self.unit or bare
        if unit in ("$", "€", "£", "¥"):
            return f"-{unit}{text[1:]}" if text.startswith("-") else unit + text
        if text == "1" and unit.lower().removesuffix("s") in (*_WORDS, "percentage point"):
            unit = unit.removesuffix("s")
        return text + unit if unit in ("", "%", "°") else f"{text} {unit}"

    def difference(self, text: str, bare: str = "") -> str:
        """As :meth:`amount`, for a difference: one of percentages is in percentage points."""
        named = Named(self.label, "percentage points") if self.unit in ("%", "percent") else self
        return named.amount(text, bare)

    def value(self, value: float, digits: int = 6) -> str:
        """A value of the column."""
        if self.is_date:
            return date_text(value)
        text = short(value, digits)
        # A year is not written with a comma.
        return self.amount(text.replace(",", "") if abs(value) < 10_000 else text)


def from_header(header: str) -> Named:
    """A header's label and unit.

    >>> from_header("Weight (kg)").unit, from_header("Score (baseline)").unit
    ('kg', '')
    """
    found = _BRACKETED.fullmatch(header.strip()) if len(header) < 300 else None
    return Named(found[1], found[2]) if found and _UNIT.fullmatch(found[2]) else Named(header)


class Names:
    """A model's names: the user's own, else a file's variable labels, else the headers."""

    def __init__(self, fit: Fit) -> None:
        self.design, spec = fit.design, fit.spec
        found = {n: from_header(spec.labels.get(n) or info.label or n) for n, info in self.design.info.items()}
        uses = Counter(named.label for named in found.values())
        self.columns = {
            name: Named(
                named.label if uses[named.label] == 1 else name,
                spec.units.get(name) or self.design.info[name].unit or named.unit or from_header(name).unit,
                self.design.info[name].kind == "date",
            )
            for name, named in found.items()
        }

    def of(self, node: Node) -> Named:
        """A column or a factor by its label; anything computed as the formula has it."""
        inner = factor_inner(node)
        return self.columns[inner.name] if isinstance(inner, Name) else Named(label(inner))

    def value(self, quantity: Quantity, value: float) -> str:
        """A numeric quantity's value, or the level with this index."""
        if quantity.shape == "factor":
            return self.design.levels[quantity.node][int(value)]
        return self.of(quantity.node).value(value)

    def setting(self, quantity: Quantity, value: float) -> str:
        """``sex = male``."""
        return f"{self.of(quantity.node).label} = {self.value(quantity, value)}"


def changes_in(fit: Fit, name: str, lead: str = "the change in") -> str:
    """A column as a differenced fit speaks of it; for any other fit, its name."""
    return f"{lead} {name}" if fit.spec.difference else name


def linear_predictor_name(fit: Fit) -> str:
    """The left side of the model's equation, such as ``log odds of (died = yes)``."""
    outcome, labels = label(fit.design.formula.outcome), fit.design.outcome_labels
    event = f"{outcome} = {labels[1] if labels else 1}"
    subject = fit.vocabulary.subject.removeprefix("the ").format(changes_in(fit, outcome, "change in"))
    return fit.link.formula.format(outcome=subject, event=event)
