from collections import Counter

import numpy as np
import pytest
import torch
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.mesh import normalise
from sketchshape.geometry.paint import textured
from sketchshape.models.folder import find_model
from sketchshape.rendering import numba_backend
from sketchshape.rendering.cameras import Cameras
from sketchshape.rendering.choice import LARGE_MESH, by_size
from sketchshape.rendering.fused import FusedRenderer
from sketchshape.rendering.motion import with_edge_gradients
from sketchshape.rendering.painting import painted
from sketchshape.rendering.renderer import MeshBatch, MeshRenderer
from sketchshape.sketches.normal import FILL
from sketchshape.stages.batched import BatchedRenderer
from tests.benchmarks.limits import terrain
from tests.painted import BLUE, GREEN, RED, YELLOW, picture
from tests.pytorch3d_environment import pytorch3d_process
from tests.rendering.one_view import OneViewRenderer
from tests.samples import RENDERER as NUMBA
from tests.samples import example_mesh, one_quick

SIZE = 64
CASES = one_quick(("chair_oak", 35.0, 20.0), ("piano_grand", 200.0, 30.0), ("toilet_bowl", 115.0, -10.0))
STYLES = ["shaded", "lines"]
THREE = "chair_oak", "cup_coffee", "lamp_shade"


class Steps(TorchDispatchMode):
    """Counts torch's operations, as a profile would without those that each calls within itself."""

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        self.counts[str(operation)] += 1
        return operation(*arguments, **options or {})


@pytest.fixture(scope="module")
def call_pytorch3d():
    with pytorch3d_process() as call:
        yield call


@pytest.fixture(scope="module")
def pytorch3d(call_pytorch3d):
    def rasterize(screen, faces, starts, size):
        found = call_pytorch3d("rasterize", screen=screen, faces=faces, starts=starts, size=size)
        return torch.from_numpy(found["face"]), torch.from_numpy(found["depth"])

    return MeshRenderer(rasterize, NUMBA.appearance)


def blurred(renderer, mesh, angles, style):
    picture = renderer([mesh], Cameras(angles[None, :1], angles[None, 1:]), style, SIZE)[0]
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


@pytest.mark.parametrize("sides", one_quick([1, 1, 1], [4, 2, 0.1], [2, 2, 0.05], [1, 2, 3]))
def test_back_ends_draw_the_same_lines_of_a_box_or_a_plate_from_every_view(pytorch3d, sides):
    box, config = trimesh.creation.box(sides), find_model("default").config
    mesh, angles = normalise(Mesh(box.vertices, box.faces)), config.angles("lines")[~config.cuts("lines")]
    ours, theirs = (each.pictures(mesh, angles, "lines", 128) < 128 for each in (NUMBA, pytorch3d))
    for one, other in ((ours, theirs), (theirs, ours)):
        assert len(one) == 54 and one.any(axis=(1, 2)).all()
        assert not (one & ~ndimage.binary_dilation(other, np.ones((1, 3, 3)))).any()


def test_only_the_large_meshes_of_a_batch_go_to_the_other_back_end():
    seen, small, large = {}, example_mesh("cup_coffee"), normalise(terrain(3 * LARGE_MESH))

    def noting(name):
        return lambda screen, *rest: seen.update({name: len(screen)}) or NUMBA.rasterize(screen, *rest)

    batches = BatchedRenderer(MeshRenderer(by_size(noting("small"), noting("large")), NUMBA.appearance))
    meshes, angles = [small, large, small], some_cameras(3, 1).numpy()
    pictures = batches.render(meshes, angles, "shaded", 32)
    assert seen == {"small": 2, "large": 1}
    np.testing.assert_array_equal(pictures[1], NUMBA.pictures(large, angles[1], "shaded", 32))


def some_cameras(shapes, views):
    return torch.tensor(np.random.default_rng(0).uniform((0, -60), (360, 60), (shapes, views, 2)), dtype=torch.float32)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("backend", ["numba", "pytorch3d"])
