"""`certnet solve` against scikit-fem on the same meshes, and its VTU files as meshio reads them."""

import csv
import io
import subprocess
from pathlib import Path

import meshio
import numpy as np
import pytest
import skfem
from skfem.helpers import grad

ROOT = Path(__file__).resolve().parents[1]
BINARY = ROOT / "target" / "release" / "certnet"
MESHES = ROOT / "crates" / "fem" / "tests" / "fem" / "meshes"
POINT = {"k": 1.7, "c": 0.4, "h": 2.6, "t": -0.3}
ELEMENTS = {
    (2, 1): skfem.ElementTriP1,
    (2, 2): skfem.ElementTriP2,
    (3, 1): skfem.ElementTetP1,
    (3, 2): skfem.ElementTetP2,
}

# The data are polynomials of so low a degree that both programs' P2 rules integrate them exactly.
PROBLEM = """
mesh = {{ file = '{file}', order = {order} }}
parameters = {{ k.range = [1, 2], c.range = [0, 1], h.range = [1, 3], t.range = [-1, 1] }}

[equation]
diffusion = {{ all = {by_axis} }}
reaction = "if(x < 1, c, 0.25)"
source = "k^2 * x + t * y^2"
power = {{ 2 = "h" }}

[[boundary]]
on = "all"
transfer = "h"
ambient = "t + x * y"

[[boundary]]
on = "west"
value = "t * (1 + y^2)"

[[boundary]]
on = "east"
flux = "k * t - y"

[outputs]
mean = {{ mean = "u", where = "2" }}
total = {{ integral = "u" }}
probe = {{ point = {probe} }}
east = {{ mean = "u", on = "east" }}
skin = {{ integral = "u", on = "all" }}
held = {{ outflow = "west" }}
fed = {{ outflow = "east" }}
everything = {{ outflow = "all" }}
"""
BY_AXIS = ["k + x * y", "2 - 0.5 * k * y^2", "0.3"]
PROBE = [0.37, 0.61, 0.23]


