"""What every kind of model with absorbed effects shares."""

from dataclasses import dataclass, replace
from typing import Any

from linewise.core.errors import DataError
from linewise.core.words import counted, listed
from linewise.estimators.absorbed.effects import restored_absorbed, saved_absorbed
from linewise.estimators.estimator import Estimator, Vocabulary
from linewise.estimators.fit import Fit


@dataclass(frozen=True)
class WithEffects(Estimator):
    """Stands before a plain kind among the bases of a class, and gives it absorbed effects."""

    structure = "absorbed"

    def vocabulary(self, weighted: bool) -> Vocabulary:
        words: Vocabulary = super().vocabulary(weighted)  # type: ignore[safe-super]
        title = words.title if words.title.startswith("Poisson") else words.title[0].lower() + words.title[1:]
        return replace(words, title=f"Fixed-effects {title}", model=f"fixed-effects {words.model}")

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
