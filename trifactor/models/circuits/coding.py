"""How a task's observations become the rates of input cells."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, MultiBinary

from trifactor.core.contracts import Spaces
from trifactor.core.errors import InputError

MAX_INPUTS = 256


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
    lit = np.zeros(count_inputs(spaces) + 1)
    if observation is not None and isinstance(spaces.observation, Discrete):
        lit[observation] = 1
    elif observation is not None:
        lit[:-1] = np.ravel(observation)
    if spaces.salience is not None:
        lit[:-1] *= spaces.salience
    lit[-1] = not lit.any()
    return lit / lit.sum()
