"""The reduced form against pyMOR on the 3 x 3 thermal block with 100 x 100 squares, at equal output bounds."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import common

import numpy as np
from pymor.basic import (
    CoerciveRBReductor,
    ExpressionParameterFunctional,
    discretize_stationary_cg,
    set_log_levels,
    thermal_block_problem,
)

TOLERANCE, TRAINING = 1e-5, 200


def conductivities(count: int, seed: int) -> common.Array:
    return np.clip(0.55 + 0.45 * common.sample(count, 9, seed), 0.1, 1)


def output_bound(model: Any, mu: Any) -> float:
    """The output is the load applied to the solution, so its error is at most residual^2 / coercivity."""
    return float(model.estimate_error(mu).item() ** 2 * mu["diffusion"].min())


def with_pymor(limit: float) -> tuple[Any, float]:
    """A reduced model from a weak greedy loop, and its seconds. It meets `limit` at its training points."""
    start = time.perf_counter()
    # pyMOR cuts each square into four triangles, so 71 x 71 squares give our number of unknowns.
    full, _ = discretize_stationary_cg(thermal_block_problem((3, 3)), diameter=1 / 71)
    coercivity = ExpressionParameterFunctional("min(diffusion)", full.parameters)
    reductor = CoerciveRBReductor(full, product=full.h1_0_semi_product, coercivity_estimator=coercivity)
    training = [full.parameters.parse(point) for point in conductivities(TRAINING, seed=1)]
    while True:
        model = reductor.reduce()
        bounds = [output_bound(model, mu) for mu in training]
        if max(bounds) <= limit:
            return model, time.perf_counter() - start
        reductor.extend_basis(full.solve(training[int(np.argmax(bounds))]))


def main(folder: Path) -> None:
    problem, model, points = folder / "block.toml", folder / "block.certnet", folder / "points.npy"
    problem.write_text((common.ROOT / "examples/thermal-block-3x3.toml").read_text().replace("30, 30", "100, 100"))
    # The whole command, with the shortest time limit at which the reduced form meets the tolerance.
    for allowed in 0.25 * 1.25 ** np.arange(30):
        start = time.perf_counter()
        built = common.certnet("build", problem, "--tol", TOLERANCE, "--reduced", "--max-seconds", allowed, "-o", model)
        ours, limit = time.perf_counter() - start, built["outputs"][0]["tolerance"]
        if built["reduced"]["largest_bounds_seen"][0] <= limit:
            break
    peer, seconds = with_pymor(limit)
    what, name = "the reduced form of the 3 x 3 block, bounds of 1e-5", f"pyMOR, {peer.solution_space.dim} vectors"
    common.report(f"build {what}", "s", ours, seconds, name, higher_is_better=False)

    np.save(points, conductivities(50_000, seed=2))
    evaluate = partial(common.certnet, "eval", model, points, "--form", "reduced", "-o", folder / "values.npy")
    trials = [peer.parameters.parse(point) for point in conductivities(100, seed=2)]
    rate = common.rate(lambda: [output_bound(peer, mu) for mu in trials], len(trials))
    common.report(f"evaluate {what}", "points/s", 50_000 / common.seconds(evaluate), rate, name, higher_is_better=True)


if __name__ == "__main__":
    set_log_levels({"pymor": "ERROR"})
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
