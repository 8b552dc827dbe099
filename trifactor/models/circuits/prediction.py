"""The world model: cells that predict the outcome, and cells that compare it with what came."""

import numpy as np
from brian2 import NeuronGroup, ms

from trifactor.core.errors import InputError
from trifactor.models.circuits.builder import Builder, Population, link
from trifactor.models.circuits.plasticity import Rule, three_factor_synapses

MAX_SYNAPSES = 10_000_000

# Set `arrived` (0 to 1) in each period. `predicted` is the prediction cells' last word on each outcome.
OUTCOMES = """
arrived : 1
predicted : 1
errors : 1
confirmations : 1
seen = errors + confirmations : 1
all_seen : 1 (linked)
"""

# A dendrite serves one action and one outcome. The three copies are for synapses, which in Brian2 cannot
# read a variable that is linked by index.
DENDRITES = """
dcurrent/dt = -current / synapse_time : 1
observed = seen / (all_seen + 1e-12) : 1 (constant over dt)
any_seen = int(all_seen > 0) : 1 (constant over dt)
taken = chosen : 1 (constant over dt)
seen : 1 (linked)
all_seen : 1 (linked)
outcome_prior : 1 (constant)
"""

# A weight counts outcomes, and noradrenaline erases the counts. A spike transmits the posterior mean.
# A leak, which only a control has, takes from all counts but the newest.
COUNTS = """
total += eligibility * any_seen_post - reset * noradrenaline * tagged * total
total -= leak * (total - eligibility * any_seen_post)
weight -= leak * (weight - eligibility * observed_post)
probability = (weight + prior_count * outcome_prior_post) / (total + prior_count)
"""


def error_cells(builder: Builder, outcomes: int, size: int) -> tuple[Population, Population]:
    """For each outcome, cells at 100 Hz × arrived × (1 - predicted), and at 100 Hz × arrived × predicted."""
    tally = builder.units("all_outcomes", 1, "all_seen : 1", on_update="all_seen = 0")
    units = builder.units(
        "outcomes", outcomes, OUTCOMES, on_update="predicted = 0; errors = 0; confirmations = 0"
    )
    link(units, tally, "all_seen")
    populations = []
    for name, part in (("error", "1 - predicted"), ("confirmation", "predicted")):
        model = f"""
        rate = counting * full_rate * arrived * clip({part}, 0, 1) : Hz
        arrived : 1 (linked)
        predicted : 1 (linked)
        """
        cells = builder.regular_cells(name, outcomes, size, model)
        link(cells.group, units, "arrived", "predicted", index=cells.pool)
        on_spike = f"{name}s_post += emitted_pre / size"
        builder.connect(
            f"{name}_count", cells.group, units, targets=cells.pool, on_spike=on_spike, size=cells.pool_size
        )
        on_spike = "all_seen_post += emitted_pre / size"
        builder.connect(f"{name}_total", cells.group, tally, on_spike=on_spike, size=cells.pool_size)
        populations.append(cells)
    return populations[0], populations[1]


def world_model(
    builder: Builder,
    inputs: Population,
    noradrenaline: NeuronGroup,
    prior: np.ndarray,
    *,
    prior_count: float,
    size: int,
    pools: NeuronGroup | None = None,
    leak: float = 0.0,
) -> None:
    """Prediction cells at 100 Hz × P(outcome | input, action), and the synapses "world" that learn it.

    P = (count + prior_count × prior) / (total + prior_count). With an actor's `pools`, each action has its
    own cells, which fire and learn only while its pool is winning. Add `error_cells` first.
    """
    outcomes = builder.network["outcomes"]
    actions = 1 if pools is None else len(pools)
    if (count := len(inputs.group) * actions * len(outcomes)) > MAX_SYNAPSES:
        raise InputError(f"The world model would have {count:,} synapses; the limit is {MAX_SYNAPSES:,}.")
    action, outcome = np.indices((actions, len(outcomes))).reshape(2, -1)
    gate = " = 1 : 1" if pools is None else " : 1 (linked)"
    dendrites = builder.units("dendrites", len(action), f"{DENDRITES}chosen{gate}", synapse_time=20 * ms)
    dendrites.outcome_prior_ = prior[outcome]
    link(dendrites, outcomes, "seen", index=outcome)
    link(dendrites, builder.network["all_outcomes"], "all_seen")
    model = f"rate = writing * full_rate * is_open * current : Hz\ncurrent : 1 (linked)\nis_open{gate}"
    cells = builder.regular_cells("prediction", len(action), size, model)
    link(cells.group, dendrites, "current", index=cells.pool)
    if pools is not None:
        link(dendrites, pools, "chosen", index=action)
        link(cells.group, pools, "is_open", index=action[cells.pool])
    builder.connect(
        "expectation",
        cells.group,
        outcomes,
        targets=outcome[cells.pool],
        on_spike="predicted_post += emitted_pre / (size * full_rate * writing_duration)",
        size=cells.pool_size,
    )
    synapses = three_factor_synapses(
        builder,
        "world",
        inputs,
        Population(dendrites, 1),
        Rule(learning_rate=1, start=0, highest=np.inf),
        teacher="observed_post",
        noradrenaline=noradrenaline,
        eligibility="clip(tag_pre, 0, 1) * clip(taken_post, 0, 1)",
        efficacy="probability",
        model="total : 1\nprobability : 1",
        after_update=COUNTS,
        prior_count=prior_count,
        leak=leak,
    )
    synapses.probability_ = np.tile(prior[outcome], len(inputs.group))
