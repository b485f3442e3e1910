"""An entry as a row in Milvus, and back."""

import base64
import hashlib
import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from sketchshape.limits import MAX_TAGS
from sketchshape.storage.layout import Features, Record, hashed

if TYPE_CHECKING:
    from pymilvus import CollectionSchema, MilvusClient

Row = dict[str, Any]


@dataclass(frozen=True)
class Candidate:
    """All that re-ranking and a hit need, so that a search reads nothing from the store per entry."""

    id: str
    name: str
    tags: tuple[str, ...]
    metadata: dict[str, str]
    shape: str
    features: Features


def schema(milvus: "MilvusClient", dimensions: int) -> "CollectionSchema":
    from pymilvus import DataType

    text, fields = DataType.VARCHAR, milvus.create_schema()
    fields.add_field("slot", text, is_primary=True, max_length=32)
    fields.add_field("semantic", DataType.FLOAT_VECTOR, dim=dimensions)
    fields.add_field("tags", DataType.ARRAY, element_type=text, max_capacity=MAX_TAGS, max_length=32)
    fields.add_field("revision", text, max_length=32)
    fields.add_field("entry", text, max_length=65535)
    fields.add_field("features", text, max_length=65535)
    return fields


def to_row(record: Record, features: Features) -> Row:
    entry = record.entry
    text = json.dumps([entry.id, entry.name, entry.tags, entry.metadata, record.shape], ensure_ascii=False)
    arrays = base64.b64encode(features.encode()).decode()
    return {
        "slot": record.slot,
        "semantic": features.semantic,
        "tags": [hashed(tag) for tag in entry.tags],
        "revision": hashlib.sha256((text + arrays).encode()).hexdigest()[:32],
        "entry": text,
        "features": arrays,
    }


def to_candidate(row: Row, views: int) -> Candidate:
    entry_id, name, tags, metadata, shape = json.loads(row["entry"])
    features = Features.decode(base64.b64decode(row["features"]))
    seen = np.broadcast_to(features.view_specific, (views, features.view_specific.shape[1]))  # a photo has only one
    return Candidate(entry_id, name, tuple(tags), metadata, shape, replace(features, view_specific=seen))
