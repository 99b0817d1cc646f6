"""The fitted equation under the user's labels, without the formula's notation."""

import re
from collections.abc import Iterator

from linewise.core.document import Bullets, Code, Element
from linewise.describe.effects.coefficients import Coefficient, coefficients_of
from linewise.design.arithmetic import column_count
from linewise.formula.syntax import is_condition
from linewise.inference.result import Result
from linewise.narrative.phrases.labels import variable_label
from linewise.narrative.phrases.names import Names, is_no_and_yes


def equation_in_words(equation: Code, result: Result) -> Iterator[Element]:
    """The equation, and how to read its brackets and curves."""
    names, coefficients = Names(result.fit), list(coefficients_of(result))
    words = {coefficient.name: " × ".join(_factors(coefficient, names)) for coefficient in coefficients}
    # The equation shows only its first terms.
    shown = sorted((name for name in words if name in equation.text), key=len, reverse=True)
    pattern = rf"(?:(?<=\d × )|(?<=× change in ))(?:{'|'.join(map(re.escape, shown))})(?=\s|$)"
    yield Code(re.sub(pattern, lambda found: words[found[0]], equation.text)) if shown else equation
    key = []
    if any(coefficient.plan.factors for coefficient in coefficients):
        key.append("A condition in square brackets is 1 where it holds, and 0 elsewhere.")
    if any(
        variable not in names.design.levels and column_count(variable) > 1
        for variable in names.design.formula.variables
    ):
        key.append("The parts of a curve mean something only together: see the figure, or use Predict.")
    if key:
        yield Bullets((" ".join(key),))


def _factors(coefficient: Coefficient, names: Names) -> Iterator[str]:
    for variable, place in coefficient.parts:
        text, levels = variable_label(names, variable), names.design.levels.get(variable)
        if levels is None:
            yield f"{text}[{place + 1}]" if column_count(variable) > 1 else text
        elif is_condition(variable) and is_no_and_yes(levels):
            yield f"[{text}]" if place else f"[not {text}]"
        else:
            yield f"[{text} = {levels[place]}]"
