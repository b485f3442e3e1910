"""Teaching a student what the frozen backbone makes of sketches. It needs no labels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cosine_similarity

from sketchshape.api.options import Runtime
from sketchshape.models.backbones.frozen import FrozenBackbone
from sketchshape.models.config import StudentConfig
from sketchshape.models.heads.latent import SKETCH
from sketchshape.models.network import Network
from sketchshape.sketches.normal import Picture
from sketchshape_training.data.descriptors import CachedBackbone
from sketchshape_training.data.folders import Labelled, read_drawings
from sketchshape_training.objective import Objective, Step
from sketchshape_training.recipes import Schedule
from sketchshape_training.trainer import Trainer

BATCH = 12
FIRST_RATE, FURTHER_RATE = 1e-3, 4e-4
LAYOUT_WEIGHT = 0.5


def some_of_each(sketches: Sequence[Labelled], count: int, seed: int) -> list[Picture]:
    """As many training drawings of each file."""
    random, pictures = np.random.default_rng(seed), list[Picture]()
    for number in random.permutation(len(sketches))[:count]:
        drawings = list(read_drawings(sketches[number].path, "train"))
        pictures += [drawings[n] for n in random.permutation(len(drawings))[: math.ceil(count / len(sketches))]]
    return pictures[:count]


class StudentObjective(Objective[Schedule, Any]):
    """Its data are the model that the student is for, pictures, and the teacher's embedding and mean cell of each."""

    def __init__(self, network: nn.Module, recipe: Schedule, data: Any, runtime: Runtime) -> None:
        super().__init__(network, recipe, data, runtime)
        config, heads = data[0].config, data[0].heads.requires_grad_(False)
        student = config.backbone.student(network, config.student.size, runtime)
        self.frozen = [student.to(self.device), heads.to(self.device)]  # in a list, which no checkpoint holds

    def forward(self, step: int, worker: int) -> Step:
        (student, heads), (_, pictures, teachers) = self.frozen, self.data
        rounds, place = divmod(step, math.ceil(len(pictures) / BATCH))
        batch = self.random(rounds, worker).permutation(len(pictures))[place * BATCH :][:BATCH]
        made, wanted = student(self.tensor(pictures[batch])), self.tensor(teachers[batch])
        # Centred as the heads centre them, since most of either vector only says that it is a sketch.
        usual = heads.grid.means[SKETCH].mean(dim=0)
        embedding = 1 - cosine_similarity(heads.centred(made, SKETCH), heads.centred(wanted, SKETCH)).mean()
        layout = 1 - cosine_similarity(made[:, 1] - usual, wanted[:, 1] - usual).mean()
        return Step(embedding + LAYOUT_WEIGHT * layout, {"embedding": embedding, "layout": layout})


def distilled(network: Network, pictures: Sequence[Picture], trainer: Trainer, every: int) -> Network:
    """With a student whose every worker has seen each picture. It starts from the network's own, if there is one."""
    earlier, backbone = network.config.student, network.config.backbone
    seen = len(pictures) + (earlier.drawings if earlier else 0)
    torch.manual_seed(0)
    taught = network.altered(student=(earlier or StudentConfig()).model_copy(update={"drawings": seen}))
    assert isinstance(backbone, FrozenBackbone) and taught.student
    teacher = CachedBackbone(backbone, backbone.size, trainer.runtime)
    inputs = np.stack(list(map(network.config.as_input, pictures)))
    batches = np.array_split(inputs, math.ceil(len(inputs) / BATCH))
    wanted = np.concatenate([np.stack([rows[:, 0], rows[:, 1:].mean(axis=1)], 1) for rows in map(teacher, batches)])
    rate = FURTHER_RATE if earlier else FIRST_RATE
    recipe = Schedule(rendered_steps=len(batches), learning_rate=rate, annealed=True, checkpoint_every=every)
    trainer.fit(StudentObjective, taught.student, recipe, (taught, inputs, wanted), "student")
    return taught
