"""`certnet.explain`, against the command and closed forms; and a surrogate's explanation against true solves."""

import _thread
import inspect
import pickle
import re
import threading
import typing

import numpy as np
import onnx
import pytest
from command import run
from PIL import Image
from test_explain import explain, save, weights
from test_explain_masks import CHORD, LABELS, RATE, TIMES, WORTH, echo, linear

import certnet
from certnet._explain import Method, Settings

X = np.random.default_rng(0).random((6, 6))


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    steps = [
        ("Conv", ["x", weights(3, 1, 3, 3)], {}),
        ("Relu", [0], {}),
        ("Flatten", [1], {}),
        ("Gemm", [2, weights(48, 4)], {}),
    ]
    return save(tmp_path_factory.mktemp("explain") / "m.onnx", [1, 1, 6, 6], steps)


@pytest.mark.parametrize("method", typing.get_args(Method))
def test_each_method_gives_what_the_command_gives(method, classifier, tmp_path):
    np.save(tmp_path / "x.npy", X)
    expected = explain(classifier, tmp_path / "x.npy", "--method", method, "--seed", 3, "--mean", -0.5, "--steps", 30)
    found = certnet.explain(classifier, X, method, seed=3, mean=-0.5, steps=30)
    assert (found.map.shape, found.map.dtype) == (X.shape, np.float32)
    assert found.map.ravel().tolist() == expected.pop("map")
    assert {key: found[key] for key in expected} == expected


def test_every_option_and_method_of_the_command_is_there():
    usage = run("explain", "--help").stdout
    named = {*Settings.__annotations__, *inspect.signature(certnet.explain).parameters}
    options = {name.replace("-", "_") for name in re.findall(r"^ +(?:-., )?--([a-z-]+)", usage, re.MULTILINE)}
    assert options - named == {"output", "within", "compare", "threads", "json", "help"}
    assert f"[possible values: {', '.join(typing.get_args(Method))}]" in usage


def test_models_and_pictures_come_from_memory_or_from_files(tmp_path):
    model, image = echo(tmp_path, 3, 6, 6), Image.fromarray(np.uint8(255 * np.dstack([X, X.T, 1 - X])))
    image.save(tmp_path / "x.png")
    pixels = np.asarray(image).transpose(2, 0, 1) / 255
    for given in [model, str(model), model.read_bytes(), onnx.load(model)]:
        for source in [image, tmp_path / "x.png", (tmp_path / "x.png").read_bytes(), pixels, pixels.tolist()]:
            found = certnet.explain(given, source, "lrp", std=np.array([1, 2, 4]))
            np.testing.assert_allclose(found["outputs"], (pixels.T / [1, 2, 4]).T.ravel(), atol=1e-6)
    resized = certnet.explain(model, image.resize((12, 12)), "lrp")
    assert "resized" in resized["notes"][0]
    assert "resized" in str(resized)