def test_a_batch_has_the_pixels_and_gradients_of_its_views_drawn_one_by_one(pytorch3d, backend, style):
    batched, meshes = NUMBA if backend == "numba" else pytorch3d, list(map(example_mesh, THREE))
    angles, single = some_cameras(3, 2).requires_grad_(), OneViewRenderer(batched)
    together = batched(meshes, Cameras(*angles.unbind(2)), style, 32)
    alone = torch.stack(
        [single(mesh, Cameras(*own.T).axes(), style, 32) for mesh, own in zip(meshes, angles, strict=True)]
    )
    assert (together < 1).float().mean() > 0.05
    assert ((together - alone).abs() > 1e-4).float().mean() < 0.001  # rounding can move a pixel's centre over an edge
    weights = functional.interpolate(torch.randn(3, 2, 4, 4, generator=torch.manual_seed(0)), (32, 32), mode="bicubic")
    assert_alike(*(torch.autograd.grad((each * weights).sum(), angles)[0].numpy() for each in (together, alone)), 0.01)


@pytest.mark.parametrize("style", STYLES)
def test_no_step_is_taken_more_often_for_more_views_or_shapes(call_pytorch3d, style):
    def calls(shapes, views):
        angles, meshes = some_cameras(shapes, views).requires_grad_(), list(map(example_mesh, THREE[:shapes]))
        with Steps() as steps:
            NUMBA(meshes, Cameras(*angles.unbind(2)), style, 16).sum().backward()
        batch = MeshBatch.of(meshes, "cpu")
        screen = 8 + 6 * batch.vertices[:, None].expand(-1, views, -1, -1)
        theirs = call_pytorch3d("count_calls", screen=screen, faces=batch.faces, starts=batch.starts, size=8)["calls"]
        return steps.counts, int(theirs)

    few, many = calls(2, 2), calls(3, 12)
    assert few == many and few[0].total() > 50 and few[1] > 10


@pytest.mark.parametrize("style", STYLES)
def test_drawing_never_asks_the_device_for_a_value(style):
    """Tensors on the meta device have none, so a step that would wait for one fails."""

    def rasterize(screen, faces, starts, size):
        return (screen.new_empty((*screen.shape[:2], size, size), dtype=kind) for kind in (torch.int64, torch.float32))

    angles = some_cameras(3, 2).to("meta").requires_grad_()
    pictures = MeshRenderer(rasterize, NUMBA.appearance, "meta")(
        list(map(example_mesh, THREE)), Cameras(*angles.unbind(2)), style, 16
    )
    assert torch.autograd.grad(pictures.sum(), angles)[0].shape == (3, 2, 2)


@pytest.mark.parametrize(("name", "azimuth", "elevation"), CASES)
def test_silhouette_and_its_gradient_match_pytorch3ds_own_camera_and_soft_shader(
    call_pytorch3d, name, azimuth, elevation
):
    mesh, size = example_mesh(name), 128
    vertices, faces = torch.tensor(mesh.vertices), torch.tensor(mesh.faces).long()

    def silhouette(angles):
        face, *rest = NUMBA._look(MeshBatch.of([mesh], "cpu"), Cameras(angles[None, :1], angles[None, 1:]).axes(), size)
        return with_edge_gradients((face >= 0).float(), *rest, 0)[0]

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
    screen, faces = torch.tensor(corners).view(1, 1, 18, 3), torch.arange(18).view(6, 3)
    face, depth = (each[0, 0] for each in numba_backend.rasterize(screen, faces, torch.tensor([0, 6]), 16))
    np.testing.assert_allclose(depth, depths.min(axis=0), atol=1e-3)
    np.testing.assert_array_equal(face, np.where(np.isinf(depths).all(axis=0), -1, depths.argmin(axis=0)))


def test_both_back_ends_paint_each_pixel_from_its_place_in_the_texture(pytorch3d):
    corners, faces = np.float32([[-1, 1, 0], [1, 1, 0], [1, -1, 0], [-1, -1, 0]]) / 2, np.array([[0, 1, 2], [0, 2, 3]])
    square = Mesh(corners, faces, textured(2, 1, [picture()], (corners[faces, :2] * [1, -1] + 0.5)))
    angles = np.array([[10.0, 5, 0], [10, 5, 90]])
    ours, theirs = (
        painted(each, square, angles, SIZE, NUMBA.appearance) for each in (FusedRenderer(NUMBA.appearance), pytorch3d)
    )
    assert (np.abs(ours.astype(int) - theirs) > 2).mean() < 0.01
    quarters = ours[:, SIZE // 4 :: SIZE // 2, SIZE // 4 :: SIZE // 2].astype(float)
    upright = np.array([[RED, GREEN], [YELLOW, BLUE]])
    np.testing.assert_allclose(
        quarters / quarters.max(), np.array([upright, np.rot90(upright, -1)]) / upright.max(), atol=0.08
    )
    assert (ours[:, 0, 0] == 255).all()
