"""Builds from Python's own objects: matrices, meshes, functions and tables."""

import itertools
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import skfem
from skfem.helpers import dot, grad

import certnet

BOX = {"a": (0, 1), "b": {"range": [1, 2]}}
POINTS = np.random.default_rng(0).uniform([0, 1], [1, 2], (300, 2))


def response(point):
    a, b = point.T
    return np.exp(a) / b


def test_matrices_give_a_certified_model():
    # Two springs in series, with stiffness 3 and b, pulled by 1 + a.
    first, second = sp.csr_matrix([[3, 0], [0, 0]]), np.array([[1.0, -1], [-1, 1]])
    tip = np.array([0, 1])
    system = {"matrices": [first, (second, "b")], "loads": [{"vector": tip, "factor": "1 + a"}]}
    parameters = {"a": {"range": [0, 1]}, "b": {"range": [1, 2]}}
    outputs = {"tip": tip, "stretch": [tip, (np.array([1, 0]), -1)]}
    model = certnet.build({"parameters": parameters, "system": system, "outputs": outputs}, tol=1e-8)
    a, b = POINTS.T
    exact = np.column_stack([(1 + a) * (1 / 3 + 1 / b), (1 + a) / b])
    assert (abs(model(POINTS) - exact) <= model.error_bound).all() and model.error_bound.max() < 1e-7


@pytest.mark.parametrize("mesh", [skfem.MeshLine().refined(3), skfem.MeshTri().refined(3), skfem.MeshTet().refined(2)])
def test_arrays_of_nodes_and_cells_match_scikit_fem(mesh):
    core, cold = mesh.elements_satisfying(lambda x: x[0] > 0.5), mesh.facets_satisfying(lambda x: x[0] == 0)
    problem = {
        "mesh": {
            "nodes": mesh.p.T,
            "cells": mesh.t.T,
            "regions": {"core": core, "rest": ~np.isin(np.arange(mesh.nelements), core)},
            "boundaries": {"cold side": mesh.facets[:, cold].T},
        },
        "parameters": {"k": {"range": [1, 2]}},
        "equation": {"diffusion": {"core": "k", "rest": 1}, "source": 1},
        "boundary": [{"on": "cold side", "value": 0}],
        "outputs": {"total": {"integral": "u"}},
    }
    model = certnet.build(problem, tol=1e-8)

    basis = skfem.Basis(mesh, mesh.elem())
    conduction = skfem.BilinearForm(
        lambda u, v, w: np.where(w.x[0].mean(axis=1) > 0.5, 1.7, 1)[:, None] * dot(grad(u), grad(v))
    )
    load = skfem.LinearForm(lambda v, _: v).assemble(basis)
    u = skfem.solve(*skfem.condense(conduction.assemble(basis), load, D=basis.get_dofs(cold)))
    assert abs(model([1.7])[0] - load @ u) <= model.error_bound[0] + 1e-13

    problem["mesh"]["cells"] = mesh.t.T + 1
    with pytest.raises(certnet.InputError, match="cells must hold whole numbers from 0"):
        certnet.build(problem)


def test_a_function_gives_an_estimated_model():
    model = certnet.build_from_function(response, BOX, tol=1e-6)
    assert abs(model(POINTS)[:, 0] - response(POINTS)).max() < 1e-5 and model.error_estimate[0] < 1e-5
    assert not model.certified and not hasattr(model, "error_bound")
    with ThreadPoolExecutor(2) as pool:
        for options in [{"vectorized": True}, {"executor": pool}, {"executor": pool, "vectorized": True}]:
            other = certnet.build_from_function(response, BOX, tol=1e-6, **options)
            np.testing.assert_allclose(other(POINTS), model(POINTS), atol=1e-5)
    named = certnet.build_from_function(lambda x: {"b": x[1], "a": x[0]}, BOX, ["a", "b"], tol=1e-9)
    np.testing.assert_allclose(named(POINTS), POINTS, atol=1e-8)


def test_progress_is_reported():
    steps = []

    def slow(points):
        time.sleep(0.06)
        return response(points)

    certnet.build_from_function(slow, BOX, vectorized=True, progress=lambda *step: steps.append(step))
    assert steps and steps[-1][1] > 0


def test_an_exception_in_the_function_comes_back_as_itself():
    fault = KeyError("mine")

    def fail(_):
        raise fault

    with ThreadPoolExecutor(2) as pool:
        for executor in [None, pool]:
            with pytest.raises(KeyError) as raised:
                certnet.build_from_function(fail, BOX, executor=executor)
            assert raised.value is fault


