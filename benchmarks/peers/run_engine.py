"""The workload in plain form on the compiled engine. Arguments: size, seconds per round, precision."""

import sys

from trifactor.engine import Stepper  # isort: skip
import brian2

from .brian2_network import build, python_task
from .workload import PERIOD, SIZES, Workload


def closed_loop(work: Workload, precision: str = "float64"):
    """A function that runs a given number of periods."""
    brian2.prefs.codegen.target = "numpy"
    network = build(work, hand_tuned=False)
    stepper = Stepper(network, PERIOD * brian2.second, seed=1, precision=precision)
    end_period = python_task(work, network, stepper.view)

    def advance(periods: int) -> None:
        for _ in range(periods):
            stepper.step()
            end_period()

    return advance


if __name__ == "__main__":
    size, seconds, precision = sys.argv[1:]
    work = Workload(*SIZES[size])
    work.serve(closed_loop(work, precision), float(seconds))
