"""Missing values: may it matter that their rows were left out?

Slopes stay right if rows are lost by their predictors alone, and go wrong if by their outcome (White and Carlin 2010).
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from linewise.checks.evidence import Detail, Evidence, Remedy
from linewise.checks.patterns.groups import codes_of
from linewise.checks.thresholds import BIASING_LOSS, EVIDENCE, FEW_LOST, FEW_STRAYS, MANY_LOST, ROWS_PER_DF, UNLIKE
from linewise.core.arrays import Floats, Ints, Mask
from linewise.data.chunk import Chunk, Column, Labels, concatenate, is_missing
from linewise.data.sample import row_hash
from linewise.design.design import Design
from linewise.design.screen import Screen
from linewise.estimators.combinations import imputation_obstacle
from linewise.estimators.fit import Fit
from linewise.estimators.imputation.auxiliaries import candidates
from linewise.estimators.imputation.completing import MOST_LEVELS, MOST_ROWS
from linewise.estimators.imputation.scales import residuals_of
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.comparison import aligned, largest_move, rebased, refitted
from linewise.inference.distributions import t_p_value
from linewise.inference.imputation.result import imputation_table, require_pooled
from linewise.inference.result import Result
from linewise.solver.group_tables import without_effects

IMPUTE = Remedy({"impute": 20}, (Detail("impute"),))
_MOST_COMPARED = 20_000
# Rows, times coefficients, times columns with gaps: up to this, imputing is quick enough to be tried.
_MOST_TRIED, _ROW_OVERHEAD = 100_000, 1_000
# Fewer than the remedy has, since the checks must be quick. A yes/no outcome or a count costs several times as much.
_TRIAL_IMPUTATIONS, _DISCRETE_COST = 6, 3


def examine(result: Result) -> Evidence | None:
    """None unless gaps cost many rows, or rows unlike the others. A series' first rows, with no lag, are no gaps."""
    fit, tally, rows = result.fit, result.fit.tally, result.fit.tally.incomplete + result.fit.tally.usable
    columns, share = tuple(tally.missing), tally.incomplete / rows
    counts_people = fit.design.weight_kind == "frequency"
    if not (share >= FEW_LOST or counts_people) or not set(columns) <= set(fit.data().source.columns):
        return None
    chunk, lost = _selected_rows(fit)
    share = float(lost.mean()) if counts_people else share
    differences, apart = _differences(fit, chunk, lost), _apart(fit.design, chunk, lost)
    if share < (FEW_LOST if differences else MANY_LOST):
        return None
    sizes, outcome = {"lost": tally.incomplete, "share": share}, tuple(columns_in(fit.design.formula.outcome))
    # A logit's slopes, alone of all, stay right when rows are lost by their outcome.
    if not apart and fit.link.ratio != "odds ratio" and any(found.names[0] in outcome for found in differences):
        sizes["lost_by_outcome"] = share
    details = tuple(apart[:1]) or differences
    sizes["same"] = share if apart and apart[0].kind == "same" else 0
    evidence = Evidence("lost_rows", sizes, 0, columns, details=details)
    if rows > MOST_ROWS or not fit.has_given_terms or imputation_obstacle(fit.spec, fit.estimator, fit.design.formula):
        return evidence
    if apart:
        # Such gaps mostly mean "does not apply", as a child's income does. To impute them would extrapolate.
        return replace(evidence, remedy=IMPUTE)
    cost = (rows + _ROW_OVERHEAD) * len(fit.kept) * len(columns) * (1 if fit.outcome == "numeric" else _DISCRETE_COST)
    if cost > _MOST_TRIED:
        return replace(evidence, remedy=None if columns == outcome else IMPUTE)
    trial = refitted(result, {"impute": _TRIAL_IMPUTATIONS})
    if trial is None or trial.is_observed or (columns == outcome and not require_pooled(trial).imputed.auxiliaries):
        return evidence
    return _compared(result, trial, replace(evidence, remedy=IMPUTE))


def _compared(result: Result, trial: Result, evidence: Evidence) -> Evidence:
    """The evidence, sized by an imputed fit that has the same reference levels."""
    fit, move, table = result.fit, largest_move(result, trial), imputation_table(trial)
    if rebased(result, trial):
        return evidence
    errors = result.coefficients["std_error"]
    sizes = {"too_wide": float(np.nanmax((errors / aligned(result, trial, "std_error"))[fit.first_slope :], initial=0))}
    if evidence.details or evidence.sizes["share"] >= BIASING_LOSS:
        # In the complete rows' own errors, which measure how far they are likely to be from the truth by chance.
        # So few imputations move a slope by chance too, which does not count.
        chance = table["monte_carlo_error"][list(table["term"]).index(fit.coefficient_names[move.place])]
        sizes["shift"] = (abs(move.after - move.before) - chance) / errors[move.place]
    return replace(evidence, sizes={**evidence.sizes, **sizes}, move=move)


