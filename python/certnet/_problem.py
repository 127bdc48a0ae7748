"""A problem given as a dict becomes the text and the files that a problem file would have."""

from __future__ import annotations

import io
import json
import os
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._arrays import as_doubles
from ._errors import InputError
from ._mesh import gmsh_bytes

Problem: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

_MESH_KEYS = ("nodes", "cells", "regions", "boundaries")


def source_of(problem: Problem) -> _native.Source:
    """A problem from its file or its dict."""
    return _native.Source(*_lower(problem)) if isinstance(problem, Mapping) else _native.Source.read(problem)


def _lower(problem: Mapping[str, Any]) -> tuple[str, dict[str, bytes]]:
    """The problem's text, and the contents of the files that its arrays and matrices become."""
    tables, files = dict(problem), _Files()
    if isinstance(mesh := tables.get("mesh"), Mapping) and "nodes" in mesh:
        files["mesh.msh"] = gmsh_bytes(*(mesh.get(key) for key in _MESH_KEYS))
        tables["mesh"] = {"file": "mesh.msh"} | {key: mesh[key] for key in mesh if key not in _MESH_KEYS}
    if isinstance(system := tables.get("system"), Mapping):
        kinds = {"matrices": "matrix", "loads": "load"}
        tables["system"] = {k: files.terms(v, kinds[k], "file") if k in kinds else v for k, v in system.items()}
        if isinstance(outputs := tables.get("outputs"), Mapping):
            tables["outputs"] = {name: files.output(output) for name, output in outputs.items()}
    return _document(tables), files


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or hasattr(value, "tocoo")


class _Files(dict[str, bytes]):
    """Matrix Market files by name."""

    def store(self, value: Any, kind: str) -> Any:
        """The name of a new file that holds `value`, if that is an array."""
        if not _is_array(value):
            return value
        from scipy.io import mmwrite
        from scipy.sparse import coo_array

        name = f"{kind}-{sum(earlier.startswith(kind) for earlier in self)}.mtx"
        if value.ndim not in (1, 2) or value.dtype.kind not in "fiub":
            raise InputError(f"each {kind} must be a real array of one or two dimensions")
        array = as_doubles(value, name) if isinstance(value, np.ndarray) else value.astype(np.float64)
        contents = io.BytesIO()
        mmwrite(contents, coo_array(array.reshape(-1, 1) if array.ndim == 1 else array), symmetry="general")
        self[name] = contents.getvalue()
        return name

    def term(self, term: Any, kind: str, key: str) -> Any:
        """A term as the problem file has it, from an array, a pair (array, factor) or a dict."""
        if _is_array(term):
            term = {key: term}
        elif isinstance(term, tuple) and len(term) == 2:
            term = {key: term[0], "factor": term[1]}
        if not isinstance(term, Mapping):
            return term
        return {key if _is_array(value) else name: self.store(value, kind) for name, value in term.items()}

    def terms(self, terms: Any, kind: str, key: str) -> Any:
        is_sum = isinstance(terms, list) or (isinstance(terms, tuple) and not isinstance(terms[-1], str | int | float))
        return [self.term(term, kind, key) for term in (terms if is_sum else [terms])]

    def output(self, output: Any) -> Any:
        if isinstance(output, list):
            return {"vector": self.terms(output, "output", "file")}
        return self.term(output, "output", "vector")


def _document(tables: Mapping[str, Any]) -> str:
    """TOML with a line for each entry, in the dict's order, which is also the parameters' and the outputs'."""
    loose, sections = [], []
    for name, table in tables.items():
        if isinstance(table, Mapping):
            sections += [f"[{_key(name)}]", *_entries(table), ""]
        elif isinstance(table, list | tuple) and table and all(isinstance(item, Mapping) for item in table):
            for item in table:
                sections += [f"[[{_key(name)}]]", *_entries(item), ""]
        else:
            loose += _entries({name: table})
    return "\n".join(loose + sections)


def _entries(table: Mapping[Any, Any]) -> list[str]:
    return [f"{_key(key)} = {_value(value, key)}" for key, value in table.items() if value is not None]


def _key(key: Any) -> str:
    return str(key) if re.fullmatch("[A-Za-z0-9_-]+", str(key)) else _value(str(key), key)


def _value(value: Any, key: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_entries(value))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_value(item, key) for item in value)}]"
    raise InputError(f"`{key}` is a {type(value).__name__}; a problem holds numbers, formulas as text, lists and dicts")
