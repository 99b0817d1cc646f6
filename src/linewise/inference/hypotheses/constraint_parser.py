"""Read linear constraints on the coefficients, such as ``a = b, 2*c = 1``."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import FormulaError
from linewise.core.words import listed, nearest
from linewise.design.plan import INTERCEPT
from linewise.formula.parser import MOST_NESTING
from linewise.formula.tokens import MOST_CHARACTERS, quoted

MOST_CONSTRAINTS = 5_000
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WORD = re.compile(r"[^\s=<>,+*/()-]+")


def parse_constraints(text: str, names: Sequence[str]) -> tuple[Floats, str]:
    """A row per equation: a multiplier per coefficient, then a constant, which sum to zero; and any inequality.

    >>> parse_constraints("a = 2*b + 1, b", ["a", "b"])[0].tolist()
    [[1.0, -2.0, -1.0], [0.0, 1.0, 0.0]]
    """
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise FormulaError(f'Constraints are text of up to {MOST_CHARACTERS:,} characters, such as "a = b, c = 0".')
    with np.errstate(all="ignore"):
        parser = _ConstraintParser(text, names)
        return np.array(parser.equations()), parser.side


class _ConstraintParser:
    """Recursive descent. Each value has a multiplier per coefficient, and then a constant.

    Coefficients' names hold brackets, commas and spaces, so they are matched whole, longest first.
    """

    def __init__(self, text: str, names: Sequence[str]) -> None:
        self.text, self.names, self.at, self.depth = text, names, 0, 0
        self.side = ""
        spellings = {"Intercept": 0} if names[0] == INTERCEPT else {}
        for place, name in enumerate(names):
            spellings |= dict.fromkeys(
                (name, quoted(name), f"`{name}`", f'"{name}"', f"'{name}'", name.replace(", ", ",")), place
            )
        lowered = Counter(spelling.lower() for spelling in spellings)
        self.spellings = {s.lower(): place for s, place in spellings.items() if lowered[s.lower()] == 1} | spellings
        self.lengths = sorted({len(spelling) for spelling in self.spellings if spelling}, reverse=True)

    def equations(self) -> list[Floats]:
        equations: list[Floats] = []
        while not equations or self._take(","):
            start, left = self.at, self._sum()
            found = []
            if side := self._inequality():
                found.append(left - self._sum())
                self.side = side if found[0][:-1].max() > 0 else {">": "<", "<": ">"}[side]
            while self._take("==") or self._take("="):
                right = self._sum()
                found.append(left - right)
                left = right
                self._check_count(len(equations) + len(found))
            for equation in found or [left]:
                if not (np.abs(equation[:-1]).max() >= 1e-100 and np.abs(equation).max() < 1e100):
                    raise self._error("This constraint involves no coefficient, or a number out of range.", start)
                # Written as 10 = x, the estimate is still that of x.
                equations.append(-equation if found and equation[:-1].max() <= 0 else equation)
            self._check_count(len(equations))
        if self.side and (len(equations) > 1 or self._inequality()):
            raise self._error("A one-sided test takes one comparison alone. Test the others apart.", 0)
        if self.text[self.at :].strip():
            raise self._error("An operator, = or a comma is missing here.", self.at)
        return equations

    def _inequality(self) -> str:
        if any(self._take(symbol) for symbol in (">=", "<=", "≥", "≤")):
            raise self._error(
                "State what you set out to show, with > or <: that is the alternative hypothesis.", self.at - 1
            )
        return next((symbol for symbol in "><" if self._take(symbol)), "")

    def _check_count(self, count: int) -> None:
        if count > MOST_CONSTRAINTS:
            raise self._error(
                f"There are more than {MOST_CONSTRAINTS:,} constraints. Use anova for a whole term.", self.at
            )

    def _error(self, message: str, position: int) -> FormulaError:
        return FormulaError(message, text=self.text, position=position)

    def _take(self, symbol: str) -> bool:
        while self.text[self.at : self.at + 1].isspace():
            self.at += 1
        found = self.text.startswith(symbol, self.at)
        if found:
            self.at += len(symbol)
        return found

    def _sum(self) -> Floats:
        total = self._product()
        while True:
            if self._take("+"):
                total = total + self._product()
            elif self._take("-"):
                total = total - self._product()
            else:
                return total

    def _product(self) -> Floats:
        value = self._atom()
        while (times := self._take("*")) or self._take("/"):
            start, other = self.at, self._atom()
            if not other[:-1].any():
                value = value * other[-1] if times else value / other[-1]
            elif times and not value[:-1].any():
                value = other * value[-1]
            else:
                raise self._error(
                    "A constraint must be linear: multiply or divide coefficients by numbers only.", start
                )
        return value

    def _coefficient(self) -> int | None:
        """Take the longest name of a coefficient that stands here, and give its index."""
        for length in self.lengths:
            end = self.at + length
            typed, after = self.text[self.at : end], self.text[end : end + 1]
            place = self.spellings.get(typed, self.spellings.get(typed.lower()))
            if place is None or len(typed) < length:
                continue
            goes_on = after.isalnum() or after in tuple("_.[:")
            if not goes_on and not _NUMBER.fullmatch(typed):
                self.at = end
                return place
        return None

    def _atom(self) -> Floats:
        self._take("")
        value = np.zeros(len(self.names) + 1)
        if (place := self._coefficient()) is not None:
            value[place] = 1
            return value
        if number := _NUMBER.match(self.text, self.at):
            value[-1], self.at = float(number[0]), number.end()
            return value
        self.depth += 1
        if self.depth > MOST_NESTING:
            raise self._error(f"The constraint nests more than {MOST_NESTING} deep. Simplify it.", self.at)
        if self._take("-"):
            value = -self._atom()
        elif self._take("("):
            value = self._sum()
            if not self._take(")"):
                raise self._error("A bracket is never closed. Add the missing ).", self.at)
        else:
            word = _WORD.match(self.text, self.at)
            problem = f"The model has no coefficient {word[0]}." if word else "A coefficient or a number is missing."
            raise self._error(
                f"{problem} The nearest are {listed(nearest(word[0] if word else '', self.names, 5))}.",
                self.at,
            )
        self.depth -= 1
        return value
