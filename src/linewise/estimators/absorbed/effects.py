"""What a fit knows of its absorbed effects, and what a saved model keeps of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.checked import array, count, number, require, texts, typed
from linewise.core.errors import DataError, LinewiseError
from linewise.core.tables import Table
from linewise.core.words import listed
from linewise.data.chunk import Chunk, is_missing
from linewise.design.plan import INTERCEPT
from linewise.design.screen import RowError
from linewise.estimators.absorbed.staggered import staggered_notices
from linewise.estimators.absorbed.units import lagged_outcome_notices
from linewise.estimators.fit import Fit
from linewise.formula.syntax import columns_in, label
from linewise.passes.absorbing import CodedDataset, Within, absorbed_columns, factor_name, rough_means, within
from linewise.passes.absorption import TARGET, Absorption
from linewise.passes.group_coding import GroupCoding, restored_coding
from linewise.passes.normal_equations import Problem
from linewise.passes.rows import InGroups, Rows
from linewise.passes.sweeping import squares_of, without_effects

# For each factor but the one with most groups: the connected set of each of its groups, and of each of that one's.
Sets = dict[int, tuple[Ints, Ints]]


@dataclass(frozen=True, eq=False)
class Absorbed:
    """A fit's absorbed factors.

    Attributes
    ----------
    names, counts : each factor as the formula writes it, and how many groups it has
    parameters : how many of the effects are free, beside the intercept
    predictors : the model columns that have no estimate because the effects explain them wholly
    variables : the formula's variables that the effects explain wholly, though their interactions may have estimates
    total : the outcome's weighted sum of squares about its mean; None for counts
    left_out : the rows that were singletons, and those of groups with no counts
    exact_leverage : whether the rows' leverage among the effects is known, and not only approximated
    absorption : None in a model that was saved without its effects
    """

    names: tuple[str, ...]
    counts: tuple[int, ...]
    parameters: int
    predictors: tuple[str, ...]
    variables: tuple[str, ...]
    total: float | None
    left_out: tuple[int, int]
    exact_leverage: bool = False
    absorption: Absorption | None = None
    sets: Sets = field(default_factory=dict)

    without_effects = staticmethod(without_effects)

    def codes(self, chunk: Chunk) -> list[Ints]:
        """Each factor's group in each fitted row."""
        assert self.absorption is not None
        return self.absorption.codes(chunk)

    @property
    def known(self) -> Absorption:
        """The absorption, or the error that says why a loaded model has none."""
        if self.absorption is None:
            raise LinewiseError(
                f"The model was saved without the effects of {listed(self.names)}. Save it again with "
                "group_effects=True, or on the command line with --group-effects."
            )
        return self.absorption

    def effects(self, fit: Fit) -> list[Floats]:
        """Each factor's effects, which with the slopes and no intercept give the linear predictor.

        The first factor holds the level. In each connected set, every other factor's first group has the effect zero.
        """
        values, sets = self.known.net_effects(fit.coefficient_names, fit.solution.estimates), self.sets
        major = next(factor for factor in range(len(values)) if factor not in sets)
        for factor, (own, of_major) in sets.items():
            # The first factor is left free, so that it ends up with the level.
            pinned, labels, sign = (factor, own, 1) if factor else (major, of_major, -1)
            first = sign * values[pinned][np.unique(labels, return_index=True)[1]]
            values[factor] -= first[own]
            values[major] += first[of_major]
        level = [0.0 if factor == 0 else float(own[0]) for factor, own in enumerate(values)]
        values = [own - amount for own, amount in zip(values, level, strict=True)]
        values[0] += sum(level) + fit.solution.estimates[0]
        return values

    def table(self, fit: Fit) -> Table:
        """A row for each group. Under two factors, only effects of the same connected ``set`` can be compared."""
        size, codings = sum(self.counts), self.known.codings
        sets = np.ma.masked_array(np.ones(size, dtype=np.int64), len(self.counts) > 2)
        if len(self.counts) == 2:
            ((minor, (own, of_major)),) = self.sets.items()
            sets += np.concatenate([of_major, own] if minor else [own, of_major])
        return {
            "group": np.repeat(np.array(self.names, dtype=object), self.counts).tolist(),
            "level": [label for coding in codings for label in coding.labels()],
            "term": [INTERCEPT] * size,
            "estimate": np.concatenate(self.effects(fit)),
            "std_error": np.full(size, np.nan),
            "set": sets if len(self.counts) > 2 else sets.data,
        }

    def in_groups(self, fit: Fit, rows: Rows) -> InGroups:
        """The rows with their effects, where the fitted rows determine those, and the effects' classical variance."""
        absorption, names = self.known, fit.coefficient_names
        if rows.absorption is not None:
            block, codes = rows.block, absorption.codes(rows.chunk)
        else:
            codes = _codes(absorption.codings, rows.chunk)
            block = absorption.swept(rows.block, names, codes)
            assert block.offset is not None
            determined = _linked(self.sets, codes) & absorption.agrees(rows.block, names, codes)
            block = replace(block, offset=np.where(determined, block.offset, np.nan))
        if not self.exact_leverage or absorption.remoteness is None:
            return InGroups(block, np.nan)
        return InGroups(block, fit.dispersion * np.maximum(absorption.remoteness(codes), 0))

    def require_known(self, fit: Fit, chunk: Chunk) -> None:
        """Raise for the first new row whose group has no effect."""
        codings = self.known.codings
        for coding, codes in zip(codings, _codes(codings, chunk), strict=True):
            unknown = (codes < 0) & ~np.any([is_missing(chunk.columns[name]) for name in coding.columns], axis=0)
            if unknown.any():
                text = f"No fitted row has the {factor_name(coding)} of {{row}}, so the model has no effect for it."
                error = RowError(text, int(chunk.rows[int(unknown.argmax())]))
                error.ways = (Change("predict the other rows", {"unseen": "null"}),)
                raise error

    def saved_effects(self, fit: Fit) -> list[dict[str, Any]]:
        """Each factor's groups and their effects on the outcome, as plain values.

        Their effects on a column are kept only where an aliased one needs them, to tell which new rows are determined.
        """
        absorption, names, solution = self.known, fit.coefficient_names, fit.solution
        needed = _needed(fit)
        nets = absorption.net_effects(names, np.where(needed, 0, solution.estimates))
        rows = [absorption.names.index(name) for name in compress(names, needed.tolist())]
        return [
            {"groups": coding.saved(), "values": np.vstack([table[rows], net]), "sets": self.sets.get(factor)}
            for factor, (coding, table, net) in enumerate(
                zip(absorption.codings, absorption.effects, nets, strict=True)
            )
        ]

    def with_saved_effects(self, fit: Fit, saved: Any) -> "Absorbed":
        """A loaded model's factors, with what :meth:`saved_effects` gave."""
        codings = tuple(restored_coding(part["groups"]) for part in typed(saved, list))
        described = [(coding.columns, coding.count) for coding in codings]
        expected = list(zip(fit.design.formula.absorbed, self.counts, strict=True))
        require(described == expected, "the effects are not those of the formula")
        most, parts = max(self.counts), list(zip(saved, self.counts, strict=True))
        sets = {
            factor: (array(part["sets"][0], size).astype(np.intp), array(part["sets"][1], most).astype(np.intp))
            for factor, (part, size) in enumerate(parts)
            if factor != self.counts.index(most)
        }
        names = (*compress(fit.coefficient_names, _needed(fit).tolist()), TARGET)
        effects = tuple(array(part["values"], len(names), size) for part, size in parts)
        constants = {name: float(fit.solution.shift[fit.coefficient_names.index(name)]) for name in self.predictors}
        return replace(self, absorption=Absorption(codings, False, names, effects, constants), sets=sets)


