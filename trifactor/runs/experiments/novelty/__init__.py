"""Novelty, surprise and reward in a maze and in bandits: Xu et al. (2021), PLoS Comput Biol 17: e1009070."""

from trifactor.runs.experiments.findings import Findings, Settings
from trifactor.runs.experiments.novelty import bonuses, circuit, human_fits, maze, regret


def run(settings: Settings) -> Findings:
    choices = human_fits.read(settings)  # first, so that a wrong file is refused before any work
    simulated = maze.run(settings) + circuit.run(settings) + bonuses.run(settings) + regret.run(settings)
    return simulated + human_fits.run(settings, choices)
