"""`certnet explain` against PyTorch and Captum, on models that PyTorch exports."""

import copy
import json

import numpy as np
import pytest
import torch
from captum import attr
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr._utils.lrp_rules import Alpha1_Beta0_Rule, EpsilonRule
from command import run
from torch import nn
from torch.nn import functional

pytestmark = pytest.mark.filterwarnings("ignore:::torch", "ignore:::captum", "ignore::DeprecationWarning")

SIDE = 12
# Nine squares of side 4.
SQUARES = torch.arange(9).reshape(3, 3).repeat_interleave(4, 0).repeat_interleave(4, 1).repeat(1, 3, 1, 1)


def plain():
    return nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(16, 16, 3),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 8, 2),
        nn.ReLU(),
        nn.AvgPool2d(2),
        nn.Conv2d(8, 5, 2),
    )


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 5, 2, 2), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.block = nn.Sequential(nn.BatchNorm2d(8), nn.PReLU(8), nn.Conv2d(8, 8, 3, padding=1, bias=False))
        self.head = nn.Sequential(nn.Dropout(), nn.Linear(16, 5), nn.LogSoftmax(1))

    def forward(self, x):
        x = self.stem(x)
        x = x + self.block(x)
        x = torch.cat([functional.adaptive_avg_pool2d(x, 1), functional.adaptive_max_pool2d(x, 1)], 1)
        return self.head(x.view(x.size(0), -1))


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.gated = nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect")
        self.down = nn.Sequential(nn.Conv2d(4, 8, 4, 2, 1), nn.GroupNorm(2, 8), nn.LeakyReLU(0.2))
        self.ups = nn.ModuleList(
            [
                nn.Sequential(nn.ConvTranspose2d(8, 2, 3, 2, 1, output_padding=1), nn.BatchNorm2d(2)),
                nn.Sequential(nn.Upsample(scale_factor=2), nn.InstanceNorm2d(8, affine=True)),
                nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True),
                nn.PixelShuffle(2),
            ]
        )
        self.last = nn.Conv2d(32, 2, 3)

    def forward(self, x):
        features, gate = self.gated(x).chunk(2, 1)
        skip = functional.elu(features) * gate.sigmoid()
        low = self.down(skip)
        parts = [skip, functional.interpolate(low, skip.shape[2:], mode="bilinear"), *(up(low) for up in self.ups)]
        filled = functional.pad(self.last(torch.cat(parts, 1)), (2, 0, 1, 1)).clamp(-3, 3)
        return (x[:, :1] * x[:, 1:] + filled / (1 + x[:, 2:] ** 2)).tanh().mean(3)


class Mobile(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(3, 8, 1), nn.Hardswish(), nn.Conv2d(8, 8, 3, 2, 1, groups=8), nn.SiLU(), nn.Conv2d(8, 8, 1)
        )
        self.squeeze = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.ReLU6(), nn.Hardsigmoid())
        self.mix = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 6), nn.GELU(), nn.Linear(6, 5), nn.GELU("tanh"))

    def forward(self, x):
        x = self.body(4 * x)
        return self.mix((x * self.squeeze(x)).permute(0, 2, 3, 1)).sum((1, 2))


class Case:
    """A model with weights that keep signals alive, its file, and an input."""

    def __init__(self, make, folder, **options):
        torch.manual_seed(0)
        self.model, self.folder = make().eval(), folder
        for name, tensor in self.model.state_dict().items():
            if tensor.dim() > 1:
                nn.init.kaiming_normal_(tensor)
            elif tensor.is_floating_point():
                tensor.uniform_(*((0.5, 1.5) if name.endswith(("weight", "var")) else (-0.2, 0.2)))
        self.x = torch.randn(1, 3, SIDE, SIDE).requires_grad_()
        torch.onnx.export(self.model, (torch.randn(2, 3, SIDE, SIDE),), folder / "m.onnx", verbose=False, **options)

    def explain(self, method, *arguments):
        """Our summary and our map."""
        np.save(self.folder / "x.npy", self.x.detach().numpy())
        files = [self.folder / "m.onnx", self.folder / "x.npy", "-o", self.folder / "map.npy"]
        done = run("explain", *files, "--json", "--method", method, *arguments)
        return json.loads(done.stdout), torch.from_numpy(np.load(self.folder / "map.npy"))

    def scores(self, x):
        return self.model(x).flatten(1)


