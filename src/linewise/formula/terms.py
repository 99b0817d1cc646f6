"""Expand the right side of a formula into its terms, by R's rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Literal

from linewise.core.errors import FormulaError
from linewise.core.lazy import lazy
from linewise.formula.bars import Grouping, absorbed_groupings, nested_groupings
from linewise.formula.syntax import (
    Bars,
    Call,
    Chain,
    Dot,
    Name,
    Node,
    Number,
    Wrapped,
    calls_in,
    is_condition,
    label,
    walk,
)
from linewise.formula.tokens import quoted

MOST_TERMS = 5_000
# Bounds the time spent on a formula whose products keep collapsing into the same few terms.
MOST_PRODUCTS = 1_000_000

# The variables that a term multiplies, in the order of their first mention in the formula.
Term = tuple[Node, ...]
# While expanding, a term is a bit mask over the variables, and a dict is an ordered set of them.
_Terms = dict[int, None]
# What a formula asks for beside its terms. An instrumented one may have absorbed effects too.
Structure = Literal["plain", "mixed", "absorbed", "instrumented", "bent"]


@dataclass(frozen=True)
class RandomTerm:
    """Effects that vary among the groups that the columns ``groups`` make: ``(1 + x | school:year)``."""

    terms: tuple[Term, ...]
    intercept: bool
    groups: Grouping
    correlated: bool = True

    def __str__(self) -> str:
        effects = " + ".join([str(int(self.intercept)), *_written(self.terms)])
        return f"({effects} {'|' if self.correlated else '||'} {':'.join(map(quoted, self.groups))})"


@dataclass(frozen=True)
class Formula:
    """A model's outcome and terms, main effects first.

    ``instrumented`` are those of the terms that are endogenous, and ``instruments`` the terms that stand in for them.
    """

    outcome: Node
    terms: tuple[Term, ...]
    intercept: bool = True
    offsets: tuple[Node, ...] = ()
    random: tuple[RandomTerm, ...] = ()
    absorbed: tuple[Grouping, ...] = ()
    instrumented: tuple[Term, ...] = ()
    instruments: tuple[Term, ...] = ()

    @lazy
    def variables(self) -> list[Node]:
        """The variables of all terms, each once."""
        return _variables(self.terms)

    @lazy
    def predicting_variables(self) -> list[Node]:
        """Those, and the variables of the random slopes: all that a prediction needs."""
        return _variables([*self.terms, *(term for part in self.random for term in part.terms)])

    @lazy
    def all_variables(self) -> list[Node]:
        """Those, and the variables of the instruments."""
        return list(dict.fromkeys([*self.predicting_variables, *_variables(self.instruments)]))

    @lazy
    def group_columns(self) -> list[str]:
        """The columns that make the groups of random and absorbed effects."""
        groupings = [*(part.groups for part in self.random), *self.absorbed]
        return list(dict.fromkeys(name for grouping in groupings for name in grouping))

    def __str__(self) -> str:
        parts = _written(term for term in self.terms if term not in self.instrumented)
        parts += [*(f"offset({offset})" for offset in self.offsets), *map(str, self.random)]
        sections = [" + ".join((parts or ["1"]) if self.intercept else ["0", *parts])]
        if self.absorbed:
            sections.append(" + ".join("^".join(map(quoted, grouping)) for grouping in self.absorbed))
        if self.instrumented:
            sections.append(f"{' + '.join(_written(self.instrumented))} ~ {' + '.join(_written(self.instruments))}")
        return f"{self.outcome} ~ {' | '.join(sections)}"


def _variables(terms: Iterable[Term]) -> list[Node]:
    return list(dict.fromkeys(variable for term in terms for variable in term))


def _written(terms: Iterable[Term]) -> list[str]:
    return [":".join(map(str, term)) for term in terms]


def bends_in(*nodes: Node) -> list[Call]:
    """The calls of ``bend``, each once."""
    return list({call: None for node in nodes for call in calls_in(node, "bend")})


def structure_of(predictors: Node) -> Structure:
    """What a formula's right side asks for, which is known before any data is read."""
    match predictors:
        case Bars(_, (*_, "~")):
            return "instrumented"
        case Bars((terms, groups)):
            return "absorbed" if absorbed_groupings(groups) else structure_of(terms)
    if any(isinstance(node, Bars) for node in walk(predictors)):
        return "mixed"
    return "bent" if bends_in(predictors) else "plain"


