"""Two dense networks, trained on fields from certnet's solver: an estimator of radio maps, and an inpainter.

The estimator's input has two channels: a city map, which may lack buildings, and the sensors' readings or else zeros.
Its outputs are the strength at each pixel, and then the mean over the region. The inpainter predicts the readings from
the buildings and the sensors that a mask keeps.
"""

import math

import torch
from shared import export, load, save, train
from torch import Tensor, nn

BATCH, HELD_OUT = 64, 100
GAIN = 15
"""Brings the differences between cities to about 1."""
UNMAPPED = 0.2
"""The chance that a building is missing from the map, if there are readings to reveal it."""

cities = load("cities")
fields, lots, sensors, region = (load(name).flatten(-2) for name in ("fields", "lots", "sensors", "region"))
SIDE, COUNT = math.isqrt(len(region)), len(lots)
over_lots, over_sensors, over_region = (
    (shapes.T / shapes.sum(1)).contiguous() for shapes in (lots, sensors, region[None])
)
readings = fields @ over_sensors
usual_field, usual_readings = fields.mean(0), readings.mean(0)


class Dense(nn.Sequential):
    """It reads a value for each lot, and a reading for each sensor that is zero if there is none."""

    def __init__(self, outputs: int) -> None:
        super().__init__(nn.Linear(3 * COUNT, 96), nn.ReLU(), nn.Linear(96, 96), nn.ReLU(), nn.Linear(96, outputs))

    def of_values(self, built: Tensor, read: Tensor) -> Tensor:
        present = (100 * read).clamp(0, 1)
        return self(torch.cat([built, present, GAIN * (read - present * usual_readings)], 1)) / GAIN

    def of_channels(self, channels: Tensor) -> Tensor:
        return self.of_values(channels[:, 0].flatten(1) @ over_lots, channels[:, 1].flatten(1) @ over_sensors)


class Estimator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.dense = Dense(SIDE**2)

    def forward(self, known: Tensor) -> Tensor:
        field = self.dense.of_channels(known) + usual_field
        return torch.cat([field, field @ over_region], 1)


class Inpainter(nn.Module):
    """Its input stacks the two masked channels and their masks. A building that is dropped stays empty."""

    def __init__(self) -> None:
        super().__init__()
        self.dense, self.placing = Dense(COUNT), torch.cat([torch.zeros_like(sensors), sensors], 1)

    def forward(self, stack: Tensor) -> Tensor:
        return ((self.dense.of_channels(stack) + usual_readings) @ self.placing).view(-1, 2, SIDE, SIDE)


def loss(dense: Dense, wanted: Tensor, is_read: Tensor) -> Tensor:
    chosen = torch.randint(HELD_OUT, len(cities), (BATCH,))
    mapped = cities[chosen] * (torch.rand(BATCH, COUNT) >= UNMAPPED * is_read.any(1, keepdim=True))
    return (dense.of_values(mapped, readings[chosen] * is_read) - wanted[chosen]).square().mean()


# The estimator has all sensors or none, and the inpainter any of them.
estimator, inpainter = Estimator(), Inpainter()
field_changes, reading_changes = fields - usual_field, readings - usual_readings
train(estimator, lambda: loss(estimator.dense, field_changes, torch.rand(BATCH, 1) < 0.7), 1500, 1e-2)
train(
    inpainter,
    lambda: loss(inpainter.dense, reading_changes, torch.rand(BATCH, COUNT) < torch.rand(BATCH, 1) ** 2),
    1500,
    1e-2,
)
inputs = torch.stack([cities @ lots, fields * sensors.sum(0)], 1)[:HELD_OUT].view(-1, 2, SIDE, SIDE)
export("model", estimator, inputs)
export("inpainter", inpainter, inputs.repeat(1, 2, 1, 1))
save(inputs=inputs, outputs=estimator(inputs))
