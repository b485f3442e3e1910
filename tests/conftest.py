import os
from contextlib import ExitStack

import pytest
from hypothesis import settings

import sketchshape
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.stack.stores import start_stores
from tests.samples import MODELS, write_quick_model
from tests.stack import running_stack

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A developer's own library or server must never be what a test changes.
for variable in (
    "LIBRARY",
    "SERVER",
    "MODEL",
    "API_KEY",
    "DATA",
    "HOST",
    "KEYS_FILE",
    "S3_URL",
    "VALKEY_URL",
    "MILVUS_URL",
):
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


@pytest.fixture(scope="session")
def store_servers(tmp_path_factory):
    """MinIO, Valkey and Milvus Lite by name, and the settings that lead to them."""
    folder, children, found = tmp_path_factory.mktemp("stores"), {}, {}
    (folder / "logs").mkdir()
    with ExitStack() as stack:
        for child, variables in start_stores(folder, ServiceSettings()):
            stack.callback(child.stop)
            child.wait_until_listening()
            children[child.name], found = child, found | variables
        yield children, found


@pytest.fixture(scope="session")
def stores(store_servers):
    return store_servers[1]


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("stack"), takeover_seconds=6, max_upload_bytes=12 << 20) as running:
        yield running


@pytest.fixture
def served(stack):
    """The stack's library, empty."""
    with stack.connect() as library:
        library.remove([entry.id for entry in library.list()])
        yield library
