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
from reduced_basis import ReducedBasis

# The peers have one thread, and our pool starts on first use.
os.environ["RAYON_NUM_THREADS"] = "1"

POINTS = common.sample(1024, 100, seed=2)
CHUNKS = (16, 64, 256, 1024)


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


def compare(folder: Path, names: tuple[str, ...]) -> None:
    truth = Fourier2d()
    reduced, checked = ReducedBasis(truth), POINTS[::2]
    true_values, choices = truth(checked), reduced.choices_with_hindsight()
    for name in names:
        model_file = folder / "fourier-2d.certnet"
        common.certnet("build", common.FOURIER_2D, "--tol", name, "-o", model_file)
        model = certnet.load(model_file)
        while reduced.size == 0 or np.abs(reduced(checked) - true_values).max() > float(name) * truth.NOMINAL:
            reduced.add(next(choices))

        ours = best_rate(model)
        what = f"evaluate the polynomial, fourier-2d at {name}"
        common.report(what, "points/s", ours, best_rate(reduced), reduced.name, higher_is_better=True)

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
        compare(Path(temporary), ("1e-4", "1e-5"))
