"""Compiles generated source with numba, and keeps the result on disk."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
import platformdirs
from numpy.typing import NDArray

from . import runtime
from .primitives import OPTIONS, call_with_arrays

# Numba notices changes to a cached function's own file only, so the name of that file covers the engine too.
ENGINE_DIGEST = hashlib.sha256(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
).hexdigest()
ENTRY = """

def enter(addresses):
    call_with_arrays(run_period, addresses, "{types}")
"""
Binder = Callable[[list[NDArray[Any]]], Callable[[], None]]


def cache_directory() -> Path:
    return (
        Path(os.environ.get("TRIFACTOR_CACHE") or platformdirs.user_cache_dir("trifactor")).expanduser()
        / "engine"
    )


def load(source: str, dtypes: list[np.dtype[Any]]) -> Binder:
    """Compile `run_period`. The result takes its arrays and returns a function that runs it on them."""
    code = re.sub(r" *#.*", "", source)  # comments quote numbers that are data to the code
    if numba.config.BOUNDSCHECK or numba.config.DISABLE_JIT:
        run_period = _checked(code)
        return lambda arrays: partial(run_period, *arrays)
    enter = _compiled(
        code
        + ENTRY.format(
            types=" ".join(str(numba.from_dtype(dtype)) for dtype in dtypes).replace("bool", "uint8")
        )
    )

    def bind(arrays: list[NDArray[Any]]) -> Callable[[], None]:
        run = partial(enter, np.array([array.ctypes.data for array in arrays], dtype=np.int64))
        run.arrays = arrays  # type: ignore[attr-defined]  # keeps the memory alive
        return run

    return bind


@cache
def _checked(code: str) -> Any:
    """With NUMBA_BOUNDSCHECK=1 the code gets whole arrays, which know their length, and is not kept on disk."""
    names = vars(runtime) | {"kernel": numba.njit(**OPTIONS)}
    exec(code, names)
    return names["run_period"]


@cache
def _compiled(code: str) -> Any:
    module = ModuleType("trifactor_" + hashlib.sha256((ENGINE_DIGEST + code).encode()).hexdigest()[:32])
    names = {name: value for name, value in vars(runtime).items() if not name.startswith("_")}
    kernel = numba.njit(no_cpython_wrapper=True, **OPTIONS)
    vars(module).update(names, kernel=kernel, call_with_arrays=call_with_arrays)
    sys.modules[module.__name__] = module
    path = cache_directory() / f"{module.__name__}.py"
    on_disk = _publish(path, code)
    exec(compile(code, str(path), "exec"), vars(module))
    signature = numba.void(numba.int64[::1])
    if on_disk:
        # An unwritable or damaged cache costs time, and nothing else.
        with contextlib.suppress(OSError, RuntimeError, EOFError):
            return numba.njit(signature, cache=True, nogil=True, **OPTIONS)(module.enter)
    return numba.njit(signature, nogil=True, **OPTIONS)(module.enter)


def _publish(path: Path, code: str) -> bool:
    """Write the file unless it exists, in a way that is safe when other processes do the same."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent, suffix=".tmp", delete=False) as file:
                file.write(code)
            os.utime(
                file.name, (1e9, 1e9)
            )  # numba compares this time, which must not depend on who wrote last
            os.chmod(file.name, 0o644)
            os.replace(file.name, path)
    except OSError:
        return False
    return True
