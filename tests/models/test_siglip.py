import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import SiglipTextModel, SiglipTokenizer, SiglipVisionModel

import sketchshape
from sketchshape import InputError, Runtime
from sketchshape.models.backbones.frozen import CHECKPOINT, load_frozen_backbone
from sketchshape.models.backbones.siglip import SiglipConfig
from sketchshape.models.backbones.siglip.text import PROMPT, TextTower
from sketchshape.models.runtime.runners import torch_runner
from sketchshape.sketches.normal import shrink
from sketchshape.sketches.reading import read_sketch
from sketchshape.system.vectors import unit
from tests.samples import MODELS, RENDERER, SKETCHES, example_mesh, one_quick

CONFIG, CPU = SiglipConfig(), Runtime(device="cpu")


def pictures(kind):
    if kind == "sketches":
        return np.stack([shrink(read_sketch(path), CONFIG.size) for path in sorted(SKETCHES.iterdir())])
    meshes = [example_mesh(path.stem) for path in sorted(MODELS.iterdir())[::8]]
    render = RENDERER.pictures
    return np.concatenate([render(mesh, np.array([[30, 20]]), kind, CONFIG.side(kind)) for mesh in meshes])


def in_torch(size):
    run = torch_runner(CONFIG.load(size, CPU), "cpu")
    return lambda batch: run(batch / np.float32(255))[0]


def test_the_image_tower_computes_what_the_publishers_does():
    batch = pictures("sketches")[:2]
    reference = SiglipVisionModel.from_pretrained(CONFIG.repository, revision=CONFIG.revision)
    pixels = (torch.tensor(batch) / 127.5 - 1)[:, None].expand(-1, 3, -1, -1)
    expected = reference(pixels, interpolate_pos_encoding=True).pooler_output.detach()
    np.testing.assert_allclose(in_torch(CONFIG.size)(batch)[:, 0], expected, atol=2e-3)


@pytest.mark.parametrize("kind", one_quick("sketches", "lines", "shaded"))
def test_eight_bits_keep_a_mean_cosine_of_99_percent(kind):
    batch = pictures(kind)
    exact, quick = in_torch(batch.shape[1])(batch), load_frozen_backbone(CONFIG, batch.shape[1], CPU)(batch)
    cosines = (unit(exact) * unit(quick)).sum(axis=-1)
    assert cosines[:, 0].mean() >= 0.99
    assert cosines[:, 1:].mean() >= 0.99


def test_the_text_tower_in_eight_bits_agrees_with_the_publishers():
    texts, hub = ["chair", "Hot-air Balloon", "a dog that is sitting"], {"revision": CONFIG.revision}
    prompts = [PROMPT.format(text) for text in ("chair", "hot air balloon", "dog that is sitting")]
    numbers = SiglipTokenizer.from_pretrained(CONFIG.repository, **hub)(prompts, padding="max_length")["input_ids"]
    expected = SiglipTextModel.from_pretrained(CONFIG.repository, **hub)(torch.tensor(numbers)).pooler_output.detach()
    tower = TextTower(CONFIG, CPU)
    assert tower.tokenise(texts).tolist() == numbers
    assert (tower(texts) * unit(expected.numpy())).sum(axis=1).mean() >= 0.99


def test_a_descriptor_does_not_depend_on_its_batch():
    batch, backbone = pictures("sketches"), load_frozen_backbone(CONFIG, CONFIG.size, CPU)
    assert unit(backbone(batch[1:2])[0, 0]) @ unit(backbone(batch)[1, 0]) > 0.9999


def test_an_export_is_named_for_the_code_and_the_settings_that_make_it(tmp_path):
    package = Path(sketchshape.__file__).parent
    shutil.copytree(package, tmp_path / "sketchshape", ignore=shutil.ignore_patterns("shipped", "__pycache__"))
    program = "from sketchshape import Runtime; from sketchshape.models.backbones.siglip import SiglipConfig; "
    program += "print(SiglipConfig().export_name(128, Runtime('cpu')))"

    def name_in_the_copy():
        return subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).strip()

    name = CONFIG.export_name(128, CPU)
    assert name_in_the_copy() == name
    quantiser = tmp_path / "sketchshape/models/backbones/siglip/int8.py"
    quantiser.write_text(quantiser.read_text().replace("/ 127", "/ 12"))
    others = name_in_the_copy(), SiglipConfig(grid_layer=7).export_name(128, CPU), CONFIG.export_name(192, CPU)
    assert name not in (*others, CONFIG.export_name(128, Runtime("cpu", precision="fp32")))


def test_a_folder_stands_in_for_the_hub(tmp_path):
    (tmp_path / CHECKPOINT).symlink_to(CONFIG.find_file(CHECKPOINT, CPU))
    elsewhere = CONFIG.model_copy(update={"repository": "not a repository"})
    assert elsewhere.find_file(CHECKPOINT, Runtime(backbone=tmp_path)) == tmp_path / CHECKPOINT


def test_a_folder_with_other_weights_is_refused(tmp_path):
    with pytest.raises(InputError, match="is missing"):
        CONFIG.find_file(CHECKPOINT, Runtime(backbone=tmp_path))
    (tmp_path / CHECKPOINT).write_bytes(b"other weights")
    with pytest.raises(InputError, match="is not google/siglip"):
        CONFIG.find_file(CHECKPOINT, Runtime(backbone=tmp_path))
