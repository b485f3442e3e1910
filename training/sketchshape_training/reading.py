"""One step of training the page reader."""

import torch
from torch.nn import functional

from sketchshape.api.options import Runtime
from sketchshape.models.network import Network
from sketchshape.sketches.pages import LINES
from sketchshape_training.data.batches import Batches
from sketchshape_training.data.corpus import NONE, Corpus
from sketchshape_training.data.pages.lessons import Lessons
from sketchshape_training.objective import Objective, Step
from sketchshape_training.recipes import Recipe

MAP_WEIGHTS = (4, 1, 1)  # of lines, bodies and cuts
GLANCE_WEIGHT = 0.2


class ReaderObjective(Objective[Recipe, Corpus]):
    """Cross entropy and overlap on the segmenter's maps, and cross entropy on the glance. Only the reader changes."""

    def __init__(self, network: Network, recipe: Recipe, corpus: Corpus, runtime: Runtime) -> None:
        super().__init__(network, recipe, corpus, runtime)
        assert recipe.pages and recipe.model.reader and network.reader
        doodles = corpus.sketches.inputs[corpus.sketches.label != NONE].astype("uint8")
        lessons = Lessons(corpus.shapes.meshes, doodles, recipe.model.reader.size, recipe.pages)
        self.batches = Batches(lessons.sample, recipe, self.device)
        network.requires_grad_(False)
        network.reader.requires_grad_(True).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, step: int, worker: int) -> Step:
        assert self.network.reader
        inks, maps, forms, needs_reading = self.batches.at(step, worker)
        if use := step % self.recipe.uses:  # a batch that is used again is mirrored or turned, and takes other colours
            inks, maps, forms = (each.flip(2).rot90(use - 1, (1, 2)) for each in (inks.roll(use, 3), maps, forms))
        with self.quickly():
            odds, is_page = self.network.reader.segmenter(inks).float(), self.network.reader.glance(forms / 255).float()
        wanted = maps.permute(0, 3, 1, 2) / 255
        entropy = functional.binary_cross_entropy_with_logits(odds, wanted, reduction="none").mean(dim=(0, 2, 3))
        found = odds.sigmoid()
        # For each picture, so that a view with few lines counts as much as any.
        missed = ((found - wanted).square().sum(dim=(2, 3)) / ((found + wanted).sum(dim=(2, 3)) + 200)).mean(dim=0)
        each_map = (entropy + missed) * odds.new_tensor(MAP_WEIGHTS)
        glance = functional.binary_cross_entropy_with_logits(is_page, needs_reading.float())
        terms = dict(zip(("lines", "bodies", "cuts"), each_map, strict=True)) | {"glance": glance}
        shown = torch.stack([1 - inks.amax(dim=3) / 255, 1 - found[:, LINES].detach()], dim=1)
        return Step(each_map.sum() + GLANCE_WEIGHT * glance, terms, shown)
