"""The Python package's models: evaluation, files, errors and threads."""

import multiprocessing
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import certnet

# The middle of this rod is at exactly f / (8 k), and its outflow on the right is f / 2.
ROD = {
    "mesh": {"box": {"min": [0], "max": [1], "cells": [8]}},
    "parameters": {"k": {"range": [1, 2]}, "f": {"range": (4, np.float32(8))}},
    "equation": {"diffusion": "k", "source": "f"},
    "boundary": [{"on": "all", "value": 0}],
    "outputs": {"middle": {"point": [0.5]}, "loss": {"outflow": "xmax"}},
}
POINTS = np.random.default_rng(0).uniform([1, 4], [2, 8], (5000, 2))


def exact(points):
    k, f = points.T
    return np.column_stack([f / (8 * k), f / 2])


@pytest.fixture(scope="module")
def model():
    return certnet.build(ROD, tol=1e-6, reduced=True)


def test_each_form_is_within_its_bound(model):
    assert (model.parameters, model.outputs, model.certified) == (("k", "f"), ("middle", "loss"), True)
    assert (model.error_bound <= model.tolerance).all()
    assert (abs(model(POINTS) - exact(POINTS)) <= model.error_bound).all()
    assert (abs(model(POINTS, "network") - exact(POINTS)) <= model.network_error_bound).all()
    values, bounds = model.reduced(POINTS)
    assert (abs(values - exact(POINTS)) <= bounds + 1e-15).all() and bounds.max() < 1e-5
    np.testing.assert_allclose(certnet.solve(ROD, POINTS[:9]), exact(POINTS[:9]), rtol=1e-12)
    np.testing.assert_allclose(model.gradient([1.25, 5]), [[-0.4, 0.1], [0, 0.5]], atol=1e-4)
    assert not hasattr(model, "error_estimate")


def test_every_layout_and_type_gives_the_same_values(model):
    points = np.array([[1.0, 4.0], [2.0, 7.0], [1.0, 8.0]])
    expected = model(points)
    unaligned = np.frombuffer(b"\0" + points.tobytes(), offset=1).reshape(3, 2)
    frame = pd.DataFrame({"note": list("abc"), "f": points[:, 1], "k": points[:, 0].astype(int)})
    for other in [
        *(points.astype(kind) for kind in ["f2", "f4", ">f8", "g", "i8", "u1", "O"]),
        np.asfortranarray(points),
        np.repeat(points, 2, axis=1)[:, ::2],
        points[::-1].copy()[::-1],
        unaligned,
        points.tolist(),
        frame,
        frame.to_records(),
        frame.to_dict("list"),
        pd.DataFrame(points),
    ]:
        np.testing.assert_array_equal(model(other), expected)
    for one in [points[1], frame.iloc[1], {"f": 7, "k": 2}]:
        np.testing.assert_array_equal(model(one), expected[1], strict=True)
    assert model(np.tile(points, (4, 1, 1))).shape == (4, 3, 2) and model(points[:0]).shape == (0, 2)


def test_doubles_in_c_order_are_not_copied(model):
    points = np.tile(POINTS, (20, 1))
    tracemalloc.start()
    model(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < points.nbytes / 10


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (np.vstack([POINTS, [2.5, 4]]), r"row 5001: `k` = 2.5 is outside its range \[1.0, 2.0\]"),
        ([np.nan, 4], "`k` = NaN is outside"),
        (np.ma.array([1.0, 4.0], mask=[0, 1]), "`f` = NaN is outside"),
        (np.ones((2, 3)), r"shape \(2, 3\), but need 2"),
        ([1j, 4], "real numbers"),
        (["1", "4"], "real numbers"),
        (pd.DataFrame({"k": [1], "g": [4]}), "no column `f`"),
    ],
)
def test_bad_points_are_named(model, points, message):
    with pytest.raises(certnet.InputError, match=message):
        model(points)


def test_a_model_survives_files_pickles_and_the_command(model, tmp_path):
    model.save(tmp_path / "rod.certnet")
    for copy in [certnet.load(tmp_path / "rod.certnet"), pickle.loads(pickle.dumps(model))]:
        assert copy.summary() == model.summary() and (copy(POINTS) == model(POINTS)).all()
    np.save(tmp_path / "points.npy", np.asfortranarray(POINTS))
    command = Path(sys.executable).with_name("certnet")
    subprocess.run([command, "eval", "rod.certnet", "points.npy", "-o", "values.npy"], cwd=tmp_path, check=True)
    assert (np.load(tmp_path / "values.npy") == model(POINTS)).all()

    refused = subprocess.run([command, "info", tmp_path / "points.npy"], capture_output=True, text=True)
    with pytest.raises(certnet.InputError) as raised:
        certnet.load(tmp_path / "points.npy")
    assert (refused.returncode, refused.stderr) == (2, f"error: {raised.value}\n")
    with pytest.raises(FileNotFoundError, match="absent"):
        certnet.load(tmp_path / "absent")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_evaluates(model):
    expected = model(POINTS)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert (pool.submit(model, POINTS).result(timeout=60) == expected).all()


