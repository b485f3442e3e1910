from concurrent.futures import ThreadPoolExecutor

from sketchshape import Runtime
from sketchshape.models.folder import find_model
from sketchshape_training.data.folders import Labelled
from sketchshape_training.evaluation.gallery import open_gallery
from tests.samples import MODELS, TINY_MODEL
from tests.stack import eventually


def test_a_second_run_on_a_gallery_says_that_it_waits_and_then_goes_on(caplog):
    caplog.set_level("INFO", "sketchshape")
    asked = [Labelled(MODELS / "lamp_desk.glb", "lamp")], find_model(TINY_MODEL), Runtime(), "y"

    def labels():
        with open_gallery(*asked) as gallery:
            return list(gallery.labels.values())

    with ThreadPoolExecutor(1) as pool:
        with open_gallery(*asked):
            assert "Waiting" not in caplog.text
            second = pool.submit(labels)
            eventually(lambda: "Waiting for another run" in caplog.text)
            assert not second.done()
        assert second.result() == ["lamp"]
