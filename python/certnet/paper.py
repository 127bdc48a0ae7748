"""The index sets and constructions of Schwab and Zech (2018), "Deep learning in high dimension".

Equation numbers are the paper's. An index set is an integer array with a row of degrees for each index.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from . import _native
from ._arrays import Array, as_doubles
from ._errors import InputError
from ._forms import Network, Polynomial

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

__all__ = [
    "Approximation",
    "coefficient_bounds",
    "index_set",
    "polynomial_network",
    "product",
    "product_chain",
    "product_tree",
    "sawtooth",
    "square",
    "weighted_index_set",
]


class Approximation(NamedTuple):
    """A network, and the proven bound on its distance from its target in exact arithmetic."""

    network: Network
    error_bound: float


def _approximation(built: tuple[_native.Network, float]) -> Approximation:
    return Approximation(Network(built[0]), built[1])


def _numbers(values: ArrayLike, what: str) -> list[float]:
    return [float(value) for value in as_doubles(values, what).ravel()]


def _degrees(degrees: ArrayLike) -> list[list[int]]:
    array = np.asarray(degrees)
    if array.ndim != 2 or array.dtype.kind not in "iu" or (array < 0).any():
        raise InputError("the degrees must be whole numbers that are not negative, with a row for each term")
    rows: list[list[int]] = array.tolist()
    return rows


def index_set(b: ArrayLike, epsilon: float, count: int) -> NDArray[np.int32]:
    """Λ_n of Theorem 2.6: the `count` indices with the largest `coefficient_bounds`. `b` is positive and falls."""
    sizes = _numbers(b, "b")
    return _native.index_set(sizes, epsilon, count).reshape(-1, len(sizes))


def weighted_index_set(beta: ArrayLike, q: float, count: int) -> NDArray[np.int32]:
    """The `count` indices with the largest weights ζ_ν, the set behind (2.10). `beta` is in (0, 1) and falls."""
    sizes = _numbers(beta, "beta")
    return _native.weighted_index_set(sizes, q, count).reshape(-1, len(sizes))


def coefficient_bounds(b: ArrayLike, epsilon: float, supremum: float, degrees: ArrayLike) -> Array:
    """(2.5): proven bounds on the Taylor coefficients of a (b, ε)-holomorphic map that is at most `supremum`."""
    return _native.coefficient_bounds(_numbers(b, "b"), epsilon, supremum, _degrees(degrees))


def sawtooth(levels: int) -> Network:
    """(3.5b): g_m, which has 2^(m - 1) teeth on [0, 1]."""
    return _approximation(_native.sawtooth(levels)).network


def square(levels: int) -> Approximation:
    """(3.5a): f_m, which interpolates x^2 on [0, 1] at the multiples of 2^-m."""
    return _approximation(_native.square(levels))


def product(accuracy: float, reach: float = 1.0) -> Approximation:
    """Proposition 3.1: a b for |a|, |b| <= `reach`."""
    return _approximation(_native.product(reach, accuracy))


def product_tree(factors: int, accuracy: float) -> Approximation:
    """Corollary 3.3: the product of `factors` numbers in [-1, 1], by a binary tree."""
    return _approximation(_native.product_tree(factors, accuracy))


def product_chain(factors: int, accuracy: float) -> Approximation:
    """Remark 3.4: all of x_1, x_1 x_2, x_1 x_2 x_3, and so on, by a chain."""
    return _approximation(_native.product_chain(factors, accuracy))


def polynomial_network(
    polynomial: Polynomial, accuracy: float, construction: Literal["paper", "compact"] = "paper"
) -> Approximation:
    """A polynomial on [-1, 1]^d: with a product tree for each term as in Theorem 3.6, or nested and far smaller."""
    degrees, coefficients, basis = polynomial
    if basis not in ("monomial", "chebyshev"):
        raise InputError(f"unknown basis `{basis}`; use one of: monomial, chebyshev")
    terms = _degrees(degrees), _numbers(coefficients, "the coefficients")
    return _approximation(_native.polynomial_network(basis == "chebyshev", *terms, accuracy, construction))
