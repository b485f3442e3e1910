import os
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import psutil
import pytest
from filelock import FileLock
from PIL import Image

from sketchshape import Runtime
from sketchshape_services.cli.sheet import CELL, GAP
from tests import mesh_files as saved
from tests.commands import COMMAND, json_lines, run, run_process
from tests.samples import MODELS, SKETCHES, TINY_MODEL, copy_examples, write_wedge
from tests.stack import eventually

CHAIR = SKETCHES / "chair.png"


@pytest.fixture
def cli(tmp_path):
    return partial(run, SKETCHSHAPE_LIBRARY=tmp_path / "library", SKETCHSHAPE_MODEL=TINY_MODEL)


def test_a_library_is_made_edited_moved_and_emptied(cli, tmp_path):
    write_wedge(tmp_path / "in/[red]a\x1b.obj")
    write_wedge(tmp_path / "in" / os.fsdecode(b"caf\xe9.obj"), height=2)
    (tmp_path / "in/empty.stl").touch()
    done = cli("add", tmp_path / "in", "--tag", "old", "--json")
    first, second, bad = json_lines(done.stdout)
    assert (done.returncode, first["status"], second["triangles"], bad["status"]) == (
        1,
        "added",
        4,
        "refused",
    )
    assert f"refused {tmp_path}/in/empty.stl: it is empty" in cli("add", tmp_path / "in").stderr

    assert "[red]a\\x1b.obj" in cli("list").stdout
    cli("update", first["id"], "--name", "b", "--tag", "new", "--untag", "old", "--set", "k=a=b")
    [entry] = json_lines(cli("get", first["id"], "--json").stdout)
    assert (entry["name"], entry["tags"], entry["metadata"]) == ("b", ["new"], {"k": "a=b"})

    assert cli("export", tmp_path / "all.zip").returncode == 0
    assert cli("import", tmp_path / "all.zip", "--library", tmp_path / "copy").returncode == 0
    assert json_lines(cli("list", "--tag", "new", "--json", "--library", tmp_path / "copy").stdout) == [entry]
    assert cli("remove", "nope", first["id"], second["id"]).returncode == 1
    assert cli("reindex").returncode == 0
    assert cli("list", "--json").stdout == ""


def test_a_collection_is_accounted_for_filtered_and_checked_for_duplicates(cli, tmp_path):
    for name, height in {"M8 bolt": 8, "M8 bolt copy": 8, "M10 bolt": 10}.items():
        write_wedge(tmp_path / f"in/{name}.obj", height)
    (tmp_path / "in/frame.sldprt").touch()
    done = cli("add", tmp_path / "in", "--units", "cm")
    assert (done.returncode, done.stderr.splitlines()[-1]) == (0, "3 added, 1 skipped")
    assert f"skipped {tmp_path}/in/frame.sldprt: its format is not supported" in done.stderr
    assert "20 × 100 × 10 mm" in cli("list", "--size", "90..").stdout
    [group] = json_lines(cli("duplicates", "--json").stdout)
    assert (group["kind"], group["names"], len(group["ids"])) == ("file", ["M8 bolt copy.obj", "M8 bolt.obj"], 2)
    [found] = json_lines(cli("search", CHAIR, "--name", "m8", "--size", "..80", "--distinct", "--json").stdout)
    assert [hit["size"] for hit in found["hits"]] == [[20, 80, 10]]
    assert json_lines(cli("update", "M10 bolt.obj", "--up", "-x", "--json").stdout)[0]["up"] == "-x"
    assert "No entry holds that part" in cli("search", "--containing", "M10 bolt.obj").stderr


