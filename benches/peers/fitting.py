"""How many runs of a black box an observed error takes: ours, adaptive Tasmanian and OpenTURNS, none given hints.

The error is the largest on 1,000 uniform points and 1,000 corners, relative to half the output's spread there (for
fourier-2d, to its value at the centre). Our counts include the runs that only test the fit. Tasmanian is stopped as
soon as it meets the error on those very points, and gets the best of three set-ups. Arguments choose the cases.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from pathlib import Path
from typing import Any

from common import Array, Fourier2d, certnet, report, report_row, sample, seconds

import numpy as np
import openturns as ot
import Tasmanian

Function = Callable[[Array], Array]
MAX_RUNS = 10_000

ot.TBB.Disable()
ot.Log.Show(ot.Log.NONE)
# By default LARS can give up after a few terms.
for key in ("MaximumErrorFactor", "MaximumError"):
    ot.ResourceMap.SetAsScalar(f"LeastSquaresMetaModelSelection-{key}", 1e12)


def scaled(function: Callable[..., Any], *ranges: tuple[float, float]) -> tuple[Function, int]:
    low, high = np.transpose(ranges)
    return lambda y: np.asarray(function(*(low + (high - low) * (y + 1) / 2).T)), len(ranges)


def borehole(rw: Array, r: Array, tu: Array, hu: Array, tl: Array, hl: Array, length: Array, kw: Array) -> Any:
    return 2 * np.pi * (hu - hl) / (np.log(r / rw) * (1 / tu + 1 / tl) + 2 * length / (rw**2 * kw))


def ishigami(a: Array, b: Array, c: Array) -> Any:
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


def circuit(b1: Array, b2: Array, f: Array, c1: Array, c2: Array, beta: Array) -> Any:
    gain = beta * (c2 + 9)
    return ((12 * b2 / (b1 + b2) + 0.74) * gain + 11.35 * f + 0.74 * f * gain / c1) / (gain + f)


def piston(mass: Array, area: Array, v0: Array, k: Array, p0: Array, ambient: Array, t0: Array) -> Any:
    force, work = p0 * area + 19.62 * mass - k * v0 / area, p0 * v0 * ambient / t0
    volume = area / (2 * k) * (np.sqrt(force**2 + 4 * k * work) - force)
    return 2 * np.pi * np.sqrt(mass / (k + area**2 * work / volume**2))


BOREHOLE = (0.05, 0.15), (100, 5e4), (63070, 115600), (990, 1110), (63.1, 116), (700, 820), (1120, 1680), (9855, 12045)
CIRCUIT = (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)
PISTON = (30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (9e4, 11e4), (290, 296), (340, 360)
CASES: dict[str, tuple[Function, int, tuple[float, ...]]] = {
    "fourier-2d": (Fourier2d(), 100, (1e-4, 1e-5)),
    "borehole": (*scaled(borehole, *BOREHOLE), (1e-2, 1e-3)),
    "Ishigami": (*scaled(ishigami, *[(-np.pi, np.pi)] * 3), (1e-2, 1e-4)),
    "OTL": (*scaled(circuit, *CIRCUIT), (1e-2, 1e-4)),
    "piston": (*scaled(piston, *PISTON), (1e-1, 1e-2)),
}


class Case:
    """One function, with its test points and a problem file whose runs go through `points` and `results`."""

    def __init__(self, name: str, folder: Path) -> None:
        self.function, self.dimension, self.levels = CASES[name]
        self.points = sample(2000, self.dimension, seed=0)
        self.truth = self.function(self.points)
        self.scale = Fourier2d.NOMINAL if name == "fourier-2d" else float(np.ptp(self.truth)) / 2
        self.folder, self.problem = folder, folder / "case.toml"
        parameters = "".join(f"y{j}.range = [-1, 1]\n" for j in range(self.dimension))
        self.problem.write_text(f"[parameters]\n{parameters}[model]\noutputs = ['g']\nparallel = 1\n")
        np.save(folder / "test.npy", self.points)
        self.runs = 0

    def error(self, values: Any) -> float:
        return float(np.abs(np.ravel(values) - self.truth).max() / self.scale)

    def run_batch(self, level: float) -> bool:
        """Make the next runs that a build to `level` needs, if there are any."""
        table = self.folder / "runs.npy"
        if certnet("points", self.problem, "--abs-tol", level * self.scale, "-o", table)["points"] == 0:
            return False
        points = np.load(table)
        np.save(table, np.column_stack([points, self.function(points)]))
        self.runs += certnet("results", self.problem, table)["stored"]
        return True

    def build(self, level: float, max_runs: int) -> tuple[int, float]:
        runs = certnet("build", self.problem, "--abs-tol", level * self.scale, "--max-runs", max_runs)["solves"]
        return runs, self.error(certnet("eval", self.folder / "case.certnet", self.folder / "test.npy")["values"])

    def ours(self) -> Iterator[tuple[int, float]]:
        level = self.levels[-1] / 10
        while self.run_batch(level):
            if self.runs > 2 * self.dimension + 20 or self.runs > self.dimension + 40:
                yield self.build(level, self.runs)

    def tasmanian(self, rule: str, depth: int) -> Iterator[tuple[int, float]]:
        grid = Tasmanian.makeSequenceGrid(self.dimension, 1, depth, "level", rule)
        for threshold in 10 ** np.arange(-1, -12, -0.125):
            if grid.getNumLoaded():
                grid.setSurplusRefinement(threshold, 0)
            while grid.getNumNeeded() and grid.getNumLoaded() < MAX_RUNS:
                grid.loadNeededPoints(self.function(grid.getNeededPoints())[:, None])
                yield grid.getNumLoaded(), self.error(grid.evaluateBatch(self.points))
                grid.setSurplusRefinement(threshold, 0)

    def design(self, runs: int) -> Array:
        """Points of the arcsine density, which suits a worst error."""
        return np.asarray(np.sin(np.pi / 2 * sample(runs, self.dimension, seed=1, corner_share=0)))

    def openturns(self, runs: int) -> Any:
        """A sparse chaos by LARS."""
        points = self.design(runs)
        order = ot.HyperbolicAnisotropicEnumerateFunction(self.dimension, 0.75)
        basis = ot.OrthogonalProductPolynomialFactory([ot.LegendreFactory()] * self.dimension, order)
        chaos = ot.FunctionalChaosAlgorithm(
            points,
            self.function(points)[:, None],
            ot.JointDistribution([ot.Uniform(-1, 1)] * self.dimension),
            ot.FixedStrategy(basis, min(4 * runs, max(runs, 800))),
            ot.LeastSquaresStrategy(ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())),
        )
        chaos.run()
        return chaos.getResult().getMetaModel()


def first_under(levels: tuple[float, ...], builds: Iterator[tuple[int, float]]) -> dict[float, tuple[int, float]]:
    """The runs and the error of the first build that meets each level."""
    found: dict[float, tuple[int, float]] = {}
    for runs, error in builds:
        found = {level: (runs, error) for level in levels if error <= level} | found
        if len(found) == len(levels):
            break
    return found


def compare(name: str, case: Case) -> Iterator[dict[str, object]]:
    ours = first_under(case.levels, case.ours())
    setups = [("rleja", 1)] if case.dimension == 100 else [("rleja", 1), ("leja", 1), ("leja", 4)]
    peers = [first_under(case.levels, case.tasmanian(*setup)) for setup in setups]
    for level in case.levels:
        (runs, error), peer = ours[level], min(found[level][0] for found in peers if level in found)
        while case.run_batch(level):
            pass
        stopped, reached = case.build(level, MAX_RUNS)
        cells = {"function": name, "error": f"{level:.0e}", "runs": runs, "Tasmanian": peer, "ratio": peer / runs}
        cells |= {"runs, stopping unaided": stopped, "error then": f"{reached:.1e}", "ratio then": peer / stopped}
        # LARS takes minutes beyond 500 runs.
        lars = case.error(case.openturns(runs)(case.points)) / error if runs <= 500 else ""
        yield cells | {"OpenTURNS' error over ours": lars}


def rows(name: str) -> list[dict[str, object]]:
    with tempfile.TemporaryDirectory() as scratch:
        return list(compare(name, Case(name, Path(scratch))))


def from_a_table(case: Case, runs: int) -> None:
    """`certnet fit` on the points that OpenTURNS gets."""
    points, table = case.design(runs), case.folder / "table.npy"
    np.save(table, np.column_stack([points, case.function(points)]))
    ours, fitted = seconds(lambda: certnet("fit", case.problem, table)), []
    peer = seconds(lambda: fitted.append(case.openturns(runs)), 1)
    error = case.error(certnet("eval", case.folder / "case.certnet", case.folder / "test.npy")["values"])
    what = f"fit a table of {runs} runs of the borehole"
    report(what, "s", ours, peer, "OpenTURNS, LARS", higher_is_better=False)
    report(what, "relative error", error, case.error(fitted[0](case.points)), "OpenTURNS, LARS", higher_is_better=False)


if __name__ == "__main__":
    # Counts of runs do not depend on the machine's load.
    with ProcessPoolExecutor(2) as pool:
        for row in chain.from_iterable(pool.map(rows, sys.argv[1:] or CASES)):
            report_row(row)
    with tempfile.TemporaryDirectory() as scratch:
        from_a_table(Case("borehole", Path(scratch)), 300)
