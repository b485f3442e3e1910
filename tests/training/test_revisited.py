import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchshape import InputError
from sketchshape_training.data.ground_truth import Truth, read_ground_truth
from sketchshape_training.evaluation.metrics import Judgement, average_precision, precision_at, score_protocols

GALLERY, QUERIES = [Path("g/old/a.obj"), Path("g/new/a.obj"), Path("g/b.v2.stl")], [Path("q/one.png")]
FILE = {"imlist": ["old/a", "new\\a.obj", "b.v2"], "qimlist": ["one"], "gnd": [{"easy": [2], "junk": [0], "bbx": [0]}]}


def test_average_precision_is_the_area_of_trapezoids():
    assert average_precision([1, 3], 2) == pytest.approx((1 + (1 / 2 + 2 / 3) / 2) / 2)
    assert average_precision([2], 1) == 0.25
    assert average_precision([1], 2) == 0.5
    assert average_precision([], 2) == 0


def test_precision_at_k_stops_at_the_last_positive():
    assert [precision_at([1, 3], 2, depth) for depth in (1, 2, 10)] == [1, 1 / 2, 2 / 3]
    assert precision_at([1, 3], 3, 10) == 0.2


def test_each_protocol_ignores_its_own_items_and_skips_queries_without_positives():
    first = Judgement(easy=frozenset("e"), hard=frozenset("h"), junk=frozenset("j"))
    scores = score_protocols([list("jhxe"), list("ex")], [first, Judgement(easy=frozenset("e"))])
    # The first ranking is "xe" in Easy, "hxe" in Medium and "hx" in Hard.
    assert scores["Easy"] == {"queries": 2, "mAP": (0.25 + 1) / 2, "mP@1": 0.5, "mP@5": 0.75, "mP@10": 0.75}
    assert scores["Medium"]["mAP"] == pytest.approx((19 / 24 + 1) / 2)
    assert scores["Hard"] == {"queries": 1, "mAP": 1, "mP@1": 1, "mP@5": 1, "mP@10": 1}


@given(st.permutations("abcdefxyz"))
def test_junk_changes_no_score_wherever_it_is_ranked(ranking):
    judgement = Judgement(frozenset("ab"), frozenset("cd"), frozenset("xyz"))
    without = [item for item in ranking if item not in "xyz"]
    assert score_protocols([ranking], [judgement]) == score_protocols([without], [judgement])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_ground_truth_names_files_by_the_ends_of_their_paths(tmp_path, encoding):
    (path := tmp_path / "truth.json").write_text(json.dumps(FILE), encoding=encoding)
    assert read_ground_truth(path, GALLERY, QUERIES) == [Truth(QUERIES[0], [GALLERY[2]], [], [GALLERY[0]])]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"imlist": ["a", "b.v2", "b.v2"]}, "give more of its path"),
        ({"qimlist": ["two"]}, "'two', but there is no such file"),
        ({"qimlist": []}, "1 entries for the 0"),
        ({"gnd": [{"easy": [3]}]}, "counts from 0"),
        ({"gnd": [{"hard": [-1]}]}, r"gnd\.0\.hard\.0"),
        ({"gnd": [{"ok": [1]}]}, "no query has an easy or a hard item"),
    ],
)
def test_ground_truth_that_cannot_be_used_is_refused_by_its_cause(tmp_path, change, message):
    (path := tmp_path / "truth.json").write_text(json.dumps(FILE | change))
    with pytest.raises(InputError, match=message):
        read_ground_truth(path, GALLERY, QUERIES)


def test_a_table_says_which_files_are_right_for_each_sketch(tmp_path):
    names = FILE["imlist"]
    (path := tmp_path / "truth.CSV").write_text(
        f"sketch,about,files\r\n{QUERIES[0].name},a,{names[2]}|{names[0]}\r\n", "utf-8-sig"
    )
    assert read_ground_truth(path, GALLERY, QUERIES) == [Truth(QUERIES[0], [GALLERY[2], GALLERY[0]], [], [])]
    path.write_text(f"sketch;files\n{QUERIES[0].name};{names[0]}\n")
    with pytest.raises(InputError, match="columns sketch and files"):
        read_ground_truth(path, GALLERY, QUERIES)
