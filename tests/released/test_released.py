"""What users stored with each release opens whole, and each model still makes what it did."""

import hashlib
import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import sketchshape
from sketchshape.models.folder import SHIPPED, find_model
from tests.commands import run
from tests.released.pin import STYLES, digests, golden_arrays, search
from tests.samples import SKETCHES, write_wedge

RELEASE = Path(__file__).parent / "format1"
PINNED = json.loads((RELEASE / "pinned.json").read_text())
# Processors round differently in eight bits. Each keeps a cosine of 0.99 to the exact vector, and so 0.98 to another.
SCORE_TOLERANCE, NEAR_TIE, LEAST_COSINE = 0.02, 0.005, 0.98
REFINED_TOLERANCE = 0.1  # rounding can also decide a tie between fixed views, and so move a predicted camera


def unpack_library(folder):
    with zipfile.ZipFile(RELEASE / "library.zip") as archive:
        archive.extractall(folder)
    shipped = [path.read_bytes() for path in SHIPPED.glob("*/weights.safetensors")]
    by_digest = {hashlib.sha256(weights).hexdigest(): weights for weights in shipped}
    for name, digest in PINNED["weights"].items():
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
        assert sorted(hit["id"] for hit in hits) == sorted(then)
        best = earlier["hits"][0]
        assert hits[0]["id"] == best["id"] or then[hits[0]["id"]]["score"] > best["score"] - NEAR_TIE
        if "sketch" in earlier["asked"] and best["id"] == "chair":  # the others look the same from several sides
            chair = next(hit for hit in hits if hit["id"] == "chair")
            assert (chair["azimuth"], chair["elevation"]) == pytest.approx((best["azimuth"], best["elevation"]), abs=2)
        tolerance = REFINED_TOLERANCE if earlier["asked"].get("mode") == "refined" else SCORE_TOLERANCE
        for hit in hits:
            assert hit["score"] == pytest.approx(then[hit["id"]]["score"], abs=tolerance), earlier["asked"]
            assert all(hit[key] == then[hit["id"]][key] for key in ("name", "tags", "metadata"))


def test_the_released_library_opens_whole_ranks_as_it_did_and_takes_changes(tmp_path):
    with sketchshape.open(unpack_library(tmp_path / "library")) as library:
        check_holds(library, PINNED["library"])
        [added] = library.add(write_wedge(tmp_path / "new.obj", 3), up="y")
        library.remove("chair")
        found = {hit.id for hit in library.search(like=added.id)}
        assert found == {entry["id"] for entry in PINNED["library"]["entries"]} - {"chair"}
    assert len(list(tmp_path.glob("library/index/*"))) == 1  # its Milvus Lite files take no more room


def test_a_library_of_the_released_default_blends_what_it_has_and_says_once_how_to_move_on(tmp_path):
    folder = unpack_library(tmp_path / "library")
    first, second = (run("search", SKETCHES / "chair.png", "--library", folder, "--json") for _ in range(2))
    assert "reindex --model default" in " ".join(first.stderr.split())
    assert (second.stderr, second.stdout) == ("", first.stdout)
    best = json.loads(first.stdout)["hits"][0]
    assert best["name"] in ("chair_arms.glb", "copy.glb")
    assert (best["good"], best["roll"]) == (True, 0)
    for name in ("default", "classic"):
        assert sketchshape.open(folder, model=name).count() == len(PINNED["library"]["entries"])


def test_the_released_export_imports_whole_and_ranks_as_it_did(tmp_path):
    with sketchshape.open(tmp_path / "library") as library:
        assert {result.status for result in library.import_(RELEASE / "export.zip")} == {"added"}
        check_holds(library, PINNED["export"])
        assert library.engine.live().pipeline.model.weights  # as a search with an empty cache needs them


def model_called(name):
    return {"model": RELEASE / "model", "default": "classic"}.get(name, name)


def test_released_fingerprints_stay():
    assert {name: find_model(model_called(name)).fingerprint for name in PINNED["fingerprints"]} == PINNED[
        "fingerprints"
    ]


@pytest.mark.parametrize("name", PINNED["fingerprints"])
def test_a_released_model_makes_its_golden_features(name, tmp_path):
    now, golden = golden_arrays(model_called(name), tmp_path / "library"), np.load(RELEASE / f"golden-{name}.npz")
    assert sorted(now) == sorted(golden)
    for key, array in now.items():
        ours, theirs = array.astype(float), golden[key].astype(float)
        if key in STYLES:
            assert np.mean(np.abs(ours - theirs) > 1) < 0.001, key
        else:
            cosines = (ours * theirs).sum(-1) / np.linalg.norm(ours, axis=-1) / np.linalg.norm(theirs, axis=-1)
            assert cosines.mean() > LEAST_COSINE, key
