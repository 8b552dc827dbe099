"""Runs the `python` and `bash` blocks of every page, in order, and the scripts in examples/."""

import os
import re
import runpy
import subprocess
import sys
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: (\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere_and_examples_run(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", script := types.ModuleType("__main__"))
    for language, file_name, code in BLOCK.findall(text):
        if file_name:
            Path(file_name).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, str(page), "exec"), vars(script))
        elif language == "bash":
            prelude = 'set -e; trifactor() { "$PYTHON" -m trifactor "$@"; }\n'
            subprocess.run(
                ["bash", "-c", prelude + code], check=True, env=os.environ | {"PYTHON": sys.executable}
            )


def percentages(example, capsys):
    runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")
    return [int(each) for each in re.findall(r"(\d+)%", capsys.readouterr().out)]


def test_delayed_reward_is_learned_only_with_dopamine(capsys):
    intact, lesioned = percentages("delayed_reward.py", capsys)
    assert intact > 85 > 70 > lesioned


def test_an_own_task_is_learned_by_both_circuits(capsys):
    assert min(percentages("own_task.py", capsys)) > 85
