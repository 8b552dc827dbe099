"""Resetting values beats softening choice (Sakamoto, Okuzaki, Sato and Mushiake)."""

from trifactor.runs.experiments.experience_reset import all_models, paper
from trifactor.runs.experiments.findings import Findings, Settings


def run(settings: Settings) -> Findings:
    return paper.run(settings) + all_models.run(settings)
