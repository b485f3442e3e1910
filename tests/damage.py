"""Ways in which stored objects and clients go wrong."""

import threading
from contextlib import contextmanager

from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.v1 import library_pb2 as pb

HARMS = {"cut": "corrupt", "empty": "corrupt", "flip": "corrupt", "delete": "missing"}  # and what a check calls each


def harm(store, key, how="cut"):
    data = store.get(key)
    if how == "delete":
        store.delete(key)
    elif how == "flip":
        store.put(key, data[:-5] + bytes([data[-5] ^ 1]) + data[-4:])
    else:
        store.put(key, data[: len(data) // 2 * (how == "cut")])


def keys_of(store, entry_id):
    catalog = Catalog(store, "")
    record = catalog.find(entry_id)
    return {
        "entry": layout.entry_key(record.slot),
        "original": layout.original_key(record.entry.digest, 0),
        "mesh": layout.normal_form_key(record.shape),
        "features": catalog.feature_keys(catalog.generation(), record)["look"],
        "holder": layout.holder_key(record.entry.digest, record.slot),
    }


@contextmanager
def stalled(connection, methods):
    """A call of each method, whose client sends at most the start of it. Gives their futures."""
    over, calls = threading.Event(), []

    def silence(method):
        if method == "Upload":
            yield pb.UploadRequest(header={"entry": {"file_name": "a.obj"}}).SerializeToString()
        over.wait()

    for method in methods:
        call = connection.channel.stream_stream(f"/sketchshape.v1.LibraryService/{method}")
        calls.append(call(silence(method), metadata=connection.metadata))
    try:
        yield calls
    finally:
        for call in calls:
            call.cancel()
        over.set()
