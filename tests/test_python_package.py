"""The installed package as a whole: its manual, its stubs and its import."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["python-tutorial.md", "python.md"])
def test_the_manual_runs(page, tmp_path, monkeypatch):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert any("assert" in block for block in blocks)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    exec(compile("\n".join(blocks), page, "exec"), {})


def test_the_stubs_match_the_native_module(tmp_path):
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "certnet._native"], cwd=tmp_path, check=True)


def test_importing_needs_only_numpy():
    script = "import certnet, sys; assert not {'scipy', 'pandas', 'typing_extensions'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
