"""`certnet explain` on sounds, objects and inpainters, and its readers against scipy and Pillow."""

import wave

import numpy as np
import pytest
from command import run
from PIL import Image, ImageOps
from scipy.io import wavfile
from test_explain import explain, save, weights
from test_manual import paste

RATE, LENGTH = 8000, 400
TIMES = np.arange(LENGTH) / RATE
CHORD = 0.2 * np.sin(2 * np.pi * 440 * TIMES) + 0.4 * np.sin(2 * np.pi * 1300 * TIMES + 1)


def echo(folder, *shape):
    """A model whose outputs are its input."""
    return save(folder / "echo.onnx", [1, *shape], [("Flatten", ["x"], {})])


def linear(folder, weights):
    steps = [("Flatten", ["x"], {}), ("MatMul", [0, np.float32(weights).reshape(-1, 1)], {})]
    return save(folder / "linear.onnx", [1, *np.shape(weights)], steps)


def entries(model, source, *arguments):
    return np.array(explain(model, source, "--method", "sensitivity", *arguments)["outputs"])


def test_every_depth_of_wav_gives_the_same_samples(tmp_path):
    model, path = echo(tmp_path, LENGTH), tmp_path / "x.wav"
    for samples, step in [
        (np.uint8(np.round(CHORD * 128 + 128)), 2**-7),
        (np.int16(CHORD * 2**15), 2**-15),
        (np.int32(CHORD * 2**31), 1e-7),
        (np.float32(CHORD), 1e-7),
    ]:
        wavfile.write(path, RATE, samples)
        np.testing.assert_allclose(entries(model, path), CHORD, atol=step)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 3, RATE, 0, "NONE", ""))
        file.writeframes((CHORD * 2**31).astype("<i4").view(np.uint8).reshape(-1, 4)[:, 1:].tobytes())
    np.testing.assert_allclose(entries(model, path), CHORD, atol=2e-7)


def test_channels_and_excerpts_go_where_the_model_wants_them(tmp_path):
    stereo = np.float32([CHORD, TIMES])
    wavfile.write(tmp_path / "stereo.wav", RATE, stereo.T)
    wavfile.write(tmp_path / "mono.wav", RATE, stereo[0])
    for shape, name, arguments, expected in [
        ([2, LENGTH], "stereo.wav", [], stereo),
        ([LENGTH, 2], "stereo.wav", [], stereo.T),
        ([1, LENGTH], "stereo.wav", [], stereo.mean(axis=0)),
        ([2, LENGTH], "mono.wav", [], stereo[[0, 0]]),
        ([100], "mono.wav", ["--start", 0.01], stereo[0, 80:180]),
    ]:
        found = entries(echo(tmp_path, *shape), tmp_path / name, *arguments)
        np.testing.assert_allclose(found, expected.ravel(), atol=1e-7)


def test_a_sound_is_masked_by_bands_and_written_in_each_form(tmp_path):
    tone = np.sin(2 * np.pi * 1300 * TIMES + 1)
    model, sound = linear(tmp_path, tone), tmp_path / "x.wav"
    wavfile.write(sound, RATE, np.float32(CHORD))
    kept = [band for band in explain(model, sound, "-o", tmp_path / "x.html")["bands"] if band["magnitude"] > 0.5]
    assert [(band["from"], band["to"], band["phase"] > 0.5) for band in kept] == [(1250, 1375, True)]
    assert (tmp_path / "x.html").read_text().count("<svg") == 3

    arguments = ["--edges", "1000,2000", "--method", "rde-binary", "-o"]
    explain(model, sound, *arguments, tmp_path / "bands.csv")
    table = np.loadtxt(tmp_path / "bands.csv", delimiter=",", skiprows=1)
    assert table.tolist() == [[0, 1000, 0, 0], [1000, 2000, 1, 1], [2000, 4000, 0, 0]]
    explain(model, sound, *arguments, tmp_path / "kept.wav")
    rate, samples = wavfile.read(tmp_path / "kept.wav")
    assert rate == RATE
    np.testing.assert_allclose(samples / 2**15, 0.4 * tone, atol=1e-4)


