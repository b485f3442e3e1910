"""Object names, and where SigLIP's text tower puts them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from sketchshape.errors import InputError
from sketchshape.models.config import SiglipConfig
from sketchshape.options import Runtime
from sketchshape_training.data.classes import read_text
from sketchshape_training.data.descriptors import ArrayCache

PROMPT = "a 3d model of a {}"
TOKENS = 64  # SigLIP was trained on text padded to this length, and reads the last token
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

    def embed(numbers: list[int]) -> NDArray[np.floating]:
        from transformers import AutoTokenizer, SiglipTextModel, logging

        logging.set_verbosity_error()  # it reports the image tower's weights as unexpected
        logging.disable_progress_bar()
        place = str(runtime.backbone or config.repository)
        try:
            tokenizer = AutoTokenizer.from_pretrained(place, revision=config.revision)
            tower = SiglipTextModel.from_pretrained(place, revision=config.revision).eval()
        except OSError as error:
            raise InputError(f"the text tower of {place} could not be loaded: {error}") from error
        chosen = [prompts[number] for number in numbers]
        tokens = tokenizer(chosen, padding="max_length", truncation=True, max_length=TOKENS, return_tensors="pt")
        with torch.inference_mode():
            vectors = torch.cat([tower(batch).pooler_output for batch in tokens.input_ids.split(32)])
        return torch.nn.functional.normalize(vectors).numpy()

    prompts = [PROMPT.format(word) for word in words]
    cache = ArrayCache(runtime.cache / "words" / f"{config.sha256[:12]}.db")
    return cache.get([prompt.encode() for prompt in prompts], embed)
