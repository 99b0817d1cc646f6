"""What a standard curve can measure, in sentences."""

import math
from collections.abc import Iterator

import numpy as np

from linewise.core.advice import Notice
from linewise.core.numbers import level_percent, number, p_clause, short
from linewise.core.tables import Table, records
from linewise.core.words import counted, listed
from linewise.formula.syntax import Name
from linewise.inference.estimates import JointTest
from linewise.inference.laboratory.calibration import DETECTION, QUANTIFICATION, DetectionLimits
from linewise.inference.laboratory.parallel import Parallelism
from linewise.inference.laboratory.standard_curve import LOWEST_TOLERANCE, MISFIT_P, TOLERANCE, StandardCurve
from linewise.narrative.phrases.grammar import capitalised
from linewise.narrative.phrases.names import Named, Names
from linewise.narrative.phrases.statistics import joint_clause

FLAGS = {
    "above range": "dilute the sample and measure it again",
    "below detection": "report it as not detected",
    "below quantification": "report it as detected, without a value",
    "below range": "the value extrapolates below the lowest standard",
}


def known_values(curve: StandardCurve) -> Named:
    """What the standards' column is called."""
    return Names(curve.result.fit).of(curve.x)


def recovery_sentence(curve: StandardCurve) -> str:
    """The range, and how many standards read back within tolerance."""
    named, known, total = known_values(curve), curve.standards["x"], len(curve.errors)
    reach = named.span(known.min(), known.max())
    span = f"The curve rests on {counted(len(known), 'standard')}, with {named.text} from {reach}."
    if known.min() < 0:
        return span
    which = "" if total == len(known) else " above zero"
    rule = f"within {TOLERANCE}% of their known value ({LOWEST_TOLERANCE}% at the lowest)"
    if not len(curve.failing):
        return f"{span} All{which} read back {rule}."
    rest = "the other is" if len(curve.failing) == 1 else "the others are"
    failing = listed(short(value) for value in np.unique(curve.failing))
    return f"{span} Of the {total:,}{which}, {total - len(curve.failing):,} read back {rule}; {rest} at {failing}."


def limits_sentences(curve: StandardCurve) -> Iterator[str]:
    """The two limits, and the rule that gave them."""
    limits, named, fit = curve.limits, known_values(curve), curve.result.fit
    if limits is None:
        yield "There are no limits of detection: they need standards from zero upwards, which scatter about the curve."
        return

    def amounts(own: DetectionLimits) -> list[str]:
        return [named.amount(number(value, 3)) if value < math.inf else "never reached" for value in own[:2]]

    detection, quantification = amounts(limits)
    is_line = fit.design.formula.terms == ((curve.x,),) and isinstance(fit.design.formula.outcome, Name)
    sigma = "SD that the weights give the lowest standard" if fit.spec.weights else "residual SD"
    meaning = f"where σ is the {sigma} ({number(limits.sigma, 3)})"
    rule = (
        f"{DETECTION:g} σ / S and {QUANTIFICATION:g} σ / S (ICH Q2), {meaning} and S the slope ({number(limits.slope)})"
    )
    if not is_line:
        moves = f"{DETECTION:g} σ and {QUANTIFICATION:g} σ"
        rule = f"the distances from the lowest standard over which the curve moves by {moves}, {meaning}"
    found = f"The limit of detection is {detection}, and the limit of quantification is {quantification}."
    yield f"{found} They are {rule}."
    if blanks := curve.blank_limits:
        count = np.count_nonzero(curve.standards["x"] == 0)
        yield f"With σ from the {count:,} blanks ({number(blanks.sigma, 3)}), they would be {listed(amounts(blanks))}."
    if is_doubted(curve):
        yield "The limits and the flags rest on the residuals, so they mean little until the caution is dealt with."
    elif limits.quantification < limits.lowest:
        yield "Both lie below the lowest standard, so confirm them with samples at that level."
    elif limits.quantification > curve.standards["x"].max():
        yield "No standard reaches the limit of quantification: the scatter is too large for this range."


