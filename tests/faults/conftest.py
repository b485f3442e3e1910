import pytest

from tests.stack import running_stack


@pytest.fixture(scope="package")
def victim(tmp_path_factory):
    """A stack of its own, which is quick to give up on the dead."""
    with running_stack(tmp_path_factory.mktemp("victim"), takeover_seconds=4, max_attempts=3) as running:
        yield running
