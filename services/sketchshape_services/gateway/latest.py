"""Keeping up with someone who draws faster than searches finish."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

import grpc

T = TypeVar("T")


def newest_only(requests: Iterator[T]) -> Iterator[T]:
    """Each time, the latest request that has arrived. Those that it overtook are dropped."""
    waiting: list[T] = []
    changed, ended = threading.Condition(), threading.Event()

    def read() -> None:
        with suppress(grpc.RpcError):
            for request in requests:
                with changed:
                    waiting[:] = [request]
                    changed.notify()
        with changed:
            ended.set()
            changed.notify()

    threading.Thread(target=read, daemon=True).start()
    while True:
        with changed:
            changed.wait_for(lambda: waiting or ended.is_set())
            if not waiting:
                return
            request = waiting.pop()
        yield request
