"""A spiking circuit learns target search, and noradrenaline resets it at a switch."""

from trifactor.runs.experiments.circuit_reset import error_cells, lesions, switch
from trifactor.runs.experiments.findings import Findings, Settings


def run(settings: Settings) -> Findings:
    return switch.run(settings) + lesions.run(settings) + error_cells.run(settings)
