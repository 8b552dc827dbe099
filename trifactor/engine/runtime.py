"""Every name that generated code may use."""
# ruff: noqa: F401

from __future__ import annotations

from typing import Any

from numpy import (
    arccos,
    arcsin,
    arctan,
    cosh,
    float32,
    float64,
    inf,
    int64,
    log1p,
    log10,
    nan,
    sign,
    sinh,
    tan,
)

from .control import BAD_INDEX, PAUSE
from .elementary import cos, exp, expm1, exprel, log, sin, tanh
from .generator import (
    as_normal,
    as_uniform,
    binomial_block,
    next_turn,
    normal_block,
    poisson_quantile,
    uniform_block,
)
from .primitives import (
    call_at,
    ceil,
    clip,
    floor,
    helper,
    inlined,
    lowest_bit,
    numpy_draw,
    prepare_loops,
    rint,
    sqrt,
    trunc,
    where,
)


@helper
def remainder(value: Any, divisor: Any) -> Any:
    """Python's `%` for floats, which is several times quicker when both are whole."""
    if (
        (value == floor(value))
        & (divisor == floor(divisor))
        & (abs(value) < 2.0**52)
        & (0 < divisor < 2.0**52)
    ):
        return value - divisor * floor(value / divisor)
    return value % divisor


@inlined
def checked(index: int, size: int, control: Any) -> int:
    if (index >= 0) & (index < size):
        return index
    control[BAD_INDEX] = 1
    return 0


@inlined
def list_events(space: Any, size: int, first: int, fired: int) -> None:
    """Append `first` plus the position of each set bit to a group's list of events."""
    count = space[size]
    while fired:
        space[count] = first + lowest_bit(fired)
        count += 1
        fired &= fired - 1
    space[size] = count


@helper
def replay_spikes(
    cells: Any, ticks: Any, period: Any, cursor: Any, total: Any, space: Any, size: int, tick: int
) -> None:
    """List the spikes of a SpikeGeneratorGroup that are due."""
    position, count = int64(cursor[0]), 0
    if period[0] > 0:
        tick %= period[0]
        if position > 0 and ticks[position - 1] >= tick:
            position = int64(0)
    while position < total[0] and ticks[position] <= tick and count < size:
        space[count] = cells[position]
        count += 1
        position += 1
    cursor[0], space[size] = position, count


@helper
def find_pending(
    pending: Any, starts: Any, targets: Any, latest: Any, earlier: Any, row: int, first: int, base: int
) -> int:
    """List (synapse, log entry) for the spikes that a row has missed, each synapse's latest first.

    Every candidate is written, and kept only by moving on, because a branch here could not be predicted.
    """
    prepare_loops()
    end = 0
    for synapse in range(starts[row], starts[row + 1]):
        after = latest[targets[synapse]]
        pending[end], pending[end + 1] = synapse, after - 1 - base
        end += 2 * (after > first)
    item = 0
    while item < end:
        after = earlier[pending[item + 1]]
        pending[end], pending[end + 1] = pending[item], after - 1 - base
        end += 2 * (after > first)
        item += 2
    return end


@inlined
def _arrivals(counts: Any, shape: Any) -> tuple[int, int]:
    """Empty the current slot of a ring, move on to the next, and return where the emptied entries are."""
    now = shape[0]
    first, count = now * shape[2], counts[now]
    counts[now], shape[0] = 0, where(now + 1 == shape[1], 0, now + 1)
    return first, first + count


@helper
def delay_cells(
    ring: Any, counts: Any, shape: Any, space: Any, size: int, start: int, stop: int
) -> tuple[int, int]:
    """Put the cells that fired into the slot that comes round last."""
    slot = where(shape[0] == 0, shape[1], shape[0]) - 1
    first, count = slot * shape[2], 0
    for event in range(space[size]):
        if (space[event] >= start) & (space[event] < stop):
            ring[first + count] = space[event]
            count += 1
    counts[slot] = count
    return _arrivals(counts, shape)


@helper
def delay_synapses(
    ring: Any,
    counts: Any,
    shape: Any,
    space: Any,
    starts: Any,
    synapses: Any,
    delays: Any,
    limit: Any,
    control: Any,
    size: int,
) -> tuple[int, int]:
    """Put each synapse of the cells that fired into the slot at its delay."""
    prepare_loops()
    now, slots, capacity, fullest = shape[0], shape[1], shape[2], 0
    for event in range(space[size]):
        for entry in range(starts[space[event]], starts[space[event] + 1]):
            slot = now + delays[entry]
            slot = where(slot >= slots, slot - slots, slot)
            count = counts[slot]
            ring[slot * capacity + count] = synapses[entry]
            counts[slot] = count + 1
            fullest = where(count >= fullest, count + 1, fullest)
    if fullest > limit[0]:
        control[PAUSE] = 1
    return _arrivals(counts, shape)
