"""A network before its first step: fitted whitening and a vocabulary, or another model's weights."""

from collections.abc import Container, Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import normalize

from sketchshape.api.errors import InputError
from sketchshape.api.options import Runtime
from sketchshape.models.backbones.frozen import FrozenBackbone
from sketchshape.models.backbones.interface import IncludedBackbone
from sketchshape.models.folder import find_model
from sketchshape.models.heads.aligned import AlignedHeads
from sketchshape.models.heads.latent import LINES, SHADED, SKETCH
from sketchshape.models.heads.perceptron import PerceptronHeads
from sketchshape.models.heads.whitening import WhiteningHeads, pool_views
from sketchshape.models.network import Network, load_network
from sketchshape.models.viewer import ViewGenerator
from sketchshape_training.data.corpus import NONE, Corpus
from sketchshape_training.data.vocabulary import as_word, embed_words
from sketchshape_training.recipes import Recipe

SAMPLES = 8000  # sketches and line views that whitening is fitted on, at most
GRID_POWER = 0.25


def with_vocabulary(
    recipe: Recipe, labels: Sequence[str], more: Sequence[str], start: str | None, banned: Container[str] = ()
) -> Recipe:
    """The labels as words, those of the starting model, and then more until there are enough."""
    if not recipe.model.has_vocabulary:
        return recipe
    words = [as_word(label) for label in labels]
    if start and not Path(start).is_file():
        words += getattr(find_model(start).config.heads, "words", ())
    size = max(len(set(words)), recipe.vocabulary)
    words = [word for word in dict.fromkeys([*words, *more]) if word not in banned][:size]
    if len(words) < 2:
        raise InputError("these heads need object names: give labelled sketches, --words or --init default")
    heads = recipe.model.heads.model_copy(update={"words": tuple(words)})
    model = recipe.model.model_validate(dict(recipe.model) | {"heads": heads})
    return recipe.model_copy(update={"model": model})


def initial_network(recipe: Recipe, corpus: Corpus, runtime: Runtime, start: str | None) -> Network:
    """`start` is a model, or a safetensors file, whose tensors are taken wherever name and size fit."""
    torch.manual_seed(recipe.seed)
    network = Network(recipe.model)
    heads, backbone = network.heads, recipe.model.backbone
    if recipe.model.takes_photos and len(np.unique(corpus.sketches.shape[corpus.sketches.imitations])) < 2:
        raise InputError(f"{backbone.kind} learns from its own drawings of meshes; give two or more with --unlabelled")
    if isinstance(heads, WhiteningHeads | AlignedHeads) and isinstance(backbone, FrozenBackbone):
        _fit_whitening(heads, corpus, recipe)
    if isinstance(backbone, IncludedBackbone) and not start:
        backbone.initialise(network.backbone)
    if isinstance(heads, PerceptronHeads) and recipe.first_log_variance:
        with torch.no_grad():
            heads.encoder[-1].get_parameter("bias").chunk(3)[2].fill_(recipe.first_log_variance)
    if network.viewer and recipe.viewing.from_fixed and isinstance(network.viewer.generator, ViewGenerator):
        for weights in network.viewer.generator.regress[-1].parameters():
            torch.nn.init.zeros_(weights)
    drawn = {as_word(corpus.labels[label]) for label in np.unique(corpus.sketches.label) if label != NONE}
    if start:
        drawn |= _take_weights(network, start)
    if isinstance(heads, AlignedHeads) and isinstance(backbone, FrozenBackbone):
        vectors = torch.tensor(embed_words(heads.config.words, backbone, runtime))
        heads.words.copy_(normalize(vectors - vectors.mean(dim=0)))
        heads.drawn.copy_(torch.tensor([word in drawn for word in heads.config.words]))
    return network


def _take_weights(network: Network, start: str) -> set[str]:
    """Returns the words that those weights have seen sketches of."""
    drawn = set()
    if Path(start).is_file():
        try:
            offered = safetensors.torch.load_file(start)
        except safetensors.SafetensorError as error:
            raise InputError(f"{start} is not a safetensors file ({error})") from None
    else:
        other = load_network(find_model(start))
        sees_edges = network.config.takes_photos
        offered = (other.look if other.look and sees_edges else other).state_dict()
        offered |= other.reader.state_dict(prefix="reader.") if other.reader else {}
        if isinstance(other.heads, AlignedHeads):
            drawn = {word for word, seen in zip(other.heads.config.words, other.heads.drawn, strict=True) if seen}
    if not network.take_fitting(offered):
        first = next(iter(network.state_dict()))
        raise InputError(f"no tensor of {start} fits this model, whose first is called {first}")
    return drawn


def _fit_whitening(heads: WhiteningHeads | AlignedHeads, corpus: Corpus, recipe: Recipe) -> None:
    random, lines = np.random.default_rng(recipe.seed), len(recipe.model.angles("lines"))

    def sample(descriptors: np.ndarray, among: np.ndarray, count: int) -> Tensor:
        return torch.tensor(descriptors[np.sort(random.permutation(among)[:count])]).float()

    def embeddings(descriptors: Tensor) -> Tensor:
        return normalize(descriptors[..., 0, :], dim=-1)

    # Real sketches say where sketches lie. Imitations stand in only when there are none.
    is_real = np.isnan(corpus.sketches.camera[:, 0])
    sketches = sample(corpus.sketches.inputs, np.flatnonzero(is_real | ~is_real.any()), SAMPLES)
    views = embeddings(torch.tensor(corpus.shapes.descriptors[:, :, :1]).float())
    is_shaded = (torch.arange(views.shape[1]) >= lines).float()
    of_modality = {SKETCH: embeddings(sketches), LINES: views[:, :lines], SHADED: views[:, lines:]}
    for modality, vectors in of_modality.items():
        if vectors.numel():
            heads.embedding.means[modality] = vectors.flatten(0, -2).mean(dim=0)
    shapes = pool_views(heads.embedding.centre(views, LINES + is_shaded.long()), is_shaded, heads.config.shaded_weight)
    both = [normalize(x) / len(x) ** 0.5 for x in (heads.embedding.centre(embeddings(sketches), SKETCH), shapes)]
    heads.embedding.fit_axes(torch.cat(both), recipe.whitening_power)

    # A sketch of one very shape is a drawing of its lines, so the grid has one mean for every modality.
    shapes = sample(corpus.shapes.descriptors[:, :lines], np.arange(len(views)), SAMPLES // lines)
    cells = shapes.flatten(0, 1)[:, 1:]
    heads.grid.means[:] = cells.mean(dim=0)
    heads.grid.fit_axes(heads.grid.centre(cells, LINES).flatten(0, 1), GRID_POWER)
