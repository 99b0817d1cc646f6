"""Correct digits on NIST's regression sets. The argument is a folder with each NAME.csv, and certified.json."""

import json
import sys
from pathlib import Path

import numpy as np

import linewise as lw


def digits(found, certified):
    """The worst log relative error; absolute where the certified value is zero. NIST gives 15 digits."""
    certified = np.array(certified, dtype=float)
    errors = np.abs(found.to_numpy() - certified) / np.where(certified == 0, 1, np.abs(certified))
    return -np.log10(max(errors.max(), 1e-15))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    print("| Set | Coefficients | Standard errors |\n|---|--:|--:|")
    for name, case in json.loads((folder / "certified.json").read_text()).items():
        if "estimates" in case:
            table = lw.fit(case["formula"], folder / f"{name}.csv").coefficients
            print(
                f"| {name} | {digits(table['estimate'], case['estimates']):.1f} | "
                f"{digits(table['std_error'], case['std_errors']):.1f} |"
            )
