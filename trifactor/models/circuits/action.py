"""The actor: one pool of cells for each action, racing under a rising urgency."""

from brian2 import NeuronGroup, linked_var, ms

from trifactor.models.circuits.builder import Builder, Population, link

CELLS_PER_ACTION = 8

# A pool excites itself and inhibits its rivals, so one wins. Its noisy `bias` is the only exploration.
POOLS = """
dactivity/dt = -activity / (30*ms) : 1
dbias/dt = -bias / (50*ms) + pool_noise * sqrt(2 / (50*ms)) * xi : 1
urgency = -1.5 + 2.9 * clip((tick - racing_start) * dt / racing_duration, 0, 1) : 1 (shared)
pool_drive = urgency + bias + 0.5 * activity - 3 * (all_activity - activity) - veto : 1
is_open = int(activity > 0.5) : 1
dchosen/dt = writing * is_open / writing_duration : 1
all_activity : 1
veto : 1
votes : 1
"""

# `arousal` lowers the gain of the input, which raises the temperature of the choice.
CELLS = """
drive = pool_drive + 2 * clip(current, 0, inf) / (1 + soften * arousal) - 10 * int(tick < racing_start) : 1
dcurrent/dt = -current / synapse_time : 1
pool_drive : 1 (linked)
"""


def actor(
    builder: Builder,
    actions: int,
    *,
    pool_noise: float = 0.06,
    soften: float = 0.0,
    noradrenaline: NeuronGroup | None = None,
) -> tuple[Population, NeuronGroup]:
    """Return the cells, "actor", and their "pools". The action is the pool with the most `votes`."""
    pools = builder.units(
        "pools", actions, POOLS, on_update="activity = 0; votes = 0; chosen = 0", pool_noise=pool_noise
    )
    builder.connect("competition", pools, pools, "all_activity_post = activity_pre : 1 (summed)")
    cells = builder.leaky_cells(
        "actor",
        actions,
        CELLS_PER_ACTION,
        CELLS + ("arousal = 0 : 1" if noradrenaline is None else "arousal : 1 (linked)"),
        rate="clip(2 * (drive - 1), 0, 1) * full_rate",
        refractory=8 * ms,
        on_update="current = 0; v = 0" if builder.spiking else "current = 0",
        membrane_time=10 * ms,
        synapse_time=20 * ms,
        noise=0.02,
        soften=soften,
    )
    link(cells.group, pools, "pool_drive", index=cells.pool)
    if noradrenaline is not None:
        cells.group.arousal = linked_var(noradrenaline, "arousal")
    builder.connect(
        "pooling",
        cells.group,
        pools,
        targets=cells.pool,
        on_spike="activity_post += emitted_pre / size; votes_post += writing_pre * emitted_pre",
        size=cells.pool_size,
    )
    return cells, pools
