"""The workload as a Brian2 network, in plain form and in the fastest form found for Brian2 itself."""

import brian2 as b
from brian2 import Hz, ms, second

from .workload import BIAS, DT, INHIBITION, NOISE, PERIOD, Workload


def build(work: Workload, hand_tuned: bool) -> b.Network:
    constants = {
        "bias": BIAS,
        "noise": NOISE,
        "inhibition": INHIBITION,
        "w_max": work.w_max,
        "tau_e": 1 * second,
    }
    constants |= {"eta": work.learning_rate / second, "tick": DT * second}
    common = {"method": "euler", "namespace": constants, "clock": b.Clock(DT * second)}
    inputs = b.NeuronGroup(
        work.inputs,
        "rate : Hz\ndx/dt = -x / (20*ms) : 1",
        threshold="rand() < rate * dt",
        reset="x += 1",
        name="inputs",
        **common,
    )
    neurons = b.NeuronGroup(
        work.neurons,
        """
        dv/dt = (bias - v + g_e - g_i) / (20*ms) + noise * sqrt(2 / (20*ms)) * xi : 1 (unless refractory)
        dg_e/dt = -g_e / (5*ms) : 1
        dg_i/dt = -g_i / (10*ms) : 1
        dy/dt = -y / (20*ms) : 1
        fired : 1
        """,
        threshold="v > 1",
        reset="v = 0; y += 1; fired += 1",
        refractory=2 * ms,
        name="neurons",
        **common,
    )
    plastic = (_scaled if hand_tuned else _plain)(inputs, neurons, common)
    plastic.connect(i=work.plastic[0], j=work.plastic[1])
    plastic.w = work.weights
    if hand_tuned:
        plastic.decay = 1
    inhibitory = b.Synapses(neurons, neurons, on_pre="g_i_post += inhibition", name="inhibitory", **common)
    inhibitory.connect(i=work.inhibitory[0], j=work.inhibitory[1])
    inputs.rate = work.rates * Hz
    return b.Network(inputs, neurons, plastic, inhibitory)


def _plain(inputs, neurons, common) -> b.Synapses:
    synapses = b.Synapses(
        inputs,
        neurons,
        """
        M : 1 (shared)
        dtrace/dt = -trace / tau_e : 1 (clock-driven)
        dw/dt = eta * M * trace : 1 (clock-driven)
        """,
        on_pre="g_e_post += w; trace -= y_post",
        on_post="trace += x_pre",
        name="plastic",
        **common,
    )
    synapses.run_regularly("w = clip(w, 0, w_max)", when="after_groups")
    return synapses


def _scaled(inputs, neurons, common) -> b.Synapses:
    """The engine's lazy passes done by hand, so that only spikes and one sweep per period touch a synapse."""
    weight = "weight = clip(w + trace * total, 0, w_max)\n"
    synapses = b.Synapses(
        inputs,
        neurons,
        "\n".join(
            [*(f"{name} : 1 (shared)" for name in ("M", "decay", "inverse", "total")), "trace : 1", "w : 1"]
        ),
        on_pre=weight + "g_e_post += weight; trace -= y_post * inverse; w = weight - trace * total",
        on_post=weight + "trace += x_pre * inverse; w = weight - trace * total",
        name="plastic",
        **common,
    )
    advance = "total += eta * M * decay * tick; decay *= 1 - tick / tau_e; inverse = 1 / decay"
    synapses.run_regularly(advance, when="groups")
    synapses.run_regularly(weight + "w = weight; trace *= decay", dt=PERIOD * second, order=-2)
    synapses.run_regularly("total = 0; decay = 1", dt=PERIOD * second, order=-1)
    return synapses


def python_task(work: Workload, network: b.Network, view):
    """The function to call after each period. `view(group, name)` gives a variable's array."""
    fired, rate = view(network["neurons"], "fired"), view(network["inputs"], "rate")
    modulator = view(network["plastic"], "M")

    def end_period() -> None:
        modulator[0] = work.modulator(fired)
        rate[:], fired[:] = work.rates, 0

    return end_period
