import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from trifactor import simulate
from trifactor.models import ExactBayes, VariationalSMiLe
from trifactor.models.change_point.divergence import digamma
from trifactor.tasks import ObservationSequence

numbers = st.lists(st.floats(-3, 3), min_size=1, max_size=8)
symbols = st.lists(st.integers(0, 3), min_size=1, max_size=20)
hazards = st.floats(0.001, 0.9)
noises = st.floats(0.3, 2)


def steps_of(kind, data, alphabet=None, **parameters):
    return simulate(
        kind(rival_measures=True, **parameters), ObservationSequence(data, symbols=alphabet)
    ).steps


@given(numbers, hazards, noises)
def test_shannon_surprise_and_the_bayes_factor_give_each_other(data, hazard, noise):
    steps = steps_of(ExactBayes, data, noise=noise, hazard=hazard)
    log_prior = stats.norm.logpdf(data, 0, np.hypot(1, noise))
    without_change = steps.log_surprise - log_prior
    factor = np.exp(steps.log_surprise)
    np.testing.assert_allclose(
        steps.shannon_surprise, without_change - np.log(1 - hazard + hazard * factor), atol=1e-9
    )
    np.testing.assert_allclose(steps.change_probability, hazard * np.exp(steps.shannon_surprise + log_prior))
    np.testing.assert_allclose(steps.squared_prediction_error, steps.absolute_prediction_error**2)
    predicted = (1 - hazard) * steps.estimate.shift(fill_value=0)
    np.testing.assert_allclose(steps.absolute_prediction_error, np.abs(data - predicted), atol=1e-9)
    assert (steps.bayesian_surprise >= 0).all()


@given(symbols, hazards, st.floats(0.01, 5))
def test_identities_for_symbols(data, hazard, concentration):
    steps = steps_of(ExactBayes, data, range(4), concentration=concentration, hazard=hazard)
    np.testing.assert_allclose(steps.state_prediction_error, 1 - np.exp(-steps.shannon_surprise))
    np.testing.assert_allclose(steps.absolute_prediction_error, 2 * steps.state_prediction_error)
    # With a uniform prior the Bayes factor only rescales the probability that the belief gave the symbol.
    beliefs = steps.filter(like="estimate").shift(fill_value=0.25).to_numpy()
    np.testing.assert_allclose(np.exp(steps.log_surprise), 0.25 / beliefs[np.arange(len(data)), data])
    # Information gained about the next symbol cannot exceed that gained about its probabilities.
    postdictive = stats.entropy((1 - hazard) * beliefs + hazard / 4, steps.filter(like="estimate"), axis=1)
    assert (postdictive <= steps.bayesian_surprise + 1e-12).all()


@given(symbols, hazards)
def test_the_bayes_factor_averages_one_under_the_belief(data, hazard):
    endings = [steps_of(ExactBayes, [*data, symbol], range(4), hazard=hazard) for symbol in range(4)]
    belief = endings[0].filter(like="estimate").iloc[-2]
    assert belief @ np.exp([steps.log_surprise.iloc[-1] for steps in endings]) == pytest.approx(1)


@given(numbers, hazards, noises)
def test_bayesian_surprise_is_the_divergence_on_a_grid(data, hazard, noise):
    grid = np.linspace(-8, 8, 4001)
    belief = prior = special.softmax(-(grid**2) / 2)
    expected = []
    for outcome in data:
        before = (1 - hazard) * belief + hazard * prior
        log_after = special.log_softmax(np.log(before) - (outcome - grid) ** 2 / (2 * noise**2))
        expected.append(before @ (np.log(before) - log_after))
        belief = np.exp(log_after)
    np.testing.assert_allclose(
        steps_of(ExactBayes, data, noise=noise, hazard=hazard).bayesian_surprise, expected, rtol=1e-6
    )


@given(numbers, noises)
def test_identities_for_one_gaussian_that_never_changes(data, noise):
    steps = steps_of(VariationalSMiLe, data, noise=noise, change_odds=1e-300)
    variance = 1 / (1 + np.arange(len(data)) / noise**2)
    predictive = variance + noise**2
    shannon = steps.squared_prediction_error / (2 * predictive) + np.log(2 * np.pi * predictive) / 2
    np.testing.assert_allclose(steps.shannon_surprise, shannon, atol=1e-9)
    entropy = stats.norm.entropy(scale=np.sqrt(variance))
    np.testing.assert_allclose(
        steps.confidence_corrected_surprise,
        steps.shannon_surprise + steps.bayesian_surprise - entropy,
        atol=1e-9,
    )


@given(symbols, st.floats(0.05, 5))
def test_confidence_corrected_surprise_for_symbols(data, concentration):
    last = steps_of(VariationalSMiLe, data, range(4), concentration=concentration, change_odds=1e-300).iloc[
        -1
    ]
    entropy = stats.dirichlet.entropy(concentration + np.bincount(data[:-1], minlength=4).astype(float))
    flat = stats.dirichlet.entropy(np.ones(4))
    expected = last.shannon_surprise + last.bayesian_surprise - entropy + flat + np.log(1 / 4)
    assert last.confidence_corrected_surprise == pytest.approx(expected, abs=1e-8)


@given(st.floats(1e-6, 1e6))
def test_digamma(x):
    assert digamma(x) == pytest.approx(special.digamma(x), rel=1e-12, abs=1e-12)
