"""A peer written for fourier-2d alone: a primal-dual weak greedy reduced basis in numpy.

Residual norms are taken on the mesh with a sine transform, which avoids the usual table of (101 n)^2 products.
"""

from collections.abc import Iterator

from common import Array, Fourier2d, sample

import numpy as np

TRAINING = 50


class Space:
    """A reduced space for one right-hand side, orthonormal in H1."""

    def __init__(self, truth: Fourier2d, terms: Array, right: Array) -> None:
        self.truth, self.terms, self.right = truth, terms, right
        self.laplacian = truth.matrix(np.ones(terms.shape[1] // 2))
        self.basis, self.legs = np.zeros((0, truth.size)), np.zeros((0, terms.shape[1]))
        self.blocks, self.load = np.zeros((len(terms), 0, 0)), np.zeros(0)
        waves = np.arange(1, truth.n)
        self.sine = np.sqrt(2 / truth.n) * np.sin(np.pi * np.outer(waves, waves) / truth.n)
        self.eigenvalues = np.add.outer(*[2 - 2 * np.cos(np.pi * waves / truth.n)] * 2)

    def extend(self, y: Array) -> Array:
        """Add the solution at y, and return every term applied to the new vector."""
        vector = self.truth.solve(y, self.right)
        for _ in range(2):
            vector -= self.basis @ (self.laplacian @ vector) @ self.basis
        vector /= np.sqrt(vector @ (self.laplacian @ vector))
        self.basis, self.legs = np.vstack([self.basis, vector]), np.vstack([self.legs, self.truth.grad @ vector])
        applied: Array = self.terms * self.legs[-1]
        self.blocks = np.pad(self.blocks, ((0, 0), (0, 1), (0, 1)))
        self.blocks[:, -1, :] = self.blocks[:, :, -1] = applied @ self.legs.T
        self.load = self.basis @ self.right
        return applied

    def solve(self, factors: Array) -> Array:
        return np.asarray(np.linalg.solve(np.tensordot(factors, self.blocks, 1), self.load))

    def worst(self, factors: Array, coefficients: Array) -> int:
        """The row of `factors` with the largest residual."""
        residuals = self.right - (coefficients * (self.solve(factors) @ self.legs)) @ self.truth.grad
        spectra = self.sine @ residuals.reshape(-1, *self.sine.shape) @ self.sine
        return int((spectra**2 / self.eigenvalues).sum(axis=(1, 2)).argmax())


class ReducedBasis:
    """Starts empty. Calling it gives the corrected output at each row of y."""

    def __init__(self, truth: Fourier2d) -> None:
        modes = np.array([truth.coefficient(y) - 1 for y in np.eye(truth.dimension)])
        terms = np.tile(np.vstack([np.ones(modes.shape[1]), modes]) / 2, 2)
        self.truth, self.size, self.cross = truth, 0, np.zeros((len(terms), 0, 0))
        self.primal, self.dual = Space(truth, terms, truth.load), Space(truth, terms, truth.output)
        self.training = np.c_[np.ones(TRAINING), sample(TRAINING, truth.dimension, seed=1, corner_share=1)]
        self.coefficients = self.training @ terms

    @property
    def name(self) -> str:
        return f"numpy reduced basis, {self.size} + {self.size} vectors"

    def grow(self) -> None:
        """Add to each space its solution at the centre, or later at the training corner where it is worst."""
        if self.size == 0:
            self.add([np.zeros(self.truth.dimension)] * 2)
        else:
            self.add([self.training[s.worst(self.training, self.coefficients), 1:] for s in (self.primal, self.dual)])

    def choices_with_hindsight(self) -> Iterator[list[Array]]:
        """Points for `add`, chosen with true solves at every training corner: slower to build, and a smaller basis."""
        corners = self.training[:, 1:]
        rests = [np.array([self.truth.solve(y, space.right) for y in corners]) for space in (self.primal, self.dual)]
        while True:
            worst = [np.linalg.norm(rest, axis=1).argmax() for rest in rests]
            yield [corners[at] for at in worst]
            for rest, at in zip(rests, worst, strict=True):
                rest -= np.outer(rest @ rest[at], rest[at] / (rest[at] @ rest[at]))

    def add(self, points: list[Array]) -> None:
        primal, dual = self.primal.extend(points[0]), self.dual.extend(points[1])
        self.cross = np.pad(self.cross, ((0, 0), (0, 1), (0, 1)))
        self.cross[:, :, -1], self.cross[:, -1, :] = primal @ self.dual.legs.T, dual @ self.primal.legs.T
        self.output, self.load = self.primal.basis @ self.truth.output, self.dual.basis @ self.truth.load
        self.size += 1

    def __call__(self, points: Array) -> Array:
        factors = np.c_[np.ones(len(points)), points]
        u, z = self.primal.solve(factors), self.dual.solve(factors)
        coupling = (z[:, None] @ np.tensordot(factors, self.cross, 1) @ u[..., None]).ravel()
        return np.asarray(u @ self.output + z @ self.load - coupling)
