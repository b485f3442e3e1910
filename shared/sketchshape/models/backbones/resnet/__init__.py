"""A whole ResNet that starts from ImageNet's weights, for the paper's method."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from sketchshape.api.errors import InputError
from sketchshape.models.backbones.interface import IncludedBackbone
from sketchshape.models.backbones.registry import register_backbone

if TYPE_CHECKING:
    from sketchshape.models.backbones.resnet.network import Resnet

PUBLISHED = {
    18: ("timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf"),
    34: ("timm/resnet34.a1_in1k", "0e8757122c4c09b15fb9300c0fd09b3fe89e28bf"),
}
IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def published_weights(depth: int) -> Path:
    from huggingface_hub import hf_hub_download

    repository, revision = PUBLISHED[depth]
    try:
        return Path(hf_hub_download(repository, "model.safetensors", revision=revision))
    except OSError as error:
        raise InputError(f"{repository} could not be downloaded ({error}); give other weights with --init") from error


@register_backbone
class ResnetConfig(IncludedBackbone):
    kind: Literal["resnet"] = "resnet"
    size: int = Field(default=224, gt=0, le=1024, multiple_of=32)
    depth: Literal[18, 34] = 18
    thinning: Literal[1, 2, 4, 8] = 1  # divides every layer's channels. A thinned one starts from random weights.

    @property
    def descriptor_shape(self) -> tuple[int, int]:
        return 1, 512 // self.thinning

    @property
    def summary(self) -> str:
        start = f", trained from `{PUBLISHED[self.depth][0]}` (Apache-2.0)" if self.thinning == 1 else ""
        return f"ResNet-{self.depth}{start}, included"

    def build(self) -> "Resnet":
        from sketchshape.models.backbones.resnet.network import Resnet

        return Resnet(self.depth, self.thinning)

    def initialise(self, network: "Resnet") -> None:
        if self.thinning == 1:
            network.take(published_weights(self.depth))
