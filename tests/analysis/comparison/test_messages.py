"""What `compare` says when it cannot do what it is asked, and how it reads hypotheses."""

import numpy as np
import pandas as pd
import pytest

from trifactor import InputError, compare, read_recording
from trifactor.analysis.comparison.terms import regressors

pytestmark = pytest.mark.filterwarnings("ignore:Not every test")
NAN = np.nan


@pytest.fixture
def recording(bandit, recorded, generator):
    trials = bandit(3)
    return recorded(trials, generator.poisson(3 + 6 * trials["reward"].to_numpy().reshape(3, -1)))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("A * b", {"a": [1, 0, 0, 1], "b": [-2, 3, 1, 1], "a:b": [-2, 0, 0, 1]}),
        ("previous(b)", {"previous(b)": [NAN, -2, NAN, 1]}),
        ("first_error(a)", {"first_error(a)": [NAN, 1, NAN, 0]}),
        ("first_success(a)", {"first_success(a)": [NAN, 0, NAN, 1]}),
        (["positive(b)", "negative(b)"], {"positive(b)": [0, 3, 1, 1], "negative(b)": [2, 0, 0, 0]}),
        ("(a + side):abs(b)", {"a:abs(b)": [2, 0, 0, 1], "side=right:abs(b)": [0, 3, NAN, 1]}),
        ("category(b)", {"b=1.0": [0, 0, 1, 1], "b=3.0": [0, 1, 0, 0]}),
        ("size (ml) + a", {"size (ml)": [1, 2, 3, 4], "a": [1, 0, 0, 1]}),
    ],
)
def test_terms(formula, expected):
    columns = {"session": [0, 0, 1, 1], "a": [1, 0, 0, 1], "b": [-2, 3, 1, 1], "size (ml)": [1, 2, 3, 4]}
    table = read_recording(pd.DataFrame({**columns, "side": ["left", "right", None, "Right"]})).table
    np.testing.assert_equal(
        regressors(formula, table), {name: np.array(each) for name, each in expected.items()}
    )


@pytest.mark.parametrize(
    ("hypotheses", "options", "message"),
    [
        ("rewrad", {}, 'Did you mean "reward"'),
        ("reward - value", {}, "joined by"),
        ("reward +", {}, "expected the name"),
        ("first_error(value)", {}, "1 for success"),
        ("session", {}, '"session" is constant'),
        ("reward", {"where": {"reward": True}}, '"reward" is constant'),
        ("reward", {"where": {"block": 5}}, "No trial has block"),
        ({"none": "reward"}, {}, "is a verdict"),
        ({"mine": np.ones(600)}, {}, "with_columns"),
        ([], {}, "expected 1 to"),
        ("reward", {"window": "outcom"}, "Did you mean 'outcome'"),
        ("reward", {"null": "pseudo-sessions"}, "go together"),
        ("reward", {"pseudo_sessions": pd.DataFrame({"x": [1]})}, "In the pseudo-sessions"),
    ],
)
def test_refusals(recording, hypotheses, options, message):
    with pytest.raises(InputError, match=message):
        compare(recording, hypotheses, **options)


def test_a_word_among_numbers_does_not_turn_them_into_labels(recording):
    typed = recording.with_columns(size=["1", "2", "oops"] * 200)
    with pytest.raises(InputError, match='"size", row 2: found "oops"'):
        compare(typed, "size")


def test_a_silent_cell_keeps_its_rows_and_is_named(recording):
    recording.counts["outcome"][1][:] = 0
    with pytest.warns(UserWarning, match='unit "1"'):
        found = compare(recording, "reward")
    assert found.verdicts["verdict"].tolist() == ["reward", "cannot tell", "reward"]
    assert found.notes == ('Unit "1" not tested: silent in this window.',)


def test_missing_values_are_counted(recording):
    recording.counts["outcome"][2][:5] = NAN
    recording.trials.loc[7, "reward"] = NAN
    found = compare(recording, "reward")
    assert found.cells["trials"].tolist() == [199, 200, 195]
    assert "trial 7 of session 0" in found.notes[0]
    assert 'unit "2"' in found.notes[1]


@pytest.mark.parametrize(
    ("hypothesis", "options", "reason"),
    [
        ("reward", {"null": "session-permutation"}, "cannot give p below 0.33"),
        ("reward", {"draws": 9}, "9 draws are too few"),
        ("trial", {}, "smooth trend"),
        ("curve", {}, "cannot be told from drift"),
        ("reward", {"covariates": "rpe + value"}, "add nothing"),
        ("reward", {"where": {"trial": range(15)}}, "usable trials"),
    ],
)
def test_data_that_cannot_reach_significance_say_why(recording, hypothesis, options, reason):
    found = compare(
        recording.with_columns(curve=np.exp(-recording.trials["trial"] / 30)), hypothesis, **options
    )
    assert set(found.verdicts["verdict"]) == {"cannot tell"}
    assert reason in found.verdicts["reason"][0]
    assert reason in found.notes[-1]


def test_a_lone_cell_among_many_gets_the_draws_that_it_needs(bandit, recorded, generator):
    trials, cells = bandit(1, 100), generator.standard_normal((300, 100))
    cells[0] += 4 * trials["reward"]
    found = compare(recorded(trials, cells), "reward")
    assert (found.verdicts["verdict"][0], *found.cells["draws"][:2]) == ("reward", 6000, 2000)


def test_sessions_with_one_schedule_are_no_null_for_each_other(bandit, recorded, generator):
    trials = bandit(25).assign(block=lambda table: table["trial"] // 25 % 2)
    found = compare(recorded(trials, generator.standard_normal((2, 200))), ["block", "value"], draws=99)
    assert found.cells["null"][:2].tolist() == ["segment shuffle", "session permutation"]


def test_spikes_in_milliseconds_are_refused(bandit, generator):
    trials = bandit().assign(cue=lambda table: 3.0 * table["trial"])
    recording = read_recording(trials, spikes={"a": np.sort(generator.uniform(0, 600_000, 3000))})
    with pytest.raises(InputError, match="in seconds, on one clock"):
        compare(recording, "reward", window=("cue", 0, 1))


def test_names_stay_text_in_the_report_and_the_tables(bandit, generator, tmp_path):
    names = ["<script>alert(1)</script>", "=SUM(A1)"]
    counts = pd.DataFrame(generator.poisson(4, (200, 2)), columns=names).assign(trial=range(200))
    found = compare(read_recording(bandit(), counts=counts), {r"<b>$\oops$": "reward"})
    found.save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<script" not in page and "<b>" not in page and "&lt;script&gt;" in page
    assert pd.read_csv(tmp_path / "cells.csv")["unit"].tolist() == [names[0], "'=SUM(A1)"]
    with pytest.raises(InputError, match="already exists"):
        found.save(tmp_path)
