"""Brian2's C++ standalone mode with its default compiler flags, timed around the simulation loop alone."""

import brian2

from .race import build_folder


def begin(precision: str = "float64") -> None:
    """Call before building the network."""
    brian2.set_device("cpp_standalone", build_on_run=False)
    brian2.prefs.devices.cpp_standalone.extra_make_args_unix = ["-j1"]
    brian2.prefs.core.default_float_dtype = getattr(brian2, precision)


def build(network: brian2.Network, seconds: float, name: str):
    """Compile, and return a function that runs the program and gives its CPU seconds per simulated second."""
    folder, device = build_folder(name), brian2.get_device()
    device.insert_code("before_network_run", "const std::clock_t started = std::clock();")
    device.insert_code(
        "after_network_run", 'std::ofstream("cpu.txt") << double(std::clock() - started) / CLOCKS_PER_SEC;'
    )
    network.run(seconds * brian2.second, namespace={})
    device.build(directory=str(folder), run=False)

    def run() -> float:
        device.run(with_output=False)
        return float((folder / "cpu.txt").read_text()) / seconds

    return run
