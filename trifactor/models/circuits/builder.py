"""The clock and the kinds of cell that all parts share.

A part is written once for spiking and rate circuits. Its synapses move `emitted_pre` at each event: a
spiking cell emits 1 at a spike, and a rate unit, which stands for a whole pool, emits rate × dt per step.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from brian2 import Clock, Hz, Network, NeuronGroup, Subgroup, Synapses, linked_var, second
from brian2.codegen.runtime.numpy_rt import NumpyCodeObject

FULL_RATE = 100 * Hz  # the rate that stands for 1, in input, prediction, error and noradrenaline cells

# The windows of every period, as fractions of it. In brackets: milliseconds, in a period of 500.
WINDOWS = {
    "counting": (0.1, 0.4),  # [50, 200) dopamine, error and confirmation cells answer the last outcome
    "appraising": (0.2, 0.4),  # [100, 200) noradrenaline cells weigh that answer
    "racing": (0.4, 0.76),  # [200, 380) weights change at its start; then urgency rises and actions compete
    "writing": (0.8, 1.0),  # [400, 500) the action is read, traces are written, the outcome is predicted
}

# Windows are compared in whole steps, so that rounding cannot move them.
CLOCK = """
tick = t_in_timesteps % period_ticks : integer (shared)
counting = int(tick >= counting_start and tick < counting_stop) : integer (shared)
appraising = int(tick >= appraising_start and tick < appraising_stop) : integer (shared)
writing = int(tick >= writing_start) : integer (shared)
"""


@dataclass(frozen=True)
class Population:
    """A group of cells in equal pools, such as one pool for each action."""

    group: NeuronGroup
    pool_size: int

    @property
    def pool(self) -> np.ndarray:
        """Each cell's pool."""
        return np.arange(len(self.group)) // self.pool_size

    def first(self, pools: int, name: str) -> "Population":
        return Population(Subgroup(self.group, 0, pools * self.pool_size, name=name), self.pool_size)


