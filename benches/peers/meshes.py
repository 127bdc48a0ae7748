"""Reading a Gmsh file of a million tetrahedra, against meshio.

No command only reads a mesh, so ours is timed until it refuses an unknown boundary name. By then it has also checked
every cell and found the mesh's surface, which meshio does not do: the last row has scikit-fem find it.
"""

import subprocess
from functools import partial
from pathlib import Path

from common import BINARY, ROOT, report, seconds

import meshio
import numpy as np
import skfem
from skfem.io.meshio import from_meshio

FOLDER = ROOT / "target" / "meshes"
STEPS = 56
PROBLEM = """
parameters.k.range = [1, 2]
equation.diffusion = "k"
boundary = [{ on = "nowhere", value = 0 }]
outputs.mean.mean = "u"
"""


def write_cube(file: Path, *, binary: bool) -> None:
    """A cube with shaken nodes, which are shuffled like its cells, as an unstructured mesher leaves them."""
    random = np.random.default_rng(0)
    cube = skfem.MeshTet.init_tensor(*[np.linspace(0, 1, STEPS + 1)] * 3)
    order = random.permutation(cube.p.shape[1])
    points = cube.p.T[order] + random.uniform(-0.1, 0.1, (len(order), 3)) / STEPS
    cells = random.permutation(np.argsort(order)[cube.t.T])
    meshio.gmsh.write(file, meshio.Mesh(points, [("tetra", cells)]), fmt_version="4.1", binary=binary)


def read(problem: Path) -> None:
    command = [str(BINARY), "build", str(problem), "--threads", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "nowhere" in done.stderr, done.stderr


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for form in ("ASCII", "binary"):
        file, problem = FOLDER / f"{form}.msh", FOLDER / f"{form}.toml"
        if not file.exists():
            write_cube(file, binary=form == "binary")
        problem.write_text(f'mesh.file = "{file.name}"{PROBLEM}')
        ours, peer = seconds(partial(read, problem)), seconds(partial(meshio.gmsh.read, file), 2)
        what = f"read {6 * STEPS**3:,} tetrahedra from a Gmsh file, {form}"
        report(what, "s", ours, peer, "meshio, which checks nothing", higher_is_better=False)
    peer = seconds(lambda: from_meshio(meshio.gmsh.read(file)).boundary_facets(), 1)
    report(f"{what}, and find the surface", "s", ours, peer, "meshio and scikit-fem", higher_is_better=False)


if __name__ == "__main__":
    main()
