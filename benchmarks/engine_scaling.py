"""How the engine's time and memory grow with the number of synapses and with the duration.

python -m benchmarks.engine_scaling
"""

import resource
import sys

from .peers.race import Contender, serve, timed
from .peers.workload import PERIOD, Workload

# Inputs and neurons; a tenth of the pairs are connected.
SIZES = [(1000, 2000), (2000, 5000), (4000, 8000), (7000, 14300)]


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def serve_engine(inputs: int, neurons: int, periods: int) -> None:
    from .peers.run_engine import closed_loop

    work = Workload(inputs, neurons, 0.1)
    work.learning_rate = 0.0 if periods > 10 else work.learning_rate  # long learning would lower the rates
    advance = closed_loop(work)
    advance(1)

    def one_round() -> dict:
        cost = timed(lambda: advance(periods)) / (periods * PERIOD)
        return {"cost": cost, "synapses": len(work.weights), "memory": peak_megabytes()}

    serve(one_round)


def main() -> None:
    print(f"{'synapses':>12}{'CPU ms per s':>14}{'ns per synapse':>16}{'peak MB':>9}{'start-up, s':>13}")
    for size in SIZES:
        Contender("benchmarks.engine_scaling", *size, 1).close()  # compiling would count in the peak
        contender = Contender("benchmarks.engine_scaling", *size, 2)
        result = contender.run()
        contender.close()
        synapses, cost = result["synapses"], result["cost"]
        print(
            f"{synapses:12,}{cost * 1e3:14.0f}{cost * 1e9 / synapses:16.0f}"
            f"{result['memory']:9.0f}{contender.start_up:13.1f}",
            flush=True,
        )
    print(f"\n{'simulated s':>12}{'CPU ms per s':>14}{'peak MB':>9}")
    contender = Contender("benchmarks.engine_scaling", 500, 400, 400)
    for number in range(1, 11):
        result = contender.run()
        if number in (1, 2, 5, 10):
            print(f"{number * 400 * PERIOD:12.0f}{result['cost'] * 1e3:14.2f}{result['memory']:9.0f}")
    contender.close()


if __name__ == "__main__":
    serve_engine(*map(int, sys.argv[1:])) if sys.argv[1:] else main()
