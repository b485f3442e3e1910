import pytest

import sketchshape


@pytest.fixture
def library(tmp_path):
    """An empty library with the default model."""
    with sketchshape.open(tmp_path / "library") as opened:
        yield opened
