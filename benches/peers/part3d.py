"""3D parts with 100,000 unknowns, 10 parameters of +-20% and 5 outputs: a thin chip and heat sink, and a solid cube.

The whole `certnet build` to a certified 1e-3 is timed against five numeric factorisations by CHOLMOD, which gets its
matrix and its best ordering for free. Gmsh meshes the chip once; the mesh is kept under target/.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import ROOT, certnet, cost, report, seconds

import gmsh
import meshio
import numpy as np
import scipy.sparse as sp
import skfem
from skfem.helpers import grad
from skfem.io.meshio import from_meshio
from sksparse.cholmod import analyze

FOLDER = ROOT / "target" / "part3d"
CELL_SCALE = 0.112
"""Scales the cells of the chip example, for a little over 100,000 nodes."""

NOMINAL = {
    "k_die": 130,
    "k_paste": 3.5,
    "k_sink": 190,
    "k_along": 20,
    "k_across": 0.35,
    "h_fins": 50,
    "h_board": 9,
    "power": 10,
    "air": 30,
    "case": 35,
}
EQUATION = """
[equation]
diffusion = { die = "k_die", paste = "k_paste", sink = "k_sink", board = ["k_along", "k_along", "k_across"] }
power = { die = "power" }

[[boundary]]
on = "fins"
transfer = "h_fins"
ambient = "air"

[[boundary]]
on = "underside"
transfer = "h_board"
ambient = "case"

[outputs]
die = { mean = "u", where = "die" }
sink = { mean = "u", where = "sink" }
underside = { mean = "u", on = "underside" }
sensor = { point = [0.015, 0.01, 0] }
through_fins = { outflow = "fins" }
"""

CUBE_SIDE = 48
CUBE = f"""
mesh.box = {{ min = [0, 0, 0], max = [1, 1, 1], cells = [{CUBE_SIDE}, {CUBE_SIDE}, {CUBE_SIDE}] }}
fields.k = {{ count = 10, amplitude = 0.2, basis = "if(floor(5 * x) + 5 * floor(2 * y) == j - 1, 1, 0)" }}
equation = {{ diffusion = "1 + k", source = 1 }}
boundary = [{{ on = "all", value = 0 }}]

[outputs]
total = {{ integral = "u" }}
left = {{ mean = "u", where = "x < 0.3" }}
top = {{ mean = "u", where = "z > 0.6" }}
sensor = {{ point = [0.4, 0.3, 0.5] }}
loss = {{ outflow = "xmax" }}
"""


def make_mesh(part: Path) -> None:
    """Mesh the chip finely."""
    gmsh.initialize()
    gmsh.option.setNumber("General.Verbosity", 1)
    gmsh.open(str(ROOT / "examples" / "chip" / "chip.geo"))
    gmsh.option.setNumber("Mesh.MeshSizeFactor", CELL_SCALE)
    gmsh.option.setNumber("Mesh.Algorithm3D", 10)
    gmsh.option.setNumber("Mesh.Binary", 1)
    gmsh.model.mesh.generate(3)
    gmsh.write(str(part))
    gmsh.finalize()


def nominal_system(file: Path) -> tuple[Any, Any, Any]:
    """The matrix and the load at the centre of the box, and the weights of the die's mean."""
    read = meshio.read(file)
    read.points *= 1e-3
    mesh = from_meshio(read)
    element = skfem.ElementTetP1()
    by_axis = {name: [NOMINAL[f"k_{name}"]] * 3 for name in ("die", "paste", "sink")}
    by_axis["board"] = [NOMINAL["k_along"], NOMINAL["k_along"], NOMINAL["k_across"]]
    ones, mass = skfem.LinearForm(lambda v, _: v), skfem.BilinearForm(lambda u, v, _: u * v)
    die = ones.assemble(skfem.Basis(mesh, element, elements="die"))
    die /= die.sum()
    parts, load = [], NOMINAL["power"] * die
    for name, k in by_axis.items():
        form = skfem.BilinearForm(lambda u, v, _, k=k: np.einsum("i,i...,i...", k, grad(u), grad(v)))
        parts.append(form.assemble(skfem.Basis(mesh, element, elements=name, intorder=1)))
    for name, transfer, ambient in [("fins", "h_fins", "air"), ("underside", "h_board", "case")]:
        surface = skfem.FacetBasis(mesh, element, facets=name)
        parts.append(NOMINAL[transfer] * mass.assemble(surface))
        load = load + NOMINAL[transfer] * NOMINAL[ambient] * ones.assemble(surface)
    return sum(parts[1:], parts[0]).tocsc(), load, die


def cube_system() -> tuple[Any, Any, Any]:
    """As `nominal_system`, for the cube and its integral. Its elements give the stencil of seven points."""
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(CUBE_SIDE - 1,) * 2) / CUBE_SIDE
    load = np.full((CUBE_SIDE - 1) ** 3, CUBE_SIDE**-3.0)
    return sp.kronsum(sp.kronsum(line, line), line).tocsc(), load, load


def compare(name: str, problem: Path, system: Callable[[], tuple[Any, Any, Any]]) -> None:
    build = "build", problem, "--tol", 1e-3, "-o", FOLDER / "part.certnet"
    (ours, gigabytes), (both, _) = cost(*build, repeats=2), cost(*build, threads=2)
    built = certnet("info", build[-1])
    outputs, unknowns = built["outputs"], built["unknowns"]
    assert all(output["network"]["error_bound"] <= output["tolerance"] for output in outputs)

    matrix, load, first = system()
    factor = analyze(matrix, mode="supernodal", ordering_method="best")
    peer = 5 * seconds(lambda: factor.cholesky_inplace(matrix))
    assert abs(first @ factor(load) - outputs[0]["nominal"]) <= outputs[0]["tolerance"]
    what = f"certify {name} with {unknowns:,} unknowns to 1e-3"
    report(what, "s", ours, peer, "CHOLMOD, 5 factorisations", higher_is_better=False)
    report("the same: two threads", "s", both, ours, "certnet on one thread", higher_is_better=False)
    report("the same: peak memory", "GB", gigabytes, 4.0, "the budget", higher_is_better=False)


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    part, problem = FOLDER / "part.msh", FOLDER / "part.toml"
    if not part.exists():
        make_mesh(part)
    ranges = "".join(f"{name}.range = [{0.8 * x}, {1.2 * x}]\n" for name, x in NOMINAL.items())
    problem.write_text(f'mesh = {{ file = "part.msh", unit = "mm" }}\n[parameters]\n{ranges}{EQUATION}')
    compare("a thin part", problem, lambda: nominal_system(part))
    problem = FOLDER / "cube.toml"
    problem.write_text(CUBE)
    compare("a cube", problem, cube_system)


if __name__ == "__main__":
    main()
