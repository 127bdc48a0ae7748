"""Tasmanian as a peer for builds: the smallest Leja grid whose error is observed to be under a tolerance."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from common import Array, seconds

import numpy as np
import Tasmanian

Function = Callable[[Array], Array]


class Built(NamedTuple):
    seconds: float
    grid: Any

    @property
    def name(self) -> str:
        return f"Tasmanian, {self.grid.getNumLoaded():,} solves"


def build(truth: Function, weights: Any, depth: int) -> Any:
    grid = Tasmanian.makeSequenceGrid(len(weights), 1, depth, "level", "leja", weights)
    grid.loadNeededPoints(truth(grid.getNeededPoints())[:, None])
    return grid


def smallest(truth: Function, sizes: Array, error: Callable[[Function], float], tolerances: list[float]) -> list[Built]:
    """A timed build for each of the falling `tolerances`, with the better of two weights from the parameters' `sizes`.

    The search for the grid is not timed, and it sees the test points: both favour the peer.
    """
    at_point = cache(lambda point: truth(np.frombuffer(point)[None])[0])

    def remembered(points: Array) -> Array:
        return np.array([at_point(point.tobytes()) for point in points])

    best: dict[float, tuple[int, int, list[int]]] = {}
    for scale, power in ((2, 1), (4, 1.5)):
        weights = np.round(10 * np.log(scale * (sizes.max() / sizes) ** power)).astype(int).tolist()
        for depth in range(2, 40):
            grid = build(remembered, weights, depth)
            found, observed = (grid.getNumLoaded(), depth, weights), error(grid.evaluateBatch)
            best |= {level: min(found, best.get(level, found)) for level in tolerances if observed <= level}
            if observed <= tolerances[-1] or found > best.get(tolerances[-1], found):
                break

    def timed(_: int, depth: int, weights: list[int]) -> Built:
        work = partial(build, truth, weights, depth)
        once = seconds(work, 1)
        return Built(min(once, seconds(work, 2)) if once < 1 else once, build(remembered, weights, depth))

    return [timed(*best[level]) for level in tolerances]
