import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from sketchshape.geometry.mesh import Mesh
from sketchshape.rendering import numba_backend
from sketchshape.rendering.cameras import Cameras, projection
from sketchshape.rendering.motion import with_edge_gradients
from sketchshape.rendering.renderer import MeshRenderer
from sketchshape.sketches.normal import FILL
from tests.pytorch3d_environment import pytorch3d_process
from tests.samples import RENDERER as NUMBA
from tests.samples import example_mesh, one_quick

SIZE = 64
CASES = one_quick(("chair_oak", 35.0, 20.0), ("piano_grand", 200.0, 30.0), ("toilet_bowl", 115.0, -10.0))
STYLES = ["shaded", "lines"]


@pytest.fixture(scope="module")
def call_pytorch3d():
    with pytorch3d_process() as call:
        yield call


@pytest.fixture(scope="module")
def pytorch3d(call_pytorch3d):
    def rasterize(screen, faces, size):
        found = call_pytorch3d("rasterize", screen=screen, faces=faces, size=size)
        return torch.from_numpy(found["face"]), torch.from_numpy(found["depth"])

    return MeshRenderer(rasterize, NUMBA.appearance)


def blurred(renderer, mesh, angles, style):
    picture = renderer(mesh, Cameras(angles[:1], angles[1:]), style, SIZE)
    return functional.avg_pool2d(functional.avg_pool2d(picture, 7, 1), 7, 1)


def mismatch(renderer, mesh, angles, style):
    """A smooth loss of a camera: how far its view is from that of another, 12° from `angles`."""
    target = blurred(NUMBA, mesh, torch.tensor(angles) + torch.tensor([10.0, 7.0]), style)
    return lambda at: (blurred(renderer, mesh, at, style) - target).square().sum()


def gradient(loss, angles):
    at = torch.tensor(angles, requires_grad=True)
    return torch.autograd.grad(loss(at), at)[0].numpy()


def assert_alike(ours, theirs, tolerance):
    assert np.linalg.norm(theirs) > 0
    assert np.linalg.norm(ours - theirs) <= tolerance * np.linalg.norm(theirs), (ours, theirs)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("name", "azimuth", "elevation"), CASES)
def test_back_ends_agree_in_pixels_and_gradients(pytorch3d, name, azimuth, elevation, style):
    mesh, angles = example_mesh(name), (azimuth, elevation)
    ours, theirs = (r.pictures(mesh, np.array([angles]), style, 128).astype(int) for r in (NUMBA, pytorch3d))
    foreground = (ours < 255) | (theirs < 255)
    assert foreground.sum() > 500
    assert (np.abs(ours - theirs)[foreground] <= 2).mean() >= 0.99
    assert_alike(*(gradient(mismatch(r, mesh, angles, style), angles) for r in (NUMBA, pytorch3d)), 0.1)


@pytest.mark.parametrize(("name", "azimuth", "elevation"), CASES)
def test_silhouette_and_its_gradient_match_pytorch3ds_own_camera_and_soft_shader(
    call_pytorch3d, name, azimuth, elevation
):
    mesh, size = example_mesh(name), 128
    vertices, faces = torch.tensor(mesh.vertices), torch.tensor(mesh.faces).long()

    def silhouette(angles):
        matrix, offset = projection(vertices, Cameras(angles[:1], angles[1:]).axes()[0], size)
        face, depth = numba_backend.rasterize((vertices @ matrix.T + offset).detach(), faces, size)
        return with_edge_gradients((face >= 0).float(), depth, matrix, offset, 0)

    here = torch.tensor([azimuth, elevation])
    change = (silhouette(here + 10) - silhouette(here - 10))[None]
    weights = functional.avg_pool2d(functional.avg_pool2d(change, 15, 1, 7), 15, 1, 7)[0]
    theirs = call_pytorch3d("soft_silhouette", vertices=vertices, faces=faces, angles=here, weights=weights, fill=FILL)
    assert ((theirs["silhouette"] > 0.9) != silhouette(here).bool().numpy()).mean() < 0.03
    ours = gradient(lambda angles: (silhouette(angles) * weights).sum(), (azimuth, elevation))
    assert_alike(ours, theirs["gradient"], 0.35)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("name", "azimuth", "elevation"), CASES)
