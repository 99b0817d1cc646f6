"""A methods paragraph for a paper: what was done, and nothing that was not."""

from collections.abc import Iterator, Sequence

from linewise.core.numbers import level_percent
from linewise.core.version import VERSION
from linewise.core.words import counted, listed
from linewise.describe.effects.covariates import Quantity, quantities_of
from linewise.design.arithmetic import column_count
from linewise.design.levels import factor_inner
from linewise.design.selection import selection_words
from linewise.formula.syntax import Call, Name, Node, is_condition, whole_setting
from linewise.inference.result import Result
from linewise.inference.summary import summarise
from linewise.narrative.features import said
from linewise.narrative.findings.finding import Finding
from linewise.narrative.phrases.labels import variable_label
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.outcome_scales import outcome_of
from linewise.narrative.phrases.sampling import cluster_counts, clustered_by, missing_reason, size_phrase, weights_name
from linewise.narrative.phrases.statistics import ratio_test_name, variance_clause

_MOST_NAMED = 12
_LOGS = {"log": "natural logarithm", "log2": "base-2 logarithm", "log10": "base-10 logarithm"}


def methods_paragraph(result: Result, findings: Sequence[Finding] | None, validation: str = "") -> str:
    """``validation`` is how prediction error was measured, if it was."""
    names = Names(result.fit)
    sentences = [*_model(result, names), *_rows(result), *said(result, lambda feature: feature.methods())]
    sentences += _errors(result)
    sentences += _checks(findings or ())
    if validation:
        sentences.append(f"Prediction error was estimated out of sample ({validation}).")
    return " ".join([*sentences, f"The analysis used linewise {VERSION}."])


def _checks(findings: Sequence[Finding]) -> Iterator[str]:
    def titles(*verdicts: str) -> str:
        return listed(finding.title.lower() for finding in findings if finding.verdict in verdicts)

    found = []
    if problems := titles("problem"):
        found.append(f"a material problem with {problems}, which this fit does not correct")
    if minor := titles("minor"):
        found.append(f"minor faults that leave the estimates standing ({minor})")
    if checked := titles("ok", "minor", "problem"):
        yield f"Diagnostic checks of {checked} found {', and '.join(found) or 'no problem'}."
    unsettled = [finding for finding in findings if finding.verdict == "unknown"]
    if unknown := [finding.title.lower() for finding in unsettled if finding.name != "omitted_column"]:
        checks, were = ("check", "was") if len(unknown) == 1 else ("checks", "were")
        yield f"The {checks} of {listed(unknown)} {were} inconclusive."
    if omitted := [column for finding in unsettled if finding.name == "omitted_column" for column in finding.columns]:
        yield f"The model did not adjust for {listed(omitted, 'or')}, with which the estimates would differ."


def _model(result: Result, names: Names) -> Iterator[str]:
    fit, spec, formula = result.fit, result.fit.spec, result.fit.design.formula
    quantities = quantities_of(result)
    predictors = listed((_predictor(names, quantity) for quantity in quantities.values()), most=_MOST_NAMED)
    if len(quantities) > _MOST_NAMED:
        predictors = f"the {len(quantities):,} predictors in the table of estimates"
    given = f"as a function of {predictors}" if predictors else "with no predictors"
    intercept = "" if formula.intercept else " with no intercept"
    yield (
        f"We modelled {fit.vocabulary.subject.format(_outcome(result, names))} {given} by {fit.vocabulary.model}, "
        f"fitted by {fit.vocabulary.fitted_by}{intercept}."
    )
    if crossed := [" × ".join(_variable(names, v) for v in term) for term in formula.terms if len(term) > 1]:
        noun = "interaction" if len(crossed) == 1 else "interactions"
        yield f"The model included the {noun} {listed(crossed, most=20)}."
    if fit.deviance is not None and (variance := variance_clause(summarise(result))):
        yield f"We estimated {variance}."
    if formula.offsets:
        yield f"The model had {listed(names.of(offset).text for offset in formula.offsets)} as an offset."
    if spec.weights:
        yield f"We used {spec.weights} as {weights_name(fit)}."
    if spec.difference:
        within = f" within each {spec.cluster}" if spec.cluster else ""
        order = spec.time_column or "the rows"
        yield f"All variables were taken as first differences{within}, in the order of {order}."
    if lost := [name for name, kept in zip(fit.coefficient_names, fit.kept, strict=True) if not kept]:
        yield f"No coefficient could be estimated for {listed(lost)}."
    if outcome_of(result, names).is_probability and quantities and fit.dataset is not None and fit.has_errors:
        yield "Differences in probability were averaged over the sample, with intervals by the delta method."


