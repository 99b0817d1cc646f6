"""From a model and a table with gaps to its completed tables: which rows and columns, and what is refused."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError, OptionError
from linewise.core.words import counted, listed
from linewise.data.chunk import Chunk, Labels, concatenate, is_missing
from linewise.data.completed import COMPLETE_ROWS, CompletedSource, Completions, Filling, with_values
from linewise.data.progress import reported
from linewise.design.binding import Binding
from linewise.design.design import Design
from linewise.design.stored_products import (
    SEARCHED_ROWS,
    Products,
    products_clause,
    stored_products,
    with_computed_products,
)
from linewise.estimators.combinations import imputation_obstacle
from linewise.estimators.estimator import Estimator
from linewise.estimators.imputation.extrapolation import remote_outcomes
from linewise.estimators.imputation.sampler import Sampler, tables_of_chains
from linewise.estimators.imputation.starting import first_guess
from linewise.formula.syntax import Name, columns_in
from linewise.formula.uses import uses
from linewise.passes.dataset import open_scan, rows_located
from linewise.passes.preparing import screen_for

MOST_IMPUTATIONS, MOST_ROWS, MOST_LEVELS = 1_000, 200_000, 30


def completed(binding: Binding, estimator: Estimator) -> Binding:
    """The binding with a source whose gaps are filled in, if it has any that can be, and what the user must be told."""
    spec = binding.spec
    assert spec.impute is not None
    if spec.impute > MOST_IMPUTATIONS:
        raise OptionError(f"impute can be at most {MOST_IMPUTATIONS:,}; got {spec.impute:,}. Twenty is usual.")
    if obstacle := imputation_obstacle(spec, estimator, binding.formula):
        raise OptionError(obstacle, [COMPLETE_ROWS])
    left = _left_alone(binding)
    rows, lacking = _rows(binding, left)
    if more := dict(_beyond_reach(binding, rows, left)):
        left |= more
        rows, lacking = _rows(binding, left)
    notices = [Notice(f"{name} is not imputed, since {reason}.") for name, reason in left.items() if name in lacking]
    return _filled(binding, estimator, rows, notices)


def _filled(binding: Binding, estimator: Estimator, rows: Chunk, notices: list[Notice]) -> Binding:
    """The binding with the gaps of these rows filled in. Others keep theirs, so the fit leaves them out."""
    spec = binding.spec
    assert spec.impute is not None
    missing = {name: gaps for name in binding.required if (gaps := is_missing(rows.columns[name])).any()}
    if not missing:
        notices = notices or [Notice("Nothing was imputed, as no value is missing.")]
        return replace(binding, notices=(*notices, *binding.notices))
    rng = np.random.default_rng(spec.seed)
    with rows_located(binding.source):
        problem = first_guess(binding, estimator, rows, missing, rng)
        _require_computed_products(binding, problem.design, rows)
        if (remote := remote_outcomes(problem)).any():
            name, some = columns_in(binding.formula.outcome)[0], counted(int(remote.sum()), "row")
            text = f"{name} is not imputed in {some}, since no row that has it is near in the predictors."
            return _filled(binding, estimator, rows.take(~remote), [*notices, Notice(text)])
        sampler = Sampler(problem, rng)
        tables = list(reported(tables_of_chains(sampler, spec.impute), spec.impute))
    fillings = {}
    for name, gaps in missing.items():
        guesses = problem.chunk.columns[name][gaps]
        drawn = np.flatnonzero(problem.missing.get(name, np.zeros_like(gaps))[gaps])
        values = [with_values(guesses, drawn, table[name]) if name in table else guesses for table in tables]
        fillings[name] = Filling(rows.row_numbers[gaps], values)
    source = CompletedSource(binding.source, Completions(fillings, sampler.auxiliary_names))
    notices.insert(0, _imputed_notice(source.completions, spec.impute, len(rows)))
    return replace(binding, source=source, notices=(*notices, *binding.notices))


def _left_alone(binding: Binding) -> dict[str, str]:
    """The columns that are never imputed, with the reason."""
    outcome = columns_in(binding.formula.outcome)
    predictors = columns_in(*binding.formula.all_variables, *binding.formula.offsets)
    is_plain = len(outcome) == 1 and outcome[0] not in predictors
    reasons: dict[str | None, str] = {
        **dict.fromkeys([] if is_plain else outcome, "it is only a part of the outcome"),
        **dict.fromkeys(binding.group_columns, "it names the rows' groups"),
        binding.weight_column: "it gives the rows' weights",
        binding.spec.time_column: "it gives the rows' order",
    }
    return {name: reason for name, reason in reasons.items() if name is not None}


def _beyond_reach(binding: Binding, rows: Chunk, left: Collection[str]) -> Iterator[tuple[str, str]]:
    """The columns with gaps for which no value can be drawn, with the reason."""
    categories = {name for name, use in uses(*binding.formula.all_variables) if use == "category"}
    for name in (name for name in binding.required if name not in left):
        column = rows.columns[name]
        gaps = is_missing(column)
        if not gaps.any():
            continue
        values = np.unique(column.codes[~gaps] if isinstance(column, Labels) else column[~gaps])
        if gaps.all():
            raise DataError(f"No row has a value for {name}, so there is nothing to impute it from. Leave it out.")
        if (isinstance(column, Labels) or name in categories) and len(values) > MOST_LEVELS:
            yield name, f"it has more than {MOST_LEVELS} levels"
        elif name in columns_in(binding.formula.outcome) and binding.spec.family != "gaussian":
            is_bare = binding.spec.event is None and str(binding.formula.outcome) == name
            has_precisions = binding.spec.weights and binding.spec.weight_kind == "precision"
            if (is_bare and (values % 1).any()) or has_precisions:
                yield name, "the model gives such an outcome no distribution to draw from"


def _rows(binding: Binding, required: Collection[str]) -> tuple[Chunk, set[str]]:
    """The rows that have the ``required`` columns, and which of those others lack. Reading stops at too many."""
    spec = binding.spec
    names = list(dict.fromkeys([*binding.required, *spec.where, *columns_in(*binding.conditions)]))
    scan = open_scan(binding.source, names, binding.labels, replace(spec, order=None))
    screen = screen_for(binding, scan.info, [*required])
    parts, count, lacking = [], 0, set[str]()
    with rows_located(binding.source):
        for part, tally in scan.map(screen.apply):
            lacking.update(tally.missing)
            parts.append(part)
            if (count := count + len(part)) > MOST_ROWS:
                raise DataError(f"Imputation works for up to {MOST_ROWS:,} rows, and there are more.", [COMPLETE_ROWS])
    return concatenate(parts), lacking


def _require_computed_products(binding: Binding, design: Design, rows: Chunk) -> None:
    """Refuse gaps in a stored product or logarithm, or in its parts. Values that are drawn apart would break it."""
    plain = {plan.plain: rows.columns[plan.plain.name] for plan in design.plan.terms if plan.plain}
    numbers = {name: own.astype(np.float64) for name, own in plain.items() if not isinstance(own, Labels)}

    def among(names: Collection[Name], most: int | None = None) -> Products:
        known = np.flatnonzero(~np.isnan([numbers[name] for name in names]).any(axis=0))[:most]
        return dict(stored_products({name: own[known] for name, own in numbers.items() if name in names}))

    # A relation in a few complete rows may be chance, so it must hold wherever its own columns are known.
    found = {
        name: relation
        for name, relation in among(numbers, SEARCHED_ROWS).items()
        if any(np.isnan(numbers[own]).any() for own in (name, *relation.parts)) and among({name, *relation.parts})
    }
    if found:
        formula = with_computed_products(binding.formula, found)
        raise DataError(
            f"Wherever the values are known, {products_clause(found)}. Imputed values would break that.",
            [Change("have the formula compute it", {"formula": str(formula)}), COMPLETE_ROWS],
        )


def _imputed_notice(completions: Completions, count: int, rows: int) -> Notice:
    sizes = {name: len(filling.rows) for name, filling in completions.fillings.items()}
    columns = listed(f"{name} ({sizes[name]:,})" for name in sorted(sizes, key=lambda name: (-sizes[name], name)))
    helped = f", with the help of {listed(completions.auxiliaries, most=15)}" if completions.auxiliaries else ""
    return Notice(
        f"Missing values of {columns}, in {len(completions.rows):,} of {counted(rows, 'row')}, were imputed {count:,} "
        f"times{helped}."
    )
