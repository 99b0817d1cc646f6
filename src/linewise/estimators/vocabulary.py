"""What a kind of model is called."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Vocabulary:
    """What a kind of model is called. Nothing has a default, so that no kind speaks as another by accident.

    Attributes
    ----------
    title : in a heading: ``Logistic regression``
    model, fitted_by : in a methods paragraph: "by ``logistic regression``, fitted by ``maximum likelihood``"
    criterion : sentences that say how the coefficients are found; None where the lesson works through the sums
    centre : what a fitted value is of the outcome: ``mean``, ``median``
    subject, adverb : the outcome in a sentence, with ``{}`` to fill, and how it differs: ``on average``
    caveat : a sentence on what those words mean, or empty
    scale, spread : the residuals' scale in a printout and in a sentence; empty where the fit has none
    """

    title: str
    model: str
    fitted_by: str
    criterion: str | None
    centre: str
    subject: str
    adverb: str
    caveat: str
    scale: str
    spread: str

    @property
    def opening(self) -> str:
        """The title as the first words of a sentence: ``Logistic regression``, but ``A linear mixed model``."""
        return f"A {self.title[0].lower()}{self.title[1:]}" if self.model.startswith("a ") else self.title
