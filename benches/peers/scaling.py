"""Time and peak memory of whole commands at a usual size, and at ten times that size."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import common

import numpy as np

Command = tuple[object, ...]


def compare(what: str, command: Callable[[int], Command], sizes: tuple[int, int]) -> None:
    (time, memory), (more_time, more_memory) = (common.cost(*command(size), repeats=2) for size in sizes)
    cells = {"what": what, "s": time, "s at ten times": more_time, "growth in time": more_time / time}
    cells |= {"MB": 1e3 * memory, "MB at ten times": 1e3 * more_memory, "growth in memory": more_memory / memory}
    common.report_row(dict(cells))


def builds(folder: Path) -> None:
    def build(changes: dict[str, str]) -> Command:
        return "build", common.fourier_variant(folder / "variant.toml", changes), "--tol", 1e-4

    def sensors(count: int) -> Command:
        places = np.random.default_rng(0).uniform(0.2, 0.8, (count, 2)).tolist()
        lines = "".join(f"s{k}.point = {place}\n" for k, place in enumerate(places))
        return build({"[outputs]\npatch": f"[outputs]\n{lines}# patch"})

    compare("build, 20,000 triangles", lambda side: build({"64, 64": f"{side}, {side}"}), (100, 316))
    compare("build, 16,000 tetrahedra", lambda side: build(common.cubes(side)), (14, 30))
    compare("build, 100 parameters", lambda count: build({"count = 100": f"count = {count}"}), (100, 1000))
    compare("build, 3 outputs", sensors, (3, 30))


def tables(folder: Path, model: Path) -> None:
    block = common.sample(1000, 100, seed=0, corner_share=0)
    text = "".join(",".join(map(repr, row)) + "\n" for row in block.tolist())

    def mapped(command: Command, kind: str, thousands: int) -> Command:
        points = folder / f"points.{kind}"
        if kind == "csv":
            points.write_text(text * thousands)
        else:
            np.save(points, np.tile(block, (thousands, 1)))
        return *command, points, "-o", folder / f"values.{kind}"

    compare("eval, 10,000 points, CSV", partial(mapped, ("eval", model), "csv"), (10, 100))
    compare("eval, 30,000 points, .npy", partial(mapped, ("eval", model), "npy"), (30, 300))
    compare("eval --gradient, 10,000 points", partial(mapped, ("eval", "--gradient", model), "npy"), (10, 100))
    compare("solve, 1,000 points", partial(mapped, ("solve", common.FOURIER_2D), "npy"), (1, 10))


def answers(folder: Path, model: Path) -> None:
    def with_terms(command: str, suffix: str, times: int) -> Command:
        return command, model if times == 1 else larger, "-o", folder / f"written.{suffix}"

    larger, data = folder / "larger.certnet", folder / "data.csv"
    terms = common.certnet("info", model)["outputs"][0]["polynomial"]["terms"]
    for tolerance in 2e-5 * 0.9 ** np.arange(40):
        built = common.certnet("build", common.FOURIER_2D, "--tol", tolerance, "-o", larger)
        if built["outputs"][0]["polynomial"]["terms"] >= 10 * terms:
            break
    data.write_text("output,value,sigma\npatch,0.066,0.001\n")
    compare("stats, a million draws", lambda draws: ("stats", model, "--draws", draws), (10**6, 10**7))
    compare("infer, 1,000 draws a chain", lambda draws: ("infer", model, data, "--draws", draws), (1000, 10_000))
    compare(f"export to ONNX, {terms:,} terms", partial(with_terms, "export", "onnx"), (1, 10))
    compare(f"report, {terms:,} terms", partial(with_terms, "report", "html"), (1, 10))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        usual = Path(temporary) / "model.certnet"
        common.certnet("build", common.FOURIER_2D, "--tol", 1e-4, "-o", usual)
        builds(Path(temporary))
        tables(Path(temporary), usual)
        answers(Path(temporary), usual)
