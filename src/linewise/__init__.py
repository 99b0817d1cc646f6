"""From a data file to a linear regression that is fitted, checked, explained and ready to publish."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from linewise.core.errors import LinewiseError
from linewise.core.version import VERSION

if TYPE_CHECKING:
    from linewise.model.comparison import compare
    from linewise.model.examples import example
    from linewise.model.exploration import explore
    from linewise.model.grouped import fit_by
    from linewise.model.model import Model, fit, load

# Loaded on first use, so that importing the package and `linewise --help` need no NumPy.
_HOMES = {
    "Model": "linewise.model.model",
    "compare": "linewise.model.comparison",
    "example": "linewise.model.examples",
    "explore": "linewise.model.exploration",
    "fit": "linewise.model.model",
    "fit_by": "linewise.model.grouped",
    "load": "linewise.model.model",
}

__all__ = ["LinewiseError", "Model", "compare", "example", "explore", "fit", "fit_by", "load"]
__version__ = VERSION


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'linewise' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