def _outcome(result: Result, names: Names) -> str:
    node = result.fit.design.formula.outcome
    if event := outcome_of(result, names).event:
        return f"the probability of {event}"
    if isinstance(node, Call) and node.function in _LOGS:
        inner = names.of(node.inner)
        return f"the {_LOGS[node.function]} of {inner.with_unit(inner.text)}"
    named = names.of(node)
    return named.with_unit(named.text)


def _variable(names: Names, variable: Node) -> str:
    """A column as running text has it, and anything computed as the table has it."""
    return names.of(variable).text if isinstance(factor_inner(variable), Name) else variable_label(names, variable)


def _predictor(names: Names, quantity: Quantity) -> str:
    named = names.of(quantity.node)
    if is_condition(quantity.node):
        return named.text
    if names.is_yes_no(quantity):
        return f"{named.text} (yes or no)"
    if quantity.shape == "factor":
        has_baseline = any(dict(plan.factors).get(quantity.node) for plan in quantity.plans)
        reference = f", reference {names.value(quantity, 0)}" if has_baseline else ""
        return f"{named.text} (categorical{reference})"
    match quantity.variables:
        case (Call("ns", Name()) as spline,):
            form = f"natural cubic spline, {column_count(spline)} degrees of freedom"
        case (Call("bs", Name()) as spline,):
            form = f"B-spline of degree {whole_setting(spline, 'degree', 3)}, {column_count(spline)} degrees of freedom"
        case (Call("poly", Name()) as polynomial,):
            form = f"polynomial of degree {column_count(polynomial)}"
        case (Call(function, Name()),) if function in _LOGS:
            form = _LOGS[function]
        case (variable,) if variable == quantity.node:
            return named.with_unit(named.text)
        case (Name() as column, Call("bend", inner)) if inner == column:
            form = "a line with one bend"
        case _:
            form = f"as {listed(_variable(names, variable) for variable in quantity.variables)}"
    return f"{named.text} ({', '.join(filter(None, (named.unit, form)))})"


def _rows(result: Result) -> Iterator[str]:
    spec, tally = result.fit.spec, result.fit.tally
    if rules := selection_words(spec, "was"):
        yield f"We restricted the analysis to the {counted(tally.read - tally.outside, 'row')} where {rules}."
    if spec.exclude:
        yield f"We excluded {'row' if len(spec.exclude) == 1 else 'rows'} {listed(spec.exclude, most=12)}."
    if tally.incomplete:
        kind = "(complete-case analysis)" if result.is_observed else "that could not be imputed"
        yield f"We left out {counted(tally.incomplete, 'row')} with {missing_reason(result.fit)} {kind}."
    if tally.weightless:
        reason = "a weight of zero" if spec.weights else "no trials"
        yield f"We left out {counted(tally.weightless, 'row')} with {reason}."
    yield f"The fit used {size_phrase(result.fit, 'difference' if spec.difference else 'observation')}."


def _errors(result: Result) -> Iterator[str]:
    covariance, spec = result.covariance, result.fit.spec
    if not result.fit.has_errors:
        return
    if result.fit.exact:
        yield "The relation was exact, so no tests or intervals are reported."
        return
    errors = f"heteroscedasticity-consistent ({covariance.kind.upper()}) standard errors"
    if covariance.kind == "classical":
        errors = "model-based standard errors"
    elif covariance.kind == "hac":
        errors = f"Newey-West standard errors with {counted(covariance.lag or 0, 'lag')}"
    elif covariance.clusters:
        errors = (
            f"standard errors {clustered_by(result)} ({covariance.kind.upper()}, {cluster_counts(result)} clusters)"
        )
        if covariance.floors:
            errors += ", each at least as large as under either way alone, and the lesser of their degrees of freedom"
        elif covariance.kind == "cr2":
            errors += " and Satterthwaite's degrees of freedom"
    if result.is_profiled:
        yield (
            f"We report {level_percent(spec.level)} profile-likelihood confidence intervals and two-sided p-values "
            f"from {ratio_test_name(result)} tests, with no adjustment for multiple comparisons."
        )
        return
    wald = "" if result.fit.has_dispersion else "Wald "
    source = "" if covariance.phrase else f" from {errors}"
    yield (
        f"We report {level_percent(spec.level)} {wald}confidence intervals and two-sided p-values{source}, "
        "with no adjustment for multiple comparisons."
    )
    if covariance.phrase:
        yield f"Standard errors are {covariance.phrase}."
