import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from trifactor import InputError
from trifactor.analysis import select_models


def test_the_published_selection_follows_from_the_published_evidence(shared_data):
    result = select_models(pd.read_csv(shared_data / "xu2021" / "published_log_evidence_per_participant.csv"))
    published = pd.read_csv(shared_data / "xu2021" / "published_model_comparison.csv")
    assert round(result.protected_exceedance["SurNoR"], 3) == 0.986
    assert result.frequency.values == pytest.approx(published.expected_posterior.values, abs=1e-4)
    assert result.protected_exceedance.values == pytest.approx(
        published.protected_exceedance.values, abs=3e-4
    )


def test_decisive_participants_give_a_beta_distribution_and_an_outlier_counts_once():
    result = select_models(pd.DataFrame({"a": [0, 0, 0, -1e4], "b": [-50, -50, -50, 0]}), prior=1)
    assert result.frequency["a"] == pytest.approx(4 / 6)
    assert result.exceedance["a"] == pytest.approx(stats.beta(4, 2).sf(0.5))
    risk = (1 / 16) / (1 / 16 + 1 / 20)
    assert result.protected_exceedance["a"] == pytest.approx((1 - risk) * result.exceedance["a"] + risk / 2)


@given(st.integers(1, 200), st.integers(2, 12), st.integers(0, 99))
def test_probabilities_sum_to_one_and_ignore_a_participants_offset(participants, models, seed):
    generator = np.random.default_rng(seed)
    evidence = pd.DataFrame(generator.normal(0, 5, (participants, models)))
    result, shifted = (
        select_models(each) for each in (evidence, evidence - 1000 * generator.random((participants, 1)))
    )
    assert result[["frequency", "exceedance", "protected_exceedance"]].sum().values == pytest.approx(
        1, abs=1e-6
    )
    assert result.protected_exceedance.values == pytest.approx(shifted.protected_exceedance.values, abs=1e-6)


def test_missing_evidence_is_named():
    with pytest.raises(InputError, match="of b for participant 1"):
        select_models(pd.DataFrame({"a": [0, 0], "b": [0, np.nan]}))
