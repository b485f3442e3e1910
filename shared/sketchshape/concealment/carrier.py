"""A carrier, the changes that may be made to it, and what reading it as a photo makes of them, differentiably."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from sketchshape.api.errors import InputError
from sketchshape.sketches.normal import CANVAS
from sketchshape.sketches.photos import framing

LONGEST, SHORTEST = 512, 64  # pixels
LUMA = (0.299, 0.587, 0.114)


def resize(picture: Tensor, height: int, width: int) -> Tensor:
    """As Pillow's bicubic filter does."""
    return functional.interpolate(picture[None, None], (height, width), mode="bicubic", antialias=True)[0, 0]


class Carrier:
    def __init__(self, image: Image.Image, device: str) -> None:
        """`image` is in mode RGB. A large one is scaled down, as the backbone would not see its detail anyway."""
        image = image.copy()
        image.thumbnail((LONGEST, LONGEST), Image.Resampling.LANCZOS)
        self.box, self.place, self.ground = framing(image.convert("L"))
        left, top, right, bottom = self.box
        if min(right - left, bottom - top) < SHORTEST:
            raise InputError(f"the carrier's subject is under {SHORTEST} pixels across; choose a larger one")
        self.colours = torch.tensor(np.asarray(image), device=device) / 255

    def no_change(self) -> Tensor:
        """A change is in brightness alone, and only as fine as a photo's normal form."""
        left, top, right, bottom = self.place
        return self.colours.new_zeros(bottom - top, right - left)

    def changed(self, change: Tensor) -> Tensor:
        """Colours (height, width, 3). The outermost pixels of the framed part stay, so that the framing does."""
        (left, top, right, bottom), (height, width) = self.box, self.colours.shape[:2]
        inner = resize(change, bottom - top, right - left)[1:-1, 1:-1]
        whole = functional.pad(inner, [left + 1, width - right + 1, top + 1, height - bottom + 1])
        return (self.colours + whole[..., None]).clamp(0, 1)

    def as_backbone_input(self, grey: Tensor, size: int) -> Tensor:
        """What the backbone is given, (size, size)."""
        (left, top, right, bottom), ground = self.place, self.ground / 255
        framed = resize(grey[self.box[1] : self.box[3], self.box[0] : self.box[2]], bottom - top, right - left)
        canvas = functional.pad(framed.clamp(0, 1), [left, CANVAS - right, top, CANVAS - bottom], value=ground)
        boxes = np.asarray(
            Image.fromarray(np.eye(CANVAS, dtype=np.float32)).resize((CANVAS, size), Image.Resampling.BOX)
        )
        shrinking = torch.tensor(boxes, device=grey.device)
        return shrinking @ canvas @ shrinking.T


def luminance(colours: Tensor) -> Tensor:
    return colours @ colours.new_tensor(LUMA)


def as_image(colours: Tensor) -> Image.Image:
    return Image.fromarray((colours * 255).round().to(torch.uint8).cpu().numpy())
