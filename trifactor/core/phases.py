"""The stages of an experiment in blocks of episodes, where each block opens with a search for the goal."""

import numpy as np

PHASES = ("explore", "exploit", "explore_again", "exploit_again")
EXPLORE, EXPLOIT, EXPLORE_AGAIN, EXPLOIT_AGAIN = range(4)


def phase_of(block: np.ndarray, episode: np.ndarray) -> np.ndarray:
    """The index in PHASES, from the block and the episode within it, both counted from 0."""
    return 2 * (block > 0) + (episode > 0)
