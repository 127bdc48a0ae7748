"""Load an exported network in PyTorch, and train it further on your own data.

    certnet export model.certnet -o model.onnx --layers dense
    python train_in_pytorch.py model.onnx points.npy values.npy trained.pt

The tables have a row for each point, in physical units. A network that has been trained has no certificate.
"""

import json
import sys

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array

model_file, points_file, values_file, trained_file = sys.argv[1:]
model = onnx.load(model_file)
tensors = {tensor.name: torch.tensor(to_array(tensor)).double() for tensor in model.graph.initializer}
if "layers.0.weight" not in tensors:
    sys.exit(f"{model_file} has sparse layers; export it with --layers dense")

modules: list[torch.nn.Module] = []
while (weight := tensors.get(f"layers.{len(modules) // 2}.weight")) is not None:
    linear = torch.nn.Linear(weight.shape[1], weight.shape[0], dtype=torch.float64)
    linear.load_state_dict({"weight": weight, "bias": tensors[f"layers.{len(modules) // 2}.bias"]})
    modules += [linear, torch.nn.ReLU()]
network = torch.nn.Sequential(*modules[:-1])

# The network takes each parameter's range mapped to [-1, 1].
low, high = np.transpose(next(json.loads(entry.value) for entry in model.metadata_props if entry.key == "ranges"))
y = torch.tensor((2 * np.load(points_file) - low - high) / (high - low))
values = torch.tensor(np.load(values_file)).reshape(len(y), -1)


def error(rows: slice) -> torch.Tensor:
    return torch.nn.functional.mse_loss(network(y[rows]), values[rows])


training, held_out = slice(len(y) // 5, None), slice(len(y) // 5)
start, before = error(training).item(), error(held_out).item()
# The units' scales differ by many powers of ten, so a line search takes the place of a fixed learning rate.
optimiser = torch.optim.LBFGS(network.parameters(), max_iter=50, line_search_fn="strong_wolfe")


def loss() -> torch.Tensor:
    optimiser.zero_grad()
    relative = error(training) / start
    relative.backward()
    return relative


optimiser.step(loss)
print(f"root mean square error on held-out rows: {before**0.5:.3e} before, {error(held_out).item() ** 0.5:.3e} after")
torch.save(network, trained_file)
