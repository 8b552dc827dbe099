"""Dataclass fields that check their values."""

import dataclasses
import math
import numbers
import types
import typing
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from trifactor.core.errors import InputError, require_known


def parameter(
    default: Any = dataclasses.MISSING,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
    **notes: Any,
) -> Any:
    """A dataclass field with limits. Further `notes`, such as a range to fit in, go to its metadata."""
    limits = {"at_least": at_least, "above": above, "at_most": at_most, "below": below}
    return dataclasses.field(default=default, metadata={"limits": limits, **notes})


def check_number(
    name: str,
    value: Any,
    *,
    whole: bool = False,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
) -> Any:
    """Return `value` as a plain int or float, or refuse it by name."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if (
        is_number
        and (isinstance(value, numbers.Integral) or math.isfinite(value))
        and (not whole or value == int(value))
        and (at_least is None or value >= at_least)
        and (above is None or value > above)
        and (at_most is None or value <= at_most)
        and (below is None or value < below)
    ):
        return int(value) if whole else float(value)
    limits = {"at least": at_least, "above": above, "at most": at_most, "below": below}
    wanted = " and ".join(f"{word} {limit:,}" for word, limit in limits.items() if limit is not None)
    kind = "a whole number" if whole else "a finite number"
    raise InputError(f"{name} is {value!r}; expected {kind}{', ' if wanted else ''}{wanted}.")


class Checked:
    """Base of parameter dataclasses: checks each field against its annotation and limits.

    Annotations must be real types, not strings (no `from __future__ import annotations`).
    Numbers become plain ints and floats, so that `1` and `1.0` run the same compiled code, and lists
    and arrays become tuples. A subclass checks relations between fields after `super().__post_init__()`.
    """

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):  # type: ignore[arg-type]
            value = _checked(
                f"{type(self).__name__}: {field.name}",
                getattr(self, field.name),
                field.type,
                field.metadata.get("limits", {}),
            )
            object.__setattr__(self, field.name, value)


def _checked(name: str, value: Any, annotation: Any, limits: Mapping[str, Any]) -> Any:
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    options = typing.get_args(annotation) if is_union else (annotation,)
    origins = {typing.get_origin(option) or option: option for option in options}
    if value is None and types.NoneType in origins:
        return None
    if tuple in origins and isinstance(value, list | tuple | range | np.ndarray):
        entry, *rest = typing.get_args(origins[tuple]) or (Any,)
        entry = entry if rest == [...] else Any
        return tuple(_checked(f"{name}[{index}]", each, entry, limits) for index, each in enumerate(value))
    if Literal in origins:
        require_known(name, value, typing.get_args(origins[Literal]))
    elif str in origins and isinstance(value, str):
        return value
    elif int in origins or float in origins:
        return check_number(name, value, whole=float not in origins, **limits)
    elif bool in origins and not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} is {value!r}; expected True or False.")
    elif tuple in origins and set(origins) <= {tuple, types.NoneType}:
        raise InputError(f"{name} is {value!r}; expected a list.")
    return value


def parameters_of(instance: Any) -> dict[str, Any]:
    """The parameters of a task or model: a dataclass's fields, or else its public plain attributes."""
    if dataclasses.is_dataclass(instance):
        return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}
    plain = numbers.Real | str | tuple | list | np.ndarray
    attributes = getattr(instance, "__dict__", {})
    return {name: value for name, value in attributes.items() if name[0] != "_" and isinstance(value, plain)}


def check_parameter_names(kind: Any, names: typing.Iterable[str]) -> None:
    """Refuse names that are not parameters of the dataclass `kind`."""
    for name in names:
        require_known(f"{kind.__name__} parameter", name, [field.name for field in dataclasses.fields(kind)])
