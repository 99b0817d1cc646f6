"""What holds for each public call: unknown keywords are refused, BLAS has one thread, and a notebook shows progress."""

import inspect
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import wraps
from importlib import import_module
from typing import Any, TypeVar, cast, get_args

from linewise.core.errors import UnknownOption
from linewise.core.words import listed, nearest
from linewise.data import progress
from linewise.data.threads import single_threaded_blas

Function = TypeVar("Function", bound=Callable[..., Any])

_SECONDS_BETWEEN_UPDATES = 0.2


def public(function: Function) -> Function:
    """Make a function public: it runs as a :func:`public_call`, and refuses unknown keywords.

    Those of ``**options: Unpack[...]`` show in its signature. A function with ``**values: Any`` must check them itself.
    """
    signature = inspect.signature(function)
    parameters = [spelled for parameter in signature.parameters.values() for spelled in _spelled_out(parameter)]
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    known = [p.name for p in parameters if p.name != "self" and p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        if not takes_any:
            require_keywords(function.__name__, keywords, known)
        with public_call():
            return function(*arguments, **keywords)

    checked.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    return cast(Function, checked)


def _spelled_out(parameter: inspect.Parameter) -> list[inspect.Parameter]:
    """The parameter, or for ``**options: Unpack[Keywords]`` one for each of those keywords."""
    if parameter.kind is not parameter.VAR_KEYWORD or not (unpacked := get_args(parameter.annotation)):
        return [parameter]
    return [
        inspect.Parameter(name, parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in unpacked[0].__annotations__.items()
    ]


def require_keywords(function: str, given: Iterable[str], known: Sequence[str]) -> None:
    """Refuse a keyword that a function does not use, and name the nearest."""
    for name in given:
        if name not in known:
            near = nearest(name, known)
            hint = f"The nearest {'is' if len(near) == 1 else 'are'} {listed(near)}." if near else "It takes none."
            raise UnknownOption(f"There is no option {name!r} in {function}(). {hint}")


class _NotebookBar:
    """One bar in the cell's output, which each stage of the work fills anew. It is gone when the call ends."""

    def __init__(self) -> None:
        self._due = time.monotonic() + progress.DELAY_SECONDS
        self._stage = 0
        self._handle: Any = None

    def update(self, fraction: float) -> None:
        self._stage += fraction == 0
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _SECONDS_BETWEEN_UPDATES
        text = f"{progress.label(self._stage)}: {fraction:.0%}"
        shown = {"text/plain": text, "text/html": f'<progress value="{fraction:.3f}"></progress> {text}'}
        if self._handle is None:
            self._handle = import_module("IPython.display").display(shown, raw=True, display_id=True)
        else:
            self._handle.update(shown, raw=True)

    def close(self) -> None:
        if self._handle is not None:
            self._handle.update({"text/plain": "", "text/html": ""}, raw=True)


@contextmanager
def public_call() -> Iterator[None]:
    """Surrounds the work of a public function. Calls may nest."""
    with single_threaded_blas:
        if "ipykernel" not in sys.modules or progress.listener.get() is not None:
            yield
            return
        with closing(_NotebookBar()) as bar, progress.listening(bar.update):
            yield
