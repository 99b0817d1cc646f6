"""What to call columns, and how to write amounts of them in their units."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from linewise.core.dates import date_text
from linewise.core.legends import split_legend
from linewise.core.names import folded
from linewise.core.numbers import exact, short
from linewise.core.words import counted, listed
from linewise.data.chunk import BOOLEAN, ColumnInfo
from linewise.describe.effects.covariates import Quantity
from linewise.describe.effects.increments import PERIODS
from linewise.design.levels import factor_inner
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Call, Chain, Name, Node, bare, is_condition, label
from linewise.formula.tokens import lag_of
from linewise.formula.words import condition_words
from linewise.narrative.phrases.grammar import singular, uncapitalised

_BRACKETED = re.compile(r"(.*\S)\s*[(\[]\s*([^()\[\]]{1,24}?)\s*[)\]]")
_UNIT_WORDS = (
    "second|minute|hour|day|week|month|year|metre|meter|kilometre|kilometer|mile|yard|litre|liter|gallon|gram|"
    "kilogram|tonne|ton|pound|ounce|acre|hectare|degree|dollar|euro|point|unit|beat|cell|step|thousand|million|billion"
)
# "Score (baseline)" and "Sex (0 = male)" name no unit, so only these count as one.
_SYMBOL = (
    r"(?:[nµμumcdkMG]?(?:m|g|l|L|s|mol|M|Pa|J|W|Wh|V|A|N|Hz|B|cal|Eq|IU|U|Gy|Sv|t)|mm ?Hg|hPa|min|sec|h|hrs?|d|wks?|mo|"
    r"yrs?|y|in|ft|mi|lbs?|oz|ha|cc|hp|psi|bar|atm|dB|ppm|ppb|bpm|rpm|mph|mpg|K|° ?[CF]?|%|‰|[$€£¥]|USD|EUR|GBP|JPY|"
    rf"CHF|CNY|INR|inches|feet|percent|(?i:{_UNIT_WORDS})s?)(?:\^?-?[123]|[²³])?"
)
# Compiled on first use, since few headers have brackets.
_UNIT = rf"{_SYMBOL}(?:\.?(?: ?/ ?| per |[· ]){_SYMBOL}){{0,3}}\.?"
_INTERVAL = re.compile(r"[(\[][^,]+,[^,]+[)\]]")
_CURRENCIES = ("$", "€", "£", "¥")
_YES_NO = {("0", "1"), ("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t")}
# A column of 0 and 1 with such a name codes two kinds, and neither of them is "yes".
_KIND = re.compile(
    r"^age$|(?:^|[\W_])(?:sex|gender|group|arm|type|kind|class|category|site|centre|center|side|race)$", re.I
)
# Endings of nouns that one can be with or without. Other yes/no labels may be adjectives or persons: "female".
_CONDITION = re.compile(r"(?:ing|ion|ment|ity|[ae]ncy|ery|ory|apy|sis|tes|[em]ia|ma|[ae]nce|ure|use|ease|cancer)$")
_TRANSFORMS = {
    "log": "logarithm",
    "log2": "base-2 logarithm",
    "log10": "base-10 logarithm",
    "sqrt": "square root",
}


@dataclass(frozen=True)
class Named:
    """A label and its unit, which may be empty. ``in_sentence`` is the label in running text, where that differs."""

    label: str
    unit: str = ""
    is_date: bool = False
    in_sentence: str = ""

    @property
    def text(self) -> str:
        """For the middle of a sentence: ``maternal age``."""
        return self.in_sentence or self.label

    @property
    def title(self) -> str:
        """For an axis or a table: ``Weight (kg)``."""
        return self.with_unit(self.label)

    @property
    def legend(self) -> dict[float, str]:
        """What the label itself says that the column's codes mean."""
        return split_legend(self.label)[1]

    def is_yes_no(self, levels: Sequence[str]) -> bool:
        """Whether these values mean no and yes. With a unit 0 and 1 are amounts, and they may code two kinds."""
        if (legend := self.legend) and tuple(levels) == ("0", "1"):
            return one_is_yes(legend)
        return is_no_and_yes(levels) and not (self.unit or _KIND.search(self.label))

    def with_unit(self, name: str) -> str:
        """A name for the column, followed by the unit in brackets."""
        return f"{name} ({self.unit})" if self.unit and f"({self.unit})" not in name else name

    def amount(self, text: str, bare: str = "") -> str:
        """A formatted number with the unit, or with ``bare`` where there is none."""
        unit = self.unit or bare
        if unit in _CURRENCIES:
            return f"-{unit}{text[1:]}" if text.startswith("-") else unit + text
        if unit in ("", "%", "°"):
            return text + unit
        if unit.lstrip("".join(_CURRENCIES))[:1].isdigit():
            return unit if text == "1" else f"{text} × {unit}"
        return f"{text} {singular(unit) if text == '1' else unit}"

    def difference(self, text: str, bare: str = "") -> str:
        """As :meth:`amount`, for a difference: one of percentages is in percentage points."""
        named = Named(self.label, "percentage points") if self.unit in ("%", "percent") else self
        return named.amount(text, bare)

    def value(self, value: float, digits: int = 6) -> str:
        """A value of the column."""
        return date_text(value) if self.is_date else self.amount(short(value, digits))

    def span(self, low: float, high: float) -> str:
        """``18 to 42.2 kg``, with a unit that follows its number written once."""
        if self.is_date or self.unit in (*_CURRENCIES, "%", "°"):
            return f"{self.value(low, 4)} to {self.value(high, 4)}"
        return f"{short(low, 4)} to {self.value(high, 4)}"


