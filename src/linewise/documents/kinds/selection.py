"""The candidate terms of a search: which were chosen, by how much, and how often in resamples."""

import numpy as np

from linewise.core.document import Bullets, Document, Grid
from linewise.core.numbers import fixed, percent
from linewise.documents.amendment import Amendment, Section
from linewise.inference.resampling.stability import Stability, stability
from linewise.inference.result import Result
from linewise.narrative.kinds.selection import search_sentences, stability_sentences

MOST_LEFT_OUT = 25


class SelectionReport(Amendment):
    """The candidate terms follow the estimates."""

    def sections(self) -> dict[str, Section]:
        return {"estimates": Section("Selection", lambda: search_document(self.result, stability(self.result.fit)))}


def search_document(result: Result, stability: Stability) -> Document:
    """The chosen terms and then their nearest rivals, each in the order of their shares."""
    fit = result.fit
    assert fit.search is not None
    criterion, labels = fit.search.criterion, [fit.spec.labels.get(term, term) for term in stability.terms]
    closeness = np.where(stability.chosen, -stability.changes, stability.changes)
    order = np.lexsort((closeness, -np.nan_to_num(stability.shares), ~stability.chosen))
    shown = order[: stability.chosen.sum() + MOST_LEFT_OUT]
    columns = {
        "Term": [labels[at] for at in shown],
        "Chosen": ["yes" if stability.chosen[at] else "no" for at in shown],
        f"Rise in {criterion} otherwise": [fixed(stability.changes[at], 1) for at in shown],
    }
    if stability.resamples:
        columns["Chosen in resamples"] = [percent(stability.shares[at], 0) for at in shown]
    note = f"The rise in {criterion} is for dropping a chosen term or adding another; under 2 is a close call."
    if len(shown) < len(order):
        note += f" The {len(order) - len(shown):,} terms that were chosen least are not shown."
    grid = Grid(tuple(columns), tuple(zip(*columns.values(), strict=True)), caption="The candidate terms", note=note)
    return grid, Bullets((*search_sentences(fit), *stability_sentences(stability, labels)))
