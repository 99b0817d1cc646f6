"""What every kind of model with absorbed effects shares: their table, their part in predictions, and their saving."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Ints, Mask
from linewise.core.checked import array, count, number, require, texts, typed
from linewise.core.errors import DataError, OptionError
from linewise.core.tables import Table
from linewise.core.words import listed
from linewise.data.chunk import Chunk, is_missing
from linewise.design.plan import INTERCEPT
from linewise.design.screen import RowError
from linewise.estimators.absorbed.effects import Absorbed
from linewise.estimators.absorbed.groups import with_absorption
from linewise.estimators.absorbed.units import unit_factor
from linewise.estimators.estimator import Estimator
from linewise.estimators.fit import Fit
from linewise.estimators.vocabulary import Vocabulary
from linewise.passes.absorption import TARGET, Absorption, mean_absorption
from linewise.passes.group_coding import GroupCoding, restored_coding
from linewise.passes.rows import InGroups, Rows

# What every saved model holds of its absorbed factors, which says nothing about any one group.
_SAVED = ("counts", "parameters", "predictors", "variables", "total", "left_out")


@dataclass(frozen=True)
class MayAbsorb(Estimator):
    """A kind of model whose formula may have absorbed factors."""

    def group_effects(self, fit: Fit) -> Table | None:
        """Under two factors, only effects of the same connected ``set`` can be compared."""
        if (absorbed := fit.absorbed) is None:
            return None
        levels = [label for coding in absorbed.known.codings for label in coding.labels()]
        size, factors = sum(absorbed.counts), len(absorbed.counts)
        sets = np.ones(size, dtype=np.int64)
        if factors == 2:
            ((minor, (own, of_major)),) = absorbed.sets.items()
            sets += np.concatenate([of_major, own] if minor else [own, of_major])
        return {
            "group": np.repeat(np.array(absorbed.names, dtype=object), absorbed.counts).tolist(),
            "level": levels,
            "term": [INTERCEPT] * size,
            "estimate": np.concatenate(absorbed.effects(fit)),
            "std_error": np.full(size, np.nan),
            "set": np.ma.masked_array(sets, True) if factors > 2 else sets,
        }

    def in_groups(self, fit: Fit, rows: Rows) -> InGroups:
        """The rows with their effects, where the fitted rows determine those, and the effects' classical variance."""
        if (absorbed := fit.absorbed) is None:
            return InGroups(rows.block)
        absorption, names = absorbed.known, fit.coefficient_names
        if rows.absorption is not None:
            block, codes = rows.block, absorption.codes(rows.chunk)
        else:
            codes = _codes(absorption.codings, rows.chunk)
            block = absorption.swept(rows.block, names, codes)
            assert block.offset is not None
            determined = (np.minimum.reduce(codes) >= 0) & absorption.agrees(rows.block, names, codes)
            for factor, (own, of_major) in absorbed.sets.items():
                determined &= own.take(codes[factor]) == of_major.take(codes[absorbed.major])
            block = replace(block, offset=np.where(determined, block.offset, np.nan))
        if not absorbed.exact_leverage or absorption.remoteness is None:
            return InGroups(block, np.nan)
        return InGroups(block, fit.dispersion * np.maximum(absorption.remoteness(codes), 0))

    def codings(self, fit: Fit) -> Sequence[GroupCoding]:
        return () if fit.absorbed is None or fit.absorbed.absorption is None else fit.absorbed.absorption.codings

    def require_known_groups(self, fit: Fit, chunk: Chunk) -> None:
        codings = () if fit.absorbed is None else fit.absorbed.known.codings
        for coding, codes in zip(codings, _codes(codings, chunk), strict=True):
            unknown = (codes < 0) & ~np.any([is_missing(chunk.columns[name]) for name in coding.columns], axis=0)
            if unknown.any():
                text = f"No fitted row has the {coding.name} of {{row}}, so the model has no effect for it."
                error = RowError(text, int(chunk.rows[int(unknown.argmax())]))
                error.ways = (Change("predict the other rows", {"unseen": "null"}),)
                raise error

    def require_resampling(self, fit: Fit) -> None:
        if not fit.has_one_level and fit.spec.cluster is None:
            units = fit.groupings[unit_factor(fit.design, fit.spec)]
            raise OptionError(
                "The bootstrap would break up the absorbed groups, and give intervals that are too narrow.",
                [Change("resample whole groups", {"cluster": ":".join(units)})],
            )

    def nests(self, fit: Fit, small: Fit) -> bool:
        """The same family, method and instruments."""
        inner, outer = small.design.formula, fit.design.formula
        return (
            (small.spec.family, small.spec.method) == (fit.spec.family, fit.spec.method)
            and small.has_independent_rows
            and set(inner.instruments) == set(outer.instruments)
            and set(inner.instrumented) == set(outer.instrumented) & set(inner.terms)
        )

    def total_squares(self, fit: Fit) -> float:
        """The outcome's sum of squares about its mean, before the effects are absorbed."""
        return (fit.absorbed and fit.absorbed.total) or math.nan

    def saved(self, fit: Fit) -> dict[str, Any]:
        return {} if fit.absorbed is None else {"absorbed": {name: getattr(fit.absorbed, name) for name in _SAVED}}

    def restored(self, fit: Fit, saved: dict[str, Any]) -> Fit:
        if not (groupings := fit.design.formula.absorbed):
            return fit
        own = saved["absorbed"]
        counts = tuple(map(count, typed(own["counts"], list)))
        parameters = count(own["parameters"])
        predictors = texts(own["predictors"])
        total = None if own["total"] is None else number(own["total"])
        singletons, without_counts = map(count, typed(own["left_out"], list))
        aliased = set(compress(fit.coefficient_names[1:], ~fit.kept[1:]))
        require(len(counts) == len(groupings) and fit.has_intercept, "the absorbed factors are not described")
        require(parameters < fit.df_residual and (total is None or total > 0), "the absorbed effects are out of range")
        require(set(predictors) <= aliased, "an absorbed column is not among those with no estimate")
        names, left_out = tuple(map("^".join, groupings)), (singletons, without_counts)
        absorbed = Absorbed(names, counts, parameters, predictors, texts(own["variables"]), total, left_out)
        return replace(fit, absorbed=absorbed, design=replace(fit.design, all_dense=True))

    def saved_effects(self, fit: Fit) -> list[dict[str, Any]] | None:
        """Each factor's groups and their effects on the outcome, as plain values.

        Their effects on a column are kept only where an aliased one needs them, to tell which new rows are determined.
        """
        if fit.absorbed is None:
            return None
        absorption, names, needed = fit.absorbed.known, fit.coefficient_names, _needed(fit)
        nets = absorption.net_effects(names, np.where(needed, 0, fit.solution.estimates))
        rows = [absorption.names.index(name) for name in compress(names, needed.tolist())]
        parts = zip(absorption.codings, absorption.effects, nets, strict=True)
        return [
            {"groups": coding.saved(), "values": np.vstack([table[rows], net]), "sets": fit.absorbed.sets.get(factor)}
            for factor, (coding, table, net) in enumerate(parts)
        ]

    def with_saved_effects(self, fit: Fit, saved: Any) -> Fit:
        if (absorbed := fit.absorbed) is None:
            return fit
        codings = tuple(restored_coding(part["groups"]) for part in typed(saved, list))
        described = [(coding.columns, coding.count) for coding in codings]
        expected = list(zip(fit.design.formula.absorbed, absorbed.counts, strict=True))
        require(described == expected, "the effects are not those of the formula")
        most = max(absorbed.counts)
        parts = list(zip(saved, absorbed.counts, strict=True))
        sets = {
            factor: (array(part["sets"][0], size).astype(np.intp), array(part["sets"][1], most).astype(np.intp))
            for factor, (part, size) in enumerate(parts)
            if factor != absorbed.major
        }
        names = (*compress(fit.coefficient_names, _needed(fit).tolist()), TARGET)
        effects = tuple(array(part["values"], len(names), size) for part, size in parts)
        constants = {name: float(fit.solution.shift[fit.coefficient_names.index(name)]) for name in absorbed.predictors}
        absorption = Absorption(codings, False, names, effects, constants)
        return replace(fit, absorbed=replace(absorbed, absorption=absorption, sets=sets))


