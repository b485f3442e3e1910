import pytest

import sketchshape
from sketchshape.store.folder import FolderStore
from sketchshape_services.gateway.direct import answer_clients
from sketchshape_services.ports import free_port
from sketchshape_services.settings import ServiceSettings
from tests.samples import TINY_MODEL


def pytest_itemcollected(item):
    """Every test here runs on a server too, and `make test` keeps one of each kind of those."""
    is_served = "served" in getattr(getattr(item, "callspec", None), "params", {}).values()
    if is_served and not (item.get_closest_marker("served_quickly") or item.config.getoption("--milvus-server")):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(params=["embedded", "served", pytest.param("shared", marks=pytest.mark.slow)])
def library(request, tmp_path):
    """An empty library of each kind, with the tiny model. A shared one is a folder's, behind `ui --grpc-port`."""
    if request.param == "shared":
        settings = ServiceSettings(grpc_port=free_port())
        server = answer_clients(sketchshape.open(tmp_path / "library", model=TINY_MODEL), None, settings)
        request.addfinalizer(lambda: server.stop(0))
        return sketchshape.connect(settings.local_address)
    if request.param == "served":
        return request.getfixturevalue("served")
    return sketchshape.open(tmp_path / "library", model=TINY_MODEL)


@pytest.fixture(params=["embedded", "served"])
def default_library(request, tmp_path):
    """As `library`, with the default model."""
    if request.param == "served":
        return request.getfixturevalue("served_default")
    return sketchshape.open(tmp_path / "library")


@pytest.fixture
def store(library, request, tmp_path):
    """Where `library` is kept."""
    if request.node.callspec.params["library"] == "served":
        return request.getfixturevalue("team").store()
    return FolderStore(tmp_path / "library")
