"""From how far gradients through the renderer and a frozen encoder lead a camera to a view that is known to be best."""

import argparse
from pathlib import Path

import numpy as np
import torch

from sketchshape.geometry.files import read_mesh_file
from sketchshape.models.backbones.resnet import ResnetConfig
from sketchshape.rendering.appearance import Appearance
from sketchshape.rendering.cameras import Cameras
from sketchshape.rendering.choice import mesh_renderer
from sketchshape.sync.sources import find_meshes
from sketchshape_training.data.preparation import load_upright
from sketchshape_training.evaluation.viewpoints import angle_between

STARTS, STEPS, FIRST_STRIDE, FOUND = (5, 10, 20, 45, 90), 40, 4, 3  # all but the steps in degrees


def blurred(views, spread):
    """Of (N, side, side), by a Gaussian of that many pixels."""
    places = torch.arange(views.shape[-1])
    weights = (-(((places[:, None] - places) / max(spread, 1e-6)) ** 2) / 2).softmax(dim=1)
    return weights @ views @ weights.T


def descend(meshes, blur, starts=STARTS):
    """Both (meshes, starts): whether the first gradient points at the best view, and the degrees from it in the end."""
    config, render, random = ResnetConfig(size=64), mesh_renderer(Appearance()), np.random.default_rng(0)
    config.initialise(encoder := config.build().requires_grad_(False))

    def describe(angles):
        views = render(meshes, Cameras(*angles.unbind(dim=2)), "lines", config.size)
        return encoder(blurred(views.flatten(0, 1), blur)).view(*angles.shape[:2], -1)

    best = torch.tensor(random.uniform((0, 0), (360, 30), (len(meshes), 1, 2))).float()
    wanted, angles = describe(best), (best + torch.tensor([(start, 0) for start in starts])).requires_grad_()
    optimiser = torch.optim.Adam([angles])
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = FIRST_STRIDE * (1 - step / STEPS)
        optimiser.zero_grad()
        (-torch.cosine_similarity(describe(angles), wanted, dim=2)).sum().backward()
        if not step:
            points_at_it = angles.grad[..., 0].numpy() > 0
        optimiser.step()
    return points_at_it, angle_between(angles.detach().numpy(), best.numpy())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    paths = list(find_meshes([parser.parse_args().meshes]))[::40]
    meshes = [load_upright(read_mesh_file(path), "y") for path in paths]
    for blur in (0, 2):
        for start, right, off in zip(STARTS, *(each.T for each in descend(meshes, blur)), strict=True):
            print(f"blur {blur}, from {start}°: {right.mean():.0%} of {len(meshes)} gradients point at it", end="; ")
            print(f"{np.mean(off < FOUND):.0%} find it, and the median ends {np.median(off):.1f}° off")
