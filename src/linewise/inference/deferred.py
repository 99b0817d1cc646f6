"""The errors and estimates of other kinds of fit, which are loaded on first use so that a plain fit starts quickly."""

# mypy: implicit-reexport
# ruff: noqa: F401

from typing import TYPE_CHECKING

from linewise.core.lazy_imports import lazy_imports

if TYPE_CHECKING:
    from linewise.inference.bends import BentEstimates, with_place_errors
    from linewise.inference.covariance.dispatch import sandwich_or_own
    from linewise.inference.instruments.first_stage import first_stage
    from linewise.inference.mixed.estimates import MixedEstimates
    from linewise.inference.mixed.leverage import row_leverage
    from linewise.inference.mixed.prediction import mixed_band
    from linewise.inference.pooling import pooled
    from linewise.inference.rubin import PooledEstimates
else:
    __getattr__ = lazy_imports(__name__)
