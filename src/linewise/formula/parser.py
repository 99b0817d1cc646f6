"""Read tokens into a tree, by recursive descent."""

import math
from collections.abc import Callable

from linewise.core.errors import FormulaError
from linewise.core.words import listed
from linewise.formula.functions import FUNCTIONS, INSTEAD, MOST_COLUMNS_OF, SETTINGS, WHOLE_TERM
from linewise.formula.syntax import Call, Chain, Dot, Name, Node, Number, Setting, Wrapped, walk
from linewise.formula.tokens import Token, tokenize

MOST_NESTING = 30


def parse(text: str) -> tuple[Node, Node]:
    """The two sides of a formula.

    >>> [str(side) for side in parse("log(y)~a*I(b**2)")]
    ['log(y)', 'a * I(b^2)']
    """
    parser = _Parser(text)
    if not any(token[:2] == ("symbol", "~") for token in parser.tokens) or parser.tokens[0].text == "~":
        equals = next((token.position for token in parser.tokens if token.text == "="), 0)
        raise parser.error("A formula is the outcome, then ~, then the predictors, as in y ~ x.", equals)
    outcome = parser.sum()
    parser.expect("~")
    predictors = parser.sum()
    parser.expect("")
    parser.check_arithmetic(outcome)
    if isinstance(outcome, Chain) and "+" in outcome.operators:
        raise parser.error(f"A model has one outcome. For a sum, write I({outcome}).", outcome.position)
    return outcome, predictors


def parse_variable(text: str, in_term: bool = False) -> Node:
    """One variable, from its canonical text. Only ``in_term`` may it be a factor or a curve."""
    parser = _Parser(text)
    node = parser.sum()
    parser.expect("")
    if not (in_term and isinstance(node, Call) and node.function != "offset"):
        parser.check_arithmetic(node)
    return node


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = tokenize(text)
        self.at = 0
        self.depth = 0

    def error(self, message: str, position: int) -> FormulaError:
        return FormulaError(message, text=self.text, position=position)

    def sum(self) -> Node:
        return self._chain("+-", self._product)

    def expect(self, symbol: str) -> None:
        token = self.tokens[self.at]
        if self._take(symbol) if symbol else token.kind == "end":
            return
        if token.kind == "end":
            raise self.error("A bracket is never closed. Add the missing ).", token.position)
        if token.kind == "symbol":
            raise self.error(f"The {token.text} does not belong here. Join terms with +.", token.position)
        raise self.error(
            f"An operator such as + is missing before {token.text}. If a column's name has spaces or "
            "starts with a digit, put it in quotes.",
            token.position,
        )

    def check_arithmetic(self, node: Node) -> None:
        for part in walk(node):
            if isinstance(part, Dot) or (isinstance(part, Chain) and ":" in part.operators):
                raise self.error("The marks . and : stand between predictors only.", part.position)
            if isinstance(part, Call) and part.function in WHOLE_TERM:
                raise self.error(f"{part.function}() must stand alone, among the predictors.", part.position)
        if not any(isinstance(part, Name) for part in walk(node)):
            raise self.error(f"{node} names no column. Put a column's name here.", node.position)

    def _take(self, symbols: str) -> Token | None:
        token = self.tokens[self.at]
        if token.kind != "symbol" or token.text not in symbols:
            return None
        self.at += 1
        return token

    def _chain(self, symbols: str, operand: Callable[[], Node]) -> Node:
        first = operand()
        token = self._take(symbols)
        if token is None:
            return first
        operands, operators = [first], []
        while token:
            operators.append(token.text)
            operands.append(operand())
            token = self._take(symbols)
        return Chain(tuple(operands), tuple(operators), first.position)

    def _product(self) -> Node:
        return self._chain("*/", self._interaction)

    def _interaction(self) -> Node:
        return self._chain(":", self._power)

    def _power(self) -> Node:
        self.depth += 1
        if self.depth > MOST_NESTING:
            position = self.tokens[self.at].position
            raise self.error(f"The formula nests more than {MOST_NESTING} deep. Simplify it.", position)
        node: Node
        if sign := self._take("+-"):
            node = self._power() if sign.text == "+" else Wrapped("-", self._power(), sign.position)
        else:
            node = self._atom()
            if caret := self._take("^"):
                node = Chain((node, self._power()), ("^",), caret.position)
        self.depth -= 1
        return node

    def _atom(self) -> Node:
        token = self.tokens[self.at]
        if self._take("("):
            inner = self.sum()
            self.expect(")")
            return Wrapped("(", inner, token.position)
        if token.kind in ("symbol", "end"):
            found = f"before {token.text}" if token.text else "at the end"
            raise self.error(f"A column's name is missing {found}.", token.position)
        self.at += 1
        if token.kind == "number":
            return Number(self._number(token), token.position)
        if token.kind == "name" and token.text == ".":
            return Dot(token.position)
        if token.kind == "name" and self._take("("):
            return self._call(token)
        return Name(token.text, token.position)

    def _number(self, token: Token) -> float:
        if not math.isfinite(value := float(token.text)):
            raise self.error("This number is too large. Use a smaller one.", token.position)
        return value

    def _call(self, token: Token) -> Call:
        function = token.text if token.text in FUNCTIONS else token.text.lower()
        if function not in FUNCTIONS:
            plain = function.removeprefix("np.").removeprefix("math.")
            advice = f"Write {plain}()." if plain in FUNCTIONS else INSTEAD.get(token.text)
            advice = advice or f"The functions are {listed(FUNCTIONS, most=20)}."
            raise self.error(f"A formula has no function {token.text}. {advice}", token.position)
        inner = self.sum()
        self.check_arithmetic(inner)
        allowed = SETTINGS.get(function, ())
        given: dict[str, Setting] = {}
        while comma := self._take(","):
            name = allowed[len(given)] if len(given) < len(allowed) else ""
            if self.tokens[self.at].kind == "name" and self.tokens[self.at + 1].text == "=":
                name = self.tokens[self.at].text
                self.at += 2
            if name not in allowed or name in given:
                takes = f"a column and {listed(allowed)}" if allowed else "one argument"
                raise self.error(f"{function}() takes {takes}. Remove this one.", comma.position + 1)
            given[name] = self._setting(name)
        self.expect(")")
        if function in ("poly", "ns") and allowed[0] not in given:
            raise self.error(f"{function}() needs its {allowed[0]}, as in {function}({inner}, 3).", token.position)
        settings = tuple((name, given[name]) for name in allowed if given.get(name, False) is not False)
        return Call(function, inner, settings, token.position)

    def _setting(self, name: str) -> Setting:
        sign = -1 if self._take("-") else 1
        token = self.tokens[self.at]
        value: Setting = sign * self._number(token) if token.kind == "number" else token.text
        if name == "raw":
            value = {"true": True, "t": True, "false": False, "f": False}.get(token.text.lower(), "")
            valid, wanted = isinstance(value, bool), "TRUE or FALSE"
        elif name == "ref":
            valid, wanted = (
                token.kind == "number" or (sign > 0 and token.kind in ("name", "quoted")),
                "a level",
            )
        else:
            most = MOST_COLUMNS_OF[name]
            valid, wanted = value in range(1, most + 1), f"a whole number from 1 to {most}"
        if not valid:
            raise self.error(f"{name} must be {wanted}.", token.position)
        self.at += 1
        return value
