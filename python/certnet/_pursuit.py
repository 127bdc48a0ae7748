"""Basis pursuit, with a proven enclosure of the optimal value."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from . import _native
from ._arrays import Array, as_doubles
from ._errors import Error, InputError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


class Pursuit(NamedTuple):
    """What `basis_pursuit` proved, and the points that it found."""

    status: Literal["enclosed", "wide", "undecided", "infeasible"]
    """`wide` misses the tolerance. `undecided` has no upper bound, since no x was proved to meet the constraint."""
    low: float
    """The optimal value is proven to be at least this. It is infinite for an infeasible problem."""
    high: float
    """The optimal value is proven to be at most this."""
    minimiser_estimate: NDArray[Any]
    """The x that was found. Its distance from a minimiser is not certified."""
    residual_bound: float
    """Bounds |Ax - y|_2 at that x."""
    dual: NDArray[Any]
    """The z of the lower bound, (Re y*z - epsilon |z|_2) / |A*z|_inf."""


def basis_pursuit(matrix: ArrayLike, measurements: ArrayLike, epsilon: float = 0.0, *, tol: float = 1e-8) -> Pursuit:
    """Enclose min |x|_1 subject to |Ax - y|_2 <= epsilon, for a dense A and y that are real or complex.

    `tol` is the width that is aimed at, as a share of the value. The limits are true whatever the status.
    """
    if not hasattr(_native, "basis_pursuit"):
        raise Error("this copy of certnet was built without the feature `explain`, which holds basis pursuit")
    if hasattr(matrix, "toarray"):
        raise InputError("the matrix must be dense; give matrix.toarray()")
    try:
        given = [np.asanyarray(values) for values in (matrix, measurements)]
    except ValueError as cause:
        raise InputError(f"the matrix and the measurements must be arrays of numbers: {cause}") from None
    shape, found = (values.shape for values in given)
    if len(shape) != 2 or found not in (shape[:1], (shape[0], 1)):
        raise InputError(f"the matrix and the measurements need the shapes (m, n) and (m,), not {shape} and {found}")
    is_complex = any(values.dtype.kind == "c" for values in given)
    convert = _as_pairs if is_complex else as_doubles
    status, (low, high, residual), x, z = _native.basis_pursuit(
        convert(given[0], "the matrix"), convert(given[1], "the measurements"), is_complex, epsilon, tol
    )
    kind = np.complex128 if is_complex else np.float64
    return Pursuit(status, low, high, x.view(kind), residual, z.view(kind))


def _as_pairs(values: NDArray[Any], what: str) -> Array:
    """Real and imaginary parts in turn."""
    numbers: Any = values if values.dtype.kind == "c" else as_doubles(values, what)
    filled = numbers.filled(np.nan) if hasattr(numbers, "filled") else numbers
    return np.require(filled, np.complex128, ["C", "A", "E"]).view(np.float64)