def test_sounds_that_do_not_fit_are_refused(tmp_path):
    model = echo(tmp_path, LENGTH)
    sounds = {"x": CHORD, "short": CHORD[:300], "long": np.tile(CHORD, 2), "empty": CHORD[:0]}
    for name, samples in sounds.items():
        wavfile.write(tmp_path / f"{name}.wav", RATE, np.float32(samples))
    wavfile.write(tmp_path / "fast.wav", 16000, np.float32(CHORD))
    wavfile.write(tmp_path / "double.wav", RATE, CHORD)
    (tmp_path / "cut.wav").write_bytes((tmp_path / "x.wav").read_bytes()[:500])
    for name, arguments, message in [
        ("short", [], "has 300 samples at 8000 Hz, but the model takes 400"),
        ("long", [], "--start"),
        ("long", ["--start", 0.06], "has 320 samples at 8000 Hz after --start"),
        ("fast", ["--sample-rate", RATE], "is sampled at 16000 Hz, but --sample-rate is 8000 Hz"),
        ("x", [tmp_path / "fast.wav", "--shared"], "is sampled at 16000 Hz"),
        ("x", [tmp_path / "x.wav"], "need --compare, or --shared"),
        ("x", ["--edges", 5000], "below half the sample rate"),
        ("x", ["--bands", 201], "at most half the number of samples"),
        ("cut", [], "cut short"),
        ("empty", [], "no samples"),
        ("double", [], "32-bit floats"),
    ]:
        assert message in run("explain", model, tmp_path / f"{name}.wav", *arguments, status=2).stderr
    assert "spectrogram" in run("explain", echo(tmp_path, 1, 20, 20), tmp_path / "x.wav", status=2).stderr


@pytest.mark.parametrize("ending", ["jpg", "png"])
def test_a_photo_is_turned_upright(ending, tmp_path):
    stored, path = Image.fromarray(np.uint8(np.arange(48).reshape(6, 8) * 5)), tmp_path / f"x.{ending}"
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        stored.save(path, exif=exif, quality=100)
        upright = np.asarray(ImageOps.exif_transpose(Image.open(path)))
        found = entries(echo(tmp_path, 1, *upright.shape), path, "--divide", 1)
        np.testing.assert_allclose(found, upright.ravel(), atol=2)


LABELS = np.array([[0, 1, 1, 2, 0], [3, 3, 0, 2, 0], [3, 0, 0, 0, 0]])
WORTH = np.array([9, 1, 4, 0.5])[LABELS]


def test_every_kind_of_labels_names_the_same_objects(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((3, 5)))
    np.save(tmp_path / "array.npy", LABELS)
    np.savetxt(tmp_path / "grid.csv", LABELS, fmt="%d", delimiter=",")
    grey = Image.fromarray(np.uint8(LABELS))
    grey.resize((35, 21), Image.Resampling.NEAREST).save(tmp_path / "large.png")
    Image.fromarray(np.uint16(LABELS * 257)).save(tmp_path / "deep.png")
    Image.fromarray(np.uint8(LABELS[..., None] * [0, 1, 0])).save(tmp_path / "colours.png")
    Image.fromarray(np.uint8([[9, 9, 9, 0], [0, 0, 1, 9], [0, 0, 2, 9], [0, 0, 3, 9]])[LABELS]).save(tmp_path / "a.png")
    grey.putpalette([255, 255, 255, 9, 0, 0, 0, 0, 0, 0, 9, 0])
    grey.save(tmp_path / "palette.png", bits=2)
    units = {"array.npy": 1, "grid.csv": 1, "large.png": 1, "deep.png": 257, "colours.png": 256, "a.png": 1}
    for name, unit in (units | {"palette.png": 1}).items():
        found = explain(
            linear(tmp_path, WORTH), tmp_path / "x.npy", "--objects", tmp_path / name, "--erase", "--budget", 2
        )
        # The objects are worth 2, 8 and 1.5, and D is half the square of what is missing.
        picks = [(pick["part"], pick["distortion"]) for pick in found["picks"]]
        assert picks == [(f"object {2 * unit}", 6.125), (f"object {unit}", 1.125)], name
        assert found["map"] == np.isin(LABELS, [1, 2]).ravel().tolist()


