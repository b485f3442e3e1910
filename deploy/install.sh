#!/usr/bin/env bash
# The last step of both images: sketchshape beside conda-forge's torch, and all that it would fetch later.
set -euo pipefail
cd /source
grep -E '^(ray|grpcio|protobuf|pymilvus|milvus-lite|onnx|transformers)' constraints.txt > /tmp/constraints.txt
pip install --no-cache-dir --constraint /tmp/constraints.txt '.[serve,train]'
SKETCHSHAPE_DEVICE=cpu sketchshape warm
python -c '
from huggingface_hub import snapshot_download
from sketchshape.models.config import SiglipConfig
config = SiglipConfig()
snapshot_download(config.repository, revision=config.revision, allow_patterns=["*.json", "*.model"])
'
chown -R sketchshape /opt/cache
