"""How a task's observations become the rates of cells."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiBinary

from trifactor.core.contracts import Spaces
from trifactor.core.errors import InputError

MAX_INPUTS = 256
MAX_CHANNELS = 2000


def count_inputs(spaces: Spaces) -> int:
    """One for each state, or for each bit of a display."""
    space = spaces.observation
    if not isinstance(space, Discrete | MultiBinary):
        raise InputError(
            f"The circuit's input cells code states or lit spots (Discrete or MultiBinary), but the task "
            f"shows {space}. For a stream of numbers, use SpikingPredictor or RatePredictor."
        )
    count = int(space.n if isinstance(space, Discrete) else np.prod(space.shape))
    if count > MAX_INPUTS:
        raise InputError(f"The task has {count:,} states or spots; a circuit takes at most {MAX_INPUTS}.")
    if spaces.salience is not None and (len(spaces.salience) != count or min(spaces.salience) <= 0):
        raise InputError(f"The task's salience is {spaces.salience}; expected {count} positive numbers.")
    return count


def shares(spaces: Spaces, observation: Any) -> np.ndarray:
    """The salience of what is lit, over its sum. One more pool, the last, fires when nothing is."""
    lit: list[float]
    if observation is None:
        lit = [0] * count_inputs(spaces)
    elif isinstance(spaces.observation, Discrete):
        lit = [state == observation for state in range(spaces.states)]
    else:
        lit = np.ravel(observation).tolist()
    if spaces.salience is not None:
        lit = [on * gain for on, gain in zip(lit, spaces.salience, strict=True)]
    return np.array([*lit, not any(lit)]) / (sum(lit) or 1)


class NumberCode:
    """Channels with Gaussian tuning curves, 0.6 noise wide, that tile the numbers which the prior allows."""

    def __init__(self, noise: float, prior_mean: float, prior_spread: float) -> None:
        self.width = 0.6 * noise
        spacing, spread = 1.3 * self.width, np.hypot(prior_spread, noise)
        self.reach = 5.5 * spread
        each_side = np.ceil((self.reach + 2 * self.width) / spacing)
        if 2 * each_side + 1 > MAX_CHANNELS:
            raise InputError(
                f"A noise of {noise:g} under a prior spread of {prior_spread:g} needs "
                f"{2 * each_side + 1:,.0f} channels; the limit is {MAX_CHANNELS:,}."
            )
        offsets = spacing * np.arange(-each_side, each_side + 1)
        self.middle, self.centres = prior_mean, prior_mean + offsets
        prior = np.exp(-0.5 * offsets**2 / (spread**2 + self.width**2))
        self.prior = prior / prior.sum()

    def tuning(self, value: float) -> np.ndarray:
        if abs(value - self.middle) > self.reach:
            raise InputError(
                f"The observation {value:g} drives none of the circuit's channels, which cover "
                f"{self.middle:g} ± {self.reach:.3g}. Set prior_mean and prior_spread to suit the data."
            )
        return np.exp(-0.5 * ((value - self.centres) / self.width) ** 2)
