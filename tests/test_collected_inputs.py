"""A collection of files as people save them, which is not part of this repository.

SKETCHSHAPE_TEST_INPUTS names its folder, whose expected.csv says what must become of each file.
"""

import csv
import os
from pathlib import Path

import numpy as np
import pytest

from sketchshape import InputError
from sketchshape.geometry.files import parse_mesh, read_mesh_file

if "SKETCHSHAPE_TEST_INPUTS" not in os.environ:
    pytest.skip("SKETCHSHAPE_TEST_INPUTS is not set", allow_module_level=True)

FOLDER = Path(os.environ["SKETCHSHAPE_TEST_INPUTS"])
ROWS = list(csv.DictReader((FOLDER / "expected.csv").read_text().splitlines()))


def shared_hits(first, second):
    return len({hit.id for hit in first} & {hit.id for hit in second})


@pytest.fixture(scope="module")
def like_the_reference(gallery):
    return gallery.search(like=FOLDER / "meshes/reference.obj")


@pytest.mark.parametrize("row", [row for row in ROWS if row["kind"] == "mesh"], ids=lambda row: row["file"])
def test_a_mesh_loads_right_or_is_refused_by_name(row, gallery, like_the_reference):
    path = FOLDER / row["file"]
    try:
        mesh = parse_mesh(read_mesh_file(path))
    except InputError as error:
        assert "refused" in row["expect"] and path.name in str(error)
        return
    assert row["expect"] != "refused"
    assert len(mesh.faces) <= int(row["triangles"])  # degenerate ones may be dropped
    if expected := row["area_over_diagonal_squared"]:
        a, b, c = mesh.vertices[mesh.faces.T]
        area = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
        assert area / (np.ptp(mesh.vertices, axis=0) ** 2).sum() == pytest.approx(float(expected), 0.01)
    if row["expect"] == "same-as-reference":
        scores = [hit.score for hit in gallery.search(like=path)]
        assert scores == pytest.approx([hit.score for hit in like_the_reference], abs=0.03)


@pytest.mark.parametrize("row", [row for row in ROWS if row["kind"] == "sketch"], ids=lambda row: row["file"])
def test_a_sketch_finds_what_its_reference_does_or_is_refused_by_name(row, gallery):
    path = FOLDER / row["file"]
    if row["expect"] == "refused":
        with pytest.raises(InputError, match=path.name):
            gallery.search(path)
    else:
        assert shared_hits(gallery.search(path), gallery.search(FOLDER / "sketches/reference.png")) >= 7
