"""The Serve application. `serve.yaml` sizes its deployments."""

from typing import Any

from ray import serve

from sketchshape_services.deployments.gateway import Gateway
from sketchshape_services.deployments.index_writer import IndexWriter
from sketchshape_services.deployments.ingest_worker import IngestWorker
from sketchshape_services.deployments.stages import Embedder, Renderer, SketchEncoder, ViewpointPredictor


def _deploy(name: str, kind: type, *arguments: Any) -> Any:
    return serve.deployment(kind, name=name).bind(*arguments)


_stages = [
    _deploy("sketch_encoder", SketchEncoder),
    _deploy("viewpoint_predictor", ViewpointPredictor),
    _deploy("renderer", Renderer),
    _deploy("embedder", Embedder),
]
_others = [_deploy("ingest_worker", IngestWorker, *_stages), _deploy("index_writer", IndexWriter, *_stages)]
app = _deploy("gateway", Gateway, _stages, _others)