def test_the_trash_the_filters_and_paging_have_their_commands(cli, tmp_path):
    def names(*arguments):
        return [entry["name"] for entry in json_lines(cli(*arguments, "--json").stdout)]

    cli("add", write_wedge(tmp_path / "in/bare/a.obj", 30).parent)
    cli("add", write_wedge(tmp_path / "in/metric/b.obj", 3).parent, "--units", "cm", "--tag", "t")
    table = cli("search", CHAIR, "--size", "25..35").stdout
    assert ("2 × 30 × 1 (no units)" in table, "20 × 30 × 10 mm" in table) == (True, True)
    for flags in (
        ["--size", "1..2in"],
        ["--folder", "metric"],
        ["--not-folder", "bare"],
        ["--any-tag", "t"],
        ["--offset", 1],
    ):
        assert names("list", *flags) == ["b.obj"]
    assert json_lines(cli("labels", "--json").stdout)[0]["folders"] == {"bare": 1, "metric": 1}
    assert (cli("remove", "a.obj", "b.obj").returncode, names("trash")) == (0, ["b.obj", "a.obj"])
    assert "was removed from the library" in cli("add", tmp_path / "in/bare").stderr
    assert [cli("restore", "b.obj").returncode for _ in range(2)] == [0, 1]
    assert ("1 dropped" in cli("empty-trash").stderr, names("trash"), names("list", "--tag", "t")) == (
        True,
        [],
        ["b.obj"],
    )


def test_pairs_are_kept_listed_drawn_and_deleted(cli, tmp_path):
    cli("add", write_wedge(tmp_path / "a.obj"))
    done = cli("pairs", "add", CHAIR, tmp_path / "absent.png", "a.obj", "--json")
    kept, refused = json_lines(done.stdout)
    assert (done.returncode, kept["error"], refused["id"], "absent.png" in refused["error"]) == (1, None, None, True)
    assert cli("pairs", "add", CHAIR, SKETCHES / "lamp.png", "a.obj", "--together").returncode == 0
    first, both = json_lines(cli("pairs", "list", "a.obj", "--json").stdout)
    assert kept == first | {"path": str(CHAIR), "error": None}
    assert (cli("pairs", "list").stdout.count("a.obj"), cli("history").stdout.count("paired")) == (2, 2)
    cli("pairs", "get", both["id"], tmp_path / "pair.png")
    assert Image.open(tmp_path / "pair.png").size == (512, 256)
    done = cli("pairs", "remove", first["id"], "nothing", "--json")
    assert (done.returncode, [line["status"] for line in json_lines(done.stdout)]) == (1, ["removed", "refused"])
    assert json_lines(cli("pairs", "list", "--json").stdout) == [both]


@pytest.mark.slow
def test_updates_that_wait_for_each_other_both_count(cli, tmp_path):
    cli("add", write_wedge(tmp_path / "a.obj"))
    with FileLock(tmp_path / "library/locks/writer"):
        command = [*COMMAND, "update", "a.obj", "--library", tmp_path / "library", "--tag"]
        waiting = [subprocess.Popen([*command, tag], stdout=subprocess.DEVNULL) for tag in "ab"]
        eventually(lambda: all(psutil.Process(each.pid).cpu_percent(0.2) < 10 for each in waiting))
    assert [each.wait() for each in waiting] == [0, 0]
    assert json_lines(cli("get", "a.obj", "--json").stdout)[0]["tags"] == ["a", "b"]


@pytest.mark.parametrize("members", [{"a.stl": b"cut short", "b.obj": b"v 0 0 0"}, {"a.blend": b"x"}])
def test_a_named_archive_that_gives_no_model_is_a_failure(cli, tmp_path, members):
    (tmp_path / "pack.zip").write_bytes(saved.zipped(members))
    done = cli("add", tmp_path / "pack.zip")
    assert (done.returncode, "holds no model that could be added" in done.stderr) == (1, True)


def test_search_answers_each_query_in_order_and_draws_the_matching_views(gallery, gallery_folder, tmp_path):
    Image.new("L", (50, 50), 255).save(tmp_path / "blank.png")
    queries = [CHAIR, tmp_path / "blank.png", SKETCHES / "table.svg"]
    done = run("search", *queries, "--library", gallery_folder, "--top-k", 3, "--json", "--sheet", tmp_path / "s.png")
    chair, blank, table = json_lines(done.stdout)
    assert done.returncode == 1
    assert [line["query"] for line in (chair, blank, table)] == list(map(str, queries))
    assert "nothing is drawn" in blank["error"]
    hit = gallery.search(CHAIR)[0]
    assert (chair["hits"][0]["id"], len(table["hits"])) == (hit.id, 3)
    tile = np.asarray(Image.open(tmp_path / "s.png"))[GAP : GAP + CELL, 2 * GAP + CELL : 2 * GAP + 2 * CELL]
    np.testing.assert_array_equal(tile, gallery.view(hit.id, hit.azimuth, hit.elevation, size=CELL).convert("RGB"))


