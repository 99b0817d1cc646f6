"""What the checks of a mixed model share: their verdicts, and the sizes of what they find."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from linewise.checks.evidence import Detail, Evidence, Judgement, Remedy, Verdict
from linewise.checks.thresholds import EVIDENCE, TOO_NARROW
from linewise.core.arrays import Floats
from linewise.estimators.fit import Fit
from linewise.formula.terms import Formula


def fine(name: str, *details: Detail) -> Judgement:
    """The judgement that nothing was found."""
    return Judgement(name, "ok", Evidence("nothing", details=details))


def slopes_of(fit: Fit) -> Floats:
    """1 for each coefficient on which a fault is sized, and 0 for the others."""
    counts = fit.kept.astype(np.float64)
    counts[0] = not fit.has_intercept or fit.rank == 1
    return counts


def on_intervals(fit: Fit, cause: str, ratios: Floats, p_value: float, **parts: Any) -> Evidence:
    """Evidence about the interval that is most too narrow, from each coefficient's right error over its own."""
    ratios = np.nan_to_num(ratios, nan=1.0).round(9) * slopes_of(fit)
    sizes = {"too_narrow": float(ratios.max()), **parts.pop("sizes", {})}
    return Evidence(cause, sizes, p_value, slope=int(ratios.argmax()), **parts)


def by_size(evidence: Evidence) -> Verdict:
    """The verdict on a fault that was found."""
    assert evidence.p_value < EVIDENCE
    return "problem" if evidence.sizes["too_narrow"] >= TOO_NARROW else "minor"


def judged(name: str, verdict: Verdict, evidence: Evidence, remedy: Remedy | None) -> Judgement:
    """A problem leads with its remedy. Any other finding only offers it."""
    if verdict == "problem":
        return Judgement(name, verdict, evidence, remedy)
    return Judgement(name, verdict, evidence, others=() if remedy is None else (remedy,))


def to_formula(fit: Fit, formula: Formula, step: str, *names: str, **options: Any) -> Remedy:
    """The remedy of another formula."""
    lacking: Mapping[str, Any] = {} if formula.random or fit.spec.reml else {"reml": None}
    return Remedy({"formula": str(formula), **lacking, **options}, (Detail(step, names),))


def clustered(fit: Fit, groups: tuple[str, ...]) -> Remedy:
    """Least squares with clustered errors, which assume nothing about the rows of a group."""
    name = ":".join(groups)
    return to_formula(fit, replace(fit.design.formula, random=()), "cluster", name, cluster=name)
