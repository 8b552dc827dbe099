"""One sweep of spiking circuits on one worker and on two. Needs two idle cores.

python -m benchmarks.two_cores
"""

import time

import trifactor
from trifactor.models import SpikingCircuit
from trifactor.tasks import TargetSearch


def main():
    task = TargetSearch(fixation_trials=100, fixed_target_trials=60)
    trifactor.simulate(SpikingCircuit(), task, steps=1)  # fills the cache
    seconds, tables = {}, {}
    for workers in (1, 2):
        started = time.perf_counter()
        tables[workers] = trifactor.sweep(SpikingCircuit(), task, seeds=16, trials=2000, workers=workers)
        seconds[workers] = time.perf_counter() - started
    print(
        f"One worker {seconds[1]:.0f} s; two, their start included, {seconds[2]:.0f} s: "
        f"{seconds[1] / seconds[2]:.2f}x. The same table: {tables[1].equals(tables[2])}"
    )


if __name__ == "__main__":
    main()
