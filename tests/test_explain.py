"""`certnet explain` against ONNX Runtime, and its readers against numpy and Pillow."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
from command import run
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

RANDOM = np.random.default_rng(0)


def weights(*shape):
    return (RANDOM.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)


def save(path, shape, steps, opset=19, **options):
    """Write a model of steps (operator, inputs, attributes). An input is an array, "x", or an earlier step's index."""
    nodes, constants = [], []

    def name(value):
        if isinstance(value, np.ndarray):
            constants.append(numpy_helper.from_array(value, f"c{len(constants)}"))
            return constants[-1].name
        return value if value == "x" else f"v{value}"

    for index, (operator, inputs, attributes) in enumerate(steps):
        nodes.append(helper.make_node(operator, [name(value) for value in inputs], [name(index)], **attributes))
    ends = [("x", shape), (nodes[-1].output[0], None)]
    x, y = (helper.make_tensor_value_info(label, TensorProto.FLOAT, lengths) for label, lengths in ends)
    graph = helper.make_graph(nodes, "test", [x], [y], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9), path, **options)
    return path


def explain(model, source, *arguments):
    return json.loads(run("explain", model, source, "--json", *arguments).stdout)


def norm(source, channels):
    return ("BatchNormalization", [source, *(weights(channels) for _ in range(3)), 1 + weights(channels) ** 2], {})


