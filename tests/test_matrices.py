"""Matrices that scikit-fem assembled: our solves and certificate against scipy, and against beam theory."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from command import run
from scipy.io import mmread

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "cantilever"
LOW, HIGH = np.array([190e9, 60e9, 500, 0]), np.array([220e9, 80e9, 1500, 20000])


def test_the_cantilever_agrees_with_scipy_on_freshly_assembled_matrices(tmp_path):
    subprocess.run([sys.executable, EXAMPLE / "assemble.py", tmp_path], check=True)
    root, tip = (mmread(tmp_path / f"stiffness-{name}.mtx").toarray() for name in ("root", "tip"))
    ends = np.hstack([mmread(tmp_path / f"end-{name}.mtx") for name in ("down", "along")])
    points = LOW + (HIGH - LOW) * np.random.default_rng(0).uniform(-0.5, 1.5, (40, 4)).clip(0, 1)
    expected = np.array([ends.T @ np.linalg.solve(p[0] * root + p[1] * tip, ends @ p[2:]) for p in points])

    # Bending of two halves, without shear: F L³ (7 / E_root + 1 / E_tip) / (24 I).
    bending = points[:, 2] * 0.4**3 * (7 / points[:, 0] + 1 / points[:, 1]) / (2 * 0.01 * 0.05**3)
    np.testing.assert_allclose(expected[:, 0], bending, rtol=0.03)

    table, values, model = tmp_path / "points.npy", tmp_path / "values.npy", tmp_path / "beam.certnet"
    np.save(table, points)
    run("solve", EXAMPLE / "cantilever.toml", table, "-o", values)
    np.testing.assert_allclose(np.load(values), expected, rtol=0, atol=1e-10 * expected.max())

    summary = json.loads(run("build", EXAMPLE / "cantilever.toml", "--tol", "1e-5", "-o", model, "--json").stdout)
    for form in ("polynomial", "network"):
        run("eval", model, table, "--form", form, "-o", values)
        bounds = [output[form]["error_bound"] for output in summary["outputs"]]
        assert (np.abs(np.load(values) - expected) <= bounds).all()
