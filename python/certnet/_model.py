"""A built model."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

import numpy as np

from . import _native
from ._arrays import Array, as_rows, column_names
from ._errors import InputError
from ._forms import Network, Polynomial
from ._problem import Problem, source_of
from ._runs import Runs

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from typing_extensions import Self, Unpack

    from ._arrays import Points

Path: TypeAlias = str | os.PathLike[str]
Json: TypeAlias = dict[str, Any]
# The function that a model was built from, and whether it is vectorized.
Origin: TypeAlias = tuple[Callable[[Array], Any], bool]


class Answer(dict[str, Any]):
    """A result with the keys that the command's `--json` gives. Printing it shows the command's text."""

    text = ""

    @classmethod
    def _of(cls, answer: tuple[str, str]) -> Self:
        result = cls(json.loads(answer[0]))
        result.text = answer[1]
        return result

    def __str__(self) -> str:
        return self.text


class Questions(TypedDict, total=False):
    """The keyword arguments of `Model.stats` and `Model.report`."""

    above: Mapping[str, float]
    below: Mapping[str, float]
    quantiles: Sequence[float]
    range: bool
    bins: int
    problem: Problem
    samples: Points
    draws: int
    confidence: float
    seed: int
    settle: bool
    max_solves: int
    run_simulator: bool


def load(path: Path) -> Model:
    """Read a model file, from `Model.save` or from `certnet build`."""
    return Model(_native.Surrogate.load(path))


def _unpickle(data: bytes) -> Model:
    return Model(_native.Surrogate.from_bytes(data))


def _measurements(data: Any) -> list[tuple[str, float, float]]:
    columns = ("output", "value", "sigma")
    try:
        if set(column_names(data) or ()).issuperset(columns):
            data = zip(*(data[column] for column in columns), strict=True)
        elif isinstance(data, Mapping):
            data = [(output, *numbers) for output, numbers in data.items()]
        return [(str(output), float(value), float(sigma)) for output, value, sigma in data]
    except (TypeError, ValueError) as cause:
        raise InputError(f"each measurement needs an output, a value and a sigma: {cause}") from None


class Model:
    """A polynomial and a ReLU network for each output of a problem, with what is known of their errors.

    `build` and `load` make one. It never changes, and threads can share it.
    """

    parameters: tuple[str, ...]
    """The names of the d inputs, in order."""
    outputs: tuple[str, ...]
    """The names of the k outputs, in order."""

    def __init__(self, native: _native.Surrogate, origin: Origin | None = None) -> None:
        self._native, self._origin = native, origin
        self._summary = summary = self.summary()
        self.parameters = tuple(summary["parameters"])
        self.outputs = tuple(output["name"] for output in summary["outputs"])

    def __call__(self, points: Points, form: Literal["polynomial", "network"] = "polynomial") -> Array:
        """The outputs (..., k) at points (..., d), in physical units. A frame or dict is matched by its names.

        A point outside the box is refused: no certificate holds there.
        """
        if form not in ("polynomial", "network"):
            raise InputError(f"unknown form `{form}`; use polynomial or network, or call `reduced` for that form")
        rows = as_rows(points, self.parameters)
        values = self._native.evaluate(rows, form)
        return values if rows.ndim == 1 else values.reshape((*rows.shape[:-1], len(self.outputs)))

    def gradient(self, points: Points, form: Literal["polynomial", "network"] = "polynomial") -> Array:
        """Each output's derivative by each parameter, (..., k, d). The certificate bounds values, not gradients."""
        rows = as_rows(points, self.parameters)
        return self._native.gradient(rows, form).reshape((*rows.shape[:-1], len(self.outputs), len(self.parameters)))

    def reduced(self, points: Points) -> tuple[Array, Array]:
        """The reduced form's outputs (..., k), and the proven bound on the error of each at its point."""
        rows = as_rows(points, self.parameters)
        both = self._native.evaluate(rows, "reduced").reshape((*rows.shape[:-1], len(self.outputs), 2))
        return both[..., 0], both[..., 1]

    @property
    def ranges(self) -> Array:
        """Each parameter's lowest and highest value, (d, 2)."""
        return np.array(self._summary["ranges"])

    @property
    def certified(self) -> bool:
        """Whether the errors are proven, and not only estimated."""
        return all(output["guarantee"] == "certified" for output in self._summary["outputs"])

    @property
    def tolerance_met(self) -> bool:
        """Whether the build reached its tolerance."""
        return bool(self._summary["tolerance_met"])

    @property
    def nominal(self) -> Array:
        """The outputs at the centre of the box, (k,)."""
        return np.array([output["nominal"] for output in self._summary["outputs"]])

    @property
    def tolerance(self) -> Array:
        """The absolute errors that the build aimed for, (k,)."""
        return np.array([output["tolerance"] for output in self._summary["outputs"]])

    @property
    def error_bound(self) -> Array:
        """Proven bounds on the polynomial's error anywhere in the box, (k,). An estimated model has none."""
        return self._errors("polynomial", "error_bound")

    @property
    def network_error_bound(self) -> Array:
        """Proven bounds on the network's error anywhere in the box, (k,). An estimated model has none."""
        return self._errors("network", "error_bound")

    @property
    def error_estimate(self) -> Array:
        """An estimated model's error as seen on runs that the fit did not use, (k,). The true error may be larger."""
        return self._errors("polynomial", "error_estimate")

    def _errors(self, form: str, key: str) -> Array:
        forms = [output[form] for output in self._summary["outputs"]]
        if not all(key in figures for figures in forms):
            kind, other = ("certified", "error_bound") if self.certified else ("estimated", "error_estimate")
            raise AttributeError(f"this model is {kind}, so it has no `{key}`; see `{other}`")
        return np.array([np.inf if figures[key] is None else figures[key] for figures in forms])

    @cached_property
    def network(self) -> Network:
        """The network. Its input is y in [-1, 1]^d: each parameter's range, mapped affinely."""
        return Network(self._native.network())

    def polynomials(self, output: str) -> list[Polynomial]:
        """An output's polynomial in y, as a list of one; for a maximum or minimum, those that it is the extreme of."""
        return [
            Polynomial(degrees.reshape(-1, len(self.parameters)), weights, "chebyshev" if chebyshev else "monomial")
            for chebyshev, degrees, weights in self._native.polynomials(output)
        ]

    def check(
        self,
        *,
        samples: int | None = None,
        seed: int | None = None,
        max_seconds: float | None = None,
        refine: bool = True,
        run_simulator: bool = False,
        function: Callable[[Array], Any] | None = None,
        vectorized: bool = False,
        executor: Executor | None = None,
    ) -> Answer:
        """Hunt for the worst error with true solves. The key `broken` says whether a point breaks a certificate.

        Args:
            samples: The random points from which the search starts.
            seed: The seed of those points.
            max_seconds: The search makes no new step after this time.
            refine: Whether to estimate the mesh's own error on a refined mesh.
            run_simulator: Whether the simulator that a model file names may be run. Trust the file first.
            function: Gives the true outputs of an estimated model, as in `build_from_function`. A model that comes
                straight from there knows its own; a saved or pickled one does not.
            vectorized: Whether `function` takes an array of points.
            executor: Spreads the function's runs.
        """
        options: Json = {"samples": samples, "seed": seed, "max_seconds": max_seconds}
        options |= {"refine": refine, "run_simulator": run_simulator}
        origin = self._origin if function is None else (function, vectorized)
        if origin is None:
            return Answer._of(_native.check(self._native, options))
        with closing(Runs(origin[0], list(self.parameters), list(self.outputs), executor, origin[1], None)) as runs:
            return Answer._of(_native.check(self._native, options | {"function": runs.all}))

    def stats(self, **questions: Unpack[Questions]) -> Answer:
        """Moments, Sobol indices, quantiles, the range and probabilities, each with limits for the true model's.

        Args:
            above: Outputs with the thresholds that they may exceed, as in `{"peak": 85}`.
            below: Outputs with the thresholds that they may stay under.
            quantiles: The levels; 0.05, 0.5 and 0.95 by default.
            range: Whether to find the smallest and largest values; true by default.
            bins: The number of bins in a histogram of each output; none by default.
            problem: A file or dict whose distributions replace the model's, on the same ranges.
            samples: Your own points, which may be correlated, in place of any distributions.
            draws: The number of random points; a million by default, and more for a rare event.
            confidence: The confidence level of the limits that rest on samples.
            seed: The seed of the random points.
            settle: Whether true solves settle the samples that are too close to a threshold to call.
            max_solves: The most true solves for one threshold.
            run_simulator: As in `check`.
        """
        return Answer._of(_native.stats(self._native, self._questions(questions)))

    def report(self, path: Path, *, check: bool = False, **questions: Unpack[Questions]) -> None:
        """Write one self-contained HTML page with the answers of `stats`, and those of `check` if asked."""
        _native.report(self._native, path, self._questions(questions) | {"check": check})

    def _questions(self, questions: Mapping[str, Any]) -> Json:
        if unknown := questions.keys() - (known := Questions.__annotations__):
            raise TypeError(f"unknown argument `{min(unknown)}`; use one of: {', '.join(known)}")
        options = {key: value for key, value in questions.items() if value is not None}
        for side in options.keys() & {"above", "below"}:
            options[side] = list(options[side].items())
        if "problem" in options:
            options["problem"] = source_of(options["problem"])
        if "samples" in options:
            options["samples"] = as_rows(options["samples"], self.parameters, "the samples")
        return options

    def infer(
        self,
        data: Path | Mapping[str, Any] | Iterable[tuple[str, float, float]],
        *,
        exact: bool = False,
        problem: Problem | None = None,
        chains: int | None = None,
        draws: int | None = None,
        warmup: int | None = None,
        seed: int | None = None,
        run_simulator: bool = False,
    ) -> Answer:
        """The posterior of the parameters and outputs, given measurements with Gaussian noise.

        Read its `warnings`. Its `samples` are an array with a column for each parameter, then for each output.

        Args:
            data: Rows (output, value, sigma), a frame or CSV file with those columns, or `{output: (value, sigma)}`.
            exact: Whether true solves correct the samples, one for each.
            problem: A file or dict whose distributions replace the model's as the prior.
            chains: The number of chains.
            draws: The samples that each chain keeps.
            warmup: The steps with which each chain first tunes itself.
            seed: The seed of the chains.
            run_simulator: As in `check`.
        """
        rows = _native.read_data(self._native, data) if isinstance(data, str | os.PathLike) else _measurements(data)
        options: Json = {"exact": exact, "chains": chains, "draws": draws, "warmup": warmup, "seed": seed}
        options |= {"problem": None if problem is None else source_of(problem), "run_simulator": run_simulator}
        answer, samples = _native.infer(self._native, rows, options)
        posterior = Answer._of(answer)
        posterior["samples"] = samples.reshape(-1, len(self.parameters) + len(self.outputs))
        return posterior

    def explain(self, point: Points, output: str | None = None, *, within: float | None = None) -> Answer:
        """A few parameters that, held at `point`, keep an output near its value there whatever the others do.

        The key `held` lists them, each with limits for the deviation that is left in the true model.

        Args:
            output: Its name, if the model has several.
            within: The root mean square deviation to reach; by default a tenth of that with nothing held.
        """
        rows = as_rows(point, self.parameters, "the point's values")
        if rows.size != len(self.parameters):
            raise InputError(f"give one point, not an array of the shape {rows.shape}")
        return Answer._of(_native.fix_output(self._native, rows, {"output": output, "within": within}))

    def export(
        self,
        path: Path,
        *,
        format: Literal["onnx", "json", "c"] | None = None,
        f32: bool = False,
        layers: Literal["auto", "dense", "sparse"] = "auto",
    ) -> Json:
        """Write the network as ONNX, or the polynomial as JSON or C. Gives what the file states of its error.

        Args:
            format: By default, the one that the path's extension names.
            f32: ONNX in single precision, with a larger bound of its own.
            layers: How ONNX layers are stored: `dense` is plain Gemm and Relu, and `sparse` keeps the file small.
        """
        return dict(json.loads(_native.export(self._native, path, {"format": format, "f32": f32, "layers": layers})))

    def summary(self) -> Json:
        """What `certnet info --json` prints: sizes, errors, ledgers and the build's cost."""
        return dict(json.loads(self._native.summary()))

    def save(self, path: Path) -> None:
        """Write the model file, which `load` and the `certnet` command read."""
        self._native.save(path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._native.to_bytes(),)

    def __str__(self) -> str:
        return self._native.describe()

    def __repr__(self) -> str:
        kind = "certified" if self.certified else "estimated"
        return f"<certnet.Model: {kind}, {len(self.parameters)} parameters, outputs {', '.join(self.outputs)}>"

    def _repr_html_(self) -> str:
        from html import escape

        heading, *rows = self._native.output_rows()
        lines = ["".join(f"<th>{escape(cell)}</th>" for cell in heading)]
        lines += ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows]
        remarks = [self._summary["covers"], *self._summary["notes"], self._native.shortfall() or ""]
        table = "".join(f"<tr>{line}</tr>" for line in lines)
        return f"<table>{table}</table><p>{escape(' '.join(remarks).strip())}</p>"