def _needed(fit: Fit) -> Mask:
    """The model columns, but the intercept, that are aliased or that an aliased one follows from."""
    solution = fit.solution
    sizes = np.linalg.norm(solution.factor[1:], axis=0)
    shares = np.abs(solution.dependencies) * sizes[:, None]
    needed: Mask = ~solution.kept | (shares > 1e-12 * sizes[~solution.kept]).any(axis=1)
    needed[0] = False
    return needed


def _codes(codings: Sequence[GroupCoding], chunk: Chunk) -> list[Ints]:
    if absent := [name for coding in codings for name in coding.columns if name not in chunk.columns]:
        raise DataError(
            f"The new rows lack {listed(dict.fromkeys(absent))}, and each group has a level of its own. Say which "
            "group each row is in."
        )
    return [coding.codes(chunk) for coding in codings]


def _linked(sets: Sets, codes: Sequence[Ints]) -> Mask:
    """Which rows have groups that the fitted rows connect, so that the sum of their effects is determined."""
    major = next(factor for factor in range(len(codes)) if factor not in sets)
    known: Mask = np.minimum.reduce(codes) >= 0
    for factor, (own, of_major) in sets.items():
        known &= own.take(codes[factor]) == of_major.take(codes[major])
    return known


def absorbed_in(
    groups: CodedDataset, found: Within, absorption: Absorption, total: bool
) -> tuple[Absorbed, list[Notice]]:
    """What to keep of the factors, and what to say about them. ``total`` asks for the outcome's sum of squares."""
    system, names = found.first.system, tuple(map(factor_name, absorption.codings))
    lost, notices = absorbed_columns(found), list(groups.notices)
    if lost:
        subject = f"{lost[0]} is absorbed and has no estimate: it" if len(lost) == 1 else None
        subject = subject or f"{listed(lost)} are absorbed and have no estimates: each"
        reason = (
            f"is the same in all rows of each {names[0]}" if len(names) == 1 else f"varies only with {listed(names)}"
        )
        notices.append(Notice(f"{subject} {reason}, so its effect cannot be told apart from theirs."))
    if not system.has_exact_rank:
        text = (
            f"The effects of {listed(names)} are counted as {system.rank:,}, which allows for what any two factors "
            "share. If three share more, the degrees of freedom are slightly too few."
        )
        notices.append(Notice(text))
    counts, dataset = tuple(coding.count for coding in absorption.codings), groups.dataset
    notices += lagged_outcome_notices(dataset.reader.design, dataset.spec, found.moments.count, counts)
    notices += staggered_notices(groups)
    absorbed = Absorbed(
        names,
        counts,
        system.rank - 1,
        tuple(lost),
        _absorbed_variables(groups, lost),
        float(squares_of(found.first.before)[-1]) if total else None,
        groups.left_out,
        system.has_exact_leverage,
        absorption,
        _sets(found),
    )
    return absorbed, notices


