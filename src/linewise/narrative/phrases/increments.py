"""Words for the change in a predictor that an estimate is given for."""

from dataclasses import dataclass

from linewise.core.numbers import short
from linewise.describe.effects.contrasts import Move
from linewise.describe.effects.covariates import Quantity
from linewise.describe.effects.increments import looks_whole
from linewise.design.levels import factor_inner
from linewise.formula.syntax import Call, is_condition
from linewise.narrative.phrases.grammar import singular
from linewise.narrative.phrases.names import Named, Names, step_text

_LARGEST_COUNT = 50
_PERIODS = ("year", "month", "week", "day", "hour", "minute")


@dataclass(frozen=True)
class MoveWords:
    """``lead`` opens a sentence (``for each additional year of age``), and ``per`` follows a number (``per year``)."""

    lead: str
    per: str


def move_words(names: Names, quantity: Quantity, move: Move, start: float, end: float, differenced: bool) -> MoveWords:
    """The words for one move. In a ``differenced`` fit it is a change from one row to the next."""
    named = names.of(quantity.node)
    name = named.text
    if move == "between":
        first, second = names.value(quantity, start), names.value(quantity, end)
        if differenced:
            lead = f"when {name} switches from {first} to {second}, compared with no switch"
            return MoveWords(lead, f"on a switch from {first} to {second}")
        if quantity.shape == "factor" and is_condition(factor_inner(quantity.node)):
            true, false = names.setting(quantity, end), names.setting(quantity, start)
            subject, _, rest = false.partition(" is ")
            other = rest if true.startswith(f"{subject} is ") and " is " not in rest else f"where {false}"
            holds = names.levels(quantity)[int(end)] == "True"
            return MoveWords(f"where {true} rather than {other}", "for yes vs no" if holds else "for no vs yes")
        if names.is_condition(quantity):
            return MoveWords(f"with {name} rather than without", "for yes vs no")
        if names.is_yes_no(quantity):
            return MoveWords(f"for {name} (yes vs no)", "for yes vs no")
        # A second "where" would follow, for the partner.
        if quantity.partners:
            return MoveWords(f"for {name} ({second} vs {first})", f"for {second} vs {first}")
        return MoveWords(f"where {name} is {second} rather than {first}", f"for {second} vs {first}")
    if move == "factor":
        percentage = f"{short(100 * (end - 1))}%"
        if differenced:
            lead = f"for each additional {percentage} of growth in {name} from one row to the next"
            return MoveWords(lead, f"per {percentage} of growth")
        if end == 2:
            return MoveWords(f"for each doubling of {name}", "per doubling")
        return MoveWords(f"for each {percentage} increase in {name}", f"per {percentage} increase")
    step = step_text(named, end)
    if differenced:
        return MoveWords(f"for each additional {step} of change in {name} from one row to the next", f"per {step}")
    if _is_standard_deviation(quantity, end):
        size = named.difference(short(end, 3), "units")
        return MoveWords(f"for each additional standard deviation ({size}) of {name}", "per standard deviation")
    if counted := _counted_things(named, quantity):
        things = singular(counted) if end == 1 else f"{short(end)} {counted}"
        return MoveWords(f"for each additional {things}", f"per {things}")
    return MoveWords(f"for each {'successive' if named.is_date else 'additional'} {step} of {name}", f"per {step}")


def _counted_things(named: Named, quantity: Quantity) -> str:
    """The plural, where the label is its own unit: ``years of service``, or a small count: ``bedrooms``."""
    period = named.label.lower().removesuffix("s")
    if period in _PERIODS and not (named.unit or named.is_date):
        return f"{period}s"
    if named.unit and named.text.startswith(f"{named.unit} "):
        return named.text
    spread, things = quantity.spread, named.in_sentence.removeprefix("number of ")
    is_count = spread is not None and looks_whole(spread) and 0 <= spread.low < spread.high <= _LARGEST_COUNT
    return things if is_count and not named.unit and singular(things) != things else ""


def _is_standard_deviation(quantity: Quantity, step: float) -> bool:
    variable = quantity.variables[0]
    is_scaled = isinstance(variable, Call) and variable.function == "scale"
    return is_scaled and quantity.spread is not None and abs(step - quantity.spread.sd) < 1e-6 * quantity.spread.sd
