"""Running a torch network on arrays: as it is on a GPU, and as its cached ONNX export on a CPU."""

import logging
import os
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from numpy.typing import NDArray

from sketchshape.errors import InputError
from sketchshape.options import Runtime

if TYPE_CHECKING:
    from torch import Tensor, nn

EXPORT_VERSION = 1  # raise it when the same weights must be exported differently

Runner = Callable[..., list[NDArray[Any]]]
# A network, and inputs to trace it with. Their axes of length 2 may have any length when it runs.
Traceable = tuple["nn.Module", tuple["Tensor", ...]]

log = logging.getLogger(__name__)


def resolve_device(device: str) -> str:
    """The torch device for a setting. Torch takes a second to import, so it is asked last."""
    if device == "cpu" or (device == "auto" and not shutil.which("nvidia-smi")):
        return "cpu"
    import torch

    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if device not in ["cuda", *(f"cuda:{n}" for n in range(torch.cuda.device_count()))]:
        raise InputError(f"there is no device {device}; choose auto, cpu, cuda or cuda:N")
    if not torch.cuda.is_available():
        raise InputError("torch sees no GPU; choose the device cpu, or install a CUDA build of torch")
    return device


def torch_runner(network: "nn.Module", device: str) -> Runner:
    import torch

    network = network.eval().to(device)

    def run(*arrays: NDArray[Any]) -> list[NDArray[Any]]:
        with torch.inference_mode():
            outputs = network(*(torch.tensor(array, device=device) for array in arrays))
        return [output.cpu().numpy() for output in (outputs if isinstance(outputs, tuple) else [outputs])]

    return run


def onnx_runner(name: str, build: Callable[[], Traceable], runtime: Runtime) -> Runner:
    """`name` identifies the weights; `build` is called only if the cache lacks them."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports its use to its makers
    import onnxruntime

    path = runtime.cache / f"onnx-{EXPORT_VERSION}" / f"{name}.onnx"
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

    from sketchshape.storage.folder import write_atomically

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
