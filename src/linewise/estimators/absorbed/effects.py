"""What a fit knows of its absorbed effects."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats, Ints
from linewise.core.errors import DataError, LinewiseError
from linewise.core.words import counted, listed
from linewise.data.chunk import Chunk
from linewise.estimators.absorbed.clusters import AbsorbedInClusters
from linewise.estimators.absorbed.groups import CodedDataset
from linewise.estimators.absorbed.staggered import staggered_notices
from linewise.estimators.absorbed.units import lagged_outcome_notices
from linewise.estimators.absorbed.within import Within, absorbed_columns, rough_means, squares_of, within_transform
from linewise.estimators.fit import Fit
from linewise.formula.syntax import columns_in, label
from linewise.passes.absorption import Absorption
from linewise.passes.normal_equations import Problem
from linewise.solver.group_system import Sets
from linewise.solver.group_tables import without_effects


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
    among = staticmethod(AbsorbedInClusters.of)

    def codes(self, chunk: Chunk) -> list[Ints]:
        """Each factor's group in each fitted row."""
        return self.known.codes(chunk)

    @property
    def known(self) -> Absorption:
        """The absorption, or the error that says why a loaded model has none."""
        if self.absorption is None:
            raise LinewiseError(
                f"The model was saved without the effects of {listed(self.names)}. Save it again with "
                "group_effects=True, or on the command line with --group-effects."
            )
        return self.absorption

    @property
    def major(self) -> int:
        """The index of the factor with most groups."""
        return self.counts.index(max(self.counts))

    def effects(self, fit: Fit) -> list[Floats]:
        """Each factor's effects, which with the slopes and no intercept give the linear predictor.

        The first factor holds the level. In each connected set, every other factor's first group has the effect zero.
        """
        values, sets = self.known.net_effects(fit.coefficient_names, fit.solution.estimates), self.sets
        major = self.major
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


def absorbed_in(
    groups: CodedDataset, found: Within, absorption: Absorption, total: bool
) -> tuple[Absorbed, list[Notice]]:
    """What to keep of the factors, and what to say about them. ``total`` asks for the outcome's sum of squares."""
    system, names = found.first.system, tuple(coding.name for coding in absorption.codings)
    lost, notices = absorbed_columns(found), list(groups.notices)
    if lost:
        verb = "is absorbed and has no estimate: it" if len(lost) == 1 else "are absorbed and have no estimates: each"
        subject = f"{listed(lost)} {verb}"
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
        system.sets,
    )
    return absorbed, notices


def require_estimates(fit: Fit) -> None:
    """Raise unless the rows outnumber the effects and the coefficients."""
    assert fit.absorbed is not None
    if fit.df_residual <= 0:
        raise DataError(
            f"The model has {counted(fit.absorbed.parameters + 1, 'effect')} of {listed(fit.absorbed.names)} and "
            f"{counted(fit.rank - 1, 'coefficient')}, but only {counted(fit.n, 'row')}; it needs more rows than "
            "that to tell how uncertain they are. Absorb fewer groups, or use fewer terms."
        )


def _absorbed_variables(groups: CodedDataset, lost: Sequence[str]) -> tuple[str, ...]:
    """The variables whose own columns are all ``lost``. One that stands only in interactions takes a sweep to tell."""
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
        constants = within_transform(dataset, problem, rough_means(design, groups.first_rows)).correction.constants
        found |= {p.term[0] for p in design.plan.terms if all(design.plan.names[at] in constants for at in p.columns)}
    return tuple(label(variable) for variable in formula.variables if variable in found)
