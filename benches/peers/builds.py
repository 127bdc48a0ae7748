"""Time to a certified tolerance on fourier-2d, against peers that only observe that error."""

import tempfile
from functools import partial
from pathlib import Path

import common
from common import Fourier2d

import numpy as np
import sparse_grid
from reduced_basis import ReducedBasis


def grown(truth: Fourier2d, size: int) -> ReducedBasis:
    basis = ReducedBasis(truth)
    for _ in range(size):
        basis.grow()
    return basis


def compare(folder: Path, names: tuple[str, ...]) -> None:
    truth, points = Fourier2d(), common.sample(2000, 100, seed=0)
    values = truth(points)

    def error(surrogate: sparse_grid.Function) -> float:
        return float(np.abs(np.ravel(surrogate(points)) - values).max() / truth.NOMINAL)

    grids = sparse_grid.smallest(truth, truth.amplitudes, error, [float(name) for name in names])
    basis = grown(truth, 1)
    for name, grid in zip(names, grids, strict=True):
        build = partial(common.certnet, "build", common.FOURIER_2D, "--tol", name, "-o", folder / "model.certnet")
        what, ours = f"build fourier-2d to a certified {name}", common.seconds(build, 5)
        common.report(what, "s", ours, grid.seconds, grid.name, higher_is_better=False)
        while error(basis) > float(name):
            basis.grow()
        peer = common.seconds(partial(grown, truth, basis.size))
        common.report(what, "s", ours, peer, basis.name, higher_is_better=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        compare(Path(temporary), ("1e-4", "1e-5"))
