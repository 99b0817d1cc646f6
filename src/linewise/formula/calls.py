"""Check a call's settings, and give each meaning one spelling."""

import math
from collections.abc import Mapping
from dataclasses import replace

from linewise.formula.functions import FACTORS, LEARNT, SETTINGS, SPLINES, WHOLE_NUMBERS
from linewise.formula.syntax import (
    TRUTHS,
    Call,
    Chain,
    Misplaced,
    Name,
    Node,
    Number,
    Setting,
    Text,
    Wrapped,
    children,
    mapped,
)
from linewise.formula.tokens import lag_name, lag_of

_DEFAULTS: Mapping[str, Setting] = {"raw": False, "include.lowest": False, "right": True}
_WANTED = {
    "flag": "TRUE or FALSE",
    "flag or number": "TRUE, FALSE or a number",
    "number": "a number",
    "numbers": "different numbers, as in c(10, 20)",
    "level": "a level",
    "levels": 'different levels, as in c("low", "high")',
}


def made_call(call: Call, given: dict[str, Setting]) -> Node:
    """The node that a call with these settings means."""
    function, kinds = call.function, SETTINGS.get(call.function, {})
    for name, value in given.items():
        if kinds[name] == "numbers" and isinstance(value, tuple):
            given[name] = tuple(sorted(value, key=float))
    if function == "lag":
        steps = given.get("k")
        # Brackets keep arithmetic together, since the call itself goes.
        whole = Call("I", call.inner, (), call.position) if isinstance(call.inner, Chain | Wrapped) else call.inner
        return _lagged(whole, int(steps) if isinstance(steps, float) else None, call)
    if function == "log" and isinstance(base := given.get("base"), float):
        return _logarithm(call, base)
    if function == "scale":
        return _scaled(call, given.get("center", True), given.get("scale", True))
    if function == "relevel":
        if "ref" not in given:
            raise Misplaced('relevel() needs its ref, as in relevel(x, ref="control").', call.position)
        # R's relevel takes a number for the level's place, and not for its name.
        if isinstance(given["ref"], float):
            check_setting("ref", "place", given["ref"], call.position)
            given = {"base": given["ref"]}
        return made_call(replace(call, function="factor"), given)
    if function in FACTORS and isinstance(inner := call.inner, Call) and inner.function in FACTORS:
        call, given = replace(call, inner=inner.inner), dict(inner.settings) | given
    if function == "poly" and "degree" not in given:
        raise Misplaced(f"poly() needs its degree, as in poly({call.inner}, 3).", call.position)
    if function in SPLINES:
        _check_spline(call, given)
    if function == "cut":
        given["breaks"] = _breaks(call, given)
    given.pop("na.rm", None)
    settings = ((name, given[name]) for name in kinds if name in given and given[name] is not _DEFAULTS.get(name))
    return replace(call, settings=tuple(settings))


def check_setting(name: str, kind: str, value: Setting, position: int) -> None:
    """Refuse a value that is not of its kind."""
    if kind in WHOLE_NUMBERS:
        allowed = WHOLE_NUMBERS[kind]
        valid = isinstance(value, float) and value.is_integer() and int(value) in allowed
        wanted = f"a whole number from {allowed[0]} to {allowed[-1]:,}"
    elif isinstance(value, tuple):
        are_numbers = all(isinstance(item, float) and (name == "breaks" or math.isfinite(item)) for item in value)
        valid, wanted = len(set(value)) == len(value) and (kind == "levels" or are_numbers), _WANTED[kind]
    else:
        is_number = isinstance(value, float) and math.isfinite(value)
        valid = kind == "level" or isinstance(value, bool) or (is_number and kind != "flag")
        wanted = _WANTED[kind]
    if not valid:
        raise Misplaced(f"{name} must be {wanted}.", position)
    if name == "ref" and isinstance(value, str) and value.startswith("contr."):
        raise Misplaced(
            "Factors are always compared with a baseline. The fit is the same under any coding; for other "
            "comparisons, use the model's means and pairwise.",
            position,
        )


