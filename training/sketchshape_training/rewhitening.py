"""Fitting a model's last whitening to a user's own sketches, and meshes or photos."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from sketchshape.api.errors import InputError
from sketchshape.api.queries import Drawing
from sketchshape.api.shapes import PhotoShape
from sketchshape.models.folder import CARD, Model
from sketchshape.models.heads.config import RewhiteningConfig
from sketchshape.models.heads.latent import LINES, SHADED, SKETCH
from sketchshape.models.heads.whitening import Whitening
from sketchshape.models.network import Network, load_network
from sketchshape.search.probes import sketch_probe
from sketchshape_training.evaluation.gallery import Gallery
from sketchshape_training.joining.assembling import as_model

PAIRS = 20_000  # of each kind, at most
SECTION = "\n## Whitening\n"


@dataclass(frozen=True)
class Vectors:
    """Of sketches or of entries. A picture has one view; among meshes, a photo's is repeated."""

    semantic: Tensor  # (N, 1, D)
    views: Tensor  # (N, views, E)
    modality: Tensor  # (N,)
    labels: Sequence[str]


def without_whitening(model: Model) -> Model:
    """A whitening is fitted to what the heads give, so it replaces an earlier one."""
    config, look = model.config, model.config.look
    if not config.whitening and not (look and look.whitening):
        return model
    bare = load_network(model).altered(whitening=None, look=look and look.model_copy(update={"whitening": None}))
    return Model((model.files() | as_model(bare).files()).get, config.name)


def entry_vectors(gallery: Gallery) -> Vectors:
    entries = [gallery.candidate(entry_id) for entry_id in gallery.labels]
    views = np.broadcast_arrays(*(entry.views for entry in entries))
    return Vectors(
        torch.tensor(np.array([entry.semantic for entry in entries]))[:, None].float(),
        torch.tensor(np.array(views)).float(),
        torch.tensor([SHADED if isinstance(entry.shape, PhotoShape) else LINES for entry in entries]),
        list(gallery.labels.values()),
    )


def sketch_vectors(gallery: Gallery, sketches: Iterable[tuple[Drawing, str]]) -> Vectors:
    labelled = [(sketch_probe([drawing], gallery.pipeline), label) for drawing, label in sketches]
    probes, labels = zip(*labelled, strict=True)
    semantic = torch.tensor(np.array([probe.semantic for probe in probes]))
    views = torch.tensor(np.array([probe.views for probe in probes]))
    return Vectors(semantic[:, None], views[:, 0], torch.full([len(probes)], SKETCH), labels)


def rewhiten(base: Model, config: RewhiteningConfig, shrinkage: float, sketches: Vectors, entries: Vectors) -> Network:
    look = base.config.look and base.config.look.model_copy(update={"whitening": config})
    blend = base.config.search.blend.model_copy(update={"query_gains": ()})  # they were fitted to other axes
    search = base.config.search.model_copy(update={"blend": blend})
    network = load_network(base).altered(whitening=config, look=look, search=search)
    of_views = (network.look or network).whitening
    assert network.whitening and of_views
    pairs = _pairs(sketches.labels, entries.labels) if config.method == "learned" else None
    for whitening, drawn, stored in (
        (network.whitening.semantic, sketches.semantic, entries.semantic),
        (of_views.view, sketches.views, entries.views),
    ):
        _fit(whitening, drawn[:, 0], stored, entries.modality, pairs, shrinkage)
    return network


def whitened_card(base: Model, config: RewhiteningConfig, sketches: Vectors, entries: Vectors) -> str:
    card = base.files().get(CARD, f"# {base.config.name}\n".encode()).decode(errors="replace").partition(SECTION)[0]
    return (
        f"{card}{SECTION}\nIts last projection (`{config.method}`, to at most {config.length:,} numbers) was fitted to "
        f"{len(sketches.labels):,} drawings and {len(entries.labels):,} entries, whose terms of use also apply.\n"
    )


def _pairs(sketches: Sequence[str], entries: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Matching and other pairs, each (2, N): a sketch's number and an entry's."""
    numbers = np.unique([*sketches, *entries], return_inverse=True)[1]
    drawn, stored, random = numbers[: len(sketches)], numbers[len(sketches) :], np.random.default_rng(0)
    each = max(1, PAIRS // len(drawn))
    matching = [
        (n, e) for n, label in enumerate(drawn) for e in random.permutation(np.flatnonzero(stored == label))[:each]
    ]
    others = random.integers([[len(drawn)], [len(stored)]], size=(2, PAIRS))
    others = others[:, drawn[others[0]] != stored[others[1]]]
    if not others.size:
        raise InputError("learned whitening also needs pairs that do not match; give entries of two or more labels")
    return np.array(matching).T, others


def _fit(
    whitening: Whitening,
    sketches: Tensor,
    entries: Tensor,
    modality: Tensor,
    pairs: tuple[np.ndarray, np.ndarray] | None,
    shrinkage: float,
) -> None:
    """From sketches (N, width) and entries (M, views, width)."""
    whitening.means[SKETCH] = sketches.mean(dim=0)
    for kind in (LINES, SHADED):
        whitening.means[kind] = (entries[modality == kind] if kind in modality else entries).mean(dim=(0, 1))
    sketches, entries = whitening.centre(sketches, SKETCH), whitening.centre(entries, modality[:, None])
    if pairs is None:
        both = [part / len(part) ** 0.5 for part in (sketches, entries.flatten(0, 1))]
        whitening.fit_axes(torch.cat(both), 0.5, shrinkage)
        return

    def differences(drawn: Tensor, stored: Tensor) -> Tensor:
        """From the view that a search would match."""
        best = (entries[stored] @ sketches[drawn, :, None])[..., 0].argmax(dim=1)
        return sketches[drawn] - entries[stored, best]

    matching, others = (torch.cat([differences(*part) for part in torch.tensor(p).split(1000, dim=1)]) for p in pairs)
    whitening.learn_axes(matching, others, shrinkage)
