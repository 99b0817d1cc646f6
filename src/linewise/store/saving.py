"""Write a model as JSON. The format is described in the manual."""

import hashlib
import json
import os
from dataclasses import asdict, astuple, fields
from typing import Any

from linewise.core.errors import OptionError
from linewise.core.output import whole_file
from linewise.core.tables import plain
from linewise.core.version import VERSION
from linewise.data.inputs import InputFiles
from linewise.design.design import Design
from linewise.formula.terms import Term
from linewise.inference.prediction.domain import Domain
from linewise.inference.result import Result
from linewise.store.covariances import written_covariance
from linewise.store.first_stage import written_first_stage
from linewise.store.imputed import within_tables, written_imputed

FORMAT = "linewise-model"
FORMAT_VERSION = 3


def save(result: Result, path: str | os.PathLike[str], group_effects: bool = False) -> None:
    """Write the model whole or not at all, and never over its data."""
    fit, content = result.fit, _content(result)
    if group_effects:
        content["group_effects"] = fit.estimator.saved_effects(fit)
        if content["group_effects"] is None:
            raise OptionError("This model has no effects of groups to save. Leave out group_effects.")
    model = plain(content)
    head = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": f"linewise {VERSION}"}
    text = json.dumps({**head, "checksum": checksum(model), "model": model}, allow_nan=False)
    with whole_file(path, InputFiles(result.given)) as draft:
        draft.write_text(text + "\n", encoding="ascii")


def checksum(model: Any) -> str:
    """Notices a changed digit, which would otherwise give a wrong number without a word."""
    return hashlib.sha256(json.dumps(model, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _content(result: Result) -> dict[str, Any]:
    fit, domain = result.fit, result.domain_if_known
    return {
        "formula": fit.spec.formula,
        "options": fit.spec.result_options(),
        "design": _design(fit.design),
        "solution": _fields(fit.solution),
        "infinite": fit.infinite,
        "rows": _fields(fit.tally, skip=("matched",)),
        "estimator": fit.estimator.saved(fit),
        "log_likelihood": fit.log_likelihood,
        "sums_of_squares": fit.sums_of_squares,
        "deviance": fit.deviance,
        "weight_sum": fit.weight_sum,
        "settled": fit.settled,
        "covariance": written_covariance(within_tables(result)) if fit.has_errors else None,
        "search": fit.search and fit.search.saved(),
        "first_stage": written_first_stage(result.first_stage),
        "imputed": written_imputed(result),
        "profile": [[*point.direction, point.distance, point.root] for point in result.coefficient_profile()],
        "scatter": None if result.scatter is None else _fields(result.scatter),
        "domain": None if domain is None else _domain(domain),
        "notices": [asdict(notice) for notice in result.notices],
    }


def _domain(domain: Domain) -> dict[str, Any]:
    return {**_fields(domain), "spreads": {name: astuple(spread) for name, spread in domain.spreads.items()}}


def _design(design: Design) -> dict[str, Any]:
    formula = design.formula
    return {
        "outcome": str(formula.outcome),
        "terms": _terms(formula.terms),
        "random": [{**vars(part), "terms": _terms(part.terms)} for part in formula.random],
        "absorbed": formula.absorbed,
        "instrumented": _terms(formula.instrumented),
        "instruments": _terms(formula.instruments),
        "intercept": formula.intercept,
        "offsets": [str(offset) for offset in formula.offsets],
        "weights": None if design.weights is None else str(design.weights),
        "weight_kind": design.weight_kind,
        "weight_unit": design.weight_unit,
        "columns": {name: _fields(info, skip=("ordered",)) for name, info in design.info.items()},
        "levels": {**design.levels, **design.other_levels},
        "constants": {call: design.constants[call] for call in sorted(design.constants, key=str)},
        "outcome_labels": design.outcome_labels,
        "certain": design.certain,
    }


def _terms(terms: tuple[Term, ...]) -> list[list[str]]:
    return [[str(variable) for variable in term] for term in terms]


def _fields(value: Any, skip: tuple[str, ...] = ()) -> dict[str, Any]:
    return {item.name: getattr(value, item.name) for item in fields(value) if item.name not in skip}
