"""Points a second on fourier-2d: the polynomial against a reduced basis, the network against scipy and ONNX Runtime."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import common
from common import Array, Fourier2d

import certnet
import numpy as np
import onnxruntime

# The peers have one thread, and our pool starts on first use.
os.environ["RAYON_NUM_THREADS"] = "1"

POINTS = common.sample(1024, 100, seed=2)
CHUNKS = (16, 64, 256, 1024)


class ReducedBasis:
    """A primal-dual reduced basis in numpy, grown from true solves at the corners where it is worst."""

    def __init__(self, truth: Fourier2d) -> None:
        self.truth = truth
        modes = np.array([truth.coefficient(y) - 1 for y in np.eye(truth.dimension)])
        self.terms = np.tile(np.vstack([np.ones(modes.shape[1]), modes]) / 2, 2)
        training = common.sample(50, truth.dimension, seed=1, corner_share=1)
        self.snapshots = [np.array([truth.solve(y, right) for y in training]) for right in (truth.load, truth.output)]
        self.extend(1)

    def extend(self, size: int) -> None:
        """Project on the first `size` vectors of each space."""
        u, z = (self.greedy(snapshots, size) for snapshots in self.snapshots)
        self.size, self.loads, self.outputs = (
            size,
            *([v @ r for v in (u, z)] for r in (self.truth.load, self.truth.output)),
        )
        legs_u, legs_z = u @ self.truth.grad.T, z @ self.truth.grad.T
        pairs = [(legs_u, legs_u), (legs_z, legs_z), (legs_z, legs_u)]
        self.blocks = [np.stack([(self.terms * row) @ right.T for row in left], axis=1) for left, right in pairs]

    @staticmethod
    def greedy(snapshots: Array, size: int) -> Array:
        basis, rest = [], snapshots
        for _ in range(size):
            worst = rest[np.linalg.norm(rest, axis=1).argmax()]
            basis.append(worst / np.linalg.norm(worst))
            rest = rest - np.outer(rest @ basis[-1], basis[-1])
        return np.array(basis)

    def __call__(self, points: Array) -> Array:
        primal, dual, cross = (np.tensordot(np.c_[np.ones(len(points)), points], block, 1) for block in self.blocks)
        u, z = np.linalg.solve(primal, self.loads[0]), np.linalg.solve(dual, self.outputs[1])
        return np.asarray(u @ self.outputs[0] + z @ self.loads[1] - (z[:, None] @ cross @ u[..., None]).ravel())


def best_rate(evaluate: Callable[[Array], Array]) -> float:
    """The rate at the batch size that suits a program best. Ours is measured in the same way."""
    return max(common.rate(partial(evaluate, POINTS[:chunk]), chunk, 0.15) for chunk in CHUNKS)


def with_scipy(model: certnet.Model) -> Callable[[Array], Array]:
    layers = model.network.layers

    def evaluate(points: Array) -> Array:
        values = np.ascontiguousarray(points.T)
        for at, (weights, bias) in enumerate(layers):
            values = weights @ values
            values += bias[:, None]
            if at + 1 < len(layers):
                np.maximum(values, 0, out=values)
        return values.T

    return evaluate


def with_onnx_runtime(model_file: Path, layers: str) -> Callable[[Array], Array]:
    exported = model_file.with_suffix(f".{layers}.onnx")
    common.certnet("export", model_file, "-o", exported, "--layers", layers)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported, options)
    return lambda points: np.asarray(session.run(None, {"parameters": points})[0])


def main(folder: Path) -> None:
    truth = Fourier2d()
    reduced, checked = ReducedBasis(truth), POINTS[::2]
    true_values = truth(checked)
    for name in ("1e-4", "1e-5"):
        model_file = folder / "fourier-2d.certnet"
        common.certnet("build", common.FOURIER_2D, "--tol", name, "-o", model_file)
        model = certnet.load(model_file)
        while np.abs(reduced(checked) - true_values).max() > float(name) * truth.NOMINAL:
            reduced.extend(reduced.size + 1)

        ours = best_rate(model)
        peer_name = f"numpy reduced basis of {reduced.size} + {reduced.size} vectors (error observed, not bounded)"
        what = f"evaluate the polynomial, fourier-2d at {name}"
        common.report(what, "points/s", ours, best_rate(reduced), peer_name, higher_is_better=True)

        ours = best_rate(partial(model, form="network"))
        peers = {"scipy CSR": with_scipy(model), "ONNX Runtime, sparse export": with_onnx_runtime(model_file, "sparse")}
        if name == "1e-4":
            peers["ONNX Runtime, dense export"] = with_onnx_runtime(model_file, "dense")
        for peer_name, peer in peers.items():
            np.testing.assert_allclose(peer(checked), model(checked, form="network"), rtol=1e-12)
            what = f"evaluate the network, fourier-2d at {name}"
            common.report(what, "points/s", ours, best_rate(peer), peer_name, higher_is_better=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