def is_doubted(curve: StandardCurve) -> bool:
    """Whether the residuals are no measure of the scatter at the lowest standard."""
    return curve.misfits or curve.classical_misfit is not None or curve.better_weighting is not None


def shape_sentence(curve: StandardCurve) -> str:
    """The lack-of-fit test, where it leaves the curve standing; or why there is none."""
    test = curve.lack_of_fit
    if not isinstance(test, JointTest):
        return test.message
    if curve.misfits or test.p_value < MISFIT_P:
        return ""
    sign = "only a weak sign" if test.p_value < 0.05 else "no clear sign"
    return f"There is {sign} that the standards depart from the curve (lack of fit: {joint_clause(test)})."


def curve_cautions(curve: StandardCurve) -> Iterator[Notice]:
    """A caution on lack of fit, or else on the weights. Lack of fit comes first, as it can mimic unequal variance."""
    if curve.misfits:
        test = curve.lack_of_fit
        evidence = f"a squared term has {p_clause(curve.curvature)}"
        if isinstance(test, JointTest) and test.p_value < MISFIT_P:
            evidence = f"lack of fit: {joint_clause(test)}"
        text = f"The standards depart from the curve by more than their scatter explains ({evidence})."
        if curve.standards["x"].min() >= 0 and not len(curve.failing):
            text += " All are within tolerance, so the miss may be too small to matter."
        if curve.remedy is None:
            text += " No other shape that was tried both fits and gives one value for each reading."
        yield Notice(text, () if curve.remedy is None else (curve.remedy,))
    elif (plain := curve.classical_misfit) and isinstance(test := plain.lack_of_fit, JointTest):
        yield Notice(
            "The standards may depart from the curve. If the replicates were independent and of equal scatter, the "
            f"miss would be clear ({joint_clause(test)}). This fit does not assume that, so look at the residuals.",
            () if plain.remedy is None else (plain.remedy,),
        )
    elif better := curve.better_weighting:
        error = curve.own_weighting.mean_error
        own = f"against {error:.1f}%" if math.isfinite(error) else "where this fit cannot read them all back"
        yield Notice(
            f"The scatter does not suit this weighting, which also distorts the limits and the intervals. With "
            f"{f'weights of {better.weights}' if better.weights else 'no weights'} the standards read back with a mean "
            f"error of {better.mean_error:.1f}%, {own}.",
            (better.change,),
        )


def parallel_sentences(found: Parallelism) -> Iterator[str]:
    """The test, each slope against the first, and any relative potency."""
    level, first = found.joint.fit.spec.level, f"{found.by} {next(iter(found.curves))}"
    curves = f"the {len(found.curves)} curves by {found.by}"
    if np.isnan(found.test.p_value):
        yield f"Whether {curves} are parallel cannot be tested, since the standards do not scatter or are too few."
        return
    differ = found.test.p_value <= 1 - level
    verdict = "are not parallel" if differ else "show no clear departure from being parallel"
    yield f"{capitalised(curves)} {verdict} ({joint_clause(found.test)})."
    if found.slopes is not None:
        yield f"As a multiple of the slope of {first}, the slope is {_ratios(found.slopes, level)}."
    if found.slopes is not None and not differ:
        yield "They count as parallel only if every value in such an interval would be acceptable."
    if found.potencies is not None and not differ:
        yield f"With one common slope, the potency relative to {first} is {_ratios(found.potencies, level)}."


def _ratios(table: Table, level: float) -> str:
    return listed(
        (
            f"{number(row['estimate'], 3)} for {row['curve']} ({level_percent(level)} CI "
            + ("unbounded)" if row["ci_low"] is None else f"{number(row['ci_low'], 3)} to {number(row['ci_high'], 3)})")
            for row in records(table)
        ),
        most=12,
    )
