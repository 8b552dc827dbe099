"""A digest of everything that determines a result, so that one is reused only if nothing differs."""

import functools
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import joblib

from trifactor.core.provenance import versions
from trifactor.core.run import Run


def identity(*inputs: Any) -> str:
    """Of the values, of the users' own code among them, of this package's code and of the libraries."""
    return joblib.hash([versions(), *map(_essence, inputs)], hash_name="sha1")


def _essence(value: Any) -> Any:
    if isinstance(value, Run):
        return value.state
    if isinstance(value, functools.partial):
        return _essence([value.func, value.args, value.keywords])
    if isinstance(value, list | tuple):
        return [_essence(each) for each in value]
    if isinstance(value, Mapping):
        return {str(name): _essence(each) for name, each in value.items()}
    if inspect.ismethod(value):
        return _essence([value.__self__, value.__func__])
    if inspect.isfunction(value):
        enclosed = [cell.cell_contents for cell in value.__closure__ or () if cell.cell_contents is not value]
        code = value.__code__
        return [
            value.__qualname__,
            code.co_firstlineno,
            _source(value),
            _essence([value.__defaults__, enclosed]),
        ]
    if inspect.isclass(value) or inspect.ismodule(value):
        return [value.__name__, *map(_source, getattr(value, "__mro__", [value]))]
    if isinstance(value, gymnasium.Space):
        return repr(value)
    if hasattr(value, "__dict__") and not type(value).__module__.startswith(("numpy", "pandas", "brian2")):
        # Private attributes and cached properties hold a session's passing state, not parameters.
        cached = functools.cached_property
        fields = {
            name: each
            for name, each in vars(value).items()
            if name[0] != "_" and not isinstance(getattr(type(value), name, None), cached)
        }
        return _essence([type(value), fields])
    return value


def _source(code: Any) -> Any:
    """The text of the file that defines a user's function or class."""
    if getattr(code, "__module__", "").partition(".")[0] in ("trifactor", "gymnasium", "builtins", "typing"):
        return None
    try:
        return Path(inspect.getfile(code)).read_bytes()
    except (OSError, TypeError):  # typed at a prompt: its compiled form is all there is
        functions = [code] if inspect.isfunction(code) else filter(inspect.isfunction, vars(code).values())
        return [
            (each.__code__.co_code, each.__code__.co_names, repr(each.__code__.co_consts))
            for each in functions
        ]
