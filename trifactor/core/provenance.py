"""Says which code and which parameters produced a result."""

import dataclasses
import hashlib
import importlib.metadata
import platform
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from trifactor.core.parameters import parameters_of

LIBRARIES = ("trifactor", "brian2", "gymnasium", "numba", "numpy", "pandas", "scipy")


def source_digest() -> str:
    """A digest of the package's source files as they are on disk now."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:20]


SOURCE_DIGEST = source_digest()


@cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "source_digest": SOURCE_DIGEST}
    for library in LIBRARIES:
        try:
            found[library] = importlib.metadata.version(library)
        except importlib.metadata.PackageNotFoundError:  # run from a checkout
            found[library] = "not installed"
    return found


def describe(instance: Any) -> dict[str, Any]:
    """A task's or model's class and parameters, in plain values that JSON can hold."""
    return {"name": type(instance).__name__, "parameters": plain(parameters_of(instance))}


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(name): plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if dataclasses.is_dataclass(value):
        return describe(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    return getattr(value, "__qualname__", None) or repr(value)
