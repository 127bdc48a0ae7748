"""Arrays of nodes and cells as a binary Gmsh 2.2 file, which is how a model stores its mesh."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._arrays import as_doubles
from ._errors import InputError

# Gmsh's element types for a point, a line, a triangle and a tetrahedron.
_SIMPLEX = {1: 15, 2: 1, 3: 2, 4: 4}


def gmsh_bytes(
    nodes: Any, cells: Any, regions: Mapping[str, Any] | None, boundaries: Mapping[str, Any] | None
) -> bytes:
    """A region is a mask or a list of rows of `cells`; a boundary has a row of nodes for each facet."""
    nodes = as_doubles(nodes, "the mesh's nodes")
    nodes = nodes[:, None] if nodes.ndim == 1 else nodes
    if nodes.ndim != 2 or not 1 <= nodes.shape[1] <= 3:
        raise InputError(f"the mesh's nodes have the shape {nodes.shape}, but need a row of 1 to 3 numbers each")
    cells = _indices(cells, len(nodes), "the mesh's cells")
    if cells.ndim != 2 or not 2 <= cells.shape[1] <= nodes.shape[1] + 1:
        raise InputError(
            f"the mesh's cells have the shape {cells.shape}, but need a row for each line, triangle or tetrahedron"
        )

    groups, unnamed = [], np.ones(len(cells), bool)
    for name, members in (regions or {}).items():
        is_mask = np.asarray(members).dtype == bool and np.shape(members) == unnamed.shape
        rows = np.flatnonzero(members) if is_mask else np.unique(_indices(members, len(cells), f"the region `{name}`"))
        groups.append((name, cells[rows]))
        unnamed[rows] = False
    for name, members in (boundaries or {}).items():
        facets, corners = _indices(members, len(nodes), f"the boundary `{name}`"), cells.shape[1] - 1
        if corners > 1 and facets.shape[1:] != (corners,):
            raise InputError(f"the boundary `{name}` needs a row of {corners} nodes for each facet")
        groups.append((name, facets.reshape(-1, corners)))
    return _encode(nodes, groups, cells[unnamed])


def _indices(values: Any, count: int, what: str) -> Any:
    array = np.asarray(values)
    if array.dtype.kind not in "iu" or not array.size or array.min() < 0 or array.max() >= count:
        raise InputError(f"{what} must hold whole numbers from 0 to {count - 1}, and at least one")
    return array


def _encode(nodes: Any, groups: list[tuple[str, Any]], unnamed: Any) -> bytes:
    names = ""
    for tag, (name, elements) in enumerate(groups, 1):
        if '"' in str(name) or not str(name).isprintable():
            raise InputError(f"the name {name!r} holds a quote or a control character")
        names += f'{elements.shape[1] - 1} {tag} "{name}"\n'

    records = np.zeros(len(nodes), [("tag", "<i4"), ("position", "<f8", 3)])
    records["tag"] = np.arange(1, len(nodes) + 1)
    records["position"][:, : nodes.shape[1]] = nodes

    # A block is its type, its count and the number of tags; each element is its number, two tags and its nodes.
    blocks, count = [], 0
    for tag, elements in enumerate([unnamed, *(elements for _, elements in groups)]):
        if size := len(elements):
            rows = np.column_stack([count + 1 + np.arange(size), np.full((size, 2), tag), elements.astype("<i4") + 1])
            blocks += [np.array([_SIMPLEX[elements.shape[1]], size, 2], "<i4").tobytes(), rows.astype("<i4").tobytes()]
            count += size

    return b"".join(
        [
            b"$MeshFormat\n2.2 1 8\n\x01\x00\x00\x00\n$EndMeshFormat\n",
            f"$PhysicalNames\n{len(groups)}\n{names}$EndPhysicalNames\n$Nodes\n{len(nodes)}\n".encode(),
            records.tobytes(),
            f"\n$EndNodes\n$Elements\n{count}\n".encode(),
            *blocks,
            b"\n$EndElements\n",
        ]
    )
