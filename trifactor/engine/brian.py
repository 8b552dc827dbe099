"""Every use of Brian2's internals. The rest of the engine sees a network only through this module.

Compiled code works in place on the arrays of Brian2's own variables, so `group.v` is always current.
"""

from __future__ import annotations

import inspect
import re
import sys
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .clocks import Clocks
from .errors import UnsupportedFeature
from .expressions import ELEMENT, POST, PRE, ZERO, Array, Node, aligned_zeros, constant
from .garbage import collection_paused
from .operations import Connection, Each, Events, Pathway
from .statements import Binomial, Code, Normal, Subexpression, Table, assigned_names, checked

_excepthook = sys.excepthook  # importing Brian2 replaces it
with collection_paused():
    import brian2
    from brian2.codegen import codeobject, translation
    from brian2.core import variables as kinds
    from brian2.core.functions import DEFAULT_FUNCTIONS
    from brian2.devices.device import RuntimeDevice
    from brian2.groups import neurongroup
    from brian2.groups.group import CodeRunner
    from brian2.input.timedarray import _find_K
    from brian2.synapses.synapses import SynapticPathway
sys.excepthook = _excepthook

MONITORS = (brian2.EventMonitor, brian2.StateMonitor, brian2.PopulationRateMonitor)
TEMPLATES = {
    "stateupdate", "threshold", "reset", "synapses", "summed_variable",
    "spikegenerator", "spikemonitor", "statemonitor", "ratemonitor",
}  # fmt: skip
AUTOMATIC_NAME = re.compile(
    r"(neurongroup|synapses|poissongroup|poissoninput|spikegeneratorgroup|networkoperation"
    r"|(?:spike|event|state|rate)monitor|.+_(?:subexpression_update|run_regularly|subgroup))(?:_(\d+))?"
)
Values = NDArray[Any]
_NO_NAMES: dict[str, Any] = {}


def seconds(duration: Any, name: str) -> float:
    if (
        not isinstance(duration, brian2.Quantity)
        or duration.dim is not brian2.second.dim
        or duration.size != 1
    ):
        raise ValueError(f"{name} must be a time with its unit, such as 500 * ms; got {duration!r}.")
    return float(duration)


@dataclass
class Block:
    """One scheduled piece of abstract code, in the engine's own terms."""

    name: str
    template: str  # Brian2's word for what kind of code it is
    code: Code
    dt: float
    slot: str  # its place in the schedule, such as "thresholds"
    domain: Each | Events | Pathway
    arrays: dict[str, Any]  # what the template needs besides the code
    draws_by_element: bool = False
    monitor: Monitor | None = None


