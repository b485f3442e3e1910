"""Arrays and meshes in the messages between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sketchshape.internal.stages_pb2 import Array, Mesh
from sketchshape.stages.interfaces import MeshSource


def from_array(array: NDArray[Any]) -> Array:
    return Array(dtype=array.dtype.name, shape=array.shape, data=array.tobytes())


def to_array(message: Array) -> NDArray[Any]:
    return np.frombuffer(message.data, message.dtype).reshape(message.shape)


def from_mesh(mesh: MeshSource) -> Mesh:
    return Mesh(key=mesh) if isinstance(mesh, str) else Mesh(encoded=mesh)


def to_mesh(message: Mesh) -> MeshSource:
    return message.key or message.encoded
