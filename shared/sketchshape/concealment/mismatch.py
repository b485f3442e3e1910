"""The targeted mismatch: a picture that looks like a carrier, and has a sketch's vectors when it is read as a photo."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, product
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from sketchshape.api.errors import InputError
from sketchshape.api.options import KIND, Runtime
from sketchshape.api.results import Progress
from sketchshape.concealment import losses
from sketchshape.concealment.carrier import Carrier, as_image, luminance, resize
from sketchshape.concealment.disguise import Disguise
from sketchshape.models.backbones.frozen import FrozenBackbone
from sketchshape.models.folder import Model
from sketchshape.models.loading import networks_by_channel
from sketchshape.models.network import load_network
from sketchshape.sketches.edges import blur
from sketchshape.sketches.normal import Picture, shrink
from sketchshape.sketches.photos import Photo, open_photo, read_photo
from sketchshape.stages.embedder import LocalEmbedder
from sketchshape.stages.local import LocalSketchEncoder

PACE = 0.01  # the first step's size, where white is 1
NOISE = 1.5 / 255  # keeps the result from leaning on what rounding and the int8 backbone lose
VIEW_WEIGHT = 0.3
ACTIVATION_WEIGHT = {"tensor": 0.2, "histogram": 0.5}
DISTORTION_WEIGHT = 1  # λ
SSIM_WEIGHT, SSIM_SLACK = 30, 0.03


@dataclass(frozen=True)
class Concealed:
    image: Image.Image
    ssim: float  # to the carrier, at the image's size
    cosine: float  # of its semantic vector to the sketch's, as a search on this machine computes them


@contextmanager
def _bfloat16_products() -> Iterator[None]:
    """On a CPU that has those instructions. Others ignore it."""
    products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, products.fp32_precision = products.fp32_precision, "bf16"
    try:
        yield
    finally:
        products.fp32_precision = before


def conceal(
    sketch: Picture,
    carrier: Photo,
    model: Model,
    disguise: Disguise,
    runtime: Runtime,
    progress: Progress | None = None,
) -> Concealed:
    """`sketch` is in normal form, and `model` is that of the library which will be searched."""
    config = model.config.backbone
    if not isinstance(config, FrozenBackbone):
        raise InputError(f"conceal needs a model whose backbone is frozen, as siglip is; {model.config.name}'s is not")
    networks = networks_by_channel(model, runtime)
    device, size = networks[KIND].device, config.side("shaded")
    base = Carrier(open_photo(carrier, "the carrier"), device)
    wanted = LocalSketchEncoder(networks).encode(sketch[None])
    semantic, view = (torch.tensor(vector, device=device) for vector in (wanted.semantic, wanted.view_specific[0]))
    backbone: Any = config.load(size, runtime).to(device)
    heads = load_network(model).requires_grad_(False).to(device).last_heads()
    drawn = torch.tensor(shrink(sketch, size)[None], device=device) / 255
    _, [activations] = backbone.describe(drawn)

    def mismatch(seen: Tensor) -> Tensor:
        descriptors, tokens = backbone.describe(seen[None])
        found = heads.shape(descriptors[None], seen.new_ones(1))
        loss = losses.descriptor(found[0], semantic)
        if not model.config.look:  # beside a look backbone, a photo is ranked by its kind
            loss = loss + VIEW_WEIGHT * losses.descriptor(found[1], view)
        if disguise.loss == "descriptor":
            return loss
        compare = losses.tensor if disguise.loss == "tensor" else losses.histogram
        return loss + ACTIVATION_WEIGHT[disguise.loss] * compare(tokens[0], activations)

    original, change = luminance(base.colours), base.no_change().requires_grad_()
    optimiser, random = torch.optim.Adam([change]), torch.Generator(device).manual_seed(0)
    journeys = cycle(product([None, *disguise.resolutions], sorted({0, disguise.blur})))
    for step, journey in zip(range(disguise.steps), journeys, strict=False):
        optimiser.param_groups[0]["lr"] = PACE * (1 + math.cos(math.pi * step / disguise.steps)) / 2
        optimiser.zero_grad()
        grey = luminance(base.changed(change))
        seen = base.as_backbone_input(_after(grey, *journey), size)
        shortfall = (disguise.ssim + SSIM_SLACK - losses.ssim(grey, original)).relu()
        distortion = DISTORTION_WEIGHT * (grey - original).square().mean() + SSIM_WEIGHT * shortfall.square()
        noise = NOISE * torch.randn(seen.shape, generator=random, device=device)
        with _bfloat16_products():
            loss = mismatch(seen + noise) + distortion
            loss.backward()
        optimiser.step()
        if progress:
            progress(step + 1, disguise.steps)

    image, likeness = _saved(base, change.detach(), disguise.ssim)
    photo = LocalEmbedder(networks).embed_photos(KIND, read_photo(image).picture[None])
    return Concealed(image, likeness, float(photo.semantic[0] @ wanted.semantic[0]))


def _after(grey: Tensor, resolution: int | None, sigma: float) -> Tensor:
    """Less the detail that scaling and blurring on the way would lose."""
    height, width = grey.shape
    if sigma:
        grey = blur(grey[None], sigma)[0]
    if resolution:
        scale = resolution / max(height, width)
        grey = resize(resize(grey, math.ceil(scale * height), math.ceil(scale * width)), height, width)
    return grey


def _saved(carrier: Carrier, change: Tensor, least: float) -> tuple[Image.Image, float]:
    """In eight bits, with the change weakened until its SSIM is enough, and that SSIM."""

    def grey(image: Image.Image) -> Tensor:
        return torch.tensor(np.asarray(image.convert("L"))) / 255

    original = grey(as_image(carrier.colours))
    for strength in np.linspace(1, 0, 51).tolist():
        image = as_image(carrier.changed(strength * change))
        if (likeness := float(losses.ssim(grey(image), original))) >= least:
            break
    return image, likeness
