"""Load an exported network in PyTorch, and train it further on your own data.

    certnet export model.certnet -o model.onnx --layers dense
    python train_in_pytorch.py model.onnx points.npy values.npy trained.pt

The tables have a row for each point, in physical units. A network that has been trained has no certificate.
"""

import sys

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array

model_file, points_file, values_file, trained_file = sys.argv[1:]
tensors = {tensor.name: torch.tensor(to_array(tensor)).double() for tensor in onnx.load(model_file).graph.initializer}
if "layers.0.weight" not in tensors:
    sys.exit(f"{model_file} has sparse layers; export it with --layers dense")

modules = []
while (weight := tensors.get(f"layers.{len(modules) // 2}.weight")) is not None:
    linear = torch.nn.Linear(weight.shape[1], weight.shape[0], dtype=torch.float64)
    linear.load_state_dict({"weight": weight, "bias": tensors[f"layers.{len(modules) // 2}.bias"]})
    modules += [linear, torch.nn.ReLU()]
network = torch.nn.Sequential(*modules[:-1])

y = (torch.tensor(np.load(points_file)) - tensors["centre"]) * tensors["scale"]
values = torch.tensor(np.load(values_file)).reshape(len(y), -1)
start = torch.nn.functional.mse_loss(network(y), values).item()

# The units' scales differ by many powers of ten, so a fixed learning rate would break the products.
optimiser = torch.optim.LBFGS(network.parameters(), max_iter=50, line_search_fn="strong_wolfe")


def loss() -> torch.Tensor:
    optimiser.zero_grad()
    relative = torch.nn.functional.mse_loss(network(y), values) / start
    relative.backward()
    return relative


optimiser.step(loss)
print(f"root mean square error: {start**0.5:.3e} before, {(loss().item() * start) ** 0.5:.3e} after")
torch.save(network, trained_file)
