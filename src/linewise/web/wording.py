"""The page's words for what the library names in code. An option or value that is not listed is called by its name."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from linewise.core.advice import Change

_TITLES = {
    "weight_kind": "What the weights mean",
    "se": "Standard errors",
    "cluster": "Groups of related rows",
    "order": "Order in time",
    "lag": "Lags for Newey-West errors",
    "level": "Confidence level",
    "family": "Kind of outcome",
    "event": "Counts as yes",
    "method": "Fitted by",
    "penalty": "Penalty",
    "variance_ratio": "Ratio of the errors' variances",
    "reml": "Estimate the variances by REML",
    "impute": "Missing values",
    "select": "Let the data choose the terms",
    "seed": "Random seed",
    "exclude": "Rows left out",
    "where": "Only rows where",
    "difference": "Fit changes from row to row",
    "labels": "Label",
    "units": "Unit",
    "separator": "Between columns",
    "decimal": "Decimal mark",
    "dates": "Dates",
    "times": "A time such as 8:30",
    "flags": "Figures with flags",
    "encoding": "Text encoding",
    "header_row": "Line with the names",
    "percent_cells": "A cell shown as 12%",
    "missing": "Values that mean missing",
    "keep": "Values that are real",
}
# Where the command's help speaks of other options.
_HELP = {
    "penalty": "Left empty, it is chosen by cross-validation.",
    "variance_ratio": "That of the outcome over that of the predictor; 1 by default.",
}
# For an option that takes any text, these are the values that the page offers.
VALUES: dict[str, dict[Any, str]] = {
    "weights": {"1/x": "1/x, for a standard curve", "1/x^2": "1/x², for error that grows with the level"},
    "weight_kind": {
        "precision": "How precise each row is",
        "frequency": "How many each row counts",
        "sampling": "A survey's sampling weights",
    },
    "se": {
        "classical": "Classical",
        **{f"hc{n}": f"Robust to unequal variance (HC{n})" for n in range(4)},
        "hac": "For a time series (Newey-West)",
        "cr1": "Clustered, as in Stata",
        "cr2": "Clustered, corrected for few groups",
    },
    "select": {None: "No, fit them all", "aic": "By AIC, to predict well", "bic": "By BIC, to keep fewer"},
    "impute": {None: "Leave out their rows", **{n: f"Fill them in, {n} times over" for n in (20, 50, 100)}},
    "order": {True: "The rows as they stand"},
    "family": {
        "gaussian": "A measurement",
        "binomial": "Yes or no, or a share",
        "poisson": "A count (Poisson)",
        "negative_binomial": "A count (negative binomial)",
        "quasipoisson": "A count (quasi-Poisson)",
        "quasibinomial": "A share (quasi-binomial)",
    },
    "link": {"logit": "Logit, for odds ratios", "cloglog": "Complementary log-log"},
    "method": {
        "ols": "The usual method",
        "huber": "Huber's, to resist outliers",
        "quantile": "Median or quantile",
        "firth": "Firth's, for rare events",
        "lasso": "Lasso, to keep few predictors",
        "ridge": "Ridge, to shrink many predictors",
        "deming": "Deming's, to compare two methods",
        "passing_bablok": "Passing-Bablok, to compare two methods",
    },
    "separator": {",": "Comma", ";": "Semicolon", "tab": "Tab", "|": "Vertical bar", "space": "Spaces"},
    "decimal": {".": "Point: 1,234.5", ",": "Comma: 1.234,5"},
    "dates": {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"},
    "times": {"hm": "Hours and minutes", "ms": "Minutes and seconds"},
    "flags": {"drop": "Read without the flag"},
    "hidden_rows": {"keep": "Read them", "skip": "Leave them out"},
    "percent_cells": {"shown": "Is 12", "stored": "Is 0.12"},
}
RELATIONS = {"==": "is", "!=": "is not", ">=": "at least", ">": "above", "<=": "at most", "<": "below"}
# By the option that the answers set.
_QUESTIONS = {
    "decimal": "Which is the decimal mark?",
    "dates": "Does the day or the month come first?",
    "times": "Are the times hours or minutes?",
    "flags": "May the flags be dropped?",
    "encoding": "Which letters are these?",
    "header_row": "Which line holds the names?",
    "hidden_rows": "Do the hidden rows count?",
    "sheet": "Which table is meant?",
    "missing": "Do these cells mean missing?",
    "keep": "Do these cells mean missing?",
    "event": "Which value counts as yes?",
}
_FACTOR = re.compile(r"""\b(?:factor|C)\((`(?:[^`]|``)*`|[^(),]+)(?:, ref=(?:"(?:[^"]|"")*"|[^()]*))?\)""")
_TRANSFORMS = {
    "poly": "curve",
    "ns": "curve",
    "bs": "curve",
    "bend": "bend",
    "center": "centred",
    "scale": "standardised",
}
# Not where a sentence says what to type.
_TRANSFORM = re.compile(
    rf"""(?<![\w.])(?<![Ww]rite\ )(?P<function>{"|".join(_TRANSFORMS)})
    \( (?P<inner>`(?:[^`]|``)*` | (?:[^(),]|\([^()]*\))+) (?:,(?:[^()]|\([^()]*\))*)? \) (?:\[(?P<part>\d+)\])?""",
    re.VERBOSE,
)
_OUT_OF = re.compile(r"(?<![Ww]rite )\bcbind\(([^(),]+), ([^(),]+) - \1\)")
_AGAINST = re.compile(r"(?<![Ww]rite )\bcbind\(([^(),]+), ([^(),]+)\)")
_AS_IT_IS = re.compile(r"(?<![Ww]rite )\bI\(([^()]+)\)")
_WRITE_REPLICATES = re.compile(r"(To use (?:them all|one column alone)), write (.+)\.$")
_WRITE_FACTOR = re.compile(r"\b([Ww])rite factor\((.*?)\)(?: in the formula)?")
# An option's name or value, where it is plainly not a word of English.
_CODE_WORD = re.compile(
    r"""(?<![\w"'.])(?:[a-z]+(?:_[a-z]+)+|se|hc[0-3]|hac|cr[12])(?![\w"']|\.\w)
    | ^[a-z]+(?=\ (?:must|needs|names|belongs|is\ for)\b)
    | (?:(?<=\ as\ )|(?<=\ with\ )|(?<=\ using\ ))(?:cluster|where|order)(?=[.:,])
    | (?:(?<=[Ll]eave\ out\ )|(?<=cannot\ use\ ))(?:select|cluster|order|difference|reml)\b""",
    re.VERBOSE,
)
_FAMILY = re.compile(rf"\bthe family ({'|'.join(VALUES['family'])})\b")
_PHRASES = (
    (re.compile(r"add a term such as \(1 \| group\)"), "use “Also grouped by”"),
    (re.compile(r", as in [^.]* ~ [^.]*(?=\.)"), ""),
    (re.compile(r"\bwith offset\(log\(exposure\)\)"), "and enter its time or size “as exposure”"),
    (re.compile(r"\bimpute(?= cannot)|(?:(?<=[Ll]eave out )|(?<=cannot use ))impute\b"), "imputation"),
)
_HIDE_BRACKETS, _SHOW_BRACKETS = str.maketrans("()", "\x02\x03"), str.maketrans("\x02\x03", "()")
_METHOD_CALL = re.compile(r"\bmodel\.(\w+)\(\)")


def title_of(option: str) -> str:
    """What the page calls an option."""
    return _TITLES.get(option) or _from_name(option)


def help_of(option: str, declared: str) -> str:
    """The line below an option's field, given the command's help for it."""
    return _HELP.get(option) or spoken(declared).removeprefix(f"{title_of(option)}; ")


def value_title(option: str, value: Any) -> str:
    """What the page calls one of an option's closed list of values."""
    return VALUES.get(option, {}).get(value) or _from_name(str(value))


def question_of(ways: Iterable[Change]) -> str:
    """The question that these changes answer; empty if there is none to ask."""
    return next((_QUESTIONS[name] for way in ways for name in way.options if name in _QUESTIONS), "")


def without_calls(text: str, columns: Collection[str] = ()) -> str:
    """Text with ``factor(arm)`` as ``arm``, a curve called one, and a method of the model as its section.

    The names of ``columns`` stay as they are, even one such as ``Pain scale(0-10)``.
    """
    if _calls_in_words(text) == text:
        return text
    # A name's brackets are hidden meanwhile. Its first letter may have lost its capital in a sentence.
    for name in sorted((name for name in columns if "(" in name), key=len, reverse=True):
        for spelling in (name, name[0].lower() + name[1:]):
            text = text.replace(spelling, spelling.translate(_HIDE_BRACKETS))
    return _calls_in_words(text).translate(_SHOW_BRACKETS)


def _calls_in_words(text: str) -> str:
    text = _WRITE_FACTOR.sub(lambda found: f"{'E' if found[1] == 'W' else 'e'}nter {found[2]} as categories", text)
    text = _METHOD_CALL.sub(lambda found: f"the section “{_from_name(found[1])}”", text)
    text = _WRITE_REPLICATES.sub(r"\1, choose \2 as the outcome.", text)
    text = _TRANSFORM.sub(_transform_words, text)
    text = _AS_IT_IS.sub(r"(\1)", _AGAINST.sub(r"\1 against \2", _OUT_OF.sub(r"\1 out of \2", text)))
    return _FACTOR.sub(lambda found: found[1].strip("`"), text)


def spoken(text: str, columns: Collection[str] = ()) -> str:
    """A sentence of the library, with options and their values called as the page's controls call them."""

    def respelled(found: re.Match[str]) -> str:
        word = found[0]
        title = _TITLES.get(word) or VALUES["se"].get(word)
        return f"“{title}”" if title and word not in columns else word

    for pattern, words in _PHRASES:
        text = pattern.sub(words, text)
    text = _FAMILY.sub(lambda found: f"the kind of outcome “{value_title('family', found[1])}”", text)
    return _CODE_WORD.sub(respelled, without_calls(text, columns))


def _transform_words(found: re.Match[str]) -> str:
    part = f", part {found['part']}" if found["part"] else ""
    return f"{found['inner'].strip('`')} ({_TRANSFORMS[found['function']]}{part})"


def _from_name(name: str) -> str:
    return name.replace("_", " ").capitalize()
