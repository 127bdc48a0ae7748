"""Both directions of UM-Bridge against the `umbridge` package, and our server against the protocol and bad requests."""

import json
import math
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
import requests
import umbridge
from command import BINARY, run

PARAMETERS = "[parameters]\na.range = [1, 2]\nb.range = [-1, 1]\nc.range = [0, 3]\n"
POINT = [1.25, -0.5, 2.0]

PYTHON_SERVER = """
import functools, math, sys, threading, time
import umbridge
from aiohttp import web

class Model(umbridge.Model):
    lock, busy = threading.Lock(), 0
    def get_input_sizes(self, config): return [2, 1]
    def get_output_sizes(self, config): return [1, 1]
    def supports_evaluate(self): return True
    def __call__(self, parameters, config):
        (a, b), (c,) = parameters
        with self.lock, open("calls", "a") as log:
            self.busy += 1
            print(self.busy, file=log)
        time.sleep(config.get("sleep", 0))
        with self.lock:
            self.busy -= 1
        if config.get("fault") == "raise" and b < 0:
            raise ValueError("diverged")
        return [[math.nan if config.get("fault") == "nan" and b < 0 else math.exp(b) / a], [a * c * c]]

web.run_app = functools.partial(web.run_app, host="127.0.0.1")
umbridge.serve_models([Model("forward")], int(sys.argv[1]), max_workers=8)
"""


def truth(a, b, c):
    return [math.exp(b) / a, a * c * c]


def jacobian(a, b, c):
    return np.array([[-math.exp(b) / a**2, math.exp(b) / a, 0], [c * c, 0, 2 * a * c]])


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("umbridge")


@pytest.fixture(scope="module")
def python_url(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with started([sys.executable, "-c", PYTHON_SERVER, str(port)], cwd=folder, **quiet) as server:
        while True:
            assert server.poll() is None
            try:
                socket.create_connection(("127.0.0.1", port)).close()
                break
            except ConnectionRefusedError:
                time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"


def problem(folder, url, keys="", extra="", outputs='["f", "g"]'):
    path = folder / "remote.toml"
    path.write_text(f'{PARAMETERS}[model]\numbridge = {{ url = "{url}"{keys} }}\noutputs = {outputs}\n{extra}')
    return path


@pytest.fixture(scope="module")
def model(folder, python_url):
    run("build", problem(folder, python_url), "--abs-tol", 1e-8, "-o", folder / "model.certnet")
    return folder / "model.certnet"


@pytest.fixture(scope="module")
def url(model):
    with started([BINARY, "serve", model, "--port", "0"], stdout=subprocess.PIPE) as server:
        banner = server.stdout.readline()
        assert "estimated" in banner
        yield banner.split(" at ")[1].split(";")[0]


def test_runs_are_in_flight_together_and_never_repeated(folder, tmp_path, python_url):
    path = problem(tmp_path, python_url + "/", ", config = { sleep = 0.02 }")
    (folder / "calls").write_text("")
    runs = json.loads(run("build", path, "--json").stdout)["solves"]
    run("build", path)
    in_flight = [int(count) for count in (folder / "calls").read_text().split()]
    assert len(in_flight) == runs
    assert max(in_flight) >= 4


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"keys": ', name = "other"'}, 1, ["no model `other`", "forward"]),
        ({"outputs": '["f"]'}, 2, ["2 outputs", "has 1"]),
        ({"keys": ', config = { fault = "raise" }'}, 1, ["b = -", "500"]),
        ({"keys": ', config = { fault = "nan" }'}, 1, ["b = -", "nan"]),
        ({"keys": ", config = { sleep = 1.5 }", "extra": "timeout = 1\nparallel = 1"}, 1, ["a = 1.5", "`timeout`"]),
    ],
)
def test_a_fault_of_the_server_is_named(tmp_path, python_url, options, status, words):
    message = run("build", problem(tmp_path, python_url, **options), status=status).stderr
    assert all(word in message for word in words), message


def test_a_server_that_is_down_is_named(tmp_path):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{held.getsockname()[1]}"
        assert address in run("build", problem(tmp_path, address), status=1).stderr


def test_a_stored_address_is_used_only_on_request(folder, model):
    before = (folder / "calls").read_text()
    assert "--run-simulator" in run("check", model, status=2).stderr
    assert (folder / "calls").read_text() == before
    run("check", model, "--run-simulator")
    assert (folder / "calls").read_text() != before


def test_the_python_client_gets_values_and_derivatives(url):
    assert url.startswith("http://127.0.0.1:")
    client = umbridge.HTTPModel(url, "forward")
    assert (client.get_input_sizes(), client.get_output_sizes()) == ([3], [2])
    assert client([POINT])[0] == pytest.approx(truth(*POINT), abs=1e-8)
    assert client.gradient(0, 0, [POINT], [2, -1]) == pytest.approx([2, -1] @ jacobian(*POINT), abs=1e-6)
    assert client.apply_jacobian(0, 0, [POINT], [1, 2, 3]) == pytest.approx(jacobian(*POINT) @ [1, 2, 3], abs=1e-6)


