"""Users' arrays and frames as the C-ordered doubles that the native module takes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ._errors import InputError

Array: TypeAlias = "np.ndarray[tuple[Any, ...], np.dtype[np.float64]]"

if TYPE_CHECKING:
    from collections.abc import Mapping

    from numpy.typing import ArrayLike

    Points: TypeAlias = ArrayLike | Mapping[str, ArrayLike]

_DOUBLE = np.dtype(np.float64)


def as_doubles(values: Any, what: str) -> Array:
    """`values` in C order, without a copy if they are so already."""
    if type(values) is np.ndarray and values.dtype is _DOUBLE:
        flags = values.flags
        if flags.c_contiguous and flags.aligned:
            return values
    try:
        array = np.asanyarray(values)
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"their type is {array.dtype}")
        doubles = array.astype(_DOUBLE, order="C")
    except (TypeError, ValueError, OverflowError) as cause:
        raise InputError(f"{what} must be an array of real numbers: {cause}") from None
    # What a mask hides is not a value.
    return np.asarray(doubles.filled(np.nan) if hasattr(doubles, "filled") else doubles)


def as_rows(table: Any, names: Sequence[str], what: str = "the points") -> Array:
    """An array whose last axis holds `names`, from an array in that order or from anything with named columns."""
    if type(table) is not np.ndarray or table.dtype.names:
        table = _by_name(table, names, what)
    rows = as_doubles(table, what)
    if rows.ndim and rows.shape[-1] == len(names):
        return rows
    if len(names) == 1 and rows.ndim <= 1:
        return rows[..., None]
    shown = ", ".join(names) if len(names) <= 8 else f"{names[0]}, ..., {names[-1]}"
    raise InputError(f"{what} have the shape {rows.shape}, but need {len(names)} on the last axis: {shown}")


def column_names(table: Any) -> list[Any] | None:
    """The names in a frame, series, dict or structured array, or None where columns go by position."""
    if hasattr(table, "columns"):
        labels = list(table.columns)
    elif hasattr(table, "keys"):
        labels = list(table.keys())
    else:
        labels = list(getattr(getattr(table, "dtype", None), "names", None) or ())
    return labels if any(isinstance(label, str) for label in labels) else None


def _by_name(table: Any, names: Sequence[str], what: str) -> Any:
    labels = column_names(table)
    if labels is None:
        return table
    present = set(labels)
    for name in names:
        if name not in present:
            raise InputError(f"{what} have no column `{name}`; they have: {', '.join(map(str, labels[:20]))}")
    if len(present) < len(labels) and (repeated := [name for name in names if labels.count(name) > 1]):
        raise InputError(f"{what} have two columns for `{repeated[0]}`; remove or rename one")
    columns = [as_doubles(table[name], f"the column `{name}`") for name in names]
    try:
        return np.moveaxis(np.array(np.broadcast_arrays(*columns)), 0, -1)
    except ValueError:
        raise InputError(f"the columns of {what} differ in length") from None
