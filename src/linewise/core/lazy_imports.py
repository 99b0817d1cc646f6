"""Imports that happen on first use, and that type checkers and editors see as ordinary ones."""

import ast
import inspect
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any


def lazy_imports(module_name: str) -> Callable[[str], Any]:
    """A module's ``__getattr__`` (PEP 562), which carries out its imports under ``if TYPE_CHECKING:`` on demand.

    They are read from its source, so that each name is written once, as in Scientific Python's SPEC 1.
    """
    module = sys.modules[module_name]

    @cache
    def homes() -> dict[str, str]:
        (block,) = (node for node in ast.parse(inspect.getsource(module)).body if isinstance(node, ast.If))
        imports = (node for node in block.body if isinstance(node, ast.ImportFrom))
        return {alias.name: str(node.module) for node in imports for alias in node.names}

    def imported(name: str) -> Any:
        # Reading the source asks the module for such names as __wrapped__.
        if name.startswith("__") or name not in homes():
            raise AttributeError(f"module {module_name!r} has no attribute {name!r}")
        value = getattr(import_module(homes()[name]), name)
        setattr(module, name, value)
        return value

    return imported
