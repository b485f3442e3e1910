"""Calling native code in a process of its own, so that a crash or a hang on one bad file ends only that call."""

import math
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from sketchshape.errors import InputError

T = TypeVar("T")


def isolated(seconds: float, function: Callable[..., T], *arguments: Any) -> T:
    """`function(*arguments)`, which may raise as usual. Whatever it prints is dropped."""
    command = [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.answer({math.ceil(seconds)})"]
    # In a session of its own, the child does not get the caller's Ctrl-C and so seem to have crashed.
    child = subprocess.run(
        command,
        input=pickle.dumps((function, arguments)),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,
    )
    if child.returncode == -signal.SIGALRM:
        raise InputError(f"reading it took longer than the limit of {seconds:g} seconds; export it in another format")
    if child.returncode or not child.stdout:
        raise InputError("its reader crashed on it or ran out of memory; export it again, or in another format")
    result, error = pickle.loads(child.stdout)
    if error:
        raise error
    return cast(T, result)


def answer(seconds: int) -> None:
    """The child's side. The alarm ends it even within native code, and even if its parent has died."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(seconds)
    with os.fdopen(os.dup(1), "wb") as reply:
        os.dup2(2, 1)
        try:
            function, arguments = pickle.load(sys.stdin.buffer)
            outcome: tuple[Any, Exception | None] = function(*arguments), None
        except (InputError, ImportError, MemoryError) as error:
            outcome = None, error
        except Exception as error:  # a library's own class may not survive pickling
            outcome = None, ValueError(str(error))
        pickle.dump(outcome, reply)
    os._exit(0)
