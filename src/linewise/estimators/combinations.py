"""Which kinds of model go with imputation, a search of the terms and two-way clusters. It takes no data to tell."""

from linewise.core.advice import Change
from linewise.core.errors import OptionError
from linewise.core.spec import FitSpec
from linewise.data.completed import COMPLETE_ROWS
from linewise.estimators.estimator import Estimator
from linewise.formula.syntax import columns_in
from linewise.formula.terms import Formula
from linewise.formula.tokens import lag_of

UNSELECTED = Change("fit all the terms", {"select": None})


def require_combinable(spec: FitSpec, estimator: Estimator) -> None:
    """Refuse ``impute``, ``select`` or a second ``cluster`` where this kind of model cannot have it."""
    if spec.impute and (obstacle := imputation_obstacle(spec, estimator)):
        raise OptionError(obstacle, [COMPLETE_ROWS])
    if spec.select and (obstacle := selection_obstacle(estimator, spec.select.upper())):
        raise OptionError(obstacle, [UNSELECTED])
    if not estimator.errors:
        require_one_clustering(spec, estimator)


def require_groupwise(spec: FitSpec) -> None:
    """Refuse what cannot be done in a model for each group."""
    if spec.select is not None:
        raise OptionError("Each group would choose other terms. Choose one group with where, or leave out select.")
    if spec.impute:
        raise OptionError("Imputation is for one model. Choose its group with where, or leave out impute.")


def require_one_clustering(spec: FitSpec, estimator: Estimator) -> None:
    """Refuse two-way clusters."""
    if spec.second_cluster is not None:
        raise OptionError(
            f"{estimator.vocabulary(False).opening} takes the clusters of only one column. Give one of the two.",
            [Change(f"cluster by {name} alone", {"cluster": name}) for name in spec.clusters],
        )


def imputation_obstacle(spec: FitSpec, estimator: Estimator, formula: Formula | None = None) -> str | None:
    """Why a model's missing values cannot be imputed. Its lags show only in the expanded ``formula``."""
    has_effects = estimator.structure in ("mixed", "absorbed") and estimator.family.outcome == "numeric"
    if estimator.method != "ols" or not (estimator.structure == "plain" or has_effects):
        return (
            f"{estimator.vocabulary(False).title} cannot use impute. Imputation is for least squares, with or without "
            "random or absorbed effects, and for yes/no outcomes and counts by plain maximum likelihood."
        )
    has_lags = formula is not None and any(map(lag_of, columns_in(formula.outcome, *formula.all_variables)))
    if spec.difference or spec.se == "hac" or has_lags:
        return (
            "Imputed values ignore their neighbours in time, so impute cannot go with lags, "
            "differences or Newey-West errors."
        )
    return None


def selection_obstacle(estimator: Estimator, criterion: str) -> str | None:
    """Why a model's terms cannot be chosen by ``AIC`` or ``BIC``."""
    if estimator.structure != "plain":
        return f"Terms are chosen by {criterion} only in a formula with no bars or bends."
    is_quasi = estimator.family.outcome != "numeric" and estimator.family.has_dispersion
    if estimator.method != "ols" or is_quasi:
        return (
            f"Terms are chosen by {criterion} for linear, binomial, Poisson and negative binomial regression, and not "
            f"for {estimator.vocabulary(False).model}."
        )
    return None
