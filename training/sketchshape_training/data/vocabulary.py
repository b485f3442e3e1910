"""Object names, and where SigLIP's text tower puts them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sketchshape.models.backbone import backbone_name
from sketchshape.models.config import SiglipConfig
from sketchshape.models.text import TextTower
from sketchshape.options import Runtime
from sketchshape_training.data.classes import read_text
from sketchshape_training.data.descriptors import ArrayCache

WORDNET_FILES = {5, 6, 8, 13, 20}  # animals, artifacts, body parts, food and plants


def as_word(label: str) -> str:
    return re.sub(r"[_\s]+", " ", label)


def read_words(path: Path) -> list[str]:
    """A text file's lines, or the commonest names of things in a folder of WordNet's database."""
    if not path.is_dir():
        return [as_word(line.strip()) for line in read_text(path).splitlines() if line.strip()]

    def rows(name: str) -> list[list[str]]:
        return [line.split() for line in read_text(path / name).splitlines() if line[:1].strip()]

    uses = {key.split("%")[0]: int(n) for key, sense, n in rows("cntlist.rev") if "%1" in key and sense == "1"}
    senses = {row[0]: row for row in rows("data.noun")}
    ranked = []
    for row in rows("index.noun"):
        word, sense = row[0], senses[row[-int(row[2])]]  # its commonest sense
        if int(sense[1]) in WORDNET_FILES and sense[4] == word and re.fullmatch("[a-z_]{3,}", word):
            ranked.append((uses.get(word, 0), sense.count("~"), word))  # "~" points to a kind of it
    return [as_word(word) for *_, word in sorted(ranked, reverse=True)]


def embed_words(words: Sequence[str], config: SiglipConfig, runtime: Runtime) -> NDArray[np.float32]:
    """(words, 768), each of unit length."""
    cache = ArrayCache(runtime.cache / "words" / f"{backbone_name(config, None, runtime)}.db")
    return cache.get([word.encode() for word in words], lambda new: TextTower(config, runtime)([words[n] for n in new]))
