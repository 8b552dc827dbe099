import numpy as np
import pandas as pd
import pytest

from trifactor import simulate
from trifactor.analysis import ideal_searcher, performance
from trifactor.core.contracts import spaces_of
from trifactor.models import TableTD
from trifactor.tasks import TargetSearch

SPACES = spaces_of(TargetSearch())
BLANK, CENTRE, HOLD, GO = TargetSearch().screen_codes


def step(model, progress, screen, action, reward, following):
    model.begin(progress, SPACES.decode(screen), None)
    _, log_probability = model.act(progress, action)
    return log_probability, model.learn(
        progress, action, reward, SPACES.decode(following), following == BLANK
    )


def test_updates_by_hand():
    model = TableTD(after_error="nothing")
    progress = model.start(SPACES, np.random.default_rng(0))
    values = progress.state.values
    log_probability, signals = step(model, progress, GO, 2, 1, BLANK)
    assert (log_probability, signals["rpe"], values[GO, 2]) == pytest.approx((-np.log(9), 0.5, 0.75))
    assert step(model, progress, HOLD, 4, 0, GO)[1]["rpe"] == pytest.approx(0.7 * 0.75 - 0.5)
    # The error is taken from the state's value, so it repeats until the action's value meets the floor.
    for expected in (0.125, 0, 0):
        assert step(model, progress, GO, 0, 0, BLANK)[1]["rpe"] == -0.75
        assert values[GO, 0] == expected


def test_an_error_resets_only_the_choice_screen():
    model = TableTD()
    progress = model.start(SPACES, np.random.default_rng(0))
    step(model, progress, GO, 2, 1, BLANK)
    step(model, progress, HOLD, 0, 0, BLANK)
    assert (progress.state.values[GO, 2], progress.state.values[HOLD, 0]) == (0.75, 0.25)
    step(model, progress, GO, 2, 0, BLANK)
    assert (progress.state.values[GO] == 0.5).all()
    assert progress.state.values[HOLD, 0] == 0.25


def test_softening_lasts_until_the_next_reward():
    model = TableTD(after_error="soften")
    progress = model.start(SPACES, np.random.default_rng(0))
    step(model, progress, GO, 0, 0, BLANK)
    assert step(model, progress, GO, 2, 1, BLANK)[0] == pytest.approx(-np.log(9), abs=0.01)
    assert step(model, progress, GO, 2, 1, BLANK)[0] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("spots", "switch_after"), [(2, 5), (6, 40), (8, 8)])
def test_reset_is_the_ideal_searcher_at_other_sizes(spots, switch_after):
    task = TargetSearch(spots=spots, switch_after=switch_after)
    runs = [performance(simulate(TableTD(), task, trials=20_000, seed=seed)) for seed in range(2000, 2005)]
    measured, ideal = pd.DataFrame(runs).mean(), ideal_searcher(9, switch_after, 20_000)
    for name, tolerance in {"success": 0.03, "switches": 0.03, "trials_to_target": 0.06}.items():
        assert measured[name] == pytest.approx(ideal[name], rel=tolerance)
