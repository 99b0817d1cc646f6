"""Each coefficient under other errors and other fits, and whether the conclusion holds."""

from dataclasses import dataclass

import numpy as np

from linewise.checks.finding import Finding
from linewise.core.advice import Change
from linewise.core.tables import Table
from linewise.inference.bootstrap import bootstrap
from linewise.inference.result import Result


@dataclass(frozen=True)
class Sensitivity:
    """``table`` has ``term, method, estimate, std_error, ci_low, ci_high, p_value``, a line per term and method.

    ``sentence`` says whether the conclusion holds. ``notes`` say which rows were left out, and why a method is absent.
    """

    table: Table
    sentence: str
    notes: tuple[str, ...]


def sensitivity(result: Result, findings: tuple[Finding, ...]) -> Sensitivity:
    """Refit by each method that applies."""
    tables = {
        "classical": result.with_errors(se="classical").coefficients,
        "hc3": result.with_errors(se="hc3").coefficients,
        "bootstrap": bootstrap(result.fit, seed=0),
    }
    if result.fit.family is None:
        tables["huber"] = result.refit(Change("", {"method": "huber"})).coefficients
    names = ("estimate", "std_error", "ci_low", "ci_high", "p_value")
    numbers = {name: np.stack([t[name] for t in tables.values()], axis=1) for name in names}
    terms = result.fit.design.plan.names
    signs = np.sign(numbers["ci_low"]) + np.sign(numbers["ci_high"])
    holds = (signs == signs[:, :1]).all()
    table = {"term": [term for term in terms for _ in tables], "method": [*tables] * len(terms)}
    sentence = f"The conclusion {'holds under every' if holds else 'depends on the'} method."
    return Sensitivity({**table, **{name: values.ravel() for name, values in numbers.items()}}, sentence, ())
