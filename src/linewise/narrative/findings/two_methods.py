"""The cautions of a line between two methods, as findings."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from linewise.checks.thresholds import LARGE_SHIFT, TOO_WIDE
from linewise.core.advice import Change
from linewise.core.numbers import number
from linewise.estimators.two_methods.line import LineDoubt, TwoMethods
from linewise.inference.diagnostics.comparison import largest_move, refitted
from linewise.inference.geometry import column_moments
from linewise.inference.result import Result
from linewise.narrative.findings.finding import Finding


def with_line_findings(result: Result, others: Iterable[Finding]) -> tuple[Finding, ...]:
    """The ``others``, and a finding for each of the line's own doubts that they have not raised."""
    fit, findings = result.fit, {finding.name: finding for finding in others}
    if isinstance(fit.estimator, TwoMethods) and not fit.exact:
        for doubt in fit.estimator.doubts(fit, result.coefficients["std_error"][1]):
            if doubt.check not in findings or findings[doubt.check].verdict == "ok":
                findings[doubt.check] = _finding(result, doubt)
    return tuple(findings.values())


def _finding(result: Result, doubt: LineDoubt) -> Finding:
    notice = doubt.notice
    if doubt.check == "correlation":
        return Finding(doubt.check, "problem", notice.text)
    finding = Finding(doubt.check, "minor", notice.text, rows=doubt.rows, answers=notice.ways, gist=doubt.gist)
    without = {"exclude": sorted([*result.fit.spec.exclude, *doubt.rows])}
    trial = refitted(result, without) if doubt.rows else None
    if trial is None:
        return finding
    slope_and_height = np.array([[0, 1], [1, column_moments(result.fit)[0][1]]])
    before, after = (line.estimates.combine(slope_and_height).errors for line in (result, trial))
    move, is_wider = largest_move(result, trial), bool((before > TOO_WIDE * after).any())
    if move.shift < LARGE_SHIFT and not is_wider:
        return finding
    them = "them" if doubt.rows[1:] else "it"
    change = f"the slope goes from {number(move.before, 3)} to {number(move.after, 3)}"
    narrower = ", and the line's intervals are much narrower" if is_wider else ""
    remedy = Change(f"leave {them} out, if you find {them} wrong", without)
    message = f"{notice.text} Without {them}, {change}{narrower}."
    return replace(finding, verdict="problem", message=message, remedy=remedy, gist="")
