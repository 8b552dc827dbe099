import numpy as np
import pandas as pd
import pytest

from trifactor import InputError, Record, simulate
from trifactor.analysis import ideal_searcher, performance
from trifactor.models import NNRL
from trifactor.tasks import TargetSearch, VolatileCategorical


def test_traces_show_weights_that_saturate_and_an_error_that_erases_them():
    record = Record(traces=["inputs", "outputs", "weights", "prediction_errors"], stage="search")
    task = TargetSearch(fixation_trials=200, fixed_target_trials=200)
    run = simulate(NNRL(), task, trials=100, seed=1, record=record)
    switch = run.trials[run.trials.switch].iloc[-1]
    old, choice_time = switch.choice, switch.go_time
    before, at = run.traces.sel(time=choice_time - 0.5), run.traces.sel(time=choice_time)
    spots = list(task.positions)
    np.testing.assert_allclose(before.weights[old, spots], 1 / 4, atol=0.01)
    assert (at.weights[old] == 0).all()
    assert (at.prediction_errors[spots] == -1).all()
    assert at.inputs.values.nonzero()[0].tolist() == sorted(spots)
    assert at.outputs.values.argmax() == old


@pytest.mark.parametrize(("spots", "options", "switch_after"), [(2, 2, 30), (3, 3, 25), (6, 9, 40)])
def test_the_closed_form_holds_at_other_sizes(spots, options, switch_after):
    task = TargetSearch(spots=spots, switch_after=switch_after)
    runs = [performance(simulate(NNRL(), task, trials=20_000, seed=seed)) for seed in range(2000, 2005)]
    measured, ideal = pd.DataFrame(runs).mean(), ideal_searcher(options, switch_after, 20_000)
    for name, tolerance in {"success": 0.015, "switches": 0.015, "perseveration": 0.2}.items():
        assert measured[name] == pytest.approx(ideal[name], rel=tolerance)


def test_observations_must_be_bits():
    with pytest.raises(InputError, match="MultiBinary"):
        simulate(NNRL(), VolatileCategorical(), steps=5)
