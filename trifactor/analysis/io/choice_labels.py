"""Numbers the actions and states of a user's table from 0, and catches labels that are mistakes."""

import difflib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trifactor.analysis.io.tables import UserTable, listing, name_key

NO_RESPONSE = frozenset(
    {"miss", "missed", "missing", "none", "noresponse", "nochoice", "omission", "omitted", "timeout", "abort"}
    | {"aborted", "violation", "ignore", "ignored", ""}
)
MISSING_CODES = (99, 999, 9999)
RARE = 0.2  # a misspelling is at most this common, beside the word that it resembles


def same_label(label: Any) -> Any:
    """A key under which 1, 1.0 and "1", or "Left" and "left", are equal."""
    try:
        return float(label)
    except ValueError:
        return str(label).strip().casefold()


def no_response(table: UserTable, column: str, declared: Sequence[Any] | None) -> np.ndarray:
    """Mark the rows whose choice is empty, or a word or a number that usually stands for no choice."""
    labels = table.labels(column, allow_missing=True)
    keys = [same_label(label) for label in labels.categories]
    numbers = {key for key in keys if isinstance(key, float)}
    signed = -1 in numbers and 1 in numbers and not numbers & {0, 2}  # left and right as -1 and 1

    def is_missing(key: Any) -> bool:
        if key in map(same_label, declared or ()):
            return False
        if isinstance(key, str):
            return name_key(key) in NO_RESPONSE and key not in ("+", "<", ">")
        return (key < 0 and not (signed and key == -1)) or (key in MISSING_CODES and key - 1 not in numbers)

    return np.array([*map(is_missing, keys), True])[labels.codes]


def number_labels(
    table: UserTable, columns: Sequence[str], declared: Sequence[Any] | None, option: str
) -> tuple[list[np.ndarray], tuple[Any, ...]]:
    """Return each column as indices, and the labels in order: those `declared`, or else all found, sorted."""
    found = [table.labels(column) for column in columns]
    if declared is None:
        spellings = {same_label(label): label for each in found for label in each.categories.tolist()}
        declared = [spellings[key] for key in sorted(spellings, key=lambda key: (isinstance(key, str), key))]
        for column, labels in zip(columns, found, strict=True):
            _refuse_misspelling(table, column, labels, option)
    places = {same_label(label): index for index, label in enumerate(declared)}
    indices = []
    for column, labels in zip(columns, found, strict=True):
        indices.append(
            np.array([places.get(same_label(each), -1) for each in labels.categories])[labels.codes]
        )
        table.refuse(column, indices[-1] < 0, f"the {option} are {listing(declared)}.")
    return indices, tuple(declared)


def _refuse_misspelling(table: UserTable, column: str, labels: pd.Categorical, option: str) -> None:
    counts = labels.value_counts()
    # Digits are left out, so that "arm3" is no misspelling of "arm1".
    letters = {label: re.sub(r"\d", "", str(label).casefold()) for label in counts.index}
    words = [label for label in counts.index if isinstance(same_label(label), str)]
    for label in words:
        common = counts.index[counts * RARE >= counts[label]]
        others = {letters[each] for each in common}
        initials = {each[:1] for each in others}
        is_stray = len(common) > 1 and not set(common) & set(words)  # a word among numbers
        resembles = letters[label] in initials or difflib.get_close_matches(
            letters[label], others, cutoff=0.72
        )
        if is_stray or (resembles and letters[label] not in others):
            problem = (
                f"the other rows use {listing(counts.index.drop(label))}. If it is meant, list the {option}."
            )
            table.refuse(column, np.asarray(labels == label), problem)
