"""ResNet-18 from Hugging Face, scikit-image's photograph of a cat, and an adversarial copy of it.

The attack is projected gradient descent toward one class, inside one square, in whole levels of brightness.
"""

import timm
import torch
from PIL import Image
from shared import FOLDER, export, load, save
from skimage import data
from torch import Tensor, nn
from torch.nn import functional

TARGET, LEVELS, TOP, LEFT, SIDE = (int(number) for number in load("plan"))


class Classifier(nn.Module):
    """It takes values from 0 to 1."""

    def __init__(self) -> None:
        super().__init__()
        self.network = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True)
        self.mean, self.std = (torch.tensor(self.network.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))

    def forward(self, picture: Tensor) -> Tensor:
        return self.network((picture - self.mean) / self.std)


model = Classifier().eval().requires_grad_(False)
middle = torch.tensor(data.chelsea()[:, 75:375]).permute(2, 0, 1)[None].float()
clean = functional.interpolate(middle, (224, 224), mode="bilinear", antialias=True).round()
allowed = torch.zeros_like(clean)
allowed[..., TOP : TOP + SIDE, LEFT : LEFT + SIDE] = LEVELS

attacked = clean.clone()
for _ in range(200):
    miss = functional.cross_entropy(model(attacked.requires_grad_() / 255), torch.tensor([TARGET]))
    if miss < 0.005:
        break
    step = attacked.detach() - torch.autograd.grad(miss, attacked)[0].sign()
    attacked = step.clamp(clean - allowed, clean + allowed).clamp(0, 255)

pictures = torch.cat([clean, attacked.detach()])
for name, picture in zip(("clean", "attacked"), pictures, strict=True):
    Image.fromarray(picture.permute(1, 2, 0).byte().numpy()).save(FOLDER / f"{name}.png")
export("model", model, pictures)
save(inputs=pictures / 255, outputs=model(pictures / 255))
