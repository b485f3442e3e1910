"""Where SigLIP puts words."""

import re
import string
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.options import Runtime
from sketchshape.models.backbones.frozen import CHECKPOINT, FrozenBackbone
from sketchshape.models.runtime.devices import resolve_device
from sketchshape.models.runtime.runners import Traceable, runner_on

TOKENISER = "spiece.model"
PROMPT = "a 3d model of a {}"
TOKENS, END = 64, 1  # SigLIP was trained on text padded to this length with its end mark
CALIBRATION = ("kettle", "small red fox", "cargo ship with two cranes", "spiral staircase made of iron")

_SPACED = str.maketrans(dict.fromkeys(string.punctuation, " ") | {"'": ""})


class TextTower:
    def __init__(self, config: FrozenBackbone, runtime: Runtime) -> None:
        from sentencepiece import SentencePieceProcessor

        self.tokeniser = SentencePieceProcessor(model_proto=config.find_file(TOKENISER, runtime).read_bytes())
        device = resolve_device(runtime.device)

        def build() -> Traceable:
            import torch

            from sketchshape.models.backbones.siglip.int8 import quantise
            from sketchshape.models.backbones.siglip.towers import load_siglip_text

            network = load_siglip_text(config.find_file(CHECKPOINT, runtime))
            examples = torch.tensor(self.tokenise(CALIBRATION))
            if device == "cpu" and runtime.precision == "int8":
                quantise(network, examples)
            return network, (examples[:2],)

        self.run = runner_on(device, config.export_name(None, runtime), build, runtime)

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
