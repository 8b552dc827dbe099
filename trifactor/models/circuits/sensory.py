"""Input cells, which carry the screen and keep the presynaptic half of every eligibility trace."""

from typing import Any

import numpy as np

from trifactor.models.circuits.builder import Builder, Population

CELLS_PER_INPUT = 30

# `recent` counts a cell's spikes since the screen appeared, so that only cells that fire steadily count as
# `driven`. Their `tag` is written in the last window and has decayed to about 1 by the next update.
MODEL = """
share : 1
rate = share * full_rate : Hz
drecent/dt = -recent / trace_time : 1
driven = responding * clip(recent / (0.03 * full_rate * period) - 1, 0, 1) : 1
dtag/dt = -tag / trace_time + writing * driven * 1.2 * decay_by_update / writing_duration : 1
responding : 1 (shared)
between_trials : 1 (shared)
habit_total : 1
"""


def trace_constants(builder: Builder) -> dict[str, Any]:
    """Traces decay in 0.4 periods, and wait half a period between being written and being used."""
    return {"trace_time": 0.4 * builder.constants["period"], "decay_by_update": float(np.exp(0.5 / 0.4))}


def inputs(builder: Builder, pools: int, name: str = "inputs") -> Population:
    """Poisson cells at `share` × 100 Hz. Set `share` in each period, summing to 1 over the pools."""
    cells = builder.poisson_cells(
        name,
        pools,
        CELLS_PER_INPUT,
        MODEL,
        on_spike="recent += emitted",
        on_update="tag = 0; habit_total = 0",
        **trace_constants(builder),
    )
    cells.group.run_regularly("recent = 0", dt=builder.constants["period"], name=f"{name}_onset")
    cells.group.responding_ = 1
    return cells
