"""Training the perceptron that judges from geometry which way is up, for `make models`."""

import argparse
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import trimesh
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.loading import load_mesh
from sketchshape.geometry.mesh import MAX_PASSING_FACES, normalise, simplify
from sketchshape.models.folder import WEIGHTS
from sketchshape.rendering.angles import Floats
from sketchshape.sync.sources import find_meshes
from sketchshape.upright.choosing import AXES, geometry_odds
from sketchshape.upright.cues import geometric_cues
from sketchshape_training.objective import Objective, Step
from sketchshape_training.recipes import Schedule
from sketchshape_training.trainer import Trainer

HIDDEN, BATCH = 128, 256
SCHEDULE = Schedule(cached_steps=1500, learning_rate=5e-3, weight_decay=0.3, annealed=True)
NOISE = 0.3  # on the cues, in their spreads, so that unfamiliar shapes get cautious odds
AIRCRAFT = 150


def aircraft(random: np.random.Generator) -> Mesh:
    """A made-up aeroplane. Nearly all other training shapes stand on a floor, and would teach that all things do."""
    ball, uniform = trimesh.creation.icosphere(2), random.uniform
    parts: list[Mesh] = []

    def part(centre: ArrayLike, radii: ArrayLike, sweep: float = 0, rise: float = 0) -> None:
        points = ball.vertices * radii
        points += np.abs(points[:, :1]) * [0, rise, -sweep]
        parts.append(Mesh(points + centre, ball.faces + len(parts) * len(points)))

    body, span = uniform(0.06, 0.16), uniform(0.55, 1.4)
    part([0, 0, 0], [body * uniform(0.8, 1.4), body, 1])
    wing = uniform(-0.2, 0.4), [span, uniform(0.01, 0.03), uniform(0.12, 0.45)], uniform(0, 0.8), uniform(-0.03, 0.1)
    for height in [-body, uniform(1, 2.5) * body] if random.random() < 0.2 else [uniform(-0.7, 0.7) * body]:
        part([0, height, wing[0]], *wing[1:])
    part([0, uniform(0, 0.1), -0.85], [span * uniform(0.25, 0.5), 0.015, uniform(0.08, 0.2)], wing[2])
    fin, twin = uniform(0.1, 0.22), uniform(0.1, 0.2) * (random.random() < 0.3)
    for side in {-twin, twin}:
        part([side, fin, -0.8], [0.015, fin, uniform(0.1, 0.2)])
    if random.random() < 0.6:  # engines or wheels
        out, down, length = uniform(0.15, 0.4), uniform(1, 2) * body, uniform(0.05, 0.2)
        for side in (-out, out):
            part([side, -down, wing[0]], [0.04, 0.05, length])
    return normalise(Mesh(np.concatenate([p.vertices for p in parts]), np.concatenate([p.faces for p in parts])))


class UprightObjective(Objective[Schedule, Floats]):
    """Its data are the cues (shapes, 6, C) of shapes that are Y-up."""

    def forward(self, step: int, worker: int) -> Step:
        batch = self.tensor(self.data[self.random(step, worker).integers(len(self.data), size=BATCH)])
        odds = geometry_odds(batch + NOISE * self.network["spread"] * torch.randn_like(batch), self.network)
        return Step(functional.cross_entropy(odds, torch.full([BATCH], AXES.index("y"), device=self.device)), {})


def fit(cues: Floats, recipe: Schedule, trainer: Trainer) -> dict[str, Tensor]:
    torch.manual_seed(recipe.seed)
    first = torch.randn(cues.shape[2], HIDDEN) / cues.shape[2] ** 0.5
    weights = nn.ParameterDict({"hidden": first, "bias": torch.zeros(HIDDEN), "output": torch.zeros(HIDDEN)})
    for name, values in {"mean": cues.mean(axis=(0, 1)), "spread": cues.std(axis=(0, 1))}.items():
        weights[name] = nn.Parameter(torch.tensor(values), requires_grad=False)
    trainer.fit(UprightObjective, weights, recipe, cues)
    return weights.state_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for the weights; a run that it holds is continued")
    parser.add_argument("folders", type=Path, nargs="+", help="of meshes that are Y-up")
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    meshes = [load_mesh(read_mesh_file(path)).mesh for path in find_meshes(arguments.folders)]
    meshes += [aircraft(random) for _ in range(AIRCRAFT)]
    cues = np.array([geometric_cues(simplify(mesh, MAX_PASSING_FACES)) for mesh in meshes], np.float32)
    safetensors.torch.save_file(fit(cues, SCHEDULE, Trainer(arguments.out)), arguments.out / WEIGHTS)


if __name__ == "__main__":
    main()
