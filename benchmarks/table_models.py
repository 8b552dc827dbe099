"""TableTD and NNRL through `simulate`, tables included, against the same models as plain NumPy loops.

    python -m benchmarks.table_models

The loops draw from the same random streams, so they also check that the choices are the same.
"""

import time

import numpy as np

from trifactor import simulate
from trifactor.models import NNRL, TableTD
from trifactor.tasks import TargetSearch

CENTRE, SPOTS = 4, (0, 2, 6, 8)
SCREENS = np.zeros((4, 9))
SCREENS[1:3, CENTRE] = SCREENS[2:, SPOTS] = 1


def choose(values, generator):
    weights = np.exp(100 * (values - values.max()))
    return generator.choice(9, p=weights / weights.sum())


class NumPyTable:
    def __init__(self):
        self.values = np.full((4, 9), 0.5)

    def act(self, screen, generator):
        return choose(self.values[screen], generator)

    def learn(self, screen, action, reward, ended):
        following = 0 if ended else self.values[screen + 1].max()
        error = reward + 0.7 * following - self.values[screen].max()
        self.values[screen, action] = max(0, self.values[screen, action] + 0.5 * error)
        if screen == 3 and not reward:
            self.values[3] = 0.5


class NumPyNetwork:
    def __init__(self):
        self.weights, self.value_weights, self.inputs = 0.5 * np.eye(9), np.zeros((9, 9)), np.zeros(9)

    def act(self, screen, generator):
        drive = SCREENS[screen] * (1 + 0.25 * self.inputs)
        self.inputs = drive / drive.max() if screen else drive
        outputs = self.weights @ self.inputs
        self.outputs = outputs if outputs.any() else np.full(9, 1 / 9)
        return choose(self.outputs, generator)

    def learn(self, screen, action, reward, ended):
        row = self.value_weights[action]
        following = 0 if ended else max(0, (row * SCREENS[screen + 1]).max())
        change = (2 * reward + 0.9 * following - row * SCREENS[screen]) * self.inputs * self.outputs[action]
        weights = self.weights[action] + 0.25 * change
        weights[weights < 1e-12] = 0
        self.weights[action] = weights / max(1, weights.sum())
        self.value_weights[action] = np.clip(row + np.sign(change), -1, 1)


def numpy_loop(model, trials, seed):
    """The paper's lessons and search. It keeps only the actions."""
    world = np.random.default_rng(seed)
    generator = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1,)))
    actions, streak, target = [], 0, None
    for trial in range(5000 + trials):
        if 1000 <= trial < 5000:
            target = SPOTS[trial // 1000 - 1]
        elif trial == 5000 or (trial > 5000 and streak == 15):
            target, streak = [spot for spot in SPOTS if spot != target][int(3 * world.random())], 0
        for screen in range(4):
            action = model.act(screen, generator)
            wrong = screen > 0 and action != (target if screen == 3 else CENTRE)
            ended = wrong or screen == (1 if trial < 1000 else 3)
            model.learn(screen, action, float(ended and not wrong), ended)
            actions.append(action)
            if ended:
                streak = 0 if wrong else streak + 1
                break
    return actions


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def main(rounds=9):
    print("CPU time per step: medians, taken in alternation")
    for model, plain in ((TableTD(), NumPyTable), (NNRL(), NumPyNetwork)):
        simulate(model, TargetSearch(), trials=10)  # compiles, or loads the compiled code
        slow, fast, same = [], [], 0
        for seed in range(rounds):
            seconds, actions = timed(numpy_loop, plain(), 10_000, seed)
            slow.append(seconds / len(actions))
            for _ in range(5):
                seconds, run = timed(simulate, model, TargetSearch(), trials=10_000, seed=seed)
                fast.append(seconds / len(run.steps))
            same += run.steps["action"].tolist() == actions
        print(
            f"{type(model).__name__:8} NumPy loop {np.median(slow) * 1e6:.1f} µs, simulate "
            f"{np.median(fast) * 1e6:.3f} µs: {np.median(slow) / np.median(fast):.0f}x. "
            f"The same choices in {same} of {rounds} runs."
        )
        for trials in (100_000, 1_000_000):
            seconds, run = timed(simulate, model, TargetSearch(), trials=trials)
            print(f"{'':8} {trials:,} trials: {seconds / len(run.steps) * 1e6:.3f} µs")


if __name__ == "__main__":
    main()