def assert_close(found, expected, tolerance=1e-4):
    assert expected.norm() > 0
    assert (found - expected).norm() <= tolerance * expected.norm()


EXPORTERS = {
    "fixed batch": {},
    "free batch": {"dynamic_shapes": ({0: "batch"},)},
    "TorchScript": {"dynamo": False, "opset_version": 20, "input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}},
}


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("make", [Residual, UNet, Mobile])
def test_outputs_and_gradients_match_pytorch(make, exporter, tmp_path):
    case = Case(make, tmp_path, **EXPORTERS[exporter])
    if make is Residual:
        del case.model.head[-1]
    found, squares = case.explain("sensitivity")
    assert_close(torch.tensor(found["outputs"]), case.scores(case.x)[0])
    assert_close(squares, attr.Saliency(case.scores).attribute(case.x, found["target"]) ** 2)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return Case(plain, tmp_path_factory.mktemp("plain"))


def test_smoothgrad_matches_the_noise_tunnel(case):
    found, ours = case.explain("smoothgrad", "--samples", 4000)
    deviation = 0.3 * (case.x.max() - case.x.min()).item()
    theirs = attr.NoiseTunnel(attr.Saliency(case.scores)).attribute(
        case.x, "smoothgrad_sq", nt_samples=4000, stdevs=deviation, target=found["target"]
    )
    # Each side's mean of squares has a relative error of about sqrt(2 / 4000).
    assert_close(ours, theirs, 0.05)


def test_guided_backprop_matches_captum(case):
    found, ours = case.explain("guided-backprop")
    assert_close(ours, attr.GuidedBackprop(case.model).attribute(case.x, (found["target"], 0, 0)))


def captum_lrp(case, target, rule):
    model = copy.deepcopy(case.model)
    for layer in model:
        if isinstance(layer, nn.Conv2d):
            layer.rule = rule()
    return attr.LRP(model).attribute(case.x, (target, 0, 0))


def test_lrp_matches_captums_epsilon_rule(case):
    found, ours = case.explain("lrp")
    assert_close(ours, captum_lrp(case, found["target"], lambda: EpsilonRule(0.2)))


def test_deep_taylor_matches_captums_alpha_1_beta_0(tmp_path):
    # Captum has no box rule, and takes activations to be positive. A ReLU in front sets both aside.
    case = Case(lambda: nn.Sequential(nn.ReLU(), *plain()), tmp_path)
    found, ours = case.explain("deep-taylor")
    assert_close(ours, captum_lrp(case, found["target"], lambda: Alpha1_Beta0_Rule(set_bias_to_zero=True)))


def test_lime_matches_captum(case):
    found, ours = case.explain("lime", "--block", 4, "--samples", 4000)

    def kernel(_x, _sample, switches, **_):
        return torch.exp(-((1 - switches.float().mean().sqrt()) ** 2) / (2 * 0.25**2))

    lime = attr.Lime(case.scores, SkLearnRidge(alpha=1.0), kernel)
    options = {"feature_mask": SQUARES, "n_samples": 4000, "perturbations_per_eval": 500}
    # Captum repeats a square's value at each entry, where we share it.
    assert_close(48 * ours, lime.attribute(case.x, case.x.mean().item(), found["target"], **options), 0.06)


def test_shapley_values_match_captum(case):
    found, ours = case.explain("shapley", "--block", 4, "--samples", 2000, "--range", 0, 1e-6)
    options = {"feature_mask": SQUARES, "n_samples": 2000, "perturbations_per_eval": 9}
    theirs = attr.ShapleyValueSampling(case.scores).attribute(case.x, 0.0, found["target"], **options)
    assert_close(48 * ours, theirs, 0.06)
    assert_close(48 * ours.sum(), theirs.sum())


def test_a_method_without_a_rule_names_the_operator(tmp_path):
    case = Case(lambda: nn.Sequential(nn.Conv2d(3, 2, SIDE), nn.SiLU()), tmp_path)
    np.save(tmp_path / "x.npy", case.x.detach().numpy())
    words = ["explain", tmp_path / "m.onnx", tmp_path / "x.npy"]
    assert ": Mul;" in run(*words, "--method", "lrp", status=2).stderr
    assert ": Mul, Sigmoid;" in run(*words, "--compare", "rde,rde-adf", status=2).stderr
    done = run(*words, "--json", "--compare")
    assert "deep-taylor is left out" in done.stderr
    assert len(json.loads(done.stdout)["methods"]) == 7
