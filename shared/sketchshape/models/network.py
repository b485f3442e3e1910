"""A model's weights as one torch module, and the parts of it that the stages run."""

from collections.abc import Mapping
from typing import Literal

import safetensors.torch
import torch
from torch import Tensor, nn

from sketchshape.api.errors import InputError
from sketchshape.api.options import LOOK
from sketchshape.models.anchors import PROFILE_SIZE
from sketchshape.models.backbones.frozen import FrozenBackbone
from sketchshape.models.backbones.interface import EdgeBackbone, IncludedBackbone
from sketchshape.models.config import ModelConfig
from sketchshape.models.folder import Model
from sketchshape.models.heads.aligned import AlignedHeads
from sketchshape.models.heads.perceptron import PerceptronHeads
from sketchshape.models.heads.rewhitening import Heads, RewhitenedHeads, Rewhitening
from sketchshape.models.heads.whitening import WhiteningHeads
from sketchshape.models.reader import Reader
from sketchshape.models.runtime.runners import Traceable
from sketchshape.models.viewer import DynamicViewer, LookViewer
from sketchshape.sketches.normal import CANVAS

Part = Literal[
    "backbone",
    "patches",
    "photo",
    "sketch",
    "text",
    "shape",
    "recognise",
    "surface",
    "cameras",
    "student",
    "glance",
    "segment",
]


class Network(nn.Module):
    """All that a model folder holds. A frozen backbone is not part of it."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.backbone = config.backbone.build() if isinstance(config.backbone, IncludedBackbone) else None
        rows, width = config.backbone.descriptor_shape
        self.heads: Heads
        if config.heads.kind == "whitening":
            self.heads = WhiteningHeads(config.heads, rows, width)
        elif config.heads.kind == "aligned":
            self.heads = AlignedHeads(config.heads, rows, width)
        else:
            self.heads = PerceptronHeads(config.heads, width)
        self.look = Network(config.of_channel(LOOK)) if config.look else None
        self.student = None
        if config.student and isinstance(config.backbone, FrozenBackbone):
            self.student = config.backbone.corrections(config.student.size, config.student.rank)
        self.reader = Reader(config.reader) if config.reader else None
        self.whitening = None
        if config.whitening:
            self.whitening = Rewhitening(config.heads.semantic_size, config.heads.view_size, config.whitening.length)
        self.viewer, self.look_viewer = None, None
        if config.look and config.look.viewer:
            self.look_viewer = LookViewer(config.look.viewer, config.look.heads.view_size)
        if config.viewer:
            fixed = torch.tensor(config.angles("lines"))
            self.viewer = DynamicViewer(config.viewer, self.heads.descriptor_size, fixed)

    def altered(self, **sections: object) -> "Network":
        """With those sections of its config replaced, and with these weights wherever name and size still fit."""
        network = Network(ModelConfig.model_validate(dict(self.config) | sections))
        network.take_fitting(self.state_dict())
        return network

    def take_fitting(self, offered: Mapping[str, Tensor]) -> bool:
        """Load the tensors whose name and size fit. False if none does."""
        own = self.state_dict()
        fitting = {name: tensor for name, tensor in offered.items() if name in own and own[name].shape == tensor.shape}
        self.load_state_dict(fitting, strict=False)
        return bool(fitting)

    def last_heads(self) -> Heads | RewhitenedHeads:
        """Those whose vectors are stored and compared."""
        return RewhitenedHeads(self.heads, self.whitening) if self.whitening else self.heads

    def traceable(self, part: Part) -> Traceable:
        descriptor, side = self.config.backbone.descriptor_shape, self.config.backbone.side("lines")
        if part in ("sketch", "recognise"):
            return _Method(self.last_heads() if part == "sketch" else self.heads, part), (torch.ones(2, *descriptor),)
        if part == "text":
            return _Method(self.last_heads(), "text"), (torch.ones(2, descriptor[1]),)
        if part == "shape":
            return _Method(self.last_heads(), "shape"), (torch.ones(2, 2, *descriptor), torch.ones(2))
        if part in ("backbone", "patches"):
            assert self.backbone
            return self.backbone if part == "backbone" else _Method(self.backbone, part), (torch.ones(2, side, side),)
        if part in ("glance", "segment"):
            assert self.reader and self.config.reader
            if part == "glance":
                return self.reader.glance, (torch.ones(2, CANVAS, CANVAS),)
            return self.reader.segmenter, (torch.ones(2, self.config.reader.size, self.config.reader.size, 3),)
        if part == "photo":
            assert self.backbone and isinstance(self.config.backbone, EdgeBackbone)
            edge_map = self.config.backbone.edge_map(self.config.rendering.stroke_width)
            return nn.Sequential(edge_map, self.backbone), (torch.ones(2, CANVAS, CANVAS),)
        if self.look_viewer and self.look:
            return self.look_viewer, (torch.rand(2, self.look.heads.descriptor_size), torch.rand(2, PROFILE_SIZE))
        assert self.viewer
        if part == "surface":
            return self.viewer.surface, (torch.rand(2, self.viewer.config.points, 3),)
        sizes = self.heads.descriptor_size, self.config.surface_size, len(self.viewer.fixed)
        return self.viewer, tuple(torch.rand(2, size) for size in sizes)

    def encode_weights(self) -> bytes:
        """In half precision, which halves what ships."""
        state = self.state_dict().items()
        return safetensors.torch.save({k: (v.half() if v.is_floating_point() else v).contiguous() for k, v in state})


class _Method(nn.Module):
    """A module whose `forward` is another's method. Torch 2.9 cannot export one that only passes `*inputs` on."""

    def __init__(self, module: nn.Module, name: str) -> None:
        super().__init__()
        self.module, self.forward = module, getattr(module, name)


def load_network(model: Model) -> Network:
    network = Network(model.config)
    try:
        network.load_state_dict(safetensors.torch.load(model.weights))
    except (RuntimeError, safetensors.SafetensorError) as error:
        raise InputError(f"the weights of {model.config.name} do not fit its config: {error}") from None
    return network.eval()
