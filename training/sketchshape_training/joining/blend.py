"""Fitting how kind and look are blended, and how alike a shape must look to be a good match by that alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from sketchshape.channels.poses import handicaps
from sketchshape.channels.probe import Probe
from sketchshape.models.config import ModelConfig
from sketchshape.models.heads.config import AlignedConfig
from sketchshape.models.search_config import BlendConfig
from sketchshape.rendering.angles import Floats
from sketchshape.search.scoring import blend_cues
from sketchshape_training.joining.examples import Examples

ONE_KIND = 100  # the shapes of a gallery in which all are of one kind
SAME_LOOK = 0.97  # a shape whose views are this like the drawn one's is as right
STEPS, LEARNING_RATE, SHRINKAGE = 400, 0.05, 1e-3
QUERY_SCALE = 2.2  # brings a semantic vector's latent part near unit length
FIRST_SHARPNESS = 20.0
BY_CHANCE = 0.03  # the share of doodles to which a shape of another word may be a good match by look


@dataclass(frozen=True)
class Task:
    """Queries of one sort. But for the first, each array is (queries, candidates)."""

    latents: Floats  # the part of each query's semantic vector that is not words
    kinds: Floats
    looks: Floats
    right: NDArray[np.bool_]


def tasks(examples: Examples, config: ModelConfig) -> list[Task]:
    """Doodles want their word. A drawing wants its own shape, among all, and among those of its kind."""
    assert isinstance(config.heads, AlignedConfig)
    latent = slice(-len(config.heads.words))

    def task(semantic: Floats, views: Floats, right: NDArray[np.bool_]) -> Task:
        return Task(semantic[:, latent], semantic @ examples.semantic.T, _looks(views, examples.views, config), right)

    doodles = task(examples.doodle_semantic, examples.doodle_views, examples.doodle_word[:, None] == examples.word)
    whole = examples.views.reshape(len(examples.views), -1)
    look_the_same = whole @ whole.T / examples.views.shape[1] > SAME_LOOK
    drawings = task(examples.drawn_semantic, examples.drawn_views[:, 0], look_the_same)
    nearest = np.argsort(-examples.semantic @ examples.semantic.T, axis=1, kind="stable")[:, :ONE_KIND]
    near = np.arange(len(nearest))[:, None], nearest
    among_its_kind = Task(drawings.latents, drawings.kinds[near], drawings.looks[near], drawings.right[near])
    return [doodles, drawings, among_its_kind]


def fit_blend(all_tasks: list[Task], first: BlendConfig, doubt: float | None = None) -> BlendConfig:
    """The likeliest first hits are to be right ones. Each task counts alike.

    With `doubt`, that much holds it near `first`, and only how it weighs the query changes. So it changes for drawings
    that are like these, and hardly for others.
    """
    size, gains = all_tasks[0].latents.shape[1], np.array([first.look_gain, first.kind_gain, first.agreement_gain])
    start = torch.tensor([first.bias + gains.sum() / 2, *gains / 4, *np.resize(first.query_gains, size) / QUERY_SCALE])
    change, is_free = torch.zeros(4 + size, requires_grad=True), torch.arange(4 + size) >= (4 if doubt else 0)
    sharpness = torch.full((len(all_tasks),), FIRST_SHARPNESS).log().requires_grad_()
    optimiser, prepared = torch.optim.Adam([change, sharpness], LEARNING_RATE), list(map(_tensors, all_tasks))

    def losses(weights: torch.Tensor) -> Iterator[torch.Tensor]:
        for number, (cues, kinds, looks, right) in enumerate(prepared):
            share = torch.sigmoid(weights[0] + cues @ weights[1:])[:, None]
            chances = (sharpness[number].exp() * (kinds + share * (looks - kinds))).softmax(dim=1)
            # The floor keeps a query that no blend gets right from pulling at the others.
            yield -((chances * right).sum(dim=1) + 0.05).log().mean() / 2

    for _ in range(STEPS):
        optimiser.zero_grad()
        straying = (doubt or SHRINKAGE) * change.square().sum()
        torch.stack([*losses(start.float() + is_free * change), straying]).sum().backward()
        optimiser.step()
    centred, gains, of_query = np.split((start + is_free * change).detach().numpy(), [1, 4])
    values = np.round([*(centred - 2 * gains.sum()), *(4 * gains)], 2).tolist()
    named = dict(zip(("bias", "look_gain", "kind_gain", "agreement_gain"), values, strict=True))
    return first.model_copy(update=named | {"query_gains": tuple(np.round(QUERY_SCALE * of_query, 2).tolist())})


def good_look(doodles: Task) -> float:
    return round(float(np.quantile(np.where(doodles.right, -1, doodles.looks).max(axis=1), 1 - BY_CHANCE)), 2)


def _tensors(task: Task) -> list[torch.Tensor]:
    cues = np.hstack([4 * np.array(list(map(blend_cues, task.kinds, task.looks))) - 2, QUERY_SCALE * task.latents])
    return [torch.tensor(part, dtype=torch.float32) for part in (cues, task.kinds, task.looks, task.right)]


def _looks(sketches: Floats, views: Floats, config: ModelConfig) -> Floats:
    """(sketches, shapes), as a search scores them."""
    poses, best = config.poses, np.full((len(sketches), len(views)), -1, np.float32)
    [behind] = handicaps(Probe("sketch", np.zeros(0), sketches[:1]), config)
    for turn, view, handicap in zip(poses.turn, poses.view, behind, strict=True):
        best = np.maximum(best, sketches[:, turn] @ views[:, view].T - handicap)
    return best
