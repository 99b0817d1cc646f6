"""From a data file to a linear regression that is fitted, checked, explained and ready to publish."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError, FormulaError, LimitsWarning, LinewiseError, OptionError, ReadingWarning
from linewise.core.version import VERSION

__all__ = [
    "Change",
    "DataError",
    "Finding",
    "FormulaError",
    "LimitsWarning",
    "LinewiseError",
    "Model",
    "Notice",
    "OptionError",
    "ReadingWarning",
    "compare",
    "example",
    "explore",
    "fit",
    "fit_by",
    "load",
    "table",
    "write_table",
]
__version__ = VERSION

# Loaded on first use, so that importing the package and `linewise --help` need no NumPy.
_HOMES = {
    "Finding": "linewise.narrative.findings.finding",
    "Model": "linewise.api.model",
    "compare": "linewise.api.comparison",
    "example": "linewise.api.examples",
    "explore": "linewise.api.exploration",
    "fit": "linewise.api.fitting",
    "fit_by": "linewise.api.grouped",
    "load": "linewise.api.fitting",
    "table": "linewise.api.tables",
    "write_table": "linewise.api.tables",
}

if TYPE_CHECKING:
    from linewise.api.comparison import compare
    from linewise.api.examples import example
    from linewise.api.exploration import explore
    from linewise.api.fitting import fit, load
    from linewise.api.grouped import fit_by
    from linewise.api.model import Model
    from linewise.api.tables import table, write_table
    from linewise.narrative.findings.finding import Finding
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'linewise' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(_HOMES[name]), name)
        return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
