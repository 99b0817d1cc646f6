"""A fit as the Python and the command that give it."""

from collections.abc import Mapping
from typing import Any

from linewise.core.advice import Change, python_literal, shell_formula, shell_words
from linewise.core.escaping import command_line
from linewise.core.spec import FitSpec


def python_fit(spec: FitSpec, data: str) -> str:
    """The lines that make ``model``. ``data`` is Python too: a quoted path, or a variable's name."""
    arguments = filter(None, (python_literal(spec.formula), data, str(Change("", spec.result_options()))))
    return f"import linewise as lw\nmodel = lw.fit({', '.join(arguments)})"


def shell_command(command: str, file: str, spec: FitSpec, extra: Mapping[str, Any]) -> str:
    """A command line with the fit's options, and the command's own ``extra`` ones."""
    file = f"./{file}" if file.startswith("-") and file != "-" else file
    formula = f" {spec.formula}" if spec.formula.startswith("-") else spec.formula
    return command_line(
        ["linewise", command, file, shell_formula(formula), *shell_words({**spec.result_options(), **extra})]
    )
