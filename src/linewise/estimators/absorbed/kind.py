"""What every kind of model with absorbed effects shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from linewise.core.errors import DataError
from linewise.core.words import counted, listed
from linewise.estimators.absorbed.effects import restored_absorbed, saved_absorbed
from linewise.estimators.estimator import Estimator, Vocabulary
from linewise.estimators.fit import Fit
from linewise.passes.absorbing import with_absorption
from linewise.passes.absorption import mean_absorption


@dataclass(frozen=True)
class WithEffects(Estimator):
    """Stands before a plain kind among the bases of a class, and gives it absorbed effects."""

    structure = "absorbed"

    def vocabulary(self, weighted: bool) -> Vocabulary:
        words: Vocabulary = super().vocabulary(weighted)  # type: ignore[safe-super]
        title = words.title if words.title.startswith("Poisson") else words.title[0].lower() + words.title[1:]
        return replace(words, title=f"Fixed-effects {title}", model=f"fixed-effects {words.model}")

    def pooled(self, fit: Fit, fits: Sequence[Fit]) -> Fit:
        """The mean effects. Their variance would leave out that between the tables, so it counts as unknown."""
        assert fit.absorbed is not None
        parts = [
            (own.absorbed.absorption, own.solution.estimates)
            for own in fits
            if own.absorbed and own.absorbed.absorption
        ]
        absorption = mean_absorption(parts, fit.coefficient_names)
        absorbed = replace(fit.absorbed, total=None, exact_leverage=False, absorption=absorption)
        return replace(fit, absorbed=absorbed, dataset=with_absorption(fit.data(), absorption))

    def saved(self, fit: Fit) -> dict[str, Any]:
        return {**super().saved(fit), "absorbed": saved_absorbed(fit)}

    def restored(self, fit: Fit, saved: dict[str, Any]) -> Fit:
        own = {name: value for name, value in saved.items() if name != "absorbed"}
        return restored_absorbed(super().restored(fit, own), saved["absorbed"])


def require_estimates(fit: Fit) -> None:
    """Raise unless the rows outnumber the effects and the coefficients."""
    assert fit.absorbed is not None
    if fit.df_residual <= 0:
        raise DataError(
            f"The model has {counted(fit.absorbed.parameters + 1, 'effect')} of {listed(fit.absorbed.names)} and "
            f"{counted(fit.rank - 1, 'coefficient')}, but only {counted(fit.n, 'row')}; it needs more rows than "
            "that to tell how uncertain they are. Absorb fewer groups, or use fewer terms."
        )
