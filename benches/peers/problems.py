"""Builds of the hard examples and of large problems, against the budgets that certnet sets itself."""

import tempfile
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
    "32 x 32 x 32 cubes at 1e-4": ("1e-4", common.cubes(32), 4),
}


def main(folder: Path) -> None:
    model = folder / "model.certnet"
    for name, tolerance, budget in HARD:
        seconds, _ = common.cost("build", common.ROOT / "examples" / f"{name}.toml", "--tol", tolerance, "-o", model)
        terms = common.certnet("info", model)["outputs"][0]["polynomial"]["terms"]
        what = f"certify {name} to {tolerance} ({terms:,} terms)"
        common.report(what, "s", seconds, budget, "the budget", higher_is_better=False)

    for name, (tolerance, changes, budget) in LARGE.items():
        build = "build", common.fourier_variant(folder / "problem.toml", changes), "--tol", tolerance, "-o", model
        (seconds, gigabytes), (both, _) = (common.cost(*build, threads=threads, repeats=2) for threads in (1, 2))
        common.report(f"{name}: peak memory", "GB", gigabytes, budget, "the budget", higher_is_better=False)
        common.report(f"{name}: two threads", "s", both, seconds, "certnet on one thread", higher_is_better=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
