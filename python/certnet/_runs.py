"""Runs of a user's function, in this thread or on an executor."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Array, as_doubles, as_rows, column_names
from ._errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future


class Runs:
    """Splits each batch of points into tasks: single points, or `parallel` arrays for a vectorized function."""

    def __init__(
        self,
        function: Callable[[Array], Any],
        inputs: list[str],
        outputs: list[str],
        executor: Executor | None,
        vectorized: bool,
        parallel: int | None,
    ) -> None:
        self._function, self._inputs, self._outputs = function, inputs, outputs
        self._executor, self._vectorized = executor, vectorized
        self._shares = 1 if executor is None else parallel or 1
        self._waiting: deque[tuple[Array, Future[Any] | None]] = deque()

    def all(self, flat: Array) -> Array:
        """The values at all points of a batch."""
        self._start(flat)
        return np.concatenate([self._finish() for _ in range(len(self._waiting))])

    def next(self, flat: Array) -> Array:
        """The values of a batch's first task. The calls that follow are for the rest of that batch."""
        if not self._waiting:
            self._start(flat)
        return self._finish()

    def close(self) -> None:
        """Cancel the tasks that a failure left waiting."""
        for _, future in self._waiting:
            if future is not None:
                future.cancel()

    def _start(self, flat: Array) -> None:
        points = flat.reshape(-1, len(self._inputs))
        for task in np.array_split(points, min(len(points), self._shares)) if self._vectorized else points:
            future = None if self._executor is None else self._executor.submit(self._function, task)
            self._waiting.append((task, future))

    def _finish(self) -> Array:
        task, future = self._waiting[0]
        result = self._function(task) if future is None else future.result()
        self._waiting.popleft()
        if result is None:
            raise InputError("the function returned None; it must return its outputs")
        what, names = "the function's results", self._outputs
        is_named = column_names(result) is not None
        values = as_rows(result, names, what) if is_named else as_doubles(result, what)
        expected = (*task.shape[:-1], len(names))
        if np.squeeze(values).shape != tuple(size for size in expected if size != 1):
            raise InputError(f"{what} have the shape {values.shape}, but need {expected} for: {', '.join(names)}")
        # This copies, since a function may fill one buffer again and again.
        return values.flatten()
