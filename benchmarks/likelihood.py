"""One SurNoR likelihood of the maze data, beside a plain NumPy loop over the same equations.

python -m benchmarks.likelihood [BehavData_SwitchState.csv]

Without the file it simulates about as many actions.
"""

import sys
import time
from dataclasses import replace

import numpy as np

from trifactor import read_choices, replay, simulate
from trifactor.core.choices import Choices
from trifactor.models.reinforcement.surnor import SurNoR
from trifactor.runs.fits.likelihood import Likelihood
from trifactor.tasks.trap_maze import TrapMaze

STATES, ACTIONS, GOAL = 11, 4, 0


def sweep(transitions, payoff, utility, discount, updates):
    planned = transitions @ (payoff + discount * utility)
    for _ in range(updates):
        best = planned.max(axis=1)
        state = np.argmax(np.abs(best - utility))
        planned += discount * (best[state] - utility[state]) * transitions[:, :, state]
        utility[state] = best[state]
    return planned


def numpy_likelihood(model, steps):
    """One participant. Axis 0 of the value tables is the channel: reward, then novelty."""
    discounts = np.array([model.discount, model.novelty_discount])
    decays = (discounts * [model.trace_decay, model.novelty_trace_decay])[:, None, None]
    visits, rewards = np.zeros(STATES), np.eye(STATES)[GOAL]
    counts = np.full((STATES, ACTIONS, STATES), model.prior_count)
    free, planned, traces = np.zeros((3, 2, STATES, ACTIONS))
    free[1] = model.initial_novelty_value
    utility, weights = np.zeros((2, STATES)), model.phase_weights().tolist()
    total, starting = 0.0, True
    for phase, state, action, reward, following, terminated in steps:
        if starting:
            visits[state] += 1
            traces[:] = 0
            if phase == 0:
                planned[1] = utility[1] = -np.log((visits + 1) / 12).mean() / (1 - discounts[1])
        beta, omega, novelty_weight = weights[phase]
        mixed = omega * model.model_free_scale * free[:, state] + (1 - omega) * planned[:, state]
        preference = beta * (mixed[0] + novelty_weight * mixed[1])
        preference -= preference.max()
        total += preference[action] - np.log(np.exp(preference).sum())

        row = counts[state, action]
        odds = model.hazard / (1 - model.hazard) * row.sum() / (STATES * row[following])
        change = odds / (1 + odds)
        row[:] = (1 - change) * row + change * model.prior_count
        row[following] += 1
        transitions = counts / counts.sum(axis=2, keepdims=True)
        visits[following] += 1
        novelty = -np.log((visits + 1) / (visits.sum() + STATES))

        errors = (
            [reward, novelty[following]] + discounts * free[:, following].max(axis=1) - free[:, state, action]
        )
        traces *= decays
        traces[:, state, action] = 1
        free += (model.learning_rate + model.surprise_learning_rate * change) * errors[:, None, None] * traces
        if phase > 0 or terminated:
            planned[0] = sweep(transitions, rewards, utility[0], discounts[0], model.sweeps)
        planned[1] = sweep(transitions, novelty, utility[1], discounts[1], model.sweeps)
        starting = terminated
    return total


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def compare(model, choices, rounds=7):
    """Median CPU times, taken in alternation so that a busy machine slows all alike."""
    columns = ["stage", "observation", "action", "reward", "next_observation", "terminated"]
    sessions = [
        list(rows[columns].itertuples(index=False, name=None)) for rows in choices.sessions().values()
    ]
    likelihood = Likelihood(choices)
    ours = likelihood(model).sum()
    replay(model, choices)
    plain, compiled, replayed = [], [], []
    for _ in range(rounds):
        seconds, theirs = timed(lambda: sum(numpy_likelihood(model, steps) for steps in sessions))
        plain.append(seconds)
        compiled.append(timed(lambda: [likelihood(model) for _ in range(30)])[0] / 30)
        replayed.append(timed(replay, model, choices)[0])
    plain, compiled, replayed = (1000 * np.median(each) for each in (plain, compiled, replayed))
    print(
        f"{len(choices):,} actions, {model.sweeps} sweeps: NumPy {plain:.0f} ms ({theirs:.4f}), trifactor "
        f"{compiled:.2f} ms ({ours:.4f}), {plain / compiled:.0f}x; replay with all signals {replayed:.0f} ms"
    )


def main():
    if len(sys.argv) > 1:
        choices = read_choices(sys.argv[1])
    else:
        runs = {seed: simulate(SurNoR(), TrapMaze(), seed=seed) for seed in range(30)}
        short = [seed for seed, run in runs.items() if len(run.steps) < 700][:6]
        choices = Choices.from_runs({seed: runs[seed] for seed in short}, TrapMaze())
    for sweeps in (10, 0):
        compare(replace(SurNoR(), sweeps=sweeps), choices)


if __name__ == "__main__":
    main()
