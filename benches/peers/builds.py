"""Time to a certified tolerance on fourier-2d, against peers that only observe that error."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import common
from common import Array, Fourier2d

import numpy as np
import Tasmanian
from reduced_basis import ReducedBasis

TOLERANCES = ("1e-4", "1e-5")


def tasmanian(truth: Fourier2d, error: Callable[[Callable[[Array], Array]], float]) -> dict[str, tuple[float, int]]:
    """Seconds and solves of the smallest Leja grid under each tolerance, for the better of two a-priori weights.

    The search for the size is not timed, and it sees the test points: both favour the peer.
    """
    best: dict[str, tuple[float, int]] = {}
    for scale, power in ((2, 2), (4, 3)):
        weights = np.round(10 * np.log(scale * np.arange(1, truth.dimension + 1) ** power)).astype(int)
        for depth in range(2, 40):
            start = time.perf_counter()
            grid = Tasmanian.makeSequenceGrid(truth.dimension, 1, depth, "level", "leja", weights)
            grid.loadNeededPoints(truth(grid.getNeededPoints())[:, None])
            cost, observed = (time.perf_counter() - start, grid.getNumLoaded()), error(grid.evaluateBatch)
            best |= {name: min(cost, best.get(name, cost)) for name in TOLERANCES if observed <= float(name)}
            if observed <= float(TOLERANCES[-1]) or cost > best.get(TOLERANCES[-1], (np.inf, 0)):
                break
    return best


def main(model: Path) -> None:
    truth, points = Fourier2d(), common.sample(2000, 100, seed=0)
    values = truth(points)

    def error(surrogate: Callable[[Array], Array]) -> float:
        return float(np.abs(np.ravel(surrogate(points)) - values).max() / truth.NOMINAL)

    grids = tasmanian(truth, error)
    start = time.perf_counter()
    basis = ReducedBasis(truth)
    growing = time.perf_counter() - start
    for name in TOLERANCES:
        ours = common.seconds(partial(common.certnet, "build", common.FOURIER_2D, "--tol", name, "-o", model), 5)
        what = f"build fourier-2d to a certified {name}"
        seconds, solves = grids[name]
        common.report(what, "s", ours, seconds, f"Tasmanian, {solves} solves (observed only)", higher_is_better=False)

        while error(basis) > float(name):
            growing += common.seconds(basis.grow, 1)
        peer_name = f"numpy reduced basis of {basis.size} + {basis.size} vectors (observed only)"
        common.report(what, "s", ours, growing, peer_name, higher_is_better=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary) / "model.certnet")
