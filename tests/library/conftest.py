import pytest

import sketchshape
from tests.samples import TINY_MODEL


@pytest.fixture(params=["embedded", "served"])
def library(request, tmp_path):
    """An empty library of each kind, with the tiny model."""
    if request.param == "served":
        return request.getfixturevalue("served")
    return sketchshape.open(tmp_path / "library", model=TINY_MODEL)


@pytest.fixture(params=["embedded", "served"])
def default_library(request, tmp_path):
    """As `library`, with the default model."""
    if request.param == "served":
        return request.getfixturevalue("served_default")
    return sketchshape.open(tmp_path / "library")
