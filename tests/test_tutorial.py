"""The commands of the tutorial and of the README, as a reader would paste them."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
from command import BINARY

ROOT = Path(__file__).parents[1]


def paste(page, folder):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    script = "".join(block for block in blocks if "cargo" not in block)
    environment = os.environ | {"PATH": f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["bash", "-e", "-c", script], cwd=folder, env=environment, check=True)


def test_the_tutorial_runs_and_its_values_agree(tmp_path):
    paste("docs/tutorial.md", tmp_path)
    surrogate, true = (np.loadtxt(tmp_path / name, delimiter=",", skiprows=1) for name in ("surrogate.csv", "true.csv"))
    assert true.shape == (2, 3)
    assert (abs(surrogate - true) <= [0.045, 0.045, 0.01]).all()


def test_the_readme_runs(tmp_path):
    paste("README.md", tmp_path)
    assert "hottest" in (tmp_path / "chip.html").read_text()
