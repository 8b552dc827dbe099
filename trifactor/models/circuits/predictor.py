"""The circuits that only predict: the world model, its error cells and noradrenaline, with no reward."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from trifactor.core.contracts import Spaces
from trifactor.core.errors import InputError
from trifactor.core.parameters import check_parameter_names, parameter
from trifactor.models import circuits as parts
from trifactor.models.circuits.circuit import Circuit
from trifactor.models.circuits.coding import NumberCode, count_inputs
from trifactor.models.network import Live, Moment

if TYPE_CHECKING:
    from brian2 import Network

_number_code = lru_cache(NumberCode)


@dataclass(frozen=True, kw_only=True)
class SpikingPredictor(Circuit):
    """Spiking cells that learn what comes next. With noradrenaline γ, once a period and for each channel:

        count ← (1 - γ eligibility) count + eligibility × observed
        prediction = (count + prior_count × prior) / (Σ count + prior_count)

    A surprise erases the counts, so the effective learning rate, 1 / (Σ count + prior_count), jumps.

    noise                     for numbers: their spread round the hidden mean. None for symbols
    prior_mean, prior_spread  for numbers: where the hidden mean may lie
    transitions               predict each symbol from the one before
    leak                      the share of all counts, eligible or not, lost each period: a second control

    The remaining parameters are those of `Circuit`. `for_task` sets them from a task's statistics.
    """

    change_odds: float = parameter(0.4, above=0, at_most=1e6)
    prior_count: float = parameter(0.5, at_least=1e-9, at_most=1e6)
    release_threshold: float = parameter(0.15, at_least=0, below=1)
    noise: float | None = parameter(None, above=0)
    prior_mean: float = parameter(0.0)
    prior_spread: float = parameter(1.0, above=0)
    transitions: bool = False
    leak: float = parameter(0.0, at_least=0, at_most=1)

    @classmethod
    def for_task(cls, task: gymnasium.Env, **overrides: Any) -> Self:
        """A predictor with the task's true noise and prior, and odds of a change that suit it."""
        from trifactor.models.change_point.variational_smile import VariationalSMiLe

        check_parameter_names(cls, overrides)
        shared = {
            name: overrides[name] for name in ("noise", "prior_mean", "prior_spread") if name in overrides
        }
        untuned = {"change_odds": 1.0} if "change_odds" in overrides else {}
        smile = VariationalSMiLe.for_task(task, **shared, **untuned)
        if smile.noise is not None:
            prior_count = (smile.noise / smile.prior_spread) ** 2
        elif isinstance(task.observation_space, Discrete):
            prior_count = int(task.observation_space.n) * smile.concentration
        else:
            raise InputError(f"{cls.__name__} needs noise= for a sequence of numbers.")
        model = cls(prior_count=prior_count, noise=smile.noise, transitions=smile.transitions)
        # The odds follow curves through the circuit's best ones on nine tasks. With plain symbols it is
        # SMiLe, spike noise aside, and does best with no threshold. A threshold calls for higher odds.
        if smile.transitions:
            model = replace(model, change_odds=0.15 + 30 * smile.change_odds)
        elif smile.noise is not None:
            model = replace(model, change_odds=0.15 + 26 * smile.change_odds**2)
        else:
            model = replace(model, change_odds=0.8 * smile.change_odds, release_threshold=0)
        return replace(model, **overrides)

    @property
    def code(self) -> NumberCode | None:
        return None if self.noise is None else _number_code(self.noise, self.prior_mean, self.prior_spread)

    def pool_sizes(self) -> tuple[int, int]:
        """A number drives several channels at once, so each needs fewer cells than a symbol's."""
        return (32, 20) if self.code is None else (16, 10)

    def build(self, spaces: Spaces, generator: np.random.Generator) -> "Network":
        self._check(spaces)
        prior = np.full(spaces.states, 1 / spaces.states) if self.code is None else self.code.prior
        builder = self.new_builder(generator)
        inputs = parts.inputs(builder, count_inputs(spaces) if self.transitions else 1)
        self.add_world_model(builder, inputs, self.add_surprise(builder, prior), prior, leak=self.leak)
        return builder.network

    def _check(self, spaces: Spaces) -> None:
        name, space = type(self).__name__, spaces.observation
        if spaces.actions != 1:
            raise InputError(
                f"{name} cannot act, but the task has {spaces.actions} actions. Use SpikingCircuit."
            )
        if self.noise is None and not isinstance(space, Discrete):
            raise InputError(
                f"The task shows numbers, so {name} needs their noise; use {name}.for_task(task)."
            )
        if self.noise is not None and (not (isinstance(space, Box) and spaces.coded) or self.transitions):
            raise InputError(
                f"{name}: noise is for single numbers without transitions; the task shows {space}."
            )

    def _context(self, observation: Any) -> int:
        return int(observation) if self.transitions and observation is not None else 0

    def show(self, live: Live, moment: Moment) -> None:
        share = live["inputs.share"].reshape(live.spaces.states if self.transitions else 1, -1)
        share[:] = 0
        share[self._context(moment.observation)] = moment.observation is not None
        arrived = live["outcomes.arrived"]
        arrived[:] = 0
        if moment.outcome is not None and self.code is not None:
            arrived[:] = self.code.tuning(np.asarray(moment.outcome).item())
        elif moment.outcome is not None:
            arrived[moment.outcome] = 1

    def force(self, live: Live, action: int | None) -> None:
        """There is only one action."""

    def choose(self, live: Live) -> int:
        return 0

    def outcome_signals(self, live: Live) -> dict[str, float]:
        """The estimates are for the context now shown; the learning rate is that of the one before."""
        predicted = live["outcomes.predicted"]
        shape = live.spaces.states if self.transitions else 1, -1, len(predicted)
        weights = (
            live["world.probability"].reshape(shape)[self._context(live.shown[-1].observation)].mean(axis=0)
        )
        spikes = predicted / (predicted.sum() or math.nan)
        totals = live["world.total"].reshape(shape)[self._context(live.shown[0].observation), :, 0]
        signals = super().outcome_signals(live) | {"learning_rate": 1 / (totals.mean() + self.prior_count)}
        for name, belief in (("estimate", weights), ("spike_estimate", spikes)):
            if self.code is None:
                signals |= {f"{name}_{symbol}": value for symbol, value in enumerate(belief.tolist())}
            else:
                signals[name] = float(self.code.centres @ belief)
        return signals


@dataclass(frozen=True, kw_only=True)
class RatePredictor(SpikingPredictor):
    """`SpikingPredictor` with one rate unit in place of each pool of cells."""

    spiking = False
