"""Running a torch network on arrays: as it is on a GPU, and as its cached ONNX export on a CPU."""

import logging
import os
import threading
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from sketchshape.api.options import Runtime
from sketchshape.models.runtime.devices import half_precision
from sketchshape.models.runtime.threads import in_parts
from sketchshape.system.atomic import write_atomically

if TYPE_CHECKING:
    from torch import Tensor, nn

BYTES_A_PIXEL = 400  # of a backbone's activations at one time, roughly
CPU_BATCH = 2  # more than a few pictures at once only spills a CPU's cache
LONGEST_SPIN = 200  # microseconds that a thread waits for a network's next step, before it sleeps

Runner = Callable[..., list[NDArray[Any]]]
Views = Union[NDArray[np.uint8], "Tensor"]  # pictures, which a renderer may have left on its device
Describer = Callable[[Views], NDArray[np.float32]]  # pictures (N, side, side), or in colour, → (N, rows, width)
# A network, and inputs to trace it with. Their axes of length 2 may have any length when it runs.
Traceable = tuple["nn.Module", tuple["Tensor", ...]]

_EXPORTING = threading.Lock()  # torch cannot export in two threads at once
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
    """`name` identifies the weights and the code that `build` runs, which a CPU calls only if the cache lacks it."""
    if device != "cpu":
        return torch_runner(build()[0], device)
    return _exported_runner(name, build, runtime, runtime.threads)


def on_host(views: Views) -> NDArray[np.uint8]:
    return views if isinstance(views, np.ndarray) else views.cpu().numpy()


def torch_describer(network: "nn.Module", device: str, half: bool) -> Describer:
    import torch

    from sketchshape.models.runtime.memory import Batcher

    network, batcher = network.eval().to(device), Batcher(device)

    def describe(pictures: Views) -> NDArray[np.float32]:
        def some(part: slice) -> NDArray[np.float32]:
            levels = torch.asarray(pictures[part], device=device, copy=isinstance(pictures, np.ndarray) or None)
            with torch.inference_mode(), torch.autocast(levels.device.type, half_precision(device), enabled=half):
                return network(levels / 255).float().cpu().numpy()

        return np.concatenate(batcher.run(some, [BYTES_A_PIXEL * pictures.shape[1] ** 2] * len(pictures)))

    return describe


def describer_on(device: str, name: str, build: Callable[[], Traceable], runtime: Runtime, half: bool) -> Describer:
    """A backbone. On a CPU, all threads work on a single picture, and several pictures get a thread each."""
    if device != "cpu":
        return torch_describer(build()[0], device, half and runtime.precision != "fp32")
    _exported(name, build, runtime)
    with_threads = cache(lambda threads: _on_pictures(_exported_runner(name, build, runtime, threads)))

    def describe(views: Views) -> NDArray[np.float32]:
        if len(pictures := on_host(views)) == 1:
            return with_threads(runtime.threads)(pictures)
        return in_parts(with_threads(1), pictures, CPU_BATCH, runtime.threads)

    return describe


def _on_pictures(run: Runner) -> Callable[[NDArray[np.uint8]], NDArray[np.float32]]:
    return lambda pictures: run(pictures / np.float32(255))[0]


def _exported_runner(name: str, build: Callable[[], Traceable], runtime: Runtime, threads: int) -> Runner:
    path = _exported(name, build, runtime)
    try:
        return _onnx_runner(path, threads)
    except Exception as error:  # ONNX Runtime's kinds have no other base
        log.warning("%s cannot be loaded (%s), and is made again", path, error)
        path.unlink(missing_ok=True)
        return _onnx_runner(_exported(name, build, runtime), threads)


def _exported(name: str, build: Callable[[], Traceable], runtime: Runtime) -> Path:
    path = runtime.cache / "exports" / f"{name}.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")), _EXPORTING:
            if not path.exists():
                log.info("Preparing %s for the CPU, once", name)
                _export(*build(), path)
    return path


def _onnx_runner(path: Path, threads: int) -> Runner:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports its use to its makers
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Threads that spin between runs would take the cores from the renderer and the other networks.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.intra_op.spin_duration_us", str(LONGEST_SPIN))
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
