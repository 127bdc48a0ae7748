"""Exported files in the programs that they are made for: ONNX Runtime, a C compiler, and plain Python."""

import ctypes
import json
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from command import run
from numpy.polynomial.chebyshev import Chebyshev

ODD_NAME = 'a "b" */ ??/ \\n %s @NODES@ é1'
SQUARE = 'mesh.box = { min = [0, 0], max = [1, 1], cells = [8, 8] }\nboundary = [{ on = "all", value = %s }]\n'
PROBLEMS = {
    "taylor": SQUARE % '"edge"'
    + """
    parameters.edge = { range = [290, 310] }
    fields.w = { count = 12, basis = "sine", amplitude = 0.25, decay = 2 }
    equation = { diffusion = "1 + w", source = 200 }
    outputs.mean = { mean = "u", abs_tol = 1e-4 }
    outputs.probe = { point = [0.3, 0.4], abs_tol = 1e-3 }
    """,
    "extremes": SQUARE % 0
    + """
    parameters = { a = { range = [0.1, 1] }, b = { range = [0.1, 1] } }
    equation = { diffusion = "if(x < 0.5, a, b)", source = "1 - 2 * y" }
    outputs = { peak = { max = "u" }, dip = { min = "u" }, corner = { point = [0.25, 0.25] } }
    """,
    # One parameter, whose map to [-1, 1] is the identity in f32 but not in f64.
    "nearly-unit": SQUARE % 0
    + f"""
    parameters.k = {{ range = [-1.00000002, 1.00000002] }}
    equation = {{ diffusion = "3 + k * x", source = 100 }}
    outputs.{json.dumps(ODD_NAME)} = {{ mean = "u" }}
    """,
    # Numbers that are zero in f32.
    "tiny": SQUARE % 0
    + """
    parameters.q = { range = [1e-50, 3e-50] }
    equation = { diffusion = 1, source = "q" }
    outputs.mean = { mean = "u" }
    """,
    "estimated": SQUARE % 0
    + """
    parameters = { a = { range = [-1, 1] }, b = { range = [2, 3] } }
    equation = { diffusion = "exp(a * x) * b", source = 1 }
    outputs.mean = { mean = "u" }
    """,
}


