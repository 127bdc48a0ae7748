"""What the side-by-side benchmarks share: timing, reporting, our command, and the fourier-2d model for peers.

Import this before numpy: it limits the peers to one thread, and turns a missing peer into a plain message.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any, Literal, NoReturn

os.environ.update(
    dict.fromkeys(["OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
)


def missing(what: str) -> NoReturn:
    """End a benchmark that cannot run here. `cargo xtask bench` knows this status, and goes on to the next."""
    print(f"{Path(sys.argv[0]).name} needs {what}", file=sys.stderr)
    sys.exit(77)


def explain(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if isinstance(error, ImportError) or "cannot open shared object" in str(error):
        missing(f"a package that does not load ({error}); docs/figures.md lists what the peers need")
    sys.__excepthook__(kind, error, trace)


sys.excepthook = explain

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import zeta

Array = NDArray[np.float64]

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / "target" / "release" / "certnet"
FOURIER_2D = ROOT / "examples" / "fourier-2d.toml"


def report(what: str, unit: str, ours: float, peer: float, peer_name: str, *, higher_is_better: bool) -> None:
    """Print one result as a line of JSON, which `cargo xtask bench` gathers."""
    result = {"what": what, "unit": unit, "ours": ours, "peer": peer, "peer_name": peer_name}
    print(json.dumps(result | {"higher_is_better": higher_is_better}), flush=True)


def report_row(cells: dict[str, object]) -> None:
    """Print a row of a table with other columns than those of `report`, by heading."""
    print(json.dumps({"cells": cells}), flush=True)


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall-clock time of several calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def rate(work: Callable[[], object], count: int, duration: float = 0.3) -> float:
    """Items a second, where each call does `count` of them, after one call to warm up."""
    work()
    start, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < duration:
        work()
        calls += 1
    return calls * count / elapsed


def certnet(*arguments: object, threads: int = 1) -> Any:
    """Run our command and return its JSON. A missed tolerance is a result; any other failure ends the benchmark."""
    command = [str(word) for word in (BINARY, *arguments, "--json", "--threads", threads)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        sys.exit(f"{' '.join(command)}: {done.stderr}")
    return json.loads(done.stdout)


# A child's peak counts the memory of the process that started it, so a bare Python starts the command.
MEASURE = """
import os, sys, time
start, quiet = time.perf_counter(), [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def cost(*arguments: object, threads: int = 1, repeats: int = 1) -> tuple[float, float]:
    """The shortest time of our command in seconds, with its peak gigabytes. A build must meet its tolerance."""
    command = [str(word) for word in (sys.executable, "-S", "-c", MEASURE, BINARY, *arguments, "--threads", threads)]
    runs = (subprocess.check_output(command).split() for _ in range(repeats))
    return min((float(elapsed), float(gigabytes)) for elapsed, gigabytes in runs)


def fourier_variant(file: Path, changes: dict[str, str]) -> Path:
    """Write examples/fourier-2d.toml with some of its text replaced."""
    text = FOURIER_2D.read_text()
    for old, new in changes.items():
        assert old in text, old
        text = text.replace(old, new)
    file.write_text(text)
    return file


def cubes(side: int) -> dict[str, str]:
    """The changes that put fourier-2d on a cube."""
    return {"[0, 0]": "[0, 0, 0]", "[1, 1]": "[1, 1, 1]", "64, 64": f"{side}, {side}, {side}"}


def sample(count: int, dimension: int, seed: int, corner_share: float = 0.5) -> Array:
    """Uniform points of [-1, 1]^dimension, then random corners."""
    points = np.random.default_rng(seed).uniform(-1, 1, (count, dimension))
    first_corner = count - int(count * corner_share)
    points[first_corner:] = np.sign(points[first_corner:])
    return points


class Fourier2d:
    """examples/fourier-2d.toml on an n x n mesh, assembled for speed and solved by CHOLMOD.

    Calling it gives the output at each row of y. The unknowns are the inner nodes.
    """

    NOMINAL = 0.06341084626074117
    """The output at y = 0 for n = 64."""

    def __init__(
        self,
        n: int = 64,
        solver: Literal["simplicial", "supernodal"] = "simplicial",
        dimension: int = 100,
        decay: float = 2.0,
    ) -> None:
        from sksparse.cholmod import analyze

        self.n, self.size, self.dimension = n, (n - 1) ** 2, dimension
        self.amplitudes: Array = 0.5 / zeta(decay) * np.arange(1, dimension + 1) ** -decay
        pairs = [(i, j) for i in range(1, dimension + 1) for j in range(1, dimension + 1)]
        self.modes = np.array(sorted(pairs, key=lambda k: (k[0] ** 2 + k[1] ** 2, k[0]))[:dimension])

        node = np.full((n + 1, n + 1), -1)
        node[1:-1, 1:-1] = np.arange(self.size).reshape(n - 1, n - 1)
        sw, se, nw, ne = (v.ravel() for v in (node[:-1, :-1], node[1:, :-1], node[:-1, 1:], node[1:, 1:]))
        # Lower triangles, then upper ones, each with its right angle first.
        triangles = np.hstack([[se, sw, ne], [nw, sw, ne]])
        cells = triangles.shape[1]

        def pick(vertices: NDArray[np.int64]) -> Any:
            inside = np.flatnonzero(vertices >= 0)
            return sp.csr_matrix((np.ones(len(inside)), (inside, vertices[inside])), (cells, self.size))

        corner, first, second = map(pick, triangles)
        # One row for each leg of each triangle: the stiffness matrix is grad' diag(a / 2) grad.
        self.grad = sp.vstack([first - corner, second - corner]).tocsr()

        third, two_thirds = (np.arange(n) + 1 / 3) / n, (np.arange(n) + 2 / 3) / n
        x = np.repeat(np.r_[two_thirds, third], n)
        y = np.r_[np.tile(third, n), np.tile(two_thirds, n)]
        patch = (x >= 0.5) & (x <= 0.75) & (y >= 0.25) & (y <= 0.5)
        self.output: Array = (corner + first + second).T @ (patch / (3 * patch.sum()))
        self.load: Array = np.full(self.size, 1 / n**2)
        waves = np.arange(1, self.modes.max() + 1)
        self.sines = [np.sin(np.pi * np.outer(offsets, waves)) for offsets in (third, two_thirds)]

        # One sparse product takes the coefficient to the values of the lower triangle.
        self.lower = sp.tril(self.matrix(np.ones(cells)), format="csc")
        self.lower.sort_indices()
        rows, columns = self.lower.tocoo().coords
        legs = self.grad.tocsc()[:, rows].multiply(self.grad.tocsc()[:, columns]).tocsr()
        self.to_values = (0.5 * (legs[:cells] + legs[cells:])).T.tocsr()
        self.factor = analyze(self.lower, mode=solver, ordering_method="best")

    def coefficient(self, y: Array) -> Array:
        """The diffusion at the centroids. The modes are separable, so this is cheap."""
        s, t = self.sines
        weights = np.zeros((s.shape[1], s.shape[1]))
        weights[self.modes[:, 0] - 1, self.modes[:, 1] - 1] = self.amplitudes * y
        return np.asarray(1 + np.concatenate([(t @ weights @ s.T).ravel(), (s @ weights @ t.T).ravel()]))

    def matrix(self, coefficient: Array) -> Any:
        """The stiffness matrix of a coefficient that is constant on each cell."""
        return (self.grad.T @ sp.diags(np.tile(coefficient / 2, 2)) @ self.grad).tocsc()

    def solve(self, y: Array, right: Array | None = None) -> Array:
        """A(y)^-1 times the load, or times `right`."""
        self.lower.data[:] = self.to_values @ self.coefficient(y)
        self.factor.cholesky_inplace(self.lower)
        solution: Array = self.factor(self.load if right is None else right)
        return solution

    def __call__(self, points: Array) -> Array:
        return np.array([self.output @ self.solve(y) for y in np.atleast_2d(points)])
