"""The report in headless Chromium: what it shows, that it fits the window, and that users' text stays text."""

import json
import os
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import pytest

BINARY = Path(__file__).resolve().parents[1] / "target" / "release" / "certnet"
HOSTILE = "</pre></svg><img id=injected src=x><script>document.title='run'</script> & é"
PROBLEM = """
# {hostile}
mesh.box = {{ min = {low}, max = {high}, cells = {cells} }}
parameters.k = {{ range = [1, 2], distribution = "normal", mean = 1.5, std = 0.2 }}
fields.w = {{ count = 3, basis = "sine", amplitude = 0.1, decay = 2 }}
equation = {{ diffusion = "{diffusion}", source = 1 }}
boundary = [{{ on = "xmin", value = 0 }}]
outputs.{name} = {{ mean = "u" }}
"""
# The page runs no script, so the one that measures it is in a frame around it.
FRAME = """<iframe src="page.html" style="width: %dpx; height: 800px"></iframe><pre id="found"></pre><script>
onload = () => {
  const page = frames[0].document, all = (query) => [...page.querySelectorAll(query)];
  const isCut = (text) => {
    const [inner, outer] = [text, text.closest("svg")].map((element) => element.getBoundingClientRect());
    return inner.left < outer.left - 1 || inner.right > outer.right + 1;
  };
  found.textContent = JSON.stringify({
    text: page.body.innerText,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    foreign: all("script, #injected, link, iframe, [href]").length,
    images: all("img").map((image) => image.src.startsWith("data:") && image.naturalWidth > 100),
    plots: all("svg").length,
    cut: all("svg text").filter(isCut).map((text) => text.textContent.trim()).filter(Boolean),
  });
};
</script>"""


def render(folder, dimension, diffusion, width):
    shape = {"low": [0] * dimension, "high": [1] * dimension, "cells": [4] * dimension}
    problem = PROBLEM.format(hostile=HOSTILE, name=json.dumps(HOSTILE), diffusion=diffusion, **shape)
    (folder / "part.toml").write_text(problem, encoding="utf-8")
    (folder / "frame.html").write_text(FRAME % width, encoding="utf-8")
    subprocess.run([BINARY, "build", "part.toml"], cwd=folder, check=True)
    options = ["--above", f"{HOSTILE}=0.25", "--draws", "1e4", "--check"]
    subprocess.run([BINARY, "report", "part.certnet", "-o", "page.html", *options], cwd=folder, check=True)

    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    assert browser, "these tests need Chromium on PATH"
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " --no-sandbox"
    command = [browser, *flags.split(), f"--user-data-dir={folder / 'profile'}", (folder / "frame.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    return json.loads(unescape(re.search(r'<pre id="found">(.*?)</pre>', dom, re.S)[1]))


@pytest.mark.parametrize(("dimension", "width", "plots"), [(1, 1200, 4), (2, 380, 3), (3, 1200, 3)])
def test_a_certified_page_is_whole_and_inert(tmp_path, dimension, width, plots):
    page = render(tmp_path, dimension, "k + w", width)
    assert (page["overflow"], page["foreign"], page["cut"]) == (0, 0, [])
    assert (page["images"], page["plots"]) == ([True] * (dimension - 1), plots)
    for part in [f"Output {HOSTILE}", "What is guaranteed", "The mesh's own error", "remainder", "Worst cases"]:
        assert part in page["text"]


def test_an_estimated_page_claims_no_proof(tmp_path):
    text = render(tmp_path, 2, "k * exp(w)", 1200)["text"]
    assert "estimated" in text
    assert not re.search(r"guarantee|certifi|\bprove|proof|\bbound(s|ed)?\b|confidence|≤", text, re.I)
