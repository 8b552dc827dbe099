from dataclasses import replace

import numpy as np
import pytest

import trifactor
from trifactor import InputError
from trifactor.models import RatePredictor, SpikingPredictor, VariationalSMiLe
from trifactor.tasks import ObservationSequence, TargetSearch, VolatileCategorical, VolatileGaussian


def test_the_rate_circuit_computes_variational_smile():
    task = VolatileCategorical(concentration=0.2, hazard=0.05)
    circuit = RatePredictor(change_odds=0.1, prior_count=1.0, release_threshold=0)
    exact = VariationalSMiLe.for_task(task, change_odds=0.1)
    got, expected = (trifactor.simulate(model, task, steps=200, seed=1).steps for model in (circuit, exact))
    for column in ("estimate_0", "estimate_3", "change_probability", "learning_rate", "log_surprise"):
        np.testing.assert_allclose(got[column], expected[column], atol=0.01, err_msg=column)


def test_surprise_beats_the_best_constant_rate_and_spikes_carry_the_estimate():
    task = VolatileGaussian(noise=0.5)
    circuit = SpikingPredictor.for_task(task)
    constant = replace(circuit, tonic_noradrenaline=0.246, prior_count=0.14)
    boosted, control = (
        trifactor.simulate(model, task, steps=1500, seed=1).steps for model in (circuit, constant)
    )
    assert boosted["squared_error"].mean() < 0.8 * control["squared_error"].mean()
    assert (boosted["spike_estimate"] - boosted["estimate"]).abs().mean() < 0.02
    visible = boosted["truth"].diff().abs() > 4 * task.noise  # a smaller change looks like noise
    assert boosted["learning_rate"][visible].mean() > 3 * boosted["learning_rate"].median()


def test_the_oddball_is_the_most_surprising_symbol():
    task = ObservationSequence([3, 9, 7] * 6 + [3, 9, 4], symbols=(3, 4, 7, 9), transitions=True)
    steps = trifactor.simulate(SpikingPredictor.for_task(task), task, seed=1).steps
    assert steps["symbol"][steps["log_surprise"].idxmax()] == 4


def test_what_the_predictor_cannot_code_is_refused():
    with pytest.raises(InputError, match="needs their noise"):
        trifactor.simulate(SpikingPredictor(), VolatileGaussian(), steps=5)
    with pytest.raises(InputError, match="cannot act"):
        trifactor.simulate(SpikingPredictor(), TargetSearch(), trials=5)
    with pytest.raises(InputError, match="channels; the limit"):
        trifactor.simulate(SpikingPredictor(noise=1e-5), VolatileGaussian(), steps=5)
    with pytest.raises(InputError, match="observation 50 drives none"):
        trifactor.simulate(SpikingPredictor(noise=0.5), ObservationSequence([0.1, 50.0]))
