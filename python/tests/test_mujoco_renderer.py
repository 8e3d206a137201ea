"""The interface of `alberti.mujoco.Renderer`, and its state between frames."""

import gc
import inspect
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from mujoco_support import BALL, FLOOR, add_geom, create_model, mujoco, render_images

from alberti.mujoco import Renderer

SIZE = (48, 64)


@pytest.fixture
def data():
    return create_model(f"{FLOOR}<body><freejoint/>{BALL}</body>")[1]


@pytest.fixture
def renderer(data):
    with Renderer(data.model, *SIZE, max_geom=100) as renderer:
        renderer.update_scene(data, "main")
        yield renderer


def assert_equals_new_renderer(renderer, data, edit_scene=lambda scene: None):
    """Checks that the earlier frames of `renderer` do not affect its images, and returns those."""
    results = []
    for current in (renderer, Renderer(renderer.model, *SIZE, max_geom=100)):
        current.update_scene(data, "main")
        edit_scene(current.scene)
        results.append(render_images(current))
    np.testing.assert_equal(*results)
    return results[0]


def run_python(source, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in ("MUJOCO_GL", "PYOPENGL_PLATFORM")}
    return subprocess.run([sys.executable, "-c", source], env=environment | variables, capture_output=True, text=True)


def test_signatures_equal_those_of_mujoco():
    def list_parameters(function):
        return [(item.name, item.kind, item.default) for item in inspect.signature(function).parameters.values()]

    for name, member in vars(mujoco.Renderer).items():
        if isinstance(member, property):
            assert isinstance(getattr(Renderer, name), property)
        elif name == "__init__" or not name.startswith("_"):
            assert list_parameters(getattr(Renderer, name)) == list_parameters(member)


def test_modes_have_the_formats_and_backgrounds_of_mujoco(renderer):
    assert (renderer.height, renderer.width) == SIZE
    images = render_images(renderer)
    assert {mode: (image.shape, image.dtype) for mode, image in images.items()} == {
        "color": ((*SIZE, 3), np.uint8),
        "depth": (SIZE, np.float32),
        "segmentation": ((*SIZE, 2), np.int32),
    }
    assert images["color"][0, 0].tolist() == [0, 0, 0]
    assert images["depth"][0, 0] == pytest.approx(renderer.model.vis.map.zfar * renderer.model.stat.extent)
    assert images["segmentation"][0, 0].tolist() == [-1, -1]
    assert images["segmentation"][24, 32].tolist() == [renderer.model.geom("ball").id, mujoco.mjtObj.mjOBJ_GEOM]


def test_disabling_another_mode_keeps_the_current_one(renderer):
    renderer.enable_segmentation_rendering()
    renderer.enable_depth_rendering()
    renderer.disable_segmentation_rendering()
    assert renderer.render().dtype == np.float32
    renderer.disable_depth_rendering()
    assert renderer.render().dtype == np.uint8


@pytest.mark.parametrize("mode", ["color", "depth", "segmentation"])
def test_out_may_have_any_dtype_and_layout(renderer, mode):
    if mode != "color":
        getattr(renderer, f"enable_{mode}_rendering")()
    expected = renderer.render()
    for out in (np.zeros_like(expected), np.zeros(expected.shape), np.zeros_like(expected, order="F")):
        assert renderer.render(out=out) is out
        assert np.array_equal(out, expected)
    with pytest.raises(ValueError, match="`out` must have shape"):
        renderer.render(out=expected[1:])


@pytest.mark.parametrize(
    ("camera", "message"), [("missing", "does not exist"), (1, "out of range"), (-2, "out of range")]
)
def test_unknown_camera_raises(renderer, data, camera, message):
    with pytest.raises(ValueError, match=message):
        renderer.update_scene(data, camera)


def test_camera_id_equals_camera_name(renderer, data):
    expected = renderer.render()
    renderer.update_scene(data, np.int32(0))
    assert np.array_equal(renderer.render(), expected)


def test_render_after_close_raises(data):
    with Renderer(data.model) as renderer:
        renderer.update_scene(data)
    renderer.close()
    with pytest.raises(RuntimeError, match="after close"):
        renderer.render()


def test_render_before_update_scene_returns_the_background(data):
    images = render_images(Renderer(data.model, *SIZE, max_geom=0))
    assert not images["color"].any()
    assert (images["segmentation"] == -1).all()


