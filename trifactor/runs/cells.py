"""The cells of a study: each is one run, reduced to a few rows of one tidy table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium
import pandas as pd

from trifactor.core.record import Record
from trifactor.core.run import Run
from trifactor.runs.parallel import run_jobs
from trifactor.runs.simulation import simulate

Measure = Callable[[Run], Mapping[str, Any] | pd.DataFrame]


@dataclass(frozen=True)
class Cell:
    """One run. Its `labels` and its seed become columns of the table."""

    labels: Mapping[str, Any]
    model: Any
    task: gymnasium.Env
    seed: int
    trials: int | None = None
    steps: int | None = None
    record: Record | None = None


def _run(measure: Measure, cell: Cell) -> pd.DataFrame:
    run = simulate(
        cell.model, cell.task, trials=cell.trials, steps=cell.steps, seed=cell.seed, record=cell.record
    )
    measured = measure(run)
    rows = measured if isinstance(measured, pd.DataFrame) else pd.DataFrame([measured])
    return pd.concat(
        [pd.DataFrame([{**cell.labels, "seed": cell.seed}] * len(rows)), rows.reset_index(drop=True)], axis=1
    )


def run_cells(
    cells: Sequence[Cell],
    measure: Measure,
    *,
    workers: int | None = None,
    client: Any = None,
    label: str | None = None,
) -> pd.DataFrame:
    return pd.concat(
        run_jobs(partial(_run, measure), cells, workers=workers, client=client, label=label),
        ignore_index=True,
    )
