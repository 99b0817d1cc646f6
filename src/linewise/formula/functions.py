"""The closed list of functions, and the settings that each takes."""

ELEMENTWISE = ("I", "log", "log2", "log10", "log1p", "exp", "sqrt", "abs")
# These learn constants from the fitted rows, which prediction reuses.
LEARNT = ("center", "scale", "poly", "ns")
FACTORS = ("factor", "C")
# These give several columns or none, so they cannot stand inside arithmetic.
WHOLE_TERM = (*FACTORS, "poly", "ns", "offset")
FUNCTIONS = (*ELEMENTWISE, *FACTORS, *LEARNT, "offset")

SETTINGS = {"factor": ("ref",), "C": ("ref",), "poly": ("degree", "raw"), "ns": ("df",)}
MOST_COLUMNS_OF = {"degree": 20, "df": 100}

# What people type from other tools, and what to type here.
INSTEAD = {
    "mean": "To subtract the mean, write center(x), which prediction reuses.",
    "sd": "To standardise, write scale(x), which prediction reuses.",
    "ln": "The natural logarithm is log(x).",
    "as.factor": "Write factor(x).",
    "relevel": 'Write factor(x, ref="level").',
    "bs": "For a spline, write ns(x, 4).",
    "s": "For a smooth curve, write ns(x, 4).",
    "Q": "Put the name in quotes, with no function around it.",
}
