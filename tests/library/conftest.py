import pytest

import sketchshape


@pytest.fixture(params=["embedded", "served"])
def library(request, tmp_path):
    """An empty library with the default model, of each kind."""
    if request.param == "served":
        yield request.getfixturevalue("served")
        return
    with sketchshape.open(tmp_path / "library") as opened:
        yield opened
