"""Moments, Sobol indices, sampling and inference on fourier-2d, against OpenTURNS on the same polynomial.

Our times are those of the whole command, with loading the model and printing. OpenTURNS is handed its Legendre
coefficients, and is timed in memory.
"""

import itertools
import json
import math
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from common import FOURIER_2D, certnet, fourier_variant, rate, report, seconds

import numpy as np
import openturns as ot

DIMENSION = 100
DRAWS = 10_000_000


def chaos(model: Path, dimension: int = DIMENSION) -> Any:
    """The model's polynomial as an OpenTURNS result."""
    certnet("export", model, "-o", model.with_suffix(".json"))
    output = json.loads(model.with_suffix(".json").read_text())["outputs"][0]
    family = np.polynomial.Chebyshev if output["basis"] == "chebyshev" else np.polynomial.Polynomial
    legendre = [family.basis(degree).convert(kind=np.polynomial.Legendre).coef for degree in range(40)]
    coefficients: dict[tuple[tuple[int, int], ...], float] = defaultdict(float)
    for coefficient, factors in output["polynomials"][0]:
        parts = [[(j, m, w / math.sqrt(2 * m + 1)) for m, w in enumerate(legendre[k]) if w] for j, k in factors]
        for choice in itertools.product(*parts):
            index = tuple((j, m) for j, m, _ in choice if m)
            coefficients[index] += coefficient * math.prod(w for _, _, w in choice)

    order = ot.LinearEnumerateFunction(dimension)
    basis = ot.OrthogonalProductPolynomialFactory([ot.LegendreFactory()] * dimension, order)
    ranked = sorted((order.inverse([dict(i).get(j, 0) for j in range(dimension)]), c) for i, c in coefficients.items())
    ranks, weights = [rank for rank, _ in ranked], ot.Sample([[c] for _, c in ranked])
    cube, same = ot.JointDistribution([ot.Uniform(-1, 1)] * dimension), ot.IdentityFunction(dimension)
    functions = [basis.build(rank) for rank in ranks]
    data = ot.Sample(1, dimension), ot.Sample(1, 1)
    return ot.FunctionalChaosResult(*data, cube, same, same, basis, ranks, weights, functions)


def build(folder: str, tolerance: float) -> tuple[Path, int]:
    model = Path(folder) / "fourier.certnet"
    return model, certnet("build", FOURIER_2D, "--tol", tolerance, "-o", model)["outputs"][0]["polynomial"]["terms"]


def indices(folder: str) -> None:
    """We also give every pairwise index and each bracket, which OpenTURNS is not asked for."""
    model, terms = next(built for step in range(20) if (built := build(folder, 1.2e-5 * 0.8**step))[1] >= 10_000)
    result = chaos(model)
    theirs: list[float] = []

    def peer() -> None:
        vector, sobol = ot.FunctionalChaosRandomVector(result), ot.FunctionalChaosSobolIndices(result)
        theirs[:] = [vector.getMean()[0], math.sqrt(vector.getCovariance()[0, 0])]
        theirs.extend(index(j) for index in (sobol.getSobolIndex, sobol.getSobolTotalIndex) for j in range(DIMENSION))

    times = seconds(lambda: certnet("stats", model, "--moments"), 5), seconds(peer, 1)
    found = certnet("stats", model, "--moments")["outputs"][0]
    ours = [found["mean"], found["std"], *found["sobol_first"].values(), *found["sobol_total"].values()]
    np.testing.assert_allclose([figure["value"] for figure in ours], theirs, rtol=1e-8, atol=1e-13)
    what = f"moments and Sobol indices, {terms:,} terms in {DIMENSION} parameters"
    report(what, "ms", 1e3 * times[0], 1e3 * times[1], "OpenTURNS", higher_is_better=False)


def sampling(folder: str) -> None:
    model, _ = build(folder, 1e-4)
    result = chaos(model)
    surrogate, cube = result.getMetaModel(), result.getDistribution()
    ours = DRAWS / seconds(lambda: certnet("stats", model, "--above", "patch=0.075", "--draws", DRAWS), 1)
    peer = rate(lambda: surrogate(cube.getSample(500)).computeQuantile(0.95), 500)
    report("random samples of fourier-2d at 1e-4", "samples/s", ours, peer, "OpenTURNS", higher_is_better=True)


def inference(folder: str) -> None:
    """Five parameters, where a random walk still does well. Its steps are the best of three sizes."""
    problem, data = fourier_variant(Path(folder) / "few.toml", {"count = 100": "count = 5"}), Path(folder) / "data.csv"
    certnet("build", problem, "--tol", 1e-4)
    data.write_text("output,value,sigma\npatch,0.066,0.001\n")
    infer = partial(certnet, "infer", problem.with_suffix(".certnet"), data)
    found = infer()["parameters"].values()
    ours = min(parameter["effective_samples"] for parameter in found) / seconds(infer)
    result = chaos(problem.with_suffix(".certnet"), 5)
    link = ot.ComposedFunction(ot.SymbolicFunction(["g"], ["g", "0.001"]), result.getMetaModel())

    def walk(step: float) -> float:
        sampler = ot.RandomWalkMetropolisHastings(result.getDistribution(), [0] * 5, ot.Normal([0] * 5, [step] * 5))
        sampler.setLikelihood(ot.Normal(), [[0.066]], link)
        sampler.setBurnIn(0)
        start = time.perf_counter()
        chain = np.array(sampler.getSample(20_000))
        elapsed, means = time.perf_counter() - start, chain.reshape(100, -1, 5).mean(axis=1)
        np.testing.assert_allclose(chain.mean(axis=0), [parameter["mean"] for parameter in found], atol=0.2)
        return float((100 * chain.var(axis=0) / means.var(axis=0, ddof=1)).min() / elapsed)

    peer, name = max(map(walk, (0.2, 0.3, 0.45))), "OpenTURNS, random-walk Metropolis"
    report("posterior of 5 parameters", "effective samples/s", ours, peer, name, higher_is_better=True)


if __name__ == "__main__":
    ot.TBB.Disable()
    with tempfile.TemporaryDirectory() as scratch:
        indices(scratch)
        sampling(scratch)
        inference(scratch)
