"""Compiles generated source with numba, and keeps the result on disk."""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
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
from .primitives import FLUSH_TO_ZERO, OPTIONS, pointer, swap_float_mode

# Numba notices changes to a cached function's own file only, so the name of that file covers the engine too.
ENGINE_DIGEST = hashlib.sha256(
    b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))
).hexdigest()
Binder = Callable[[list[NDArray[Any]]], Callable[[], None]]


def cache_directory() -> Path:
    return (
        Path(os.environ.get("TRIFACTOR_CACHE") or platformdirs.user_cache_dir("trifactor")).expanduser()
        / "engine"
    )


def load(source: str, dtypes: list[np.dtype[Any]]) -> Binder:
    """Compile `run_period`. The result takes its arrays and returns a function that runs it on them."""
    code = re.sub(r" *#.*", "", source)  # comments quote numbers that are data to the code
    if numba.config.BOUNDSCHECK or numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        run_period = _checked(code)
        return lambda arrays: partial(run_period, *arrays)
    enter = _compiled(_taking_addresses(code, dtypes))

    def bind(arrays: list[NDArray[Any]]) -> Callable[[], None]:
        run = partial(enter, np.array([array.ctypes.data for array in arrays], dtype=np.int64))
        run.arrays = arrays  # type: ignore[attr-defined]  # keeps the memory alive
        return run

    return bind


def _taking_addresses(code: str, dtypes: list[np.dtype[Any]]) -> str:
    """Make `run_period` take one table of addresses. Passing hundreds of arrays is slow."""
    functions, _, driver = code.rpartition("@kernel\ndef run_period(")
    parameters, _, body = driver.partition("):\n")
    lines = [
        f"{name} = pointer(addresses[{number}], np.{'uint8' if dtype.kind == 'b' else dtype.name})"
        for number, (name, dtype) in enumerate(zip(re.findall(r"\w+", parameters), dtypes, strict=True))
    ]
    lines.append(f"float_mode = swap_float_mode(-1, {FLUSH_TO_ZERO})")
    opening = "".join(f"    {line}\n" for line in lines)
    return f"{functions}def run_period(addresses):\n{opening}{body}    swap_float_mode(0, float_mode)\n"


@cache
def _checked(code: str) -> Any:
    """With NUMBA_BOUNDSCHECK=1 the code gets whole arrays, which know their length. It is not saved."""
    names = vars(runtime) | {"kernel": numba.njit(**OPTIONS)}
    exec(code, names)
    return names["run_period"]


@cache
def _compiled(code: str) -> Any:
    module = ModuleType("trifactor_" + hashlib.sha256((ENGINE_DIGEST + code).encode()).hexdigest()[:32])
    names = {name: value for name, value in vars(runtime).items() if not name.startswith("_")}
    kernel = numba.njit(**(OPTIONS | {"no_cpython_wrapper": True}))
    vars(module).update(names, kernel=kernel, np=np, pointer=pointer, swap_float_mode=swap_float_mode)
    sys.modules[module.__name__] = module
    path = cache_directory() / f"{module.__name__}.py"
    on_disk = _publish(path, code)
    exec(compile(code, str(path), "exec"), vars(module))
    signature = numba.void(numba.int64[::1])
    if on_disk:
        # An unwritable or damaged cache costs time, and nothing else.
        with contextlib.suppress(OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            return numba.njit(signature, cache=True, nogil=True, **OPTIONS)(module.run_period)
    return numba.njit(signature, nogil=True, **OPTIONS)(module.run_period)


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
