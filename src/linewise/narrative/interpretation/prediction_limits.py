"""What to say beside prediction limits that cannot be taken at their word."""

from linewise.core.advice import Change, Notice
from linewise.core.numbers import level_percent, number, percent
from linewise.inference.prediction.scatter import doubt_of
from linewise.inference.result import Result


def limits_notice(result: Result, level: float | None, limits: str) -> Notice | None:
    """The doubt about limits for normal errors of equal variance, if those are the ones given."""
    level = level or result.fit.spec.level
    if limits.lower() != "normal" or result.scatter is None:
        return None
    if not (doubt := doubt_of(result.fit, result.scatter, level)):
        return None
    faults = []
    if doubt.ratio is not None:
        unequal = f"some rows scatter {number(doubt.ratio, 2)} times as widely as others"
        short = f" and hold about {percent(doubt.coverage, 0)} of the most scattered"
        faults.append(f"{unequal}, so the limits are too wide for some{short if doubt.coverage < level - 0.01 else ''}")
    if doubt.skewness is not None:
        side, other = ("above", "below") if doubt.skewness > 0 else ("below", "above")
        faults.append(f"the residuals are skewed, so more rows fall {side} them than {other}")
    if doubt.missed is not None:
        faults.append(f"the residuals' tails are not a normal curve's, so they hold about {percent(doubt.coverage, 1)}")
    text = f"These {level_percent(level)} prediction limits are only rough: {'; and '.join(faults)}."
    return Notice(text, (Change("get limits that follow the data's spread and shape", {"limits": "spread"}),))
