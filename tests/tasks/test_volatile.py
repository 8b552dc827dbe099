import numpy as np
import pandas as pd
import pytest

from trifactor import InputError, simulate
from trifactor.tasks.sequence import ObservationSequence
from trifactor.tasks.volatile import VolatileCategorical, VolatileGaussian, VolatileTransitions


class Guess:
    """Always gives the same estimate."""

    def __init__(self, **estimate):
        self.estimate = estimate

    def start(self, spaces, generator):
        return None

    def begin(self, state, observation, stage):
        pass

    def act(self, state, forced=None):
        return 0, 0.0

    def learn(self, state, action, reward, next_observation, terminated):
        return self.estimate


def test_gaussian_has_its_hazard_noise_and_prior():
    steps = simulate(Guess(estimate=0.5), VolatileGaussian(noise=2, hazard=0.2), steps=5000, seed=1).steps
    assert steps.change.mean() == pytest.approx(0.2, abs=0.02)
    assert (steps.next_observation - steps.truth).std() == pytest.approx(2, rel=0.04)
    assert steps.truth[steps.change].std() == pytest.approx(1, rel=0.08)
    assert steps.change.equals(steps.truth.diff() != 0)
    np.testing.assert_allclose(steps.squared_error, (steps.truth - 0.5) ** 2)


@pytest.mark.parametrize("concentration", [1e-6, 0.1, 5])
def test_categorical_is_dirichlet(concentration):
    task = VolatileCategorical(concentration=concentration, hazard=1, symbols=3)
    steps = simulate(Guess(estimate_0=0, estimate_1=0, estimate_2=0), task, steps=2000, seed=1).steps
    truth = steps.filter(like="truth").to_numpy()
    purity = (concentration + 1) / (3 * concentration + 1)
    np.testing.assert_allclose(truth.sum(axis=1), 1)
    assert steps.squared_error.mean() == pytest.approx(purity, rel=0.03)
    assert truth[steps.index, steps.next_observation].mean() == pytest.approx(purity, rel=0.03)


@pytest.mark.parametrize("successors", [1, 2, 4])
def test_the_truth_of_a_ring_foretells_the_next_stimulus(successors):
    steps = simulate(Guess(), VolatileTransitions(successors=successors, hazard=0.05), steps=1000).steps
    truth = steps.filter(like="truth").to_numpy()
    foretold = truth[steps.index[:-1], steps.next_observation[1:]]
    assert (foretold[~steps.change[1:]] == 1 / successors).all()
    assert (foretold[steps.change[1:]] == 0).mean() > 0.5
    assert (steps.observation != steps.next_observation).all()
    assert "squared_error" not in steps


def test_a_sequence_is_shown_in_order():
    assert simulate(Guess(), ObservationSequence([0.5, -2, 7])).steps.next_observation.tolist() == [
        0.5,
        -2,
        7,
    ]
    assert simulate(Guess(), ObservationSequence(list("bab"))).steps.next_observation.tolist() == [1, 0, 1]
    oddball = ObservationSequence(
        pd.Series([3, 9, 7, 4], index=[5, 6, 7, 8]), symbols=[9, 7, 4, 3], transitions=True
    )
    steps = simulate(Guess(), oddball).steps
    assert (steps.observation.tolist(), steps.symbol.tolist()) == ([3, 0, 1], [9, 7, 4])


@pytest.mark.parametrize(
    ("observations", "options", "message"),
    [
        ([1.0, np.nan], {}, r"observations\[1\] is nan"),
        ([1.0, 2.0, np.inf], {}, r"observations\[2\] is inf"),
        ([1.0, "x"], {}, r"observations\[1\] is 'x'"),
        (["x", 1.0], {}, r"observations\[1\] is 1.0"),
        (["a", None], {}, r"observations\[1\]"),
        ([3, 9, 5], {"symbols": [3, 9]}, r"observations\[2\] is 5; expected one of the symbols 3, 9"),
        ([3, 9], {"symbols": [3, 9, 3]}, "different"),
        ([3, 9], {"transitions": True}, "need symbols"),
        ([], {}, "at least 1 long"),
        (np.zeros((2, 2)), {}, "one list"),
        ("abab", {}, "one list"),
    ],
)
def test_a_bad_sequence_is_refused_with_the_position(observations, options, message):
    with pytest.raises(InputError, match=message):
        ObservationSequence(observations, **options)


def test_a_ring_too_small_for_its_moves_is_refused():
    with pytest.raises(InputError, match="at least 9"):
        VolatileTransitions(stimuli=8, successors=4)
