"""The closed list of functions, and the settings that each takes."""

# These are constant between jumps.
STEPPED = ("floor", "ceiling", "round", "sign")
WAVES = ("sin", "cos", "tan")
ELEMENTWISE = (
    *("I", "log", "log2", "log10", "log1p", "exp", "expm1", "sqrt", "abs", "logit", "qlogis", "plogis"),
    *(*WAVES, "asin", "acos", "atan", "tanh", *STEPPED),
)
SUMMARIES = ("mean", "sd", "median", "min", "max")
SPLINES = ("ns", "bs")
CURVES = ("poly", *SPLINES)
# These learn constants from the fitted rows, which prediction reuses.
LEARNT = ("center", "scale", "bend", *CURVES, *SUMMARIES)
FACTORS = ("factor", "C", "as.factor", "ordered")
# These give several columns or none, so they cannot stand inside arithmetic.
WHOLE_TERM = (*FACTORS, "cut", "interaction", *CURVES, "bend", "offset", "cbind")
# The least and most arguments that are not settings, where that is not one.
ARGUMENTS = {"ifelse": (3, 3), "cbind": (2, 2), "pmin": (2, 100), "pmax": (2, 100), "interaction": (2, 10)}
FUNCTIONS = (*ELEMENTWISE, *WHOLE_TERM, "center", "scale", *SUMMARIES, "ifelse", "pmin", "pmax", "lag", "relevel")

# What each setting holds, in the order in which they may be given without their names.
SETTINGS = {
    **{function: {"ref": "level", "levels": "levels", "base": "place"} for function in FACTORS},
    **{function: {"na.rm": "flag"} for function in SUMMARIES},
    "relevel": {"ref": "level"},
    "log": {"base": "number"},
    "round": {"digits": "digits"},
    "scale": {"center": "flag or number", "scale": "flag or number"},
    "poly": {"degree": "degree", "raw": "flag"},
    "ns": {"df": "df", "knots": "numbers", "Boundary.knots": "numbers"},
    "bs": {"df": "df", "knots": "numbers", "degree": "spline degree", "Boundary.knots": "numbers"},
    "cut": {"breaks": "numbers", "labels": "levels", "include.lowest": "flag", "right": "flag"},
    "lag": {"k": "lag"},
}
WHOLE_NUMBERS = {
    "degree": range(1, 21),
    "spline degree": range(1, 6),
    "df": range(1, 101),
    "place": range(1, 5001),
    "digits": range(-15, 16),
    "lag": range(10_001),
}
MOST_VALUES = 5_000

_AS_NUMBER = (
    "A column of numbers, dates or true and false needs no conversion. To score categories, write "
    'ifelse(x == "low", 1, ifelse(x == "middle", 2, 3)).'
)
_SPLINE = "For a smooth curve, write ns(x, 4)."
_GROUPS = "Add the group as a term, as in y ~ x + factor(group), or give it as cluster."
# What people type from other tools, and what to type here.
INSTEAD = {
    **dict.fromkeys(("as.numeric", "as.integer", "as.double", "unclass"), _AS_NUMBER),
    **dict.fromkeys(("s", "lo", "rcs", "cr", "pspline"), _SPLINE),
    **dict.fromkeys(("Error", "strata", "cluster"), _GROUPS),
    **dict.fromkeys(("as.character", "as.ordered"), "Write factor(x)."),
    **dict.fromkeys(("diff", "d"), "Write I(x - lag(x)), or fit all changes with difference."),
    **dict.fromkeys(("segmented", "seg", "breakpoint", "hinge"), "For a line that bends, write y ~ x + bend(x)."),
    "L": "Write lag(x, 1).",
    "ln": "The natural logarithm is log(x).",
    "pol": "Write poly(x, 2).",
    "where": "Write ifelse(condition, yes, no).",
    "is.na": "Rows with a missing value are dropped. To keep them, fill in the column and add one that marks them.",
    "c": "A list of values stands after %in%, or as a setting such as knots=c(1, 2).",
    "Q": "Put the name in quotes, with no function around it.",
}
