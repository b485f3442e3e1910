"""An entry as a row in Milvus, and back."""

import base64
import hashlib
import json
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sketchshape.limits import MAX_ID_BYTES, MAX_TAGS
from sketchshape.storage.layout import Features, Record, hashed

if TYPE_CHECKING:
    from pymilvus import CollectionSchema, MilvusClient

Row = dict[str, Any]
CACHED_ROWS = 8192
LEAD_FIELDS = ["revision", "entry_id", "halves"]
CANDIDATE_FIELDS = [*LEAD_FIELDS, "entry", "features"]


@dataclass(frozen=True)
class Lead:
    """The small part of a row that ranking by category needs."""

    id: str
    revision: str
    semantic: NDArray[np.floating]


@dataclass(frozen=True)
class Candidate:
    """All that matching views and a hit need, so that a search reads nothing from the store per entry."""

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
    fields.add_field("entry_id", text, max_length=MAX_ID_BYTES)
    # The semantic vector again, as text: Milvus Lite returns a vector field one Python float at a time.
    fields.add_field("halves", text, max_length=65535)
    fields.add_field("entry", text, max_length=65535)
    fields.add_field("features", text, max_length=65535)
    return fields


def to_row(record: Record, features: Features) -> Row:
    entry = record.entry
    text = json.dumps([entry.name, entry.tags, entry.metadata, record.shape], ensure_ascii=False)
    halves = base64.b64encode(features.semantic.astype("<f2").tobytes()).decode()
    arrays = base64.b64encode(replace(features, semantic=np.zeros(0)).encode()).decode()
    return {
        "slot": record.slot,
        "semantic": features.semantic,
        "tags": [hashed(tag) for tag in entry.tags],
        "revision": hashlib.sha256((record.slot + text + halves + arrays).encode()).hexdigest()[:32],
        "entry_id": entry.id,
        "halves": halves,
        "entry": text,
        "features": arrays,
    }


@lru_cache(CACHED_ROWS)
def _to_vector(halves: str) -> NDArray[np.floating]:
    return np.frombuffer(base64.b64decode(halves), "<f2").astype(np.float32)


def to_lead(row: Row) -> Lead:
    return Lead(row["entry_id"], row["revision"], _to_vector(row["halves"]))


def to_candidate(row: Row, views: int) -> Candidate:
    lead, (name, tags, metadata, shape) = to_lead(row), json.loads(row["entry"])
    features = Features.decode(base64.b64decode(row["features"]))
    seen = np.broadcast_to(features.view_specific, (views, features.view_specific.shape[1]))  # a photo has only one
    return Candidate(lead.id, name, tuple(tags), metadata, shape, Features(lead.semantic, seen, features.surface))
