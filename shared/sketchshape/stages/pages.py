"""What the sketch encoder makes of a drawing that may be a page."""

from sketchshape.api.queries import Drawing
from sketchshape.sketches.pages import find_views, lies_apart
from sketchshape.stages.interfaces import Pipeline

LIKELY = 0.5  # log odds of being a page


def views_of(drawing: Drawing, pipeline: Pipeline) -> list[Drawing]:
    """Those on its page, which may be none; or, if it is a plain sketch, itself."""
    plain, reader = drawing.as_drawn, pipeline.model.config.reader
    if not (reader and drawing.page):
        return [plain]
    is_page = pipeline.encoder.glance(drawing.picture[None])[0] >= LIKELY
    if not (is_page or lies_apart(drawing.picture)):
        return [plain]
    views = find_views(drawing.page(), reader.size, pipeline.encoder.segment)
    return views if views is not None and (is_page or len(views) > 1) else [plain]
