"""The means of two published benchmarks, on meshes fine enough to compare."""

import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def certnet(*arguments):
    command = [ROOT / "target" / "release" / "certnet", *arguments, "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


# Discretisations of the cookies differ by about 1e-3, since no mesh here or in the source follows the discs.
@pytest.mark.parametrize(
    ("example", "coarse", "fine", "published", "discretisation"),
    [
        ("cookies", "cells = [30, 30] }", "cells = [200, 200] }", 0.064202367, 1e-3),
        ("cosine", "cells = [32, 32] }", "cells = [32, 32] }\norder = 2", 0.0361445, 1e-4),
    ],
)
def test_the_mean_is_the_published_one(tmp_path, example, coarse, fine, published, discretisation):
    text = (ROOT / "examples" / f"{example}.toml").read_text(encoding="utf-8")
    assert coarse in text
    (tmp_path / "fine.toml").write_text(text.replace(coarse, fine), encoding="utf-8")
    certnet("build", tmp_path / "fine.toml", "--tol", "2e-3", "--max-seconds", "600")
    mean = certnet("stats", tmp_path / "fine.certnet", "--moments")["outputs"][0]["mean"]
    assert mean["kind"] == "guaranteed" and mean["high"] - mean["low"] < 4e-3 * published
    assert mean["low"] <= published * (1 + discretisation) and published * (1 - discretisation) <= mean["high"]
