import numpy as np
import pandas as pd
import pytest

from trifactor import simulate
from trifactor.models import NNRL, ParticleFilter, TableTD
from trifactor.tasks import (
    ObservationSequence,
    TargetSearch,
    VolatileCategorical,
    VolatileGaussian,
    VolatileTransitions,
)

SEARCH = TargetSearch(fixation_trials=50, fixed_target_trials=50, switch_after=5)
PREDICTION = [
    VolatileGaussian(hazard=0.1),
    VolatileCategorical(hazard=0.1),
    VolatileTransitions(hazard=0.1),
    ObservationSequence(list("abcab") * 60),
]


@pytest.mark.parametrize(
    ("model", "task", "length"),
    [
        (TableTD(after_error="soften"), SEARCH, {"trials": 300}),
        (TableTD(), SEARCH, {"steps": 1001}),
        (NNRL(), SEARCH, {"trials": 300}),
        *((ParticleFilter.for_task(task), task, {"steps": 300}) for task in PREDICTION),
    ],
)
def test_both_loops_give_the_same_run(model, task, length):
    compiled, python = (
        simulate(model, task, seed=3, engine=each, **length) for each in ("compiled", "python")
    )
    pd.testing.assert_frame_equal(compiled.steps, python.steps, rtol=1e-12)
    pd.testing.assert_frame_equal(compiled.trials, python.trials)


def test_a_run_that_outgrows_its_columns_is_the_same(monkeypatch):
    expected = simulate(TableTD(), SEARCH, trials=5000).steps
    monkeypatch.setattr(TargetSearch, "expected_steps", lambda self, trials: 10)
    pd.testing.assert_frame_equal(simulate(TableTD(), SEARCH, trials=5000).steps, expected)


def test_the_seed_fixes_the_sequence_whatever_the_model():
    task = VolatileGaussian()
    first, second, other = (
        simulate(
            ParticleFilter.for_task(task, particles=particles), task, steps=100, seed=seed
        ).steps.next_observation
        for particles, seed in [(1, 1), (50, 1), (50, 2)]
    )
    assert np.array_equal(first, second)
    assert not np.array_equal(first, other)
