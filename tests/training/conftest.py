import shutil

import pytest

from tests.samples import SKETCHES, copy_examples

KINDS = {
    "chair": ["chair_oak", "chair_arms"],
    "lamp": ["lamp_shade"],
    "umbrella": ["umbrella_open"],
    "cup": ["cup_coffee"],
}


@pytest.fixture(scope="session")
def classes(tmp_path_factory):
    """A user's own data: `meshes` and `sketches`, each with a folder a class."""
    root = tmp_path_factory.mktemp("classes")
    for kind, names in KINDS.items():
        copy_examples(root / "meshes" / kind, *names)
        (root / "sketches" / kind).mkdir(parents=True)
        shutil.copy(SKETCHES / f"{kind}.png", root / "sketches" / kind)
    return root