def test_gradients_agree_with_finite_differences(name, azimuth, elevation, style):
    angles = (azimuth, elevation)
    loss, at = mismatch(NUMBA, example_mesh(name), angles, style), torch.tensor(angles)
    differences = np.array([(loss(at + step) - loss(at - step)) / 4 for step in 2 * torch.eye(2)])
    # Lines also appear and vanish as a shape turns, which differences see and a gradient cannot.
    assert_alike(gradient(loss, angles), differences, 0.5 if style == "lines" else 0.35)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("name", "azimuth", "elevation"), CASES)
def test_gradient_descent_recovers_a_camera_15_degrees_off(name, azimuth, elevation, style):
    mesh, truth = example_mesh(name), torch.tensor([azimuth, elevation])
    target = blurred(NUMBA, mesh, truth, style)
    angles = (truth + torch.tensor([12.0, -9.0])).requires_grad_()
    optimiser = torch.optim.Adam([angles], lr=1.5, betas=(0.6, 0.9))
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.94)
    for _ in range(50):
        optimiser.zero_grad()
        (blurred(NUMBA, mesh, angles, style) - target).square().sum().backward()
        optimiser.step()
        schedule.step()
    assert (angles - truth).norm() < 1


@pytest.mark.parametrize("style", STYLES)
def test_asking_for_gradients_leaves_the_picture_as_it_is(style):
    mesh, angles = example_mesh("chair_oak"), torch.tensor([30.0, 20.0])
    assert torch.equal(
        blurred(NUMBA, mesh, angles, style), blurred(NUMBA, mesh, angles.clone().requires_grad_(), style)
    )


@pytest.mark.parametrize("style", STYLES)
def test_winding_does_not_matter(style):
    mesh, angles = example_mesh("chair_oak"), np.array([[30, 20]])
    flipped = Mesh(mesh.vertices, mesh.faces[:, ::-1].copy())
    ours, theirs = (NUMBA.pictures(m, angles, style, SIZE).astype(int) for m in (mesh, flipped))
    assert (np.abs(ours - theirs) > 2).mean() < 0.002


@pytest.mark.parametrize(
    ("azimuth", "elevation", "towards"), [(0, 0, (0, 0, 1)), (90, 0, (1, 0, 0)), (0, 90, (0, 1, 0))]
)
def test_cameras_look_from_the_documented_axes(azimuth, elevation, towards):
    axes = Cameras(torch.tensor([float(azimuth)]), torch.tensor([float(elevation)])).axes()[0]
    np.testing.assert_allclose(axes[2], towards, atol=1e-6)
    assert torch.linalg.det(axes) == pytest.approx(1)


def test_lines_outline_a_square_and_skip_its_diagonal():
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * 0.7
    picture = NUMBA.pictures(Mesh(corners, np.array([[0, 1, 2], [0, 2, 3]])), np.zeros((1, 2)), "lines", 128)[0]
    assert picture[12:-12, 12:-12].min() == 255
    assert picture[64, :12].min() == picture[:12, 64].min() == picture[64, -12:].min() == 0


@given(st.integers(0, 10_000))
def test_z_buffer_equals_testing_every_face_at_every_pixel(seed):
    corners = np.random.default_rng(seed).uniform(-4, 20, (6, 3, 3)).astype(np.float32)
    pixels = np.stack([*(np.mgrid[:16, :16][::-1] + 0.5), np.ones((16, 16))], axis=-1)
    weights = np.einsum("yxk,fkc->fyxc", pixels, np.linalg.inv(np.dstack([corners[..., :2], np.ones((6, 3))])))
    depths = np.where((weights >= 0).all(axis=-1), np.einsum("fyxc,fc->fyx", weights, corners[..., 2]), np.inf)
    face, depth = numba_backend.rasterize(torch.tensor(corners).flatten(0, 1), torch.arange(18).view(6, 3), 16)
    np.testing.assert_allclose(depth, depths.min(axis=0), atol=1e-3)
    np.testing.assert_array_equal(face, np.where(np.isinf(depths).all(axis=0), -1, depths.argmin(axis=0)))
