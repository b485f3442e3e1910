"""The paper's way to rank (section IV-C): each shape of the gallery is rendered anew for each sketch."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from sketchshape.api.options import Runtime
from sketchshape.api.shapes import Mesh
from sketchshape.models.heads.latent import LINES
from sketchshape.models.heads.perceptron import PerceptronHeads
from sketchshape.models.network import Network
from sketchshape.models.runtime.runners import torch_describer
from sketchshape.rendering.choice import picture_renderer
from sketchshape_training.data.corpus import Shapes
from sketchshape_training.objective import has_bfloat16

AT_ONCE = 256  # views of one shape, and pairs for the viewer


@torch.inference_mode()
def similarities(
    network: Network, sketches: NDArray[np.uint8], shapes: Shapes, runtime: Runtime, rounding: float
) -> NDArray[np.floating]:
    """(sketches, shapes), as refined mode scores them. Sketches are as the backbone takes them.

    Predicted cameras are rounded to multiples of `rounding` degrees unless that is 0, so that sketches share views.
    """
    config, heads, device = network.config, network.eval().to(runtime.device).heads, runtime.device
    assert network.backbone and isinstance(heads, PerceptronHeads)
    half = runtime.precision != "fp32" and (device != "cpu" or has_bfloat16())
    describe = torch_describer(network.backbone, device, half)
    renderer, side = picture_renderer(config.rendering, runtime.renderer, device), config.side("lines")
    wanted, _, descriptors = heads.sketch(torch.as_tensor(describe(sketches), device=device))

    def semantics(mesh: Mesh, cameras: Tensor) -> Tensor:
        distinct, places = cameras.flatten(0, 1).unique(dim=0, return_inverse=True)
        parts = (renderer.pictures(mesh, part.cpu().numpy(), "lines", side) for part in distinct.split(AT_ONCE))
        described = torch.as_tensor(np.concatenate(list(map(describe, parts))), device=device)
        return normalize(heads.latent(described, LINES).semantic[places].unflatten(0, cameras.shape[:2]).mean(dim=1))

    columns = []
    for mesh, points in zip(shapes.meshes, shapes.points, strict=True):
        cameras = torch.as_tensor(config.angles("lines")[None], device=device)
        if network.viewer:
            surface = network.viewer.surface(torch.as_tensor(points[None], device=device))
            parts = descriptors.split(AT_ONCE)
            cameras = torch.cat([network.viewer(part, surface.expand(len(part), -1), part[:, :0]) for part in parts])
            cameras = (cameras / rounding).round() * rounding if rounding else cameras
        columns.append((wanted * semantics(mesh, cameras)).sum(dim=1))
    return torch.stack(columns, dim=1).cpu().numpy()
