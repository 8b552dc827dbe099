"""The hand-tuned workload in Brian2's Cython mode, with the task in a network operation."""

import sys
import time

import brian2

from .brian2_network import build, python_task
from .race import build_folder, serve
from .workload import DT, PERIOD, SIZES, Workload

size, seconds, _ = sys.argv[1:]
brian2.prefs.codegen.runtime.cython.cache_dir = str(build_folder("cython"))
work = Workload(*SIZES[size])
brian2.prefs.codegen.target = "numpy"
network = build(work, hand_tuned=True)
brian2.prefs.codegen.target = "cython"
end_period = python_task(work, network, lambda group, name: group.variables[name].get_value())
stamps = []


@brian2.network_operation(dt=PERIOD * brian2.second, when="start")
def task(t):
    if t > DT * brian2.second:
        end_period()
    stamps.append(time.process_time())


def one_round() -> dict:
    # Timing from inside the run leaves out the preparation that each call of run() repeats.
    stamps.clear()
    network.run((float(seconds) + PERIOD) * brian2.second, namespace={})
    cost = (stamps[-1] - stamps[0]) / ((len(stamps) - 1) * PERIOD)
    return {"cost": cost, "rate": work.spikes / work.neurons / (work.periods * PERIOD)}


network.add(task)
network.run(PERIOD * brian2.second, namespace={})
serve(one_round)
