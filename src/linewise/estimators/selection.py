"""Which kind of model a specification asks for."""

from linewise.core.advice import Change
from linewise.core.errors import OptionError
from linewise.core.spec import FitSpec
from linewise.core.words import listed
from linewise.estimators.estimator import Estimator
from linewise.estimators.least_squares import LeastSquares


def estimator_type(spec: FitSpec) -> type[Estimator]:
    """The kind of model with this family and method."""
    wanted = spec.family, spec.method
    if wanted == (LeastSquares.family_name, LeastSquares.method):
        return LeastSquares
    for kind in _registered():
        if wanted == (kind.family_name, kind.method):
            return kind
    families = [kind.family_name for kind in _registered() if kind.method == spec.method]
    ways = [Change("fit that", {"family": families[0]})] if spec.family == FitSpec.family else []
    raise OptionError(
        f"The method {spec.method} is for the {listed(families, 'or')} family, not for the {spec.family} family.",
        [*ways, Change("go on without it", {"method": None})],
    )


def estimator_for(spec: FitSpec) -> Estimator:
    """The estimator, once it is certain that it uses every option that was given."""
    kind = estimator_type(spec)
    for name in spec.options():
        owners = [other for other in _registered() if name in other.options]
        if owners and kind not in owners:
            raise _misplaced(name, owners[0], spec)
    if spec.link is not None and spec.link not in kind.links:
        raise _other_link(kind, spec)
    estimator = kind.from_spec(spec)
    if spec.se is not None and spec.se not in kind.errors:
        raise OptionError(
            f"Standard errors of type {spec.se} are not for {estimator.vocabulary(False).model}.",
            [Change("get its own errors", {"se": None})],
        )
    if spec.weight_kind is not None and spec.weight_kind not in kind.weight_kinds:
        raise OptionError(
            f"{estimator.vocabulary(False).title} takes {listed(kind.weight_kinds, 'or')} weights, not "
            f"{spec.weight_kind} weights. Choose another method."
        )
    return estimator


def _registered() -> tuple[type[Estimator], ...]:
    from linewise.estimators.registry import ESTIMATORS  # Late, because a plain fit needs no other kind's solver.

    return ESTIMATORS


def _other_link(kind: type[Estimator], spec: FitSpec) -> OptionError:
    owner = next(other for other in _registered() if spec.link in other.links)
    if not kind.links:
        return _misplaced("link", owner, spec)
    text = f"{kind().vocabulary(False).title} takes the link {listed(kind.links, 'or')}, not {spec.link}."
    ways = [Change("go on without it", {"link": None})]
    if spec.is_yes_no and spec.link == "log":
        text += " Risk ratios come from the poisson family with robust errors, fitted to an outcome of 0 and 1."
    return OptionError(text, ways)


def _misplaced(name: str, owner: type[Estimator], spec: FitSpec) -> OptionError:
    needed = {"family": owner.family_name, "method": owner.method}
    changes = {option: value for option, value in needed.items() if getattr(spec, option) != value}
    wanted = listed(f"the {value} {option}" for option, value in changes.items())
    ways = [Change("fit that", changes), Change("go on without it", {name: None})]
    return OptionError(f"{name} belongs to {wanted}.", ways)
