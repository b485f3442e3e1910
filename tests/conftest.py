import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, nullcontext

import pytest
from hypothesis import settings

import sketchshape
from sketchshape_services.settings import ServiceSettings
from sketchshape_services.stack.stores import start_stores
from tests.milvus_server import running_milvus
from tests.samples import MODELS, TINY_MODEL, write_two_view_model
from tests.stack import Team, running_stack

# One of each kind that an example sketch shows, and enough chairs to fill half a page.
GALLERY = (
    *("chair_antique", "chair_arms", "chair_oak", "chair_plastic", "chair_stacking", "bed_wooden", "cup_coffee"),
    *("lamp_shade", "table_round", "umbrella_open", "guitar_electric", "horse_standing", "piano_grand"),
)

PRINT_ISOLATED = """
import json, os, sys
from sketchshape.system.local_ray import isolated_ray
with isolated_ray():
    print(json.dumps(dict(os.environ)), flush=True)
    sys.stdin.read()
"""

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
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def pytest_addoption(parser):
    parser.addoption("--milvus-server", action="store_true", help="In place of Milvus Lite; see make test-cluster.")
    parser.addoption("--team", metavar="JSON", help="A running stack's library, for the tests of tests/library.")


@pytest.fixture(scope="session")
def milvus_server(request, tmp_path_factory):
    """None unless it is asked for."""
    is_wanted = request.config.getoption("--milvus-server")
    with running_milvus(tmp_path_factory.mktemp("milvus")) if is_wanted else nullcontext() as server:
        yield server


@pytest.fixture(scope="session")
def two_view_model(tmp_path_factory):
    return write_two_view_model(tmp_path_factory.mktemp("two-views"))


def make_library(folder, meshes):
    with sketchshape.open(folder) as library:
        assert {result.status for result in library.add(meshes)} == {"added"}
    return folder


@pytest.fixture(scope="session")
def gallery_folder(tmp_path_factory):
    """A library of some example models, made with the default model. Tests only read it."""
    return make_library(tmp_path_factory.mktemp("gallery"), [MODELS / f"{name}.glb" for name in GALLERY])


@pytest.fixture(scope="session")
def gallery(gallery_folder):
    return sketchshape.open(gallery_folder)


@pytest.fixture(scope="session")
def whole_gallery(gallery_folder, tmp_path_factory):
    """As `gallery`, with all the example models. It is for slow tests."""
    folder = tmp_path_factory.mktemp("whole-gallery")
    shutil.copytree(gallery_folder, folder, dirs_exist_ok=True)
    return sketchshape.open(make_library(folder, [path for path in MODELS.iterdir() if path.stem not in GALLERY]))


@pytest.fixture(scope="session")
def store_servers(tmp_path_factory, milvus_server):
    """MinIO, Valkey and Milvus by name, and the settings that lead to them."""
    folder, children, found = tmp_path_factory.mktemp("stores"), {}, {}
    (folder / "logs").mkdir()
    if milvus_server:
        children, found = {"milvus": milvus_server}, {"MILVUS_URL": milvus_server.url}
    with ExitStack() as stack:
        for child, variables in start_stores(folder, ServiceSettings(milvus_url=found.get("MILVUS_URL"))):
            stack.callback(child.stop)
            child.wait_until_listening()
            children[child.name], found = child, found | variables
        yield children, found


@pytest.fixture(scope="session")
def stores(store_servers):
    return store_servers[1]


@pytest.fixture(scope="session")
def stack(tmp_path_factory, milvus_server):
    """The one stack that all tests share. It is quick to give up on the dead."""
    limits = {"takeover_seconds": 4, "max_attempts": 3, "max_upload_bytes": 48 << 20}
    limits |= {"milvus_url": milvus_server.url} if milvus_server else {}
    with running_stack(tmp_path_factory.mktemp("stack"), model=TINY_MODEL, **limits) as running:
        yield running


@pytest.fixture
def team(request):
    """The stack's default library, unless the run is to use one of another's stack."""
    given = request.config.getoption("--team")
    return Team(**json.loads(given)) if given else request.getfixturevalue("stack").default()


@pytest.fixture
def teams(stack):
    """Two new libraries, with the tiny model."""
    with stack.team() as first, stack.team() as second:
        yield first, second


@pytest.fixture
def served(team):
    """That library, empty, with the tiny model."""
    with team.emptied(TINY_MODEL) as library:
        yield library


@pytest.fixture
def served_default(team):
    """As `served`, with the default model."""
    with team.emptied("default") as library:
        yield library


@pytest.fixture
def isolated_environment():
    """Its private home folder lasts for as long as the process that made it."""
    with subprocess.Popen([sys.executable, "-c", PRINT_ISOLATED], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as own:
        yield json.loads(own.stdout.readline())