def step_text(named: Named, step: float) -> str:
    """A step as it follows "per": ``year``, ``5 kg`` or ``10 units``."""
    if named.is_date:
        return next((name for name, days in PERIODS.items() if days == step), f"{short(step, 10)} days")
    return named.difference(short(step, 6), "units").removeprefix("1 ")


def from_header(header: str) -> Named:
    """A header's label and unit.

    >>> from_header("Weight (kg)").unit, from_header("Score (baseline)").unit
    ('kg', '')
    """
    found = _BRACKETED.fullmatch(header.strip()) if len(header) < 300 else None
    return Named(found[1], found[2].rstrip(".")) if found and re.fullmatch(_UNIT, found[2]) else Named(header)


def is_no_and_yes(levels: Sequence[str]) -> bool:
    """Whether these are two levels that mean no and yes, in that order."""
    return len(levels) == 2 and tuple(map(folded, levels)) in _YES_NO


def one_is_yes(meanings: Mapping[float, str]) -> bool:
    """Whether the meanings of some codes are no for 0 and yes for 1, of which one may go without saying."""
    return {*meanings} <= {0, 1} and is_no_and_yes([meanings.get(0, "no"), meanings.get(1, "yes")])


def column_names(
    info: Mapping[str, ColumnInfo], labels: Mapping[str, str], units: Mapping[str, str]
) -> dict[str, Named]:
    """Each column's name: the user's own, else a file's variable label, else its header."""
    found = {name: from_header(labels.get(name) or info[name].label or name) for name in info}
    uses = Counter(named.label for named in found.values())
    columns = {}
    for name, named in found.items():
        shown = named.label if uses[named.label] == 1 else name
        unit = units.get(name) or info[name].unit or named.unit or from_header(name).unit
        # A header of one word is an identifier, which must stay as the data spell it.
        is_phrase = shown != name or " " in name
        columns[name] = Named(shown, unit, info[name].kind == "date", uncapitalised(shown) if is_phrase else "")
    for name in info:
        if (lag := lag_of(name)) and lag[0] in columns and not (labels.get(name) or info[name].label):
            named, earlier = columns[lag[0]], f"{counted(lag[1], 'step')} earlier"
            columns[name] = replace(named, label=f"{named.label}, {earlier}", in_sentence=f"{named.text} {earlier}")
    return columns


