"""Teaching a student what the frozen backbone makes of sketches. It needs no labels."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import cosine_similarity

from sketchshape.api.options import Runtime
from sketchshape.api.results import Progress
from sketchshape.models.backbones.frozen import FrozenBackbone, load_frozen_backbone
from sketchshape.models.config import StudentConfig
from sketchshape.models.heads.aligned import AlignedHeads
from sketchshape.models.heads.latent import SKETCH
from sketchshape.models.network import Network
from sketchshape.models.runtime.devices import resolve_device
from sketchshape.sketches.normal import Picture
from sketchshape_training.data.folders import Labelled, read_drawings

BATCH = 12
FIRST_RATE, FURTHER_RATE, WARM_UP = 1e-3, 4e-4, 0.05
LAYOUT_WEIGHT = 0.5


def some_of_each(sketches: Sequence[Labelled], count: int, seed: int) -> list[Picture]:
    """As many training drawings of each file."""
    random, pictures = np.random.default_rng(seed), list[Picture]()
    for number in random.permutation(len(sketches))[:count]:
        drawings = list(read_drawings(sketches[number].path, "train"))
        pictures += [drawings[n] for n in random.permutation(len(drawings))[: math.ceil(count / len(sketches))]]
    return pictures[:count]


def distilled(network: Network, pictures: Sequence[Picture], runtime: Runtime, progress: Progress) -> Network:
    """With a student that has seen each picture once more. It starts from the network's own, if there is one."""
    earlier, backbone = network.config.student, network.config.backbone
    seen = len(pictures) + (earlier.drawings if earlier else 0)
    config = (earlier or StudentConfig()).model_copy(update={"drawings": seen})
    torch.manual_seed(0)
    taught = Network(network.config.model_copy(update={"student": config}))
    taught.take_fitting(network.state_dict())
    device = resolve_device(runtime.device)
    heads = taught.to(device).heads.eval().requires_grad_(False)
    assert isinstance(backbone, FrozenBackbone) and isinstance(heads, AlignedHeads) and taught.student
    teacher = load_frozen_backbone(backbone, backbone.size, runtime)
    student = backbone.student(taught.student, config.size, runtime).to(device)
    usual = heads.grid.means[SKETCH].mean(dim=0)

    steps, rate = math.ceil(len(pictures) / BATCH), FURTHER_RATE if earlier else FIRST_RATE
    optimiser = torch.optim.AdamW(taught.student.parameters(), rate, weight_decay=0)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, max(steps, 3 * int(1 / WARM_UP)), pct_start=WARM_UP)
    order = np.random.default_rng(0).permutation(len(pictures))
    for step in range(steps):
        progress(step, steps)
        inputs = np.stack([network.config.as_input(pictures[n]) for n in order[step * BATCH :][:BATCH]])
        wanted, made = torch.tensor(teacher(inputs), device=device), student(torch.tensor(inputs, device=device) / 255)
        # Centred as the heads centre them, since most of either vector only says that it is a sketch.
        embedding = cosine_similarity(heads.centred(made, SKETCH), heads.centred(wanted, SKETCH))
        layout = cosine_similarity(made[:, 1] - usual, wanted[:, 1:].mean(dim=1) - usual)
        optimiser.zero_grad()
        (-(embedding + LAYOUT_WEIGHT * layout).mean()).backward()
        torch.nn.utils.clip_grad_norm_(taught.student.parameters(), 1)
        optimiser.step()
        schedule.step()
    return taught.cpu()
