"""Object names, and where a backbone's text tower puts them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.options import Runtime
from sketchshape.models.backbones.frozen import FrozenBackbone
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


def embed_words(words: Sequence[str], backbone: FrozenBackbone, runtime: Runtime) -> NDArray[np.float32]:
    """(words, width), each of unit length."""
    cache = ArrayCache(runtime.cache / "words" / f"{backbone.export_name(None, runtime)}.db")

    def read(new: list[int]) -> NDArray[np.float32]:
        return backbone.text_tower(runtime)([words[n] for n in new])

    return cache.get([word.encode() for word in words], read)
