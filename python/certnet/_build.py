"""The ways to a model, and true solves."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._arrays import Array, as_rows, column_names
from ._errors import InputError, ToleranceWarning
from ._model import Model, Origin
from ._problem import Problem, source_of
from ._runs import Runs

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ._arrays import Points

Construction: TypeAlias = Literal["compact", "paper"]
Progress: TypeAlias = Callable[[str, int, int | None], object]
Parameters: TypeAlias = Mapping[str, Sequence[float] | Mapping[str, Any]]


def build(
    problem: Problem,
    *,
    tol: float | None = None,
    abs_tol: float | None = None,
    max_seconds: float | None = None,
    max_runs: int | None = None,
    reduced: bool = False,
    construction: Construction = "compact",
    require_certified: bool = False,
    progress: Progress | None = None,
) -> Model:
    """Build the polynomial and the network of a problem, with their certificates.

    A tolerance that is out of reach gives a `ToleranceWarning`, and the best model with the bound that it has.

    Args:
        problem: A problem file's path, or a dict of the same shape, in which arrays can take the place of files.
        tol: The tolerance relative to each output's scale. With no tolerance, it is 1% of the output's variation.
        abs_tol: The tolerance in the outputs' units. Of two tolerances, the tighter holds.
        max_seconds: The time limit of a certified build; 60 by default.
        max_runs: The most runs where the model is built from samples; 10,000 by default.
        reduced: Whether to build the reduced form even if the polynomial meets its tolerance.
        construction: The network with the fewest weights, or the paper's shallower one.
        require_certified: Whether it is an error if the error can only be estimated.
        progress: Called now and then with the stage, the units done, and their total or None.
    """
    options = {"tol": tol, "abs_tol": abs_tol, "max_runs": max_runs, "construction": construction, "progress": progress}
    options |= {"max_seconds": max_seconds, "reduced": reduced, "require_certified": require_certified}
    return _finished(source_of(problem).build(options))


def build_from_function(
    function: Callable[[Array], Any],
    parameters: Parameters,
    outputs: Sequence[str] = ("output",),
    *,
    tol: float | None = None,
    abs_tol: float | None = None,
    max_runs: int | None = None,
    vectorized: bool = False,
    executor: Executor | None = None,
    parallel: int | None = None,
    store: str | os.PathLike[str] | None = None,
    version: str | None = None,
    construction: Construction = "compact",
    progress: Progress | None = None,
) -> Model:
    """Build an estimated model of a function, from runs at points that the fit chooses.

    An exception in the function ends the build, and is raised as it is. The other arguments are as in `build`.

    Args:
        function: Maps a point, an array in the parameters' order, to its outputs: a number, a sequence or a dict.
        parameters: Each name with its range `(low, high)`, or with a dict as in a problem file.
        outputs: The outputs' names.
        vectorized: Whether the function takes an array (n, d) of points and gives (n, k) values.
        executor: Spreads the runs: any `concurrent.futures` executor, such as Dask's `client.get_executor()`.
        parallel: How many runs the executor does at a time, so that batches keep it busy.
        store: A file in which finished runs are kept, so that no later build repeats them.
        version: Names the function in the store. Change it whenever the function's results change.
    """
    store_path = None if store is None else os.path.abspath(store)
    if store is not None and version is None:
        raise InputError("a store needs a `version`, such as 'v1', which you change whenever the function changes")
    if executor is not None and parallel is None:
        parallel = os.cpu_count()
    source = _simulator(parameters, outputs, parallel=parallel, store=store_path, version=version)
    options = {"tol": tol, "abs_tol": abs_tol, "max_runs": max_runs, "construction": construction, "progress": progress}
    runs = Runs(function, *source.names(), executor, vectorized, parallel)
    with closing(runs):
        # What a store is given after each run, it cannot lose.
        native = source.build_from_function(options, runs.all if store is None else runs.next)
    return _finished(native, (function, vectorized))


def build_from_table(
    points: Points,
    values: Points,
    parameters: Parameters,
    outputs: Sequence[str] | None = None,
    *,
    tol: float | None = None,
    abs_tol: float | None = None,
    construction: Construction = "compact",
    progress: Progress | None = None,
) -> Model:
    """Build an estimated model from runs that you already have, by sparse least squares.

    The tolerance sizes the network, and says whether the table was enough. The other arguments are as in `build`.

    Args:
        points: An array (n, d), or a frame with a column for each parameter.
        values: An array (n, k) or (n,), or a frame with a column for each output.
        parameters: Each name with its range `(low, high)`, or with a dict as in a problem file.
        outputs: The outputs' names; by default, the columns of `values` that are not parameters.
    """
    if outputs is None:
        outputs = _output_names(values, parameters)
    source = _simulator(parameters, outputs)
    inputs, names = source.names()
    table = as_rows(points, inputs), as_rows(values, names, "the values")
    if table[0].shape[:-1] != table[1].shape[:-1]:
        raise InputError(f"the points have the shape {table[0].shape} and the values {table[1].shape}; the rows differ")
    options = {"tol": tol, "abs_tol": abs_tol, "construction": construction, "progress": progress}
    return _finished(source.build_from_table(options, *table))


def solve(problem: Problem, points: Points) -> Array:
    """The true outputs of a problem, as an array (..., k) for points (..., d)."""
    source = source_of(problem)
    inputs, names = source.names()
    rows = as_rows(points, inputs)
    return source.solve(rows).reshape((*rows.shape[:-1], len(names)))


def _finished(native: _native.Surrogate, origin: Origin | None = None) -> Model:
    if shortfall := native.shortfall():
        warnings.warn(shortfall, ToleranceWarning, stacklevel=3)
    return Model(native, origin)


def _simulator(parameters: Parameters, outputs: Sequence[str], **settings: object) -> _native.Source:
    entries = {name: entry if isinstance(entry, Mapping) else {"range": entry} for name, entry in parameters.items()}
    names = [outputs] if isinstance(outputs, str) else list(outputs)
    return source_of({"parameters": entries, "model": {"outputs": names, **settings}})


def _output_names(values: Any, parameters: Parameters) -> list[str]:
    if (columns := column_names(values)) is not None:
        return [name for name in columns if name not in parameters]
    if isinstance(name := getattr(values, "name", None), str):
        return [name]
    shape = np.shape(values)
    return [f"output{k + 1}" for k in range(shape[1])] if len(shape) == 2 and shape[1] > 1 else ["output"]
