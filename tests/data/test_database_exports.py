"""What database clients write gives the fit of the clean table."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import close

import linewise as lw

TIMES = pd.date_range("2024-01-13 08:30:15", periods=12, freq="29h")
TABLE = pd.DataFrame({"id": range(12), "g": [*"abab", None, *"bababab"], "y": np.arange(12.0) ** 2 % 7})


def estimates(formula, text, folder):
    (path := folder / "export.txt").write_text(text)
    return lw.fit(formula, path).coefficients["estimate"]


@pytest.mark.parametrize("null", ["(null)", "[NULL]", "<null>", "\\\\N"])
def test_a_clients_null_is_no_category(null, tmp_path):
    close(estimates("y ~ g", TABLE.to_csv(index=False, na_rep=null), tmp_path), smf.ols("y ~ g", TABLE).fit().params)


def test_rules_around_the_rows_are_no_data(tmp_path):
    header, *rows = TABLE.to_csv(index=False).replace("y", "yield").splitlines()
    sqlcmd = [header, "--,-,-----", *rows, "", "(12 rows affected)"]
    rule, (names, *cells) = "+----+---+-----+", [f"| {line.replace(',', ' | ')} |" for line in (header, *rows)]
    for lines in (sqlcmd, [rule, names, rule, *cells, rule, "12 rows in set (0.01 sec)"]):
        close(estimates("yield ~ id", "\n".join(lines) + "\n", tmp_path), smf.ols("y ~ id", TABLE).fit().params)


@pytest.mark.parametrize("spelling", ["%d-%b-%y %I.%M.%S.000000000 %p", "%Y-%m-%d-%H.%M.%S.000000"])
def test_a_clock_may_be_written_with_dots(spelling, tmp_path):
    days = TABLE.assign(t=(TIMES - pd.Timestamp(0)) / pd.Timedelta(days=1))
    text = TABLE.assign(t=TIMES.strftime(spelling)).to_csv(index=False)
    close(estimates("y ~ t", text, tmp_path), smf.ols("y ~ t", days).fit().params, rtol=1e-6)
