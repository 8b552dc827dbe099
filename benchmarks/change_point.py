"""The change-point learners through `simulate`, tables included, and against another package.

    pip install bayesian-changepoint-detection==0.2.dev1
    python -m benchmarks.change_point

That package keeps every run length and also infers the noise, so it does more than message passing does.
"""

import time
from functools import partial

import numpy as np

from trifactor import models, simulate
from trifactor.tasks import ObservationSequence, VolatileCategorical, VolatileGaussian

TASK = VolatileGaussian(noise=0.5, hazard=0.01)
LEARNERS = (
    *("ExactBayes", "MergingFilter", "MessagePassing", "ParticleFilter"),
    *("VariationalSMiLe", "SMiLe", "Nassar2012", "LeakyIntegrator"),
)


def seconds(function, rounds):
    """The median CPU time."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return np.median(times)


def microseconds_per_step(model, task, steps, rounds=5):
    simulate(model, task, steps=10)  # compiles, or loads the compiled code
    return seconds(partial(simulate, model, task, steps=steps), rounds) / steps * 1e6


def against_the_package(steps=8000):
    try:
        from bayesian_changepoint_detection import online_changepoint_detection as peer
    except ImportError:
        print("bayesian-changepoint-detection is not installed, so that comparison is left out.")
        return
    data = (
        simulate(models.MessagePassing.for_task(TASK), TASK, steps=steps).steps["next_observation"].to_numpy()
    )
    hazard = partial(peer.constant_hazard, 1 / TASK.hazard)
    theirs = seconds(
        lambda: peer.online_changepoint_detection(data, hazard, peer.StudentT(1, 0.25, 0.25, 0)), 1
    )
    print(f"{steps:,} observations: bayesian-changepoint-detection {theirs:.2f} s")
    for model in (models.MessagePassing.for_task(TASK), models.ExactBayes.for_task(TASK)):
        ours = seconds(lambda model=model: simulate(model, ObservationSequence(data)), 9)
        print(f"  {type(model).__name__:18}{ours * 1e3:6.1f} ms: {theirs / ours:,.0f}x")


def main():
    print("CPU µs per observation, in runs of 100,000: Gaussian, categorical")
    for name in LEARNERS:
        kind = getattr(models, name)
        tasks = (TASK,) if name.startswith("Nassar") else (TASK, VolatileCategorical(hazard=0.01))
        untuned = {kind.free_parameter: 0.1} if kind.free_parameter else {}
        times = [microseconds_per_step(kind.for_task(task, **untuned), task, 100_000) for task in tasks]
        print(f"  {name:18}" + "".join(f"{each:6.2f}" for each in times))
    print("MessagePassing, Gaussian, by length")
    for steps in (10**5, 10**6, 10**7):
        each = microseconds_per_step(models.MessagePassing.for_task(TASK), TASK, steps, rounds=3)
        print(f"  {steps:<18,}{each:6.2f}")
    against_the_package()


if __name__ == "__main__":
    main()
