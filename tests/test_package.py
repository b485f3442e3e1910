"""The package as users get it, and what it has promised them."""

import re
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


def test_a_library_is_stored_under_the_keys_of_format_3(tmp_path):
    with sketchshape.open(tmp_path / "library", model="untrained") as library:
        library.add(write_wedge(tmp_path / "a.obj"), id="a", up="y")
        digest = library.get("a").digest
    slot, model = "ca978112ca1bbdcafac231b39a23dc4d", find_model("untrained")
    stored = {
        path.relative_to(tmp_path / "library").as_posix() for path in tmp_path.glob("library/**/*") if path.is_file()
    }
    assert {key for key in stored if not key.startswith(("locks/", "index/", "history/"))} == {
        "manifest.json",
        *(
            f"models/{model.fingerprint}/{name}"
            for name in ("channels.json", "config.json", "weights.safetensors", "README.md")
        ),
        f"entries/{slot}.json",
        f"originals/{digest}/0",
        f"meshes/{digest}.y.safetensors",
        *(f"features/{channel}/{digest}.y.safetensors" for channel in model.channels.values()),
        f"holders/{digest}/{slot}",
        "log/000000000001.json",
        "log/head.json",
    }


def test_no_makefile_takes_a_variable_of_another():
    text = "".join(path.read_text() for path in [ROOT / "Makefile", *ROOT.glob("training/*.mk")])
    names = re.findall(r"^(\w+) *[:?]?=", text, re.MULTILINE)
    assert "DATA" in names and sorted(names) == sorted(set(names))
