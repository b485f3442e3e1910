"""One training step's losses: the network, with the parts that only training needs around it."""

from contextlib import nullcontext

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from sketchshape.api.options import Runtime
from sketchshape.models.backbones.frozen import FrozenBackbone
from sketchshape.models.heads.aligned import NEVER, AlignedHeads
from sketchshape.models.heads.latent import LINES, SKETCH, Latent
from sketchshape.models.heads.whitening import WhiteningHeads
from sketchshape.models.network import Network
from sketchshape.models.views import ALL_ROUND
from sketchshape.rendering.cameras import Cameras
from sketchshape.rendering.choice import mesh_renderer, picture_renderer
from sketchshape_training import losses
from sketchshape_training.data.corpus import NONE, Corpus
from sketchshape_training.data.vocabulary import as_word
from sketchshape_training.objective import Objective, Step
from sketchshape_training.recipes import Recipe
from sketchshape_training.tasks import Task, TaskSampler
from sketchshape_training.viewing import telling_views

COMMON_SIZE = 32  # of the space in which equation 7 compares
TAUGHT_SHAPES, CHOICE_SHARPNESS, SEARCH_BATCH = 192, 5, 64  # of a viewer that chooses; the first is for each step
CHOICES = np.array(ALL_ROUND, np.float32)
WORD_SHARPNESS = {"adapter": 30, "expert": 20, "shape": 50}


