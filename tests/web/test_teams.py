"""A page that several people use: keys, other clients, and a server that is slow, hung or stopped."""

import re
import signal
import subprocess
import threading
import time

import pytest
from playwright.sync_api import expect

import sketchshape
from sketchshape.models.backbones.siglip import SiglipConfig
from sketchshape_services.ports import free_port, listen
from sketchshape_services.web.app import create_server
from tests import mesh_files as saved
from tests.commands import json_lines, run
from tests.samples import MODELS, SKETCHES, TINY_MODEL, copy_examples, one_quick, write_wedge
from tests.stack import KEY, eventually, grpcurl, scrape
from tests.web.using import CHAIR, draw, names, press, ranked_names, running_ui, sign_in, site_of, ui_process, visit


def test_a_small_team_shares_a_folder_with_keys_on_the_page_and_over_grpc(page, tmp_path):
    folder, port = tmp_path / "library", free_port()
    scopes = [word for scope in ("search", "download", "write") for word in ("--scope", scope)]
    admin, guest = (
        run("keys", "add", *how, "--library", folder).stdout.strip() for how in (["ada", *scopes], ["guest"])
    )
    listed = json_lines(run("keys", "list", "--library", folder, "--json").stdout)
    assert listed == [
        {"name": "ada", "scopes": ["download", "search", "write"]},
        {"name": "guest", "scopes": ["search"]},
    ]
    everywhere = run("keys", "add", "all", "--scope", "*:search", "--library", folder).stdout.strip()
    with running_ui(
        folder, "--model", TINY_MODEL, "--grpc-port", port, "--metrics-port", metrics := free_port()
    ) as address:
        server, path = ("--server", f"127.0.0.1:{port}"), write_wedge(tmp_path / "a.obj")
        assert "lacks the write scope" in run("add", path, *server, SKETCHSHAPE_API_KEY=guest).stderr
        assert run("add", path, *server, SKETCHSHAPE_API_KEY=admin).returncode == 0
        assert (
            "only its default library"
            in run("list", "--server", f"{server[1]}/other", SKETCHSHAPE_API_KEY=everywhere).stderr
        )
        assert "SERVING" in grpcurl(server[1], "grpc.health.v1.Health/Check").stdout.split('"')
        assert "LibraryService.Search" in grpcurl(server[1], "list", "sketchshape.v1.LibraryService").stdout
        assert {
            'library_entries{library="default"} 1.0',
            'calls_total{code="OK",library="default",method="Upload"} 1.0',
        } <= {line.removeprefix("sketchshape_") for line in scrape(metrics).splitlines()}

        page.goto(address)
        press(page.locator("#question"), "Cancel")
        press(page, "Sign in")
        sign_in(page, admin)
        expect(names(page)).to_have_text(["a.obj"])
        page.get_by_label("Menu").click()
        press(page, "Change the key")
        sign_in(page, "wrong")
        expect(page.locator("#question .error")).to_have_text("The server does not know this key.")
        press(page.locator("#question"), "Cancel")
        page.reload()
        expect(page.get_by_role("button", name="Add models")).to_be_visible()

        page.get_by_label("Menu").click()
        press(page, "Sign out")
        expect(page.get_by_label("API key")).to_be_visible()
        assert "a.obj" not in page.content()
        sign_in(page, guest)
        expect(names(page)).to_have_text(["a.obj"])
        expect(page.get_by_role("button", name=re.compile("Download|Add models"))).to_have_count(0)
        assert run("keys", "revoke", "guest", "--library", folder).returncode == 0
        expect(page.locator("#question .error")).to_contain_text("no longer knows")
        assert "a.obj" not in page.content()
        assert "valid API key" in run("list", *server, SKETCHSHAPE_API_KEY=guest).stderr


def test_the_stacks_page_browses_draws_and_offers_only_what_a_key_allows(page, stack, served_default, tmp_path):
    served_default.add(copy_examples(tmp_path, "chair_oak", "lamp_shade"))
    page.goto(f"http://127.0.0.1:{stack.http_port}")
    sign_in(page, stack.key("search"))
    expect(page.locator("#size")).to_have_text("2 models")
    draw(page, CHAIR)
    assert ranked_names(page) == ["chair_oak.glb", "lamp_shade.glb"]
    expect(page.get_by_role("button", name=re.compile("Download|Add models"))).to_have_count(0)


