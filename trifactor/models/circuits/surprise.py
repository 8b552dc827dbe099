"""Noradrenaline cells, which carry the Bayes-factor surprise as the probability of a change."""

import numpy as np
from brian2 import NeuronGroup

from trifactor.models.circuits.builder import Builder, Population, link

CELLS = 10

# Error and confirmation spikes together mark the outcome; weighted by its prior probability they are
# `under_prior`. Confirmation spikes alone are `under_belief`. Their ratio is the Bayes factor S, so the
# cells fire at 100 Hz × m S / (1 + m S).
CELL_MODEL = """
rate = appraising * full_rate * change_odds * under_prior
       / (change_odds * under_prior + under_belief + 1e-12) : Hz
under_prior : 1 (linked)
under_belief : 1 (linked)
"""

RELEASE_MODEL = """
count : 1
under_prior : 1
under_belief : 1
log_surprise : 1
change_probability : 1
level : 1
arousal : 1
"""

# No confirmation spike is read as half of one, which sets the largest surprise that spikes can report.
RELEASE = """
log_surprise = log(clip(under_prior, 1e-300, inf) / clip(under_belief, half_a_spike, inf))
change_probability = clip(count / (full_rate * appraising_duration), 0, 1)
phasic = clip((change_probability - release_threshold) / (1 - release_threshold), 0, 1)
level = clip(gain * (is_tonic * tonic + (1 - is_tonic) * phasic), 0, 1)
arousal = clip(arousal * exp(-1 / 8), gain * phasic, inf)
count = 0
under_prior = 0
under_belief = 0
"""


def noradrenaline(
    builder: Builder,
    error: Population,
    confirmation: Population,
    prior: np.ndarray,
    *,
    change_odds: float,
    gain: float = 1.0,
    tonic: float | None = None,
    threshold: float = 0.0,
) -> NeuronGroup:
    """Cells driven by the world model's error and confirmation cells. `change_odds` is the prior odds m.

    Returns the unit "noradrenaline_release": `change_probability` is read from the spikes, and `level`,
    which reaches synapses, is gain × the part of it above `threshold`, or gain × `tonic` if one is given.
    `arousal` holds a burst for about eight periods.
    """
    release = builder.readout(
        "noradrenaline_release",
        RELEASE_MODEL,
        RELEASE,
        gain=gain,
        release_threshold=threshold,
        is_tonic=float(tonic is not None),
        tonic=tonic or 0.0,
        half_a_spike=0.5 if builder.spiking else 1e-300,
    )
    for source, effect in ((error, ""), (confirmation, "; under_belief_post += emitted_pre")):
        synapses = builder.connect(
            f"{source.group.name}_to_noradrenaline",
            source.group,
            release,
            "outcome_prior : 1 (constant)",
            on_spike="under_prior_post += outcome_prior * emitted_pre" + effect,
        )
        synapses.outcome_prior_ = prior[source.pool]
    cells = builder.regular_cells("noradrenaline", 1, CELLS, CELL_MODEL, change_odds=change_odds)
    link(cells.group, release, "under_prior", "under_belief")
    on_spike = "count_post += emitted_pre / size"
    builder.connect("noradrenaline_count", cells.group, release, on_spike=on_spike, size=cells.pool_size)
    return release
