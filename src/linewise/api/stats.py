"""The result of ``stats``."""

from linewise.api import deferred
from linewise.inference.summary import Stats


class ModelStats(Stats):
    """A model's statistics as attributes, which a notebook shows as a table."""

    def _repr_html_(self) -> str:
        return deferred.to_html(deferred.stats_document(self))
