"""The circuits that explore: the acting circuit, with a second actor and critic that are paid in novelty."""

from dataclasses import dataclass, replace
from typing import Any

from trifactor.core.contracts import Spaces
from trifactor.core.parameters import parameter
from trifactor.models import circuits as parts
from trifactor.models.circuits.agent import SpikingCircuit
from trifactor.models.network import Live


@dataclass(frozen=True, kw_only=True)
class SpikingMazeCircuit(SpikingCircuit):
    """`SpikingCircuit` with longer traces, a partial reset, and a novelty pathway with its own dopamine:

        npe = novelty_weight × novelty + novelty_discount × novelty value now - novelty value before

    novelty      gain on that dopamine; 0 is the lesion
    habituation  the share of a state's novelty that one visit takes
    recovery     the periods over which it comes back

    A full reset would be wrong here: a move that leads somewhere new may still be the right move.
    """

    change_odds: float = parameter(0.1, above=0, at_most=1e6)
    prior_count: float = parameter(0.055, at_least=1e-9, at_most=1e6)
    critic_learning_rate: float = parameter(0.25, at_least=0, at_most=1)
    trace_decay: float = parameter(0.75, at_least=0, at_most=1)
    consolidation: float = parameter(0.0, at_least=0, at_most=1)
    pool_noise: float = parameter(0.04, at_least=0, at_most=1)
    novelty: float = parameter(1.0, at_least=0, at_most=100)
    novelty_weight: float = parameter(0.35, at_least=0, at_most=1)
    novelty_discount: float = parameter(0.7, at_least=0, at_most=1)
    novelty_learning_rate: float = parameter(0.17, at_least=0, at_most=10)
    habituation: float = parameter(0.1, at_least=0, at_most=1)
    recovery: float = parameter(800.0, at_least=1)

    def pool_sizes(self) -> tuple[int, int]:
        return 32, 20

    def actor_rule(self) -> "parts.Rule":
        return replace(super().actor_rule(), reset=0.2 * self.reset)

    def critic_rule(self) -> "parts.Rule":
        return replace(super().critic_rule(), start=0.0, reset=0.8 * self.reset, boost=self.boost)

    def assemble(self, builder: "parts.Builder", spaces: Spaces) -> dict[str, Any]:
        made = super().assemble(builder, spaces)
        inputs = made["inputs"]  # to this pathway a blank screen is one more state
        cells = parts.novelty_cells(builder, inputs, habituation=self.habituation, recovery=self.recovery)
        critic = parts.critic(builder, "novelty_critic")
        dopamine = parts.dopamine(
            builder,
            critic,
            name="novelty_dopamine",
            discount=self.novelty_discount,
            gain=self.novelty,
            payoff=(cells, self.novelty_weight),
        )
        actor_rule = parts.Rule(
            learning_rate=self.novelty_learning_rate,
            start=0.0,
            lowest=-0.3,
            highest=0.3,
            reset=0.7 * self.reset,
            boost=self.boost,
        )
        critic_rule = parts.Rule(
            learning_rate=0.2, start=1.25, highest=1.5, reset=0.5 * self.reset, boost=self.boost
        )
        factors: dict[str, Any] = {"teacher": dopamine, "noradrenaline": made["noradrenaline"]}
        parts.three_factor_synapses(
            builder, "novelty_policy", made["lit"], made["actor"], actor_rule, **factors
        )
        parts.three_factor_synapses(
            builder, "novelty_valuation", inputs, critic, critic_rule, eligibility="tag_pre", **factors
        )
        return made

    def outcome_signals(self, live: Live) -> dict[str, float]:
        return super().outcome_signals(live) | {
            "novelty": live["novelty_memory.value"].item(),
            "npe": live["novelty_dopamine_release.rpe"].item(),
        }


@dataclass(frozen=True, kw_only=True)
class RateMazeCircuit(SpikingMazeCircuit):
    """`SpikingMazeCircuit` with one rate unit in place of each pool of cells."""

    spiking = False