class Builder:
    """Collects named Brian2 objects in `network`. `period` and `time_step` are in seconds.

    Equations may use the names of CLOCK, `period`, `full_rate`, and each window's `_duration`. Further
    constants are passed as keywords. Every group has an event, "update", at which weights change.
    """

    def __init__(
        self, period: float, time_step: float, generator: np.random.Generator, *, spiking: bool = True
    ) -> None:
        self.network = Network()
        self.clock = Clock(time_step * second, name="circuit_clock")
        self.time_step, self.generator, self.spiking = time_step, generator, spiking
        ticks = round(period / time_step)
        self.constants: dict[str, Any] = {
            "period": period * second,
            "period_ticks": ticks,
            "full_rate": FULL_RATE,
        }
        for name, fractions in WINDOWS.items():
            start, stop = (round(fraction * ticks) for fraction in fractions)
            self.constants[f"{name}_start"], self.constants[f"{name}_stop"] = start, stop
            self.constants[f"{name}_duration"] = (stop - start) * time_step * second

    def units(
        self,
        name: str,
        size: int,
        model: str,
        *,
        on_update: str | None = None,
        firing: dict[str, Any] | None = None,
        **constants: Any,
    ) -> NeuronGroup:
        """Any group. `on_update` runs after the weights have changed; `firing` is threshold, reset ..."""
        group = NeuronGroup(
            size,
            f"{model}\n{CLOCK}",
            events={"update": "tick == racing_start"} if on_update else {},
            **(firing or {}),
            **self._common(name, constants),
        )
        if on_update:
            group.run_on_event("update", on_update)
        self.network.add(group)
        return group

    def readout(self, name: str, model: str, on_update: str, **constants: Any) -> NeuronGroup:
        """One unit that turns spike counts into a signal, just before the weights change."""
        unit = self.units(name, 1, model, on_update=on_update, **constants)
        unit.resetter["update"].when = "before_synapses"
        return unit

    def poisson_cells(self, name: str, pools: int, size: int, model: str, **options: Any) -> Population:
        """Cells that fire at random, at the `rate` that `model` defines."""
        on_spike = options.pop("on_spike", None)
        if not self.spiking:
            return self._rate_units(name, pools, model, on_spike, **options)
        return self._cells(
            name, pools, size, model, {"threshold": "rand() < rate * dt", "reset": on_spike}, **options
        )

    def regular_cells(self, name: str, pools: int, size: int, model: str, **options: Any) -> Population:
        """Non-leaky integrate-and-fire cells, at the `rate` that `model` defines.

        A pool's voltages are staggered and a spike subtracts the threshold, so that its count over a
        short window is right to within one spike.
        """
        if not self.spiking:
            return self._rate_units(name, pools, model, **options)
        firing = {"threshold": "v > 1", "reset": "v -= 1"}
        cells = self._cells(name, pools, size, f"dv/dt = rate : 1\n{model}", firing, **options)
        cells.group.v_ = np.tile((np.arange(size) + 0.5) / size, pools)
        return cells

    def leaky_cells(
        self,
        name: str,
        pools: int,
        size: int,
        model: str,
        *,
        rate: str,
        refractory: Any = None,
        **options: Any,
    ) -> Population:
        """Noisy leaky integrate-and-fire cells under the `drive` that `model` defines.

        They need the constants `membrane_time` and `noise`. A rate unit fires at `rate` instead.
        """
        if not self.spiking:
            return self._rate_units(name, pools, f"rate = {rate} : Hz\n{model}", **options)
        firing: dict[str, Any] = {"threshold": "v > 1", "reset": "v = 0"}
        voltage = "dv/dt = (drive - v) / membrane_time + noise * xi / sqrt(ms) : 1"
        if refractory is not None:
            firing["refractory"] = refractory + self.clock.dt  # Brian2 counts the step of the spike
            voltage += " (unless refractory)"
        cells = self._cells(name, pools, size, f"{voltage}\n{model}", firing, **options)
        cells.group.v_ = self.generator.random(pools * size)
        return cells

    def _cells(
        self, name: str, pools: int, size: int, model: str, firing: dict[str, Any], **options: Any
    ) -> Population:
        group = self.units(name, pools * size, f"emitted = 1 : 1 (shared)\n{model}", firing=firing, **options)
        return Population(group, size)

    def _rate_units(
        self, name: str, pools: int, model: str, on_spike: str | None = None, **options: Any
    ) -> Population:
        model = f"emitted = rate * dt : 1 (constant over dt)\n{model}"
        firing = {"threshold": "emitted > 0", "reset": on_spike or ""}
        return Population(self.units(name, pools, model, firing=firing, **options), 1)

    def connect(
        self,
        name: str,
        source: Any,
        target: Any,
        model: str = "",
        *,
        targets: np.ndarray | None = None,
        pathways: dict[str, Any] | None = None,
        on_spike: str | None = None,
        **constants: Any,
    ) -> Synapses:
        """Connect each source cell to all the targets, or to its own entry of `targets`.

        `pathways` are Brian2's on_pre, on_post and on_event, for more than one `on_spike` statement.
        """
        options = pathways or {"on_pre": on_spike}
        synapses = Synapses(source, target, model, **options, **self._common(name, constants))
        if targets is None:
            sources, targets = np.indices((len(source), len(target))).reshape(2, -1)
        else:
            sources = np.arange(len(source))
        synapses.connect(i=sources, j=targets)
        self.network.add(synapses)
        return synapses

    def _common(self, name: str, constants: dict[str, Any]) -> dict[str, Any]:
        return {
            "name": name,
            "clock": self.clock,
            "method": "euler",
            "namespace": self.constants | constants,
            "codeobj_class": NumpyCodeObject,  # setting up needs no C++ compiler
        }


def link(reader: Any, source: Any, *names: str, index: np.ndarray | None = None) -> None:
    """Let `reader` see variables of `source`: those of one unit, or of unit `index[cell]`."""
    for name in names:
        one_for_all = index is None or len(source) == 1
        setattr(reader, name, linked_var(source, name, index=None if one_for_all else index))
