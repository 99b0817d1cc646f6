"""The first stage of an instrumented model, and the tests of its instruments."""

from linewise.core.document import Bullets, Document, Heading
from linewise.documents.amendment import Amendment, Section
from linewise.documents.sections.appendix import captioned
from linewise.documents.sections.tables import coefficient_grid
from linewise.inference.instruments.evidence import coefficient_table
from linewise.inference.result import Result
from linewise.narrative.kinds.instruments import Instruments


class InstrumentsReport(Amendment):
    """The first stage follows the checks."""

    def sections(self) -> dict[str, Section]:
        return {"checks": Section("Instruments", lambda: captioned(self.result, first_stage_document(self.result)))}

    def lacks(self) -> tuple[str, ...]:
        # Instruments give up accuracy of prediction on purpose, so that is no measure of them.
        return ("validation",)


def first_stage_document(result: Result) -> Document:
    """The instruments' coefficients for each instrumented column, and what the tests say."""
    say, level, labels = Instruments(result), result.fit.spec.level, result.fit.spec.labels
    elements: Document = ()
    for equation in say.first.equations:
        table = coefficient_table(say.first, equation, level)
        own = {name: values[-equation.test.df :] for name, values in table.items()}
        name = result.fit.coefficient_names[equation.place]
        elements += (Heading(f"First stage for {labels.get(name, name)}", 4), coefficient_grid(own, level, "t"))
    weakness = [say.weakness()] if say.first.is_weak else []
    sentences = (*say.strength(), *weakness, say.robust_answer(), say.agreement(), *say.endogeneity())
    return *elements, Bullets(sentences)
