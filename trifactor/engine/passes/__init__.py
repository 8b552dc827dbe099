"""Optimisations found from the equations. Each changes results by rounding at most."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ..operations import Program
from ..queues import Queue
from .idle import skip_idle
from .layouts import Layouts
from .lazy_decay import lazy_decay
from .lazy_weights import lazy_weights
from .regroup import regroup
from .single import narrow

PASSES = ("lazy_decay", "lazy_weights", "skip_idle", "layouts", "regroup", "block_random")


def optimise(program: Program, passes: Collection[str], queues: Mapping[str, Queue]) -> Program:
    if "lazy_decay" in passes:
        program = lazy_decay(program)
    if "lazy_weights" in passes:
        program = lazy_weights(program)
    program = program.map(Layouts(queues, specialise="layouts" in passes).with_loop)
    if "skip_idle" in passes:
        program = program.map(skip_idle)
    if "regroup" in passes:
        program = program.map(regroup)
    return program.map(narrow)
