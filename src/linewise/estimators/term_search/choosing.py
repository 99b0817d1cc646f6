"""Choose a formula's terms by AIC or BIC, on the rows that have all of them, and fit the chosen model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Mask
from linewise.core.errors import DataError, OptionError
from linewise.core.spec import FitSpec
from linewise.core.words import counted
from linewise.design.design import Design
from linewise.estimators.combinations import UNSELECTED
from linewise.estimators.estimator import Estimator
from linewise.estimators.families import DiscreteFamily
from linewise.estimators.fit import Fit
from linewise.estimators.glm.maximum_likelihood import GeneralizedLinear, require_valid_outcome
from linewise.estimators.glm.separation import Diverged
from linewise.estimators.links import LOGIT
from linewise.estimators.term_search.record import TermSearch
from linewise.formula.syntax import label
from linewise.passes.dataset import Dataset
from linewise.passes.dealing import ONE_FOLD, DealtRows, deal, refuse_hidden_intercept
from linewise.passes.folds import Folds
from linewise.solver.part_moments import PartMoments, whole_moments
from linewise.solver.shrinkage.standardised import DenseRows, from_moments, from_rows
from linewise.solver.subsets.misfits import LikelihoodMisfits, Misfits, SquaresMisfits
from linewise.solver.subsets.search import Search

# A search takes time in the fourth power of the columns that it keeps.
MOST_COLUMNS = 500


@dataclass(frozen=True)
class Candidates:
    """A design's terms with its rows, dealt into parts. ``family`` is None for least squares."""

    design: Design
    criterion: str
    family: DiscreteFamily | None
    dealt: DealtRows | PartMoments
    needs: Mask

    @property
    def parts(self) -> list[int]:
        """The parts that have rows."""
        if isinstance(self.dealt, DealtRows):
            return list(np.unique(self.dealt.folds))
        return [at for at, part in enumerate(self.dealt) if part]

    def search(self, parts: list[int]) -> Search:
        """The search on the rows of these parts."""
        design, first = self.design, int(self.design.formula.intercept)
        if isinstance(self.dealt, DealtRows):
            rows = self.dealt.rows.take(np.isin(self.dealt.folds, parts))
            problem = from_rows(rows, bool(first))
        else:
            problem = from_moments(whole_moments([self.dealt[at] for at in parts]))  # type: ignore[assignment]
        refuse_hidden_intercept(design, problem)
        observations = round(problem.weight) if design.weight_kind == "frequency" else problem.count
        misfits: Misfits
        if self.family is None:
            misfits = SquaresMisfits(problem, observations)
        else:
            derivatives = partial(self.family.derivatives, observed=True, weights=rows.weights)
            misfits = LikelihoodMisfits(rows, problem, bool(first), derivatives, _level(self.family, rows))
        owners = np.array([at for at, plan in enumerate(design.plan.terms) for _ in plan.columns])
        # As a model nears the number of rows it fits anything, and both criteria would run on to that end.
        most = len(owners) if first + len(owners) < observations else observations // 2 - first
        return Search(misfits, owners, self.needs, 2 if self.criterion == "aic" else math.log(observations), most)


def candidates_of(estimator: Estimator, dataset: Dataset, folds: Folds = ONE_FOLD) -> Candidates:
    """Pass over the rows, unless the criterion has no meaning for this model."""
    design, spec, criterion = dataset.reader.design, dataset.spec, str(dataset.spec.select)
    if design.weight_kind == "sampling":
        text = f"A survey's weights give no likelihood, and so no {criterion.upper()}."
        raise OptionError(text, [*_lasso(estimator, spec), UNSELECTED])
    if not design.plan.terms:
        raise OptionError("The formula has no terms to choose among.", [UNSELECTED])
    if len(design.plan.names) > MOST_COLUMNS + 1:
        raise DataError(
            f"The terms take {len(design.plan.names) - 1:,} columns, and a search is for up to {MOST_COLUMNS}. "
            "Give fewer, and leave out any column that only identifies the rows.",
            _lasso(estimator, spec),
        )
    family, audit = None, None
    if isinstance(estimator, GeneralizedLinear):
        settled = estimator.fit(dataset).estimator if estimator.variance_parameters else estimator
        assert isinstance(settled, GeneralizedLinear)
        family = settled.family
        audit = partial(require_valid_outcome, family, label(design.formula.outcome))
    dealt = deal(dataset, folds, "A search of the terms", needs_rows=family is not None, audit=audit)[0]
    return Candidates(design, criterion, family, dealt, _needs(design))


