"""The package as users get it, and what it has promised them."""

import ast
import subprocess
import sys
import zipfile

import sketchshape
from sketchshape.models.folder import find_model
from tests.samples import ROOT, write_wedge


def test_the_wheel_holds_every_file_of_the_three_packages(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    [wheel] = tmp_path.glob("*.whl")
    expected = {
        path.relative_to(ROOT / folder).as_posix()
        for folder in ("shared", "services", "training")
        for path in (ROOT / folder).glob("sketchshape*/**/*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert "sketchshape/models/shipped/default/weights.safetensors" in expected
    assert expected <= set(zipfile.ZipFile(wheel).namelist())


def imported(folder, but=None):
    paths = [path for path in (ROOT / folder).rglob("*.py") if path.parent.name != but]
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text()))]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return {name.partition(".")[0] for name in names}


def test_imports_point_one_way():
    assert not {"ray", "valkey", "fastapi", "sketchshape_services", "sketchshape_training"} & imported("shared")
    assert "sketchshape_services" not in imported("training")
    assert "sketchshape_training" not in imported("services", but="cli")
    assert not any("tests" in imported(folder) for folder in ("shared", "services", "training"))


def test_a_library_is_stored_under_the_keys_of_format_1(tmp_path):
    with sketchshape.open(tmp_path / "library", model="untrained") as library:
        library.add(write_wedge(tmp_path / "a.obj"), id="a", up="y")
        digest = library.get("a").digest
    slot, generation = "ca978112ca1bbdcafac231b39a23dc4d", find_model("untrained").fingerprint
    stored = {
        path.relative_to(tmp_path / "library").as_posix() for path in tmp_path.glob("library/**/*") if path.is_file()
    }
    assert {key for key in stored if not key.startswith("locks/")} == {
        "manifest.json",
        *(f"models/{generation}/{name}" for name in ("config.json", "weights.safetensors", "README.md")),
        f"entries/{slot}.json",
        f"originals/{digest}/0",
        f"meshes/{digest}.y.safetensors",
        f"features/{generation}/{digest}.y.safetensors",
        f"holders/{digest}/{slot}",
        "log/000000000001.json",
        "log/head.json",
    }