@pytest.mark.parametrize(("result", "message"), [(np.nan, "NaN"), ([1, 2], "shape"), ("1", "real"), (None, "None")])
def test_an_unusable_result_is_named(result, message):
    with pytest.raises(certnet.InputError if message != "NaN" else certnet.Error, match=message):
        certnet.build_from_function(lambda _: result, BOX)


def test_a_store_repeats_no_finished_run(tmp_path):
    runs = []

    def logged(point):
        if len(runs) == limit:
            raise InterruptedError
        runs.append(tuple(point))
        return response(point)

    options = {"tol": 1e-6, "store": tmp_path / "runs.sqlite", "version": "1"}
    limit = 20
    with pytest.raises(InterruptedError):
        certnet.build_from_function(logged, BOX, **options)
    limit = None
    certnet.build_from_function(logged, BOX, **options)
    assert len(set(runs)) == len(runs) > 20


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("failure", [InterruptedError, certnet.Error])
def test_runs_that_finish_after_a_failure_are_stored(tmp_path, failure, vectorized):
    calls, finished, started, failed = itertools.count(), [], threading.Event(), threading.Event()

    def run(points):
        call = next(calls)
        if call == 0:
            assert started.wait(10)
            failed.set()
            if failure is InterruptedError:
                raise failure
            return response(points) * np.nan
        if call == 1:
            started.set()
            assert failed.wait(10)
            time.sleep(0.1)
        finished.extend(map(tuple, np.atleast_2d(points)))
        return response(points)

    options = {"tol": 1e-6, "store": tmp_path / "runs", "version": "1", "parallel": 3, "vectorized": vectorized}
    with ThreadPoolExecutor(2) as pool:
        with pytest.raises(failure):
            certnet.build_from_function(run, BOX, executor=pool, **options)
        assert finished
        model = certnet.build_from_function(run, BOX, executor=pool, **options)
    assert len(set(finished)) == len(finished)
    assert abs(model(POINTS)[:, 0] - response(POINTS)).max() < 1e-5


def test_the_model_of_a_function_is_checked_against_it(tmp_path):
    def worst(check):
        return check["outputs"][0]["polynomial"]["worst_error"]

    model = certnet.build_from_function(response, BOX, tol=1e-6)
    assert 0 < worst(model.check()) < 1e-5
    model.save(tmp_path / "model")
    loaded = certnet.load(tmp_path / "model")
    with ThreadPoolExecutor(2) as pool:
        shifted = loaded.check(function=lambda points: response(points) + 0.5, vectorized=True, executor=pool)
    assert worst(shifted) == pytest.approx(0.5, abs=1e-5)
    with pytest.raises(certnet.InputError, match="function"):
        loaded.check()
    with pytest.raises(certnet.InputError, match="NaN"):
        loaded.check(function=lambda _: np.nan)


def test_a_table_is_matched_by_its_column_names():
    table = pd.DataFrame({"y": response(POINTS), "b": POINTS[:, 1], "a": POINTS[:, 0]})
    model = certnet.build_from_table(table[:250], table[:250], BOX, tol=1e-3)
    assert model.outputs == ("y",) and abs(model(table[250:])[:, 0] - table.y[250:]).max() < 1e-3
    with pytest.raises(certnet.InputError, match="the rows differ"):
        certnet.build_from_table(POINTS, table.y[1:], BOX)


@pytest.mark.skipif(os.name != "posix", reason="it sends SIGKILL")
def test_a_dask_worker_that_is_killed_loses_nothing(tmp_path):
    from distributed import Client, LocalCluster

    log, mark = tmp_path / "runs", tmp_path / "killed"

    def run(point):
        with log.open("a") as file:
            file.write(f"{os.getpid()}\n")
        if len(log.read_text().split()) > 15 and not mark.exists():
            mark.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return np.exp(point[0]) / point[1]

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        model = certnet.build_from_function(run, BOX, tol=1e-6, executor=client.get_executor(), parallel=2)
    workers = log.read_text().split()
    assert mark.read_text() in workers and workers[-1] != mark.read_text() and str(os.getpid()) not in workers
    alone = certnet.build_from_function(lambda point: np.exp(point[0]) / point[1], BOX, tol=1e-6, parallel=2)
    assert (model(POINTS) == alone(POINTS)).all()
