"""The example data that comes with the package."""

from pathlib import Path
from typing import Literal, get_args

from linewise.api.public_call import public
from linewise.core.options import choice

ExampleName = Literal["diabetes", "trial", "growth", "firms", "methods", "standards", "exercise"]


@public
def example(name: ExampleName = "diabetes") -> Path:
    """The path of an example file.

    ``diabetes`` has 442 patients (Efron, Hastie, Johnstone and Tibshirani 2004). The others are simulated: a ``trial``
    with gaps, animals' ``growth``, a panel of ``firms``, two ``methods``, an assay's ``standards``, and an
    ``exercise`` test that bends.

    >>> lw.example("diabetes").name
    'diabetes.csv'
    """
    return Path(__file__).with_name("example_data") / f"{choice('The example', name, get_args(ExampleName))}.csv"