def predictors_apart(fit: Fit) -> list[str]:
    """The predictors in which most of the rows that a fit lost to gaps lie beyond those that it kept."""
    return [found.names[0] for found in _apart(fit.design, *_selected_rows(fit)) if found.kind == "apart"]


def _apart(design: Design, chunk: Chunk, lost: Mask) -> list[Detail]:
    """The predictors in which the lost rows lie beyond the kept ones; and a measured outcome that they all share."""
    found = [Detail("apart", (name,)) for name in design.predictors if _lie_apart(chunk.columns[name], lost)]
    for name in columns_in(design.formula.outcome):
        if isinstance(y := chunk.columns[name], np.ndarray) and len(np.unique(y[~lost])) > MOST_LEVELS:
            own = y[lost & ~is_missing(y)]
            if len(own) > max(lost.sum() / 2, FEW_STRAYS) and np.ptp(own) == 0:
                found.append(Detail("same", (name,)))
    return found


def _selected_rows(fit: Fit) -> tuple[Chunk, Mask]:
    """The rows that were asked for, or a sample of them, and which have a gap. Frequencies are written out."""
    dataset, share = fit.data(), _MOST_COMPARED / (fit.tally.incomplete + fit.tally.usable)
    screen = dataset.reader.screen
    chunk = concatenate(dataset.scan.reduce(partial(_selected, replace(screen, required=(), weights=None), share), add))
    if fit.design.weights and fit.design.weight_kind == "frequency":
        totals = np.nan_to_num(fit.design.evaluator(chunk).floats(fit.design.weights)).clip(0).cumsum()
        chunk = chunk.take(np.searchsorted(totals, np.arange(0.5, totals[-1], max(1, totals[-1] / _MOST_COMPARED))))
    return chunk, np.any([is_missing(chunk.columns[name]) for name in screen.required], axis=0)


def _lie_apart(column: Column, lost: Mask) -> bool:
    """Whether most of the lost rows have a level that no kept row has, or a value beyond all of theirs."""
    present = ~is_missing(column)
    values = column.codes if isinstance(column, Labels) else column.astype(np.float64)
    own, kept = values[lost & present], values[~lost]
    if isinstance(column, Labels) or len(np.unique(kept)) <= MOST_LEVELS < len(kept) / 2:
        outside = np.isin(own, kept, invert=True)
    else:
        outside = (own < kept.min(initial=np.inf)) | (own > kept.max(initial=-np.inf))
    return bool(outside.sum() > max(lost.sum() / 2, FEW_STRAYS))


def _differences(fit: Fit, chunk: Chunk, lost: Mask) -> tuple[Detail, ...]:
    """Where the lost rows clearly differ: the outcome first, allowing for the groups and the complete predictors."""
    design, groups = fit.design, [codes_of(chunk, columns) for columns in fit.groupings]
    predictors = list(candidates({name: chunk.columns[name] for name in design.predictors}))
    found = sorted(((name, *_difference(x, lost, [])) for name, x in predictors), key=lambda item: -abs(item[1]))
    for name, values in candidates({name: chunk.columns[name] for name in columns_in(design.formula.outcome)}):
        known = [own for _, own in predictors if not np.isnan(own[~np.isnan(values)]).any()]
        known = known if len(known) < len(values) / ROWS_PER_DF else []
        found.insert(0, (name, *_difference(values, lost, known, groups)))
    firsts: dict[str, Detail] = {}
    for name, size, t in found:
        if abs(size) >= UNLIKE and t_p_value(t, len(chunk) // 2) * len(found) < EVIDENCE:
            firsts.setdefault(name, Detail("differs", (name,), size))
    return tuple(firsts.values())


def _selected(screen: Screen, share: float, chunk: Chunk) -> list[Chunk]:
    return [screen.apply(chunk.take(row_hash(chunk.row_numbers) < share))[0]]


def _difference(values: Floats, lost: Mask, known: list[Floats], groups: Sequence[Ints] = ()) -> tuple[float, float]:
    """How far the lost rows' mean lies above the kept rows', in standard deviations and in standard errors."""
    present = ~np.isnan(values)
    columns = np.array([values, lost, *known])[:, present]
    columns -= columns.mean(axis=1, keepdims=True)
    columns[2:] /= np.maximum(columns[2:].std(axis=1, keepdims=True), 1e-300)
    columns = without_effects([codes[present] for codes in groups], columns, None) if groups else columns
    own, indicator = residuals_of(columns[:2], columns[2:]) if known else columns
    if (weight := float(indicator @ indicator)) < FEW_STRAYS - 1:
        return 0.0, 0.0
    gap = float(own @ indicator) / weight
    residuals = own - gap * indicator
    spread = float(np.sqrt(residuals @ residuals / (len(own) - len(columns)))) + 1e-300
    # The larger of the classical and the robust error, since either is too small for some rare level.
    error = max(spread / weight**0.5, float(np.linalg.norm(residuals * indicator)) / weight)
    return gap / spread, gap / error
