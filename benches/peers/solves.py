"""True solves of fourier-2d: the whole `certnet solve` command against CHOLMOD with one symbolic analysis."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Literal

from common import FOURIER_2D, Fourier2d, certnet, fourier_variant, rate, report, sample, seconds

# isort: split
import numpy as np

MODES: tuple[Literal["simplicial", "supernodal"], ...] = ("simplicial", "supernodal")


def compare(folder: Path, n: int, count: int) -> None:
    problem = fourier_variant(folder / "problem.toml", {"[64, 64]": f"[{n}, {n}]"})
    points, values = folder / "points.npy", folder / "values.npy"
    y = sample(count, 100, seed=0)
    np.save(points, y)
    solve = partial(certnet, "solve", problem, points, "-o", values)
    one, two = (count / seconds(partial(solve, threads=threads), repeats=2) for threads in (1, 2))

    peers = {mode: Fourier2d(n, mode) for mode in MODES}
    ends = [0, count - 1]
    np.testing.assert_allclose(np.load(values)[ends, 0], peers["supernodal"](y[ends]), rtol=1e-10)
    best, name = max((rate(partial(peer, y[ends]), len(ends)), mode) for mode, peer in peers.items())
    what = f"true solves at {n} x {n}"
    report(what, "solves/s", one, best, f"CHOLMOD {name}", higher_is_better=True)
    report(f"{what}, two threads", "solves/s", two, one, "certnet, one thread", higher_is_better=True)


def check(folder: Path) -> None:
    """The peer makes as many solves, without the gradients and the search that choose ours."""
    model = folder / "model.certnet"
    certnet("build", FOURIER_2D, "--tol", 1e-4, "-o", model)
    solves = certnet("check", model, "--no-refine")["solves"]
    ours = seconds(partial(certnet, "check", model, "--no-refine"))
    peer = solves / rate(partial(Fourier2d(), sample(8, 100, seed=0)), 8)
    report("check fourier-2d", "s", ours, peer, f"CHOLMOD, the same {solves:,} solves", higher_is_better=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch), 64, 8000)
        compare(Path(scratch), 256, 384)
        check(Path(scratch))
