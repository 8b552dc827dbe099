"""Reads a table of recorded choices."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from gymnasium.spaces import Discrete

from trifactor.analysis.io.choice_labels import no_response, number_labels, same_label
from trifactor.analysis.io.tables import TableSource, UserTable, read_table
from trifactor.core.choices import Choices
from trifactor.core.contracts import Spaces
from trifactor.core.errors import InputError
from trifactor.core.phases import PHASES, phase_of

Column = str | Literal[False] | None

USUAL_NAMES = {
    "action": ("action", "choice", "response", "chosen", "arm"),
    "reward": ("reward", "rewarded", "outcome", "payoff", "feedback"),
    "participant": (
        *("participant", "participant_id", "subject", "subject_id", "subID", "subjID", "subj", "sub"),
        *("animal", "animal_id", "rat", "rat_id", "mouse", "mouse_id", "monkey"),
    ),
    "session": ("session", "session_id", "session_number", "sess"),
    "block": ("block", "env"),
    "trial": ("episode", "epi", "trial", "trial_number", "trial_index", "trial_id"),
    "state": ("state", "observation"),
    "next_state": ("next_state", "next_observation"),
    "forced": ("forced", "forced_choice", "is_forced"),
    "free": ("free", "free_choice", "is_free"),
    "truncated": ("truncated",),
}
MAX_LABELS = 1000


def read_choices(
    source: TableSource,
    *,
    action: str | None = None,
    reward: str | None = None,
    participant: Column = None,
    session: Column = None,
    block: Column = None,
    trial: Column = None,
    state: Column = None,
    next_state: Column = None,
    forced: Column = None,
    free: Column = None,
    truncated: Column = None,
    actions: Sequence[Any] | None = None,
    states: Sequence[Any] | None = None,
    skip_missing: bool = False,
) -> Choices:
    """Read a CSV or TSV file, or a data frame, with a row per action in time order.

    Each of the first options names a column. Left out, it is looked for under its usual names; False
    ignores it. Only the action and the reward are needed.

    participant, session  a model starts afresh in each; with sessions alone, each is a participant
    block, trial          successive rows with the same block and trial are one episode
    state, next_state     without them the task is a bandit
    forced, free          either one marks the forced choices, which teach but are not scored
    truncated             marks episodes that were cut off rather than finished
    actions, states       all the labels, in the order in which to number them; by default those found, sorted
    skip_missing          leave out rows with no choice, which are otherwise refused
    """
    given: dict[str, Column] = {
        **{"action": action, "reward": reward, "participant": participant, "session": session},
        **{"block": block, "trial": trial, "state": state, "next_state": next_state},
        **{"forced": forced, "free": free, "truncated": truncated},
    }
    for option, labels in (("actions", actions), ("states", states)):
        if labels is not None and (isinstance(labels, str) or len({*map(same_label, labels)}) < len(labels)):
            raise InputError(f"{option} is {labels!r}; expected a list of different labels.")
    expected = [
        name for role, column in given.items() for name in ([column] if column else USUAL_NAMES[role])
    ]
    table = read_table(source, expect=expected)
    names = _find_columns(table, given)

    missing = no_response(table, names["action"], actions)
    if not skip_missing or missing.all():
        problem = "expected a choice. Set skip_missing to leave such rows out, or list it among the actions."
        table.refuse(names["action"], missing, problem)
    rows = _sessions(table.select(~missing), names).assign(row=np.flatnonzero(~missing))
    session_number = rows.groupby(["participant", "session"], sort=False).ngroup()
    rows = rows.iloc[np.lexsort((session_number, pd.factorize(rows["participant"])[0]))].reset_index(
        drop=True
    )
    table = table.select(rows["row"].to_numpy())

    (rows["action"],), actions = number_labels(table, [names["action"]], actions, "actions")
    if not 2 <= len(actions) <= MAX_LABELS:
        raise InputError(
            f'{table.name}, column "{names["action"]}": found {len(actions):,} different actions; expected '
            f"2 to {MAX_LABELS:,}. If some were never chosen, list the actions."
        )
    rows["reward"] = table.numbers(names["reward"])
    rows["scored"] = ~table.flags(names["forced"]) if "forced" in names else True
    if "free" in names:
        rows["scored"] &= table.flags(names["free"])
    spaces, states = _add_episodes(rows, table, names, states, len(actions))
    used = {names[role] for role in names if role not in ("block", "trial")}
    others = [name for name in table.columns if name not in used and table.columns.count(name) == 1]
    extra = pd.DataFrame({name: table.values(name) for name in others}, index=rows["row"].to_numpy())
    return Choices(rows, spaces, actions, states, extra)


def _find_columns(table: UserTable, given: dict[str, Column]) -> dict[str, str]:
    names = {role: table.require(column) for role, column in given.items() if column}
    for role in (role for role, column in given.items() if column is None):
        usual = [name for name in USUAL_NAMES[role] if table.find(name) not in names.values()]
        if role in ("action", "reward"):
            names[role] = table.require(*usual or [role], advice=f"Name the column that holds the {role}.")
        elif found := table.find(*usual):
            names[role] = found
    if "next_state" in names and "state" not in names:
        raise InputError(
            f'{table.name} has next states in "{names["next_state"]}"; name the state column too.'
        )
    return names


def _sessions(table: UserTable, names: dict[str, str]) -> pd.DataFrame:
    labels = {
        role: np.asarray(table.labels(names[role])) for role in ("participant", "session") if role in names
    }
    session = labels.get("session", np.zeros(len(table), np.int64))
    return pd.DataFrame({"participant": labels.get("participant", session), "session": session})


def _changes(values: Any) -> np.ndarray:
    """Mark the first row and each that differs from the one above."""
    values = np.asarray(values)
    return np.append(True, values[1:] != values[:-1])


def _new_trials(table: UserTable, names: dict[str, str], new_block: np.ndarray) -> np.ndarray:
    labels = table.labels(names["trial"])
    new_trial = new_block | _changes(labels.codes)
    advice = "Put the rows in time order, and name the participant, session and block columns."
    if labels.categories.dtype.kind in "if":
        backwards = np.append(False, np.diff(labels.codes) < 0) & ~new_block
        table.refuse(names["trial"], backwards, f"that is lower than the trial before it. {advice}")
    if "state" not in names:
        table.refuse(names["trial"], ~new_trial, f"that trial is there twice, with no state column. {advice}")
    return new_trial


def _add_episodes(
    rows: pd.DataFrame, table: UserTable, names: dict[str, str], states: Sequence[Any] | None, actions: int
) -> tuple[Spaces, tuple[Any, ...]]:
    """Add the states, the ends of episodes and the stages to `rows`."""
    new_session = _changes(rows["participant"]) | _changes(rows["session"])
    new_block = new_session | ("block" in names and _changes(table.labels(names["block"]).codes))
    new_trial = _new_trials(table, names, new_block) if "trial" in names else np.ones(len(rows), bool)
    observation = following = np.zeros(len(rows), np.int64)
    if "next_state" in names:
        columns = [names["state"], names["next_state"]]
        (observation, following), states = number_labels(table, columns, states, "states")
        leaps = observation != np.roll(following, 1)
        if new_trial.all():  # no trial column, or one that counts actions
            new_trial = new_block | leaps
        problem = (
            "the action before it, in the same episode, led elsewhere. Is a row missing or out of order?"
        )
        table.refuse(names["state"], leaps & ~new_trial, problem)
    elif "state" in names:
        (observation,), states = number_labels(table, [names["state"]], states, "states")
        following = np.where(np.roll(new_trial, -1), len(states), np.roll(observation, -1))
        states = (*states, "end")
    else:
        states = (0,)
    if len(states) > MAX_LABELS:
        raise InputError(f"{table.name} has {len(states):,} different states; the limit is {MAX_LABELS:,}.")

    last = np.roll(new_trial, -1)
    cut = last & ("truncated" in names and table.flags(names["truncated"]))
    rows["observation"], rows["next_observation"] = observation, following
    rows["terminated"], rows["truncated"] = last & ~cut, cut
    space = Discrete(len(states))
    if new_trial.all():
        rows["stage"] = 0
        return Spaces(space, actions, choice_observation=0 if len(states) == 1 else None), tuple(states)
    rows["stage"] = phase_of(_count_since(new_block, new_session), _count_since(new_trial, new_block))
    return Spaces(space, actions, PHASES, "observation"), tuple(states)


def _count_since(events: np.ndarray, restarts: np.ndarray) -> np.ndarray:
    total = np.cumsum(events)
    return total - np.maximum.accumulate(np.where(restarts, total, 0))
