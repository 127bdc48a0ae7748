"""A step of the rate-distortion search against PyTorch, and the baselines against Captum.

The networks have the architectures of mnist-8 and ResNet-18, with random weights. PyTorch gets no weight gradients,
batch normalisation folded away, and the faster of its two memory formats. Arguments such as `mnist-8:2`
(two threads) and `ResNet-18:baselines` pick parts.
"""

import itertools
import os
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from common import certnet, report, seconds

# The limit that `common` sets would hold PyTorch to one thread.
del os.environ["OMP_THREAD_LIMIT"]

import numpy as np
import torch
import torchvision
from captum import attr
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr._utils.lrp_rules import EpsilonRule
from torch import nn
from torch.fx.experimental.optimization import fuse

FORMATS = [torch.contiguous_format, torch.channels_last]


def mnist_8() -> Any:
    first = [nn.Conv2d(1, 8, 5, padding=2), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    second = [nn.Conv2d(8, 16, 5, padding=2), nn.ReLU(inplace=True), nn.MaxPool2d(3)]
    return nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(256, 10))


class Case:
    """A network and an input, in memory and as files."""

    def __init__(self, name: str, folder: Path) -> None:
        torch.manual_seed(0)
        small = name == "mnist-8"
        self.name, self.files = name, [folder / f"{name}.onnx", folder / f"{name}.npy"]
        self.model = (mnist_8() if small else fuse(torchvision.models.resnet18().eval())).eval().requires_grad_(False)
        self.x = torch.rand(1, 1, 28, 28) if small else torch.rand(1, 3, 224, 224)
        self.target = int(self.model(self.x).argmax())
        torch.onnx.export(self.model, (self.x,), self.files[0], verbose=False)
        np.save(self.files[1], self.x.numpy())

    def ours(self, *arguments: object, threads: int = 1, repeats: int = 3) -> float:
        """The time of the whole command."""
        words = ["explain", *self.files, "-o", self.files[1].with_suffix(".map.npy"), *arguments]
        return seconds(lambda: certnet(*words, threads=threads), repeats)

    def theirs(self, prepare: Callable[[Any], Callable[[], object]], repeats: int = 2) -> float:
        """The time of a call that is prepared for an input, in the faster memory format."""
        times = []
        for memory_format in FORMATS:
            self.model.to(memory_format=memory_format)
            times.append(seconds(prepare(self.x.to(memory_format=memory_format)), repeats))
        return min(times)

    def search(self, batch: int, x: Any) -> Callable[[], None]:
        """A step of the same search as ours."""
        mask = torch.full(x.shape[2:], 0.9, requires_grad=True)
        adam, kept = torch.optim.Adam([mask], 1e-3, fused=True), self.model(x).softmax(1)[0, self.target]
        noise = torch.empty_like(x.expand(batch, -1, -1, -1))

        def step() -> None:
            scores = self.model(torch.lerp(noise.uniform_(), x, mask)).softmax(1)[:, self.target]
            adam.zero_grad()
            ((scores - kept).square().mean() / 2 + 0.5 * mask.mean()).backward()
            adam.step()
            mask.data.clamp_(0, 1)

        return step


def steps(case: Case, batch: int, count: int, threads: int) -> None:
    torch.set_num_threads(threads)
    search = partial(case.ours, "--batch", batch, "--samples", 30, "--steps", threads=threads)
    # A slow short run would flatter us, so it is the one that is repeated.
    short, long = search(1, repeats=4), search(1 + count, repeats=1)
    theirs = case.theirs(partial(case.search, batch), count // 10)
    what = f"{case.name}: a step of `rde`, batch {batch}, {threads} thread{'s' * (threads > 1)}"
    report(what, "ms", 1e3 * (long - short) / count, 1e3 * theirs, "PyTorch", higher_is_better=False)


def baselines(case: Case) -> None:
    torch.set_num_threads(1)
    model, target, small = case.model, case.target, case.name == "mnist-8"
    blocks = torch.arange(49).reshape(1, 1, 7, 7).repeat_interleave(4, 2).repeat_interleave(4, 3)
    games = {"target": target, "feature_mask": blocks, "perturbations_per_eval": 49}
    tunnel = attr.NoiseTunnel(attr.Saliency(model))
    smooth = {"nt_samples": 64, "nt_samples_batch_size": 64 if small else 16, "stdevs": 0.3, "target": target}

    def lrp(x: Any) -> Any:
        # Captum removes the rules after each call, and has none for Flatten.
        for layer in model:
            layer.rule = EpsilonRule(0.2 if isinstance(layer, nn.Conv2d | nn.Linear) else 1e-9)
        return attr.LRP(model).attribute(x, target)

    calls: dict[str, Callable[[Any], object]] = {
        "sensitivity": lambda x: attr.Saliency(model).attribute(x, target),
        "smoothgrad": lambda x: tunnel.attribute(x, "smoothgrad_sq", **smooth),
    }
    if small:
        calls["guided-backprop"] = lambda x: attr.GuidedBackprop(model).attribute(x, target)
        calls["lrp"] = lrp
        calls["lime"] = lambda x: attr.Lime(model, SkLearnRidge(alpha=1.0)).attribute(x, 0.5, n_samples=1000, **games)
        calls["shapley"] = lambda x: attr.ShapleyValueSampling(model).attribute(x, 0.5, n_samples=128, **games)
    for layer in model.modules():
        layer.inplace = False
    for method, call in calls.items():
        ours, theirs = case.ours("--method", method), case.theirs(partial(partial, call), 5 if small else 2)
        report(f"{case.name}: `{method}`", "ms", 1e3 * ours, 1e3 * theirs, "Captum, in memory", higher_is_better=False)


def main() -> None:
    warnings.simplefilter("ignore")
    sizes = {"mnist-8": (64, 1000), "ResNet-18": (16, 30)}
    with tempfile.TemporaryDirectory() as folder:
        for name, part in itertools.product(sizes, ["1", "2", "baselines"]):
            if sys.argv[1:] and f"{name}:{part}" not in sys.argv[1:]:
                continue
            case = Case(name, Path(folder))
            if part == "baselines":
                baselines(case)
            else:
                steps(case, *sizes[name], int(part))


if __name__ == "__main__":
    main()
