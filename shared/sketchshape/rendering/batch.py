"""Meshes of any sizes as one set of tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sketchshape.api.shapes import Mesh


@dataclass(frozen=True)
class MeshBatch:
    vertices: Tensor  # (shapes, N, 3). A smaller mesh is filled up with its mean, which widens no view of it.
    faces: Tensor  # (F, 3): all meshes' in a row, each numbering its own mesh's vertices
    starts: Tensor  # (shapes + 1,): where each mesh's faces begin, and where the last end
    normals: Tensor  # (3, 1 + F), after one of zeros for the ground

    @classmethod
    def of(cls, meshes: Sequence[Mesh], device: str) -> Self:
        padded = np.empty((len(meshes), max(len(mesh.vertices) for mesh in meshes), 3), np.float32)
        for own, mesh in zip(padded, meshes, strict=True):
            own[: len(mesh.vertices)], own[len(mesh.vertices) :] = mesh.vertices, mesh.vertices.mean(axis=0)
        counts = [len(mesh.faces) for mesh in meshes]
        joined = np.concatenate([mesh.faces for mesh in meshes], dtype=np.int64)
        arrays = padded, joined, np.cumsum([0, *counts]), np.repeat(np.arange(len(meshes)), counts)
        vertices, faces, starts, owners = (torch.as_tensor(array, device=device) for array in arrays)
        a, b, c = vertices[owners[:, None], faces].unbind(dim=1)
        normals = functional.normalize(torch.linalg.cross(b - a, c - a), dim=1)
        return cls(vertices, faces, starts, functional.pad(normals.T, (1, 0)))