def term_label(term: Term) -> str:
    """A term as tables show it."""
    return ":".join(map(label, term))


def expand(text: str, outcome: Node, predictors: Node, others: Sequence[str] = ()) -> tuple[Formula, list[str]]:
    """The formula, with ``others`` standing for the dot, and remarks on what may not have been meant.

    >>> from linewise.formula.parser import parse
    >>> str(expand("", *parse("y ~ (a + b + c)^2 - a:b - 1"))[0])
    'y ~ 0 + a + b + c + a:c + b:c'
    """
    parts = list(predictors.operands) if isinstance(predictors, Bars) else [predictors]
    expansion = _Expansion(text, others)
    masks = expansion.terms(parts[0], top=True)
    endogenous: _Terms = {}
    excluded: _Terms = {}
    if structure_of(predictors) == "instrumented":
        endogenous, excluded = expansion.instrumented(masks, *parts[-2:])
        del parts[-2:]
    absorbed = {frozenset(grouping): grouping for part in parts[1:] for grouping in absorbed_groupings(part)}
    formula = Formula(
        outcome,
        expansion.named(endogenous | masks),
        expansion.intercept,
        tuple(expansion.offsets),
        tuple(expansion.random),
        tuple(absorbed.values()),
        expansion.named(endogenous),
        expansion.named(excluded),
    )
    used = [*formula.terms, *formula.instruments, *(term for part in formula.random for term in part.terms)]
    if (outcome,) in used or outcome in [*map(Name, formula.group_columns)]:
        repeat = next(node for node in walk(predictors) if node == outcome)
        raise expansion.error(f"{outcome} is the outcome, so it cannot be a predictor too. Remove it.", repeat)
    if not formula.terms and not formula.intercept:
        raise expansion.error("The formula leaves nothing to estimate. Add a predictor.", predictors)
    return formula, expansion.remarks


