import json

import pytest

from sketchshape import InputError
from sketchshape_training.data.classes import read_cla, read_class_map
from sketchshape_training.data.folders import find_shapes, find_sketches, read_drawings
from tests.samples import write_wedge

CLA = "PSB 1\n3 3\n\nseat 0 0\n\nchair seat 2\n7\n12\n\nlamp  0 1\n3\n"


def labels(found):
    return {item.path.name: item.label for item in found}


@pytest.mark.parametrize("text", [CLA, "\ufeff" + CLA.replace("\n", "\r\n")])
def test_a_cla_file_labels_meshes_by_number(tmp_path, text):
    (tmp_path / "models.cla").write_bytes(text.encode())
    for name in ("m7.obj", "deep/M000003.obj", "m99.obj"):
        write_wedge(tmp_path / name)
    assert labels(find_shapes(tmp_path, tmp_path / "models.cla")) == {
        "m7.obj": "chair",
        "M000003.obj": "lamp",
    }


@pytest.mark.parametrize("text", ["", CLA[:-3], CLA.replace("3 3", "3 4"), CLA.replace("PSB", "OFF")])
def test_a_cut_or_foreign_cla_file_is_refused(tmp_path, text):
    (tmp_path / "bad.cla").write_text(text)
    with pytest.raises(InputError, match=r"bad\.cla is not a whole"):
        read_cla(tmp_path / "bad.cla")


def test_a_label_is_the_first_folder_or_else_the_files_name(tmp_path):
    for name in ("chair/old/a.obj", "train/lamp/b.obj", "mug.obj"):
        write_wedge(tmp_path / name)
    assert labels(find_shapes(tmp_path)) == {"a.obj": "chair", "b.obj": "lamp", "mug.obj": "mug"}


def test_a_split_leaves_out_the_other_splits_folders(tmp_path):
    for name in ("dog/train/1.png", "dog/test/2.png", "dog/test/._2.png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert labels(find_sketches(tmp_path, split="test")) == {"2.png": "dog"}


def test_quick_draw_splits_share_no_line(tmp_path):
    lines = [json.dumps({"drawing": [[[0, 229, n], [0, 0, 100]]]}) for n in range(210)]
    (path := tmp_path / "fish.ndjson").write_text("\n".join(lines))
    drawn = [[p.tobytes() for p in read_drawings(path, split)] for split in ("train", "validation", "test")]
    assert list(map(len, drawn)) == [150, 25, 25]
    assert len(set().union(*drawn)) == 200


def test_a_class_map_reads_as_a_spreadsheet_saves_it(tmp_path):
    (path := tmp_path / "map.csv").write_bytes(
        "\ufeffshape,sketch,unseen\r\n\r\ntv, television,1\r\ncar,car\r\n,,\r\n".encode()
    )
    assert read_class_map(path) == ({"television": "tv", "car": "car"}, {"television"})
    path.write_text("shape;sketch\ntv;television\n")
    with pytest.raises(InputError, match=r"line 2.*commas"):
        read_class_map(path)
