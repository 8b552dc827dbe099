import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from trifactor import InputError
from trifactor.tasks import TargetSearch

NO_LESSONS = {"fixation_trials": 0, "fixed_target_trials": 0}


def play(task, choose, seed=None):
    """One trial with good fixation. Returns its stage, what each screen lit, and the last step."""
    observation, info = task.reset(seed=seed)
    stage, screens, terminated, info = info["stage"], [], False, {}
    while not terminated:
        screens.append(np.flatnonzero(observation).tolist())
        action = 4 if observation[4] or not observation.any() else choose(info["target"])
        observation, reward, terminated, _, info = task.step(action)
    return stage, screens, {"reward": reward, **info}


def test_it_is_a_gymnasium_environment():
    check_env(TargetSearch(), skip_render_check=True)


def test_the_lessons_come_first_and_in_order():
    task = TargetSearch(spots=(1, 5), fixation_trials=1, fixed_target_trials=2)
    trials = [play(task, lambda target: target, seed) for seed in [0, *[None] * 5]]
    assert [stage for stage, _, _ in trials] == ["fixation", *["fixed_target"] * 4, "search"]
    assert trials[0][1] == [[], [4]]
    assert trials[1][1] == [[], [4], [1, 4, 5], [1, 5]]
    assert [last["target"] for _, _, last in trials] == [-1, 1, 1, 5, 5, 1]
    assert all(last["reward"] == 1 and not last["switch"] for _, _, last in trials)


def test_looking_away_from_the_centre_ends_the_trial():
    task = TargetSearch(**NO_LESSONS)
    task.reset(seed=0)
    assert not task.step(0)[2]  # anything goes on the blank screen
    _, reward, terminated, _, info = task.step(0)
    assert (reward, terminated, info["fixation_break"], info["choice"]) == (0, True, True, -1)


@given(st.integers(2, 8), st.integers(1, 4), st.lists(st.booleans(), max_size=40), st.integers(0, 99))
def test_the_target_moves_exactly_after_a_full_streak(spots, switch_after, hits, seed):
    task = TargetSearch(spots=spots, switch_after=switch_after, **NO_LESSONS)
    target, streak = play(task, lambda target: 4, seed)[2]["target"], 0
    for hit in hits:
        last = play(task, lambda target, hit=hit: target if hit else 4)[2]
        assert last["switch"] == (last["target"] != target) == (streak == switch_after)
        assert last["target"] in task.positions
        assert last["reward"] == last["correct"] == hit
        target, streak = last["target"], (streak % switch_after + 1) * hit


@pytest.mark.parametrize("spots", [1, 9, (0,), (0, 0), (0, 4), (0, 9), 2.5, "four"])
def test_impossible_spots_are_refused(spots):
    with pytest.raises(InputError, match="spots"):
        TargetSearch(spots=spots)
