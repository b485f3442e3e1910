"""Reading files in other processes: side by side, or so that a crash or a hang on a bad one ends only that call."""

import math
import os
import pickle
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

from sketchshape.api.errors import InputError

T = TypeVar("T")
CRASHED = "its reader crashed on it or ran out of memory; export it again, or in another format"


def isolated(seconds: float, function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)`, which may raise as usual. Whatever it prints is dropped."""
    with _start(math.ceil(seconds)) as child:
        try:
            reply, _ = child.communicate(pickle.dumps((function, arguments)))
        finally:
            child.kill()
    if child.returncode == -signal.SIGALRM:
        raise InputError(f"reading it took longer than the limit of {seconds:g} seconds; export it in another format")
    if child.returncode or not reply:
        raise InputError(CRASHED)
    return cast(T, _result(*pickle.loads(reply)))


class Workers:
    """Processes that stay for further calls, and end with their parent. Each is started when it is first needed.

    Unlike those of `multiprocessing`, they never import the caller's main script.
    """

    def __init__(self, count: Callable[[], int] = lambda: 0) -> None:
        """`count` is how many calls their user should make at once. With none, it makes them itself."""
        self.count, self._idle = cache(count), deque[subprocess.Popen[bytes]]()

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            child = self._idle.pop()
        except IndexError:
            child = _start(0)
        assert child.stdin and child.stdout
        try:
            pickle.dump((function, arguments), child.stdin)
            child.stdin.flush()
            outcome = pickle.load(child.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            child.kill()
            child.communicate()
            raise InputError(CRASHED) from None
        self._idle.append(child)
        return cast(T, _result(*outcome))

    def __del__(self) -> None:
        for child in self._idle:
            child.communicate()


def _start(seconds: int) -> subprocess.Popen[bytes]:
    # In a session of its own, the child does not get the caller's Ctrl-C and so seem to have crashed.
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.answer({seconds})"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )


def _result(result: object, error: Exception | None) -> object:
    if error:
        raise error
    return result


def answer(seconds: int) -> None:
    """The child's side. The alarm, unless it is 0, ends it even within native code, and even if its parent has died."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(seconds)
    with os.fdopen(os.dup(1), "wb") as reply, open(0, "rb") as requests:
        os.dup2(2, 1)
        while requests.peek(1):
            try:
                function, arguments = pickle.load(requests)
                outcome: tuple[Any, Exception | None] = function(*arguments), None
            except (InputError, ImportError, MemoryError) as error:
                outcome = None, error
            except Exception as error:  # a library's own class may not survive pickling
                outcome = None, ValueError(str(error))
            pickle.dump(outcome, reply)
            reply.flush()
    os._exit(0)
