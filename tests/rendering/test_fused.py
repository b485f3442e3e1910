import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchshape.rendering.angles import camera_angles, camera_axes
from sketchshape.rendering.appearance import Appearance
from sketchshape.rendering.choice import mesh_renderer
from sketchshape.rendering.fused import FusedRenderer
from tests.samples import example_mesh

ANGLES = st.tuples(st.floats(-720, 720), st.floats(-90, 90), st.floats(-720, 720))
CAMERAS = np.array([[35, 20, 0], [200, -50, 70], [0, 90, 0], [90, 0, 180]])
UNUSUAL = Appearance(stroke_width=7, crease_degrees=10, depth_step=1, key_light=0.9, supersampling=3)


@pytest.mark.parametrize("style", ["lines", "shaded"])
@pytest.mark.parametrize("appearance", [Appearance(), UNUSUAL], ids=["usual", "unusual"])
def test_the_fused_loops_draw_what_the_styles_in_torch_do(style, appearance):
    mesh, renderers = example_mesh("piano_grand"), (FusedRenderer(appearance), mesh_renderer(appearance, "numba"))
    fused, plain = (renderer.pictures(mesh, CAMERAS, style, 128).astype(int) for renderer in renderers)
    assert np.mean(plain < 255) > 0.05
    assert np.mean(np.abs(fused - plain) > 1) < 0.0002


def test_roll_turns_the_picture_clockwise():
    cameras = np.array([[35, 20, 0], [35, 20, 90]])
    level, rolled = FusedRenderer(Appearance()).pictures(example_mesh("chair_oak"), cameras, "lines", 64).astype(int)
    assert np.abs(rolled - np.rot90(level, -1)).mean() < 3 < 10 < np.abs(rolled - np.rot90(level)).mean()


@given(ANGLES)
def test_any_camera_is_a_rotation_that_its_angles_lead_back_to(angles):
    axes = camera_axes(angles)
    np.testing.assert_allclose(axes @ axes.T, np.eye(3), atol=1e-9)
    assert np.linalg.det(axes) == pytest.approx(1)
    np.testing.assert_allclose(camera_axes(camera_angles(axes)), axes, atol=1e-5)
