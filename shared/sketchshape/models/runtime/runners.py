"""Running a torch network on arrays: as it is on a GPU, and as its cached ONNX export on a CPU."""

import logging
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from sketchshape.atomic import write_atomically
from sketchshape.options import Runtime

if TYPE_CHECKING:
    from torch import Tensor, nn

CPU_BATCH, GPU_BATCH = 4, 256  # more than a few pictures at once only spills a CPU's cache

Runner = Callable[..., list[NDArray[Any]]]
Describer = Callable[[NDArray[np.uint8]], NDArray[np.float32]]  # pictures (N, side, side) → (N, rows, width)
# A network, and inputs to trace it with. Their axes of length 2 may have any length when it runs.
Traceable = tuple["nn.Module", tuple["Tensor", ...]]

log = logging.getLogger(__name__)


def torch_runner(network: "nn.Module", device: str) -> Runner:
    import torch

    network = network.eval().to(device)

    def run(*arrays: NDArray[Any]) -> list[NDArray[Any]]:
        with torch.inference_mode():
            outputs = network(*(torch.tensor(array, device=device) for array in arrays))
        return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]

    return run


def runner_on(device: str, name: str, build: Callable[[], Traceable], runtime: Runtime) -> Runner:
    return onnx_runner(name, build, runtime) if device == "cpu" else torch_runner(build()[0], device)


def in_batches(run: Runner, device: str) -> Describer:
    size = CPU_BATCH if device == "cpu" else GPU_BATCH

    def describe(pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        batches = (pictures[start : start + size] for start in range(0, len(pictures), size))
        return np.concatenate([run(batch / np.float32(255))[0] for batch in batches])

    return describe


def onnx_runner(name: str, build: Callable[[], Traceable], runtime: Runtime) -> Runner:
    """`name` identifies the weights and the code that `build` runs, which is called only if the cache lacks it."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports its use to its makers
    import onnxruntime

    path = runtime.cache / "exports" / f"{name}.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                log.info("Preparing %s for the CPU, once", name)
                _export(*build(), path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = runtime.threads
    # Threads that spin between runs would take the cores from the renderer and the other networks.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [node.name for node in session.get_inputs()]
    return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))


def _export(network: "nn.Module", inputs: tuple["Tensor", ...], path: Path) -> None:
    import torch

    free = torch.export.Dim.AUTO
    shapes = torch.export.ShapesCollection()
    for tensor in inputs:
        shapes[tensor] = {axis: free for axis, length in enumerate(tensor.shape) if length == 2}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        traced = torch.export.export(network.eval(), inputs, dynamic_shapes=shapes.dynamic_shapes(network, inputs))
        program = torch.onnx.export(traced, verbose=False)
    assert program is not None
    write_atomically(path, program.model_proto.SerializeToString())
