import pytest


@pytest.fixture
def victim(stack, served):
    """The shared stack with an empty library. A test must leave it working."""
    return stack
