"""The completed tables behind a fit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from linewise.estimators.fit import Fit
from linewise.passes.dataset import Dataset


def datasets_of(fit: Fit, purpose: str) -> Iterator[Dataset]:
    """The fitted rows of each completed table, or where nothing was imputed, of the only one.

    All have one design, so that a coefficient means the same in each.
    """
    dataset, completions = fit.data(purpose), fit.completions
    if completions is None:
        yield dataset
        return
    rows, every = dataset.sample(), np.arange(fit.row_count)
    dataset = replace(dataset, spec=replace(fit.spec, impute=None)).with_design(replace(fit.design, certain={}))
    for table in range(fit.spec.impute or 0):
        yield dataset.of_rows(replace(rows, chunk=completions.filled(rows.chunk, table)), every)
