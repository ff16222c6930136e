"""A LeRobot plug-in that adds `vision_backbone=resnet_slim`, which one core can train in minutes."""

from collections import OrderedDict

import torchvision
from safetensors.torch import load_file
from torch import nn
from torchvision.models.resnet import BasicBlock
from torchvision.ops import FrozenBatchNorm2d

_IN_ACT = "model.backbone."


def resnet_slim(weights: str | None = None, **_: object) -> nn.Module:
    """Its parts have the names and the order of torchvision's ResNets, by which LeRobot cuts the last two off.

    `weights` is the file of an ACT policy, whose backbone it then starts from.
    """

    def halving(narrow: int, wide: int) -> nn.Module:
        return BasicBlock(narrow, wide, 2, nn.Conv2d(narrow, wide, 1, 2), norm_layer=FrozenBatchNorm2d)

    stem = nn.Sequential(nn.Conv2d(3, 16, 4, 2, 1), FrozenBatchNorm2d(16), nn.ReLU())
    layers = OrderedDict(layer1=stem, layer2=halving(16, 16), layer3=halving(16, 32), layer4=halving(32, 64))
    if weights:
        trained = {key.removeprefix(_IN_ACT): each for key, each in load_file(weights).items() if _IN_ACT in key}
        nn.Sequential(layers).load_state_dict(trained)
    return nn.Sequential(layers | OrderedDict(avgpool=nn.AdaptiveAvgPool2d(1), fc=nn.Linear(64, 1)))


torchvision.models.resnet_slim = resnet_slim
