"""``linewise effects``."""

from typing import Any

import linewise as lw
from linewise.cli.options import File, Formula, Json, with_options
from linewise.cli.printing import print_tables
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(file: File, formula: Formula, options: dict[str, Any], as_json: Json = False) -> None:
    """Put the coefficients on a common scale.

    \b
    Examples:
      linewise effects examples/diabetes.csv "progression ~ bmi + bp"
    """
    model = lw.fit(formula, file, **options)
    tables = {"standardized": ("Per standard deviation of each column", model.standardized())}
    if model.stats.deviance is not None:
        tables["ratios"] = ("Odds ratios or rate ratios", model.ratios())
    elif model.stats.r_squared is not None:
        tables["partial_correlations"] = ("Partial correlations", model.partial_correlations())
    print_tables(model, tables, as_json)
