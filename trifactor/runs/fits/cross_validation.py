"""Scores models on choices to which they were not fitted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

from trifactor.core.choices import Choices
from trifactor.core.errors import InputError
from trifactor.core.parameters import check_number
from trifactor.runs.fits.fitting import STARTS, prepare, score
from trifactor.runs.fits.likelihood import Likelihood
from trifactor.runs.fits.optimising import Problem, optimise
from trifactor.runs.fits.search import Bounds, searches_for
from trifactor.runs.loops.recorded import in_task


def _folds(choices: Choices, folds: int) -> tuple[np.ndarray, str]:
    """Each row's fold, in unbroken stretches of the largest unit of which there are enough."""
    table = choices.table
    scored = table["scored"].to_numpy()
    units = {
        "participants": table.groupby("participant", sort=False).ngroup().to_numpy(),
        "sessions": table.groupby(["participant", "session"], sort=False).ngroup().to_numpy(),
        "choices": np.arange(len(table)),
    }
    for name, unit in units.items():
        distinct, rank = np.unique(unit[scored], return_inverse=True)
        if len(distinct) >= folds:
            fold = np.full(len(table), -1)
            fold[scored] = rank * folds // len(distinct)
            return fold, name
    raise InputError(
        f"folds is {folds}, but participant {choices.participants[0]} has {scored.sum()} choices."
    )


def cross_validate(
    models: Any,
    choices: Choices,
    *,
    folds: int = 3,
    per_participant: bool = False,
    fixed: Mapping[str, Any] | None = None,
    bounds: Bounds | None = None,
    task: gymnasium.Env | None = None,
    starts: int = STARTS,
    seed: int = 0,
    workers: int | None = None,
    client: Any = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Fit all but one fold and score that one, for each fold and each model.

    A fold is a run of participants. With fewer participants than folds, or `per_participant`, it is a run
    of sessions; with too few of those, a stretch of choices, which still teach while they are held out.

    models         one, or a dictionary of them by name
    fixed, bounds  as in `fit`; each applies to the models that have that parameter

    Returns a row per model, fold and held-out session: model, fold, held_out (the unit), participant,
    session, choices, log_likelihood, chance, and the fold's training_log_likelihood and parameters.
    """
    folds = check_number("folds", folds, whole=True, at_least=2, at_most=10_000)
    choices = in_task(choices, task)
    splits: list[tuple[Any, ...]] = []  # fold, unit, and the likelihoods for training and for testing
    for group in [choices.select([each]) for each in choices.participants] if per_participant else [choices]:
        fold_of, unit = _folds(group, folds)
        for fold in range(folds):
            masks = (fold_of >= 0) & (fold_of != fold), fold_of == fold
            parts = (replace(group, table=group.table.assign(scored=mask)) for mask in masks)
            splits.append((fold, unit, *(Likelihood(part, seed) for part in parts)))
    searches = {
        name: prepare(each, choices, seed)[0] for name, each in searches_for(models, fixed, bounds).items()
    }
    cases: list[tuple[Any, ...]] = [
        (name, search, *split) for name, search in searches.items() for split in splits
    ]
    problems = [Problem(search, training) for _, search, _, _, training, _ in cases]
    results = optimise(problems, starts, seed, workers, client, progress)

    tables = []
    for (name, search, fold, unit, _, test), (best, _) in zip(cases, results, strict=True):
        table = score(search.model_at(best.point), test)
        labels = pd.DataFrame({"model": name, "fold": fold, "held_out": unit}, index=table.index)
        fitted = {"training_log_likelihood": best.log_likelihood, **search.values(best.point)}
        tables.append(pd.concat([labels, table, pd.DataFrame(fitted, index=table.index)], axis=1))
    return pd.concat(tables, ignore_index=True)
