"""Which absorbed factor is a panel's units, and the bias that their effects give a lagged outcome."""

from linewise.core.advice import Notice
from linewise.core.spec import FitSpec
from linewise.design.design import Design
from linewise.estimators.periods import is_time
from linewise.formula.syntax import columns_in
from linewise.formula.tokens import lag_of

# With this many periods, the bias that a lagged outcome has is a few hundredths.
_LONG_PANEL = 30


def unit_factor(design: Design, spec: FitSpec) -> int:
    """The index of the first absorbed factor that is not made of times, or else 0."""
    timed = [any(is_time(name, design, spec) for name in grouping) for grouping in design.formula.absorbed]
    return timed.index(False) if False in timed else 0


def lagged_outcome_notices(design: Design, spec: FitSpec, rows: int, counts: tuple[int, ...]) -> list[Notice]:
    """A caution where the outcome's own lag stands beside the effects of units with few periods (Nickell 1981)."""
    outcomes, unit = columns_in(design.formula.outcome), unit_factor(design, spec)
    lags = [name for name in design.predictors if (lag := lag_of(name)) and lag[0] in outcomes]
    periods, grouping = rows / counts[unit], design.formula.absorbed[unit]
    if not lags or periods >= _LONG_PANEL or all(is_time(name, design, spec) for name in grouping):
        return []
    text = (
        f"With about {periods:.0f} rows for each {'^'.join(grouping)}, its effect biases the coefficient of {lags[0]} "
        f"downwards, by roughly {1 / periods:.2f} or more, and the others with it. More units do not mend that "
        "(Nickell's bias)."
    )
    return [Notice(text, assumption=True)]
