"""How a model's terms were chosen, and how that is saved."""

from dataclasses import dataclass, replace
from typing import Any, Self

from linewise.core.checked import count, typed
from linewise.core.spec import FitSpec, make_spec
from linewise.design.design import Design
from linewise.passes.dataset import Dataset


@dataclass(frozen=True)
class TermSearch:
    """The search behind a fit, whose own specification has only the chosen terms.

    Attributes
    ----------
    spec : as it was asked for, with the ``candidates`` terms and the criterion
    proven : whether no other subset is better; otherwise the search was stepwise
    design : of all the candidates; None in a model that was loaded
    """

    spec: FitSpec
    candidates: int
    proven: bool
    design: Design | None = None

    @property
    def criterion(self) -> str:
        """``AIC`` or ``BIC``."""
        return str(self.spec.select).upper()

    @property
    def caveat(self) -> str:
        """A clause for wherever an interval or a test is shown."""
        return f"the terms were selected by {self.criterion} on these rows, so p-values and intervals are too hopeful"

    def with_candidates(self, dataset: Dataset) -> Dataset:
        """Some rows of the selected model under all the terms that it was chosen from, ready for another search."""
        assert self.design is not None
        # The rows may have been counted anew.
        own = dataset.reader.design
        design = replace(self.design, weights=own.weights, info=own.info)
        spec = replace(dataset.spec, formula=self.spec.formula, select=self.spec.select)
        return replace(dataset.with_design(design), spec=spec)

    def saved(self) -> dict[str, Any]:
        """As plain values."""
        asked = {"formula": self.spec.formula, "criterion": self.spec.select}
        return {**asked, "candidates": self.candidates, "proven": self.proven}

    @classmethod
    def restored(cls, saved: Any, spec: FitSpec) -> Self:
        """From :meth:`saved`, checked; ``spec`` is that of the chosen model."""
        asked = make_spec(saved["formula"], {"select": typed(saved["criterion"], str)})
        spec = replace(spec, formula=asked.formula, select=asked.select)
        return cls(spec, count(saved["candidates"]), typed(saved["proven"], bool))
