"""Basis pursuit against HiGHS and Clarabel, and its witnesses in rational arithmetic."""

import json
from fractions import Fraction

import clarabel
import numpy as np
import pytest
import scipy.sparse as sp
from command import run
from scipy.optimize import linprog

import certnet


def problem(kind, seed, field=float):
    """A matrix, and the measurements of a vector that is sparse or too dense to be recovered."""
    random = np.random.default_rng(seed)

    def normal(*shape):
        return random.normal(size=shape) + (1j * random.normal(size=shape) if field is complex else 0)

    matrix = normal(30, 80)
    if kind == "signs":
        matrix = np.sign(matrix.real)
    elif kind == "columns":
        matrix *= 10 ** random.uniform(-2, 2, 80)
    elif kind == "coherent":
        matrix = np.cumsum(matrix, axis=1) + 10
    elif kind == "sparse":
        matrix *= random.uniform(size=matrix.shape) < 0.15
    used = 25 if seed % 2 else 5
    return matrix, matrix[:, :used] @ normal(used)


def by_clarabel(matrix, y, epsilon):
    """The value of the cone program in (t, Re x, Im x), with |x_j| <= t_j."""
    m, n = matrix.shape
    real = np.block([[np.zeros((m, n)), matrix.real, -matrix.imag], [np.zeros((m, n)), matrix.imag, matrix.real]])
    by_unknown = np.eye(3 * n)[np.arange(3 * n).reshape(3, n).T.ravel()]
    constraints = sp.csc_matrix(np.vstack([-by_unknown, np.zeros(3 * n), real]))
    last = clarabel.SecondOrderConeT if epsilon else clarabel.ZeroConeT
    cones = [clarabel.SecondOrderConeT(3)] * n + [last(2 * m + 1)]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    cost, right = np.r_[np.ones(n), np.zeros(2 * n)], np.r_[np.zeros(3 * n), epsilon, y.real, y.imag]
    solution = clarabel.DefaultSolver(sp.csc_matrix((3 * n, 3 * n)), cost, constraints, right, cones, settings).solve()
    assert str(solution.status) in ("Solved", "AlmostSolved")
    return solution.obj_val


KINDS = ["normal", "signs", "columns", "coherent", "sparse"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_equality_constraints_agree_with_highs(kind, seed):
    matrix, y = problem(kind, seed)
    found = certnet.basis_pursuit(matrix, y)
    assert found.status == "enclosed"
    assert found.low == pytest.approx(linprog(np.ones(160), A_eq=np.c_[matrix, -matrix], b_eq=y).fun, rel=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("field", [float, complex])
@pytest.mark.parametrize(("seed", "share"), [(0, 0), (1, 0), (2, 1e-4), (3, 0.1)])
def test_cone_programs_agree_with_clarabel(kind, field, seed, share):
    matrix, y = problem(kind, seed, field)
    epsilon = share * np.linalg.norm(y)
    found = certnet.basis_pursuit(matrix, y, epsilon)
    assert found.status == "enclosed"
    assert found.low == pytest.approx(by_clarabel(matrix, y, epsilon), rel=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("tol", [1e-2, 1e-15])
def test_the_witnesses_prove_the_limits_in_rationals(kind, tol):
    matrix, y = problem(kind, 4)
    found = certnet.basis_pursuit(matrix, y, 0.5, tol=tol)
    a, y, x, z = map(np.frompyfunc(Fraction, 1, 1), (matrix, y, found.minimiser_estimate, found.dual))
    assert sum((a @ x - y) ** 2) <= Fraction(found.residual_bound) ** 2 <= Fraction(1, 4)
    assert sum(abs(x)) <= found.high
    spare = y @ z - Fraction(found.low) * max(abs(z @ a))
    assert spare >= 0
    assert spare**2 >= z @ z / 4


def test_the_command_gives_the_same_answer(tmp_path):
    matrix, y = problem("normal", 0, complex)
    np.save(tmp_path / "a.npy", matrix.view(float))
    np.savetxt(tmp_path / "y.csv", np.c_[y.real, y.imag], delimiter=",")
    files = [tmp_path / "a.npy", tmp_path / "y.csv", "-o", tmp_path / "x.npy"]
    printed = json.loads(run("pursuit", *files, "--complex", "--epsilon", 0.25, "--json").stdout)
    found = certnet.basis_pursuit(np.asfortranarray(matrix), list(y), 0.25)
    assert [printed["value"]["low"], printed["value"]["high"]] == pytest.approx([found.low, found.high], rel=1e-8)
    np.testing.assert_allclose(np.load(tmp_path / "x.npy") @ [1, 1j], found.minimiser_estimate, atol=1e-7)


@pytest.mark.parametrize(
    ("matrix", "y", "message"),
    [
        ([1, 2], [1], "shapes"),
        ([[1, 2]], [1, 2], "shapes"),
        ([[1, 2], [1]], [1, 2], "arrays of numbers"),
        ([[1, np.nan]], [1j], "row 1, column 2"),
        ([["a"]], [1], "real numbers"),
        (sp.eye(2), [1, 2], "dense"),
        (np.zeros((2, 0)), [1, 2], "no unknowns"),
    ],
)
def test_bad_input_is_named(matrix, y, message):
    with pytest.raises(certnet.InputError, match=message):
        certnet.basis_pursuit(matrix, y)
