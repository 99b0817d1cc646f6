"""What a saved model holds of its kind: the estimator's own values, any search of terms, and the groups' effects."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from linewise.core.checked import typed
from linewise.core.errors import OptionError
from linewise.estimators.fit import Fit
from linewise.estimators.term_search.record import TermSearch


def saved_kind(fit: Fit, group_effects: bool) -> dict[str, Any]:
    """Plain values, by their keys in the file."""
    saved = {"estimator": fit.estimator.saved(fit), "search": fit.search and fit.search.saved()}
    if group_effects:
        saved["group_effects"] = fit.estimator.saved_effects(fit)
        if saved["group_effects"] is None:
            raise OptionError("This model has no effects of groups to save. Leave out group_effects.")
    return saved


def restored_kind(fit: Fit, model: Mapping[str, Any]) -> Fit:
    """A loaded fit with what :func:`saved_kind` gave, each value checked."""
    if model.get("search") is not None:
        fit = replace(fit, search=TermSearch.restored(model["search"], fit.spec))
    fit = fit.estimator.restored(fit, typed(model["estimator"], dict))
    return fit.estimator.with_saved_effects(fit, model["group_effects"]) if "group_effects" in model else fit
