"""The learning rule. Every plastic synapse of every circuit follows it."""

from dataclasses import dataclass
from typing import Any

from brian2 import NeuronGroup, Synapses, linked_var

from trifactor.models.circuits.builder import Builder, Population
from trifactor.models.circuits.sensory import trace_constants

# Once a period, noradrenaline pulls the weights of the cells that were just active back to their prior
# (the reset), and multiplies the rate at which the teaching signal trains eligible synapses (the boost).
# `credit` carries eligibility over later periods; it is replaced on a revisit, and ends with the trial.
RULE = """
tagged = clip(tag_pre, 0, 1)
credit = trace_decay * (1 - tagged) * credit + clip(eligibility, 0, 1)
weight += reset * noradrenaline * tagged * (prior - weight)
weight += learning_rate * (1 + boost * noradrenaline) * teaching * credit
weight = clip(weight, lowest, highest)
credit *= 1 - between_trials_pre
"""

TRANSMISSION = "current_post += {efficacy} * emitted_pre / (source_cells * full_rate * synapse_time)"

# Pre- and postsynaptic activity together; five spikes in the writing window make a synapse fully eligible.
HEBBIAN = "deligibility/dt = -eligibility / trace_time : 1 (clock-driven)"
HEBBIAN_ON_POST = (
    "eligibility += writing_pre * driven_pre * decay_by_update * emitted_post"
    " / (0.5 * full_rate * writing_duration)"
)

# A weight that stays strong leaves a habit. Habits saturate, and one input cell's habits share one budget,
# so the prior says which actions have ever paid there, not for how long they did.
CONSOLIDATION = """
habit += consolidation * clip(tag_pre, 0, 1) * clip(weight - strong, 0, 1) * (1 - habit)
habit_total_pre += habit / target_cells
"""
HABIT_PRIOR = "start + (highest - start) * habit / clip(habit_total_pre, 1, inf)"


@dataclass(frozen=True, kw_only=True)
class Rule:
    """The constants of RULE. The prior is `start`, unless there is a `consolidation` rate for habits."""

    learning_rate: float
    start: float
    lowest: float = 0.0
    highest: float = 1.0
    reset: float = 1.0
    boost: float = 0.0
    trace_decay: float = 0.0
    consolidation: float | None = None
    strong: float = 0.55


def three_factor_synapses(
    builder: Builder,
    name: str,
    source: Population,
    target: Population,
    rule: Rule,
    *,
    teacher: NeuronGroup | str,
    noradrenaline: NeuronGroup | None = None,
    eligibility: str | None = None,
    efficacy: str = "weight",
    model: str = "",
    after_update: str = "",
    **constants: Any,
) -> Synapses:
    """All-to-all synapses from input cells, which give the target a mean `current` of Σ share × weight.

    teacher        the release of a dopamine part, or an expression for a local teaching signal
    noradrenaline  the release of a noradrenaline part; without it there is no reset and no boost
    eligibility    an expression, such as "tag_pre"; by default a Hebbian trace
    efficacy, model, after_update   what a spike transmits, and further variables and statements for that

    The target's `current` must decay with its constant `synapse_time`.
    """
    constants |= {symbol: float(value) for symbol, value in vars(rule).items() if value is not None}
    steps = {"learn": RULE + after_update}
    equations = [
        "weight : 1\ncredit : 1",
        f"teaching = {teacher} : 1" if isinstance(teacher, str) else "teaching : 1 (linked)",
        "noradrenaline = 0 : 1" if noradrenaline is None else "noradrenaline : 1 (linked)",
        HEBBIAN if eligibility is None else f"eligibility = {eligibility} : 1",
        "prior = start : 1" if rule.consolidation is None else f"habit : 1\nprior = {HABIT_PRIOR} : 1",
        model,
    ]
    if eligibility is None:
        steps["learn"] += "\neligibility = 0"
    if rule.consolidation is not None:
        steps = {"consolidate": CONSOLIDATION} | steps
    synapses = builder.connect(
        name,
        source.group,
        target.group,
        "\n".join(equations),
        pathways={
            "on_pre": {"pre": TRANSMISSION.format(efficacy=efficacy)} | steps,
            "on_post": HEBBIAN_ON_POST if eligibility is None else None,
            "on_event": {"pre": "spike"} | dict.fromkeys(steps, "update"),
        },
        source_cells=source.pool_size,
        target_cells=target.pool_size,
        synapse_time=target.group.namespace["synapse_time"],
        **trace_constants(builder),
        **constants,
    )
    for order, step in enumerate(steps):
        getattr(synapses, step).order = order
    synapses.weight_ = rule.start
    if not isinstance(teacher, str):
        synapses.teaching = linked_var(teacher, "level")
    if noradrenaline is not None:
        synapses.noradrenaline = linked_var(noradrenaline, "level")
    return synapses
