"""Runs of a user's function, in this thread or on an executor."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import numpy as np

from ._arrays import Array, as_doubles, as_rows, column_names
from ._errors import InputError

# A fit refuses values from this size on.
_LARGEST = 1e150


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
        self._shares = 1 if executor is None else parallel or os.cpu_count() or 1
        self._waiting: list[tuple[Array, Future[Any] | None]] = []
        self._done: SimpleQueue[Future[Any]] = SimpleQueue()
        self._failed: list[Future[Any]] = []

    def all(self, flat: Array) -> tuple[int, Array]:
        """The values at all points of a batch, which start at its row 0."""
        self._start(flat)
        values = np.concatenate([self._values(*task) for task in self._waiting])
        self._waiting.clear()
        return 0, values

    def next(self, flat: Array) -> tuple[int, Array]:
        """The row and the values of the next task to finish. The calls that follow are for the rest of that batch.

        After a failure no task is started, and the failure is held back until those under way have been handed over.
        """
        if not self._waiting:
            self._start(flat)
            for _, future in self._waiting:
                if future is not None:
                    future.add_done_callback(self._done.put)
        position = 0 if self._executor is None else self._await_any()
        row = sum(len(task) for task, _ in self._waiting[:position]) if self._vectorized else position
        return row, self._values(*self._waiting.pop(position))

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

    def _await_any(self) -> int:
        """The position of a task that has succeeded or, once no other can, of the first that failed."""
        futures = [future for _, future in self._waiting]
        while len(self._failed) < len(futures):
            position = futures.index(future := self._done.get())
            with suppress(Exception):
                if (abs(self._values(*self._waiting[position])) < _LARGEST).all():
                    return position
            self._failed.append(future)
            if len(self._failed) == 1:
                self.close()
        return futures.index(self._failed[0])

    def _values(self, task: Array, future: Future[Any] | None) -> Array:
        result = self._function(task) if future is None else future.result()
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
