"""Runs beside PyTorch3D, perhaps on Python 3.9, and answers calls on standard input."""

import cProfile
import io
import pickle
import runpy
import sys
import time
from pathlib import Path

import numpy as np
import torch
from pytorch3d import renderer as p3d
from pytorch3d.structures import Meshes

BACKEND = runpy.run_path(str(Path(__file__).parents[1] / "shared/sketchshape/rendering/pytorch3d_backend.py"))


def rasterize(screen, faces, starts, size):
    """The product's own back end."""
    face, depth = BACKEND["rasterize"](screen, faces, starts, int(size))
    return {"face": face, "depth": depth}


def count_calls(**arguments):
    """Of functions, in Python or not, while the back end runs."""
    with cProfile.Profile() as profile:
        rasterize(**arguments)
    return {"calls": sum(entry.callcount for entry in profile.getstats())}


def soft_silhouette(vertices, faces, angles, weights, fill):
    """A silhouette and its camera gradient, from PyTorch3D's own camera, shader and backward pass."""
    angles.requires_grad_(True)
    rotation, translation = p3d.look_at_view_transform(3, elev=angles[1:], azim=angles[:1])
    seen = vertices @ rotation[0] + translation
    low, high = seen.amin(dim=0)[:2], seen.amax(dim=0)[:2]
    framed = torch.cat([(seen[:, :2] - (low + high) / 2) * 2 * fill / (high - low).max(), seen[:, 2:]], dim=1)
    sigma = 2e-5
    settings = p3d.RasterizationSettings(len(weights), blur_radius=sigma * 9, faces_per_pixel=20)
    shader = p3d.SoftSilhouetteShader(p3d.BlendParams(sigma=sigma))
    render = p3d.MeshRenderer(p3d.MeshRasterizer(p3d.FoVOrthographicCameras(), settings), shader)
    silhouette = render(Meshes([framed], [faces]))[0, :, :, 3]
    (silhouette * weights).sum().backward()
    return {"silhouette": silhouette.detach(), "gradient": angles.grad}


def _scene(vertices, faces, angle):
    vertices = vertices - (vertices.amin(dim=0) + vertices.amax(dim=0)) / 2
    vertices = vertices / vertices.norm(dim=1).max()
    mesh = Meshes([vertices], [faces], p3d.TexturesVertex(torch.full_like(vertices, 0.7)[None]))
    rotation, translation = p3d.look_at_view_transform(2.2, elev=float(angle[1]), azim=float(angle[0]))
    cameras = p3d.FoVPerspectiveCameras(R=rotation, T=translation)
    return mesh, cameras, p3d.MeshRasterizer(cameras, p3d.RasterizationSettings(image_size=224))


def baseline_views(vertices, faces, angles):
    """Views as PyTorch3D's tutorial renders them."""
    views = []
    for angle in angles:
        mesh, cameras, rasterizer = _scene(vertices, faces, angle)
        lights = p3d.PointLights(location=cameras.get_camera_center())
        views.append(p3d.MeshRenderer(rasterizer, p3d.HardPhongShader(cameras=cameras, lights=lights))(mesh))
    return {"views": (torch.cat(views)[..., :3].clamp(0, 1) * 255).byte()}


def time_visibility(**arguments):
    start = time.perf_counter()
    rasterize(**arguments)
    return {"seconds": time.perf_counter() - start}


if __name__ == "__main__":
    while sys.stdin.buffer.peek(1):
        name, request = pickle.load(sys.stdin.buffer)
        arrays = {key: torch.from_numpy(array) for key, array in np.load(io.BytesIO(request)).items()}
        reply = io.BytesIO()
        np.savez(reply, **{key: np.asarray(value) for key, value in globals()[name](**arrays).items()})
        pickle.dump(reply.getvalue(), sys.stdout.buffer, protocol=4)
        sys.stdout.buffer.flush()