def fit_chosen(estimator: Estimator, dataset: Dataset) -> Fit:
    """The fit of the best terms. Its specification has their formula, and its ``search`` the one that was given."""
    candidates = candidates_of(estimator, dataset)
    design, spec, search = candidates.design, dataset.spec, candidates.search(candidates.parts)
    found = search.best()
    if not (found.terms.any() or design.formula.intercept):
        raise DataError(
            f"No term improves the {candidates.criterion.upper()}, which leaves nothing to fit. Add an intercept."
        )
    chosen = dataset.with_terms(list(compress(design.formula.terms, found.terms)))
    chosen = replace(chosen, spec=replace(spec, formula=str(chosen.reader.design.formula), select=None))
    try:
        fit = estimator.fit(chosen)
    except Diverged as error:
        raise DataError(f"The search ends at {chosen.spec.formula}. {error.message}", _lasso(estimator, spec)) from None
    record = TermSearch(spec, len(found.terms), found.proven, design)
    return replace(fit, search=record, notices=(*_notices(record, fit), *fit.notices))


def _lasso(estimator: Estimator, spec: FitSpec) -> list[Change]:
    """The way to the lasso, where it fits this kind of model."""
    if spec.difference or not (estimator.family.outcome == "numeric" or estimator.family.link is LOGIT):
        return []
    # The lasso has no errors, and one kind of cluster for its folds.
    dropped = dict.fromkeys(name for name in ("se", "lag") if getattr(spec, name) is not None)
    clusters = {"cluster": spec.cluster} if spec.second_cluster else {}
    return [Change("let the lasso choose", {"method": "lasso", "select": None, **dropped, **clusters})]


def _level(family: DiscreteFamily, rows: DenseRows) -> float:
    """An intercept near that of the model with no predictors."""
    return float(np.average(family.start(rows.y, None) - rows.offset, weights=rows.weights))


def _needs(design: Design) -> Mask:
    """Which terms each term needs, shape (T, T): its parts, and any that decide how its factors are coded."""
    plans = design.plan.terms
    sets = [frozenset(plan.term) for plan in plans]
    needs = np.array([[other < own for other in sets] for own in sets])
    for at, plan in enumerate(plans):
        # Without them a factor would lose its baseline, and the term would be other columns.
        while plan.factors and plan.factors != _alone(design, needs[at], at):
            related = (b for b in range(at) if not needs[at, b] and (plans[b].factors or sets[b] & sets[at]))
            needs[at, next(related)] = True
        needs[at] |= needs[needs[at]].any(axis=0)
    return needs


def _alone(design: Design, needed: Mask, at: int) -> object:
    """How a term's factors are coded beside only the terms that it needs."""
    terms = design.formula.terms
    return design.with_terms([*compress(terms, needed), terms[at]]).plan.terms[-1].factors


def _notices(search: TermSearch, fit: Fit) -> Iterator[Notice]:
    yield Notice(
        f"The terms were selected by {search.criterion} from {counted(search.candidates, 'candidate')}, on these same "
        "rows. So the p-values are too hopeful (too small), the intervals too narrow, and the coefficients and the fit "
        "exaggerated. Validation repeats the selection, and tells how well the model predicts.",
        assumption=True,
    )
    assert search.design is not None
    if 2 * (columns := len(search.design.plan.names)) > fit.n:
        yield Notice(
            f"With {columns:,} possible coefficients and {counted(fit.n, 'row')}, {search.criterion} keeps many terms "
            "that are only noise.",
            tuple(_lasso(fit.estimator, fit.spec)),
            assumption=True,
        )
    if fit.spec.cluster is not None or fit.spec.se == "hac":
        yield Notice(
            f"{search.criterion} counts the rows as independent, so with related rows it keeps too many terms."
        )