class Network:
    """A user's network, with its objects in running order under names that are the same in every build."""

    def __init__(self, network: Any, namespace: Mapping[str, Any]) -> None:
        if not isinstance(network, brian2.Network):
            raise TypeError(f"Expected a brian2.Network, got {type(network).__name__}.")
        if not isinstance(brian2.get_device(), RuntimeDevice):
            raise ValueError('A Stepper needs Brian2\'s runtime device; remove the call of "set_device".')
        self.network, self.namespace, self._given = network, dict(namespace), namespace
        objects = network.sorted_objects
        if not objects:
            raise ValueError("The network is empty; add its groups and synapses to it.")
        self._renamed = _numbered_afresh(objects)
        slots = list(dict.fromkeys(item.when for item in objects))
        self.objects = sorted(objects, key=lambda item: (slots.index(item.when), item.order, self.name(item)))
        self.monitors = {item.id: Monitor(item) for item in objects if isinstance(item, MONITORS)}
        self.pathways = {self.name(item): item for item in self.objects if isinstance(item, SynapticPathway)}
        self.generators = [item for item in self.objects if isinstance(item, brian2.SpikeGeneratorGroup)]
        self._simulated = [item for item in self.objects if item.id not in self.monitors]
        self._clocks: list[tuple[Any, Values, Values, float | None]] = []
        self._users_clocks: list[tuple[dict[str, Any], str, Any]] = []  # where each was, and what

    def name(self, item: Any) -> str:
        return self._renamed.get(item.id, item.name)

    @property
    def time(self) -> float:
        return float(self.network.t_)

    @property
    def time_steps(self) -> list[float]:
        """The dt of each object that does something on a regular clock."""
        acting = [item for item in self.objects if _acts(item)] or self.objects
        return [item.clock.dt_ for item in acting if hasattr(item.clock, "dt_")]

    # Variables

    def variables(self) -> dict[str, Any]:
        """The state of the network, without its monitors."""
        found: dict[int, tuple[str, Any]] = {}
        for item in self._simulated:
            for name, variable in _variables(item).items():
                # A pathway holds its delays in the name of its synapses.
                owned = name == "delay" if isinstance(item, SynapticPathway) else _owns(item, variable)
                if isinstance(variable, kinds.ArrayVariable) and owned:
                    found.setdefault(id(variable), (f"{self.name(item)}.{variable.name}", variable))
        return dict(found.values())

    def state(self) -> dict[str, Values]:
        return {name: variable.get_value().copy() for name, variable in self.variables().items()}

    def check_state(self, state: Mapping[str, Values]) -> None:
        """Refuse the state of a network that is built differently."""
        for name, variable in self.variables().items():
            if self._holds_spike_times(variable):
                continue
            saved, own = np.asarray(state[name]), variable.get_value()
            if saved.shape != own.shape:
                raise ValueError(
                    f'The snapshot has {saved.size} values of "{name}"; the network has {own.size}.'
                )
            if _is_structure(variable) and not np.array_equal(saved, own):
                raise ValueError(f'The snapshot comes from a network with other values of "{name}".')

    def set_state(self, state: Mapping[str, Values]) -> None:
        for name, variable in self.variables().items():
            if self._holds_spike_times(variable) and variable.dynamic:
                variable.resize(len(state[name]))
            variable.set_value(state[name])
        for group in self.generators:
            group._spike_time = group.variables["spike_time"].get_value().copy()
            group._neuron_index = group.variables["neuron_index"].get_value().copy()
            group._spikes_changed = False

    def _holds_spike_times(self, variable: Any) -> bool:
        return any(_owns(group, variable) for group in self.generators) and variable.name not in (
            "i",
            "_spikespace",
        )

    def view(self, group: Any, name: str) -> Values:
        if name not in _variables(group):
            known = sorted(key for key in _variables(group) if not key.startswith("_"))
            raise ValueError(
                f'"{getattr(group, "name", group)}" has no variable "{name}"; it has {", ".join(known)}.'
            )
        variable, index = group.variables[name], group.variables.indices[name]
        if not isinstance(variable, kinds.ArrayVariable):
            raise ValueError(
                f'"{name}" of "{group.name}" is computed, not stored; record it with a StateMonitor.'
            )
        if not any(_owns(item, variable) for item in self.objects):
            raise ValueError(f'"{name}" of "{group.name}" is not a variable of this stepper\'s network.')
        if variable.dynamic and variable.owner.id in self.monitors:
            raise ValueError(f'"{name}" of "{group.name}" grows while it records; use take().')
        # Brian2 frees the memory of a synaptic variable with its owner, so the view holds on to both.
        values = variable.get_value()
        holder = SimpleNamespace(__array_interface__=values.__array_interface__, keep=(variable, values))
        values = np.asarray(holder)
        if index == "_sub_idx":
            values = values[group.start : group.stop]
        elif index not in ("_idx", "0", "_source_idx"):
            raise ValueError(f'"{name}" of "{group.name}" belongs to "{variable.owner.name}"; view it there.')
        if variable.read_only or _is_structure(variable):
            values.flags.writeable = False
        return values

    def use_single_precision(self) -> None:
        """Store per-element values as float32. Shared values and times keep their precision."""
        for variable in self.variables().values():
            timed = variable.name in ("lastspike", "lastupdate", "delay", "spike_time")
            if variable.dtype == np.float64 and not (variable.scalar or timed):
                values = variable.get_value().copy()
                variable.dtype, variable.size = np.float32, len(values)
                variable.__dict__.pop("_state_tuple", None)
                variable.device.add_array(variable)
                variable.set_value(values)

    def align_arrays(self) -> None:
        """Move each array to the start of a cache line, unless something else still points to its memory."""
        for variable in self.variables().values():
            arrays = variable.device.arrays
            if not variable.dynamic and arrays[variable].flags.owndata:
                aligned, old = aligned_zeros(variable.size, variable.dtype), weakref.ref(arrays[variable])
                aligned[:], arrays[variable] = arrays[variable], aligned
                if old() is not None:
                    arrays[variable] = old()

    # Spikes on their way

    def queued(self, name: str) -> Values:
        """One row per spike in a pathway's queue: the steps until it arrives, and its synapse."""
        queue = self.pathways[name].queue
        offset, slots = queue._full_state() if queue is not None else (0, [])
        ordered = slots[offset:] + slots[:offset]
        rows = [(wait, synapse) for wait, slot in enumerate(ordered) for synapse in slot]
        return np.array(rows, dtype=np.int64).reshape(-1, 2)

    def check_queued(self, name: str, rows: Values) -> None:
        pathway = self.pathways[name]
        limits = (_delay_steps(pathway).max(initial=0) + 1, len(pathway.synapses))
        if (rows < 0).any() or (rows >= limits).any():
            raise ValueError(f'The spikes on their way in "{name}" do not fit its synapses and delays.')

    def set_queued(self, name: str, rows: Values) -> None:
        pathway = self.pathways[name]
        longest = max(int(_delay_steps(pathway).max(initial=0)), int(rows[:, 0].max(initial=0)))
        slots: list[list[int]] = [[] for _ in range(longest + 1)]
        for wait, synapse in rows.tolist():
            slots[wait].append(synapse)
        if pathway.queue is not None:
            pathway.queue._restore_from_full_state((0, slots))

    # Time

    def use_own_clocks(self) -> None:
        """Move the objects to one new clock per dt, so that the user's clocks are left alone."""
        own: dict[Any, Any] = {}

        def replacement(clock: Any) -> Any:
            dt = getattr(clock, "dt_", None)
            if (dt or clock.id) not in own:
                own[dt or clock.id] = brian2.Clock(clock.dt, name="stepper_clock*") if dt else clock
            return own[dt or clock.id]

        related = [
            getattr(item, role, None) for item in self.objects for role in ("group", "source", "target")
        ]
        items: list[Any] = [*self.objects, *(item for item in related if hasattr(item, "_clock"))]
        for item in items:
            self._users_clocks.append((vars(item), "_clock", item._clock))
            item._clock = replacement(item._clock)
            table = getattr(getattr(item, "variables", None), "_variables", {})
            for name, variable in table.items():
                if isinstance(getattr(variable, "owner", None), brian2.Clock):
                    self._users_clocks.append((table, name, variable))
                    table[name] = replacement(variable.owner).variables[variable.name]
        self._clocks = [
            (
                clock,
                clock.variables["timestep"].get_value(),
                clock.variables["t"].get_value(),
                getattr(clock, "dt_", None),
            )
            for clock in own.values()
        ]
        self.set_time(self.time)

    def return_clocks(self) -> None:
        while self._users_clocks:
            table, name, original = self._users_clocks.pop()
            table[name] = original

    def set_time(self, time: float) -> None:
        self.network.t_ = time
        for clock, count, now, dt in self._clocks:
            if dt is None:
                clock.set_interval(time * brian2.second, np.inf * brian2.second)
            else:
                count[0] = ticks = -int((1e-4 - time / dt) // 1)
                now[0] = ticks * dt

    # Running

    def prepare(self, make_code: Callable[..., Any] | None = None) -> None:
        """Have Brian2 check the network and build its code, for NumPy or through `make_code`."""
        paused = [monitor.monitor for monitor in self.monitors.values() if not monitor.active]
        runners = [item for item in self.objects if isinstance(item, CodeRunner)]
        self.network._clocks = {item.clock for item in self.objects}
        for pathway in self.pathways.values():
            pathway._pushspikes_codeobj = None
        try:
            for monitor in paused:
                monitor.active = True
            with self._building(make_code):
                self.network.before_run(self.namespace)
        except brian2.BrianObjectException as error:
            cause = error.__cause__
            detail = cause.args[0] if isinstance(cause, KeyError) else cause
            hint = " Give it in namespace= of the object or of the Stepper." * isinstance(cause, KeyError)
            raise ValueError(f'Brian2 rejects "{error._brian_objname}": {detail}{hint}') from cause
        finally:
            for monitor in paused:
                monitor.active = False
            for runner in runners if make_code else ():
                runner.code_objects[:] = []
                runner.codeobj = None
            for pathway in self.pathways.values() if make_code else ():
                pathway._pushspikes_codeobj = None

    @contextmanager
    def _building(self, make_code: Callable[..., Any] | None) -> Iterator[None]:
        device = brian2.get_device()
        device.code_object_class = lambda *_, **__: brian2.NumpyCodeObject
        if make_code:
            device.code_object = make_code
            codeobject.analyse_identifiers = neurongroup.analyse_identifiers = _identifiers
        try:
            yield
        finally:
            codeobject.analyse_identifiers = neurongroup.analyse_identifiers = translation.analyse_identifiers
            vars(device).pop("code_object", None)
            del device.code_object_class

    def reload_spike_times(self, compiled: bool, always: bool = False) -> bool:
        """Take up the times given to `set_spikes` since the last step, and say if there were any."""
        changed = [group for group in self.generators if (always or group._spikes_changed) and group.active]
        for group in changed:
            with self._building(_Captured if compiled else None):
                group.before_run(self.namespace)
        return bool(changed)

    def run_stock(self, end: float) -> None:
        """Brian2's main loop, without the preparation that `Network.run` repeats at every call."""
        margin = 1e-4 * min(self.time_steps)
        active = [(item.run, item.clock.variables["t"].get_value()) for item in self.objects if item.active]
        while (time := min(now[0] for _, _, now, _ in self._clocks)) < end - margin:
            self.network.t_ = time
            for run, now in active:
                if now[0] < time + margin:
                    run()
            for clock, count, now, dt in self._clocks:
                if now[0] < time + margin and dt is None:
                    clock.advance()
                elif now[0] < time + margin:
                    count[0] += 1
                    now[0] = count[0] * dt

    def watch(self) -> Callable[[], None]:
        """Return a quick check that nothing has changed which a stepper reads only once."""
        objects = [item for item in self._simulated if _acts(item)]
        ends = [
            item.variables["_synaptic_pre"] for item in self._simulated if isinstance(item, brian2.Synapses)
        ]
        active, size, members = attrgetter("_active"), attrgetter("size"), self.network.objects
        expected = list(map(active, objects)), list(map(size, ends)), len(members)
        for pathway in self.pathways.values():
            pathway.variables["delay"].read_only = True

        namespaces = [self._given, *{id(space): space for space in map(_namespace, self._simulated)}.values()]
        copies = [dict(space) for space in namespaces]
        texts = [getattr(item, "abstract_code", "") for item in objects]
        texts += [
            getattr(value, "expr", "") for item in self._simulated for value in _variables(item).values()
        ]
        used = set(re.findall(r"\w+", " ".join(texts)))

        def check() -> None:
            if (list(map(active, objects)), list(map(size, ends)), len(members)) != expected:
                raise RuntimeError(
                    "Objects were added, removed, connected or switched on or off after the Stepper was "
                    "made. Make a new Stepper for the changed network."
                )
            with suppress(ValueError, TypeError, brian2.DimensionMismatchError):  # not everything compares
                if namespaces == copies:
                    return
            for space, copy in zip(namespaces, copies, strict=True):
                for name in used & copy.keys():
                    if not np.array_equal(np.asarray(space.get(name)), np.asarray(copy[name])):
                        raise RuntimeError(
                            f'The constant "{name}" was changed after the Stepper was made. Make a new '
                            "Stepper, or make it a shared variable, which can be set between steps."
                        )

        return check

    def warn_of_invalid_values(self) -> None:
        """Brian2's warning about NaN or huge values after integration."""
        with np.errstate(over="ignore"):  # its limit is too large for float32
            for item in self._simulated:
                if isinstance(item, brian2.Group):
                    item._check_for_invalid_states()

    def on_other_use(self, hand_back: Callable[[], None], retire: Callable[[], None]) -> None:
        """Call `hand_back` before Brian2 stores the network, and both before it runs or restores it."""
        network = self.network

        def full_state() -> Any:
            hand_back()
            clocks = {old.name: old._full_state() for _, name, old in self._users_clocks if name == "_clock"}
            own = {clock.name for clock, *_ in self._clocks}
            state = type(network)._full_state(network) | clocks
            return {name: part for name, part in state.items() if name not in own}

        def leave() -> None:
            del network._full_state, network.run, network.restore, network._leave_stepper
            hand_back()
            retire()
            self.return_clocks()
            for pathway in self.pathways.values():
                pathway.variables["delay"].read_only = False

        def run(*arguments: Any, level: int = 0, **options: Any) -> None:
            leave()
            network.run(*arguments, level=level + 1, **options)

        def restore(*arguments: Any, **options: Any) -> None:
            leave()
            network.restore(*arguments, **options)

        vars(network).update(_full_state=full_state, run=run, restore=restore, _leave_stepper=leave)

    def take_over(self) -> None:
        """End the turn of the stepper that has been running this network, if there is one."""
        vars(self.network).get("_leave_stepper", lambda: None)()


def _identifiers(code: str, variables: Any, recursive: bool) -> tuple[set[str], set[str], set[str]]:
    """Brian2's `analyse_identifiers`, without the symbolic algebra that takes most of a warm start."""
    known = set(variables)
    used = (
        translation.get_identifiers_recursively([re.sub(r"#.*", "", code)], variables)
        - translation.STANDARD_IDENTIFIERS
    )
    defined = assigned_names(code) - known
    return defined, used & known, used - known - defined


def _acts(item: Any) -> bool:
    return isinstance(item, CodeRunner) or type(item).run is not brian2.BrianObject.run


def _variables(item: Any) -> Mapping[str, Any]:
    return getattr(item, "variables", {})


def _namespace(item: Any) -> Mapping[str, Any]:
    return getattr(item, "namespace", None) or _NO_NAMES


def _owns(item: Any, variable: Any) -> bool:
    return getattr(getattr(variable, "owner", None), "id", None) == item.id


def _is_structure(variable: Any) -> bool:
    """Whether a variable says who is connected to whom, or with what delay."""
    if variable.name == "delay":
        return isinstance(variable.owner, brian2.Synapses)
    return bool(re.fullmatch(r"_synaptic_pre|_synaptic_post|(_\w+)?_indices", variable.name))


def _delay_steps(pathway: Any) -> Values:
    return (pathway.variables["delay"].get_value() / pathway.source.clock.dt_ + 0.5).astype(np.int64)


def _numbered_afresh(objects: list[Any]) -> dict[Any, str]:
    """Brian2 numbers unnamed objects through the whole process; number them within the network."""
    parents = {child.id: item for item in objects for child in item.contained_objects}
    # The numbers do not tell the order of creation, as Brian2 reuses them. Its table of arrays does.
    order = {id(variable): rank for rank, variable in enumerate(list(brian2.get_device().arrays))}

    def age(item: Any) -> tuple[int, int, str]:
        if item.id in parents:
            return [child.id for child in parents[item.id].contained_objects].index(item.id), 0, ""
        own = [order.get(id(value), 0) for value in _variables(item).values() if _owns(item, value)]
        return max(own, default=0), len(item.name), item.name

    families = defaultdict(list)
    for item in objects:
        if found := AUTOMATIC_NAME.fullmatch(item.name):
            families[found[1]].append(item)
    ranks = {
        item.id: rank for family in families.values() for rank, item in enumerate(sorted(family, key=age))
    }

    def name(item: Any) -> str:
        text = item.name
        if found := AUTOMATIC_NAME.fullmatch(text):
            text = f"{found[1]}_{ranks[item.id]}" if ranks[item.id] else found[1]
        parent = parents.get(item.id)
        if parent is not None and text.startswith(f"{parent.name}_"):
            return name(parent) + text.removeprefix(parent.name)
        return text

    return {item.id: name(item) for item in objects}


class Monitor:
    """A user's monitor. It holds what has been recorded since the last `take`."""

    def __init__(self, monitor: Any) -> None:
        self.monitor = monitor
        self.columns = {
            name: variable
            for name, variable in sorted(monitor.variables.items())
            if isinstance(variable, kinds.DynamicArrayVariable)
            and _owns(monitor, variable)
            and name == variable.name
        }
        self._length = monitor.variables["N"].get_value()

    @property
    def active(self) -> bool:
        return bool(self.monitor._active)

    @active.setter
    def active(self, value: bool) -> None:
        self.monitor.active = value

    def _resize(self, length: int) -> None:
        self.monitor.resize(length)
        self._length[0] = length

    def append(self, length: int, rows: Mapping[str, Values]) -> None:
        start = int(self._length[0])
        self._resize(start + length)
        for name, values in rows.items():
            self.columns[name].get_value()[start:] = values

    def take(self) -> dict[str, Values]:
        taken = {name: variable.get_value().copy() for name, variable in self.columns.items()}
        if isinstance(self.monitor, brian2.EventMonitor):
            count = self.monitor.variables["count"].get_value()
            if not self.monitor.record:
                taken["count"] = count.copy()
            count[:] = 0
        self._resize(0)
        return taken


class _Captured:
    """Stands in for Brian2's code object, keeping what it would have been made from."""

    def __init__(self, **parts: Any) -> None:
        self.parts = SimpleNamespace(**parts)
        self.name = parts["name"]

    def before_run(self) -> None:
        if (
            self.parts.template_name == "synapses_push_spikes"
            and not self.parts.owner.synapses._connect_called
        ):
            raise TypeError("its synapses were never connected; call connect() or leave them out.")

    def after_run(self) -> None:
        pass


class BlockReader:
    """Turns what Brian2 would generate code from into blocks."""

    def __init__(self, network: Network, clocks: Clocks) -> None:
        self.network, self.clocks = network, clocks
        self._arrays: dict[int, tuple[Any, Array]] = {}
        self._connections: dict[Any, Connection] = {}
        self._names = {id(variable): name for name, variable in network.variables().items()}
        self._taken: set[str] = set()

    def blocks(self, in_brian2_order: bool) -> list[Block]:
        """Read the network. `in_brian2_order` also finds how Brian2 would draw its random numbers."""
        captured = {}

        def capture(**parts: Any) -> _Captured:
            captured[parts["name"].removesuffix("_codeobject*")] = code = _Captured(**parts)
            return code

        runners = [item for item in self.network.objects if item.active or item.id in self.network.monitors]
        for item in runners:
            _refuse_unknown(item)
        self.network.prepare(capture)
        found = [(item, captured[item.name].parts) for item in runners if item.name in captured]
        return [self._block(item, parts, in_brian2_order) for item, parts in found]

    def refresh(self) -> None:
        """Look up the arrays again, after Brian2 has resized some."""
        for variable, array in self._arrays.values():
            if isinstance(variable, kinds.ArrayVariable):
                array.values = variable.get_value()

    def _array(self, variable: Any, name: str | None = None) -> Array:
        if id(variable) not in self._arrays:
            name = (
                name
                or self._names.get(id(variable))
                or f"{self.network.name(variable.owner)}.{variable.name}"
            )
            name = re.sub(r"[._]+", "_", name).strip("_")
            while name in self._taken:
                name += "_"
            self._taken.add(name)
            timed = isinstance(variable, brian2.TimedArray)
            values = np.ascontiguousarray(variable.values).ravel() if timed else variable.get_value()
            self._arrays[id(variable)] = variable, Array(name, values)
        return self._arrays[id(variable)][1]

    def _connection(self, synapses: Any) -> Connection:
        if synapses.id not in self._connections:
            pre, post = (self._array(synapses.variables[end]) for end in ("_synaptic_pre", "_synaptic_post"))
            rows = int(getattr(synapses.source, "stop", len(synapses.source)))
            self._connections[synapses.id] = Connection(self.network.name(synapses), pre, post, rows)
        return self._connections[synapses.id]

    def _events(self, variable: Any, group: Any) -> Events:
        space = self._array(variable)
        return Events(
            space, int(getattr(group, "start", 0)), int(getattr(group, "stop", len(space.values) - 1))
        )

    def _block(self, item: Any, parts: Any, in_brian2_order: bool) -> Block:
        name, template, group, options = (
            self.network.name(item),
            parts.template_name,
            parts.owner,
            parts.template_kwds,
        )
        connection = self._connection(group) if isinstance(group, brian2.Synapses) else None
        domain: Each | Events | Pathway
        arrays: dict[str, Any] = {}
        if template == "synapses":
            events = self._events(item.source.variables[item.eventspace_name], item.source)
            side = PRE if item.prepost == "pre" else POST
            domain = Pathway(name, events, self._connection(group), side, _delay_steps(item))
            if (item.variables["delay"].get_value() < 0).any():
                raise ValueError(f'"{item.name}" has a negative delay.')
        elif template in ("reset", "spikemonitor"):
            domain = self._events(
                options["eventspace_variable"], item.source if template != "reset" else group
            )
        elif template in ("ratemonitor", "spikegenerator"):
            domain = self._events(item.variables["_spikespace"], getattr(item, "source", item))
        else:
            domain = Each(len(item.record) if template == "statemonitor" else len(group), connection)

        if template == "threshold":
            arrays["events"] = self._events(options["eventspace_variable"], group)
            arrays["refractory"] = options["_uses_refractory"]
        elif template == "summed_variable":
            target = self._array(options["_target_var"])
            stop = options["_target_stop"] if options["_target_stop"] >= 0 else len(target.values)
            side = PRE if options["_index_var"].name == "_synaptic_pre" else POST
            arrays = {
                "target": target,
                "start": int(options["_target_start"]),
                "stop": int(stop),
                "side": side,
            }
        elif template in ("spikegenerator", "statemonitor", "spikemonitor"):
            wanted = ("neuron_index", "_timebins", "_period_bins", "_lastindex", "_indices", "count")
            own = {key: item.variables[key] for key in wanted if key in item.variables}
            arrays = {
                key: self._array(variable)
                for key, variable in own.items()
                if not variable.dynamic or item.id not in self.network.monitors
            }

        by_element = False
        if in_brian2_order and any(
            getattr(value, "auto_vectorise", False) for value in parts.variables.values()
        ):
            by_element = "_full_idx" in brian2.get_device().code_object(**vars(parts)).code.run
        code = self._code(item, parts, connection)
        return Block(
            name,
            template,
            code,
            item.clock.dt_,
            item.when,
            domain,
            arrays,
            by_element,
            self.network.monitors.get(item.id),
        )

    def _code(self, item: Any, parts: Any, connection: Connection | None) -> Code:
        group, indices = parts.owner, parts.variable_indices
        namespace = _namespace(group)

        def index(name: str) -> Node:
            if name in ("_idx", "0"):
                return ELEMENT if name == "_idx" else ZERO
            return stored(name, parts.variables.get(name) or group.variables[name])

        def stored(name: str, variable: Any) -> Node:
            if isinstance(variable.owner, brian2.Clock):
                return self.clocks.variable(variable.name, variable.owner.dt_)
            array, by = self._array(variable), indices[name]
            position = ZERO if variable.scalar else index(by)
            if connection and position is ELEMENT and array in (connection.pre, connection.post):
                return PRE if array is connection.pre else POST
            if variable.name in ("i", "_sub_idx") and variable.read_only and not variable.dynamic:
                return position + int(array.values[0])
            if position.operator == "load" and not _is_structure(
                parts.variables.get(by) or group.variables[by]
            ):
                position = checked(position, len(array.values))
            return array[position]

        code = Code(item.name, parts.abstract_code[None], {})
        for name, variable in sorted(parts.variables.items()) if code.text.strip() else ():
            if isinstance(variable, kinds.ArrayVariable):
                if variable.dynamic and getattr(variable.owner, "id", None) in self.network.monitors:
                    continue
                code.names[name] = stored(name, variable)
                if variable.scalar and parts.template_name == "stateupdate":
                    code.shared.add(name)
                elif variable.scalar and re.search(rf"(^|[;\n])\s*{name}\s*[-+*/]?=(?!=)", code.text):
                    raise ValueError(f'"{item.name}" writes the shared variable "{name}" at an event.')
                mask = variable.conditional_write
                if mask is not None and mask.name not in (parts.override_conditional_write or ()):
                    # Brian2 keeps one mask for the variables of all groups, and may apply the wrong one.
                    if mask.name in code.text and indices[mask.name] != group.variables.indices[mask.name]:
                        raise UnsupportedFeature(
                            item.name, f'"{name}", which another group holds when refractory'
                        )
                    sound = parts.variables.get(mask.name) is mask and indices[mask.name] == indices[name]
                    code.masks[name] = stored(mask.name, mask) if sound else None
            elif isinstance(variable, kinds.Subexpression):
                code.names[name] = Subexpression(variable.expr)
            elif isinstance(variable, kinds.Constant):
                # Whole numbers count as floats, so that a gain of 1 and a gain of 0.5 share their code.
                value = bool(variable.value) if variable.is_boolean else float(variable.value)
                scope = id(namespace) if name in namespace else getattr(variable.owner, "name", None)
                code.names[name] = constant(name, value, scope)
            elif isinstance(variable, brian2.TimedArray):
                oversampling = _find_K(group.clock.dt_, variable.dt)
                code.names[name] = Table(
                    self._array(variable, f"table.{name}"), variable.values.shape, variable.dt, oversampling
                )
            elif isinstance(variable, brian2.BinomialFunction):
                code.names[name] = _binomial(item.name, variable)
            elif isinstance(variable, brian2.Function):
                code.names[name] = next(
                    (key for key, known in DEFAULT_FUNCTIONS.items() if known is variable), ""
                )
        return code


def _refuse_unknown(item: Any) -> None:
    if not _acts(item):
        return
    if not isinstance(item, CodeRunner) or type(item).run is not CodeRunner.run:
        raise UnsupportedFeature(
            item.name, f"Python code that runs during the simulation ({type(item).__name__})"
        )
    if item.template not in TEMPLATES:
        raise UnsupportedFeature(
            item.name, f"{type(item).__name__} of {type(item.group.__repr__.__self__).__name__}"
        )
    if not hasattr(item.clock, "dt_"):
        raise UnsupportedFeature(item.name, "a clock with irregular times")
    method = getattr(item, "method_choice", None)
    if isinstance(method, str) and method.startswith("gsl"):
        raise UnsupportedFeature(item.name, f'the integration method "{method}"')


def _binomial(owner: str, function: Any) -> Binomial | Normal:
    """Brian2 keeps a binomial's parameters only in the closure that samples it."""
    known = inspect.getclosurevars(function.implementations["numpy"].get_code(None)).nonlocals
    if "loc" in known:
        return Normal(float(known["loc"]), float(known["scale"]))
    trials, probability = int(known["n"]), float(known["p"])
    if not 0 <= probability <= 1:
        raise ValueError(
            f'"{owner}" has a probability of {probability:g} per time step; it must be from 0 to 1.'
        )
    if trials * min(probability, 1 - probability) > 5.001:
        raise UnsupportedFeature(owner, "an exact binomial with a mean above 5")
    return Binomial(trials, probability)
