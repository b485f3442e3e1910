"""Installs the package as a user does, and then adds and searches: `python -m tests.installs newest|lowest`.

"newest" has no constraints, and "lowest" pins each dependency to the floor in pyproject.toml. Each downloads a torch.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
THINGS = ("chair_oak", "lamp_shade", "umbrella_open")


def floors():
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return [requirement.replace(">=", "==") for requirement in requirements]


def check(pins, folder):
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    programs = folder / "venv/bin"
    subprocess.run([programs / "pip", "install", "--quiet", ROOT, *pins], check=True)
    variables = os.environ | {"SKETCHSHAPE_LIBRARY": f"{folder}/library", "SKETCHSHAPE_CACHE": f"{folder}/cache"}

    def run(*arguments):
        return subprocess.check_output([programs / "sketchshape", *arguments, "--json"], env=variables, cwd=folder)

    run("add", *(ROOT / f"examples/models/{thing}.glb" for thing in THINGS))
    for asked, expected in {
        (ROOT / "examples/sketches/lamp.png",): "lamp_shade.glb",
        (ROOT / "examples/sketches/chair.png", "--mode", "refined", "--match", "instance"): "chair_oak.glb",
        ("--text", "umbrella"): "umbrella_open.glb",
    }.items():
        best = json.loads(run("search", *asked))["hits"][0]
        assert best["name"] == expected, (asked, best)
        print(f"{best['name']} is first, with {best['score']:.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        check({"newest": [], "lowest": floors()}[sys.argv[1]], Path(temporary))
