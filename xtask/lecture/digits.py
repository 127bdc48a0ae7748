"""A convolutional classifier of scikit-learn's handwritten digits, enlarged to 28 x 28, and its test images."""

import torch
from shared import export, save, train
from sklearn.datasets import load_digits
from torch import nn
from torch.nn import functional

HELD_OUT = 300

digits = load_digits()
order = torch.randperm(len(digits.target))
small, labels = torch.tensor(digits.images).float()[order, None] / 16, torch.tensor(digits.target)[order]
images = functional.pad((1.5 * functional.interpolate(small, (22, 18), mode="bicubic") - 0.3).clamp(0, 1), (5, 5, 3, 3))

model = nn.Sequential(
    *(nn.Conv2d(1, 8, 5), nn.ReLU(), nn.AvgPool2d(2)),
    *(nn.Conv2d(8, 16, 5), nn.ReLU(), nn.AvgPool2d(2)),
    *(nn.Flatten(), nn.Linear(256, 64), nn.ReLU(), nn.Linear(64, 10)),
)


def loss() -> torch.Tensor:
    chosen = torch.randint(HELD_OUT, len(labels), (32,))
    shifted = images[chosen].roll(torch.randint(-1, 2, (2,)).tolist(), (2, 3))
    return functional.cross_entropy(model(shifted), labels[chosen])


train(model, loss, 700, 1e-2)
export("model", model, images)
save(inputs=images[:HELD_OUT], labels=labels[:HELD_OUT], outputs=model(images[:HELD_OUT]))
