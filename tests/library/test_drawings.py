"""Engineering drawings, and steering, in every library."""

import io

import pytest

from sketchshape import InputError, NotFoundError
from tests import drawings
from tests.samples import SKETCHES, copy_examples, wedges


def kinds(views):
    return [view.kind for view in views]


def assert_same(hits, others):
    """A service encodes a sketch in a batch with other callers', which moves a score's last digits."""
    assert {hit.id: hit.score for hit in hits} == pytest.approx({hit.id: hit.score for hit in others}, abs=1e-5)


@pytest.mark.served_quickly
def test_a_part_is_found_from_its_print_its_sheet_and_its_section(default_library):
    library = drawings.add_parts(default_library)
    assert library.search(drawings.dimensioned_plate())[0].id in ("plate", "thick plate")
    for name, thickness in {"plate": 10, "thick plate": 45}.items():
        assert library.search(drawings.plate_sheet(thickness))[0].id == name
    for mode in ("fast", "refined"):
        best = library.search(drawings.bush_section(), mode=mode)[0]
        assert (best.id, best.good) == ("stepped bush", True)

    views = library.read(sheet := drawings.plate_sheet(10))
    assert kinds(views) == ["view"] * 3
    assert kinds(library.read(drawings.bush_section())) == ["section"]
    assert_same(library.search(views[0], other_sides=views[1:]), library.search(sheet))
    assert library.search(sheet, as_drawn=True)[0].score < library.search(sheet)[0].score - 0.1
    with pytest.raises(InputError, match="16 views, and the limit is 12"):
        library.search(drawings.many_views())

    for plain in (drawings.clean_plate(), SKETCHES / "chair.png", SKETCHES / "bed.ndjson"):
        assert kinds(library.read(plain)) == ["sketch"]
        assert_same(library.search(plain), library.search(plain, as_drawn=True))


@pytest.mark.slow
def test_a_drawing_is_read_however_it_was_saved(default_library):
    library = drawings.add_parts(default_library)
    page = drawings.printed(drawings.plate_sheet(45))
    page.rotate(4, 3, expand=True, fillcolor="white").convert("L").save(scan := io.BytesIO(), "JPEG", quality=60)
    blueprint = page.convert("L").point(lambda level: 255 - level * 3 // 4)
    for saved in (page, scan.getvalue(), blueprint, drawings.pdf_of(drawings.plate_sheet(45))):
        assert kinds(library.read(saved)) == ["view"] * 3
        assert library.search(saved)[0].id == "thick plate"
    assert kinds(library.read(drawings.angle_dxf())) == ["view"] * 2
    assert library.search(drawings.angle_dxf())[0].id == "angle"

    book = drawings.pdf_of(drawings.text_page(), drawings.bush_section())
    with pytest.raises(InputError, match=r"2 of its pages may have a drawing \(1, 2\); choose a page"):
        library.search(book)
    assert library.read(book, page=1) == []
    assert library.search(book, page=2)[0].id == "stepped bush"


@pytest.mark.slow
def test_examples_steer_a_sketch_and_words_towards_their_like_and_away_from_it(default_library, tmp_path):
    library = default_library
    library.add(copy_examples(tmp_path, "chair_oak", "chair_arms", "table_long", "table_round"))

    def lead(**asked):
        """Of the other table over the other chair."""
        scores = {hit.name: hit.score for hit in library.search(**asked)}
        return scores["table_round.glb"] - scores["chair_arms.glb"]

    for asked in ({"sketch": SKETCHES / "chair.png"}, {"text": "furniture"}):
        assert lead(**asked, more_like="table_long.glb") > lead(**asked, more_like="chair_oak.glb") + 0.05
        assert lead(**asked, not_like="chair_oak.glb") > lead(**asked, not_name="oak")
        assert lead(**asked, not_like="table_long.glb") < lead(**asked, not_name="long")


def test_entries_that_steer_are_left_out_and_must_exist(library, tmp_path):
    first, second, *rest = (result.id for result in library.add(wedges(tmp_path, 5)))
    sketch = SKETCHES / "chair.png"
    hits = library.search(sketch, more_like=first, not_like=[second], top_k=3)
    assert {hit.id for hit in hits} == set(rest)
    with pytest.raises(NotFoundError):
        library.search(sketch, not_like="nothing")
    with pytest.raises(InputError, match="both more like an entry and not like it"):
        library.search(sketch, more_like=first, not_like=first)
    with pytest.raises(InputError, match="steer a search"):
        library.search(more_like=first)
