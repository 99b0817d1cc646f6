"""Read tokens into a tree, by recursive descent, with R's precedence."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from linewise.core.errors import FormulaError
from linewise.core.words import listed, nearest
from linewise.formula.bars import OR_ADVICE
from linewise.formula.calls import check_setting, made_call
from linewise.formula.functions import ARGUMENTS, FUNCTIONS, INSTEAD, MOST_VALUES, SETTINGS
from linewise.formula.placement import check_arithmetic, check_outcome, check_variable, checked_predictors
from linewise.formula.syntax import (
    Bars,
    Call,
    Chain,
    Dot,
    Literal,
    Misplaced,
    Name,
    Node,
    Number,
    Setting,
    Text,
    Values,
    Wrapped,
)
from linewise.formula.tokens import COMPARISONS, Token, tokenize

MOST_NESTING = 30
_LONG_WHOLE = re.compile(r"-?[1-9][0-9]{15,}")
_WORDS = {"and": "&", "or": "|"}
_SHORT_SETTINGS = {"deg": "degree", "n": "k"}


# A simulation fits one formula many times, and nodes never change.
@lru_cache(maxsize=16)
def parse(text: str) -> tuple[Node, Node]:
    """The two sides of a formula.

    >>> [str(side) for side in parse("log(y)~a*I(b**2)+(c>=1&d!='x')")]
    ['log(y)', 'a * I(b^2) + (c >= 1 & d != "x")']
    """
    parser = _Parser(text)
    with parser.located():
        if not any(token[:2] == ("symbol", "~") for token in parser.tokens) or parser.tokens[0].text == "~":
            equals = next((token.position for token in parser.tokens if token.text == "="), 0)
            raise Misplaced("A formula is the outcome, then ~, then the predictors, as in y ~ x.", equals)
        outcome = parser.expression()
        parser.expect("~")
        predictors = checked_predictors(parser.predictors())
        parser.expect("")
        check_outcome(outcome)
    return outcome, predictors


def parse_variable(text: str, in_term: bool = False) -> Node:
    """One variable, from its canonical text. Only ``in_term`` may it be a factor or a curve."""
    parser = _Parser(text)
    with parser.located():
        node = parser.expression()
        parser.expect("")
        if in_term:
            check_variable(node)
        elif isinstance(node, Call) and node.function == "cbind":
            check_outcome(node)
        else:
            check_arithmetic(node)
    return node


def parse_condition(text: str) -> Node:
    """A condition on rows, in which one equals sign will do.

    >>> str(parse_condition("age >= 18 and not site in ('A', 'B') or sex = 'F'"))
    'age >= 18 & !site %in% c("A", "B") | sex == "F"'
    """
    parser = _Parser(text, (*COMPARISONS, "="))
    with parser.located():
        node = parser.expression()
        parser.expect("")
        check_arithmetic(node)
    return node


class _Parser:
    def __init__(self, text: str, comparisons: tuple[str, ...] = COMPARISONS) -> None:
        self.text = text
        self.comparisons = comparisons
        self.tokens = list(tokenize(text))
        # A look ahead may pass the end.
        self.tokens += self.tokens[-1:] * 3
        self.at = 0
        self.depth = 0
        self.generated = 0.0
        self.among_terms = False

    @contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except Misplaced as fault:
            raise FormulaError(fault.args[0], text=self.text, position=fault.args[1]) from None

    def expression(self) -> Node:
        first = self._conjunction()
        start, operands, marks = self._ahead(), [first], []
        while bar := self._take("|", "||"):
            if self.among_terms and self.tokens[self.at - 1].text == "or":
                raise Misplaced(OR_ADVICE, bar.position)
            marks.append(bar.text if self.among_terms else "|")
            operands.append(self._conjunction())
        kind = Bars if self.among_terms else Chain
        return kind(tuple(operands), tuple(marks), start.position) if marks else first

    def predictors(self) -> Node:
        """The right side, which may end in ``| instrumented ~ instruments``."""
        self.among_terms = True
        node = self.expression()
        if not (tilde := self._take("~")):
            return node
        if not isinstance(node, Bars):
            raise Misplaced("A second ~ belongs to instruments, which follow a bar: y ~ x | d ~ z.", tilde.position)
        return Bars((*node.operands, self.expression()), (*node.operators, "~"), node.position)

    def expect(self, symbol: str) -> None:
        token = self._ahead()
        if self._take(symbol) if symbol else token.kind == "end":
            return
        if token.kind == "end":
            raise Misplaced("A bracket is never closed. Add the missing ).", token.position)
        if token.kind == "symbol":
            advice = "To compare, write ==." if token.text == "=" else "Join terms with +."
            raise Misplaced(f"The {token.text} does not belong here. {advice}", token.position)
        raise Misplaced(
            f"An operator such as + is missing before {token.text}. If a column's name has spaces or "
            "starts with a digit, put it in quotes.",
            token.position,
        )

    def _ahead(self, steps: int = 0) -> Token:
        return self.tokens[self.at + steps]

    def _is(self, kind: str, *texts: str, steps: int = 0) -> bool:
        token = self.tokens[self.at + steps]
        return token.text in texts and token.kind == kind

    def _take(self, *symbols: str) -> Token | None:
        token = self.tokens[self.at]
        if token.text in _WORDS and token.kind == "name":
            token = Token("symbol", _WORDS[token.text], token.position)
        if token.kind != "symbol" or token.text not in symbols:
            return None
        self.at += 1
        return token

    def _nested(self, part: Callable[[], Node]) -> Node:
        self.depth += 1
        if self.depth > MOST_NESTING:
            raise Misplaced(f"The formula nests more than {MOST_NESTING} deep. Simplify it.", self._ahead().position)
        node = part()
        self.depth -= 1
        return node

    def _chain(self, symbols: tuple[str, ...], operand: Callable[[], Node]) -> Node:
        operands, operators = [operand()], []
        while token := self._take(*symbols):
            operators.append(token.text)
            operands.append(operand())
        return Chain(tuple(operands), tuple(operators), operands[0].position) if operators else operands[0]

    def _conjunction(self) -> Node:
        return self._chain(("&",), self._negation)

    def _negation(self) -> Node:
        token, following = self._ahead(), self._ahead(1)
        is_word = self._is("name", "not") and (following.kind not in ("symbol", "end") or following.text == "(")
        if not (is_word or self._is("symbol", "!")):
            return self._comparison()
        self.at += 1
        return Wrapped("!", self._nested(self._negation), token.position)

    def _comparison(self) -> Node:
        start, left = self.at, self._sum()
        middle = self.at
        if not (mark := self._take(*self.comparisons)):
            return left
        right = self._value(self._sum)
        if mark.text in ("=", "==", "!="):
            if digits := self._identifier(middle + 1, self.at):
                right = Text(digits, right.position)
            elif digits := self._identifier(start, middle):
                left, right = right, Text(digits, left.position)
        # Brackets are how a shell's quotes say that a column is meant.
        if isinstance(right, Wrapped) and right.mark == "(" and isinstance(right.inner, Name):
            right = right.inner
        if second := self._take(*self.comparisons):
            raise Misplaced("Comparisons do not chain. Join two with &, as in x >= 1 & x < 5.", second.position)
        return Chain((left, right), ("==" if mark.text == "=" else mark.text,), left.position)

    def _identifier(self, start: int, end: int) -> str | None:
        """The whole number that these tokens spell, if a float could not tell it from its neighbours."""
        tokens = self.tokens[start:end]
        if not all(token.kind in ("number", "symbol") for token in tokens):
            return None
        text = "".join(token.text for token in tokens).strip("()")
        return text if _LONG_WHOLE.fullmatch(text) else None

    def _value(self, part: Callable[[], Node]) -> Node:
        """Where a level may stand, quotes that stand alone hold text."""
        if self._is("name", "as.Date") and self._is("symbol", "(", steps=1) and self._ahead(2).kind == "quoted":
            date = self._ahead(2)
            self.at += 3
            self.expect(")")
            return Text(date.text, date.position)
        first, start = self._ahead(), self.at
        node = part()
        return Text(first.text, first.position) if first.kind == "quoted" and self.at == start + 1 else node

    def _sum(self) -> Node:
        return self._chain(("+", "-"), self._product)

    def _product(self) -> Node:
        return self._chain(("*", "/"), self._membership)

    def _membership(self) -> Node:
        left = self._chain(("%%", "%/%"), self._interaction)
        negated = self._is("name", "not") and self._is("name", "in", steps=1)
        is_word = negated or self._is("name", "in")
        if not (is_word or self._is("symbol", "%in%")):
            return left
        self.at += 2 if negated else 1
        position = self._ahead().position
        is_list = self._is("name", "c") and self._is("symbol", "(", steps=1)
        if not (is_word or is_list or self._ahead().kind in ("number", "quoted")):
            return Chain((left, self._interaction()), ("%in%",), left.position)
        node = Chain((left, Values(self._list(identifiers=True), position)), ("%in%",), left.position)
        return Wrapped("(", Wrapped("!", node, left.position), left.position) if negated else node

    def _interaction(self) -> Node:
        return self._chain((":",), self._power)

    def _power(self) -> Node:
        return self._nested(self._signed)

    def _signed(self) -> Node:
        if sign := self._take("+", "-"):
            return self._power() if sign.text == "+" else Wrapped("-", self._power(), sign.position)
        node = self._atom()
        caret = self._take("^")
        return Chain((node, self._power()), ("^",), caret.position) if caret else node

    def _atom(self) -> Node:
        token = self._ahead()
        if self._take("("):
            inner = self.expression()
            self.expect(")")
            return Wrapped("(", inner, token.position)
        if self._is("symbol", "!"):
            raise Misplaced("Put ! and its condition in brackets, as in (!smoker).", token.position)
        if token.kind in ("symbol", "end"):
            found = f"before {token.text}" if token.text else "at the end"
            raise Misplaced(f"A column's name is missing {found}.", token.position)
        self.at += 1
        if token.kind == "number":
            number = _number(token)
            # Columns of integers have 64 bits, and a float would drop their last digits.
            is_long = 2**53 <= number <= 2**64 and token.text.isdecimal()
            return Number(int(token.text.lstrip("0")) if is_long else number, token.position)
        if token.kind == "name" and token.text == ".":
            return Dot(token.position)
        if token.kind == "name" and self._take("("):
            among_terms, self.among_terms = self.among_terms, False
            call = self._call(token)
            self.among_terms = among_terms
            return call
        return Name(token.text, token.position)

    def _call(self, token: Token) -> Node:
        function = _function(token)
        least, most = ARGUMENTS.get(function, (1, 1))
        arguments = [self.expression()]
        while len(arguments) < most and self._take(","):
            arguments.append(self._value(self.expression) if function == "ifelse" else self.expression())
        allowed = list(SETTINGS.get(function, ()))
        given: dict[str, Setting] = {}
        while comma := self._take(","):
            name = next((name for name in allowed if name not in given), "")
            if self._ahead().kind == "name" and self._is("symbol", "=", steps=1):
                name = _SHORT_SETTINGS.get(self._ahead().text, self._ahead().text)
                self.at += 2
            if name not in allowed or name in given:
                plain = "one argument" if most == 1 else f"{most} arguments"
                takes = f"a column and {listed(allowed)}" if allowed else plain
                raise Misplaced(f"{function}() takes {takes}. Remove this one.", comma.position + 1)
            position = self._ahead().position
            given[name] = self._setting(SETTINGS[function][name], name)
            check_setting(name, SETTINGS[function][name], given[name], position)
        self.expect(")")
        if len(arguments) < least:
            raise Misplaced(f"{function}() needs {least} arguments. Add the rest.", token.position)
        return made_call(Call(function, arguments[0], (), token.position, tuple(arguments[1:])), given)

    def _setting(self, kind: str, name: str) -> Setting:
        if kind.startswith("flag") and self._ahead().kind == "name":
            truth = {"true": True, "t": True, "false": False, "f": False}.get(self._ahead().text.lower())
            if truth is not None:
                self.at += 1
                return truth
        position = self._ahead().position
        values = self._list()
        if kind in ("levels", "numbers"):
            return values
        if len(values) > 1:
            raise Misplaced(f"{name} takes one value.", position)
        return values[0]

    def _list(self, identifiers: bool = False) -> tuple[Literal, ...]:
        """Constants: one, ``1:3``, ``c(1, 2, 3)`` or ``seq(1, 3, 1)``."""
        first = self._ahead()
        is_call = self._is("name", "c", "seq") and self._is("symbol", "(", steps=1)
        if is_call:
            self.at += 1
        if not self._take("("):
            return tuple(self._run(identifiers))
        if is_call and first.text == "seq":
            return tuple(self._sequence(first))
        values = self._run(identifiers)
        while self._take(","):
            values += self._run(identifiers)
        self.expect(")")
        return tuple(values)

    def _sequence(self, token: Token) -> list[Literal]:
        values = [self._literal()]
        while len(values) < 3 and self._take(","):
            if self._is("name", "by") and self._is("symbol", "=", steps=1):
                self.at += 2
            values.append(self._literal())
        if len(values) < 3 or not self._take(")"):
            raise Misplaced("seq() takes a start, an end and a step, as in seq(0, 100, by=10).", token.position)
        return self._steps(values[0], values[1], values[2], token)

    def _run(self, identifiers: bool) -> list[Literal]:
        at, token, start = self.at, self._ahead(), self._literal()
        start = (identifiers and self._identifier(at, self.at)) or start
        return self._steps(start, self._literal(), 1.0, token) if self._take(":") else [start]

    def _steps(self, start: Literal, end: Literal, step: Literal, token: Token) -> list[Literal]:
        if isinstance(start, str) or isinstance(end, str) or isinstance(step, str) or start > end or step <= 0:
            raise Misplaced("A run of numbers goes upward, as in 1:5 or seq(0, 100, by=10).", token.position)
        count = (end - start) / step + 1 + 1e-10
        self.generated += count
        if not (self.generated < MOST_VALUES + 1 and math.isfinite(step)):
            raise Misplaced(
                f"Runs of numbers may give {MOST_VALUES:,} values in all. Use a comparison.", token.position
            )
        return [float(f"{start + at * step:.15g}") for at in range(int(count))]

    def _literal(self) -> Literal:
        sign = -1 if self._take("-") else 1
        token = self._ahead()
        self.at += 1
        if token.kind == "number":
            return sign * _number(token)
        if token[:2] == ("name", "Inf"):
            return sign * math.inf
        if sign < 0 or token.kind in ("symbol", "end") or self._is("symbol", "("):
            raise Misplaced("A setting or a list holds plain numbers or levels. Write them out.", token.position)
        return token.text


def _function(token: Token) -> str:
    function = token.text if token.text in FUNCTIONS else token.text.lower()
    if function in FUNCTIONS:
        return function
    plain = function.removeprefix("np.").removeprefix("math.")
    advice = f"Write {plain}()." if plain in FUNCTIONS else INSTEAD.get(token.text) or INSTEAD.get(plain)
    advice = advice or f"The nearest are {listed(nearest(function[:50], FUNCTIONS, 5))}; or add the values as a column."
    raise Misplaced(f"A formula has no function {token.text}. {advice}", token.position)


def _number(token: Token) -> float:
    if not math.isfinite(value := float(token.text)):
        raise Misplaced("This number is too large. Use a smaller one.", token.position)
    return value