class Names:
    """What a model's columns, levels and values are called."""

    def __init__(self, fit: Fit) -> None:
        self.design = fit.design
        self.columns = column_names(fit.design.info, fit.spec.labels, fit.spec.units)
        factors = {factor_inner(variable) for variable in fit.design.levels}
        for name, named in self.columns.items():
            stem, legend = split_legend(named.label)
            # Sentences name these values one by one. A scale keeps its key, which says which way it runs.
            if legend and (Name(name) in factors or {*legend} in ({0, 1}, {1, 2}) or one_is_yes(legend)):
                self.columns[name] = replace(named, in_sentence=uncapitalised(stem) or name)

    def of(self, node: Node) -> Named:
        """A column or a factor by its label; anything computed as the formula has it."""
        inner = factor_inner(node)
        if is_condition(inner):
            is_outcome = inner == self.design.formula.outcome
            words = self.condition(inner, verb="being") if is_outcome else f"whether {self.condition(inner)}"
            return Named(label(bare(inner)), in_sentence=words)
        match inner:
            case Name(name):
                return self.columns[name]
            case Call("cut", Name(name)):
                return Named(self.columns[name].title, in_sentence=self.columns[name].text)
            case Call("cbind", events, more=(Chain((total, part), ("-",)),)) if part == events:
                return Named(
                    f"{self.of(events).label} out of {self.of(total).text}",
                    in_sentence=f"{self.of(events).text} out of {self.of(total).text}",
                )
            case Call("cbind", events, more=(others,)):
                return Named(
                    f"{self.of(events).label} against {self.of(others).text}",
                    in_sentence=f"{self.of(events).text} against {self.of(others).text}",
                )
            case Call("I", computed):
                return Named(label(computed))
            case Call("log1p", argument):
                return Named(label(inner), in_sentence=f"the logarithm of {self.of(argument).text} + 1")
            case Call(function, argument) if function in _TRANSFORMS:
                return Named(label(inner), in_sentence=f"the {_TRANSFORMS[function]} of {self.of(argument).text}")
        return Named(label(inner))

    def condition(self, node: Node, holds: bool = True, verb: str = "is") -> str:
        """``age is at least 65 years``."""
        return condition_words(node, holds, verb, lambda part: self.of(part).text, self.number)

    def value_labels(self, node: Node) -> dict[float, str]:
        """What a column's codes mean, by its value labels or else by its name. Empty for anything else."""
        if not isinstance(node, Name):
            return {}
        info = self.design.info[node.name]
        codes = info.codes if info.codes and info.kind == "text" else {}
        return {code: level for level, code in codes.items() if level != exact(code)} or self.of(node).legend

    def hides_codes(self, node: Node) -> bool:
        """Whether a column's codes have meanings that its name in a sentence does not give."""
        return bool(self.value_labels(node)) and not split_legend(self.of(node).text)[1]

    def number(self, node: Node, value: float, digits: int = 15) -> str:
        """A value as a formula has it, with its unit or its label: ``65 years``, ``2 (No)``."""
        text, meaning = self.of(node).value(value, digits), self.value_labels(node).get(value)
        return f"{text} ({meaning})" if meaning else text

    @property
    def event(self) -> str:
        """What a yes/no outcome is the probability of: ``death``, ``status being dead``."""
        outcome = self.design.formula.outcome
        named, labels = self.of(outcome), self.design.outcome_labels
        if not labels and self.design.weight_kind == "trials":
            return f"an event ({named.text})"
        if not (labels or isinstance(outcome, Name)):
            return named.text
        other, event = labels or ("0", "1")
        # Value labels that are numbers are no codes.
        meanings = _by_level(named.legend if labels else self.value_labels(outcome))
        if other in meanings or event in meanings:
            is_plain = is_no_and_yes([meanings.get(other, "no"), meanings.get(event, "yes")])
        else:
            is_plain = is_no_and_yes([other, event]) and not (event == "1" and _KIND.search(named.label))
        is_plain |= folded(meanings.get(event, event)) == folded(named.text)
        return named.text if is_plain else f"{named.text} being {meanings.get(event, event)}"

    def levels(self, quantity: Quantity) -> Sequence[str]:
        """A factor's levels. A condition that is only a part of a variable has false and true."""
        return self.design.levels.get(quantity.node, BOOLEAN.levels or ())

    def groups(self, quantity: Quantity) -> list[str]:
        """The names of a factor's levels, or of a numeric column's two values; otherwise empty."""
        if quantity.spread is None:
            levels = list(self.levels(quantity))
            spelled_out = [*map(folded, levels)] in (["0", "1"], ["false", "true"]) and self.is_yes_no(quantity)
            meanings = _by_level(self.of(quantity.node).legend)
            return ["no", "yes"] if spelled_out else [f"{v} ({meanings[v]})" if v in meanings else v for v in levels]
        if quantity.two_valued:
            return [self.value(quantity, end) for end in (quantity.spread.low, quantity.spread.high)]
        return []

    def value(self, quantity: Quantity, value: float) -> str:
        """A numeric quantity's value, or the level with this index. A 0/1 column has ``no`` and ``yes``."""
        if quantity.shape == "factor":
            return self.groups(quantity)[int(value)]
        if self.is_yes_no(quantity) and value in (0, 1):
            return "yes" if value else "no"
        return self.number(quantity.node, value, 6)

    def is_yes_no(self, quantity: Quantity) -> bool:
        """Whether a quantity is 0 and 1 with no unit, or a factor whose levels are no and yes."""
        named = self.of(quantity.node)
        if quantity.shape == "factor" and is_condition(factor_inner(quantity.node)):
            return is_no_and_yes(self.levels(quantity))
        if quantity.shape == "factor":
            return named.is_yes_no(self.levels(quantity))
        labels = self.value_labels(quantity.node)
        return quantity.zero_one and (one_is_yes(labels) if labels else named.is_yes_no(("0", "1")))

    def is_condition(self, quantity: Quantity) -> bool:
        """Whether a yes/no quantity's label can follow "with" and "without"."""
        named = self.of(quantity.node)
        return (
            self.is_yes_no(quantity)
            and not is_condition(factor_inner(quantity.node))
            and bool(_CONDITION.search(named.in_sentence))
        )

    def setting(self, quantity: Quantity, value: float) -> str:
        """``sex is male``."""
        if quantity.shape == "factor" and is_condition(inner := factor_inner(quantity.node)):
            holds = self.levels(quantity)[int(value)] == "True"
            words = self.condition(inner, holds)
            # Beside other settings, a choice between clauses needs its opening word.
            return f"either {words}" if re.search(r" or .* is ", words) and " and " not in words else words
        text = self.value(quantity, value)
        return f"{self.of(quantity.node).text} {'is in' if _INTERVAL.fullmatch(text) else 'is'} {text}"

    def place(self, settings: Sequence[tuple[Quantity, float]]) -> str:
        """Some quantities' values as one phrase: ``among those with diabetes and where age is 50``."""
        phrases, others = [], []
        for quantity, value in settings:
            if self.is_condition(quantity):
                phrases.append(f"{'with' if value else 'without'} {self.of(quantity.node).text}")
            else:
                others.append(self.setting(quantity, value))
        # "Higher with diabetes" alone would read as the difference that diabetes makes.
        clauses = [f"among those {listed(phrases)}"] if phrases else []
        if others:
            clauses.append(f"where {listed(others)}")
        return " and ".join(clauses)

    def level(self, quantity: Quantity, index: float) -> str:
        """A level in running text: ``placebo``, or with its factor where it is only a code: ``block 2``."""
        level = self.value(quantity, index)
        is_code = not all(re.match(r"[^\W\d]{3}", text) for text in self.groups(quantity))
        return f"{self.of(quantity.node).text} {level}" if is_code else level


def _by_level(meanings: Mapping[float, str]) -> dict[str, str]:
    return {exact(code): meaning for code, meaning in meanings.items()}


def changes_in(fit: Fit, name: str, lead: str = "the change in") -> str:
    """A column as a differenced fit speaks of it; for any other fit, its name."""
    return f"{lead} {name}" if fit.spec.difference else name


def linear_predictor_name(fit: Fit, outcome: str = "") -> str:
    """The left side of the model's equation, such as ``log odds of (died = yes)``. ``outcome`` renames it."""
    labels, own = fit.design.outcome_labels, label(fit.design.formula.outcome)
    outcome = outcome or own
    # A proportion has no value that is the event, and a label such as "Death" names it already.
    names_event = not labels and (fit.design.weight_kind == "trials" or outcome != own)
    names_event |= is_condition(fit.design.formula.outcome)
    event = outcome if names_event else f"{outcome} = {labels[1] if labels else 1}"
    subject = fit.vocabulary.subject.removeprefix("the ").format(changes_in(fit, outcome, "change in"))
    return fit.link.formula.format(outcome=subject, event=event)
