"""Which back end rasterises: PyTorch3D on a GPU, and Numba on a CPU."""

from importlib.util import find_spec

from sketchshape.api.errors import SetupError
from sketchshape.api.options import Backend


def uses_pytorch3d(backend: Backend, device: str) -> bool:
    installed = find_spec("pytorch3d") is not None
    if backend == "pytorch3d" and not installed:
        raise SetupError("PyTorch3D is not installed; install it, or choose the numba renderer")
    return backend == "pytorch3d" or (backend == "auto" and installed and device != "cpu")