def _absorbed_variables(groups: CodedDataset, lost: Sequence[str]) -> tuple[str, ...]:
    """Those with all their own columns ``lost``. One that stands only in interactions takes a sweep to tell."""
    dataset = groups.dataset
    design = dataset.reader.design
    formula, alone = design.formula, {plan.term: plan.columns for plan in design.plan.terms}
    found = {v for v in formula.variables if (v,) in alone and {design.plan.names[at] for at in alone[v,]} <= {*lost}}
    others = [v for v in formula.variables if (v,) not in alone]
    found |= {v for v in others if any({*columns_in(v)} <= {*grouping} for grouping in formula.absorbed)}
    if doubtful := [(v,) for v in others if v not in found]:
        dataset = dataset.with_terms(doubtful)
        design = dataset.reader.design
        problem = Problem(lambda rows: (rows.block, 0), max)
        constants = within(dataset, problem, rough_means(design, groups.first_rows)).correction.constants
        found |= {p.term[0] for p in design.plan.terms if all(design.plan.names[at] in constants for at in p.columns)}
    return tuple(label(variable) for variable in formula.variables if variable in found)


def _sets(found: Within) -> Sets:
    system = found.first.system
    return {factor: (system.sets[at], system.major_sets(at)) for at, factor in enumerate(found.first.factors.minor)}


def saved_absorbed(fit: Fit) -> dict[str, Any]:
    """What every saved model holds of its absorbed factors, which says nothing about any one group."""
    return {
        name: getattr(fit.absorbed, name)
        for name in ("counts", "parameters", "predictors", "variables", "total", "left_out")
    }


def restored_absorbed(fit: Fit, saved: Any) -> Fit:
    """A loaded fit with what :func:`saved_absorbed` gave."""
    groupings, counts = fit.design.formula.absorbed, tuple(map(count, typed(saved["counts"], list)))
    parameters, total = count(saved["parameters"]), None if saved["total"] is None else number(saved["total"])
    require(len(counts) == len(groupings) and fit.design.formula.intercept, "the absorbed factors are not described")
    require(parameters < fit.df_residual and (total is None or total > 0), "the absorbed effects are out of range")
    singletons, without_counts = map(count, typed(saved["left_out"], list))
    aliased = set(compress(fit.coefficient_names[1:], ~fit.kept[1:]))
    require(set(texts(saved["predictors"])) <= aliased, "an absorbed column is not among those with no estimate")
    names = tuple("^".join(grouping) for grouping in groupings)
    absorbed = Absorbed(
        names,
        counts,
        parameters,
        texts(saved["predictors"]),
        texts(saved["variables"]),
        total,
        (singletons, without_counts),
    )
    return replace(fit, absorbed=absorbed, design=replace(fit.design, all_dense=True))