@dataclass(frozen=True)
class WithEffects(MayAbsorb):
    """Stands before a plain kind among the bases of a class, and gives it absorbed effects."""

    structure = "absorbed"

    def vocabulary(self, weighted: bool) -> Vocabulary:
        words: Vocabulary = super().vocabulary(weighted)  # type: ignore[safe-super]
        title = words.title if words.title.startswith("Poisson") else words.title[0].lower() + words.title[1:]
        return replace(words, title=f"Fixed-effects {title}", model=f"fixed-effects {words.model}")

    def pooled(self, fit: Fit, fits: Sequence[Fit]) -> Fit:
        """The mean effects. Their variance would leave out that between the tables, so it counts as unknown."""
        assert fit.absorbed is not None
        parts = [(own.absorbed.known, own.solution.estimates) for own in fits if own.absorbed]
        absorption = mean_absorption(parts, fit.coefficient_names)
        absorbed = replace(fit.absorbed, total=None, exact_leverage=False, absorption=absorption)
        return replace(fit, absorbed=absorbed, dataset=with_absorption(fit.data(), absorption))

    def saved(self, fit: Fit) -> dict[str, Any]:
        return Estimator.saved(self, fit) | super().saved(fit)

    def restored(self, fit: Fit, saved: dict[str, Any]) -> Fit:
        fields = {name: value for name, value in saved.items() if name != "absorbed"}
        return super().restored(Estimator.restored(self, fit, fields), saved)


def _needed(fit: Fit) -> Mask:
    """The model columns, but the intercept, that are aliased or that an aliased one follows from."""
    solution = fit.solution
    sizes = np.linalg.norm(solution.factor[1:], axis=0)
    shares = np.abs(solution.dependencies) * sizes[:, None]
    needed: Mask = ~solution.kept | (shares > 1e-12 * sizes[~solution.kept]).any(axis=1)
    needed[0] = False
    return needed


def _codes(codings: Sequence[GroupCoding], chunk: Chunk) -> list[Ints]:
    """Each factor's group in each new row."""
    if absent := [name for coding in codings for name in coding.columns if name not in chunk.columns]:
        raise DataError(
            f"The new rows lack {listed(dict.fromkeys(absent))}, and each group has a level of its own. Say which "
            "group each row is in."
        )
    return [coding.codes(chunk) for coding in codings]
