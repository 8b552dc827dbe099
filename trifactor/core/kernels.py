"""Compiles the functions that algorithmic models and built-in tasks are written in."""

import contextlib
import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import register_jitable

from trifactor.core.provenance import SOURCE_DIGEST, source_digest

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Mark a function as callable both from Python and from compiled code.

    A kernel cannot allocate arrays: its state holds any scratch space. That spares it the reference
    counting that would otherwise cost more than the arithmetic.
    """
    # Python calls the function itself, so compiling wrappers for that would only make users wait.
    unwrapped = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return register_jitable(_nrt=False, error_model="numpy", forceinline=True, **unwrapped)(function)


def memory(**values: float) -> Any:
    """Scalars that a kernel can change, as `state.memory.name`. Each keeps the type of its first value."""
    fields = np.dtype([(name, type(value)) for name, value in values.items()], align=True)
    return np.rec.array([tuple(values.values())], dtype=fields)[0]


def compile_cached(function: Callable[..., Any], *kernels: Callable[..., Any]) -> Any:
    """Compile `function`, a closure over `kernels`, and keep the machine code on disk.

    Numba notices edits only to the file of the function that it caches, not to what that calls. So the
    cache is named by a digest of all the package's sources, and is used only for the package's own
    kernels, and only while the files still are what this process imported.
    """
    names = [f"{each.__module__}.{each.__qualname__}" for each in (function, *kernels)]
    key = hashlib.sha256(" ".join([SOURCE_DIGEST, *names]).encode()).hexdigest()[:20]
    # A name of its own also keeps workers that compile different models out of each other's cache index.
    function.__qualname__ = f"{function.__name__}_{key}"
    compiled = numba.njit(error_model="numpy", nogil=True)(function)
    package = Path(__file__).parents[1]
    ours = all(Path(inspect.getfile(each)).is_relative_to(package) for each in (function, *kernels))
    if ours and source_digest() == SOURCE_DIGEST:
        with contextlib.suppress(RuntimeError):  # no folder can be written: compile in every process
            compiled.enable_caching()
    return compiled


@cache
def compiled_kernel(function: Callable[..., Any], *callees: Callable[..., Any]) -> Any:
    """One kernel compiled by itself, to be called from Python with its arguments in a tuple.

    If it is a closure over other kernels, list those as `callees`. A loop runs faster as such a kernel
    than through `compile_cached`, which counts references to arrays in every pass.
    """

    def call(arguments: tuple[Any, ...]) -> Any:
        return function(*arguments)

    return compile_cached(call, function, *callees)


@kernel
def draw(weights: np.ndarray, total: float, generator: np.random.Generator) -> int:
    """An index, with probability weights[index] / total."""
    remaining = generator.random() * total
    chosen = 0
    for index in range(len(weights)):
        if weights[index] > 0:
            chosen = index
            remaining -= weights[index]
            if remaining < 0:
                break
    return chosen
