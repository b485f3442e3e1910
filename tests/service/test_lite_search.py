from collections import Counter

import numpy as np
import pytest
from milvus_lite.adapter.grpc.server import start_server_in_thread
from milvus_lite.search.executor_indexed import execute_search_with_index
from pymilvus import DataType, MilvusClient

from sketchshape_services.stack import lite_search

KEYS, DIMENSIONS = 120, 8


@pytest.fixture
def milvus(tmp_path):
    """Milvus Lite in this process, where the shortcut can be watched."""
    lite_search.install_shortcut()
    server, database, port = start_server_in_thread(str(tmp_path), host="127.0.0.1")
    client = MilvusClient(f"http://127.0.0.1:{port}")
    schema = client.create_schema()
    schema.add_field("key", DataType.VARCHAR, is_primary=True, max_length=8)
    schema.add_field("vector", DataType.FLOAT_VECTOR, dim=DIMENSIONS)
    schema.add_field("step", DataType.INT64)
    index = client.prepare_index_params()
    index.add_index("vector", "FLAT", metric_type="IP")
    client.create_collection("rows", schema=schema, index_params=index)
    yield client
    client.close()
    server.stop(0).wait()
    database.close()


@pytest.mark.parametrize("seed", range(3))
def test_the_shortcut_finds_what_milvus_lite_and_numpy_do_through_replacements_and_deletions(milvus, monkeypatch, seed):
    random, live, ways, real = np.random.default_rng(seed), {}, Counter(), lite_search.shortcut

    def compared(**request):
        hits = real(**request)
        ways["in full" if hits is None else "shortcut"] += 1
        if hits is not None:
            [theirs] = execute_search_with_index(**request)
            assert hits == [hit | {"distance": pytest.approx(hit["distance"], abs=1e-5)} for hit in theirs]
        return hits

    monkeypatch.setattr(lite_search, "shortcut", compared)
    for step in range(12):
        keys = [str(key) for key in random.choice(KEYS, random.integers(1, KEYS), replace=False)]
        if step % 3 == 2:
            milvus.delete("rows", ids=keys)
            live = {key: row for key, row in live.items() if key not in keys}
        else:
            rows = {key: {"key": key, "vector": random.normal(size=DIMENSIONS).tolist(), "step": step} for key in keys}
            milvus.upsert("rows", list(rows.values()))
            live |= rows
        if step % 4 != 1:
            milvus.flush("rows")
        for count in (1, 5, 2 * KEYS):
            query = random.normal(size=DIMENSIONS)
            [found] = milvus.search("rows", [query.tolist()], limit=count, output_fields=["step"])
            truth = sorted(live.values(), key=lambda row: -query @ row["vector"])[:count]
            assert [(hit["key"], hit["entity"]["step"]) for hit in found] == [(r["key"], r["step"]) for r in truth]
    assert ways["shortcut"] and ways["in full"]
