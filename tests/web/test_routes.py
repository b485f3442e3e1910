"""The HTTP routes of `ui` and of the stack."""

import io
import json
import zipfile

import httpx2
import numpy as np
import pytest
import trimesh
from fastapi.testclient import TestClient
from PIL import Image

import sketchshape
from sketchshape import AccessError
from sketchshape_services.gateway.keys import Keyring, create_keys, read_keys
from sketchshape_services.web.app import create_app
from tests.commands import run
from tests.damage import harm, keys_of
from tests.samples import SKETCHES, TINY_MODEL, write_wedge
from tests.stack import KEY
from tests.web.using import site_of


def client(address, key=None):
    headers = {"authorization": f"Bearer {key}"} if key else {}
    return httpx2.Client(base_url=f"{address}/api/v1", headers=headers, timeout=120, trust_env=False)


@pytest.fixture
def address(stack):
    return f"http://127.0.0.1:{stack.http_port}"


@pytest.fixture(params=["ui", "stack"])
def api(request):
    with client(request.getfixturevalue("ui" if request.param == "ui" else "address"), KEY) as opened:
        yield opened


def test_a_gltf_goes_in_with_its_buffers_is_found_by_itself_and_comes_back_as_a_zip(api):
    parts = trimesh.creation.box((1, 2, 3)).scene().export(file_type="gltf")
    files = [("mesh" if name == "model.gltf" else "side_files", (name, data)) for name, data in parts.items()]
    entry = api.post("upload", files=files, data={"id": "a/../箱"}).json()
    assert (entry["id"], entry["triangles"]) == ("a/../箱", 12)
    assert api.post("search", files=files).json()["hits"][0]["id"] == entry["id"]
    packed = zipfile.ZipFile(io.BytesIO(api.get("download", params={"id": entry["id"]}).content))
    assert {name: packed.read(name) for name in packed.namelist()} == parts


@pytest.mark.parametrize("uri", ["{path}", "file://{path}", "{name}", "../{name}"])
def test_an_upload_cannot_have_a_buffer_read_from_the_servers_disk(api, tmp_path, uri):
    parts = trimesh.creation.box().scene().export(file_type="gltf", merge_buffers=True)
    document = json.loads(parts.pop("model.gltf"))
    (path := tmp_path / "buffer.bin").write_bytes(*parts.values())
    document["buffers"][0]["uri"] = uri.format(path=path, name=path.name)
    for route in ("upload", "search"):
        reply = api.post(route, files={"mesh": (str(tmp_path / "model.gltf"), json.dumps(document))})
        assert (reply.status_code, "buffer" in reply.json()["error"]) == (400, True)


def test_other_sides_join_a_sketch_and_a_view_can_be_rolled(api, tmp_path):
    entry = api.post("upload", files={"mesh": ("a.obj", write_wedge(tmp_path / "a.obj").read_bytes())}).json()
    chair, lamp = ((SKETCHES / name).read_bytes() for name in ("chair.png", "lamp.png"))
    replies = [api.post("search", files=[("sketch", chair), *[("other_side", lamp)] * count]) for count in (0, 3, 4)]
    assert [reply.status_code for reply in replies] == [200, 200, 400]
    assert replies[0].json()["hits"][0]["score"] != replies[1].json()["hits"][0]["score"]
    pngs = (api.get("view", params={"id": entry["id"], "roll": roll}).content for roll in (0, 180))
    level, rolled = (np.asarray(Image.open(io.BytesIO(png))) < 255 for png in pngs)  # the light does not turn
    assert np.mean(rolled != np.rot90(level, 2)) < 0.005 < np.mean(rolled != level)


def test_a_callers_text_is_never_a_path(api, tmp_path):
    assert api.post("search", data={"like": str(write_wedge(tmp_path / "a.obj"))}).status_code == 404


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({}, "needs a sketch"), ({"text": "x", "mode": "slow"}, "mode"), ({"text": "x", "top_k": 0}, "top_k")],
)
def test_a_bad_search_gets_400_and_its_cause(api, fields, cause):
    reply = api.post("search", data=fields)
    assert (reply.status_code, reply.json()["reason"]) == (400, "INVALID_INPUT")
    assert cause in reply.json()["error"]


@pytest.mark.parametrize("origin", ["http://elsewhere.example", "http://127.0.0.1:1", "null"])
def test_another_origin_cannot_write(api, tmp_path, origin):
    before = api.get("library").json()["entries"]
    mesh = write_wedge(tmp_path / "a.obj").read_bytes()
    assert api.post("upload", files={"mesh": ("a.obj", mesh)}, headers={"origin": origin}).status_code == 403
    assert api.get("library").json()["entries"] == before


def test_without_keys_the_page_answers_only_to_loopback_names(ui, tmp_path):
    assert client(ui).get("library", headers={"host": "rebound.example"}).status_code == 403
    assert "SKETCHSHAPE_API_KEY" in run("ui", "--library", tmp_path, "--host", "0.0.0.0").stderr


