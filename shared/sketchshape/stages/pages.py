"""What the sketch encoder makes of a drawing that may be a page."""

from dataclasses import replace

from sketchshape.api.queries import Drawing
from sketchshape.sketches.pages import find_views, lies_apart
from sketchshape.stages.interfaces import Pipeline

# Log odds of being a page. From the first a picture is read, and from the second the reader may change a lone view.
DOUBTFUL, LIKELY = -0.5, 0.5


def views_of(drawing: Drawing, pipeline: Pipeline) -> list[Drawing]:
    """Those on its page, which may be none; or, if it is a plain sketch, itself."""
    plain, reader = replace(drawing, page=None), pipeline.model.config.reader
    if not (reader and drawing.page):
        return [plain]
    [odds] = pipeline.encoder.glance(drawing.picture[None])
    if odds < DOUBTFUL and not lies_apart(drawing.picture):
        return [plain]
    views = find_views(drawing.page(), reader.size, pipeline.encoder.segment)
    return [plain] if views is None or (odds < LIKELY and len(views) < 2) else views
