"""What all built-in circuits share: the clock, and the path from outcome to noradrenaline."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from trifactor.core.contracts import PERIOD
from trifactor.core.errors import InputError
from trifactor.core.parameters import parameter
from trifactor.models import circuits as parts
from trifactor.models.network import Live, NetworkModel

if TYPE_CHECKING:
    from brian2 import NeuronGroup


@dataclass(frozen=True, kw_only=True)
class Circuit(NetworkModel):
    """
    period, time_step    in seconds; the windows within a period are fractions of it
    noradrenaline        gain on the noradrenaline that reaches synapses; 0 is the lesion
    tonic_noradrenaline  hold it at this level instead: the control for every claim about surprise
    change_odds          m, the odds of a change that the noradrenaline cells assume
    release_threshold    the change probability below which no noradrenaline reaches synapses
    prior_count          the weight of the world model's prior, in observations
    """

    period: float = parameter(PERIOD, at_least=0.25, at_most=10)
    time_step: float = parameter(0.001, at_least=0.00005, at_most=0.002)
    noradrenaline: float = parameter(1.0, at_least=0, at_most=100)
    tonic_noradrenaline: float | None = parameter(None, at_least=0, at_most=1)
    change_odds: float = parameter(0.05, above=0, at_most=1e6)
    release_threshold: float = parameter(0.0, at_least=0, below=1)
    prior_count: float = parameter(0.01, at_least=1e-9, at_most=1e6)

    spiking: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        ticks = self.period / self.time_step
        if not math.isclose(ticks, round(ticks)):
            raise InputError(
                f"{type(self).__name__}: period is {self.period:g} s, which is not a whole number of time "
                f"steps of {self.time_step:g} s."
            )

    def new_builder(self, generator: np.random.Generator) -> "parts.Builder":
        return parts.Builder(self.period, self.time_step, generator, spiking=self.spiking)

    def pool_sizes(self) -> tuple[int, int]:
        """Prediction cells, and error cells, per outcome. It takes more to tell rare outcomes from none."""
        raise NotImplementedError

    def add_surprise(self, builder: "parts.Builder", prior: np.ndarray) -> "NeuronGroup":
        """Add the error, confirmation and noradrenaline cells, and return the release."""
        error, confirmation = parts.error_cells(builder, len(prior), self.pool_sizes()[1])
        return parts.noradrenaline(
            builder,
            error,
            confirmation,
            prior,
            change_odds=self.change_odds,
            gain=self.noradrenaline,
            tonic=self.tonic_noradrenaline,
            threshold=self.release_threshold,
        )

    def add_world_model(
        self,
        builder: "parts.Builder",
        inputs: "parts.Population",
        noradrenaline: "NeuronGroup",
        prior: np.ndarray,
        **options: Any,
    ) -> None:
        size = self.pool_sizes()[0]
        parts.world_model(
            builder, inputs, noradrenaline, prior, prior_count=self.prior_count, size=size, **options
        )

    def outcome_signals(self, live: Live) -> dict[str, Any]:
        return {
            "log_surprise": live["noradrenaline_release.log_surprise"].item(),
            "change_probability": live["noradrenaline_release.change_probability"].item(),
            "noradrenaline": live["noradrenaline_release.level"].item(),
        }
