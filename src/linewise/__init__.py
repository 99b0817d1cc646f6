"""From a data file to a linear regression that is fitted, checked, explained and ready to publish."""

from typing import TYPE_CHECKING

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError, FormulaError, LimitsWarning, LinewiseError, OptionError, ReadingWarning
from linewise.core.lazy_imports import lazy_imports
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
    "agreement",
    "calibrate",
    "compare",
    "example",
    "explore",
    "fit",
    "fit_by",
    "load",
    "select",
    "table",
    "write_table",
]
__version__ = VERSION

# Loaded on first use, so that importing the package and `linewise --help` need no NumPy.
if TYPE_CHECKING:
    from linewise.api.comparison import compare
    from linewise.api.examples import example
    from linewise.api.exploration import explore
    from linewise.api.fitting import fit, load
    from linewise.api.grouped import fit_by
    from linewise.api.laboratory.agreement import agreement
    from linewise.api.laboratory.calibration import calibrate
    from linewise.api.model import Model
    from linewise.api.selection import select
    from linewise.api.tables import table, write_table
    from linewise.narrative.findings.finding import Finding
else:
    __getattr__ = lazy_imports(__name__)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
