"""Builds of the hard examples and of large problems, against the budgets that certnet sets itself."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import common

HARD = [
    ("thermal-block-2x2", "1e-3", 0.3),
    ("cookies", "1e-2", 1),
    ("cookies", "1e-3", 10),
    ("cosine", "1e-2", 1),
    ("cosine", "1e-3", 30),
]
LARGE = {
    "fourier-2d at 1e-5": ("1e-5", {}, 0.5),
    "1,000 parameters at 1e-4": ("1e-4", {"count = 100": "count = 1000"}, 4),
    "512 x 512 squares at 1e-4": ("1e-4", {"[64, 64]": "[512, 512]"}, 4),
    "32 x 32 x 32 cubes at 1e-4": ("1e-4", {"[0, 0]": "[0, 0, 0]", "[1, 1]": "[1, 1, 1]", "64, 64": "32, 32, 32"}, 4),
}


def cost(problem: Path, tolerance: str, model: Path, threads: int = 1) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a build that meets its tolerance."""
    arguments = [common.BINARY, "build", problem, "--tol", tolerance, "--threads", threads, "-o", model]
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{problem} missed {tolerance}"
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def main(folder: Path) -> None:
    model, problem = folder / "model.certnet", folder / "problem.toml"
    for name, tolerance, budget in HARD:
        seconds, _ = cost(common.ROOT / "examples" / f"{name}.toml", tolerance, model)
        terms = common.certnet("info", model)["outputs"][0]["polynomial"]["terms"]
        what = f"certify {name} to {tolerance} ({terms:,} terms)"
        common.report(what, "s", seconds, budget, "the budget", higher_is_better=False)

    for name, (tolerance, changes, budget) in LARGE.items():
        text = common.FOURIER_2D.read_text()
        for old, new in changes.items():
            text = text.replace(old, new)
        problem.write_text(text)
        seconds, gigabytes = cost(problem, tolerance, model)
        common.report(f"{name}: peak memory", "GB", gigabytes, budget, "the budget", higher_is_better=False)
        both, _ = cost(problem, tolerance, model, threads=2)
        common.report(f"{name}: two threads", "s", both, seconds, "certnet on one thread", higher_is_better=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
