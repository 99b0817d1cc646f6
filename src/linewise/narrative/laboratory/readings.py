"""What the general explanation, printout and tables say of a line between two methods."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from linewise.core.advice import Notice
from linewise.formula.syntax import Node
from linewise.inference.summary import Stats
from linewise.narrative.explanation import Explained
from linewise.narrative.features import Feature
from linewise.narrative.laboratory.two_methods import (
    AGAINST_ZERO,
    comparison_answer,
    comparison_caveats,
    error_assumptions,
    is_comparison,
    kinds_of_difference,
    linearity_sentence,
)
from linewise.narrative.slopes import Wording


class MethodComparison(Feature):
    """A line with error in both variables, read against that of identity where they share a scale."""

    def summary(self, stats: Stats) -> Iterator[str]:
        return self.table_note()

    def explained(self, wording: Wording, steps: Mapping[Node, float], usual: Callable[[], Explained]) -> Explained:
        result, explained = self.result, usual()
        explained = replace(explained, fit=f"{explained.fit} {linearity_sentence(result)}".rstrip())
        if not is_comparison(result):
            return replace(explained, caveats=(*error_assumptions(result), *explained.caveats))
        # Nobody takes one method for the cause of the other.
        general = (
            caveat for caveat in explained.caveats if not caveat.startswith(("These are assoc", "Intervals and p"))
        )
        effects = (*comparison_answer(result), *(explained.effects if steps else ()))
        caveats = (*comparison_caveats(result), *general)
        return replace(explained, effects=effects, intercept=Notice(""), caveats=caveats)

    def table_note(self) -> Iterator[str]:
        if is_comparison(self.result):
            yield from kinds_of_difference(self.result)
            if not self.fit.exact:
                yield AGAINST_ZERO
