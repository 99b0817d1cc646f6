"""Which kind of model a specification asks for."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from linewise.core.advice import Change
from linewise.core.errors import FormulaError, OptionError
from linewise.core.spec import FitSpec
from linewise.core.words import listed
from linewise.estimators.combinations import require_combinable
from linewise.estimators.estimator import Estimator
from linewise.estimators.registry import ESTIMATORS, OWN_OPTIONS, registered
from linewise.formula.parser import parse
from linewise.formula.syntax import Call, Name
from linewise.formula.terms import Structure, bends_in, expand, structure_of

_PARTS = {"mixed": "random effects", "absorbed": "absorbed effects", "instrumented": "instruments", "bent": "bends"}


def estimator_type(spec: FitSpec) -> type[Estimator]:
    """The kind of model with this family, method and formula."""
    if found := _kind(spec):
        return found
    wanted, structure = (spec.family, spec.method), _structure(spec.formula)
    if kindred := [kind for kind in ESTIMATORS if wanted == (kind.family_name, kind.method)]:
        raise _other_structure(kindred[0].from_spec(spec), structure, spec)
    families = list(dict.fromkeys(kind.family_name for kind in ESTIMATORS if kind.method == spec.method))
    ways = _to_kind("fit that", spec, family=families[0]) if families and spec.family == FitSpec.family else []
    raise OptionError(
        f"The method {spec.method} is for the {listed(families, 'or')} family, not for the {spec.family} family.",
        [*ways, *_to_kind("go on without it", spec, method=None)],
    )


def _kind(spec: FitSpec) -> type[Estimator] | None:
    return registered(_structure(spec.formula), spec.method, spec.family)


def _idle_options(kind: type[Estimator], spec: FitSpec) -> list[str]:
    """The options that were given but belong to other kinds of model."""
    return [name for name in OWN_OPTIONS if name not in kind.options and getattr(spec, name) != getattr(FitSpec, name)]


def _to_kind(purpose: str, spec: FitSpec, **options: str | None) -> list[Change]:
    """The way to another family or method, less the options that it refuses. Empty if there is no such kind."""
    changed = spec.changed(Change("", options))
    if (kind := _kind(changed)) is None:
        return []
    idle = _idle_options(kind, changed) + (["link"] if changed.link not in (None, *kind.links) else [])
    return [Change(purpose, options | dict.fromkeys(idle))]


def estimator_for(spec: FitSpec) -> Estimator:
    """The estimator, once it is certain that it uses every option that was given."""
    kind = estimator_type(spec)
    if idle := _idle_options(kind, spec):
        owners = [other for other in ESTIMATORS if idle[0] in other.options]
        raise _misplaced(idle[0], max(owners, key=lambda owner: _shared(owner, spec)), spec)
    if spec.link is not None and spec.link not in kind.links:
        raise _other_link(kind, spec)
    estimator = kind.from_spec(spec)
    require_combinable(spec, estimator)
    if spec.se is not None and not kind.errors:
        text = f"{estimator.vocabulary(False).opening} has no standard errors to choose among."
        raise OptionError(text, [Change("go on without them", {"se": None, "lag": None})])
    if spec.se is not None and spec.se not in kind.errors:
        raise OptionError(
            f"Standard errors of type {spec.se} are not for {estimator.vocabulary(False).model}.",
            [Change("get its own errors", {"se": None})],
        )
    if spec.weight_kind is not None and spec.weight_kind not in kind.weight_kinds:
        raise OptionError(
            f"{estimator.vocabulary(False).opening} takes {listed(kind.weight_kinds, 'or')} weights, not "
            f"{spec.weight_kind} weights. Choose another method."
        )
    return estimator


@lru_cache(maxsize=16)
def _structure(formula: str) -> Structure:
    # A formula that does not parse is refused where the data's headers can suggest a repair.
    with suppress(FormulaError):
        predictors = parse(formula)[1]
        if (structure := structure_of(predictors)) != "bent" and (bends := bends_in(predictors)):
            raise OptionError(
                f"The place of {bends[0]} is not estimated beside {_PARTS[structure]}. {_own_place(bends[0])}"
            )
        return structure
    return "plain"


def _own_place(bend: Call) -> str:
    return f"Give the bend a place of your own, as in pmax({bend.inner} - 10, 0)."


def _other_structure(estimator: Estimator, structure: Structure, spec: FitSpec) -> OptionError:
    fitted = [kind().vocabulary(False).model for kind in ESTIMATORS if kind.structure == structure]
    text = f"{estimator.vocabulary(False).opening} takes no {_PARTS[structure]}"
    text += f", which are for {listed(fitted)}." if fitted else "."
    if structure == "bent" and spec.family != "gaussian":
        return OptionError(f"{text} {_own_place(bends_in(parse(spec.formula)[1])[0])}")
    if way := _without_effects(estimator, structure, spec):
        with suppress(OptionError):
            estimator_for(spec.changed(way))
            return OptionError(text, [way])
    return OptionError(text, _to_kind("fit it by least squares", spec, family=None, method=None))


def _without_effects(estimator: Estimator, structure: Structure, spec: FitSpec) -> Change | None:
    """The way to allow for the groups in a plain formula: as factors, or as clusters."""
    formula = expand(spec.formula, *parse(spec.formula), ["."])[0]
    if (Name("."),) in formula.terms:
        return None
    if structure == "absorbed" and not estimator.compares_methods:
        factors = [tuple(Call("factor", Name(name)) for name in grouping) for grouping in formula.absorbed]
        dummies = replace(formula, terms=(*formula.terms, *factors), absorbed=())
        return Change("give each group a coefficient", {"formula": str(dummies)})
    if structure == "mixed":
        # The outermost groups are those of the fewest columns.
        groups = ":".join(min(formula.random, key=lambda part: len(part.groups)).groups)
        clustered: dict[str, str | None] = {"formula": str(replace(formula, random=())), "cluster": groups}
        clustered |= {} if spec.reml else {"reml": None}
        return Change("allow for the groups in its standard errors", clustered)
    return None


def _other_link(kind: type[Estimator], spec: FitSpec) -> OptionError:
    owner = next(other for other in ESTIMATORS if spec.link in other.links)
    if not kind.links:
        return _misplaced("link", owner, spec)
    text = f"{kind().vocabulary(False).opening} takes the link {listed(kind.links, 'or')}, not {spec.link}."
    ways = [Change("go on without it", {"link": None})]
    if spec.is_yes_no and spec.link == "log":
        text += " Risk ratios come from the poisson family with robust errors, fitted to an outcome of 0 and 1."
    return OptionError(text, ways)


def _shared(kind: type[Estimator], spec: FitSpec) -> int:
    """How many of the family and the method a kind of model has as they were asked for."""
    return (kind.family_name == spec.family) + (kind.method == spec.method)


def _misplaced(name: str, owner: type[Estimator], spec: FitSpec) -> OptionError:
    if owner.structure not in ("plain", _structure(spec.formula)):
        text = f"{name} belongs to a formula with {_PARTS[owner.structure]}."
        return OptionError(text, [Change("go on without it", {name: None})])
    needed = {"family": owner.family_name, "method": owner.method}
    changes = {option: value for option, value in needed.items() if getattr(spec, option) != value}
    if not changes:
        text = f"{name} does not go with {_PARTS[_structure(spec.formula)]}."
        return OptionError(text, [Change("go on without it", {name: None})])
    wanted = listed(f"the {value} {option}" for option, value in changes.items())
    ways = [*_to_kind("fit that", spec, **changes), Change("go on without it", {name: None})]
    return OptionError(f"{name} belongs to {wanted}.", ways)
