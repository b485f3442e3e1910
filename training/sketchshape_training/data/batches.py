"""Batches that are made up as training goes. Each depends only on the seed, its number and the worker."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from sketchshape_training.recipes import Recipe

APART = 29  # batches between two uses of one

Batch = tuple[Tensor, ...]


class Batches(Dataset[Batch]):
    """Making a batch takes longer than a GPU's step. So other processes may make them, and each may be used again."""

    def __init__(self, make: Callable[[Generator], tuple[np.ndarray, ...]], recipe: Recipe, device: str) -> None:
        self.make, self.recipe, self.device, self.worker = make, recipe, device, 0
        self._recent: dict[int, Batch] = {}
        self._coming: Iterator[Batch] | None = None

    def __getitem__(self, number: int) -> Batch:
        return tuple(map(torch.tensor, self.make(np.random.default_rng([self.recipe.seed, number, self.worker]))))

    def at(self, step: int, worker: int) -> Batch:
        """With loaders, the steps must come in order."""
        self.worker, (newest, use) = worker, divmod(step, self.recipe.uses)
        number = newest - APART * use if newest >= APART * use else newest
        if number not in self._recent:
            batch = self._loaded(number) if self.recipe.loaders and not use else self[number]
            self._recent[number] = tuple(part.to(self.device, non_blocking=True) for part in batch)
        self._recent.pop(newest - APART * (self.recipe.uses - 1) - 1, None)
        return self._recent[number]

    def _loaded(self, number: int) -> Batch:
        if self._coming is None:
            self._coming = iter(DataLoader(self, None, sampler=count(number), num_workers=self.recipe.loaders))
        return next(self._coming)
