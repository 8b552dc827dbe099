"""The rule, on two inputs and two cells whose modulators are set by hand."""

import numpy as np
import pytest
from brian2 import ms, second

from trifactor.engine import Stepper
from trifactor.models import circuits as parts


def weights_after_delayed_modulators(dopamine, noradrenaline):
    """Input 0 and cell 0 are active together for one period. The modulators come in the next."""
    builder = parts.Builder(0.5, 0.001, np.random.default_rng(0), spiking=False)
    inputs = parts.inputs(builder, 2)
    cells = builder.regular_cells("cells", 2, 1, "rate : Hz\ncurrent : 1", synapse_time=20 * ms)
    first, second_factor = (builder.units(name, 1, "level : 1") for name in ("first", "second_factor"))
    rule = parts.Rule(learning_rate=0.2, start=0.3, boost=1.5)
    synapses = parts.three_factor_synapses(
        builder, "synapses", inputs, cells, rule, teacher=first, noradrenaline=second_factor
    )
    synapses.weight_ = 0.5
    stepper = Stepper(builder.network, 0.5 * second, seed=0)
    inputs.group.share_, cells.group.rate_ = [1, 0], [20, 0]
    stepper.step()
    inputs.group.share_, cells.group.rate_ = 0, 0
    first.level_, second_factor.level_ = dopamine, noradrenaline
    stepper.step()
    return np.array(synapses.weight_[:]).reshape(2, 2)


# 20 Hz for 100 steps, each decaying until step 200 of the next period; 5 spikes would make it 1.
ELIGIBILITY = np.exp(1.25) / 5 * 0.02 * np.sum((1 - 1 / 200) ** np.arange(201, 301))


@pytest.mark.parametrize("dopamine", [0.8, -0.5])
def test_delayed_dopamine_changes_only_the_eligible_weight_by_the_closed_form(dopamine):
    change = weights_after_delayed_modulators(dopamine, 0) - 0.5
    assert change[0, 0] == pytest.approx(0.2 * dopamine * ELIGIBILITY, rel=1e-9)
    assert np.count_nonzero(change) == 1


def test_without_a_modulator_no_weight_changes():
    assert (weights_after_delayed_modulators(0, 0) == 0.5).all()


def test_noradrenaline_resets_the_active_input_and_boosts_learning():
    reset = 0.5 + 0.6 * (0.3 - 0.5)
    expected = [[reset + 0.2 * (1 + 1.5 * 0.6) * ELIGIBILITY, reset], [0.5, 0.5]]
    np.testing.assert_allclose(weights_after_delayed_modulators(1, 0.6), expected, rtol=1e-9)
