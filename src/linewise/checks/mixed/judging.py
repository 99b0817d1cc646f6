"""What the checks of a mixed model share: their verdicts, and the sizes of what they find."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from linewise.checks.evidence import Detail, Evidence, Judgement, Remedy, Verdict
from linewise.checks.thresholds import TOO_NARROW, TOO_WIDE
from linewise.core.arrays import Floats
from linewise.estimators.fit import Fit
from linewise.formula.terms import Formula


def fine(name: str, *details: Detail) -> Judgement:
    """The judgement that nothing was found."""
    return Judgement(name, "ok", Evidence("nothing", details=details))


def on_intervals(fit: Fit, cause: str, ratios: Floats, p_value: float, **parts: Any) -> Evidence:
    """Evidence about the interval that is most too narrow; or most too wide, if only that is harmful.

    ``ratios`` has each coefficient's right error over its own. The intercept counts only where it stands alone.
    """
    places = np.flatnonzero(fit.kept)[fit.has_intercept and fit.rank > 1 :]
    ratios = np.nan_to_num(ratios, nan=1.0).round(9)[places]
    at = ratios.argmin() if ratios.max() < TOO_NARROW and ratios.min() * TOO_WIDE <= 1 else ratios.argmax()
    sizes = {"width": float(ratios[at]), **parts.pop("sizes", {})}
    return Evidence(cause, sizes, p_value, slope=int(places[at]), **parts)


def by_size(evidence: Evidence) -> Verdict:
    """The verdict on a fault that was found."""
    return "minor" if 1 / TOO_WIDE < evidence.sizes["width"] < TOO_NARROW else "problem"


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
