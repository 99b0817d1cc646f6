"""The example data that comes with the package."""

from pathlib import Path

from linewise.api.keywords import strict
from linewise.core.options import choice


@strict
def example(name: str = "diabetes") -> Path:
    """The path of an example file. ``diabetes`` has 442 patients (Efron, Hastie, Johnstone and Tibshirani 2004).

    >>> lw.example("diabetes").name
    'diabetes.csv'
    """
    return Path(__file__).with_name(f"{choice('The example', name, ['diabetes'])}.csv")
