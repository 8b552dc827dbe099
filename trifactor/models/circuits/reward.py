"""Critic cells, which carry a value, and dopamine cells, which carry its temporal-difference error."""

import math

from brian2 import Hz, NeuronGroup, linked_var, ms, second

from trifactor.models.circuits.builder import Builder, Population

CELLS = 20
VALUE_RATE = 65 * Hz  # a critic cell's rate at a value of 1
ERROR_RATE = 32 * Hz  # the change in a dopamine cell's rate for an error of 1

CRITIC = """
drive = 0.7 + 1.2 * current : 1
dcurrent/dt = -current / synapse_time : 1
"""

# `prospect` is the discounted value of this screen, from the critic's spikes as they come. `expected` is
# the value of the last screen, held since the critic signalled it.
DOPAMINE = """
error = counting * (reward + prospect - expected) : 1
drive = resting_drive + 1.25 * error : 1
dprospect/dt = -prospect / synapse_time : 1
reward : 1 (shared)
"""
RESTING_DRIVE, MEMBRANE_TIME, NOISE = 2.0, 40 * ms, 0.02

RELEASE = """
rpe = (count / counting_duration - resting_rate) / error_rate
level = gain * rpe
count = 0
"""


def critic(builder: Builder, name: str = "critic") -> Population:
    """Cells whose rate is about 65 Hz × the mean weight of their active inputs."""
    return builder.leaky_cells(
        name,
        1,
        CELLS,
        CRITIC,
        rate="value_rate * clip(current, 0, inf)",
        membrane_time=20 * ms,
        synapse_time=10 * ms,
        noise=0.03,
        value_rate=VALUE_RATE,
    )


def dopamine(
    builder: Builder,
    critic: Population | None = None,
    *,
    name: str = "dopamine",
    discount: float = 0.85,
    gain: float = 1.0,
    payoff: tuple[Population, float] | None = None,
) -> NeuronGroup:
    """Cells that fire at rest + 32 Hz × (reward + discount × value now - value before).

    Set the cells' `reward` in each period, or give as `payoff` other critic-like cells and their weight.
    Returns the unit "NAME_release": `rpe` is read from the spikes, and `level` = gain × rpe reaches synapses.
    """
    rates = {"resting_rate": _resting_rate(builder.time_step), "error_rate": ERROR_RATE}
    cells = builder.leaky_cells(
        name,
        1,
        CELLS,
        DOPAMINE + ("expected = 0 : 1" if critic is None else "expected : 1 (linked)"),
        rate="clip(resting_rate + error_rate * error, 0*Hz, inf*Hz)",
        resting_drive=RESTING_DRIVE,
        membrane_time=MEMBRANE_TIME,
        synapse_time=10 * ms,
        noise=NOISE,
        **rates,
    )
    release = builder.readout(f"{name}_release", "count : 1\nrpe : 1\nlevel : 1", RELEASE, gain=gain, **rates)
    _count(builder, cells, release)
    if critic is not None:
        cells.group.expected = linked_var(memory(builder, critic), "value")
        _feed(builder, critic, cells, discount)
    if payoff is not None:
        _feed(builder, payoff[0], cells, payoff[1])
    return release


def memory(builder: Builder, cells: Population) -> NeuronGroup:
    """The unit "NAME_memory", which holds for one period the `value` that critic-like cells signalled."""
    held = builder.readout(
        f"{cells.group.name}_memory",
        "count : 1\nvalue : 1",
        "value = count / (counting_duration * value_rate); count = 0",
        value_rate=VALUE_RATE,
    )
    _count(builder, cells, held)
    return held


def _count(builder: Builder, cells: Population, readout: NeuronGroup) -> None:
    on_spike = "count_post += counting_pre * emitted_pre / size"
    builder.connect(
        f"{cells.group.name}_count", cells.group, readout, on_spike=on_spike, size=cells.pool_size
    )


def _feed(builder: Builder, source: Population, cells: Population, strength: float) -> None:
    builder.connect(
        f"{source.group.name}_to_{cells.group.name}",
        source.group,
        cells.group,
        on_spike="prospect_post += strength * emitted_pre / (size * value_rate * synapse_time)",
        strength=strength,
        size=source.pool_size,
        value_rate=VALUE_RATE,
        synapse_time=cells.group.namespace["synapse_time"],
    )


def _resting_rate(time_step: float) -> float:
    """The dopamine cells' rate with no error, about 35 Hz. An offset here would bias all learning.

    The interval is Euler's time to threshold, plus half a step, plus the crossings that fall between steps
    (Siegmund's correction), less the little by which noise shortens it.
    """
    membrane, noise = float(MEMBRANE_TIME), NOISE / math.sqrt(float(ms))
    margin = RESTING_DRIVE - 1
    rise = time_step * math.log(margin / RESTING_DRIVE) / math.log(1 - time_step / membrane)
    missed = 0.5826 * noise * math.sqrt(time_step) * membrane / margin
    hastened = (noise * membrane) ** 2 / 4 * (1 / margin**2 - 1 / RESTING_DRIVE**2)
    return 1 / ((rise + time_step / 2 + missed - hastened) * second)
