"""Whether the conclusion holds under other errors and other fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.tables import Table
from linewise.core.words import listed
from linewise.inference.diagnostics.sensitivity import COLUMNS, OtherFits, other_fits
from linewise.inference.result import Result
from linewise.narrative.findings.finding import Finding
from linewise.narrative.findings.phrases import rows_phrase
from linewise.narrative.phrases.labels import sentence_labels

# The only faults that these methods can mend.
_WITHIN_REACH = ("equal_variance", "overdispersion", "outliers")
_PHRASES = {
    "classical": "with classical errors",
    "hc3": "with HC3 errors",
    "bootstrap": "in the bootstrap",
    "huber": "in the Huber fit",
    "quantile": "under the model's own errors",
    "least_squares": "in the least-squares fit",
    "satterthwaite": "in the mixed model",
    "least_squares_clustered": "under least squares with clustered errors",
    "without_influential": "without the influential rows",
}


@dataclass(frozen=True)
class Sensitivity:
    """``table`` has ``term, method, estimate, std_error, ci_low, ci_high, p_value``, a line per term and method.

    ``sentence`` says whether the conclusion holds. ``notes`` say which rows were left out, and why a method is absent.
    """

    table: Table
    sentence: str
    notes: tuple[str, ...]


def sensitivity(result: Result, findings: Sequence[Finding]) -> Sensitivity:
    """The model's own answer first, and then that of each other method that applies."""
    if result.observed is not result:
        own = sensitivity(result.observed, findings)
        lead = f"All of this is for the {result.observed.fit.row_count:,} complete rows alone, and not the imputed fit."
        return replace(own, sentence=f"{lead} {own.sentence}")
    # A row that is alone in its level has no columns named, and leaving it out would only lose that level.
    named = next((finding.rows for finding in findings if finding.name == "outliers" and finding.columns), ())
    fits, terms = other_fits(result, named), result.fit.coefficient_names
    notes = [f"There is no answer {_PHRASES[name]}. {message}" for name, message in fits.refused.items()]
    if "bootstrap" not in (*fits.methods, *fits.refused) and result.fit.has_independent_rows:
        notes.append("The bootstrap is left out at this size; model.bootstrap() runs it.")
    if rows := fits.left_out:
        largest = "have the largest Cook's distances" if rows[1:] else "has the largest Cook's distance"
        reason = "the check of outliers names" if named else largest
        notes.append(f"The fit without the influential rows leaves out {rows_phrase(rows)}, which {reason}.")
    labels = {"term": [term for term in terms for _ in fits.methods], "method": fits.methods * len(terms)}
    table = {**labels, **{name: part.ravel() for name, part in zip(COLUMNS, fits.values, strict=True)}}
    table = {name: values[result.fit.first_shown * len(fits.methods) :] for name, values in table.items()}
    return Sensitivity(table, _sentence(result, findings, fits), tuple(notes))


def _sentence(result: Result, findings: Sequence[Finding], fits: OtherFits) -> str:
    """A conclusion is whether an interval lies above zero, below it, or covers it."""
    labels = sentence_labels(result)
    terms = [labels.get(name, name) for name in result.fit.coefficient_names]
    first = int(result.fit.has_intercept and len(terms) > 1)
    if result.fit.exact:
        return "The fit is exact, so the coefficients do not depend on the method."
    estimates, errors, lows, highs, _ = fits.values[:, first:]
    sides = (lows > 0).astype(int) - (highs < 0)
    lost = np.isnan(estimates) & ~np.isnan(estimates[:, :1])
    differs = ((sides != sides[:, :1]) & ~np.isnan(lows) & ~np.isnan(lows[:, :1])) | lost
    clauses = []
    for at in np.flatnonzero(differs.any(axis=1)):
        other = int(differs[at].argmax())
        changed = differs[at] & (lost[at] == lost[at, other]) & (sides[at] == sides[at, other])
        where = listed(_PHRASES[fits.methods[method]] for method in np.flatnonzero(changed))
        side = ("covers zero", "lies above zero", "lies below zero")[sides[at, other]]
        term = terms[first + at]
        clauses.append(
            f"{term} has no estimate {where}" if lost[at, other] else f"the interval of {term} {side} {where}"
        )
    if clauses:
        more = f"; and {len(clauses) - 3} more coefficients change" if len(clauses) > 4 else ""
        return f"The conclusion depends on the method: {'; '.join(clauses[: 3 if more else 4])}{more}."
    sentence = "The conclusion holds: under every method, each interval stays on its side of zero or still covers it"
    moved = np.abs(estimates - estimates[:, :1]) > np.fmin(errors, errors[:, :1]) * 2
    if moved.any():
        names = listed((terms[first + at] for at in np.flatnonzero(moved.any(axis=1))), most=3)
        sentence += f", though the estimate for {names} moves by more than two standard errors"
    beyond = [f.title.lower() for f in findings if f.verdict == "problem" and f.name not in _WITHIN_REACH]
    return sentence + (f"; but none of these methods mends the problem with {listed(beyond)}." if beyond else ".")