class Decoder(nn.Module):
    """The VAE's: transposed convolutions from latents (N, D) to pictures (N, size, size) between −1 and 1."""

    def __init__(self, latent_size: int, size: int, width: int) -> None:
        super().__init__()
        side = 7 if size % 7 == 0 else 4
        self.layers = nn.Sequential(nn.ConvTranspose2d(latent_size, width, side, bias=False))
        while side < size:
            side, narrower = 2 * side, max(width // 2, 8) if 2 * side < size else 1
            self.layers.extend([nn.BatchNorm2d(width), nn.ReLU(), nn.ConvTranspose2d(width, narrower, 4, 2, 1)])
            width = narrower
        self.layers.append(nn.Tanh())

    def forward(self, latents: Tensor) -> Tensor:
        return self.layers(latents[:, :, None, None])[:, 0]


def _word_weights(heads: AlignedHeads) -> list[Tensor]:
    return [heads.sketch_adapter, heads.shape_adapter, *heads.expert.parameters()]


class HeadsObjective(Objective[Recipe, Corpus]):
    """The paper's losses, and those of the default heads.

    It holds the decoder and the projections of equation 7, which are never shipped. Cached steps use stored descriptors
    of the fixed views, and rendered steps draw the predicted views.
    """

    targets: Tensor  # (shapes, N_v), of a viewer that chooses

    def __init__(self, network: Network, recipe: Recipe, corpus: Corpus, runtime: Runtime) -> None:
        super().__init__(network, recipe, corpus, runtime)
        assert not isinstance(network.heads, WhiteningHeads)
        self.sampler, device = TaskSampler(corpus), self.device
        self.renderer = mesh_renderer(recipe.model.rendering, runtime.renderer, device)
        config, size = recipe.model, recipe.model.heads.view_size
        self.decoder = Decoder(size, recipe.decoded_size, recipe.decoder_width)
        self.to_common = nn.ModuleList(
            nn.Sequential(nn.Linear(size, 4 * COMMON_SIZE), nn.ReLU(), nn.Linear(4 * COMMON_SIZE, COMMON_SIZE))
            for _ in ("sketch", "view")
        )
        # In a list, so that a frozen backbone is in neither checkpoints nor the optimiser.
        self.backbones: list[nn.Module] = [network.backbone] if network.backbone else []
        if isinstance(config.backbone, FrozenBackbone) and recipe.rendered_steps:
            self.backbones.append(config.backbone.load(config.backbone.size, runtime).to(device))
        words = {word: n for n, word in enumerate(getattr(config.heads, "words", ()))}
        self.word_of = np.array([*(words.get(as_word(label), NONE) for label in corpus.labels), NONE])
        if config.viewer and config.viewer.chooses:
            self.painter = picture_renderer(config.rendering, runtime.renderer, device)
            self.register_buffer("targets", torch.arange(config.viewer.cameras).repeat(len(corpus.shapes.meshes), 1))
        self.anchors: list[Tensor] = []
        if isinstance(network.heads, AlignedHeads):
            if network.heads.sketch_adapter.any():  # it has been trained before
                self.anchors = [weights.detach().to(device, copy=True) for weights in _word_weights(network.heads)]
            network.heads.grid.projection.requires_grad_(True)
            # Without labelled shapes, renders stay where SigLIP puts them.
            network.heads.shape_adapter.requires_grad_(bool((self.word_of[corpus.shapes.label] != NONE).any()))

    def forward(self, step: int, worker: int) -> Step:
        recipe, weights, random = self.recipe, self.recipe.losses, self.random(step, worker)
        rendered = step >= recipe.cached_steps
        terms, pictures = self._word_terms(random), None
        if len(self.sampler.groups) > 1:
            classes = recipe.rendered_classes if rendered else recipe.classes
            task = self.sampler.sample(random, classes, recipe.pairs, recipe.support, recipe.alike)
            task_terms, pictures = self._task_terms(task, step, random)
            terms |= task_terms
        loss = torch.stack([getattr(weights, name) * term.float() for name, term in terms.items()]).sum()
        return Step(loss, terms, pictures)

    def _describe(self, pictures: Tensor) -> Tensor:
        with self.quickly() if self.network.backbone else nullcontext():
            return self.backbones[0](pictures).float()

    def _word_terms(self, random: Generator) -> dict[str, Tensor]:
        heads, sketches, shapes = self.network.heads, self.data.sketches, self.data.shapes
        if not isinstance(heads, AlignedHeads):
            return {}

        def batch(labels: np.ndarray, size: int) -> tuple[np.ndarray, Tensor]:
            chosen = random.permutation(np.flatnonzero(self.word_of[labels] != NONE))[:size]
            return chosen, self.tensor(self.word_of[labels[chosen]])

        terms = []
        chosen, words = batch(sketches.label, self.recipe.word_batch)
        if len(chosen):
            # Words without sketches are no negatives, or sketches would learn to avoid them.
            descriptors, novel = self.tensor(sketches.inputs[chosen]), NEVER * (1 - heads.drawn)
            cosines = {
                "adapter": heads.aligned_sketch(descriptors) @ heads.words.T,
                "expert": heads.expert_cosines(descriptors),
            }
            terms += [functional.cross_entropy(WORD_SHARPNESS[k] * c + novel, words) for k, c in cosines.items()]
        chosen, words = batch(shapes.label, self.recipe.word_batch // 2)
        if len(chosen):
            views = self.tensor(shapes.descriptors[chosen, :, :1])
            is_shaded = torch.arange(views.shape[1], device=self.device) >= shapes.targets.shape[1]
            aligned = heads.aligned_shape(views, is_shaded.float())
            terms.append(functional.cross_entropy(WORD_SHARPNESS["shape"] * aligned @ heads.words.T, words))
        found = {"word": torch.stack(terms).sum()} if terms else {}
        if self.anchors:  # a few classes would otherwise wipe out what the heads know of all others
            moves = [now - first for now, first in zip(_word_weights(heads), self.anchors, strict=True)]
            return found | {"anchor": torch.stack([move.square().sum() for move in moves]).sum()}
        return found | {"adapter": heads.sketch_adapter.square().sum()}

    def _task_terms(self, task: Task, step: int, random: Generator) -> tuple[dict[str, Tensor], Tensor | None]:
        heads, viewer = self.network.heads, self.network.viewer
        assert not isinstance(heads, WhiteningHeads)
        sketches, shapes, pairs = self.data.sketches, self.data.shapes, len(task.sketch)
        used = np.union1d(task.sketch, task.support if viewer else task.sketch)
        descriptors = self.tensor(sketches.inputs[used])
        descriptors = self._describe(descriptors) if self.network.backbone else descriptors
        query, support = np.searchsorted(used, [task.sketch, task.support])
        every = heads.latent(descriptors, SKETCH)
        sketch = Latent(*(part[query] for part in every))
        distinct, own = np.unique(task.shape, return_inverse=True)
        terms = {}

        likeness = torch.zeros(pairs, len(self.recipe.model.angles("lines")), device=self.device)
        if not self.network.backbone:
            fixed = heads.latent(self.tensor(shapes.descriptors[distinct, : likeness.shape[1]]), LINES)
            likeness = functional.cosine_similarity(sketch.mean[:, None], fixed.mean[own], dim=2).detach()
            if (exact := sketches.shape[task.sketch] != NONE).any():
                terms["instance"] = losses.instance(sketch.mean[exact], fixed.mean, self.tensor(own[exact]))

        cameras = self.tensor(self.recipe.model.angles("lines")[:, :2]).expand(pairs, -1, -1)
        if viewer and viewer.config.chooses:
            cameras, terms["choice"] = self._searched(task, step, descriptors[:, 0].detach(), random)
        elif viewer:
            surfaces = viewer.surface(self.tensor(shapes.points[distinct]))[own]
            cameras = viewer(heads.viewer_descriptor(descriptors, every)[support], surfaces, likeness)
            terms["spread"] = losses.camera_crowding(cameras)
            if (known := ~np.isnan(sketches.camera[task.sketch, 0])).any():
                true = self.tensor(sketches.camera[task.sketch[known]])
                terms["camera"] = losses.camera_error(cameras[known], true, viewer.config.anchored)

        drawn, pictures = self.tensor(sketches.targets[task.sketch]), None
        if step >= self.recipe.cached_steps:
            if step < self.recipe.viewing.random_steps:
                cameras = self.tensor(random.choice(CHOICES, cameras.shape[:2]))
            cameras = cameras + self.tensor(random.normal(0, self.recipe.viewing.jitter, cameras.shape))
            views, seen, pictures = self._render(task, cameras, drawn)
            terms["pixel"] = losses.pixel(drawn, seen)
        else:  # the fixed views that match best stand in for predicted ones
            best = likeness.topk(cameras.shape[1], dim=1).indices.cpu().numpy()
            views = Latent(*(part[own[:, None], best] for part in fixed))
            seen = self.tensor(shapes.targets[task.shape[:, None], best])
        return terms | self._vae_terms(sketch, views, drawn, seen, self.tensor(task.group)), pictures

    def _searched(self, task: Task, step: int, sketches: Tensor, random: Generator) -> tuple[Tensor, Tensor]:
        """The cameras that the last search found, and how badly the viewer foretells them, whatever the sketch."""
        viewer, shapes = self.network.viewer, self.data.shapes
        if step in self.recipe.viewing.searches:
            side = self.recipe.model.side("lines")
            views = torch.stack(
                [self._semantics(self.painter.pictures(m, CHOICES, "lines", side)) for m in shapes.meshes]
            )
            drawn = self._semantics(self.data.sketches.inputs)
            self.targets.copy_(telling_views(views, drawn, self.sampler.groups, self.targets.shape[1]))
        some = np.append(task.shape, random.permutation(len(shapes.meshes))[:TAUGHT_SHAPES])
        surfaces = viewer.surface(self.tensor(shapes.points[some]))
        described = viewer.describe(sketches[np.arange(len(some)) % len(sketches)], surfaces)
        odds = CHOICE_SHARPNESS * viewer.generator.odds(described)
        chosen = self.targets[task.shape]
        if step >= self.recipe.viewing.led_steps:  # so that the encoder learns the views that are chosen in error too
            chosen = odds[: len(chosen)].topk(chosen.shape[1], dim=1).indices
        return self.tensor(CHOICES)[chosen], -odds.log_softmax(dim=1).gather(1, self.targets[some]).mean()

    def _semantics(self, pictures: np.ndarray) -> Tensor:
        with torch.no_grad():
            described = torch.cat([self._describe(part) for part in self.tensor(pictures).split(SEARCH_BATCH)])
            semantics = self.network.heads.latent(described, LINES).semantic
        torch.clear_autocast_cache()  # it now holds weights that were cast without their gradients
        return semantics

    def _render(self, task: Task, cameras: Tensor, drawn: Tensor) -> tuple[Latent, Tensor, Tensor]:
        """The views' latents, the views at the decoder's size, and a picture for the log."""
        heads, size = self.network.heads, self.recipe.model.backbone.side("lines")
        assert not isinstance(heads, WhiteningHeads)
        meshes = [self.data.shapes.meshes[shape] for shape in task.shape]
        views = self.renderer(meshes, Cameras(*cameras.unbind(dim=2)), "lines", size).to(self.device)
        descriptors = self._describe(views.flatten(0, 1)).unflatten(0, views.shape[:2])
        picture = torch.cat([functional.interpolate(drawn[:, None], (size, size)), views.detach()], dim=1)
        return heads.latent(descriptors, LINES), functional.adaptive_avg_pool2d(views, drawn.shape[-1]), picture

    def _vae_terms(
        self, sketch: Latent, views: Latent, drawn: Tensor, seen: Tensor, group: Tensor
    ) -> dict[str, Tensor]:
        """`sketch` and `drawn` have a row a pair; `views` and `seen` have N_v a pair."""
        weights = self.recipe.losses
        both = Latent(*(torch.cat([a[:, None], b], dim=1).float() for a, b in zip(sketch, views, strict=True)))
        specific = both.mean + (both.log_variance / 2).exp() * torch.randn_like(both.mean)
        fused = both.semantic + specific
        pictures = torch.cat([drawn[:, None], seen.detach()], dim=1).flatten(0, 1) * 2 - 1
        margins = (both.semantic, weights.semantic_margin), (fused, weights.fused_margin)
        triplets = [losses.triplet(z[:, 0], z[:, 1:].mean(dim=1), group, margin) for z, margin in margins]
        return {
            "reconstruction": losses.reconstruction(self.decoder(fused.flatten(0, 1)), pictures),
            "kl": losses.kl_divergence(both.mean, both.log_variance),
            "triplet": triplets[0] + triplets[1],
            "view": losses.view_mining(self.to_common[0](specific[:, 0]), self.to_common[1](specific[:, 1:])),
        }