def test_the_number_of_threads_changes_nothing(model):
    try:
        certnet.set_threads(3)
        rebuilt = certnet.build(ROD, tol=1e-6, reduced=True)(POINTS)
    finally:
        certnet.set_threads(None)
    assert (rebuilt == model(POINTS)).all()


def test_a_fault_in_a_dict_shows_its_entry():
    with pytest.raises(ValueError, match=r'(?s)did you mean `diffusion`.*difusion = "k"'):
        certnet.build(ROD | {"equation": {"difusion": "k"}})
    with pytest.raises(certnet.InputError, match="`source` is a function"):
        certnet.build(ROD | {"equation": {"diffusion": 1, "source": exact}})


def test_a_missed_tolerance_warns_and_gives_the_best_model():
    with pytest.warns(certnet.ToleranceWarning, match="NOT reached"):
        model = certnet.build(ROD, tol=1e-18, max_seconds=1)
    assert not model.tolerance_met and (abs(model(POINTS) - exact(POINTS)) <= model.error_bound).all()


def test_the_layers_and_terms_give_the_same_values(model):
    y = (POINTS[:50] - [1.5, 6]) / [0.5, 2]
    *hidden, last = model.network.layers
    x = y.T
    for weights, bias in hidden:
        x = np.maximum(weights @ x + bias[:, None], 0)
    np.testing.assert_allclose((last.weights @ x).T + last.bias, model(POINTS[:50], "network"), atol=1e-12)

    [(degrees, coefficients, basis)] = model.polynomials("middle")
    y = y[:, None]
    factors = y**degrees if basis == "monomial" else np.cos(degrees * np.arccos(y))
    np.testing.assert_allclose(factors.prod(axis=2) @ coefficients, model(POINTS[:50])[:, 0], atol=1e-12)


def test_names_stay_text_in_a_notebook():
    model = certnet.build(ROD | {"outputs": {"a<b>": {"point": [0.5]}}})
    assert "<td>a&lt;b&gt;</td>" in model._repr_html_()


def test_check_finds_an_error_below_the_bound(model):
    check = model.check(samples=8)
    assert not check["broken"] and 0 < check["outputs"][0]["polynomial"]["worst_error"] <= model.error_bound[0]


def test_export_writes_the_file_that_its_extension_names(model, tmp_path):
    accuracy = model.export(tmp_path / "rod.onnx")
    assert accuracy["form"] == "network" and b"parameters" in (tmp_path / "rod.onnx").read_bytes()
    with pytest.raises(certnet.InputError, match=r"rod\.xyz"):
        model.export(tmp_path / "rod.xyz")


def test_ctrl_c_stops_a_build_while_other_threads_run():
    # The timer can only fire if the build has released the GIL. Without the interrupt it would take ten minutes.
    script = """if True:
        import certnet, signal, sys, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        try:
            certnet.build(sys.argv[1], tol=1e-9, max_seconds=600)
        except KeyboardInterrupt:
            sys.exit(42)
    """
    problem = Path(__file__).parents[1] / "examples" / "thermal-block-3x3.toml"
    assert subprocess.run([sys.executable, "-c", script, problem], timeout=60).returncode == 42


def test_statistics_bracket_the_closed_forms(model, tmp_path):
    stats = model.stats(above={"loss": 3.5}, quantiles=[0.5], draws=100_000)
    middle, loss = stats["outputs"]
    assert middle["mean"]["low"] <= 0.75 * np.log(2) <= middle["mean"]["high"]
    assert loss["probability_above"]["low"] <= 0.25 <= loss["probability_above"]["high"] < 0.26
    assert loss["sobol_total"]["f"]["low"] > 0.999 and "Sobol" in str(stats)

    skewed = {"parameters": ROD["parameters"] | {"f": {"range": [4, 8], "distribution": "triangular", "mode": 4}}}
    assert model.stats(problem=skewed, quantiles=[])["outputs"][1]["mean"]["value"] == pytest.approx(8 / 3, 1e-5)
    assert model.stats(samples=POINTS)["outputs"][1]["mean"]["value"] == pytest.approx(POINTS[:, 1].mean() / 2, 1e-5)
    with pytest.raises(certnet.InputError, match="no output `los`"):
        model.stats(above={"los": 1})
    with pytest.raises(TypeError, match="`abov`"):
        model.stats(abov={"loss": 1})
    model.report(tmp_path / "rod.html", draws=10_000)
    assert "<svg" in (tmp_path / "rod.html").read_text()


def test_measurements_in_any_shape_give_one_posterior(model, tmp_path):
    frame = pd.DataFrame({"sigma": [0.01], "output": ["loss"], "value": [3.0]})
    frame.to_csv(tmp_path / "data.csv")
    first, *others = (model.infer(d) for d in [frame, tmp_path / "data.csv", {"loss": (3, 0.01)}, [("loss", 3, 0.01)]])
    assert all((other["samples"] == first["samples"]).all() for other in others)
    f = first["samples"][:, 1]
    assert f.mean() == pytest.approx(6, abs=0.003) and f.std() == pytest.approx(0.02, rel=0.1)
