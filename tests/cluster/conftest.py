import pytest

from tests.private_network import is_private


@pytest.fixture(scope="session", autouse=True)
def private_network():
    if not is_private():
        pytest.skip("make test-cluster runs this in a network of its own")
