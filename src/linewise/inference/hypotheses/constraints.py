"""Read linear constraints on the coefficients, such as ``a = b, 2*c = 1``, and test them."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import FormulaError, LinewiseError
from linewise.core.numbers import exact
from linewise.core.tables import Table
from linewise.core.words import listed, nearest
from linewise.design.plan import INTERCEPT
from linewise.formula.parser import MOST_NESTING
from linewise.formula.tokens import MOST_CHARACTERS, quoted
from linewise.inference.distributions import t_critical, t_p_value
from linewise.inference.estimates import Combined, JointTest
from linewise.inference.result import Result

MOST_CONSTRAINTS = 5_000
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WORD = re.compile(r"[^\s=<>,+*/()-]+")


@dataclass(frozen=True)
class ConstraintTests:
    """Each constraint's estimate and t test, and their joint test."""

    table: Table
    joint: JointTest
    # The one-sided alternative, as > or <, where there is one.
    side: str = ""


def constraint_tests(result: Result, text: str) -> ConstraintTests:
    """Test the constraints in ``text``. A bare expression is tested against zero."""
    names = result.fit.design.plan.names
    equations, side = parse_constraints(text, names)
    rows, null = equations[:, :-1], 0.0 - equations[:, -1]
    combinations = result.estimates.combine(rows)
    labels = [_expression(row, names) for row in rows]
    for at in np.flatnonzero(np.isnan(combinations.values)):
        raise LinewiseError(
            f"The data do not determine {labels[at]}, as it involves aliased terms. Leave those out of the model."
        )
    table: Table = {"constraint": labels, "null_value": null, **combinations.table(result.fit.spec.level, null)}
    if side:
        return _one_sided(table, combinations, result.fit.spec.level, side)
    independent = _independent(rows, null)
    return ConstraintTests(table, result.estimates.test(rows[independent], null[independent]))


def _one_sided(table: Table, estimate: Combined, level: float, side: str) -> ConstraintTests:
    """The p-value of one tail, and the one limit that goes with it."""
    sign, statistic = (1 if side == ">" else -1), np.asarray(table["statistic"])
    both = t_p_value(statistic, estimate.df)
    p_value = np.where(sign * statistic > 0, both / 2, 1 - both / 2)
    limit = estimate.limits(-sign * t_critical(2 * level - 1, estimate.df))
    low, high = (limit, np.array([math.inf])) if sign > 0 else (np.array([-math.inf]), limit)
    joint = JointTest(float(statistic[0] ** 2), 1, float(np.ravel(estimate.df)[0]), float(p_value[0]))
    return ConstraintTests({**table, "p_value": p_value, "ci_low": low, "ci_high": high}, joint, side)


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
    """Coefficients' names hold brackets, commas and spaces, so they are matched whole, longest first."""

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
                if (
                    not equation[:-1].any()
                    or not np.abs(equation).max() < 1e100
                    or np.abs(equation[:-1]).max() < 1e-100
                ):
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
        self.at += len(symbol) * found
        return found

    def _sum(self) -> Floats:
        total = self._product()
        while sign := self._take("+") - self._take("-"):
            total = total + sign * self._product()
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

    def _atom(self) -> Floats:
        self._take("")
        value = np.zeros(len(self.names) + 1)
        for length in self.lengths:
            typed, after = (
                self.text[self.at : self.at + length],
                self.text[self.at + length : self.at + length + 1],
            )
            place = self.spellings.get(typed, self.spellings.get(typed.lower()))
            if (
                place is not None
                and len(typed) == length
                and not (after.isalnum() or after in tuple("_.[:") or _NUMBER.fullmatch(typed))
            ):
                value[place], self.at = 1, self.at + length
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


def _independent(rows: Floats, null: Floats) -> list[int]:
    """The constraints that do not follow from earlier ones."""
    scale = np.maximum(np.abs(rows).max(axis=0), 1e-300)
    basis, kept = np.zeros((0, rows.shape[1] + 1)), []
    for at, row in enumerate(np.column_stack([rows / scale, null])):
        rest = row - (basis[:, :-1] @ row[:-1]) @ basis
        size = math.hypot(*rest[:-1])
        if size > 1e-10 * math.hypot(*row[:-1]):
            basis = np.vstack([basis, rest / size])
            kept.append(at)
        elif abs(rest[-1]) > 1e-10 * np.abs(null).max():
            raise LinewiseError(f"Constraint {at + 1} contradicts the earlier ones. Remove one of them.")
    return kept


def _expression(row: Floats, names: Sequence[str]) -> str:
    parts = [
        f"{'-' if row[at] < 0 else '+'} "
        f"{'' if abs(row[at]) == 1 else exact(float(f'{abs(row[at]):.10g}')) + '*'}{names[at]}"
        for at in sorted(np.flatnonzero(row).tolist(), key=lambda at: bool(row[at] < 0))
    ]
    return " ".join(parts).removeprefix("+ ")
