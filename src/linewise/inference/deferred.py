"""The errors and estimates of other kinds of fit, which are loaded on first use so that a plain fit starts quickly."""

# mypy: implicit-reexport
# ruff: noqa: F401

from typing import TYPE_CHECKING

from linewise.core.lazy_imports import lazy_imports

if TYPE_CHECKING:
    from linewise.inference.mixed.leverage import row_leverage
else:
    __getattr__ = lazy_imports(__name__)
