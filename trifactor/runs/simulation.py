"""Runs a model on a task."""

from typing import Any

import gymnasium

from trifactor.core.errors import require_known
from trifactor.core.kernel_model import KernelModel
from trifactor.core.kernel_task import KernelTask
from trifactor.core.provenance import describe, plain, versions
from trifactor.core.record import Record
from trifactor.core.run import Run
from trifactor.runs.compiled_loop import run_compiled
from trifactor.runs.participants import Participant
from trifactor.runs.progress import progress_bar
from trifactor.runs.python_loop import run_in_python
from trifactor.runs.session import Session
from trifactor.runs.tabulation import tabulate


def simulate(
    model: Any,
    task: gymnasium.Env,
    *,
    trials: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    record: Record | None = None,
    engine: str = "compiled",
    progress: bool = False,
) -> Run:
    """Run `model` on `task`. One seed fixes the run."""
    session = Session(model, task, seed, trials, steps, Record() if record is None else record)
    return run_session(session, engine=engine, progress=progress)


def run_session(session: Session, *, engine: str = "compiled", progress: bool = False) -> Run:
    """Choose the loop, run it, and tabulate. Simulation and replay both come through here."""
    model, task, record = session.model, session.task, session.record
    require_known(f"engine for {type(model).__name__}", engine, ("compiled", "python"))
    kernels_only = isinstance(model, KernelModel) and isinstance(task, KernelTask)
    with progress_bar(type(model).__name__ if progress else None, session.expected_steps) as report:
        if engine == "compiled" and kernels_only and not (record.spikes or record.traces):
            history = run_compiled(session, report)
        else:
            history = run_in_python(session, Participant(session), report)
    metadata = {
        "model": describe(model),
        "task": describe(task),
        "seed": session.seed,
        "engine": engine,
        "period": history.period,
        "record": plain(record)["parameters"],
        "versions": dict(versions()),
    }
    return Run(*tabulate(session, history), metadata, history.spikes, history.traces, history.state)
