"""Closed-loop three-factor learning on the engine and on other simulators, side by side.

python -m benchmarks.engine [--sizes dense sparse large] [--peers PYTHON_WITH_ANNARCHY_AND_NEST]
"""

import argparse
import sys

from .peers.race import Contender, is_installed, race
from .peers.workload import SIZES

ENGINE = "trifactor float64"
# Name: the module in benchmarks/peers, its precision, and the package that it needs.
CONTENDERS = {
    ENGINE: ("run_engine", "float64", None),
    "trifactor float32": ("run_engine", "float32", None),
    "Brian2 standalone float64": ("run_brian2_standalone", "float64", None),
    "Brian2 standalone float32": ("run_brian2_standalone", "float32", None),
    "Brian2 runtime (Cython)": ("run_brian2_runtime", "float64", None),
    "ANNarchy float64": ("run_annarchy", "float64", "ANNarchy"),
    "ANNarchy float32": ("run_annarchy", "float32", "ANNarchy"),
    "NEST": ("run_nest", "float64", "nest"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--peers", default=sys.executable, help="a Python that has ANNarchy or NEST")
    parser.add_argument("--skip", nargs="+", default=[], help="leave out contenders with these words")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for size in options.sizes:
        # Learning lowers the rates after about 50 s, so all rounds together stay below that.
        seconds = 1 if size == "large" else 8
        contenders = {}
        for name, (module, precision, package) in CONTENDERS.items():
            if any(word in name for word in options.skip):
                continue
            if package and not is_installed(package, options.peers):
                print(f"{name} is not installed.")
                continue
            python = options.peers if package else sys.executable
            contenders[name] = Contender(
                f"benchmarks.peers.{module}", size, seconds, precision, python=python
            )
        results = race(contenders, options.rounds)
        print(f"\n{size:28}{'CPU ms per s':>14}{'x trifactor':>14}{'rate, Hz':>10}")
        for name, result in results.items():
            ratio = result["cost"] / results[ENGINE]["cost"]
            print(f"{name:28}{result['cost'] * 1e3:14.2f}{ratio:14.1f}{result['rate']:10.1f}", flush=True)


if __name__ == "__main__":
    main()
