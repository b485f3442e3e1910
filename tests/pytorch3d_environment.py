"""A Python that has PyTorch3D: this one if it does, or else conda-forge's build, installed once.

PyTorch3D has no wheels, and its conda-forge build may be for an older Python than ours.
"""

import io
import pickle
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from sketchshape import Runtime
from sketchshape_services.stack.programs import conda_environment

WORKER = Path(__file__).with_name("pytorch3d_worker.py")
SPECS = ["pytorch3d ==0.7.4 cpu*", "numpy <2"]


def python():
    if find_spec("pytorch3d"):
        return sys.executable
    return conda_environment("pytorch3d", SPECS, Runtime().cache) / "bin/python"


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
