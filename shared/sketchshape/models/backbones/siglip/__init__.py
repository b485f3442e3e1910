"""SigLIP, which knows kinds of thing and their names."""

from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from sketchshape.api.options import Runtime, Style
from sketchshape.models.backbones.frozen import CHECKPOINT, FrozenBackbone, Reader
from sketchshape.models.backbones.interface import GRID_ROWS
from sketchshape.models.backbones.registry import register_backbone
from sketchshape.models.backbones.siglip.text import TextTower

if TYPE_CHECKING:
    from sketchshape.models.backbones.siglip.student import Corrections, Student
    from sketchshape.models.backbones.siglip.towers import Siglip


@register_backbone
class SiglipConfig(FrozenBackbone):
    reads_words: ClassVar[bool] = True

    kind: Literal["siglip"] = "siglip"
    repository: str = "google/siglip-base-patch16-224"
    revision: str = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
    sha256: str = Field(
        default="2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8", pattern="^[0-9a-f]{64}$"
    )
    licence: str = "Apache-2.0"
    size: int = Field(default=128, gt=0, le=1024, multiple_of=64)
    shaded_size: int = Field(default=192, gt=0, le=1024, multiple_of=64)
    grid_layer: int = Field(default=8, ge=1, le=12)  # the eighth block best tells one shape's outline from another's

    @property
    def descriptor_shape(self) -> tuple[int, int]:
        return GRID_ROWS, 768

    def side(self, style: Style) -> int:
        return self.shaded_size if style == "shaded" else self.size

    def load(self, size: int, runtime: Runtime) -> "Siglip":
        from sketchshape.models.backbones.siglip.towers import load_siglip

        return load_siglip(self.find_file(CHECKPOINT, runtime), size, self.grid_layer)

    def take_colours(self, network: "Siglip", runtime: Runtime) -> None:
        from sketchshape.models.backbones.siglip.towers import colour_patches

        network.patches = colour_patches(self.find_file(CHECKPOINT, runtime))

    def corrections(self, size: int, rank: int) -> "Corrections":
        from sketchshape.models.backbones.siglip.student import Corrections

        return Corrections(size, rank)

    def student(self, corrections: "Corrections", size: int, runtime: Runtime) -> "Student":
        from sketchshape.models.backbones.siglip.student import Student

        return Student(self.load(size, runtime), corrections, self.size)

    def quantise(self, network: "Siglip | Student", size: int) -> None:
        from sketchshape.models.backbones.siglip import int8

        int8.quantise(network, int8.calibration_pictures(size))

    def text_tower(self, runtime: Runtime) -> Reader:
        return TextTower(self, runtime)
