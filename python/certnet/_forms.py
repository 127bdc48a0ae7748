"""Polynomials and networks by themselves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _native
from ._arrays import Array, as_rows

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray


class Polynomial(NamedTuple):
    """The sum over terms i of `coefficients[i]` times the product over j of φ_`degrees[i, j]`(y_j), on [-1, 1]^d."""

    degrees: NDArray[np.int32]
    """A row for each term, and a column for each variable."""
    coefficients: Array
    """One for each term."""
    basis: Literal["monomial", "chebyshev"] = "monomial"
    """Whether φ_k(y) is y^k or T_k(y)."""


class Layer(NamedTuple):
    """The map x -> `weights @ x + bias`."""

    weights: Any
    """A `scipy.sparse.csr_array`."""
    bias: Array
    """One for each row."""


class Network:
    """A strictly layered ReLU network. Calling it maps an array (..., inputs) to (..., outputs)."""

    inputs: int
    outputs: int
    weights: int
    """The number of weights and biases that are not zero."""
    units: int
    """The number of hidden units: the paper's size."""
    depth: int
    """The number of hidden layers."""

    def __init__(self, native: _native.Network) -> None:
        self._native = native
        self.inputs, self.outputs, self.weights, self.units, self.depth = native.sizes()

    def __call__(self, points: ArrayLike) -> Array:
        rows = as_rows(points, [f"y{j + 1}" for j in range(self.inputs)])
        return self._native.evaluate(rows).reshape((*rows.shape[:-1], self.outputs))

    @property
    def layers(self) -> list[Layer]:
        """The layers as scipy matrices. A ReLU follows each but the last."""
        from scipy.sparse import csr_array

        return [
            Layer(csr_array((weights, columns, starts), shape=(len(bias), inputs)), bias)
            for inputs, weights, columns, starts, bias in self._native.layers()
        ]

    def __repr__(self) -> str:
        sizes = f"{self.weights} weights, {self.units} units, depth {self.depth}"
        return f"<certnet.Network: {self.inputs} inputs, {self.outputs} outputs, {sizes}>"
