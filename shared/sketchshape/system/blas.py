"""Keeping NumPy's BLAS to one thread during a search or an add.

Their matrices are too small to gain from more, and once woken those threads spin on the cores that the networks need.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


class OneBlasThread:
    """The limit is the whole process's, so the first caller in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self._pools = ThreadpoolController()
        self._counting = threading.Lock()
        self._callers = 0
        self._limit = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._counting:
            if not self._callers:
                self._limit.enter_context(self._pools.limit(limits=1, user_api="blas"))
            self._callers += 1
        try:
            yield
        finally:
            with self._counting:
                self._callers -= 1
                if not self._callers:
                    self._limit.close()


one_blas_thread = OneBlasThread()
