"""Bayes-factor surprise, and the rival measures that cells can be tested against."""

import math

import numpy as np

from trifactor.core.kernels import kernel
from trifactor.models.change_point.belief import (
    CHANGE_PROBABILITY,
    ESTIMATE,
    LOG_SURPRISE,
    State,
    feature,
    log_prior_predictive,
    weigh,
)


@kernel
def assess(state: State, context: int, outcome: float, signals: np.ndarray) -> tuple[float, float]:
    """Report how surprising the outcome is, before any learning. Return 1 − γ and γ.

    S = P₀/Pₜ and γ = m S / (1 + m S), with m = hazard / (1 − hazard).
    """
    log_current, log_prior = weigh(state, context, outcome), log_prior_predictive(state, outcome)
    log_stay, log_change = state.log_stability + log_current, state.log_hazard + log_prior
    ratio = math.exp(-abs(log_change - log_stay))
    likelier, rarer = 1 / (1 + ratio), ratio / (1 + ratio)
    stay, change = (likelier, rarer) if log_stay > log_change else (rarer, likelier)
    signals[LOG_SURPRISE], signals[CHANGE_PROBABILITY] = log_prior - log_current, change
    if state.rival_measures:
        _report_rivals(state, context, outcome, -max(log_stay, log_change) - math.log1p(ratio), signals)
    return stay, change


def rival_names(gaussian: bool, single: bool) -> tuple[str, ...]:
    """A density is no probability, and the entropy of a mixture has no closed form: those are left out."""
    return (
        *("shannon_surprise", "absolute_prediction_error", "squared_prediction_error", "bayesian_surprise"),
        *(() if gaussian else ("state_prediction_error",)),
        *(("confidence_corrected_surprise",) if single else ()),
    )


@kernel
def _report_rivals(state: State, context: int, outcome: float, shannon: float, signals: np.ndarray) -> None:
    """All but the last are taken under the belief that allows for a change: (1 − hazard) π + hazard π⁰."""
    hazard, stability = math.exp(state.log_hazard), math.exp(state.log_stability)
    sums, counts, channels = state.sums[context], state.counts[context], state.sums.shape[1]
    absolute = squared = 0.0
    for channel in range(channels):
        error = feature(state, channel, outcome) - hazard * state.prior_sum / state.prior_count
        for each in range(state.memory.size):
            error -= stability * state.weights[each] * sums[channel, each] / counts[each]
        absolute += abs(error)
        squared += error * error

    # By Bayes' rule, KL(before ‖ after) = −E[log p(y | θ)] + log P(y).
    expected = hazard * _expected_log_likelihood(state, state.prior_sum, state.prior_count, outcome)
    for each in range(state.memory.size):
        total = sums[0 if state.gaussian else int(outcome), each]
        expected += (
            stability * state.weights[each] * _expected_log_likelihood(state, total, counts[each], outcome)
        )

    first = ESTIMATE + channels
    signals[first], signals[first + 1], signals[first + 2] = shannon, absolute, squared
    signals[first + 3] = -expected - shannon
    if not state.gaussian:
        signals[first + 4] = -math.expm1(-shannon)
    if state.single:
        signals[len(signals) - 1] = divergence(state, context, outcome, 0.0, 1.0)


@kernel
def _expected_log_likelihood(state: State, total: float, count: float, outcome: float) -> float:
    if not state.gaussian:
        return digamma(total) - digamma(count)
    error = outcome - total / count
    return -0.5 * (math.log(2 * math.pi * state.variance) + error * error / state.variance + 1 / count)


# The path from a single belief (fraction 0) to the one that the outcome alone would give from a flat
# prior (fraction 1): N(y, σ²), or Dirichlet(1 + φ(y)).


@kernel
def sum_on_path(state: State, context: int, channel: int, outcome: float, fraction: float) -> float:
    alone = feature(state, channel, outcome) + (0.0 if state.gaussian else 1.0)
    return (1 - fraction) * state.sums[context, channel, 0] + fraction * alone


@kernel
def count_on_path(state: State, context: int, fraction: float) -> float:
    alone = 1.0 if state.gaussian else state.sums.shape[1] + 1.0
    return (1 - fraction) * state.counts[context, 0] + fraction * alone


@kernel
def divergence(state: State, context: int, outcome: float, first: float, second: float) -> float:
    """KL(the belief at fraction `first` ‖ the belief at fraction `second`)."""
    count, other_count = count_on_path(state, context, first), count_on_path(state, context, second)
    if state.gaussian:
        excess = (other_count - count) / count
        result = 0.5 * (excess - math.log(other_count / count))
    else:
        result = math.lgamma(count) - math.lgamma(other_count) - (count - other_count) * digamma(count)
    for channel in range(state.sums.shape[1]):
        total = sum_on_path(state, context, channel, outcome, first)
        other = sum_on_path(state, context, channel, outcome, second)
        if state.gaussian:
            result += 0.5 * other_count * (total / count - other / other_count) ** 2 / state.variance
        else:
            result += math.lgamma(other) - math.lgamma(total) + (total - other) * digamma(total)
    return max(result, 0.0)


@kernel
def digamma(x: float) -> float:
    """For x > 0, by recurrence and the asymptotic series. SciPy's cannot be called from cached code."""
    result = 0.0
    while x < 10:
        result -= 1 / x
        x += 1
    square = 1 / (x * x)
    series = 1 / 12 - square * (1 / 120 - square * (1 / 252 - square * (1 / 240 - square / 132)))
    return result + math.log(x) - 0.5 / x - square * series
