"""What the lecture's scripts share. Each takes a folder, and leaves ONNX models and .npy arrays in it."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

FOLDER = Path(sys.argv[1])

# The models are too small to gain from threads.
torch.set_num_threads(1)
torch.manual_seed(0)


def train(model: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float) -> None:
    """Lower `loss`, which draws its own batch."""
    optimiser = torch.optim.Adam(model.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
    model.eval().requires_grad_(False)


def export(name: str, model: nn.Module, example: Tensor) -> None:
    torch.onnx.export(model, (example[:1],), FOLDER / f"{name}.onnx", verbose=False)


def save(**arrays: Tensor) -> None:
    for name, array in arrays.items():
        np.save(FOLDER / f"{name}.npy", array.detach().float().numpy())


def load(name: str) -> Tensor:
    return torch.from_numpy(np.load(FOLDER / f"{name}.npy"))
