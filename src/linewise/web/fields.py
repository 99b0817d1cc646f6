"""A field for each option that the kind of model takes, with the choices that it takes.

The library decides: a value is offered if ``estimator_for`` accepts it, once any options that clash are cleared.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import combinations
from typing import Any

from linewise.core.advice import option_texts
from linewise.core.errors import OptionError
from linewise.core.read_options import EVERY_COLUMN, READ_OPTIONS
from linewise.core.spec import FitSpec, make_spec
from linewise.estimators.selection import estimator_for, estimator_type
from linewise.web.analysis import PAGE_OPTIONS, Content
from linewise.web.wording import RELATIONS, VALUES, help_of, title_of, value_title

# Where an option's field stands. The others of a fit are under "more".
_PLACES = (
    dict.fromkeys(("family", "link", "method"), "outcome")
    | dict.fromkeys(("where", "exclude", "impute"), "rows")
    | {"reml": "groups", "select": "terms"}
)
_CONTROLS = {"flag": "flag", "cells": "cells", "multi_pairs": "filter", "pairs": "names"}
_DEFAULTS = vars(FitSpec("")) | FitSpec("").read.keywords()
# These suit every kind of model, and never clash with another option.
_UNIVERSAL = ("exclude", "where", "labels", "units", "level", *READ_OPTIONS)
_OF_THE_KIND = ("family", "method")
# By an option's form, a value with which to ask whether a kind of model takes it.
_TRIAL_VALUES = {"whole": 2, "number": 0.5, "text": "a", "columns": "a"}
_MOST_DISPLACED = 4


def displaced(formula: str, options: Mapping[str, Any], fixed: Collection[str]) -> tuple[str, ...]:
    """The fewest options that must go so that the ``fixed`` ones can be fitted. Raises if that is not enough."""

    def require_valid(without: Sequence[str]) -> None:
        estimator_for(make_spec(formula, {name: value for name, value in options.items() if name not in without}))

    others = [name for name in options if name not in {*fixed, *_UNIVERSAL}]
    for count in range(_MOST_DISPLACED + 1):
        for gone in combinations(others, count):
            with suppress(OptionError):
                require_valid(gone)
                return gone
    require_valid(())
    return ()


def entries_of(name: str, value: Any) -> list[tuple[str, str]]:
    """The columns and texts of an option that is given by column. A condition has no column of its own."""
    if isinstance(value, Mapping):
        return [(column, text) for column, item in value.items() for text in option_texts("", item)]
    if isinstance(value, str):
        return [(EVERY_COLUMN if PAGE_OPTIONS[name].form == "cells" else "", value)]
    return [entry for item in value or () for entry in entries_of(name, item)]


def option_fields(formula: str, options: Content) -> list[Content]:
    """The fields of the options that are set, and of those that could be."""
    return _fields(formula, json.dumps(options))


# Trying each choice beside the others is the slow part of a step, and most steps change no option.
@lru_cache(32)
def _fields(formula: str, options: str) -> list[Content]:
    given = json.loads(options)
    return [_field(formula, given, name) for name in PAGE_OPTIONS if _is_offered(formula, given, name)]


def _is_offered(formula: str, options: Content, name: str) -> bool:
    declared = PAGE_OPTIONS[name]
    if name in options or name in _UNIVERSAL:
        return True
    if name == "seed":
        # An ordinary fit draws nothing at random.
        return bool(options.keys() & {"impute", "select", "method"})
    if declared.choices:
        # Where just one choice is open, it is what "Automatic" gives.
        return len(_choices(formula, options, name)) > 1
    trial = not _DEFAULTS[name] if declared.form == "flag" else _TRIAL_VALUES[declared.form]
    return _can_choose(formula, options, name, trial)


def _field(formula: str, options: Content, name: str) -> Content:
    declared, value = PAGE_OPTIONS[name], options.get(name)
    is_own = name in estimator_type(make_spec(formula, options)).options and declared.form != "flag"
    field = {
        "name": name,
        "title": title_of(name),
        "place": "reading" if name in READ_OPTIONS else _PLACES.get(name, "outcome" if is_own else "more"),
        "control": _CONTROLS.get(declared.form, "text"),
        "value": value,
        "default": _DEFAULTS[name],
    }
    if declared.form in ("cells", "pairs", "multi_pairs"):
        return field | {"entries": entries_of(name, value), "relations": list(RELATIONS.items())}
    if declared.form == "columns":
        return field | {"control": "columns", "takes_two": _can_choose(formula, options, name, ["a", "b"])}
    choices = _choices(formula, options, name) if declared.choices else VALUES.get(name, {})
    if declared.placeholder in ("COLUMN", "[COLUMN]"):
        return field | {"control": "column", "choices": list(choices.items())}
    if declared.placeholder == "LABEL":
        return field | {"control": "level"}
    if choices or declared.choices:
        unset: dict[Any, str] = {} if _DEFAULTS[name] else {None: VALUES.get(name, {}).get(None, "Automatic")}
        return field | {"control": "choice", "choices": [*(unset | choices).items()]}
    text = "" if value is None else ", ".join(option_texts("", value))
    return field | {"text": text, "help": help_of(name, declared.help)}


def _choices(formula: str, options: Content, name: str) -> dict[Any, str]:
    """Those of an option's closed list of values that can be chosen, with their titles."""
    values = (value for value in PAGE_OPTIONS[name].choices if _can_choose(formula, options, name, value))
    return {value: value_title(name, value) for value in values}


def _can_choose(formula: str, options: Content, name: str, value: Any) -> bool:
    # Only a choice of the kind may change the kind.
    fixed = [name] if name in _OF_THE_KIND else [name, *_OF_THE_KIND]
    with suppress(OptionError):
        # Every kind of outcome is offered, so that the refusal can say what to fit instead.
        displaced("y ~ 1" if name == "family" else formula, {**options, name: value}, fixed)
        return True
    return False