@pytest.mark.slow
def test_a_drawing_is_searched_while_the_first_words_wait_for_their_network(page, gallery_folder, monkeypatch):
    loading, loaded, real = threading.Event(), threading.Event(), SiglipConfig.text_tower
    monkeypatch.setattr(SiglipConfig, "text_tower", lambda *given: (loading.set(), loaded.wait(120), real(*given))[2])
    library = sketchshape.open(gallery_folder)
    server = create_server(site_of(library))
    with listen("127.0.0.1", port := free_port(), "") as listener:
        (serving := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            visit(page, f"http://127.0.0.1:{port}")
            page.get_by_label("Words").fill("piano")
            expect(page.locator("#named .name")).to_have_text(["piano_grand.glb"])
            expect(page.locator("#state")).to_contain_text("The first search with words")
            assert loading.is_set()
            page.get_by_label("Words").fill("")
            draw(page, CHAIR)
            assert ranked_names(page)[0].startswith("chair")
        finally:
            loaded.set()
            server.should_exit = True
            serving.join()


@pytest.mark.slow
def test_a_hung_server_is_reported_and_the_page_goes_on_when_it_wakes(page, tmp_path):
    with ui_process(tmp_path / "library", "--model", TINY_MODEL) as (process, address):
        visit(page, address)
        process.send_signal(signal.SIGSTOP)
        expect(page.locator("#offline")).to_contain_text("not answering")
        process.send_signal(signal.SIGCONT)
        expect(page.locator("#offline")).to_be_hidden()


@pytest.mark.parametrize("seconds", one_quick(1.5, 0, 0.5, 1, 2, 3, 4, 6, 8))
def test_ctrl_c_while_the_networks_load_ends_it_cleanly(gallery_folder, seconds):
    with running_ui(gallery_folder):  # which checks the status
        time.sleep(seconds)


@pytest.mark.slow
def test_each_example_in_the_docs_works(page, shelf, tmp_path):
    address, library = shelf
    (tmp_path / "chair.png").symlink_to(SKETCHES / "chair.png")
    (tmp_path / "chair.glb").symlink_to(MODELS / "chair_oak.glb")
    library.upload("chair.glb", (MODELS / "chair_oak.glb").read_bytes(), id="ID")
    pair = library.add_pair(SKETCHES / "lamp.png", "ID")
    page.goto(f"{address}/docs/")
    eventually(page.locator("pre").count)
    examples = page.locator("pre").all_text_contents()
    assert len(examples) == page.locator("h2").count() == 29
    library.export(tmp_path / "library.zip")
    for example in examples:
        command = example.replace("curl", "curl --silent --fail-with-body --noproxy '*'", 1).replace("PAIR", pair.id)
        done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0 or ("-library" in example and "only its default" in done.stdout), (
            example,
            done.stdout,
        )
    assert library.get("ID").name == "Oak chair"


def test_a_key_leads_to_its_own_library_and_the_page_changes_between_them_and_shows_who_did_what(page, stack, teams):
    ours, theirs = teams
    ours.connect().upload("ours.obj", saved.obj(), id="a")
    theirs.connect().upload("theirs.obj", saved.obj())
    ours.connect().update("a", add_tags=["<b>new"])
    page.goto(f"http://127.0.0.1:{stack.http_port}")
    sign_in(page, ours.key)
    expect(names(page)).to_have_text(["ours.obj"])
    expect(page.get_by_label("Which library").locator("option")).to_have_text([ours.name])
    names(page).click()
    expect(page.locator("#model .history li")).to_contain_text(
        [f'changed by {ours.name}, tags: none → ["<b>new"]', "added"]
    )
    page.reload()
    press(page.locator("#model"), "Close")
    page.get_by_label("Menu").click()
    press(page, "Change the key")
    sign_in(page, KEY)
    page.get_by_label("Which library").select_option(theirs.name)
    expect(names(page)).to_have_text(["theirs.obj"])
