"""Where SigLIP puts words."""

import re
import string
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sketchshape.models.backbone import CHECKPOINT, backbone_name, find_file
from sketchshape.models.config import SiglipConfig
from sketchshape.models.runners import Traceable, onnx_runner, resolve_device, torch_runner
from sketchshape.options import Runtime

TOKENISER = "spiece.model"
PROMPT = "a 3d model of a {}"
NEUTRAL = "thing"  # what all prompts share is taken out by subtracting this one's embedding
TOKENS, END = 64, 1  # SigLIP was trained on text padded to this length with its end mark
CALIBRATION = ("kettle", "small red fox", "cargo ship with two cranes", "spiral staircase made of iron")

_SPACED = str.maketrans(dict.fromkeys(string.punctuation, " ") | {"'": ""})


class TextTower:
    def __init__(self, config: SiglipConfig, runtime: Runtime) -> None:
        from sentencepiece import SentencePieceProcessor

        self.tokeniser = SentencePieceProcessor(model_proto=find_file(TOKENISER, config, runtime).read_bytes())
        device = resolve_device(runtime.device)

        def build() -> Traceable:
            import torch

            from sketchshape.models.int8 import quantise
            from sketchshape.models.siglip import load_siglip_text

            network = load_siglip_text(find_file(CHECKPOINT, config, runtime))
            examples = torch.tensor(self.tokenise(CALIBRATION))
            if device == "cpu" and runtime.precision == "int8":
                quantise(network, examples)
            return network, (examples[:2],)

        name = backbone_name(config, None, runtime)
        self.run = onnx_runner(name, build, runtime) if device == "cpu" else torch_runner(build()[0], device)

    def tokenise(self, texts: Sequence[str]) -> NDArray[np.int64]:
        """(texts, 64), each set in the prompt. SigLIP never saw capitals or punctuation."""
        numbers = np.full((len(texts), TOKENS), END, np.int64)
        for row, text in zip(numbers, texts, strict=True):
            plain = re.sub("^(an?|the) ", "", " ".join(text.lower().translate(_SPACED).split()))
            pieces = self.tokeniser.encode(PROMPT.format(plain))[: TOKENS - 1]
            row[: len(pieces)] = pieces
        return numbers

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """(texts, 768), each of unit length."""
        vectors = np.concatenate([self.run(row[None])[0] for row in self.tokenise(texts)])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
