"""The checks of a lasso or ridge fit. Shrinkage leaves a trend in its residuals, so the unpenalised fit is judged."""

from dataclasses import replace

from linewise.checks.evidence import Detail, Evidence, Judgement, Remedy, flags, untestable
from linewise.checks.examination import CHECKS
from linewise.checks.run import run_checks
from linewise.checks.thresholds import ROWS_PER_DF, judged
from linewise.inference.diagnostics.comparison import refitted
from linewise.inference.result import Result

NAMES = ("linearity", "independence", "outliers")
# The options that a remedy for the unpenalised fit may set, and a shrunken one takes too.
_SHARED = {"formula", "exclude", "cluster", "order"}


def shrunken_checks(result: Result) -> tuple[Result | None, tuple[Judgement, ...]]:
    """The fit that stands in, and its judgements. Where the rows are few, it has only the terms that were kept."""
    fit = result.fit
    fit.data("Checking")
    formula, plans = fit.design.formula, fit.design.plan.terms
    if fit.row_count < ROWS_PER_DF * len(fit.coefficient_names):
        plans = tuple(plan for plan in plans if any(result.coefficients["estimate"][at] for at in plan.columns))
    stand_in, terms = None, tuple(plan.term for plan in plans)
    if fit.row_count >= ROWS_PER_DF * (1 + sum(len(plan.columns) for plan in plans)):
        stand_in = refitted(result, {"formula": str(replace(formula, terms=terms)), "method": None, "penalty": None})
    if stand_in is None:
        return None, tuple(Judgement(name, "unknown", untestable("no_stand_in")) for name in NAMES)
    options = _SHARED if terms == formula.terms else _SHARED - {"formula"}

    def takes(remedy: Remedy) -> bool:
        return remedy.options.keys() <= options and not any(step.kind == "break" for step in remedy.steps)

    judgements = run_checks(stand_in, {name: CHECKS[name] for name in NAMES}, takes)
    return stand_in, tuple(_carried_over(result, stand_in, judgement) for judgement in judgements)


def _carried_over(result: Result, stand_in: Result, judgement: Judgement) -> Judgement:
    """With no intervals to be wrong, related rows matter only for the folds."""
    evidence = judgement.evidence
    if evidence.sizes.keys() & {"too_narrow", "too_wide"} and evidence.cause != "symptom":
        in_time = evidence.cause in ("serial", "wandering", "row_order")
        if in_time and result.fit.spec.order:
            return Judgement(judgement.name, "ok", Evidence("nothing", details=(Detail("forward_folds"),)))
        if evidence.cause != "wandering":
            name, sizes = ":".join(evidence.columns), {"likeness": evidence.sizes["correlation"]}
            way = Remedy({"order": name or True} if in_time else {"cluster": name}, (Detail("folds"),))
            # A lag within groups can need times that the table lacks.
            is_taken = in_time or refitted(stand_in, {"cluster": name}) is not None
            cause = "possibly_related_folds" if evidence.cause in ("row_order", "possible_groups") else "related_folds"
            found = Evidence(cause, sizes, 0, evidence.columns, details=flags(time=in_time))
            return judged(judgement.name, replace(found, remedy=way) if is_taken else found)
    return replace(judgement, tried=False)
