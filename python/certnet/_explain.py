"""Which parts of its input an ONNX model relies on."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypedDict

import numpy as np

from . import _native
from ._arrays import as_doubles
from ._errors import Error, InputError
from ._model import Answer, Model, Path

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Unpack

    from ._build import Progress

    class Message(Protocol):
        """An `onnx.ModelProto`."""

        def SerializeToString(self) -> bytes: ...

    Onnx: TypeAlias = Path | bytes | Message
    Input: TypeAlias = Path | bytes | ArrayLike

Method: TypeAlias = Literal[
    "rde",
    "rde-adf",
    "rde-binary",
    "pursuit",
    "cartoonx",
    "sensitivity",
    "smoothgrad",
    "guided-backprop",
    "lrp",
    "lrp-alpha-beta",
    "deep-taylor",
    "lime",
    "shapley",
]


class Settings(TypedDict, total=False):
    """The keyword arguments that `explain` and `compare_explanations` share. They are the command's options."""

    target: int
    raw: bool
    row: int | Sequence[int]
    labelled: bool
    divide: float
    mean: ArrayLike
    std: ArrayLike
    sample_rate: int
    start: float
    block: int
    noise: Literal["uniform", "gaussian", "standard"]
    range: tuple[float, float]
    sparsity: float
    budget: int
    distortion: float
    steps: int
    batch: int
    samples: int
    seed: int


class _Drawn(Answer):
    """An answer with files, one of which a notebook draws."""

    _files: dict[str, bytes]

    def save(self, path: Path) -> None:
        """Write what the command's `-o` would, in the format that the name ends in."""
        _native.save_explanation(path, self._files)

    def _repr_png_(self) -> bytes | None:
        return self._files.get("png")

    def _repr_html_(self) -> str | None:
        from html import escape

        if "html" not in self._files:
            return None
        # A frame keeps the page's style from the notebook's.
        return f'<iframe srcdoc="{escape(self._files["html"].decode())}" width="660" height="480"></iframe>'


class Comparison(_Drawn):
    """The result of `compare_explanations`: the keys of the command's `--json`, and `notes`. A notebook draws it."""


class Explanation(_Drawn):
    """The result of `explain`: the keys of the command's `--json`, and `notes`. A notebook draws it."""

    map: NDArray[np.float32]
    """In the input's shape: relevances, a mask, or the picture or sound that a mask on wavelets or bands keeps."""
    mask: NDArray[np.float32] | None
    """A value for each square, wavelet coefficient or object; for bands, each one's magnitude and then each one's
    phase. A baseline has none."""


class _Call:
    """The command's words for a call, and the files in memory that they name."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        if unknown := settings.keys() - (known := Settings.__annotations__):
            raise TypeError(f"unknown argument `{min(unknown)}`; use one of: {', '.join(known)}")
        self.words: list[str] = []
        self.held: dict[str, bytes] = {}
        self.add(**settings)

    def add(self, **options: Any) -> None:
        for name, value in options.items():
            flag = "--" + name.replace("_", "-")
            if isinstance(value, bool | np.bool_ | None):
                self.words += [flag] if value else []
                continue
            items = [value] if isinstance(value, str) else [str(item) for item in np.ravel(value).tolist()]
            self.words += [flag, *items] if name == "range" else [f"{flag}={','.join(items)}"]

    def file(self, source: Any, what: str) -> str:
        """The name under which the command finds a path, a file's bytes, a model, a Pillow image or an array."""
        if isinstance(source, str | os.PathLike):
            return os.fsdecode(source)
        file = io.BytesIO()
        if isinstance(source, bytes):
            file.write(source)
        elif hasattr(source, "SerializeToString"):
            file.write(source.SerializeToString())
        # No PNG holds 32 bits a pixel, so such an image is read as an array.
        elif _is_image(source) and source.mode not in ("I", "F", "I;16B"):
            from PIL import ImageOps

            upright = ImageOps.exif_transpose(source)
            upright = upright if upright.mode in ("1", "L", "LA", "P", "I;16", "RGBA") else upright.convert("RGB")
            upright.save(file, "PNG", compress_level=0)
        elif (array := as_doubles(source, what)).size:
            np.save(file, array)
        else:
            raise InputError(f"{what} is empty")
        self.held[f"<{what}>"] = file.getvalue()
        return f"<{what}>"

    def network(self, model: Any, what: str) -> str:
        if isinstance(model, Model):
            raise InputError("a surrogate is explained in closed form, by its own method `explain`")
        if not isinstance(model, str | os.PathLike | bytes) and not hasattr(model, "SerializeToString"):
            raise InputError(f"{what} must be an ONNX file's path or bytes, or a ModelProto; export it to ONNX first")
        return self.file(model, what)

    def run(self, model: Any, inputs: Any, progress: Progress | None) -> tuple[Any, ...]:
        if not hasattr(_native, "explain"):
            raise Error("this copy of certnet was built without the feature `explain`")
        if isinstance(inputs, list | tuple) and inputs and all(map(_is_file, inputs)):
            names = [self.file(source, f"input {position}") for position, source in enumerate(inputs)]
        else:
            names = [self.file(inputs, "the input")]
        words = [*self.words, "--", self.network(model, "the model"), *names]
        (summary, text), notes, *arrays, files = _native.explain(words, self.held, progress)
        return (summary, text + "".join(f"note: {note}\n" for note in notes)), notes, dict(files), *arrays


