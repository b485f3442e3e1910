"""Changing the model, and the stack itself, under load."""

from contextlib import suppress

import grpc
import psutil
import pytest

from tests.samples import TINY_MODEL, TWO_AZIMUTHS
from tests.stack import kill, running_stack
from tests.traffic import CHAIR, traffic_through


def test_the_model_changes_under_load_and_no_search_fails(victim, two_view_model):
    with victim.connect() as library:
        with traffic_through(victim) as traffic:
            library.reindex(two_view_model)
            traffic.flows()
            assert {hit.azimuth for hit in library.search(CHAIR)} <= TWO_AZIMUTHS
            library.reindex(TINY_MODEL)
        assert set(traffic.searches) == {grpc.StatusCode.OK}


@pytest.mark.slow
def test_two_stacks_overlap_on_one_bucket_and_either_writer_may_die(victim, tmp_path):
    with (
        running_stack(tmp_path, model=TINY_MODEL, takeover_seconds=4, **victim.stores()) as second,
        traffic_through(victim, second) as traffic,
    ):
        [writer] = victim.replicas("index_writer")
        writer.suspend()  # so that it wakes believing that it holds the lease
        try:
            traffic.flows()
        finally:
            with suppress(psutil.NoSuchProcess):
                writer.resume()
        traffic.flows()
        kill(second.replicas("index_writer"))
    assert set(traffic.searches) == {grpc.StatusCode.OK}
