"""Basis pursuit beside spgl1, HiGHS and Clarabel, on one thread.

Our time includes the proof, at a width of 1e-8. The peers prove nothing. spgl1 runs at the loosest tolerances that
bring its value and its constraint within 1e-6, and again at its defaults, which give about 1e-4.
"""

from common import report, seconds

from functools import partial
from typing import Any

import clarabel
import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog
from spgl1 import spgl1

import certnet

ACCURACY = 1e-6


def problem(rows: int, is_fourier: bool, noise: float) -> tuple[Any, Any, float]:
    """Four unknowns for each measurement, and one that is not zero for every ten."""
    random, columns = np.random.default_rng(rows), 4 * rows

    def normal(count: int) -> Any:
        return random.normal(size=count) + (1j * random.normal(size=count) if is_fourier else 0)

    if is_fourier:
        frequencies = random.choice(columns, rows, replace=False)
        matrix = np.exp(2j * np.pi * np.outer(frequencies, np.arange(columns)) / columns) / rows**0.5
    else:
        matrix = random.normal(size=(rows, columns)) / rows**0.5
    y, error = matrix[:, random.choice(columns, rows // 10, replace=False)] @ normal(rows // 10), normal(rows)
    epsilon = noise * float(np.linalg.norm(y))
    return matrix, y + epsilon * error / np.linalg.norm(error), epsilon


def by_spgl1(matrix: Any, y: Any, epsilon: float, tolerance: float | None = None) -> Any:
    tolerances = dict.fromkeys(["opt_tol", "bp_tol", "ls_tol", "dec_tol"] if tolerance else [], tolerance)
    return spgl1(matrix, y, sigma=epsilon, iscomplex=np.iscomplexobj(matrix), **tolerances)[0]


def by_highs(matrix: Any, y: Any) -> Any:
    halves = linprog(np.ones(2 * matrix.shape[1]), A_eq=np.c_[matrix, -matrix], b_eq=y).x.reshape(2, -1)
    return halves[0] - halves[1]


def by_clarabel(matrix: Any, y: Any, epsilon: float) -> Any:
    """The cone program in (x, t), with -t <= x <= t."""
    rows, columns = matrix.shape
    one, ball = sp.eye(columns), sp.csc_matrix(np.vstack([np.zeros(columns), matrix]))
    constraints = sp.bmat([[one, -one], [-one, -one], [ball, None]], format="csc")
    cones = [clarabel.NonnegativeConeT(2 * columns), clarabel.SecondOrderConeT(rows + 1)]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    cost, right = np.r_[np.zeros(columns), np.ones(columns)], np.r_[np.zeros(2 * columns), epsilon, y]
    solver = clarabel.DefaultSolver(
        sp.csc_matrix((2 * columns, 2 * columns)), cost, constraints, right, cones, settings
    )
    return np.array(solver.solve().x[:columns])


def compare(rows: int, is_fourier: bool, noise: float, with_others: bool) -> None:
    matrix, y, epsilon = problem(rows, is_fourier, noise)
    found = certnet.basis_pursuit(matrix, y, epsilon)
    assert found.status == "enclosed", found

    def is_accurate(x: Any) -> bool:
        excess = (np.linalg.norm(matrix @ x - y) - epsilon) / np.linalg.norm(y)
        return bool(max(excess, abs(np.abs(x).sum() / found.low - 1)) <= ACCURACY)

    data = (matrix, y, epsilon)
    tolerance = next(10.0**-digits for digits in range(4, 12) if is_accurate(by_spgl1(*data, 10.0**-digits)))
    kind = "complex Fourier" if is_fourier else "Gaussian"
    what = f"{kind}, {rows} x {4 * rows}, " + (f"{noise:.0%} noise" if noise else "ε = 0")
    ours = 1e3 * seconds(partial(certnet.basis_pursuit, *data), 5)
    for name, chosen in (("spgl1, to 1e-6", tolerance), ("spgl1, defaults", None)):
        report(what, "ms", ours, 1e3 * seconds(partial(by_spgl1, *data, chosen)), name, higher_is_better=False)
    if with_others:
        name, solve = ("Clarabel", partial(by_clarabel, *data)) if noise else ("HiGHS", partial(by_highs, matrix, y))
        points = []
        report(what, "ms", ours, 1e3 * seconds(lambda: points.append(solve()), 1), name, higher_is_better=False)
        assert is_accurate(points[0]), name


if __name__ == "__main__":
    certnet.set_threads(1)
    for rows, is_fourier in ((250, False), (1000, False), (500, True)):
        for noise in (0.0, 0.02):
            compare(rows, is_fourier, noise, with_others=rows == 250)
