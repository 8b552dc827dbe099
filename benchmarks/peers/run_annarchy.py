"""The hand-tuned workload in ANNarchy, with the task in Python. ANNarchy counts time in milliseconds."""

import os
import sys

import numpy as np
from scipy.sparse import csr_matrix

from .race import build_folder
from .workload import BIAS, INHIBITION, NOISE, PERIOD, SIZES, Workload

size, seconds, precision = sys.argv[1:]
del sys.argv[1:]  # ANNarchy reads the command line when imported
import ANNarchy as ann  # noqa: E402

work = Workload(*SIZES[size])
network = ann.Network(dt=1.0, seed=1)
network.config(num_threads=1, dtype=getattr(ann, precision))
# The inputs carry the shared values of the scaled trace, and M includes the learning rate.
input_cell = ann.Neuron(
    parameters="rate = 0.0\nM = 0.0",
    equations="""
        chance = Uniform(0.0, 1.0)
        dx/dt = -x / 20.0 + 0.95 * spiking
        spiking = 0.0
        total = total + M * decay
        decay = decay * 0.999 : init=1.0
        inverse = 1.0 / decay
    """,
    spike="chance < rate * 0.001",
    reset="spiking += 1",
)
neuron = ann.Neuron(
    equations=f"""
        dv/dt = if spiking > 0.5: 0.0 else: ({BIAS} - v + g_exc - g_inh) / 20.0 + {NOISE * 0.1**0.5} * Normal(0.0, 1.0)
        dg_exc/dt = -g_exc / 5.0
        dg_inh/dt = -g_inh / 10.0
        dy/dt = -y / 20.0 + 0.95 * spiking
        spiking = 0.0
        fired = fired
    """,  # noqa: E501
    spike="v > 1.0",
    reset="v = 0.0; spiking += 1; fired += 1",
)
catch_up, rebase = f"w = clip(w + tag * pre.total, 0.0, {work.w_max})", "w -= tag * pre.total"
synapse = ann.Synapse(
    equations=f"{catch_up}\ntag = tag * pre.decay",
    pre_spike=f"{catch_up}\ng_target += w\ntag -= post.y * pre.inverse\n{rebase}",
    post_spike=f"{catch_up}\ntag += pre.x * pre.inverse\n{rebase}",
)
inputs, neurons = network.create(work.inputs, input_cell), network.create(work.neurons, neuron)
plastic = network.connect(inputs, neurons, "exc", synapse)
plastic.from_sparse(csr_matrix((work.weights, work.plastic), shape=(work.inputs, work.neurons)))
strengths = np.full(len(work.inhibitory[0]), INHIBITION)
network.connect(neurons, neurons, "inh").from_sparse(
    csr_matrix((strengths, work.inhibitory), shape=(work.neurons,) * 2)
)
network.compile(directory=os.path.relpath(build_folder(f"annarchy-{size}-{precision}")), silent=True)
plastic.enable_learning(period=PERIOD * 1e3, offset=PERIOD * 1e3 - 1)


def advance(periods: int) -> None:
    for _ in range(periods):
        inputs.rate = work.rates
        network.simulate(PERIOD * 1e3)
        inputs.M = work.learning_rate * 1e-3 * work.modulator(neurons.fired)
        neurons.fired, inputs.total, inputs.decay = 0.0, 0.0, 1.0


work.serve(advance, float(seconds))
