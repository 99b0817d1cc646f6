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
from linewise.core.words import counted, listed
from linewise.design.design import Design
from linewise.solver.solution import Solution

# A part of a column that is smaller than this share of it is taken for rounding.
_NEGLIGIBLE = 1e-11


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

    def misfit(self, slopes: Floats) -> Floats:
        """The residuals' coordinates (R,) where D has these ``slopes`` (k,), and X fits what is left."""
        misfit: Floats = self.joint.effects - self.coordinates @ slopes
        misfit[: self.exogenous] = 0
        return misfit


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
    root, shift = basis.copy(), joint.shift[columns]
    if intercept:
        root[0] = joint.first_root[:first] @ left_to_exogenous - shift[endogenous] @ basis[endogenous]
    effects = joint.effects @ span
    estimates = root @ effects
    slopes = estimates.copy()
    if intercept:
        slopes[0] = joint.slopes[0] + _centre(joint, joint.slopes) - _centre(joint, estimates, columns)
    kept = basis.any(axis=1)
    factor = span.T @ joint.factor[:, columns]
    turn = _in_model_order(factor[:, kept], intercept)
    basis = basis @ turn
    solution = replace(
        joint,
        estimates=estimates,
        slopes=slopes,
        kept=kept,
        shift=shift,
        basis=basis,
        first_root=root[0] @ turn,
        factor=turn.T @ factor,
        effects=effects @ turn,
        ss_residual=_residual_squares(joint, stages.misfit(estimates[endogenous])),
        rounding=joint.rounding[columns],
        inflation=float((np.square(basis).sum(axis=1) * np.square(factor).sum(axis=0)).max(initial=1)),
    )
    return solution, span @ turn


def _centre(joint: Solution, slopes: Floats, columns: Ints | slice = slice(None)) -> float:
    """The mean of the shifted columns times their slopes, without the intercept."""
    return float(joint.factor[0, columns][1:] @ slopes[1:] / joint.factor[0, 0])


def _in_model_order(factor: Floats, intercept: bool) -> Floats:
    """The rotation that makes a square factor triangular, so that each effect is what its column adds."""
    turn, own = np.eye(len(factor)), slice(int(intercept), None)
    rotation, triangle = np.linalg.qr(factor[own, own])
    turn[own, own] = rotation * np.where(triangle.diagonal() < 0, -1, 1)
    return turn


def _residual_squares(joint: Solution, misfit: Floats) -> float:
    """Zero where the joint fit is exact and owes nothing to the instruments."""
    if not joint.ss_residual and np.linalg.norm(misfit) <= _NEGLIGIBLE * np.linalg.norm(joint.factor @ joint.slopes):
        return 0.0
    return joint.ss_residual + float(misfit @ misfit)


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
