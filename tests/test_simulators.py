"""Estimated builds through the command line: a script, a batch system, a table, and the shipped examples."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest
from command import BINARY, run

PARAMETERS = "[parameters]\na.range = [1, 2]\nb.range = [-1, 1]\n"

SCRIPT = """
import math, os, sys, time
for line in sys.stdin:
    a, b = map(float, line.split())
    if os.path.exists("hold") and len(open("calls").readlines()) >= 25:
        open("held", "w").close()
        while os.path.exists("hold"):
            time.sleep(0.01)
        sys.exit()
    {action}
    with open("calls", "a") as log:
        log.write(line)
    print({value})
"""


def truth(points):
    return np.exp(points[:, 1]) / points[:, 0]


def simulator(folder, action="pass", value="math.exp(b) / a", keys=""):
    (folder / "sim.py").write_text(SCRIPT.format(action=action, value=value))
    (folder / "calls").write_text("")
    command = json.dumps([sys.executable, "-S", "sim.py"])
    (folder / "sim.toml").write_text(f'{PARAMETERS}[model]\ncommand = {command}\noutputs = ["f"]\n{keys}')
    return folder / "sim.toml"


def elsewhere(folder, keys=""):
    (folder / "sim.toml").write_text(f'{PARAMETERS}[model]\noutputs = ["f"]\n{keys}')
    return folder / "sim.toml"


def calls(folder):
    return (folder / "calls").read_text().splitlines()


def summary(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def points(count, seed=0):
    return np.random.default_rng(seed).uniform([1, -1], [2, 1], (count, 2))


def error(folder, form="polynomial"):
    np.save(folder / "test.npy", points(500, seed=1))
    values = summary("eval", folder / "sim.certnet", folder / "test.npy", "--form", form)["values"]
    return np.abs(np.ravel(values) - truth(points(500, seed=1))).max()


def test_a_script_gives_an_estimated_model(tmp_path):
    (output,) = summary("build", simulator(tmp_path), "--tol", 1e-5)["outputs"]
    assert output["guarantee"] == "estimated"
    assert output["nominal"] == pytest.approx(1 / 1.5)
    for form in ("polynomial", "network"):
        assert "error_bound" not in output[form]
        assert error(tmp_path, form) <= output[form]["error_estimate"] <= output["tolerance"]
    assert "outside simulator" in run("build", tmp_path / "sim.toml", "--require-certified", status=2).stderr


def test_no_run_is_repeated_after_a_kill_or_for_a_tighter_tolerance(tmp_path):
    problem = simulator(tmp_path, keys="parallel = 1")
    (tmp_path / "hold").touch()
    with subprocess.Popen([BINARY, "build", problem, "--tol", "1e-4"]) as build:
        while not (tmp_path / "held").exists():
            assert build.poll() is None
            time.sleep(0.02)
        time.sleep(0.5)
        build.kill()
    (tmp_path / "hold").unlink()
    assert len(calls(tmp_path)) == 25
    assert summary("build", problem, "--tol", 1e-4)["solves"] == len(calls(tmp_path))
    assert summary("build", problem, "--tol", 1e-6)["solves"] == len(calls(tmp_path)) == len(set(calls(tmp_path)))


def test_a_changed_script_brings_back_no_stale_run(tmp_path):
    run("build", simulator(tmp_path))
    assert summary("build", simulator(tmp_path, value="a + 10"))["outputs"][0]["nominal"] == pytest.approx(11.5)


def test_the_threads_do_not_change_the_result(tmp_path):
    results = []
    for threads in (1, 3):
        (folder := tmp_path / str(threads)).mkdir()
        results.append(summary("build", simulator(folder), "--threads", threads)["outputs"])
    assert results[0] == results[1]


def test_the_limit_on_runs_holds(tmp_path):
    result = summary("build", simulator(tmp_path), "--tol", 1e-12, "--max-runs", 50, status=3)
    assert (result["shortfall"], len(calls(tmp_path))) == ("run limit", 50)
    assert "at least" in run("build", tmp_path / "sim.toml", "--max-runs", 5, status=2).stderr


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ("assert b > -0.9, 'diverged'", "diverged"),
        ("b = b if b > -0.9 else math.nan", "NaN"),
        ("b > -0.9 or print('Warning: slow')", "Warning: slow"),
        ("b > -0.9 or time.sleep(60)", "`timeout`"),
    ],
)
def test_a_failed_run_is_reported_with_its_point(tmp_path, action, words):
    message = run("build", simulator(tmp_path, action, keys="timeout = 2"), status=1).stderr
    assert words in message
    assert float(message.split("b = ")[1].split()[0]) <= -0.9
    assert not (tmp_path / "sim.certnet").exists()


def test_solve_runs_the_script_and_check_needs_leave(tmp_path):
    problem = simulator(tmp_path)
    np.save(tmp_path / "points.npy", points(5))
    assert np.ravel(summary("solve", problem, tmp_path / "points.npy")["values"]) == pytest.approx(truth(points(5)))
    run("build", problem)
    before = len(calls(tmp_path))
    assert "sim.py" in run("check", tmp_path / "sim.certnet", status=2).stderr
    assert len(calls(tmp_path)) == before
    run("check", tmp_path / "sim.certnet", "--run-simulator")
    assert len(calls(tmp_path)) > before


def test_a_batch_system_may_shuffle_round_and_drop_rows(tmp_path):
    problem = elsewhere(tmp_path, 'files = { points = "next.csv", results = "done.csv" }')
    assert "certnet points" in run("build", problem, status=2).stderr
    while summary("points", problem, "--abs-tol", 1e-3)["points"]:
        batch = np.loadtxt(tmp_path / "next.csv", delimiter=",", skiprows=1, ndmin=2)[::-1][:10]
        rows = np.column_stack([truth(batch), batch])
        np.savetxt(tmp_path / "done.csv", rows, fmt=["%.17g", "%.6g", "%.6g"], delimiter=",", header="f,a,b")
        assert summary("results", problem)["stored"] == len(batch)
    run("build", problem, "--abs-tol", 1e-3)
    assert error(tmp_path) < 1e-3
    (tmp_path / "done.csv").write_text("a,b,f\n1.5,0,0.7\n1.2345,0.5432,1\n")
    assert "done.csv:3" in run("results", problem, status=2).stderr


def test_a_table_of_runs(tmp_path):
    problem, table = elsewhere(tmp_path), tmp_path / "runs.csv"
    rows = np.column_stack([points(120), truth(points(120))])
    np.savetxt(table, rows, delimiter=",", header="a,b,f")
    (output,) = summary("fit", problem, table, "--abs-tol", 1e-4)["outputs"]
    assert error(tmp_path) < min(1e-4, 3 * output["polynomial"]["error_estimate"])
    np.savetxt(table, rows[rows[:, 0] < 1.5], delimiter=",")
    assert "range of `a`" in " ".join(summary("fit", problem, table, "--abs-tol", 1)["notes"])
    for column, value, words in [(2, np.nan, "`f` is NaN"), (0, 7, "`a` = 7")]:
        faulty = rows.copy()
        faulty[4, column] = value
        np.savetxt(table, faulty, delimiter=",")
        message = run("fit", problem, table, status=2).stderr
        assert "runs.csv:5" in message and words in message


def test_the_groundwater_example_recovers_its_recharge(tmp_path):
    run("new", tmp_path / "flow", "--example", "lognormal-groundwater")
    assert "exp(w)" in summary("build", tmp_path / "flow.toml")["outputs"][0]["cause"]
    run("infer", tmp_path / "flow.certnet", tmp_path / "heads.csv", "--exact", "-o", tmp_path / "posterior.csv")
    recharge = np.genfromtxt(tmp_path / "posterior.csv", delimiter=",", names=True)["recharge"]
    assert np.quantile(recharge, 0.01) < 2.4e-4 < np.quantile(recharge, 0.99)
    # The prior has the mean 2e-4 and the deviation 5.8e-5.
    assert recharge.mean() > 2.3e-4 and recharge.std() < 4.8e-5
