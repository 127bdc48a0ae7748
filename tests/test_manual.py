"""The manual's examples, as a reader would paste them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command import BINARY, run

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return found


def paste(page, folder, before=""):
    """Run a page's commands, but for those that build the repository or never end."""
    script = "".join(block for block in blocks(page, "sh") if not re.search("^(cargo|certnet serve)", block, re.M))
    path = os.pathsep.join([str(BINARY.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(["bash", "-e", "-c", before + script], cwd=folder, env=os.environ | {"PATH": path}, check=True)


def test_the_tutorial_runs_and_its_values_agree(tmp_path):
    paste("docs/tutorial.md", tmp_path)
    surrogate, true = (np.loadtxt(tmp_path / name, delimiter=",", skiprows=1) for name in ("surrogate.csv", "true.csv"))
    assert true.shape == (2, 3)
    assert (abs(surrogate - true) <= [0.05, 0.05, 0.01]).all()


@pytest.mark.parametrize(
    ("page", "result"),
    [("README.md", "chip.html"), ("docs/commands.md", "values.csv"), ("docs/answers.md", "report.html")],
)
def test_the_commands_of_a_page_run(page, result, tmp_path):
    paste(page, tmp_path)
    assert (tmp_path / result).stat().st_size > 0


def test_the_readme_shows_what_its_first_command_prints(tmp_path, monkeypatch):
    def steady(text):
        """All but the figures that a better search may change."""
        lines = [line for line in text.splitlines() if line.startswith(("problem", "param", "part", "output", "The"))]
        return lines, re.findall(r"(\w+) +certified +(\S+) +(\S+)", text)

    monkeypatch.chdir(ROOT)
    arguments = re.search(r"cargo run --release -- ([^#]*)", blocks("README.md", "sh")[0])[1].split()
    assert steady(run(*arguments, "-o", tmp_path / "model").stdout) == steady(blocks("README.md", "text")[0])


def test_the_simulators_page_runs(tmp_path):
    (tmp_path / "sim.toml").write_text("parameters.a.range = [0, 1]\nmodel.outputs = ['y']")
    (tmp_path / "runs.csv").write_text("".join(f"{a},{a * a}\n" for a in np.linspace(0, 1, 30)))
    queue = """sbatch() { awk -v OFMT=%.17g -v OFS=, 'NR > 1 { print $1, exp($1) }' points.csv > results.csv; }\n"""
    paste("docs/simulators.md", tmp_path, queue)
    assert {path.stem for path in tmp_path.glob("*.certnet")} == {"borehole", "flow", "sim"}


@pytest.mark.parametrize("page", ["python-tutorial.md", "python.md", "pursuit.md"])
def test_a_python_page_runs(page, tmp_path, monkeypatch):
    code = "\n".join(blocks(f"docs/{page}", "python"))
    assert "assert" in code
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    exec(compile(code, page, "exec"), {})


def test_the_export_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments in [
        "new m",
        "build m.toml",
        *re.findall("`certnet (export .*?)`", (ROOT / "docs/export.md").read_text()),
    ]:
        run(*arguments.split())
    run("export", "m.certnet", "-o", "m.onnx")
    names = {"points": np.array([[1.0, 10.0]])}
    exec(blocks("docs/export.md", "python")[0], names)
    assert names["values"].shape == (1, len(names["bounds"]))


@pytest.mark.parametrize("page", ["problem-file.md", "matrices.md"])
def test_a_page_opens_with_a_whole_problem(page, tmp_path):
    run("new", tmp_path / "beam", "--example", "cantilever")
    (tmp_path / "page.toml").write_text(blocks(f"docs/{page}", "toml")[0])
    assert "certified" in run("build", tmp_path / "page.toml").stdout


@pytest.mark.parametrize("page", ["problem-file.md", "meshes.md", "simulators.md"])
def test_each_part_of_a_problem_is_understood(page):
    from certnet._problem import source_of

    tomllib = pytest.importorskip("tomllib")
    whole = tomllib.loads(blocks("docs/problem-file.md", "toml")[0])
    for part in map(tomllib.loads, blocks(f"docs/{page}", "toml")):
        rest = {"parameters": whole["parameters"]} if part.keys() & {"system", "model"} else whole
        assert all(source_of(rest | part).names())


def test_each_link_leads_to_a_file_and_a_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text(), re.M)
                slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"
