"""A Gymnasium task of our own, learned by the built-in circuit and by one assembled from its parts.

python examples/own_task.py
"""

from dataclasses import dataclass

import gymnasium
import numpy as np

import trifactor
from trifactor.models import NetworkModel, SpikingCircuit
from trifactor.models import circuits as parts


class ReversalLearning(gymnasium.Env):
    """One of two odours is shown, and each calls for its own lever. Every `block` trials they swap."""

    observation_space = gymnasium.spaces.Discrete(2)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, block=100):
        self.block = block

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.trial = 0 if seed is not None else self.trial + 1  # a seed starts a session
        self.odour = int(self.np_random.integers(2))
        return self.odour, {}

    def step(self, action):
        correct = bool(action == (self.odour + self.trial // self.block) % 2)
        return self.odour, float(correct), True, False, {"correct": correct}


@dataclass(frozen=True, kw_only=True)
class DopamineOnly(NetworkModel):
    """An actor and a critic, with no world model and no noradrenaline."""

    learning_rate: float = 0.2

    def build(self, spaces, generator):
        builder = parts.Builder(self.period, 0.001, generator)
        odours = parts.inputs(builder, spaces.states)
        actor, _ = parts.actor(builder, spaces.actions)
        critic = parts.critic(builder)
        dopamine = parts.dopamine(builder, critic)
        policy, valuation = (parts.Rule(learning_rate=rate, start=0.4) for rate in (self.learning_rate, 0.1))
        parts.three_factor_synapses(builder, "policy", odours, actor, policy, teacher=dopamine)
        parts.three_factor_synapses(
            builder, "valuation", odours, critic, valuation, teacher=dopamine, eligibility="tag_pre"
        )
        return builder.network

    def show(self, live, moment):
        lit = np.arange(live.spaces.states) == moment.observation
        live["inputs.share"].reshape(len(lit), -1)[:] = lit[:, None]
        live["dopamine.reward"] = moment.reward

    def choose(self, live):
        return int(live["pools.votes"].argmax())

    def outcome_signals(self, live):
        return {"rpe": live["dopamine_release.rpe"].item()}


def main():
    for model in (SpikingCircuit(), DopamineOnly()):
        run = trifactor.simulate(model, ReversalLearning(), trials=500, seed=1)
        print(f"{type(model).__name__}: {run.trials['correct'].mean():.0%} correct")


if __name__ == "__main__":
    main()
