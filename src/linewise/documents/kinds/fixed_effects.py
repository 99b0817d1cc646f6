"""The report of a model with absorbed effects."""

from linewise.documents.amendment import Amendment


class FixedEffectsReport(Amendment):
    """It has no classical tests, which take the residuals of one series with one intercept."""

    def lacks(self) -> tuple[str, ...]:
        return ("classical",)
