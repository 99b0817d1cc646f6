"""How often a search chooses each term when it is repeated on part of the rows."""

from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.core.errors import DataError
from linewise.core.options import whole_number
from linewise.data.progress import reported
from linewise.estimators.fit import Fit
from linewise.estimators.selection import estimator_for
from linewise.estimators.term_search.choosing import candidates_of
from linewise.passes.dealing import ONE_FOLD
from linewise.passes.folds import tuning_folds

DEFAULT_RESAMPLES, LEAST_RESAMPLES, MOST_RESAMPLES = 100, 20, 10_000
# A bootstrap sample holds this share of the rows. Its repeats would make noise look significant, so the rows are drawn
# without them (De Bin, Janitza, Sauerbrei and Boulesteix 2016).
SHARE = 1 - 1 / np.e
# The rows are dealt into so many parts, or stretches of time, and a resample takes whole ones.
_PARTS, _STRETCHES = 50, 20
# By default the resamples together fit about this many numbers, unless that would be too few of them.
_MOST_CELLS = 2**32


@dataclass(frozen=True)
class Stability:
    """For each candidate term: whether it is ``chosen``, the share of resamples that chose it, and its ``changes``.

    A change is the rise in the criterion if the term is dropped with those that need it, or added with those that it
    needs. ``same`` is the share of resamples that chose just the same terms, and ``units`` says what was drawn.
    """

    terms: list[str]
    chosen: Mask
    changes: Floats
    shares: Floats
    same: float
    resamples: int
    units: str


def stability(fit: Fit, resamples: int | None = None) -> Stability:
    """Repeat the search on subsamples, which keep clusters and stretches of time whole. The fit's seed draws them."""
    assert fit.search is not None
    dataset = fit.search.with_candidates(fit.data("Repeating the selection"))
    spec, estimator, plans = dataset.spec, estimator_for(dataset.spec), dataset.reader.design.plan.terms
    folds = ONE_FOLD if resamples == 0 else tuning_folds(dataset, _PARTS, _STRETCHES - 1, spec.seed)
    candidates = candidates_of(estimator, dataset, folds)
    parts, chosen = candidates.parts, np.array([plan.term in fit.design.formula.terms for plan in plans])
    search, generator = candidates.search(parts), np.random.default_rng(spec.seed)
    if resamples is None:
        cells = search.misfits.cells(len(fit.coefficient_names)) * len(plans) * (chosen.sum() + 4) * 20
        resamples = int(np.clip(_MOST_CELLS // cells, LEAST_RESAMPLES, DEFAULT_RESAMPLES)) if len(parts) > 2 else 0
    resamples = whole_number("resamples", resamples, 0, MOST_RESAMPLES)
    if resamples and len(parts) < 3:
        raise DataError("Resampling needs at least three rows, clusters or times. Ask for no resamples.")
    drawn = np.empty((resamples, len(plans)), dtype=bool)
    scores = search.scores(np.vstack([chosen, search.neighbours(chosen)]))
    for row in reported(drawn, resamples):
        some = generator.choice(parts, round(SHARE * len(parts)), replace=False).tolist()
        row[:] = candidates.search(some).best(bounded=fit.search.proven).terms
    units = "rows" if spec.order is None else f"stretches of {spec.time_column or 'time'}"
    return Stability(
        [plan.label for plan in plans],
        chosen,
        scores[1:] - scores[0],
        drawn.mean(axis=0) if resamples else np.full(len(plans), np.nan),
        float((drawn == chosen).all(axis=1).mean()) if resamples else np.nan,
        resamples,
        units if spec.cluster is None else f"values of {spec.cluster}",
    )
