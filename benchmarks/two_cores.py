"""One sweep of spiking circuits on one worker and on two, in alternation. Needs two idle cores.

python -m benchmarks.two_cores
"""

import statistics
import time

import trifactor
from trifactor.models import SpikingCircuit
from trifactor.tasks import TargetSearch

TASK = TargetSearch(fixation_trials=100, fixed_target_trials=60)


def timed_sweep(workers, seeds=8, trials=2000):
    started = time.perf_counter()
    table = trifactor.sweep(SpikingCircuit(), TASK, seeds=seeds, trials=trials, workers=workers)
    return time.perf_counter() - started, table


def main(rounds=5):
    timed_sweep(1, seeds=1, trials=1)  # fills the cache
    print(f"Starting two workers, once in a process: {timed_sweep(2, seeds=2, trials=1)[0]:.1f} s")
    ratios = []
    for _ in range(rounds):
        (one, first), (two, second) = timed_sweep(1), timed_sweep(2)
        ratios.append(one / two)
        print(f"One worker {one:.1f} s, two {two:.1f} s. The same table: {first.equals(second)}", flush=True)
    print(f"Median {statistics.median(ratios):.2f}x")


if __name__ == "__main__":
    main()
