"""Assemble the matrices of cantilever.toml with scikit-fem, beside this script or in the folder that is named.

A strip of 0.4 m x 0.05 m x 0.01 m in plane stress is clamped at x = 0. Its root half is one metal and its tip half
another. Each matrix is for a Young's modulus of 1 Pa, and each load for a force of 1 N on the free end.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import skfem
from scipy.io import mmwrite
from skfem.models.elasticity import linear_elasticity

LENGTH, HEIGHT, THICKNESS = 0.4, 0.05, 0.01


def main(folder: Path) -> None:
    mesh = skfem.MeshTri.init_tensor(np.linspace(0, LENGTH, 9), np.linspace(0, HEIGHT, 3))
    element = skfem.ElementVector(skfem.ElementTriP2())
    basis = skfem.Basis(mesh, element)
    # The clamped unknowns leave both the rows and the columns, so the matrices stay symmetric.
    free = basis.complement_dofs(basis.get_dofs(lambda x: np.isclose(x[0], 0)))

    in_root = mesh.p[0, mesh.t].mean(axis=0) < LENGTH / 2
    for name, cells, poisson in [("root", in_root, 0.3), ("tip", ~in_root, 0.33)]:
        form = linear_elasticity(Lambda=poisson / (1 - poisson**2), Mu=1 / (2 + 2 * poisson))
        matrix = THICKNESS * form.assemble(skfem.Basis(mesh, element, elements=np.flatnonzero(cells)))
        mmwrite(folder / f"stiffness-{name}.mtx", matrix[free][:, free], symmetry="symmetric")

    end = skfem.FacetBasis(mesh, element, facets=mesh.facets_satisfying(lambda x: np.isclose(x[0], LENGTH)))
    for name, axis, sign in [("along", 0, 1), ("down", 1, -1)]:

        def traction(v: Any, _: Any, axis: int = axis, sign: int = sign) -> Any:
            return sign * v[axis] / HEIGHT

        mmwrite(folder / f"end-{name}.mtx", skfem.LinearForm(traction).assemble(end)[free, None])


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
