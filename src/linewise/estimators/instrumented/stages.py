"""Both stages, from one least-squares fit on the exogenous columns X, the instruments Z and the instrumented ones D.

That joint fit has the orthonormal columns Q1, Q2 and Q3: X, what Z adds, and the first stage's residuals. Projecting D
on the instruments drops its coordinates in Q3, so the second stage is a small QR factorisation of those in Q2. No
cross-product is formed again, and the digits of the joint solution carry over.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.core.words import counted, listed
from linewise.design.design import Design
from linewise.solver.solution import Solution
from linewise.solver.solve import SMALL

# A part of a column that is smaller than this share of it is taken for rounding.
_NEGLIGIBLE = 1e-11
# The correct digits of the second stage's own arithmetic, where nothing cancels.
_DIGITS = 15


@dataclass(frozen=True)
class Stages:
    """The joint solution, of rank R, and where a model's k instrumented columns stand in it.

    Attributes
    ----------
    exogenous, instrumented : how many of the joint effects belong to X, and to X and Z together
    columns : (p,) each model column's place among the joint ones
    endogenous : (k,) the model columns that are instrumented and not aliased
    """

    joint: Solution
    exogenous: int
    instrumented: int
    columns: Ints
    endogenous: Ints

    @property
    def excluded(self) -> slice:
        """The joint effects that the instruments add."""
        return slice(self.exogenous, self.instrumented)

    @property
    def coordinates(self) -> Floats:
        """The instrumented columns in the joint orthonormal ones; shape (R, k)."""
        return self.joint.factor[:, self.columns[self.endogenous]]

    @lazy
    def start(self) -> tuple[Floats, Floats]:
        """Slopes (p,) of the shifted columns to start from, and the coordinates (R,) of what they leave of the outcome.

        The joint slopes leave only the instruments' part, so a close fit cancels no digits. Where that part itself
        cancels more than the whole outcome would, the start is zero.
        """
        joint = self.joint
        instruments = joint.slopes.copy()
        instruments[self.columns] = 0
        whole = np.append(joint.factor[0] @ joint.slopes, joint.effects[1:])
        if np.linalg.norm(np.abs(joint.factor) @ np.abs(instruments)) < np.linalg.norm(whole):
            return joint.slopes[self.columns], joint.factor @ instruments
        return np.zeros(len(self.columns)), whole

    @property
    def unstarted(self) -> Floats:
        """The joint slopes, less the start."""
        slopes = self.joint.slopes.copy()
        slopes[self.columns] -= self.start[0]
        return slopes

    @lazy
    def misfit(self) -> Floats:
        """The coordinates (R,) of the model's residuals, beside the joint ones."""
        left, (directions, triangle) = self.start[1], np.linalg.qr(self.coordinates[self.excluded])
        misfit: Floats = left - self.coordinates @ np.linalg.solve(triangle, left[self.excluded] @ directions)
        misfit[: self.exogenous] = 0
        # An exact joint fit that owes nothing to the instruments is an exact fit of the model.
        joint = self.joint
        noise = _noise(joint, np.arange(len(joint.kept))) @ np.abs(joint.slopes)
        noise += 2.0**-50 * abs(joint.outcome_shift) * math.sqrt(joint.weight)
        return misfit if joint.ss_residual or np.linalg.norm(misfit) > noise else np.zeros_like(misfit)


def stages_of(joint: Solution, joint_design: Design, design: Design) -> Stages:
    """Place the model in the joint solution, and refuse it unless the instruments identify it."""
    places = {name: place for place, name in enumerate(joint_design.plan.names)}
    columns, formula = np.array([places[name] for name in design.plan.names]), design.formula
    first_instrument, first_endogenous = (
        min(plan.columns.start for plan in joint_design.plan.terms if plan.term in terms)
        for terms in (formula.instruments, formula.instrumented)
    )
    ranks = int(joint.kept[:first_instrument].sum()), int(joint.kept[:first_endogenous].sum())
    stages = Stages(joint, *ranks, columns, np.flatnonzero(columns >= first_endogenous))
    names = np.array(design.plan.names)[stages.endogenous]
    noise = _noise(joint, columns[stages.endogenous])
    # A column that adds nothing to X and the earlier ones is aliased, as under least squares.
    distinct = _independent(stages.coordinates[stages.exogenous :], noise)
    if not len(distinct):
        raise DataError(
            f"{listed(names)} does not vary beyond what the other terms account for, so its effect cannot be "
            "estimated. Leave out the terms that determine it."
        )
    stages = replace(stages, endogenous=stages.endogenous[distinct])
    if len(_independent(stages.coordinates[stages.excluded], noise[distinct])) < len(distinct):
        instruments = np.array(joint_design.plan.names[first_instrument:first_endogenous])
        idle = instruments[~joint.kept[first_instrument:first_endogenous]]
        raise _not_identified(names[distinct].tolist(), len(instruments) - len(idle), idle.tolist())
    return stages


