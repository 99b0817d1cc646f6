"""The evidence of each check on a fit, and on the refits in which remedies are tried."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from linewise.checks.assumptions import (
    collinearity,
    counts,
    independence,
    instruments,
    linearity,
    omitted_column,
    outliers,
    scatter,
)
from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, Remedy, nothing, untestable
from linewise.checks.patterns.influence import resting_slope
from linewise.checks.thresholds import FAMILY_MISFIT, verdict
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.comparison import loses_terms, with_clusters
from linewise.inference.laboratory.calibration import is_invertible
from linewise.inference.result import Result

Check = Callable[[Diagnosis], Evidence]
# Whether the user's model takes a remedy, where another fit is examined in its place.
Takes = Callable[[Remedy], bool]
# In the order in which one fault can cause the next.
CHECKS: Mapping[str, Check] = {
    "weak_instruments": instruments.examine_strength,
    "overidentification": instruments.examine_agreement,
    "omitted_column": omitted_column.examine,
    "linearity": linearity.examine,
    "independence": independence.examine,
    "equal_variance": scatter.examine_spread,
    "overdispersion": counts.examine_dispersion,
    "outliers": outliers.examine,
    "normality": scatter.examine_shape,
    "events": counts.examine_events,
    "collinearity": collinearity.examine,
}
# The checks that read the fit to all rows, and no sample of its residuals.
WHOLE = ("weak_instruments", "overidentification", "collinearity", "events", "group_effects")
# The checks that read the residuals' size or shape, which a wrong mean disturbs.
_DISTURBED = ("linearity", "equal_variance", "overdispersion", "outliers")


class Examination:
    """A diagnosis, with each check's evidence and each trial of a remedy made once."""

    def __init__(self, diagnosis: Diagnosis, checks: Mapping[str, Check] = CHECKS, takes: Takes = bool) -> None:
        self.diagnosis, self._checks, self.takes = diagnosis, checks, takes
        self._evidence: dict[str, Evidence] = {}
        self._trials: dict[str, Examination | None] = {}

    def evidence(self, name: str) -> Evidence:
        """What a check sees, if the fit leaves it anything to see."""
        if name not in self._evidence:
            self._evidence[name] = self._obstacle(name) or self._checks[name](self.diagnosis)
        return self._evidence[name]

    def _obstacle(self, name: str) -> Evidence | None:
        fit, usable = self.diagnosis.result.fit, len(self.diagnosis.sample.usable)
        if fit.rank == fit.first_shown:
            return untestable("only_effects")
        if name in WHOLE and (name != "events" or usable):
            return None
        if fit.exact:
            return nothing(Detail("exact")) if name == "linearity" else untestable("exact")
        return untestable("no_freedom") if fit.df_residual < 2 or usable < 3 or self.diagnosis.whole.df < 1 else None

    def trial(self, remedy: Remedy) -> "Examination | None":
        """The examination of the refit, unless that fails, loses a coefficient, or leaves one to a single change."""
        if (key := repr(remedy.options)) not in self._trials:
            self._trials[key] = self._tried(remedy)
        return self._trials[key]

    def trials(self, remedies: Iterable[Remedy]) -> Iterator[tuple[Remedy, "Examination"]]:
        """Each remedy that has a trial, with that."""
        return ((remedy, trial) for remedy in remedies if (trial := self.trial(remedy)))

    def _tried(self, remedy: Remedy) -> "Examination | None":
        diagnosis, options = self.diagnosis, remedy.options
        if options.get("cluster") in diagnosis.sample.unused and not diagnosis.sample.complete:
            result: Result | None = with_clusters(diagnosis.result, options["cluster"])
        else:
            result = diagnosis.refit(options)
        if result is None or loses_terms(diagnosis.result, result, "formula" in options):
            return None
        if options.keys() <= {"se", "lag"}:
            return Examination(diagnosis.with_errors(result))
        read = {diagnosis.structure.timeline.column, *(g.columns[0] for g in diagnosis.structure.groupings)}
        trial = Diagnosis(result, [name for name in diagnosis.sample.unused if name in read])
        is_resting = "difference" in options and resting_slope(trial.sample, result)
        is_spoilt = _spoils_standard_curve(diagnosis.result, result) or _is_weak(trial) > _is_weak(diagnosis)
        return None if is_resting or is_spoilt else Examination(trial)

    def clears(self, remedy: Remedy, name: str) -> bool:
        """Whether a refit shows the fault gone. One that leaves nothing to judge by does not."""
        if (trial := self.trial(remedy)) is None:
            return False
        after = trial.evidence(name)
        if name != "linearity" and trial.diagnosis.outcome != self.diagnosis.outcome:
            # Another scale asks another question, so it must mend the spread itself, and break nothing.
            return (name == "outliers" or verdict(after) == "ok") and not trial.problems()
        if self.evidence(name).cause == "seasons":
            # What else the series has is judged once the model has them.
            return after.cause != "seasons"
        if "family" in remedy.options:
            # Another family is offered only where its variance is near enough for its errors to be right.
            return verdict(after) != "problem" and scatter.robust_ratios(trial.diagnosis).max() < FAMILY_MISFIT
        return verdict(after) != "problem" and not any(map(after.detail, ("no_freedom", "swamped", "drift")))

    def possible(self, remedies: Iterable[Remedy]) -> Iterator[Remedy]:
        """Those that the model takes. A plain one whose terms were not searched needs no refit to tell."""
        takes_all = self.diagnosis.traits.is_plain and self.diagnosis.result.fit.has_given_terms
        return (r for r in filter(self.takes, remedies) if takes_all or self.diagnosis.refit(r.options) is not None)

    def problems(self) -> int:
        """How many checks of the mean and the scatter find a problem."""
        names = (name for name in _DISTURBED if name in self.diagnosis.traits.checks)
        return sum(verdict(self.evidence(name)) == "problem" for name in names)


def _is_weak(diagnosis: Diagnosis) -> bool:
    """Whether a fit has instruments that are too weak, as those of a series' changes can be."""
    return bool(instruments.names(diagnosis.result)) and verdict(instruments.examine_strength(diagnosis)) == "problem"


def _spoils_standard_curve(before: Result, after: Result) -> bool:
    """Whether a refit cannot be read backwards, though the weights follow the one predictor as standards' do."""
    weights, predictors = before.fit.design.weights, list(before.fit.design.predictors)
    is_standard = weights is not None and columns_in(weights) == predictors and is_invertible(before)
    return is_standard and not is_invertible(after)
