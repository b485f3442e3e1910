"""What users stored with each release opens whole, and each model still makes what it did."""

import hashlib
import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import sketchshape
from sketchshape.models.folder import SHIPPED, find_model
from tests.released.pin import STYLES, digests, golden_arrays, search
from tests.samples import write_model, write_wedge

RELEASES = Path(__file__).parent
PINS = {path.parent: json.loads(path.read_text()) for path in sorted(RELEASES.glob("format*/pinned.json"))}
FIRST, SECOND = PINS
each_release = pytest.mark.parametrize("release", PINS, ids=lambda path: path.name)
# Processors round differently in eight bits. Each keeps a cosine of 0.99 to the exact vector, and so 0.98 to another.
SCORE_TOLERANCE, NEAR_TIE, LEAST_COSINE = 0.02, 0.005, 0.98
REFINED_TOLERANCE = 0.1  # rounding can also decide a tie between fixed views, and so move a predicted camera


def second_default():
    """The weights that the second release shipped as `default`. Only those that have changed since are kept here."""
    today = safetensors.numpy.load_file(SHIPPED / "default/weights.safetensors")
    shared = {name: tensor for name, tensor in today.items() if name.startswith(("heads.", "student."))}
    return safetensors.numpy.save(shared | safetensors.numpy.load_file(SECOND / "default/look.safetensors"))


def unpack_library(release, folder):
    with zipfile.ZipFile(release / "library.zip") as archive:
        archive.extractall(folder)
    shipped = [second_default(), *(path.read_bytes() for path in SHIPPED.glob("*/weights.safetensors"))]
    by_digest = {hashlib.sha256(weights).hexdigest(): weights for weights in shipped}
    for name, digest in PINS[release]["weights"].items():
        (folder / name).write_bytes(by_digest[digest])
    return folder


def as_json(value):
    return json.loads(json.dumps(value))


def check_holds(library, pinned):
    entries = as_json(list(map(asdict, library.list())))
    assert [{key: entry[key] for key in pinned["entries"][0]} for entry in entries] == pinned["entries"]
    assert {entry_id: digests(library.files(entry_id)) for entry_id in pinned["files"]} == pinned["files"]
    for entry in pinned["entries"]:
        assert np.asarray(library.view(entry["id"], size=32)).min() < 255
    for earlier in pinned["searches"]:
        hits = as_json(list(map(asdict, search(library, earlier["asked"]))))
        then = {hit["id"]: hit for hit in earlier["hits"]}
        assert len(hits) == len(then)
        last, swapped = earlier["hits"][-1]["score"], then.keys() ^ {hit["id"] for hit in hits}
        assert all(abs(hit["score"] - last) < NEAR_TIE for hit in hits + earlier["hits"] if hit["id"] in swapped)
        best = earlier["hits"][0]
        assert hits[0]["id"] == best["id"] or then[hits[0]["id"]]["score"] > best["score"] - NEAR_TIE
        if "sketch" in earlier["asked"] and best["id"] == "chair":  # the others look the same from several sides
            chair = next(hit for hit in hits if hit["id"] == "chair")
            assert (chair["azimuth"], chair["elevation"]) == pytest.approx((best["azimuth"], best["elevation"]), abs=2)
        tolerance = REFINED_TOLERANCE if earlier["asked"].get("mode") == "refined" else SCORE_TOLERANCE
        for hit in (hit for hit in hits if hit["id"] in then):
            assert hit["score"] == pytest.approx(then[hit["id"]]["score"], abs=tolerance), earlier["asked"]
            assert all(hit[key] == then[hit["id"]][key] for key in ("name", "tags", "metadata"))


@each_release
def test_a_released_library_opens_whole_ranks_as_it_did_and_takes_changes(release, tmp_path):
    with sketchshape.open(unpack_library(release, tmp_path / "library"), model="default") as library:
        check_holds(library, PINS[release]["library"])
        [added] = library.add(write_wedge(tmp_path / "new.obj", 3), up="y")
        library.remove("chair")
        found = {hit.id for hit in library.search(like=added.id, top_k=99)}
        assert found == {entry["id"] for entry in PINS[release]["library"]["entries"]} - {"chair"}
    assert len([*tmp_path.glob("library/index/*"), *tmp_path.glob("library/register")]) == 2  # no earlier index is left


@each_release
def test_a_released_export_imports_whole_and_ranks_as_it_did(release, tmp_path):
    with sketchshape.open(tmp_path / "library") as library:
        assert {result.status for result in library.import_(release / "export.zip")} == {"added"}
        check_holds(library, PINS[release]["export"])
        assert library.engine.live().pipeline.model.weights  # as a search with an empty cache needs them


def model_called(release, name, scratch):
    if (release, name) == (SECOND, "default"):
        (write_model(scratch / name, release / name) / "weights.safetensors").write_bytes(second_default())
        return scratch / name
    return {"model": release / "model", "default": "classic"}.get(name, name)


@each_release
def test_released_fingerprints_stay(release, tmp_path):
    pinned = PINS[release]["fingerprints"]
    assert {name: find_model(model_called(release, name, tmp_path)).fingerprint for name in pinned} == pinned


@pytest.mark.parametrize(
    "file", sorted(RELEASES.glob("format*/golden-*")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_released_model_makes_its_golden_features(file, tmp_path):
    model = model_called(file.parent, file.stem.removeprefix("golden-"), tmp_path)
    now, golden = golden_arrays(model, tmp_path / "library"), np.load(file)
    assert sorted(now) == sorted(golden)
    for key, array in now.items():
        ours, theirs = array.astype(float), golden[key].astype(float)
        if key in STYLES:
            assert np.mean(np.abs(ours - theirs) > 1) < 0.001, key
        else:
            cosines = (ours * theirs).sum(-1) / np.linalg.norm(ours, axis=-1) / np.linalg.norm(theirs, axis=-1)
            assert cosines.mean() > LEAST_COSINE, key
