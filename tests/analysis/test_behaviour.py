import numpy as np
import pandas as pd
import pytest

from trifactor import InputError
from trifactor.analysis import (
    error_after_change,
    ideal_searcher,
    lesson_scores,
    moving_average,
    performance,
    switch_aligned,
    switches,
)


@pytest.fixture
def trials():
    table = pd.DataFrame(
        {
            "target": [8, 8, 0, 0, 2, 2, 2, 2, 2, 6, 6, 6, 0, 0],
            "choice": [1, 8, 0, 0, 0, 0, -1, 2, 2, 2, 6, 6, -1, 6],
            "stage": ["fixed_target"] * 2 + ["search"] * 12,
        }
    )
    return table.assign(
        lesson=table.stage != "search",
        correct=table.target == table.choice,
        fixation_break=table.choice == -1,
        switch=table.index.isin([4, 9, 12]),
    )


def test_switches_by_hand(trials):
    table = switches(trials)
    assert table[["trial", "old_target", "new_target"]].to_numpy().tolist() == [
        [2, 0, 2],
        [7, 2, 6],
        [10, 6, 0],
    ]
    np.testing.assert_equal(table.trials_to_target.to_numpy(), [4, 2, np.nan])
    np.testing.assert_equal(table.perseveration.to_numpy(), [1, 0, np.nan])
    assert performance(trials) == {
        "success": 0.5,
        "switches": 3,
        "fixation_breaks": 2 / 12,
        "trials_to_target": 3,
        "perseveration": 0.5,
    }


def test_curves_by_hand(trials):
    np.testing.assert_equal(moving_average(trials, window=2)[:4].to_numpy(), [np.nan, 1, 0.5, 0])
    aligned = switch_aligned(trials, before=3, after=2).set_index("offset")
    assert aligned["mean"].tolist() == pytest.approx([0, 1, 1, 0, 1 / 3, 0.5])
    assert aligned.switches.tolist() == [2, 3, 3, 3, 3, 2]
    assert [lesson_scores(trials, last).success.item() for last in (1, 2)] == [1, 0.5]


@pytest.mark.parametrize("rows", [2, 4])
def test_no_switches_give_no_means(trials, rows):
    measured = performance(trials[:rows])
    assert measured["switches"] == 0
    assert np.isnan([measured["trials_to_target"], measured["perseveration"]]).all()
    assert switch_aligned(trials[:rows])["mean"].isna().all()


def test_bad_tables_are_refused(trials):
    with pytest.raises(InputError, match="'correct'"):
        performance(trials.drop(columns="correct"))
    with pytest.raises(InputError, match="'correct', row 2: found 'no'"):
        performance(trials.assign(correct="no"))


@pytest.mark.parametrize("remembers", ["nothing", "old_target", "errors"])
@pytest.mark.parametrize("options", [2, 4, 9])
def test_the_closed_form_agrees_with_a_searcher_that_is_played_out(options, remembers):
    generator, blocks, length = np.random.default_rng(0), 2000, 0
    for _ in range(blocks):  # the old target is 0 and the new one 1
        left = list(range(0 if remembers == "nothing" else 1, options))
        length += 1 + 7
        while (choice := left[generator.integers(len(left))]) != 1:
            length += 1
            if remembers == "errors":
                left.remove(choice)
    ideal = ideal_searcher(options, 7, length, remembers)
    assert (ideal["success"], ideal["switches"]) == pytest.approx((7 * blocks / length, blocks), rel=0.03)


def test_error_after_change_counts_only_long_segments():
    steps = pd.DataFrame({"change": [1, 0, 0, 1, 1, 0, 1], "squared_error": [4, 2, 1, 99, 6, 4, 99]})
    curve = error_after_change(steps, steps=2)
    assert (curve["mean"].tolist(), curve.segments.tolist()) == ([5, 3], [2, 2])
