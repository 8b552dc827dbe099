"""Times every feature through Python and through the command line, small and large, with peak memory.

    python -m benchmarks.features [WORD ...]     # only the rows whose name holds one of the words

Each figure is the wall time of a fresh process with a warm cache, imports included. Peak memory is that of
the largest process. The inputs are not those that the package was tuned on.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import trifactor

PRELUDE = "import trifactor as t; m, k = t.models, t.tasks\n"
SEARCH = "k.TargetSearch(spots=5, fixation_trials=80, fixed_target_trials=40)"
SEARCH_WORDS = "--task-set spots=5 --task-set fixation_trials=80 --task-set fixed_target_trials=40"


class Feature(NamedTuple):
    """`{n}` stands for the size."""

    name: str
    sizes: tuple[int, ...]
    python: str | None
    command: str | None


def simulation(name, sizes, model, task, words, unit="trials", more=""):
    python = f"task = {task}; t.simulate({model}, task, {unit}={{n}}{more}).save('out')"
    return Feature(f"{name} ({unit})", sizes, python, f"simulate {words} --{unit} {{n}} --out out")


GAUSSIAN = "k.VolatileGaussian(noise=0.7)", "--task volatile-gaussian --task-set noise=0.7"
FEATURES = [
    simulation("Spiking circuit", (500, 5000), "m.SpikingCircuit()", SEARCH, SEARCH_WORDS),
    simulation(
        "Spiking circuit, all spikes",
        (500, 5000),
        "m.SpikingCircuit()",
        SEARCH,
        f"{SEARCH_WORDS} --spikes all",
        more=", record=t.Record(spikes='all')",
    ),
    simulation(
        "Rate circuit", (500, 5000), "m.RateCircuit()", SEARCH, f"{SEARCH_WORDS} --model rate-circuit"
    ),
    simulation(
        "Spiking predictor",
        (2000, 20_000),
        "m.SpikingPredictor.for_task(task)",
        GAUSSIAN[0],
        f"{GAUSSIAN[1]} --model spiking-predictor",
        "steps",
    ),
    simulation(
        "Maze circuit",
        (10,),
        "m.SpikingMazeCircuit()",
        "k.TrapMaze()",
        "--task trap-maze --model spiking-maze-circuit",
    ),
    simulation("NNRL", (10_000, 1_000_000), "m.NNRL()", SEARCH, f"{SEARCH_WORDS} --model nnrl"),
    simulation(
        "Message passing",
        (100_000, 10_000_000),
        "m.MessagePassing.for_task(task)",
        GAUSSIAN[0],
        f"{GAUSSIAN[1]} --model message-passing",
        "steps",
    ),
    Feature("Load a run (trials)", (10_000, 1_000_000), "t.load('run{n}.h5')", None),
    Feature("Export NWB (trials)", (10_000, 100_000), "t.write_nwb(t.load('run{n}.h5'), 'out')", None),
    Feature(
        "Read and replay (choices)",
        (10_000, 1_000_000),
        "t.replay(m.QLearning(), t.read_choices('choices{n}.csv'))",
        None,
    ),
    Feature(
        "Fit Q-learning (choices)",
        (10_000, 100_000),
        "t.fit(m.QLearning, t.read_choices('choices{n}.csv'))",
        "fit choices{n}.csv --model q-learning --out out",
    ),
    Feature(
        "Compare counts, 500 trials (cells)",
        (50, 500),
        "t.compare(t.read_recording('trials.csv', counts='counts{n}.csv'), dict(r='reward', c='choice'), "
        "window='count').save('out')",
        "compare --trials trials.csv --counts counts{n}.csv --window count --hypothesis reward "
        "--hypothesis choice --out out",
    ),
    Feature(
        "Compare spike times, 20 cells (spikes)",
        (500_000, 5_000_000),
        "t.compare(t.read_recording('trials.csv', spikes='spikes{n}.csv'), dict(r='reward'), "
        "window=('outcome', 0, 1)).save('out')",
        "compare --trials trials.csv --spikes spikes{n}.csv --window outcome:0:1 "
        "--hypothesis reward --out out",
    ),
    Feature(
        "Plan an experiment (cells)",
        (20, 200),
        "t.plan_experiment(m.QLearning(), k.Bandit(hazard=0.03), dict(e='rpe', r='reward'), "
        "cells={n}, trials=300)",
        None,
    ),
    Feature(
        "Sweep of NNRL (cells)",
        (40, 400),
        "t.sweep(m.NNRL(), k.TargetSearch(), seeds={n}, trials=10_000, out='out')",
        "sweep study{n}.toml --out out",
    ),
    Feature("Help", (1,), None, "--help"),
]


def write_inputs(folder):
    import numpy as np
    import pandas as pd

    generator = np.random.default_rng(7)
    task = trifactor.tasks.Bandit(means=(0.7, 0.4, 0.2), hazard=0.01)
    for size in (10_000, 100_000, 1_000_000):
        run = trifactor.simulate(trifactor.models.Sarsa(), task, trials=size, seed=7)
        run.save(folder / f"run{size}.h5")
        choices = run.trials[["trial", "choice", "reward"]]
        choices.assign(participant=choices["trial"] // 1000).to_csv(
            folder / f"choices{size}.csv", index=False
        )
    outcomes = np.cumsum(generator.uniform(2, 5, 500))
    choices[:500].assign(outcome=outcomes).to_csv(folder / "trials.csv", index=False)
    for cells in (50, 500):
        unit, trial = np.indices((cells, 500)).reshape(2, -1)
        counts = pd.DataFrame({"unit": unit, "trial": trial, "count": generator.poisson(6, len(unit))})
        counts.to_csv(folder / f"counts{cells}.csv", index=False)
    for spikes in (500_000, 5_000_000):
        times = np.sort(generator.uniform(0, outcomes[-1] + 2, spikes))
        table = pd.DataFrame({"unit": generator.integers(20, size=spikes), "time": times})
        table.to_csv(folder / f"spikes{spikes}.csv", index=False)
    for seeds in (40, 400):
        study = f"seeds = {seeds}\ntrials = 10000\n[models.nnrl]\n[tasks.target-search]\n"
        (folder / f"study{seeds}.toml").write_text(study)


def measure(words, folder):
    """Seconds, and peak megabytes."""
    environment = os.environ | {"PYTHONPATH": str(Path(trifactor.__file__).parents[1])}
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *words], cwd=folder, env=environment, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            output.seek(0)
            sys.exit(output.read().decode())
    shutil.rmtree(folder / "out") if (folder / "out").is_dir() else (folder / "out").unlink(missing_ok=True)
    return f"{seconds:.1f} s, {usage.ru_maxrss / 1024:,.0f} MB"


def main(folder, wanted):
    print("| Feature | Size | Python | Command line |\n|---|---|---|---|")
    for feature in FEATURES:
        if wanted and not any(word.casefold() in feature.name.casefold() for word in wanted):
            continue
        for size in feature.sizes:
            routes = [
                feature.python and ["-c", PRELUDE + feature.python.format(n=size)],
                feature.command and ["-m", "trifactor", *shlex.split(feature.command.format(n=size))],
            ]
            if size == feature.sizes[0]:
                measure(routes[0] or routes[1], folder)  # fills the caches
            cells = [measure(words, folder) if words else "" for words in routes]
            print(f"| {feature.name} | {size:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        # In a process of its own, because a child's peak memory starts from its parent's.
        script = f"from benchmarks.features import *; write_inputs(Path({scratch!r}))"
        subprocess.run([sys.executable, "-c", script], check=True)
        main(Path(scratch), sys.argv[1:])
