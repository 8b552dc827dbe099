"""Novelty cells: their synapses habituate with use and recover slowly."""

from trifactor.models.circuits.builder import Builder, Population
from trifactor.models.circuits.plasticity import TRANSMISSION
from trifactor.models.circuits.reward import critic, memory

HABITUATION = """
freshness *= 1 - habituation * clip(tag_pre, 0, 1)
freshness += (1 - freshness) / recovery
"""


def novelty_cells(builder: Builder, inputs: Population, *, habituation: float, recovery: float) -> Population:
    """Cells at about 65 Hz × freshness. A visit takes the share `habituation`; `recovery` is in periods."""
    cells = critic(builder, "novelty")
    synapses = builder.connect(
        "familiarity",
        inputs.group,
        cells.group,
        "freshness : 1",
        pathways={
            "on_pre": {"pre": TRANSMISSION.format(efficacy="freshness"), "habituate": HABITUATION},
            "on_event": {"pre": "spike", "habituate": "update"},
        },
        source_cells=inputs.pool_size,
        synapse_time=cells.group.namespace["synapse_time"],
        habituation=habituation,
        recovery=recovery,
    )
    synapses.freshness_ = 1
    memory(builder, cells)
    return cells