def test_every_route_needs_a_key_and_a_search_key_can_only_search(stack, address, served, tmp_path):
    [added] = served.add(write_wedge(tmp_path / "a.obj"))
    statuses, params = {}, {"id": added.id, "pair": served.add_pair(SKETCHES / "chair.png", added.id).id}
    for path, methods in httpx2.get(f"{address}/openapi.json", trust_env=False).json()["paths"].items():
        files = {"sketch": (SKETCHES / "chair.png").read_bytes()}
        statuses[path.removeprefix("/api/v1/")] = [
            {
                client(address, key).request(each, address + path, params=params, files=files).status_code
                for each in methods
            }
            for key in (None, stack.key("search"))
        ]
    allowed, refused = [{401}, {200}], [{401}, {403}]
    reads = dict.fromkeys(
        ["library", "libraries", "search", "view", "duplicates", "entries", "entry", "labels", "pairs", "pair-drawing"],
        allowed,
    )
    writes = ["upload", "add", "update", "remove", "restore", "trash", "empty-trash", "import", "check", "reindex"]
    writes += ["history", "add-pair", "remove-pairs", "create-library", "delete-library", "restore-library"]
    assert statuses == reads | dict.fromkeys(["download", "export", *writes], refused)


def test_a_search_key_sees_no_path_by_either_protocol(stack, address, served, tmp_path):
    [added] = served.add(path := write_wedge(tmp_path / "a.obj"))
    library, sketch = stack.connect(stack.key("search")), {"sketch": (SKETCHES / "chair.png").read_bytes()}
    found = [library.get(added.id), *library.list(), *library.search(sketch["sketch"])]
    assert ([each.source for each in found], served.get(added.id).source) == ([""] * 3, str(path))
    with pytest.raises(AccessError, match="write scope"):
        library.trash()
    api = client(address, stack.key("search"))
    for reply in (api.get("entries"), api.get("entry", params={"id": added.id}), api.post("search", files=sketch)):
        assert (added.id in reply.text, str(tmp_path) in reply.text) == (True, False)


def test_a_search_key_of_ui_sees_no_path_even_in_an_error(tmp_path):
    (library := sketchshape.open(tmp_path / "library", model=TINY_MODEL)).add(write_wedge(tmp_path / "a.obj"), id="a")
    create_keys(tmp_path / "keys.json")
    keys, site = read_keys(tmp_path / "keys.json"), site_of(library, Keyring(tmp_path / "keys.json", None))
    harm(library.engine.catalog.store, keys_of(library.engine.catalog.store, "a")["features"])
    for name, sees in {"search": False, "admin": True}.items():
        api = TestClient(create_app(site), headers={"authorization": f"Bearer {keys[name].key}"})
        replies = [api.get("/api/v1/entry", params={"id": "a"}), api.post("/api/v1/search", data={"like": "a"})]
        assert [(reply.status_code, str(tmp_path) in reply.text) for reply in replies] == [(200, sees), (409, sees)]


def test_only_the_pages_of_allowed_origins_may_call(tmp_path):
    library = sketchshape.open(tmp_path / "library", model=TINY_MODEL)
    app = create_app(site_of(library, allowed_origins="https://Wiki.example.com/, http://localhost:3000"))
    for origin, is_allowed in {
        "https://wiki.example.com": True,
        "http://wiki.example.com": False,
        "null": False,
    }.items():
        api = TestClient(app, "http://127.0.0.1", headers={"origin": origin})
        asking = {
            "access-control-request-method": "POST",
            "access-control-request-headers": "authorization,content-type",
        }
        for reply in (api.options("/api/v1/update", headers=asking), api.get("/api/v1/entries")):
            assert (reply.is_success, reply.headers.get("access-control-allow-origin") == origin) == (
                is_allowed,
                is_allowed,
            )


@pytest.mark.slow
def test_a_library_is_exported_checked_reindexed_and_imported_over_http(api, tmp_path):
    entry = api.post("upload", files={"mesh": ("a.obj", write_wedge(tmp_path / "a.obj", 7).read_bytes())}).json()
    export = api.get("export").content
    api.post("remove", json={"ids": [entry["id"]], "undoable": False})
    assert (api.post("reindex").status_code, api.post("check").json()) == (200, [])
    results = api.post("import", files={"export": export}).json()["results"]
    assert [result["id"] for result in results if result["status"] == "added"] == [entry["id"]]


def test_the_stack_serves_no_linked_file_from_its_own_disk(address, served, tmp_path):
    [added] = served.add(write_wedge(tmp_path / "a.obj"), link=True)
    assert client(address, KEY).get("download", params={"id": added.id}).is_client_error


def test_a_body_past_the_limit_is_refused(address):
    assert client(address, KEY).post("upload", files={"mesh": ("a.obj", bytes(49 << 20))}).status_code == 413