def _lagged(node: Node, steps: int | None, call: Call) -> Node:
    """The lag of arithmetic is the same arithmetic of the lagged columns."""
    if isinstance(node, Call) and node.function in LEARNT:
        raise Misplaced(f"Put lag() inside {node.function}(), around the column.", call.position)
    if not isinstance(node, Name):
        is_equality = isinstance(node, Chain) and node.operators[0] in ("==", "!=")
        if not is_equality and any(isinstance(child, Text) for child in children(node)):
            raise Misplaced("Put lag() around each column here, and not around the whole.", call.position)
        return mapped(node, lambda child: _lagged(child, steps, call))
    if steps == 0 or (node is not call.inner and node.name in ("pi", *TRUTHS)):
        return node
    if earlier := lag_of(node.name):
        return _lagged(Name(earlier[0], node.position), earlier[1] + (steps or 1), call)
    if not lag_of(name := lag_name(node.name, steps)):
        raise Misplaced("This lag is too long. Use a shorter one.", call.position)
    return Name(name, node.position)


def _logarithm(call: Call, base: float) -> Node:
    if base <= 0 or base == 1:
        raise Misplaced("The base of a logarithm is above 0, and not 1.", call.position)
    if base in (2, 10):
        return replace(call, function=f"log{base:.0f}")
    return replace(call, function="I", inner=Chain((call, replace(call, inner=Number(base))), ("/",), call.position))


def _scaled(call: Call, center: Setting, scale: Setting) -> Node:
    if center is True and isinstance(scale, bool):
        return call if scale else replace(call, function="center")
    if scale is True:
        raise Misplaced("With another center, give scale too: FALSE, or the number to divide by.", call.position)
    node: Node = Wrapped("(", call.inner) if isinstance(call.inner, Chain | Wrapped) else call.inner
    if center is True:
        node = replace(call, function="center")
    elif isinstance(center, float):
        node = Chain((node, Number(abs(center))), ("-" if center > 0 else "+",))
    if isinstance(scale, float):
        if scale <= 0:
            raise Misplaced("In scale(), scale must be above 0.", call.position)
        node = Chain((Wrapped("(", node) if isinstance(node, Chain) else node, Number(scale)), ("/",))
    return replace(call, function="I", inner=node)


def _check_spline(call: Call, given: dict[str, Setting]) -> None:
    knots, ends, df, degree = (given.get(name) for name in ("knots", "Boundary.knots", "df", "degree"))
    if isinstance(knots, tuple):
        # As in R, knots overrule df.
        given.pop("df", None)
        if len(knots) >= len(WHOLE_NUMBERS["df"]):
            raise Misplaced(f"A spline has at most {len(WHOLE_NUMBERS['df']) - 1} knots. Use fewer.", call.position)
    elif call.function == "ns" and df is None:
        raise Misplaced(f"ns() needs its df, as in ns({call.inner}, 3).", call.position)
    elif call.function == "bs" and isinstance(df, float) and df < (least := degree if isinstance(degree, float) else 3):
        raise Misplaced(f"In bs(), df must be at least the degree, {least:g}.", call.position)
    if isinstance(ends, tuple) and len(ends) != 2:
        raise Misplaced("Boundary.knots must be two numbers, as in c(0, 100).", call.position)


def _breaks(call: Call, given: Mapping[str, Setting]) -> Setting:
    """The breaks, or the number of intervals."""
    breaks, labels = given.get("breaks"), given.get("labels")
    if not isinstance(breaks, tuple) or (len(breaks) == 1 and breaks[0] not in range(2, 101)) or len(breaks) == 2:
        raise Misplaced(
            f"cut() needs three or more breaks, as in cut({call.inner}, c(0, 18, 65, Inf)), or a number of intervals "
            "from 2 to 100.",
            call.position,
        )
    count = int(breaks[0]) if len(breaks) == 1 else len(breaks) - 1
    if isinstance(labels, tuple) and len(labels) != count:
        raise Misplaced(f"This cut() has {count} intervals. Give as many labels.", call.position)
    return breaks[0] if len(breaks) == 1 else breaks