def _is_image(source: Any) -> bool:
    return hasattr(source, "getexif")


def _is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | bytes) or _is_image(source)


def explain(
    model: Onnx,
    input: Input | Sequence[Input],
    method: Method | None = None,
    *,
    objects: Input | None = None,
    bands: int | None = None,
    edges: ArrayLike | None = None,
    erase: bool = False,
    inpainter: Onnx | None = None,
    shared: bool = False,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Explanation:
    """Find which parts of an input an ONNX model's output relies on. Every figure is an estimate.

    Args:
        model: An ONNX file's path or bytes, or an `onnx.ModelProto`.
        input: An array, flat or in the model's shape; a Pillow image; or a PNG, JPEG, WAV, .npy or CSV file's path.
        method: By default a rate-distortion mask: "rde", or what an inpainter or a budget needs.
        objects: A label for each pixel or entry. Each object is kept or dropped whole, and the label 0 always kept.
        bands: Mask a sound's magnitudes and phases in this many bands of one width; 32 for a sound by default.
        edges: The same, with these frequencies in hertz between the bands.
        erase: Whether zeros, and not noise, replace what is dropped.
        inpainter: An ONNX model that fills what is dropped, from the kept values, the mask and perhaps noise.
        shared: Whether to find one mask for a stack of arrays or a list of files.
        progress: Called now and then with the stage, the units done, and their total.
        target: The output's position, from 0; by default the largest.
        raw: Whether to keep the output itself, and not its softmax probability.
        row: Which inputs to take from a stack or a table, counting from 1.
        labelled: Whether each row of a CSV file starts with a label.
        divide: The model gets (value / divide - mean) / std. By default 255 for an image, and 1 for any array.
        mean: One number, or one for each channel or entry.
        std: The same.
        sample_rate: The model's rate in hertz. With it an array is a sound, and a WAV file at another is refused.
        start: The time in seconds from which a longer WAV file is read.
        block: The side of the squares that are kept or dropped whole.
        noise: The kind of noise. It is fitted to the input, but for "standard", which is N(0, 1).
        range: The ends of uniform noise.
        sparsity: The weight of the rate against the distortion. A larger one keeps less.
        budget: A pursuit stops when it keeps this many parts.
        distortion: A pursuit stops at this distortion.
        steps: The steps of the search.
        batch: The draws of noise in each step.
        samples: The draws that measure a mask, or that a baseline averages.
        seed: The seed of all noise.
    """
    call = _Call(settings)
    call.add(method=method, bands=bands, edges=edges, erase=erase, shared=shared)
    call.add(objects=None if objects is None else call.file(objects, "the objects"))
    call.add(inpainter=None if inpainter is None else call.network(inpainter, "the inpainter"))
    answer, notes, files, values, mask = call.run(model, input, progress)
    found = Explanation._of(answer)
    given = getattr(input, "shape", None)
    found.map = values.reshape(given if given and np.prod(given) == values.size else found["shape"])
    found["map"], found["notes"], found.mask, found._files = found.map, notes, mask, files
    return found


def compare_explanations(
    model: Onnx,
    inputs: Input | Sequence[Input],
    methods: Sequence[Method] | None = None,
    *,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Comparison:
    """The relevance-ordering test, on one input, a stack of arrays or a list of files. The arguments are `explain`'s.

    The key `methods` lists each method's `area` and `curve`, from the best. By default "rde" meets all the baselines.
    """
    call = _Call(settings)
    call.add(compare=True if methods is None else methods)
    answer, notes, files, *_ = call.run(model, inputs, progress)
    found = Comparison._of(answer)
    found["notes"], found._files = notes, files
    return found
