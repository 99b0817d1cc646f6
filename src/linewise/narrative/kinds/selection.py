"""A search of a model's terms, in words."""

from collections.abc import Iterator

from linewise.core.document import Document, Paragraph
from linewise.core.numbers import percent
from linewise.core.words import counted, listed
from linewise.estimators.fit import Fit
from linewise.inference.resampling.stability import SHARE, Stability
from linewise.narrative.features import Feature

# A term is settled where at least this share of the resamples agree with the choice.
_SETTLED = 0.7


class ChosenTerms(Feature):
    """Terms that a search chose."""

    def errors_clause(self) -> str:
        return f", but {self._caveat}"

    def estimation(self) -> Document:
        doubt = "The tests below take the terms as given, so their p-values are too small and intervals too narrow."
        return (Paragraph(" ".join([*search_sentences(self.fit), doubt])),)

    def methods(self) -> Iterator[str]:
        yield from search_sentences(self.fit)
        yield "Intervals and p-values do not allow for the selection, and so are too hopeful."

    def prediction_note(self) -> Iterator[str]:
        yield f"Note that {self._caveat}."

    @property
    def _caveat(self) -> str:
        assert self.fit.search is not None
        return self.fit.search.caveat


def search_sentences(fit: Fit) -> Iterator[str]:
    """How the terms were chosen, for a printout or a methods paragraph; nothing where they were given."""
    if (search := fit.search) is None:
        return
    way = "as the best of all subsets" if search.proven else "by a stepwise search, which can miss the best subset"
    chosen = f"{len(fit.design.formula.terms):,} of {counted(search.candidates, 'candidate term')}"
    yield f"On the rows that have all the candidates, {search.criterion} selected {chosen}, {way}."
    if fit.deviance is not None and fit.estimator.variance_parameters:
        yield "In the search, θ was held at its estimate from all the candidates."


def stability_sentences(stability: Stability, labels: list[str]) -> Iterator[str]:
    """What the resamples were, and which choices they put in doubt."""
    if not stability.resamples:
        return
    yield (
        f"The search was repeated on {counted(stability.resamples, 'resample')}, each a random {percent(SHARE, 0)} of "
        f"the {stability.units}. It chose just these terms in {percent(stability.same, 0)} of them."
    )
    rows = list(zip(labels, stability.chosen, stability.shares, strict=True))
    if weak := [name for name, chosen, share in rows if chosen and share < _SETTLED]:
        yield f"Chosen here, but in under {percent(_SETTLED, 0)} of the resamples: {listed(weak)}."
    if rivals := [name for name, chosen, share in rows if not chosen and share > 1 - _SETTLED]:
        yield f"Left out here, but chosen in over {percent(1 - _SETTLED, 0)} of the resamples: {listed(rivals)}."
    yield (
        "A share is not the probability that a term matters: the resamples overlap, so they repeat this sample's "
        "accidents, and terms that carry the same information take turns."
    )
