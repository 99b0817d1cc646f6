"""What keeps a run of the command short. benchmarks/cases/targets.py times the whole process."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import NoReturn


def prepare_process() -> None:
    """Settings for a process that runs only the command, made before any library loads."""
    # BLAS would start threads that the command never uses, and they spin while it loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make several hundred thousand objects and no garbage.
    gc.set_threshold(1_000_000)


def end_process(code: int) -> NoReturn:
    """Run the exit handlers, which remove temporary files, and leave without taking the libraries apart.

    Unloading them one object at a time would add a thirtieth to a small fit.
    """
    atexit._run_exitfuncs()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
    os._exit(code)


def spare_numpys_tools() -> None:
    """Have NumPy's Fortran wrapper and test tools load only if they are used.

    SciPy fetches every name of NumPy as it loads, and running these two would take a twelfth of a small fit.
    """
    numpy = import_module("numpy")
    for name in ("f2py", "testing"):
        if f"numpy.{name}" not in sys.modules and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)
