"""What may stand where: in the outcome, among the predictors, and inside arithmetic."""

from linewise.formula.bars import OR_ADVICE, absorbed_groupings, nested_groupings
from linewise.formula.functions import FACTORS, LEARNT, WHOLE_TERM
from linewise.formula.syntax import (
    Bars,
    Call,
    Chain,
    Dot,
    Misplaced,
    Name,
    Node,
    Number,
    Text,
    Values,
    Wrapped,
    branches,
    calls_in,
    children,
    columns_in,
    gives_text,
    is_condition,
    is_grouping,
    walk,
)


def check_outcome(node: Node) -> None:
    """The outcome is arithmetic, a condition, two counts, or a factor."""
    if isinstance(node, Call) and node.function == "cbind":
        for count in children(node):
            _check_parts(count)
            if part := next(iter(calls_in(count, *LEARNT)), None):
                raise Misplaced(f"cbind() takes counts, which {part.function}() does not give.", part.position)
        _check_names_a_column(node)
    elif isinstance(node, Call) and node.function in FACTORS and not node.settings:
        check_variable(node)
    else:
        check_arithmetic(node)


def checked_predictors(node: Node) -> Node:
    """The right side, with brackets around a condition that is all of it."""
    if isinstance(node, Bars):
        return _checked_parts(node)
    _check_terms(node)
    if not is_condition(node) or isinstance(node, Call) or (isinstance(node, Wrapped) and node.mark == "("):
        return node
    return Wrapped("(", node, node.position)


def _checked_parts(node: Bars) -> Bars:
    """``terms | absorbed | instrumented ~ instruments``, of which either later part may be left out."""
    if node.operators not in (("|",), ("|", "~"), ("|", "|", "~")):
        raise Misplaced(
            "Absorbed effects follow one bar, and instruments another, as in y ~ x | firm + year | d ~ z. Random "
            "effects stand in brackets, as in y ~ x + (1 + x || subject).",
            node.position,
        )
    parts = list(node.operands)
    for at, part in enumerate(parts):
        if at == 1 and node.operators != ("|", "~"):
            absorbed_groupings(part)
            continue
        if bars := next((inner for inner in walk(part) if isinstance(inner, Bars)), None):
            raise Misplaced(
                "Random effects cannot be joined with absorbed effects or instruments. Keep one of the two.",
                bars.position,
            )
        parts[at] = checked_predictors(part)
    return Bars(tuple(parts), node.operators, node.position)


def _check_terms(node: Node, bracketed: bool = False) -> None:
    match node:
        case Bars((effects, groups)) if not any(isinstance(part, Bars | Dot) for part in walk(effects)):
            nested_groupings(groups)
            _check_terms(effects, bracketed=True)
        case Bars():
            raise Misplaced(f"A random term names its columns and has one bar: (1 + x | g). {OR_ADVICE}", node.position)
        case Wrapped("(", inner):
            _check_terms(inner, bracketed=True)
        case Call() | Name():
            check_variable(node, in_formula=True)
        case _ if is_condition(node):
            if not bracketed and _takes_in_terms(node):
                raise Misplaced(
                    "This condition would take in the terms beside it. Put it inside I(), as in y ~ a + I(x > 0).",
                    node.position,
                )
            check_arithmetic(node)
        case Chain(_, ("%%" | "%/%", *_)):
            raise Misplaced(f"Arithmetic goes inside I(), as in I({node}).", node.position)
        case _:
            for child in children(node):
                if isinstance(child, Chain) and is_condition(child):
                    raise Misplaced(f"Put this condition inside I(), as in I({child}).", child.position)
                _check_terms(child)


def _takes_in_terms(node: Node) -> bool:
    if isinstance(node, Chain) and not is_condition(node):
        return True
    return is_condition(node) and not isinstance(node, Call) and any(map(_takes_in_terms, children(node)))


def check_variable(node: Node, in_formula: bool = False) -> None:
    """A predictor may also be a factor or a curve of arithmetic; ``in_formula``, an offset."""
    if gives_text(node):
        _check_categories(node)
    elif not isinstance(node, Call) or node.function not in WHOLE_TERM:
        check_arithmetic(node)
    elif node.function == "cbind":
        raise Misplaced("cbind() stands only as the outcome. Join predictors with +.", node.position)
    elif node.function == "offset" and not in_formula:
        raise Misplaced("offset() can only be added to the other terms.", node.position)
    elif node.function in FACTORS and (gives_text(node.inner) or is_grouping(node.inner)):
        check_variable(node.inner)
    else:
        for argument in children(node):
            check_arithmetic(argument)


def _check_categories(node: Node) -> None:
    results = branches(node)
    for call in calls_in(node, "ifelse"):
        _check_parts(call.inner)
    for result in results:
        if not isinstance(result, Text | Name | Number):
            _check_parts(result)
    _check_names_a_column(node)


def check_arithmetic(node: Node) -> None:
    """One number, or one truth, in each row."""
    _check_parts(node)
    _check_names_a_column(node)


def _check_parts(node: Node) -> None:
    for part in walk(node):
        if isinstance(part, Bars):
            raise Misplaced(f"Outside I() a bar makes a random term, which stands alone. {OR_ADVICE}", part.position)
        if isinstance(part, Chain) and part.operators[0] == "%in%" and not isinstance(part.operands[1], Values):
            raise Misplaced('Here %in% needs a list, as in site %in% c("A", "B").', part.position)
        if isinstance(part, Dot) or (isinstance(part, Chain) and ":" in part.operators):
            raise Misplaced("The marks . and : stand between predictors only.", part.position)
        if isinstance(part, Call) and part.function in WHOLE_TERM:
            place = "as the outcome" if part.function == "cbind" else "among the predictors"
            raise Misplaced(f"{part.function}() must stand alone, {place}.", part.position)


def _check_names_a_column(node: Node) -> None:
    if not columns_in(node):
        raise Misplaced(f"{node} names no column. Put a column's name here.", node.position)
