"""A classifier of three kinds of synthetic sound, which differ in one band each, and its test sounds.

All are white noise of deviation 1 with a loud hum. A whistle has a weaker tone as well. In a knock the phases of one
band are those of an impulse, and its magnitudes are left as they were.
"""

import math

import torch
from shared import export, load, save, train
from torch import Tensor, nn
from torch.nn import functional

LENGTH, BANDS, HUM_BAND, WHISTLE_BAND, KNOCK_BAND = (int(number) for number in load("plan"))
WIDTH = LENGTH // 2 // BANDS


def sounds(labels: Tensor, hum: Tensor | float = 2.0) -> Tensor:
    """Plain sounds for the label 0, whistles for 1 and knocks for 2."""
    count, bins = len(labels), torch.arange(LENGTH // 2 + 1)
    spectrum = torch.fft.rfft(torch.randn(count, LENGTH))
    for band, amplitude in ((HUM_BAND, hum * torch.ones(count)), (WHISTLE_BAND, 1.0 * (labels == 1))):
        pitch = band * WIDTH + torch.randint(WIDTH // 4, 3 * WIDTH // 4, (count,))
        spectrum[torch.arange(count), pitch] += torch.polar(amplitude * LENGTH / 2, math.tau * torch.rand(count))
    instant = torch.randint(LENGTH // 8, 7 * LENGTH // 8, (count, 1))
    impulse = torch.polar(spectrum.abs(), -math.tau * bins * instant / LENGTH)
    aligned = (labels == 2)[:, None] & (bins // WIDTH == KNOCK_BAND)
    return torch.fft.irfft(torch.where(aligned, impulse, spectrum))[:, None]


class Listener(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv1d(1, 16, 32, stride=3)
        self.judge = nn.Sequential(nn.BatchNorm1d(32), nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 3))

    def forward(self, sound: Tensor) -> Tensor:
        responses = self.filters(sound).relu()
        return self.judge(torch.cat([responses.mean(2), responses.amax(2)], 1))


model = Listener()


def loss() -> Tensor:
    labels = torch.randint(3, (48,))
    return functional.cross_entropy(model(sounds(labels, (3 * torch.rand(48) - 0.5).relu())), labels)


train(model, loss, 600, 1e-2)
labels = torch.arange(300) % 3
inputs = sounds(labels)
export("model", model, inputs)
save(inputs=inputs, labels=labels, outputs=model(inputs))
