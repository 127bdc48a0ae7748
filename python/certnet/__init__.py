"""Polynomial and ReLU-network surrogates of parametric PDEs, with a proven bound on their error.

    model = certnet.build("problem.toml", tol=1e-4)
    values = model(points)   # (n, d) -> (n, k)
    model.error_bound        # holds at every point of the parameter box

`certnet.explain` shows what an ONNX model relies on.
`certnet.paper` has the index sets and network constructions by themselves.
"""

from . import _native, paper
from ._build import build, build_from_function, build_from_table, solve
from ._errors import Error, FileError, InputError, MissingFileError, ToleranceWarning
from ._explain import Comparison, Explanation, compare_explanations, explain
from ._forms import Layer, Network, Polynomial
from ._model import Answer, Model, load
from ._pursuit import Pursuit, basis_pursuit

__all__ = [
    "Answer",
    "Comparison",
    "Error",
    "Explanation",
    "FileError",
    "InputError",
    "Layer",
    "MissingFileError",
    "Model",
    "Network",
    "Polynomial",
    "Pursuit",
    "ToleranceWarning",
    "basis_pursuit",
    "build",
    "build_from_function",
    "build_from_table",
    "compare_explanations",
    "explain",
    "load",
    "paper",
    "set_threads",
    "solve",
]
__version__: str = _native.VERSION


def set_threads(count: int | None) -> None:
    """Use `count` threads from now on. None is the default: `RAYON_NUM_THREADS`, or else one for each core."""
    if count is not None and not 1 <= count <= 1024:
        raise InputError(f"the number of threads must be from 1 to 1024, not {count}")
    _native.set_threads(count or 0)
