"""A Python that has PyTorch3D: this one if it does, or else conda-forge's build, installed once.

PyTorch3D has no wheels, and its conda-forge build may be for an older Python than ours.
"""

import asyncio
import io
import pickle
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock

WORKER = Path(__file__).with_name("pytorch3d_worker.py")
SPECS = ["pytorch3d ==0.7.4 cpu*", "numpy <2"]


def install(name, specs):
    """The prefix of a conda-forge environment in the cache folder."""
    import rattler

    async def create():
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)

    prefix = platformdirs.user_cache_path("sketchshape") / "environments" / name
    with FileLock(prefix.with_suffix(".lock")):
        if not (prefix / "complete").exists():
            asyncio.run(create())
            (prefix / "complete").touch()
    return prefix


def python():
    return sys.executable if find_spec("pytorch3d") else str(install("pytorch3d", SPECS) / "bin/python")


@contextmanager
def pytorch3d_process():
    """Yields `call(name, **arrays)`, which runs a function of the worker and returns its arrays."""
    with subprocess.Popen([python(), WORKER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def call(name, **arrays):
            np.savez(request := io.BytesIO(), **arrays)
            pickle.dump((name, request.getvalue()), process.stdin, protocol=4)
            process.stdin.flush()
            return dict(np.load(io.BytesIO(pickle.load(process.stdout))))

        yield call