PICTURE = ["batch", 4, 11, 10]
MODELS = {
    "residual": (
        PICTURE,
        [
            ("Conv", ["x", weights(6, 4, 7, 7)], {"strides": [2, 2], "pads": [3] * 4}),
            norm(0, 6),
            ("Relu", [1], {}),
            ("MaxPool", [2], {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}),
            ("Conv", [3, weights(6, 6, 3, 3), weights(6)], {"pads": [1] * 4}),
            norm(4, 6),
            ("Add", [4, 5], {}),
            ("Add", [3, 6], {}),
            ("GlobalAveragePool", [7], {}),
            ("Flatten", [8], {}),
            ("Gemm", [9, weights(5, 6), weights(5)], {"transB": 1, "alpha": 0.5, "beta": 2.0}),
        ],
    ),
    "grouped": (
        PICTURE,
        [
            ("Conv", ["x", weights(6, 2, 3, 2)], {"group": 2, "dilations": [2, 3], "pads": [0, 4, 2, 1]}),
            ("Mul", [weights(6, 1, 1), 0], {}),
            ("Div", [1, 2 + weights(12) ** 2], {}),
            ("LeakyRelu", [2], {"alpha": 0.2}),
            ("Concat", [3, 0], {"axis": 1}),
            ("ReduceMean", [4, np.array([-1, 2])], {"keepdims": 0}),
        ],
    ),
    "same padding": (
        PICTURE,
        [
            ("Conv", ["x", weights(3, 4, 4, 4)], {"auto_pad": "SAME_UPPER"}),
            ("Conv", [0, weights(3, 3, 2, 3)], {"auto_pad": "SAME_LOWER", "strides": [2, 2]}),
            ("Sub", [weights(3, 1, 1), 1], {}),
            ("Tanh", [2], {}),
        ],
    ),
    "pools": (
        PICTURE,
        [
            ("MaxPool", ["x"], {"kernel_shape": [2, 2], "strides": [2, 1], "ceil_mode": 1}),
            ("AveragePool", [0], {"kernel_shape": [3, 3], "pads": [1] * 4}),
            ("AveragePool", [1], {"kernel_shape": [3, 3], "pads": [1] * 4, "strides": [2, 2], "count_include_pad": 1}),
        ],
    ),
    "transposed": (
        PICTURE,
        [
            ("ConvTranspose", ["x", weights(4, 3, 3, 2), weights(6)], {"group": 2, "strides": [2, 3], "pads": [1] * 4}),
            norm(0, 6),
            ("ConvTranspose", [1, weights(6, 2, 3, 3)], {"strides": [2, 2], "output_padding": [1, 0]}),
            ("ConvTranspose", [2, weights(2, 2, 4, 3)], {"auto_pad": "SAME_UPPER", "dilations": [1, 2]}),
        ],
    ),
    "gates": (
        PICTURE,
        [
            ("GlobalMaxPool", ["x"], {}),
            ("HardSigmoid", [0], {}),
            ("Mul", ["x", 1], {}),
            ("ReduceMax", ["x", np.array([1, 3])], {}),
            ("Softplus", [3], {}),
            ("Div", [2, 4], {}),
            ("Mul", [5, 5], {}),
            ("Clip", [6, np.array(0.01, np.float32), np.array(4, np.float32)], {}),
            ("PRelu", ["x", weights(4, 1, 1)], {}),
            ("Sub", [7, 8], {}),
            ("ReduceSum", [9, np.array([2])], {}),
        ],
    ),
    "cuts and pads": (
        PICTURE,
        [
            ("Slice", ["x", np.array([1, -2]), np.array([2**63 - 1, -99]), np.array([1, -1]), np.array([2, -3])], {}),
            ("Pad", [0, np.array([0, 0, 2, 1, 0, 0, 1, 2])], {"mode": "reflect"}),
            ("Pad", [1, np.array([0, 1, -1, 0, 0, 0, 1, 2]), np.array(0.5, np.float32)], {}),
            ("Pad", [2, np.array([0, 0, 2, 0, 0, 0, 0, 3])], {"mode": "edge"}),
            ("Pad", [3, np.array([0, 1, 2, 0, 0, 0, 0, 3])], {"mode": "wrap"}),
            ("DepthToSpace", [4], {"blocksize": 2}),
            ("Gather", [5, np.array([[3, -1], [0, 3]])], {"axis": 2}),
        ],
    ),
    **{
        f"resize {' '.join(attributes.values())}": (
            [1, 2, 5, 6],
            [
                ("Resize", ["x", weights(0), np.float32([1, 1, 2, 1.5])], attributes),
                ("Resize", [0, weights(0), weights(0), np.array([1, 2, 7, 11])], attributes),
            ],
        )
        for attributes in [
            {"mode": "nearest"},
            {"mode": "nearest", "coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
            {"mode": "linear"},
            {"mode": "linear", "coordinate_transformation_mode": "align_corners"},
            {"mode": "cubic", "coordinate_transformation_mode": "pytorch_half_pixel"},
        ]
    },
    "operator set 9": (
        PICTURE,
        [
            ("Slice", ["x"], {"starts": [1, 0], "ends": [3, -4], "axes": [1, 3]}),
            ("Pad", [0], {"pads": [0, 0, 1, 0, 0, 0, 0, 1], "value": 0.5}),
            ("Upsample", [1, np.float32([1, 1, 2, 3])], {"mode": "linear"}),
            ("Upsample", [2, np.float32([1, 1, 2, 1])], {}),
            ("Clip", [3], {"max": 1.0}),
            ("ReduceSum", [4], {"axes": [2]}),
            ("Expand", [5, np.array([1, 1, 3, 1])], {}),
            ("Neg", [6], {}),
        ],
    ),
    "signal": ([1, 2, 17], [("Conv", ["x", weights(3, 2, 5), weights(3)], {"strides": [3]}), ("Sigmoid", [0], {})]),
    "fixed batch": (
        [3, 5, 6, 3],
        [
            ("Transpose", ["x"], {"perm": [0, 3, 1, 2]}),
            ("MatMul", [0, weights(6, 2)], {}),
            ("Add", [1, weights(2)], {}),
            ("Reshape", [2, np.array([3, 30])], {}),
            ("Dropout", [3], {}),
        ],
    ),
    "computed shape": (
        PICTURE,
        [
            ("Shape", ["x"], {}),
            ("Constant", [], {"value_int": 0}),
            ("Gather", [0, 1], {}),
            ("Unsqueeze", [2, np.array([0])], {}),
            ("Concat", [3, np.array([1, -1])], {"axis": 0}),
            ("Reshape", ["x", 4], {}),
            ("Squeeze", [5, np.array([1])], {}),
            ("Identity", [6], {}),
            ("Gemm", [7, weights(440, 3)], {}),
        ],
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_outputs_and_gradients_match_onnx_runtime(name, tmp_path):
    shape, steps = MODELS[name]
    opset = 9 if name == "operator set 9" else 19
    model = save(tmp_path / "m.onnx", shape, steps, opset, save_as_external_data=name == "residual", size_threshold=0)
    session = onnxruntime.InferenceSession(model)
    batch = shape[0] if isinstance(shape[0], int) else 1

    def outputs(x):
        return session.run(None, {"x": np.repeat(x, batch, axis=0)})[0][0].ravel()

    x = np.random.default_rng(1).standard_normal([1, *shape[1:]]).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    found = explain(model, tmp_path / "x.npy", "--method", "sensitivity", "-o", tmp_path / "map.npy")
    np.testing.assert_allclose(found["outputs"], outputs(x), atol=2e-5)

    steps = 2e-3 * np.eye(x.size, dtype=np.float32).reshape(-1, *x.shape)
    slopes = np.reshape([(outputs(x + step) - outputs(x - step))[found["target"]] / 4e-3 for step in steps], x.shape)
    # A few steps may cross a kink.
    errors = abs(np.sqrt(np.load(tmp_path / "map.npy")) - abs(slopes))
    assert np.linalg.norm(errors) <= 0.02 * np.linalg.norm(slopes)


def test_a_final_softmax_is_the_probability(tmp_path):
    model = save(tmp_path / "m.onnx", [1, 3], [("Softmax", ["x"], {})])
    (tmp_path / "x.csv").write_text("cat,9,9,9\ndog,1,3,2\n")
    found = explain(model, tmp_path / "x.csv", "--labelled", "--row", 2)
    assert found["target"] == 1
    assert found["probability"] == pytest.approx(np.exp(3) / np.exp([1, 3, 2]).sum())
    assert found["distortion"]["high"] < found["distortion_of_nothing"]["low"]


def test_every_kind_of_input_gives_the_same_entries(tmp_path):
    model = save(tmp_path / "m.onnx", [1, 1, 6, 8], [("Flatten", ["x"], {})])
    grey = np.add.outer(np.arange(6) * 20, np.arange(8) * 10).astype(np.uint8)
    Image.fromarray(grey).save(tmp_path / "grey.png")
    Image.fromarray(np.kron(grey, np.ones((3, 2), np.uint8))).convert("RGBA").save(tmp_path / "large.png")
    Image.fromarray(grey).save(tmp_path / "grey.jpg", quality=100)
    np.save(tmp_path / "fortran.npy", np.asfortranarray(grey.astype(">f4")))
    np.save(tmp_path / "flat.npy", grey.ravel())
    np.savetxt(tmp_path / "grid.csv", grey, delimiter=";")
    np.savetxt(tmp_path / "row.csv", grey.reshape(1, -1), delimiter=",")
    for name in ["grey.png", "large.png", "grey.jpg", "fortran.npy", "flat.npy", "grid.csv", "row.csv"]:
        found = explain(model, tmp_path / name, "--method", "lrp", "--divide", 2, "--mean", -1, "--std", 0.5)
        np.testing.assert_allclose(found["outputs"], grey.ravel() + 2.0, atol=2 if "jpg" in name else 1e-3)


@pytest.mark.parametrize("last", [False, True])
def test_colours_are_scaled_by_channel_and_drawn_in_place(last, tmp_path):
    model = save(tmp_path / "m.onnx", [1, 4, 8, 3] if last else [1, 3, 4, 8], [("Flatten", ["x"], {})])
    colours = np.random.default_rng(2).integers(0, 200, (4, 8, 3), dtype=np.uint8)
    colours[1, 6, 0] = 255
    Image.fromarray(colours).save(tmp_path / "x.png")
    arguments = ["--method", "sensitivity", "--mean", "0.1,0.2,0.3", "-o", tmp_path / "map.png"]
    expected = colours / 255 - [0.1, 0.2, 0.3]
    found = explain(model, tmp_path / "x.png", *arguments)["outputs"]
    np.testing.assert_allclose(found, (expected if last else expected.transpose(2, 0, 1)).ravel(), atol=1e-6)
    drawn = np.asarray(Image.open(tmp_path / "map.png").resize((8, 4), Image.Resampling.NEAREST))
    assert np.argwhere(drawn[..., 0] > drawn[..., 2]).tolist() == [[1, 6]]


def test_the_ordering_test_ranks_every_method(tmp_path):
    cause = np.zeros((36, 1), np.float32)
    cause[[7, 8, 20]] = 1
    model = save(tmp_path / "m.onnx", [1, 1, 6, 6], [("Flatten", ["x"], {}), ("MatMul", [0, cause], {})])
    np.save(tmp_path / "x.npy", np.maximum(cause.ravel(), np.linspace(0, 0.5, 36)))
    ranked = explain(model, tmp_path / "x.npy", "-o", tmp_path / "test.html", "--compare")["methods"]
    assert [len(ranked), ranked[-1]["method"]] == [10, "random"]
    assert "<svg" in (tmp_path / "test.html").read_text()


@pytest.mark.parametrize("method", ["rde", "rde-adf"])
def test_a_mask_is_written_as_a_grid(method, tmp_path):
    cause = np.float32([[0, 0, 1], [0, 0, 0]])
    model = save(tmp_path / "m.onnx", [1, 2, 3], [("Flatten", ["x"], {}), ("MatMul", [0, cause.reshape(6, 1)], {})])
    np.save(tmp_path / "x.npy", cause)
    found = explain(model, tmp_path / "x.npy", "--method", method, "-o", tmp_path / "map.csv")
    mask = np.loadtxt(tmp_path / "map.csv", delimiter=",", skiprows=1)
    # The loss is (1 - s)^2 + 0.5 s / 6.
    np.testing.assert_allclose(mask, cause * 23 / 24, atol=0.03)
    assert found["rate"] == pytest.approx(mask.mean())


def test_bad_input_is_refused_and_leaves_no_file(tmp_path):
    model = save(tmp_path / "m.onnx", [1, 1, 2, 3], [("Flatten", ["x"], {})])
    unknown = save(tmp_path / "erf.onnx", [1, 6], [("Erf", ["x"], {})])
    (tmp_path / "cut.onnx").write_bytes(model.read_bytes()[:30])
    (tmp_path / "cut.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    arrays = {"x": np.arange(6.0), "turned": np.ones((3, 2)), "two": np.ones((2, 6)), "flat": np.ones(6)}
    for name, array in {**arrays, "nan": np.full(6, np.nan)}.items():
        np.save(tmp_path / name, array)
    for path, source, arguments, message in [
        (unknown, "x.npy", [], "not supported: Erf"),
        (tmp_path / "cut.onnx", "x.npy", [], "not an ONNX model"),
        (model, "cut.png", [], "picture cannot be read"),
        (model, "turned.npy", [], "the model takes [1, 1, 2, 3]"),
        (model, "two.npy", [], "--row"),
        (model, "flat.npy", [], "no spread"),
        (model, "nan.npy", [], "not a finite number"),
        (model, "x.npy", ["--target", 6], "no output 6"),
        (model, "x.npy", ["--steps", 0], "at least 1"),
    ]:
        assert (
            message in run("explain", path, tmp_path / source, "-o", tmp_path / "map.png", *arguments, status=2).stderr
        )
    assert not (tmp_path / "map.png").exists()
