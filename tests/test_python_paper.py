"""The paper's pieces, against closed forms."""

import numpy as np
import pytest

import certnet
from certnet import paper

Y = np.random.default_rng(0).uniform(-1, 1, (500, 3))


def test_the_square_errs_by_exactly_its_bound():
    network, bound = paper.square(3)
    x = np.linspace(0, 1, 17)
    assert (network(x)[:, 0] - x**2).max() == 2**-8 == pytest.approx(bound)
    assert paper.sawtooth(2)(np.arange(5) / 4)[:, 0].tolist() == [0, 1, 0, 1, 0]


def test_products_meet_their_accuracy():
    for (network, bound), points, exact in [
        (paper.product(1e-4, reach=5), 5 * Y[:, :2], 25 * Y[:, :1] * Y[:, 1:2]),
        (paper.product_tree(3, 1e-4), Y, Y.prod(axis=1, keepdims=True)),
        (paper.product_chain(3, 1e-4), Y, Y.cumprod(axis=1)),
    ]:
        assert abs(network(points) - exact).max() <= bound <= 1e-4


def test_a_taylor_series_on_an_index_set_becomes_a_network():
    # 1 / Π (1 − b_j y_j) has the coefficients b^ν, and is at most 5 on the polydiscs of ε = 0.4.
    b = np.array([0.25, 0.1, 0.01])
    degrees = paper.index_set(b, 0.4, 40)
    members = set(map(tuple, degrees))
    assert len(members) == 40 and all(tuple(np.maximum(nu - e, 0)) in members for nu in degrees for e in np.eye(3))
    coefficients = (b**degrees).prod(axis=1)
    assert (coefficients <= paper.coefficient_bounds(b, 0.4, 5, degrees)).all()
    assert paper.weighted_index_set(b, 0.5, 5)[:2].tolist() == [[0, 0, 0], [1, 0, 0]]

    exact = (Y[:, None] ** degrees).prod(axis=2) @ coefficients
    built = [paper.polynomial_network(certnet.Polynomial(degrees, coefficients), 1e-5, c) for c in ("paper", "compact")]
    for network, bound in built:
        assert abs(network(Y)[:, 0] - exact).max() <= bound <= 1e-5
    assert built[1].network.weights < built[0].network.weights / 5


def test_a_broken_hypothesis_is_named():
    with pytest.raises(certnet.InputError, match="sort the parameters"):
        paper.index_set([0.1, 0.2], 0.4, 3)
    with pytest.raises(certnet.InputError, match="accuracy"):
        paper.product(0)
