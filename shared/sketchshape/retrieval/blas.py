"""Keeping NumPy's BLAS to one thread during a search.

A shortlist is too small to gain from more, and once woken they spin on the cores that the next query's encoder needs.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


class OneBlasThread:
    """The limit is the whole process's, so the first search in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._pools = ThreadpoolController()
        self._counting = threading.Lock()
        self._searches = 0
        self._limit = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._counting:
            if not self._searches:
                self._limit.enter_context(self._pools.limit(limits=1, user_api="blas"))
            self._searches += 1
        try:
            yield
        finally:
            with self._counting:
                self._searches -= 1
                if not self._searches:
                    self._limit.close()
