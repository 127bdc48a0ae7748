"""Requests a second of `certnet serve`, and of the `umbridge` Python server on the same function of 8 parameters.

The load comes from `wrk` (apt-get install wrk), on kept-alive loopback connections: a Python client would be the
bottleneck.
"""

import json
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from common import BINARY, ROOT, certnet, missing, report

POINT = [0.1, 25000, 9e4, 1050, 90, 760, 1400, 11000]
CONNECTIONS = 16

# The peer computes the borehole's formula itself, which costs it far less than our polynomial would.
PEER = """
import functools, math, sys
import umbridge
from aiohttp import web

class Borehole(umbridge.Model):
    def get_input_sizes(self, config): return [8]
    def get_output_sizes(self, config): return [1]
    def supports_evaluate(self): return True
    def __call__(self, parameters, config):
        rw, r, tu, hu, tl, hl, length, kw = parameters[0]
        return [[2 * math.pi * (hu - hl) / (math.log(r / rw) * (1 / tu + 1 / tl) + 2 * length / (rw**2 * kw))]]

web.run_app = functools.partial(web.run_app, host="127.0.0.1")
umbridge.serve_models([Borehole("forward")], int(sys.argv[1]))
"""


def connect(port: int, server: "subprocess.Popen[bytes]") -> socket.socket:
    while server.poll() is None:
        try:
            return socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            time.sleep(0.05)
    sys.exit("the server did not start")


def requests_a_second(command: list[str]) -> float:
    """Start a server, whose command ends in its port, and time `Evaluate`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    body = json.dumps({"name": "forward", "input": [POINT], "config": {}})
    with ExitStack() as stack:
        script = stack.enter_context(tempfile.NamedTemporaryFile("w", suffix=".lua"))
        print(f"wrk.method = 'POST'; wrk.body = '{body}'", file=script, flush=True)
        server = stack.enter_context(subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL))
        stack.callback(server.kill)
        connect(port, server).close()
        load = ["wrk", "-t1", f"-c{CONNECTIONS}", "-d2s", "-s", script.name, f"http://127.0.0.1:{port}/Evaluate"]
        result = subprocess.run(load, capture_output=True, text=True, check=True).stdout
    found = re.search(r"Requests/sec:\s*(\S+)", result)
    if not found or "Non-2xx" in result or "Socket errors" in result:
        sys.exit(result)
    return float(found[1])


if __name__ == "__main__":
    if not shutil.which("wrk"):
        missing("the program wrk (Debian: apt-get install wrk; macOS: brew install wrk)")
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("borehole.toml", "borehole.py"):
            (Path(scratch) / name).write_bytes((ROOT / "examples" / "borehole" / name).read_bytes())
        certnet("build", f"{scratch}/borehole.toml")
        ours = requests_a_second([str(BINARY), "serve", f"{scratch}/borehole.certnet", "--port"])
    peer = requests_a_second([sys.executable, "-c", PEER])
    report("UM-Bridge server: Evaluate", "requests/s", ours, peer, "umbridge (Python)", higher_is_better=True)
