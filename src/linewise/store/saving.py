"""Write a model as JSON. The format is described in the manual."""

import hashlib
import json
import os
from dataclasses import asdict, astuple, fields
from typing import Any

from linewise.core.advice import Notice
from linewise.core.output import whole_file
from linewise.core.tables import plain
from linewise.core.version import VERSION
from linewise.data.input_files import InputFiles
from linewise.estimators.saving import saved_kind
from linewise.inference.prediction.domain import Domain
from linewise.inference.result import Result
from linewise.store.covariances import written_covariance
from linewise.store.designs import written_design

FORMAT = "linewise-model"
FORMAT_VERSION = 5
# Null, unless the kind of model fills them.
_OPTIONAL_KEYS = ("first_stage", "imputed")


def save(result: Result, path: str | os.PathLike[str], group_effects: bool = False) -> None:
    """Write the model whole or not at all, and never over its data."""
    model = plain(saved_kind(result.fit, group_effects) | _content(result, group_effects))
    head = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": f"linewise {VERSION}"}
    text = json.dumps({**head, "checksum": checksum(model), "model": model}, allow_nan=False)
    with whole_file(path, InputFiles(result.given)) as draft:
        draft.write_text(text + "\n", encoding="ascii")


def checksum(model: Any) -> str:
    """Notices a changed digit, which would otherwise give a wrong number without a word."""
    return hashlib.sha256(json.dumps(model, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _content(result: Result, group_effects: bool) -> dict[str, Any]:
    fit, domain = result.fit, result.domain_if_known
    codings = fit.estimator.codings(fit) if group_effects else ()
    covariance, own = result.inference.saved(result)
    return {
        "formula": fit.spec.formula,
        "options": fit.spec.result_options(),
        "design": written_design(fit.design, {part.name: part.names for coding in codings for part in coding.parts}),
        "solution": _fields(fit.solution),
        "infinite": fit.infinite,
        "idle_df": fit.idle_df,
        "rows": _fields(fit.tally, skip=("matched",)),
        "log_likelihood": fit.log_likelihood,
        "sums_of_squares": fit.sums_of_squares,
        "deviance": fit.deviance,
        "weight_sum": fit.weight_sum,
        "settled": fit.settled,
        "covariance": written_covariance(Result(fit, covariance)) if fit.has_errors else None,
        **dict.fromkeys(_OPTIONAL_KEYS),
        **own,
        "profile": [[*point.direction, point.distance, point.root] for point in result.coefficient_profile()],
        "scatter": None if result.scatter is None else _fields(result.scatter),
        "domain": None if domain is None else _domain(domain),
        "notices": [_notice(notice) for notice in result.notices],
    }


def _notice(notice: Notice) -> dict[str, Any]:
    ways = [] if notice.discreet else [asdict(way) for way in notice.ways]
    return {"text": notice.discreet or notice.text, "ways": ways, "assumption": notice.assumption}


def _domain(domain: Domain) -> dict[str, Any]:
    summaries = {"spreads": domain.spreads, "computed": domain.computed}
    return _fields(domain) | {key: {name: astuple(s) for name, s in own.items()} for key, own in summaries.items()}


def _fields(value: Any, skip: tuple[str, ...] = ()) -> dict[str, Any]:
    return {item.name: getattr(value, item.name) for item in fields(value) if item.name not in skip}
