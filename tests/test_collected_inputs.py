"""A collection of files as people save them, which is not part of this repository.

SKETCHSHAPE_TEST_INPUTS names its folder, if that is not `shared/inputs` beside the repository. Its expected.csv says
what must become of each file, and the expected.json in collection and in downloads does for those.
"""

import csv
import hashlib
import json
import os
import shutil
import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import sketchshape
from sketchshape import InputError
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.loading import parse_mesh
from sketchshape.sketches.reading import read_sketch
from tests.samples import ROOT, TINY_MODEL
from tests.sketches.test_reading import agreement

FOLDER = Path(os.environ.get("SKETCHSHAPE_TEST_INPUTS", ROOT.parent / "shared/inputs"))
if not FOLDER.is_dir():
    pytest.skip("there is no folder of collected inputs", allow_module_level=True)

ROWS = list(csv.DictReader((FOLDER / "expected.csv").read_text().splitlines()))


def each(kind, expect=None):
    rows = [row for row in ROWS if row["kind"] == kind and expect in (None, row["expect"])]
    return pytest.mark.parametrize("row", rows, ids=lambda row: row["file"])


def shared_hits(library, first, second):
    return len({hit.id for hit in library.search(first)} & {hit.id for hit in library.search(second)})


@each("mesh")
def test_a_mesh_loads_right_or_is_refused_by_name(row):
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


@each("sketch", "refused")
def test_a_bad_sketch_is_refused_by_name(row, gallery):
    path = FOLDER / row["file"]
    with pytest.raises(InputError, match=path.name):
        gallery.search(path)


@each("sketch", "same-as-reference")
def test_a_sketch_finds_first_what_its_reference_does(row, gallery):
    [reference] = gallery.search(FOLDER / "sketches/reference.png", top_k=1)
    kind = reference.name.partition("_")[0]
    assert gallery.search(FOLDER / row["file"])[0].name.startswith(kind)


@pytest.fixture(scope="module")
def like_the_reference(whole_gallery):
    return whole_gallery.search(like=FOLDER / "meshes/reference.obj")


@pytest.mark.slow
@each("mesh", "same-as-reference")
def test_a_mesh_scores_as_its_reference_does(row, whole_gallery, like_the_reference):
    scores = [hit.score for hit in whole_gallery.search(like=FOLDER / row["file"])]
    assert scores == pytest.approx([hit.score for hit in like_the_reference], abs=0.03)


@pytest.mark.slow
@each("sketch", "same-as-reference")
def test_a_sketch_shares_most_hits_with_its_reference(row, whole_gallery):
    assert shared_hits(whole_gallery, FOLDER / row["file"], FOLDER / "sketches/reference.png") >= 7


COLLECTION = FOLDER / "collection"
EXPECTED = json.loads((COLLECTION / "expected.json").read_text())


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """A library of its meshes, and the results for each file."""
    library, results = sketchshape.open(tmp_path_factory.mktemp("collection"), model=TINY_MODEL), defaultdict(list)
    for result in library.add(COLLECTION / "meshes"):
        name = Path(result.path).relative_to(COLLECTION).as_posix()
        results["".join(name.partition(".zip")[:2])].append(result)
    return library, results


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("meshes/")])
def test_a_file_of_a_collection_meets_its_fate(name, collection):
    library, results, expected = collection[0], collection[1][name], EXPECTED[name]
    if isinstance(expected, dict):
        [entry] = [library.get(result.id) for result in results]
        assert entry.triangles == expected["triangles"]
        assert np.divide(entry.size, max(entry.size)) == pytest.approx(expected["proportions"], abs=0.002)
    elif "plates" in expected:
        assert [result.triangles for result in results] == [108, 60, 12]
    else:
        assert [result.status for result in results] == [expected.split()[0]]
        assert "G-code" not in expected or "sliced G-code" in results[0].error


@pytest.mark.slow
def test_a_chair_sketch_finds_the_plate_with_the_chair(tmp_path):
    (library := sketchshape.open(tmp_path)).add(COLLECTION / "meshes/plates_a.3mf")
    assert library.search(COLLECTION / "sketches/twin_chair.png")[0].name.endswith("(plate 1)")


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("sketches/")])
def test_a_sketch_on_real_paper_is_its_clean_twin(name, gallery):
    sketch, twin = COLLECTION / name, COLLECTION / "sketches" / EXPECTED[name].removeprefix("as ")
    assert agreement(read_sketch(sketch), read_sketch(twin)) > 0.97
    assert gallery.search(sketch)[0].name.partition("_")[0] == gallery.search(twin)[0].name.partition("_")[0]


DOWNLOADS = FOLDER / "downloads"
DOWNLOADED = json.loads((DOWNLOADS / "expected.json").read_text())


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    """A library of them and their twins, and each one's entries from the smallest."""
    folder = tmp_path_factory.mktemp("downloads")
    library, entries = sketchshape.open(folder / "library"), {}
    library.add(DOWNLOADS / "twins", tags=["twin"])
    for number, (name, expected) in enumerate(DOWNLOADED.items()):
        if "models" in expected:
            path = DOWNLOADS / name
            if "save_as" in expected:
                (folder / str(number)).mkdir()
                path = shutil.copy(path, folder / str(number) / expected["save_as"])
            results = library.add(path)
            assert [result.error for result in results if result.error] == []
            entries[name] = sorted((library.get(result.id) for result in results), key=lambda entry: max(entry.size))
    return library, entries | {f"twins/{entry.name}": [entry] for entry in library.list(tags="twin")}


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, expected in DOWNLOADED.items() if "models" in expected])
def test_a_downloaded_file_gives_its_models(name, downloads, tmp_path):
    library, entries = downloads

    def share(entry, other, **query):
        scores = {hit.id: hit.score for hit in library.search(**query, match="instance", top_k=100)}
        return scores[entry.id] / scores[entries[other][0].id]

    models = sorted(DOWNLOADED[name]["models"], key=lambda model: max(model.get("size", [0])))
    for entry, model in zip(entries[name], models, strict=True):
        if "size" in model:
            assert sorted(entry.size) == pytest.approx(model["size"], abs=0.03 * max(model["size"]))
        assert entry.triangles == pytest.approx(model.get("triangles", entry.triangles), 0.02)
        if "like" in model:
            assert share(entry, model["like"], like=DOWNLOADS / model["like"]) >= 0.9
        if "sketch" in model:
            assert share(entry, model["as"], sketch=DOWNLOADS / model["sketch"]) >= 0.9
        if "named" in model:
            assert model["named"] in entry.name and entry in library.list(name=model["named"])
            assert library.get(unicodedata.normalize("NFC", entry.name)) == entry
        if "textures" in model:
            [material] = library.download(entry.id, tmp_path).parent.glob("*.mtl")
            texture = material.parent / material.read_text().split("map_Kd")[1].strip()
            assert [hashlib.sha256(texture.read_bytes()).hexdigest()] == model["textures"]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, expected in DOWNLOADED.items() if "same_as" in expected])
def test_a_downloaded_sketch_finds_what_its_twin_does(name, downloads):
    own, twins = (downloads[0].search(DOWNLOADS / each, tags="twin")[0] for each in (name, DOWNLOADED[name]["same_as"]))
    assert own.id == twins.id and own.score >= 0.8 * twins.score