def test_labels_and_options_that_do_not_fit_are_refused(tmp_path):
    model = linear(tmp_path, WORTH)
    for name, array in {"x": WORTH, "half": LABELS / 2, "turned": LABELS.T, "none": 0 * LABELS, "ok": LABELS}.items():
        np.save(tmp_path / name, array)
    for name in ["lossy.jpg", "other.bmp"]:
        Image.fromarray(np.uint8(LABELS)).save(tmp_path / name)
    (tmp_path / "gap.csv").write_text("0,1,1,2,0\n3,n/a,0,2,0\n3,0,0,0,0\n")
    for arguments, message in [
        (["--objects", tmp_path / "half.npy"], "holds the label 0.5"),
        (["--objects", tmp_path / "turned.npy"], "has the shape [5, 3]"),
        (["--objects", tmp_path / "none.npy"], "other than 0"),
        (["--objects", tmp_path / "lossy.jpg"], "must be a PNG"),
        (["--objects", tmp_path / "other.bmp"], "is no PNG, JPEG"),
        (["--objects", tmp_path / "gap.csv"], "gap.csv:2: `x2` is `n/a`"),
        (["--objects", tmp_path / "ok.npy", "-o", tmp_path / "ok.npy"], "is an input of this command"),
        (["--objects", tmp_path / "ok.npy", "--method", "lrp"], "not for baselines"),
        (["--budget", 2, "--method", "rde"], "for the method pursuit"),
        (["--inpainter", model], "must take 2 or 3 channels of 3 x 5"),
        (["--inpainter", model, "--method", "rde"], "zeros and ones"),
    ]:
        assert message in run("explain", model, tmp_path / "x.npy", *arguments, status=2).stderr


def test_an_inpainter_restores_the_cause_from_its_neighbour(tmp_path):
    # Each pixel is filled from the kept one on its right.
    kernel = np.zeros((1, 2, 1, 3), np.float32)
    kernel[0, 0, 0, 2] = 1
    inpainter = save(tmp_path / "g.onnx", [1, 2, 3, 5], [("Conv", ["x", kernel], {"pads": [0, 1, 0, 1]})])
    cause = np.zeros((3, 5))
    cause[1, 1:3] = 1
    np.save(tmp_path / "x.npy", np.ones((3, 5)))
    found = explain(linear(tmp_path, cause), tmp_path / "x.npy", "--inpainter", inpainter)
    assert (np.flatnonzero(found["map"]).tolist(), found["distortion"]["high"]) == ([7], 0)
    assert found["distortion_of_nothing"]["estimate"] == 2


def test_the_ordering_test_averages_over_inputs(tmp_path):
    model, inputs = linear(tmp_path, WORTH), np.random.default_rng(0).random((3, 15))
    np.save(tmp_path / "x.npy", inputs)

    def start(*rows):
        found = explain(model, tmp_path / "x.npy", "--compare", "lrp", "--range", 0, 1, *rows)
        assert {method["method"] for method in found["methods"]} == {"lrp", "random"}
        return found["methods"][0]["curve"][0][1]

    exact = (((inputs - 0.5) @ WORTH.ravel()) ** 2 + (WORTH**2).sum() / 12) / 2
    assert start() == pytest.approx(exact.mean(), rel=0.2)
    assert start("--row", "1,3") == pytest.approx(exact[[0, 2]].mean(), rel=0.2)
    assert start("--row", "1-3") == start()


def test_the_manual_runs(tmp_path):
    # Small models and inputs stand under the manual's names.
    for name, shape in {
        "digits": [1, 8, 8],
        "photos": [3, 16, 16],
        "instruments": [LENGTH],
        "radio": [2, 3, 5],
    }.items():
        steps = [("Flatten", ["x"], {}), ("Gemm", [0, weights(3, np.prod(shape))], {"transB": 1})]
        save(tmp_path / f"{name}.onnx", [1, *shape], steps)
    save(tmp_path / "fill.onnx", [1, 3, 8, 8], [("Conv", ["x", weights(1, 3, 3, 3)], {"pads": [1] * 4})])
    pixels = np.random.default_rng(0).integers(0, 256, (20, 20, 3), dtype=np.uint8)
    for name, picture in {"seven.png": pixels, "cat.jpg": pixels, "buildings.png": np.uint8(LABELS)}.items():
        Image.fromarray(picture).save(tmp_path / name)
    np.savetxt(tmp_path / "digits.csv", pixels.ravel()[: 4 * 65].reshape(4, 65), fmt="%d", delimiter=",")
    np.save(tmp_path / "city.npy", [LABELS, WORTH])
    for name, samples in {"flute.wav": CHORD, "flute2.wav": -CHORD}.items():
        wavfile.write(tmp_path / name, RATE, np.float32(samples))
    paste("docs/explain.md", tmp_path)
    assert all(
        (tmp_path / name).stat().st_size for name in ["map.png", "kept.png", "kept.wav", "bands.html", "test.html"]
    )
