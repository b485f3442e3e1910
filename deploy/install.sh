#!/usr/bin/env bash
# The last step of both images: sketchshape beside conda-forge's torch, and all that it would fetch later.
set -euo pipefail
cd /source
grep -E '^(ray|grpcio|protobuf|pymilvus|milvus-lite|onnx)' constraints.txt > /tmp/constraints.txt
pip install --no-cache-dir --constraint /tmp/constraints.txt '.[serve,train]'
SKETCHSHAPE_DEVICE=cpu sketchshape warm
python -c 'from sketchshape.models.backbones import resnet; [*map(resnet.published_weights, resnet.PUBLISHED)]'  # to train from
chown -R sketchshape /opt/cache