def test_size_is_not_limited_by_the_offscreen_framebuffer(data):
    width = data.model.vis.global_.offwidth + 1
    renderer = Renderer(data.model, 8, width)
    renderer.update_scene(data, "main")
    assert renderer.render()[4, width // 2].any()
    with pytest.raises(ValueError, match="height"):
        Renderer(data.model, 0, width)


def test_edits_between_frames_take_effect(renderer, data):
    model, previous = renderer.model, render_images(renderer)
    edits = [
        (data.qpos, 0, 0.5),
        (model.geom_rgba, 1, (0.1, 0.2, 0.9, 1.0)),
        (model.geom_rgba, (1, 3), 0.4),
        (model.geom_size, (1, 0), 0.2),
        (model.geom_matid, 0, model.material("checker").id),
        (model.mat_texrepeat, 0, (4.0, 1.0)),
        (model.light_diffuse, 0, (0.1, 0.9, 0.1)),
        (model.light_type, 0, int(mujoco.mjtLightType.mjLIGHT_SPOT)),
        (model.vis.headlight.ambient, ..., 0.5),
        (model.light_active, 0, False),
        (model.geom_group, 0, 5),
    ]
    for array, index, value in edits:
        array[index] = value
        mujoco.mj_forward(model, data)
        images = assert_equals_new_renderer(renderer, data)
        assert not np.array_equal(images["color"], previous["color"])
        previous = images


def test_added_geom_lasts_until_update_scene(renderer, data):
    original = render_images(renderer)
    for geom_type in (mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_LINEBOX):
        images = assert_equals_new_renderer(
            renderer, data, lambda scene, kind=geom_type: add_geom(scene, kind, (0.5,) * 3)
        )
        assert (images["segmentation"][..., 0] >= 100).any()
    np.testing.assert_equal(assert_equals_new_renderer(renderer, data), original)


def test_height_field_follows_the_model():
    model, data = create_model(
        '<geom type="hfield" hfield="hill"/>', assets='<hfield name="hill" nrow="3" ncol="3" size="1 1 .5 .1"/>'
    )
    renderer = Renderer(model, *SIZE, max_geom=100)
    flat = assert_equals_new_renderer(renderer, data)
    model.hfield_data[4] = 1.0
    assert assert_equals_new_renderer(renderer, data)["depth"][24, 32] < flat["depth"][24, 32] - 0.1


def test_flex_follows_the_simulation():
    body = (
        '<flexcomp name="flex" type="grid" dim="2" count="3 3 1" spacing=".5 .5 .5"><edge equality="true"/></flexcomp>'
    )
    model, data = create_model(body)
    renderer = Renderer(model, *SIZE, max_geom=100)
    initial = assert_equals_new_renderer(renderer, data)
    mujoco.mj_step(model, data, 100)
    assert assert_equals_new_renderer(renderer, data)["depth"][24, 32] > initial["depth"][24, 32] + 0.1


def test_degenerate_geoms_are_invisible(renderer):
    expected = render_images(renderer)
    add_geom(renderer.scene, mujoco.mjtGeom.mjGEOM_BOX, (0.5, 0.5, 0.5), position=(np.nan, 0, 0))
    for geom_type in mujoco.mjtGeom.__members__.values():
        if geom_type not in (mujoco.mjtGeom.mjGEOM_FLEX, mujoco.mjtGeom.mjGEOM_SKIN):
            add_geom(renderer.scene, geom_type, (0, 0, 0))
    np.testing.assert_equal(render_images(renderer), expected)


def test_memory_is_bounded_under_randomization(data, monkeypatch):
    monkeypatch.setattr("alberti.mujoco.materials._CACHE_CAPACITY", 32)
    monkeypatch.setattr("alberti.mujoco.meshes._PRIMITIVE_CACHE_CAPACITY", 32)
    model, generator = data.model, np.random.default_rng(0)
    renderer = Renderer(model, 4, 4, max_geom=100)

    def measure_memory_after_frames(frame_count):
        for _ in range(frame_count):
            renderer.update_scene(data, "main")
            for _ in range(20):
                add_geom(
                    renderer.scene, mujoco.mjtGeom.mjGEOM_DISC, (1, generator.random(), 0), rgba=generator.random(4)
                )
            renderer.render()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        # Memory levels off within 30 frames. With unbounded caches, it grows by 30 kB in each.
        baseline = measure_memory_after_frames(30)
        assert measure_memory_after_frames(20) - baseline < 30_000
    finally:
        tracemalloc.stop()


def test_rendering_loads_no_opengl():
    source = """
import sys, mujoco
from alberti.mujoco import Renderer
model = mujoco.MjModel.from_xml_string('<mujoco><worldbody><geom size="1"/></worldbody></mujoco>')
data = mujoco.MjData(model)
mujoco.mj_forward(model, data)
renderer = Renderer(model, 8, 8)
renderer.update_scene(data)
print(renderer.render().any(), {"OpenGL", "glfw"} & set(sys.modules))
"""
    result = run_python(source, MUJOCO_GL="disable")
    assert result.stdout == "True set()\n", result.stderr


def test_import_without_mujoco_names_the_extra():
    result = run_python(
        "import sys; sys.modules['mujoco'] = None; import alberti; print('imported'); import alberti.mujoco"
    )
    assert result.stdout == "imported\n"
    assert "pip install 'alberti[mujoco]'" in result.stderr
