"""The findings on an instrumented model's instruments."""

from linewise.narrative.findings.phrases import Phrases, Told, sentences
from linewise.narrative.kinds.instruments import Instruments


def strength(say: Phrases) -> Told:
    """The weakest first stage, and what follows for the interval."""
    words = Instruments(say.result)
    found = words.strength_of(words.first.weakest)
    if say.verdict == "ok":
        return Told(sentences(found, "That is strong enough for the usual intervals."))
    if say.verdict == "problem":
        return Told(
            sentences(
                found,
                words.weakness(),
                words.robust_answer(),
                "Rest any conclusion on that method, or find stronger instruments.",
            )
        )
    doubt = "That is not weak, but the usual interval may be a little off." if say.verdict == "minor" else ""
    return Told(sentences(found, doubt, words.robust_answer()), "of modest strength")


def agreement(say: Phrases) -> Told:
    """The test of over-identification."""
    words = Instruments(say.result)
    advice = "Fit the model with each instrument alone, and keep those that you can defend."
    return Told(sentences(words.agreement(), advice if say.verdict == "problem" else ""))