@pytest.mark.slow
def test_search_takes_words_a_photo_or_a_shape(gallery, gallery_folder, tmp_path):
    [piano] = gallery.search(text="piano", top_k=1)
    gallery.view(piano.id, 50, 25).save(photo := tmp_path / "photo.jpg")
    for flags in (["--text", "piano"], ["--photo", photo], ["--like", MODELS / "piano_grand.glb"]):
        done = run("search", *flags, "--library", gallery_folder, "--top-k", 1, "--json", "--sheet", tmp_path / "s.png")
        assert (done.returncode, json_lines(done.stdout)[0]["hits"][0]["name"]) == (0, "piano_grand.glb")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["search", CHAIR, "--like", "x"], 2, "give sketches"),
        (["search", CHAIR, "--top-k", "10001"], 2, "10000"),
        (["search", CHAIR, "--sheet", "sheet.txt"], 2, ".png"),
        (["list", "--size", "20"], 2, "MIN..MAX"),
        (["list", "--size", "5..1"], 2, "5 is more than 1"),
        (["search", "--name", "bolt"], 2, "use list"),
        (["add", "a.obj", "--set", "novalue"], 2, "KEY=VALUE"),
        (["add", "a.obj", "--tag", ""], 2, "tag"),
        (["add", "a.obj", "--model", "nope"], 1, "no model nope"),
        (["search", CHAIR], 1, "no library at"),
        (["import", "absent.zip"], 1, "absent.zip cannot be read"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(cli, arguments, status, message):
    done = cli(*arguments)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_process_ends_a_mistake_with_a_message_and_no_traceback(tmp_path):
    done = run_process("search", CHAIR, "--library", tmp_path / "absent")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "no library at" in done.stderr


def test_a_warm_search_imports_nothing_heavy(gallery, gallery_folder):
    gallery.search(CHAIR)
    program = f"import sketchshape, sys; sketchshape.open({str(gallery_folder)!r}, runtime=sketchshape.Runtime('cpu'))"
    program += f".search({str(CHAIR)!r}); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split()
    assert "onnxruntime" in modules
    assert not {"torch", "numba", "trimesh", "transformers", "ray"} & set(modules)


@pytest.mark.slow
def test_a_search_leaves_no_telemetry_in_the_home_folder(gallery, gallery_folder, tmp_path):
    gallery.search(CHAIR)
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    variables |= {"HOME": str(tmp_path), "SKETCHSHAPE_CACHE": str(Runtime().cache), "SKETCHSHAPE_DEVICE": "cpu"}
    assert run_process("search", CHAIR, "--library", gallery_folder, env=variables).returncode == 0
    assert not list(tmp_path.iterdir())


def test_evaluate_scores_folders_of_classes(two_view_model, tmp_path):
    cli = partial(run, SKETCHSHAPE_MODEL=two_view_model)
    for kind, names in {"chair": ["chair_oak", "chair_arms"], "umbrella": ["umbrella_open"]}.items():
        copy_examples(tmp_path / "meshes" / kind, *names)
        (tmp_path / "sketches" / kind).mkdir(parents=True)
    shutil.copy(CHAIR, tmp_path / "sketches/chair")
    shutil.copy(CHAIR, tmp_path / "sketches/umbrella")  # mislabelled, so its shape comes last
    folders = ["--gallery", tmp_path / "meshes", "--queries", tmp_path / "sketches"]
    [report] = json_lines(cli("evaluate", *folders, "--json", "--plot", tmp_path / "pr.png").stdout)
    assert (report["queries"], report["shapes"]) == (2, 3)
    assert (report["metrics"]["NN"], report["metrics"]["mAP"]) == pytest.approx((1 / 2, (1 + 1 / 3) / 2))
    assert Image.open(tmp_path / "pr.png").size == (750, 600)
    assert "66.7" in cli("evaluate", *folders).stdout
    for flags, queries in ((["--text"], 2), (["--like", "--turn", "z", "--up", "z"], 2)):
        [report] = json_lines(cli("evaluate", *folders[:2], *flags, "--json").stdout)
        assert (report["queries"], report["metrics"]["mAP"]) == (queries, 1)