def test_our_client_rebuilds_our_server(tmp_path, url):
    run("build", problem(tmp_path, url), "--abs-tol", 1e-5)
    (tmp_path / "point.csv").write_text(",".join(map(str, POINT)))
    values = json.loads(run("eval", tmp_path / "remote.certnet", tmp_path / "point.csv", "--json").stdout)["values"]
    assert values[0] == pytest.approx(truth(*POINT), abs=1e-5)


NAME = {"name": "forward"}
FULL = NAME | {"input": [POINT], "config": {}, "inWrt": 0, "outWrt": 0, "sens": [0, 0], "vec": [0, 0, 0]}
SUPPORT = {"Evaluate": True, "Gradient": True, "ApplyJacobian": True, "ApplyHessian": False}


def post(url, endpoint, body):
    """Without a Content-Type, as the conformity suite sends it."""
    return requests.post(f"{url}/{endpoint}", data=body if isinstance(body, bytes) else json.dumps(body, indent=4))


def test_answers_have_exactly_the_protocols_keys(url):
    assert requests.head(url).ok
    assert requests.get(f"{url}/Info").json() == {"protocolVersion": 1.0, "models": ["forward"]}
    for endpoint, body, answer in [
        ("ModelInfo", NAME, {"support": SUPPORT}),
        ("InputSizes", NAME, {"inputSizes": [3]}),
        ("OutputSizes", NAME, {"outputSizes": [2]}),
        ("Evaluate", FULL, {"output": [pytest.approx(truth(*POINT))]}),
        ("Gradient", FULL, {"output": [0, 0, 0]}),
        ("ApplyJacobian", FULL, {"output": [0, 0]}),
    ]:
        reply = post(url, endpoint, body)
        assert (reply.status_code, reply.json()) == (200, answer)


@pytest.mark.parametrize(
    ("endpoint", "body", "kind"),
    [
        *[(endpoint, {"name": "wrong"}, "ModelNotFound") for endpoint in ("Evaluate", "ModelInfo", "ApplyHessian")],
        ("ApplyHessian", NAME, "UnsupportedFeature"),
        *[
            (endpoint, FULL | {"input": wrong}, "InvalidInput")
            for endpoint in ("Evaluate", "Gradient", "ApplyJacobian")
            for wrong in ([[*POINT, 1]], [POINT, POINT], POINT, [[9, 0, 0]], [["1", 0, 0]], None)
        ],
        *[("Gradient", FULL | change, "InvalidInput") for change in ({"inWrt": 1}, {"outWrt": 1}, {"sens": [1]})],
        *[("ApplyJacobian", FULL | change, "InvalidInput") for change in ({"inWrt": -1}, {"vec": []})],
        *[("Evaluate", body, "InvalidInput") for body in (b"", b"{", b"\xff\xfe", b"[]", b'{"name": 3}')],
        ("Evaluate", b'{"name": "forward", "input": [[NaN, 0, 0]]}', "InvalidInput"),
        pytest.param("Evaluate", b'{"name": "forward", "input": ' + b"[" * 10**6, "InvalidInput", id="deep"),
    ],
)
def test_errors_have_the_protocols_form(url, endpoint, body, kind):
    reply = post(url, endpoint, body)
    message = reply.json()["error"]["message"]
    assert (reply.status_code, reply.json()) == (400, {"error": {"type": kind, "message": str(message)}})


def test_an_overflow_is_an_invalid_output(url):
    reply = post(url, "Gradient", FULL | {"sens": [1e308, 1e308]})
    assert (reply.status_code, reply.json()["error"]["type"]) == (500, "InvalidOutput")


def connect(url):
    return socket.create_connection(("127.0.0.1", int(url.rsplit(":", 1)[1])), timeout=20)


START = b"POST /Evaluate HTTP/1.1\r\nHost: localhost\r\n"


@pytest.mark.parametrize(
    ("message", "status"),
    [
        (b"\x00\x01 nonsense\r\n\r\n", 400),
        (START + b"Content-Length: -1\r\n\r\n", 400),
        (START + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
        (START + b"Content-Length: 99999999999999\r\n\r\n", 413),
        (START + b"Transfer-Encoding: chunked\r\n\r\nffffffffffff\r\n", 413),
        (START + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
        pytest.param(START + b"Long: " + b"x" * 10**5, 431, id="long header"),
        (b"GET /Evaluate HTTP/1.0\r\n\r\n", 405),
        (b"GET /other HTTP/1.1\r\n\r\n", 404),
    ],
)
def test_the_server_refuses_a_malformed_request_and_lives_on(url, message, status):
    with connect(url) as connection:
        connection.sendall(message)
        assert connection.recv(12) == b"HTTP/1.1 %d" % status
    assert post(url, "Evaluate", FULL).ok


def test_large_chunked_and_unfinished_requests(url):
    assert post(url, "Evaluate", b" " * (5 << 20)).status_code == 413
    with connect(url) as unfinished:
        unfinished.sendall(START + b"Content-Length: 100\r\n\r\n{")
        body = json.dumps(FULL).encode()
        with requests.Session() as session:
            for _ in range(2):
                reply = session.post(f"{url}/Evaluate", data=iter([body[:10], body[10:]]))
                assert reply.json()["output"][0] == pytest.approx(truth(*POINT))


def test_a_port_in_use_is_named(url, model):
    assert "--port" in run("serve", model, "--port", url.rsplit(":", 1)[1], status=1).stderr