def second_stage(stages: Stages, intercept: bool) -> tuple[Solution, Floats]:
    """The model's solution, and its orthonormal columns in the joint ones, of shape (R, r).

    Those columns span X and the projection of D. The residuals are taken with D itself.
    """
    joint, first, columns, endogenous = stages.joint, stages.exogenous, stages.columns, stages.endogenous
    directions, triangle = np.linalg.qr(stages.coordinates[stages.excluded])
    span = np.zeros((joint.rank, first + len(endogenous)))
    span[:first, :first], span[stages.excluded, first:] = np.eye(first), directions
    # The inverse of the factor [[R11, overlap], [0, triangle]], by blocks.
    inverse, overlap = np.linalg.inv(triangle), stages.coordinates[:first]
    left_to_exogenous = np.hstack([np.eye(first), -overlap @ inverse])
    basis = joint.basis[columns, :first] @ left_to_exogenous
    basis[endogenous, first:] = inverse
    start, left = stages.start
    step = basis @ (left @ span)
    slopes, estimates, shift = start + step, start + step, joint.shift[columns]
    # The sizes of what is added up for each coefficient, which bound its rounding.
    reach = np.abs(joint.basis[columns, :first]) @ np.abs(left_to_exogenous) + np.abs(basis)
    left_sizes = np.abs(joint.factor) @ np.abs(stages.unstarted) + np.linalg.norm(left[first:])
    sizes = np.abs(start) + reach @ (left_sizes @ np.abs(span))
    root = basis.copy()
    if intercept:
        root[0] = joint.first_root[:first] @ left_to_exogenous - shift[endogenous] @ basis[endogenous]
        estimates[0], sizes[0] = _intercept(stages, slopes, step, sizes - np.abs(start))
    kept, factor = basis.any(axis=1), span.T @ joint.factor[:, columns]
    turn = _in_model_order(factor[:, kept], intercept)
    ss_residual = joint.ss_residual + float(stages.misfit @ stages.misfit)
    errors = np.linalg.norm(root, axis=1) * math.sqrt(ss_residual / joint.count)
    growth = (sizes[kept] / np.maximum(np.abs(estimates), SMALL.floor * errors)[kept]).max() if ss_residual else 1
    solution = replace(
        joint,
        estimates=estimates,
        slopes=slopes,
        kept=kept,
        shift=shift,
        basis=basis @ turn,
        first_root=root[0] @ turn,
        factor=turn.T @ factor,
        effects=joint.effects @ span @ turn,
        ss_residual=ss_residual,
        rounding=joint.rounding[columns],
        inflation=float((np.square(basis).sum(axis=1) * np.square(factor).sum(axis=0)).max(initial=1)),
        digits=min(joint.digits, _DIGITS - math.log10(max(growth, 1))),
    )
    return solution, span @ turn


def _intercept(stages: Stages, slopes: Floats, step: Floats, step_sizes: Floats) -> tuple[float, float]:
    """The intercept, from the shifts or from the joint one, whichever adds up smaller numbers; and their size."""
    joint, shift = stages.joint, stages.joint.shift[stages.columns]
    moved = stages.unstarted
    ways = (
        np.array([joint.outcome_shift, slopes[0], *-(shift * slopes)]),
        np.array([joint.estimates[0], step[0] - moved[0], *(joint.shift * moved), *-(shift * step)]),
    )
    parts = min(ways, key=lambda parts: np.abs(parts).sum())
    return math.fsum(parts), float(np.abs(parts).sum() + np.abs(shift) @ step_sizes + step_sizes[0])


def _in_model_order(factor: Floats, intercept: bool) -> Floats:
    """The rotation that makes a square factor triangular, so that each effect is what its column adds."""
    turn, own = np.eye(len(factor)), slice(int(intercept), None)
    rotation, triangle = np.linalg.qr(factor[own, own])
    turn[own, own] = rotation * np.where(triangle.diagonal() < 0, -1, 1)
    return turn


def _noise(joint: Solution, columns: Ints) -> Floats:
    """The length of the rounding in some columns."""
    lengths = np.linalg.norm(joint.factor[:, columns], axis=0)
    sizes = lengths + np.abs(joint.shift[columns]) * math.sqrt(joint.weight)
    noise: Floats = _NEGLIGIBLE * lengths + 4 * joint.rounding[columns] * sizes
    return noise


def _independent(vectors: Floats, noise: Floats) -> Ints:
    """The columns that add more than their noise to the earlier ones, by Gram and Schmidt."""
    span, chosen = np.zeros((len(vectors), 0)), []
    for place, vector in enumerate(vectors.T):
        for _ in range(2):
            vector = vector - span @ (span.T @ vector)
        if (length := np.linalg.norm(vector)) > noise[place]:
            span = np.column_stack([span, vector / length])
            chosen.append(place)
    return np.array(chosen, dtype=np.intp)


def _not_identified(names: list[str], instruments: int, idle: list[str]) -> DataError:
    if instruments >= len(names):
        apart = "it" if len(names) == 1 else "them apart"
        cause = f"given the other terms, the instruments do not move {apart} at all"
    elif idle:
        verb = "is constant or follows" if len(idle) == 1 else "are constant or follow"
        cause = f"{listed(idle)} {verb} from the other terms, which leaves {counted(instruments, 'instrument')}"
    else:
        cause = f"there {'is' if instruments == 1 else 'are'} only {counted(instruments, 'instrument')}"
    return DataError(
        f"The effect of {listed(names)} cannot be estimated: {cause}. Each instrumented column needs an instrument of "
        "its own that moves it."
    )
