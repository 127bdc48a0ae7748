"""The same evaluation through each interface: the Rust library, the command with CSV and .npy, and Python.

A table's peer only reads the points and writes the values, with no model at all.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import common
import numpy as np
import openturns as ot
import pandas as pd

import certnet

ROWS = 30_000
ONE = "certnet on one thread"
ROD = {
    "mesh": {"box": {"min": [0], "max": [1], "cells": [8]}},
    "parameters": {"k": {"range": [1, 2]}, "f": {"range": [4, 8]}},
    "equation": {"diffusion": "k", "source": "f"},
    "boundary": [{"on": "all", "value": 0}],
    "outputs": {"middle": {"point": [0.5]}},
}


def tables(model: certnet.Model, rows: int, folder: Path, *, threads_too: bool = False) -> None:
    low, high = model.ranges.T
    points = np.random.default_rng(0).uniform(low, high, (rows, len(model.parameters)))
    values = model(points)
    model.save(folder / "model.certnet")
    np.save(folder / "points.npy", points)
    pd.DataFrame(points, columns=model.parameters).to_csv(folder / "points.csv", index=False)

    def ours(kind: str, threads: int = 1) -> float:
        arguments = folder / "model.certnet", folder / f"points.{kind}", "-o", folder / f"values.{kind}"
        return rows / common.seconds(lambda: common.certnet("eval", *arguments, threads=threads))

    def with_pandas() -> None:
        # Its default parser is its fastest, though it can be wrong in the last digits.
        pd.read_csv(folder / "points.csv")
        pd.DataFrame(values).to_csv(folder / "peer.csv", index=False)

    def with_numpy() -> None:
        script = "import numpy as np; np.save('peer.npy', np.load('points.npy')[:, :1])"
        subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)

    what = f"eval, {rows:,} points of {len(model.parameters)} parameters"
    if rows > 1000:
        one, peer = ours("csv"), rows / common.seconds(with_pandas, 2)
        common.report(f"{what}, CSV", "points/s", one, peer, "pandas, files only", higher_is_better=True)
        if threads_too:
            common.report(f"{what}, CSV, two threads", "points/s", ours("csv", 2), one, ONE, higher_is_better=True)
    peer = rows / common.seconds(with_numpy)
    common.report(f"{what}, .npy", "points/s", ours("npy"), peer, "a numpy script, files only", higher_is_better=True)


def chaos(model: certnet.Model) -> ot.Function:
    """An OpenTURNS expansion with the index set of the model's first output, and so the same work."""
    degrees, coefficients, _ = model.polynomials(model.outputs[0])[0]
    basis = ot.OrthogonalProductPolynomialFactory([ot.LegendreFactory()] * len(model.parameters))
    return ot.LinearCombinationFunction([basis.build(ot.Indices(row.tolist())) for row in degrees], coefficients)


def library(threads: int) -> dict[str, float]:
    """The seconds of a build of fourier-2d in Rust, and the points a second for each size of batch."""
    command = [str(common.BINARY.with_name("xtask")), "time-library", str(common.FOURIER_2D), "1e-4", "2000", str(ROWS)]
    return dict(json.loads(subprocess.check_output(command, env=os.environ | {"RAYON_NUM_THREADS": str(threads)})))


def batches(model: certnet.Model) -> None:
    points = common.sample(ROWS, len(model.parameters), seed=0)
    peer, few = chaos(model), ot.Sample(points[:200])
    (one, two), theirs = map(library, (1, 2)), common.rate(lambda: peer(few), len(few))
    report = partial(common.report, higher_is_better=True)
    report(f"Rust, a batch of {ROWS:,}", "points/s", one[str(ROWS)], theirs, "OpenTURNS")
    report(f"Rust, a batch of {ROWS:,}, two threads", "points/s", two[str(ROWS)], one[str(ROWS)], ONE)
    for rows in (2000, ROWS):
        ours = common.rate(partial(model, points[:rows]), rows)
        report(f"Python, a batch of {rows:,}", "points/s", ours, one[str(rows)], "certnet in Rust")
    rates = common.rate(lambda: model.gradient(points), ROWS), common.rate(lambda: peer.gradient(points[0]), 1)
    report("Python, gradients", "points/s", *rates, "OpenTURNS")
    ours = common.seconds(lambda: certnet.build(common.FOURIER_2D, tol=1e-4), 5)
    common.report("Python, build", "s", ours, one["build"], "certnet in Rust", higher_is_better=False)


def single_point(model: certnet.Model) -> None:
    point, peer = model.ranges.mean(axis=1), chaos(model)
    ours, theirs = 1e6 / common.rate(lambda: model(point), 1), 1e6 / common.rate(lambda: peer(point), 1)
    common.report("Python, one point of a small model", "us", ours, theirs, "OpenTURNS", higher_is_better=False)


def import_time(module: str) -> float:
    """What importing `module` adds to importing numpy, in milliseconds."""
    script = f"import numpy, time; start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
    return 1e3 * min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(3))


def main() -> None:
    certnet.set_threads(1)
    ot.TBB.SetThreadsNumber(1)
    pd.set_option("mode.max_threads", 1)
    large, small = certnet.build(common.FOURIER_2D, tol=1e-4), certnet.build(ROD, tol=1e-4)
    with tempfile.TemporaryDirectory() as folder:
        tables(large, ROWS, Path(folder), threads_too=True)
        tables(small, 10, Path(folder))
        tables(small, 500_000, Path(folder))
    batches(large)
    single_point(small)
    times = import_time("certnet"), import_time("openturns")
    common.report("Python, import after numpy", "ms", *times, "OpenTURNS", higher_is_better=False)


if __name__ == "__main__":
    main()
