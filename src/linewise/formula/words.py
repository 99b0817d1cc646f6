"""A condition in plain words, for notices, sentences and tables alike."""

from collections.abc import Callable

from linewise.core.numbers import exact
from linewise.core.words import listed
from linewise.formula.syntax import Chain, Name, Node, Number, Text, Values, Wrapped, bare, is_comparison, label
from linewise.formula.tokens import EQUALITIES, MIRRORED

_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">", "&": "|", "|": "&"}
_OF_NUMBERS = {"==": "{}", "!=": "not {}", "<": "below {}", "<=": "at most {}", ">": "above {}", ">=": "at least {}"}
_OF_DATES = {**_OF_NUMBERS, "<": "before {}", "<=": "{} or earlier", ">": "after {}", ">=": "{} or later"}


def condition_words(
    node: Node,
    holds: bool = True,
    verb: str = "is",
    name: Callable[[Node], str] = label,
    amount: Callable[[Node, float], str] = lambda _, value: exact(value),
) -> str:
    """What is so where a condition ``holds``, or where it does not. ``amount`` writes a value of a variable.

    >>> from linewise.formula.parser import parse_condition
    >>> node = parse_condition("age >= 18 & age < 65 & !site %in% c('A', 'B')")
    >>> condition_words(node)
    'age is at least 18 and below 65 and site is not A or B'
    >>> condition_words(node, holds=False, verb="was")
    'age was below 18 or at least 65 or site was A or B'
    >>> condition_words(parse_condition("x != 1 | x == 2"))
    'x is not 1 or x is 2'
    """

    def value(subject: Node, other: Node | str | float) -> str:
        match other:
            case Number(number) | float(number):
                return amount(subject, number)
            case Wrapped("-", Number(number)):
                return amount(subject, -number)
            case Text(text) | str(text):
                return text
        assert not isinstance(other, float)
        return name(other)

    def clause(node: Node, holds: bool, inside: str = "") -> tuple[str, str]:
        """The subject with its verb, if there is only one, and the rest."""
        match node := bare(node):
            case Wrapped("!", inner):
                return clause(inner, not holds, inside)
            case Chain(operands, ("&" | "|" as mark, *_)):
                word = "and" if (mark if holds else _OPPOSITES[mark]) == "&" else "or"
                parts, last, negated = [], "", False
                for subject, rest in (clause(operand, holds, word) for operand in operands):
                    # A "not" would seem to cover what follows it without a subject.
                    is_clear = subject == last and (rest.startswith("not ") or not negated)
                    parts.append(rest if is_clear else subject + rest)
                    last, negated = subject, rest.startswith("not ")
                text = f" {word} ".join(parts)
                return "", f"({text})" if inside not in ("", word) else text
            case Chain((left, Values(values))):
                choices = listed((value(left, item) for item in values), "or", most=20)
                return f"{name(left)} {verb} ", choices if holds else f"not {choices}"
            case Chain((left, right), (mark,)) if is_comparison(node):
                if isinstance(left, Number):
                    left, right, mark = right, left, MIRRORED.get(mark, mark)
                is_date = isinstance(right, Text) and right.value[:4].isdecimal() and not right.value[4:5].isdecimal()
                phrase = (_OF_DATES if is_date else _OF_NUMBERS)[mark if holds else _OPPOSITES[mark]]
                if mark in EQUALITIES and isinstance(right, Name):
                    phrase = phrase.format("equal to {}")
                return f"{name(left)} {verb} ", phrase.format(value(left, right))
        return f"{name(node)} {verb} ", "true" if holds else "false"

    return "".join(clause(node, holds))