def test_objects_an_inpainter_and_the_files_of_a_result(tmp_path):
    model = linear(tmp_path, WORTH)
    # The inpainter gives half of each pixel back, so D is an eighth of the square of what is missing.
    steps = [("Conv", ["x", np.zeros((1, 2, 1, 1), np.float32), np.float32([0.5])], {})]
    inpainter = onnx.load(save(tmp_path / "g.onnx", [1, 2, 3, 5], steps))
    found = certnet.explain(model, np.ones((3, 5)), objects=LABELS, inpainter=inpainter, distortion=2)
    assert (found.mask.tolist(), found["distortion"]["estimate"]) == ([0, 1, 0], 3.5**2 / 8)

    wide = certnet.explain(model, np.ones((3, 5)), objects=Image.fromarray(np.int32(LABELS * 10**5)), erase=True)
    assert [entry["label"] for entry in wide["objects"]] == [100_000, 200_000, 300_000]

    found = pickle.loads(pickle.dumps(found))
    found.save(tmp_path / "map.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "map.npy")[0], LABELS == 2)
    found.save(tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes() == found._repr_png_()
    with pytest.raises(certnet.InputError, match=r"must end in \.csv or"):
        found.save(tmp_path / "map.wav")


def test_sounds_of_one_class_share_two_masks(tmp_path):
    # Σ |x · tone| over eight phases hears how loud the tone is, and hardly its phase.
    bank = np.float32(np.cos(2 * np.pi * 1300 * TIMES[:, None] + np.arange(8) * np.pi / 4))
    steps = [("MatMul", ["x", bank], {}), ("Relu", [0], {}), ("MatMul", [1, np.ones((8, 1), np.float32)], {})]
    model, sounds = save(tmp_path / "m.onnx", [1, len(TIMES)], steps), [np.roll(CHORD, k) for k in range(3)]
    found = certnet.explain(model, sounds, "rde-binary", bands=1, shared=True, sample_rate=RATE)
    assert found["bands"] == [{"from": 0, "to": RATE / 2, "magnitude": 1, "phase": 0}]
    assert "&lt;svg" in found._repr_html_()


def test_a_comparison_is_the_commands(classifier, tmp_path):
    np.save(tmp_path / "x.npy", [X, X.T])
    found = certnet.compare_explanations(classifier, [X, X.T], ["rde", "lrp"], range=(-1e-5, 1))
    expected = explain(classifier, tmp_path / "x.npy", "--range", -1e-5, 1, "--compare", "rde,lrp")
    assert found["methods"] == expected["methods"]
    assert len(certnet.compare_explanations(classifier, X)["methods"]) == 10


def test_bad_arguments_are_named(classifier):
    for arguments, message in [
        ({"method": "magic"}, "possible values: rde"),
        ({"steps": -1}, "whole number"),
        ({"input": X[:5]}, r"<the input> has the shape \[5, 6\]"),
        ({"input": []}, "empty"),
        ({"input": X + 1j}, "real numbers"),
        ({"model": b"nonsense"}, "not an ONNX model"),
        ({"model": len}, "export it to ONNX"),
    ]:
        with pytest.raises(certnet.InputError, match=message):
            certnet.explain(**{"model": classifier, "input": X} | arguments)
    with pytest.raises(FileNotFoundError):
        certnet.explain("absent.onnx", X)
    with pytest.raises(TypeError, match="sparsity"):
        certnet.explain(classifier, X, sparsety=1)


def test_progress_is_heard_and_ctrl_c_stops_the_search(classifier):
    # The interrupt comes from a Python thread, which can run only because the GIL is free.
    searching = threading.Event()
    thread = threading.Thread(target=lambda: searching.wait(60) and _thread.interrupt_main())
    thread.start()

    def hear(stage, done, total):
        if total == 10**8 and done:
            searching.set()

    with pytest.raises(KeyboardInterrupt):
        certnet.explain(classifier, X, steps=10**8, progress=hear)
    thread.join()


@pytest.mark.parametrize("tol", [3e-2, 1e-4])
def test_a_surrogates_brackets_hold_for_true_solves(tol):
    problem = {
        "mesh": {"box": {"min": [0, 0], "max": [1, 1], "cells": [8, 8]}},
        "parameters": {"left": {"range": [1, 3]}, "right": {"range": [1, 1.5]}, "heat": {"range": [9, 11]}},
        "equation": {"diffusion": "if(x < 0.5, left, right)", "source": "heat"},
        "boundary": [{"on": "all", "value": 0}],
        "outputs": {"probe": {"point": [0.25, 0.5]}, "centre": {"point": [0.5, 0.5]}},
    }
    model = certnet.build(problem, tol=tol)
    # Twelve Gauss points an axis integrate these analytic functions far more closely than the brackets are wide.
    nodes, sizes = np.polynomial.legendre.leggauss(12)
    grid = np.stack(np.meshgrid(*(low + (high - low) * (nodes + 1) / 2 for low, high in model.ranges)), axis=-1)
    shares = np.einsum("i,j,k", sizes, sizes, sizes) / 8
    for point in np.array([[1, 1.5, 11], [3, 1, 9], [1.7, 1.2, 10.3]]):
        found = model.explain(point, "probe", within=2.01 * model.error_bound[0])
        assert found["held"]
        points = grid.copy()
        for step in [found, *found["held"]]:
            if "parameter" in step:
                axis = model.parameters.index(step["parameter"])
                points[..., axis] = point[axis]
            misses = certnet.solve(problem, points)[..., 0] - certnet.solve(problem, point)[0]
            assert step["deviation"]["low"] <= np.sqrt((shares * misses**2).sum()) <= step["deviation"]["high"]
    with pytest.raises(certnet.InputError, match="probe, centre"):
        model.explain(point)
