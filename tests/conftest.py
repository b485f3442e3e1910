import os

import pytest
from hypothesis import settings

import sketchshape
from tests.samples import MODELS, write_quick_model

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A developer's own library or server must never be what a test changes.
for variable in ("LIBRARY", "SERVER", "MODEL", "API_KEY"):
    os.environ.pop(f"SKETCHSHAPE_{variable}", None)


@pytest.fixture(scope="session")
def quick_model(tmp_path_factory):
    return write_quick_model(tmp_path_factory.mktemp("models") / "quick")


@pytest.fixture(scope="session")
def gallery_folder(tmp_path_factory):
    """A library of all the example models, made with the default model. Tests only read it."""
    folder = tmp_path_factory.mktemp("gallery") / "library"
    with sketchshape.open(folder) as library:
        assert {result.status for result in library.add(MODELS)} == {"added"}
    return folder


@pytest.fixture(scope="session")
def gallery(gallery_folder):
    with sketchshape.open(gallery_folder) as library:
        yield library