def _places(mask: int) -> Iterable[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def _all_in_one(terms: _Terms) -> _Terms:
    """The one term of all their variables, within which other terms are nested."""
    return {reduce(or_, terms, 0): None}


class _Expansion:
    def __init__(self, text: str, others: Sequence[str]) -> None:
        self.text = text
        self.others = others
        self.bits: dict[Node, int] = {}
        self.intercept = True
        self.offsets: dict[Node, None] = {}
        self.random: dict[RandomTerm, None] = {}
        self.remarks: list[str] = []
        self.products = 0

    def error(self, message: str, node: Node) -> FormulaError:
        return FormulaError(message, text=self.text, position=node.position)

    def named(self, masks: _Terms) -> tuple[Term, ...]:
        variables = list(self.bits)
        return tuple(tuple(variables[place] for place in _places(mask)) for mask in sorted(masks, key=int.bit_count))

    def instrumented(self, exogenous: _Terms, left: Node, right: Node) -> tuple[_Terms, _Terms]:
        """The instrumented terms and the excluded instruments. The exogenous terms are instruments already."""
        endogenous = self.terms(left)
        excluded = {mask: None for mask in self.terms(right) if mask not in exogenous}
        if twice := self.named({mask: None for mask in endogenous if mask in exogenous or mask in excluded}):
            raise self.error(f"{term_label(twice[0])} is instrumented, so it stands only before the second ~.", left)
        if not (endogenous and excluded):
            raise self.error("An instrument is a term that is not among the predictors, as z in y ~ x | d ~ z.", right)
        return endogenous, excluded

    def _add_random(self, node: Bars) -> None:
        effects, groups = node.operands
        outer, offsets, self.intercept = self.intercept, len(self.offsets), True
        terms = self.named(self.terms(effects, top=True))
        intercept, self.intercept = self.intercept, outer
        if len(self.offsets) > offsets or not (terms or intercept):
            raise self.error("A random term needs an intercept or a slope, and takes no offset: (1 + x | g).", node)
        for grouping in nested_groupings(groups):
            self.random[RandomTerm(terms, intercept, grouping, node.operators == ("|",))] = None

    def terms(self, node: Node, top: bool = False) -> _Terms:
        """``top`` says that the node is an addend of the whole right side, where 0, 1 and offsets may stand."""
        match node:
            case Number(value) if top and value in (0, 1):
                self.intercept = value == 1
                return {}
            case Number():
                raise self.error(f"A number is not a predictor. Arithmetic goes inside I(), as in I({node} * x).", node)
            case Call("offset", inner):
                if not top:
                    raise self.error("offset() can only be added to the other terms.", node)
                self.offsets[inner] = None
                return {}
            case Bars():
                if not top:
                    raise self.error(f"A random term such as ({node}) can only be added to the other terms.", node)
                self._add_random(node)
                return {}
            case Dot():
                self._spend(len(self.others), node)
                return self._limited(map(self._bit, (Name(name, node.position) for name in self.others)), node)
            case Wrapped("(") if is_condition(node):
                pass
            case Wrapped("(", inner):
                return self.terms(inner, top)
            case Wrapped(_, inner):
                return self._without({}, inner, top)
            case Chain(_, ("^",)):
                return self._power(node)
            case Chain():
                return self._chain(node, top)
        return {self._bit(node): None}

    def _bit(self, variable: Node) -> int:
        return self.bits.setdefault(variable, 1 << len(self.bits))

    def _chain(self, node: Chain, top: bool) -> _Terms:
        top = top and node.operators[0] in ("+", "-")
        terms = self.terms(node.operands[0], top)
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            if operator == "+" and isinstance(operand, Wrapped) and operand.mark == "-":
                operator, operand = "-", operand.inner
            if operator == "-":
                terms = self._without(terms, operand, top)
                continue
            right = self.terms(operand, top)
            if operator != "+" and len(right) == 1 and right == terms:
                raise self.error(f"A term crossed with itself adds nothing. For a square, write I({operand}^2).", node)
            if operator == ":":
                terms = self._crossed(terms, right, node)
            elif operator == "%in%":
                terms = self._crossed(terms, _all_in_one(right), node)
            elif operator == "*":
                terms |= right | self._crossed(terms, right, node)
            elif operator == "/":
                terms |= self._crossed(_all_in_one(terms), right, node)
                self.remarks.append(f"In a formula, {node} means nesting. For a ratio, write I({node}).")
            else:
                terms |= right
            self._check_count(len(terms), node)
        return terms

    def _without(self, terms: _Terms, node: Node, top: bool) -> _Terms:
        if top and isinstance(node, Number) and node.value in (0, 1):
            self.intercept = node.value == 0
            return terms
        removed = self.terms(node)
        if not any(mask in terms for mask in removed):
            self.remarks.append(
                f"The minus before {node} removes a term that is not in the model, so it does nothing. "
                "To subtract, write the difference inside I()."
            )
        for mask in removed:
            terms.pop(mask, None)
        return terms

    def _power(self, node: Chain) -> _Terms:
        base, exponent = node.operands
        terms = once = {} if isinstance(base, Number) else self.terms(base)
        if len(once) < 2:
            raise self.error(f"{node} is not a power in a formula. Write I({node}).", node)
        if not isinstance(exponent, Number) or exponent.value < 1 or not exponent.value.is_integer():
            raise self.error(f"Terms are crossed to a whole order, such as 2. For a power, write I({node}).", node)
        for _ in range(min(int(exponent.value), len(once)) - 1):
            terms = self._crossed(once, terms, node)
        return terms

    def _crossed(self, left: _Terms, right: _Terms, node: Node) -> _Terms:
        self._spend(len(left) * len(right), node)
        return self._limited((a | b for a in left for b in right), node)

    def _limited(self, masks: Iterable[int], node: Node) -> _Terms:
        terms: _Terms = {}
        for mask in masks:
            terms[mask] = None
            self._check_count(len(terms), node)
        return terms

    def _spend(self, products: int, node: Node) -> None:
        self.products += products
        if self.products > MOST_PRODUCTS:
            self._check_count(self.products, node)

    def _check_count(self, count: int, node: Node) -> None:
        if count > MOST_TERMS:
            raise self.error(
                f"The formula expands past the limit of {MOST_TERMS:,} terms. Use fewer columns or interactions.",
                node,
            )
