"""The workload in NEST, whose dopamine synapse is given the modulator as a negative baseline."""

import os
import sys

import numpy as np

from .workload import BIAS, INHIBITION, NOISE, PERIOD, SIZES, Workload

os.environ["PYNEST_QUIET"] = "1"
import nest

size, seconds, _ = sys.argv[1:]
work = Workload(*SIZES[size])
nest.verbosity = nest.VerbosityLevel.ERROR
nest.set(resolution=1.0, local_num_threads=1)
# With C_m equal to tau_m, currents are in units of the threshold.
membrane = {"C_m": 20.0, "tau_m": 20.0, "E_L": 0.0, "V_m": 0.0, "V_reset": 0.0, "V_th": 1.0, "t_ref": 1.0}
currents = {"tau_syn_ex": 5.0, "tau_syn_in": 10.0, "I_e": BIAS, "tau_minus": 20.0}
neurons = nest.Create("iaf_psc_exp", work.neurons, membrane | currents)
nest.Connect(nest.Create("noise_generator", params={"std": NOISE * 40**0.5, "dt": 1.0}), neurons)
generators, inputs = nest.Create("poisson_generator", 4), nest.Create("parrot_neuron", work.inputs)
block = work.inputs // 4
for number in range(4):
    nest.Connect(generators[number], inputs[number * block : (number + 1) * block])
rule = {
    "A_plus": 1.0,
    "A_minus": 1.0,
    "tau_plus": 20.0,
    "tau_c": 1000.0,
    "b": 0.0,
    "Wmin": 0.0,
    "Wmax": work.w_max,
}
transmitter = nest.Create("volume_transmitter", params={"deliver_interval": 500})
nest.SetDefaults("stdp_dopamine_synapse", rule | {"volume_transmitter": transmitter})
for source, (pre, post), model, weights in [
    (inputs, work.plastic, "stdp_dopamine_synapse", work.weights),
    (neurons, work.inhibitory, "static_synapse", np.full(len(work.inhibitory[0]), -INHIBITION)),
]:
    ends = pre.astype(np.int64) + source[0].global_id, post.astype(np.int64) + neurons[0].global_id
    nest.Connect(*ends, "one_to_one", {"synapse_model": model, "weight": weights, "delay": np.ones(len(pre))})
halves = nest.Create("spike_recorder", 2)
nest.Connect(neurons[: work.neurons // 2], halves[0])
nest.Connect(neurons[work.neurons // 2 :], halves[1])


def advance(periods: int) -> None:
    for _ in range(periods):
        generators.rate = work.rates[::block].tolist()
        nest.Simulate(PERIOD * 1e3)
        nest.SetDefaults(
            "stdp_dopamine_synapse", {"b": -work.modulator(halves.n_events) * work.learning_rate * 1e-3}
        )
        halves.n_events = 0


work.serve(advance, float(seconds))
