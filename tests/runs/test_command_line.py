import subprocess
import sys

import pytest

import trifactor
from trifactor.runs.cli import main

SIMULATE = "simulate --out new.h5 --trials 5"


def test_simulate_saves_the_run_that_python_gives(command, tmp_path):
    done = command(
        "simulate",
        "--model=table-td",
        "--set=learning_rate=0.3",
        "--task-set=spots=0,8",
        "--trials=50",
        "--seed=2",
        "--out=run.h5",
    )
    assert done.returncode == 0, done.stderr
    model, task = trifactor.models.TableTD(learning_rate=0.3), trifactor.tasks.TargetSearch(spots=(0, 8))
    assert trifactor.load(tmp_path / "run.h5").steps.equals(
        trifactor.simulate(model, task, trials=50, seed=2).steps
    )


def test_help_imports_no_science():
    script = "import sys, trifactor.runs.cli.main; print({'numpy', 'brian2'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("simulate --out old.h5 --trials 5", "old.h5 already exists"),
        ("simulate --out old.h5/run.h5 --trials 5", "not a writable folder"),
        ("simulate --out new.h5", "either trials or steps"),
        ("simulate --out new.h5 --trials 10000000000", "at most 50,000,000"),
        ("simulate --out new.h5 --trials 40000000", "the limit is 50,000,000"),
        (f"{SIMULATE} --model spiking-circut", "Did you mean 'spiking-circuit'"),
        (f"{SIMULATE} --task search", "Unknown task"),
        (f"{SIMULATE} --set dopamin=0", "Did you mean 'dopamine'"),
        (f"{SIMULATE} --set dopamine=lots", "dopamine is 'lots'"),
        (f"{SIMULATE} --set dopamine", "expected NAME=VALUE"),
        (f"{SIMULATE} --task-set spots=12", "spots is 12"),
        (f"{SIMULATE} --seed -1", "seed is -1"),
        (f"{SIMULATE} --engine nest", "Unknown engine"),
        (f"{SIMULATE} --record-trials 5", "expected FIRST:STOP"),
        (f"{SIMULATE} --record-trials 1:3", "nothing to record"),
        (f"{SIMULATE} --start-from old.h5", "not a saved run"),
        ("reproduce circuit-rest", "Did you mean 'circuit-reset'"),
        ("reproduce circuit-reset --out .", "not an empty folder"),
        ("reproduce circuit-reset --seeds 0", "seeds is 0"),
        ("sweep old.h5 --out study", "old.h5: Expected '='"),
        ("sweep missing.toml --out study", "missing.toml"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(words, message, tmp_path, monkeypatch):
    (tmp_path / "old.h5").write_text("precious")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["trifactor", *words.split()])
    with pytest.raises(SystemExit) as stopped:
        main.main()
    assert message in stopped.value.code
    assert "\n" not in stopped.value.code
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.h5": "precious"}
