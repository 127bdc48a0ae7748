"""Builds and evaluations against Tasmanian, on problems that are unlike fourier-2d in mesh, decay and output.

Both sides get the same mesh and coefficients. The peer's true solves are CHOLMOD's, with one symbolic analysis.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import common
from common import Array

import certnet
import meshio
import numpy as np
import scipy.sparse as sp
import skfem
import sparse_grid
from skfem.helpers import dot, grad
from sksparse.cholmod import analyze


class Case(NamedTuple):
    """-div((1 + sum_j y_j amplitude j^-decay basis_j) grad u) = 1, with u = 0 on the boundary."""

    name: str
    mesh: Any
    parameters: int
    amplitude: float
    decay: float
    basis: str
    """A formula that numpy can evaluate too."""
    output: str
    weights: Callable[[Any], Any]
    """The output's vector, from the finite-element basis."""
    tolerance: float


def integral(basis: Any) -> Any:
    return skfem.LinearForm(lambda v, _: v).assemble(basis)


def cases() -> list[Case]:
    def probe(basis: Any) -> Any:
        return basis.point_source(np.array([-0.31, 0.22]))

    def right_mean(basis: Any) -> Any:
        weights = integral(basis.with_elements(lambda x: x[0] > 0.4001))
        return weights / weights.sum()

    corner, disc = skfem.MeshTri.init_lshaped().refined(5), skfem.MeshTri.init_circle(6)
    brick = skfem.MeshTet.init_tensor(np.linspace(0, 2, 25), np.linspace(0, 1, 13), np.linspace(0, 1, 13))
    waves, layers = "cos(j * x) * cos(2 * j * y)", "cos(j * (x + 2 * y + 3 * z))"
    sectors = "floor(3 * (atan2(y, x) / pi + 1.001)) - j + 1"
    sectors, mean = f"floor(1 / (1 + ({sectors}) * ({sectors})))", '{ mean = "u", where = "x > 0.4001" }'
    return [
        Case("an L, decay 3, a point", corner, 30, 0.5, 3, waves, "{ point = [-0.31, 0.22] }", probe, 1e-5),
        Case("a brick, decay 1.5, an integral", brick, 40, 0.2, 1.5, layers, '{ integral = "u" }', integral, 1e-4),
        Case("a disc, equal sectors, a mean", disc, 6, 0.3, 0, sectors, mean, right_mean, 1e-4),
    ]


class Truth:
    """The case's output at each row of y."""

    def __init__(self, case: Case) -> None:
        basis = skfem.Basis(case.mesh, case.mesh.elem(), intorder=1)
        inner = basis.complement_dofs(basis.get_dofs())
        self.load, self.output = integral(basis)[inner], case.weights(basis)[inner]
        self.sizes = case.amplitude * np.arange(1.0, case.parameters + 1) ** -case.decay
        names = dict(zip("xyz", case.mesh.p[:, case.mesh.t].mean(axis=1), strict=False))
        names |= {"cos": np.cos, "floor": np.floor, "atan2": np.arctan2, "pi": np.pi}
        modes = [size * eval(case.basis, names | {"j": j}) for j, size in enumerate(self.sizes, 1)]
        form = skfem.BilinearForm(lambda u, v, w: w.a * dot(grad(u), grad(v)))
        terms = [form.assemble(basis, a=a[:, None])[inner][:, inner] for a in [np.ones_like(modes[0]), *modes]]
        # Without the entries that are zero but for rounding, the factor is smaller.
        self.lower = sp.tril(terms[0].multiply(abs(terms[0]) > 1e-12), format="csc")
        self.lower.sort_indices()
        self.terms = np.vstack([np.ravel(term[self.lower.tocoo().coords]) for term in terms])
        factors = [analyze(self.lower, mode=mode, ordering_method="best") for mode in ("simplicial", "supernodal")]
        self.factor = min(factors, key=lambda factor: common.seconds(partial(factor.cholesky_inplace, self.lower)))

    def __call__(self, points: Array) -> Array:
        values = []
        for y in points:
            self.lower.data[:] = np.r_[1, y] @ self.terms
            self.factor.cholesky_inplace(self.lower)
            values.append(self.output @ self.factor(self.load))
        return np.array(values)


def write_problem(case: Case, folder: Path) -> Path:
    cells = [("triangle" if case.mesh.dim() == 2 else "tetra", case.mesh.t.T)]
    meshio.gmsh.write(folder / "case.msh", meshio.Mesh(case.mesh.p.T, cells), fmt_version="4.1")
    size = f"amplitude = {case.amplitude}, decay = {case.decay}"
    (folder / "case.toml").write_text(f"""
        mesh.file = "case.msh"
        fields.w = {{ count = {case.parameters}, {size}, basis = "{case.basis}" }}
        equation = {{ diffusion = "1 + w", source = 1 }}
        boundary = [{{ on = "all", value = 0 }}]
        outputs.g = {case.output}
    """)
    return folder / "case.toml"


def compare(case: Case, folder: Path) -> None:
    truth, points = Truth(case), common.sample(1000, case.parameters, seed=0)
    values, allowed = truth(points), case.tolerance * abs(truth(0 * points[:1])[0])

    def error(surrogate: sparse_grid.Function) -> float:
        return float(np.abs(np.ravel(surrogate(points)) - values).max())

    ours, _ = common.cost("build", write_problem(case, folder), "--abs-tol", allowed, repeats=3)
    model = certnet.load(folder / "case.certnet")
    assert error(model) <= model.error_bound[0] <= allowed
    [peer] = sparse_grid.smallest(truth, truth.sizes, error, [allowed])
    what = f"{case.name}: {len(truth.load):,} unknowns, {case.parameters} parameters"
    common.report(f"{what}, build to {case.tolerance:.0e}", "s", ours, peer.seconds, peer.name, higher_is_better=False)
    rates = (common.rate(partial(surrogate, points), len(points)) for surrogate in (model, peer.grid.evaluateBatch))
    common.report("evaluate that", "points/s", next(rates), next(rates), "Tasmanian", higher_is_better=True)


if __name__ == "__main__":
    certnet.set_threads(1)
    with tempfile.TemporaryDirectory() as temporary:
        for each in cases():
            compare(each, Path(temporary))