def result(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


class Model:
    """A built problem, with points of its box and the values that certnet itself gives there."""

    def __init__(self, folder, text):
        self.folder, self.problem, self.path = folder, folder / "p.toml", folder / "p.certnet"
        self.problem.write_text(text, encoding="utf-8")
        self.summary = result("build", self.problem, "--tol", 1e-3, "-o", self.path)
        self.certified = self.summary["outputs"][0]["guarantee"] == "certified"
        self.key = "error_bound" if self.certified else "error_estimate"
        low, high = np.transpose(self.summary["ranges"])
        shares = np.random.default_rng(1).uniform(-0.2, 1.2, (200, len(low)))
        self.points = np.clip(low + shares * (high - low), low, high)
        np.save(folder / "points.npy", self.points)

    def table(self, *command):
        result(*command, self.folder / "points.npy", "-o", self.folder / "values.npy")
        return np.load(self.folder / "values.npy")

    def values(self, form):
        return self.table("eval", "--form", form, self.path)

    def stated(self, form):
        return [output[form][self.key] for output in self.summary["outputs"]]

    def export(self, name, *options):
        result("export", self.path, "-o", self.folder / name, *options)
        return self.folder / name


@pytest.fixture(scope="module", params=PROBLEMS)
def model(request, tmp_path_factory):
    return Model(tmp_path_factory.mktemp(request.param), PROBLEMS[request.param])


def assert_same(found, wanted):
    assert found.shape == wanted.shape
    assert (np.abs(found - wanted) <= 1e-12 * np.abs(wanted).max(axis=0)).all()


def run_onnx(path, points):
    onnx.checker.check_model(path, full_check=True)
    assert {node.domain for node in onnx.load(path).graph.node} == {""}
    session = onnxruntime.InferenceSession(path)
    metadata = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    return session.run(["outputs"], {"parameters": points})[0], metadata


@pytest.mark.parametrize("layers", ["dense", "sparse"])
def test_onnx_runtime_gives_our_values(model, layers):
    values, metadata = run_onnx(model.export("m.onnx", "--layers", layers), model.points)
    assert_same(values, model.values("network"))
    assert metadata[model.key] == model.stated("network")
    assert ("error_bound" in json.dumps(metadata)) == model.certified
    assert metadata["outputs"] == [output["name"] for output in model.summary["outputs"]]


@pytest.mark.parametrize("layers", ["dense", "sparse"])
def test_singles_keep_their_own_bound(model, layers):
    if model.summary["parameters"] == ["q"]:
        assert (
            "f32 cannot resolve" in run("export", model.path, "-o", model.folder / "m.onnx", "--f32", status=2).stderr
        )
        return
    values, metadata = run_onnx(model.export("m.onnx", "--f32", "--layers", layers), model.points.astype(np.float32))
    assert values.dtype == np.float32
    if model.certified:
        truth, bounds = model.table("solve", model.problem), np.array(metadata["error_bound"])
        assert (bounds > model.stated("polynomial")).all()
    else:
        truth = model.values("polynomial")
        bounds = np.array([output["distance_from_polynomial"] for output in metadata["certnet"]["outputs"]])
    assert (np.abs(values - truth) <= bounds).all()
    assert (bounds <= 1e-2 * np.abs(truth).max(axis=0)).all()


@pytest.mark.parametrize("language", [["cc", "-std=c99"], ["c++", "-x", "c++"]])
def test_c_gives_our_values(model, language):
    library = model.folder / f"{language[0]}.so"
    flags = ["-O2", "-Wall", "-Wextra", "-pedantic", "-Werror", "-shared", "-fPIC", "-nostdlib"]
    subprocess.run([*language, *flags, model.export("2d-plate.c"), "-o", library], check=True)
    compiled, count = ctypes.CDLL(str(library)), len(model.summary["outputs"])

    def evaluate(point, row):
        return compiled.model_2d_plate_evaluate(*(array.ctypes.data_as(ctypes.c_void_p) for array in (point, row)))

    values = np.empty((len(model.points), count))
    assert not any(map(evaluate, model.points, values))
    assert_same(values, model.values("polynomial"))
    assert evaluate(np.r_[model.points[0, :-1], np.nan], values[0]) == model.points.shape[1]
    assert list((ctypes.c_double * count).in_dll(compiled, f"model_2d_plate_{model.key}")) == model.stated("polynomial")
    names = (ctypes.c_char_p * count).in_dll(compiled, "model_2d_plate_output_names")
    assert [name.decode() for name in names] == [output["name"] for output in model.summary["outputs"]]


def test_json_gives_our_values(model):
    file = json.loads(model.export("m.JSON").read_text(encoding="utf-8"))
    y = [(x - p["centre"]) / p["radius"] for x, p in zip(model.points.T, file["parameters"], strict=True)]

    def value(output):
        factor = {"monomial": np.power, "chebyshev": lambda y, k: Chebyshev.basis(k)(y)}[output["basis"]]
        pieces = [
            sum((c * np.prod([factor(y[j], k) for j, k in index], axis=0) for c, index in terms), start=0 * y[0])
            for terms in output["polynomials"]
        ]
        return {"single": np.sum, "max": np.max, "min": np.min}[output["combine"]](pieces, axis=0)

    assert_same(np.transpose([value(output) for output in file["outputs"]]), model.values("polynomial"))
    assert [output[model.key] for output in file["outputs"]] == model.stated("polynomial")


def test_bad_requests_leave_files_alone(tmp_path):
    narrow = PROBLEMS["nearly-unit"].replace("[-1.00000002, 1.00000002]", "[1, 1.00000002]")
    model, existing = Model(tmp_path, narrow), tmp_path / "old.onnx"
    existing.write_text("old")
    for arguments, cause in [
        ([tmp_path / "m.txt"], ".onnx, .json or .c"),
        ([tmp_path / "m.c", "--f32"], "ONNX only"),
        ([existing, "--f32"], "range of `k`"),
        ([model.path, "--format", "json"], "p.certnet"),
    ]:
        assert cause in run("export", model.path, "-o", *arguments, status=2).stderr
    assert existing.read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"p.toml", "p.certnet", "points.npy", "old.onnx"}
