"""What stands after a bar: groups as lme4 writes them, and absorbed effects as fixest does."""

from linewise.formula.functions import FACTORS
from linewise.formula.syntax import Call, Chain, Misplaced, Name, Node, Number, Wrapped, children

# The columns whose combinations of values make the groups.
Grouping = tuple[str, ...]
OR_ADVICE = 'For "or", write the condition inside I(), as in I(a > 0 | b > 0).'


def nested_groupings(node: Node) -> list[Grouping]:
    """The groupings after the bar of a random term, outermost first.

    >>> from linewise.formula.parser import parse
    >>> nested_groupings(parse("y ~ (1 | school/year:room)")[1].inner.operands[1])
    [('school',), ('school', 'year', 'room')]
    """
    match node:
        case Wrapped("(", inner):
            return nested_groupings(inner)
        case Chain(operands, operators) if set(operators) == {"/"}:
            groupings: list[Grouping] = []
            for operand in operands:
                outer = groupings[-1] if groupings else ()
                groupings += [_distinct((*outer, *inner)) for inner in nested_groupings(operand)]
            return groupings
    return [_crossed(node, "one column, a:b for combinations or a/b for nested groups, with a bracket for each other")]


def absorbed_groupings(node: Node) -> list[Grouping]:
    """The groupings whose effects are absorbed. A lone 0 stands for none."""
    match node:
        case Number(0):
            return []
        case Chain(operands, operators) if set(operators) == {"+"}:
            return [grouping for operand in operands for grouping in absorbed_groupings(operand)]
    return [_crossed(node, "columns joined by +, and a^b for combinations")]


def _crossed(node: Node, allowed: str) -> Grouping:
    match node:
        case Name(name):
            return (name,)
        case Wrapped("(", inner):
            return _crossed(inner, allowed)
        case Call(function, inner, ()) if function in FACTORS:
            return _crossed(inner, allowed)
        case Chain(_, (":" | "^", *_)) | Call("interaction"):
            return _distinct(tuple(name for part in children(node) for name in _crossed(part, allowed)))
    raise Misplaced(f"{node} is not a column of groups. After | write {allowed}. {OR_ADVICE}", node.position)


def _distinct(names: Grouping) -> Grouping:
    return tuple(dict.fromkeys(names))