def solve(folder, file, dimension, order):
    """Our outputs by name, and our VTU file."""
    text = PROBLEM.format(file=file, order=order, by_axis=BY_AXIS[:dimension], probe=PROBE[:dimension])
    if order == 1:
        text += 'peak = { max = "u", where = "2" }\ndip = { min = "u" }\n'
    (folder / "part.toml").write_text(text)
    (folder / "points.csv").write_text(",".join(POINT) + "\n" + ",".join(map(str, POINT.values())) + "\n")
    command = [BINARY, "solve", "part.toml", "points.csv", "--vtu", "fields"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    return {name: float(value) for name, value in row.items()}, meshio.read(folder / "fields" / "point-1.vtu")


def read_mesh(file, dimension):
    """The mesh, and the cells of its group 2."""
    read = meshio.read(file)
    cells, groups = [], []
    for block, tags in zip(read.cells, read.cell_data["gmsh:physical"], strict=True):
        if block.dim == dimension:
            halves = [block.data[:, [0, 1, 2]], block.data[:, [0, 2, 3]]] if block.type == "quad" else [block.data]
            cells += halves
            groups += [tags] * len(halves)
    used, corners = np.unique(np.vstack(cells), return_inverse=True)
    kind = skfem.MeshTri if dimension == 2 else skfem.MeshTet
    mesh = kind(read.points[used, :dimension].T.copy(), corners.reshape(-1, dimension + 1).T.copy())
    return mesh, np.flatnonzero(np.concatenate(groups) == 2)


def reference(file, dimension, order, east_side):
    """The outputs by scikit-fem, with its basis and its solution."""
    k, c, h, t = POINT.values()
    mesh, second = read_mesh(file, dimension)
    element = ELEMENTS[dimension, order]()
    basis = skfem.Basis(mesh, element, intorder=4)
    region = skfem.Basis(mesh, element, intorder=4, elements=second)
    west, east = (mesh.facets_satisfying(lambda x, at=at: np.isclose(x[0], at), True) for at in (0, east_side))
    rest = np.setdiff1d(mesh.boundary_facets(), np.r_[west, east])
    fed, cooled, skin = (
        skfem.FacetBasis(mesh, element, intorder=4, facets=facets) for facets in (east, rest, mesh.boundary_facets())
    )

    def sites(w):
        """Where data are taken: at centroids with P1."""
        return w.x if order == 2 else np.average(w.x, axis=2, weights=w.weights)[:, :, None]

    def assemble(form, where):
        return form.assemble(where, weights=tuple(where.W))

    def load(density, where):
        return assemble(skfem.LinearForm(lambda v, w: density(sites(w)) * v), where)

    @skfem.BilinearForm
    def interior(u, v, w):
        x = sites(w)
        by_axis = [k + x[0] * x[1], 2 - 0.5 * k * x[1] ** 2, 0.3]
        diffusion = sum(by_axis[axis] * grad(u)[axis] * grad(v)[axis] for axis in range(dimension))
        return diffusion + np.where(x[0] < 1, c, 0.25) * u * v

    def one(_):
        return 1.0

    cooling = assemble(skfem.BilinearForm(lambda u, v, _: h * u * v), cooled)
    matrix = assemble(interior, basis) + cooling
    mean = load(one, region) / load(one, region).sum()
    flux, ambient = load(lambda x: k * t - x[1], fed), load(lambda x: h * (t + x[0] * x[1]), cooled)
    right = load(lambda x: k**2 * x[0] + t * x[1] ** 2, basis) + h * mean + flux + ambient
    held = basis.get_dofs(west).all()
    u = skfem.solve(*skfem.condense(matrix, right, x=t * (1 + basis.doflocs[1] ** 2), D=held))

    residual = (right - matrix @ u)[held].sum()
    outputs = {
        "mean": mean @ u,
        "total": load(one, basis) @ u,
        "probe": (basis.probes(np.array(PROBE[:dimension])[:, None]) @ u)[0],
        "east": load(one, fed) @ u / load(one, fed).sum(),
        "skin": load(one, skin) @ u,
        "held": residual,
        "fed": -flux.sum(),
        "everything": residual - flux.sum() + (cooling @ u - ambient).sum(),
    }
    if order == 1:
        outputs |= {"peak": u[mesh.t[:, second]].max(), "dip": u.min()}
    return outputs, basis, u


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(("name", "dimension", "east_side"), [("plate-41", 2, 2.0), ("blocks-41-binary", 3, 1.5)])
def test_outputs_and_fields_match(tmp_path, name, dimension, east_side, order):
    file = MESHES / f"{name}.msh"
    found, written = solve(tmp_path, file, dimension, order)
    expected, basis, u = reference(file, dimension, order, east_side)
    assert found == pytest.approx(expected, rel=1e-10, abs=0)

    points = written.points[:, :dimension]
    nearest = np.linalg.norm(points[:, None] - basis.doflocs.T, axis=2).argmin(axis=1)
    assert sorted(nearest) == list(range(basis.N))
    np.testing.assert_allclose(written.point_data["u"], u[nearest], rtol=0, atol=1e-10)

    (block,) = written.cells
    assert block.type == {(2, 1): "triangle", (2, 2): "triangle6", (3, 1): "tetra", (3, 2): "tetra10"}[dimension, order]
    nodes = points[block.data]
    volumes = np.linalg.det(nodes[:, 1 : dimension + 1] - nodes[:, :1])
    assert dimension == 2 or (volumes > 0).all()
    vtk_edges = [(0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3)]
    for at, (a, b) in zip(range(dimension + 1, nodes.shape[1]), vtk_edges, strict=False):
        np.testing.assert_allclose(nodes[:, at], (nodes[:, a] + nodes[:, b]) / 2, atol=1e-15)
    reaction = np.where(nodes[:, :, 0].mean(axis=1) < 1, POINT["c"], 0.25)
    np.testing.assert_allclose(written.cell_data["reaction"][0], reaction, rtol=1e-14)
