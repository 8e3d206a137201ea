import io

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import alberti

ALL_OUTPUTS = ("rgb", "rgba", "linear_color", "depth", "normals", "points", "ids", "class_ids")
FRONT_CAMERA = alberti.Camera(32, 32, orthographic_height=2, position=(0, 0, 5), look_at=(0, 0, 0))


def encode_srgb(linear):
    linear = np.asarray(linear)
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def create_wall(**material_keys):
    world = alberti.World()
    world.add_object(alberti.Mesh.box((4, 4, 2)), position=(0, 0, -1), material=alberti.Material(**material_keys))
    return world


def test_outputs_have_documented_shapes_and_backgrounds(world, camera):
    world.set_class_id("cube", 7)
    frame = alberti.Renderer(background="none").render(world, camera, ALL_OUTPUTS)
    assert {name: (array.shape, array.dtype.name) for name, array in frame.arrays.items()} == {
        "rgb": ((48, 64, 3), "uint8"),
        "rgba": ((48, 64, 4), "uint8"),
        "linear_color": ((48, 64, 4), "float32"),
        "depth": ((48, 64), "float32"),
        "normals": ((48, 64, 3), "float32"),
        "points": ((48, 64, 3), "float32"),
        "ids": ((48, 64), "int32"),
        "class_ids": ((48, 64), "int32"),
    }
    is_background = frame.ids == 0
    assert set(np.unique(frame.ids)) == {0, 1, 2}
    assert np.array_equal(np.isinf(frame.depth), is_background)
    assert np.array_equal(np.isnan(frame.points).all(axis=-1), is_background)
    assert np.array_equal(frame.class_ids, np.where(frame.ids == 2, 7, 0))
    np.testing.assert_allclose(frame.points[frame.ids == 1][:, 1], 0, atol=1e-4)
    np.testing.assert_allclose(np.abs(frame.points[frame.ids == 2] - (0, 0.5, 0)).max(axis=1), 0.5, atol=1e-3)
    assert np.allclose(frame.normals[frame.ids == 1], (0, 1, 0), atol=1e-5)


def test_lambert_color_matches_formula():
    base_color, direction = np.array([0.8, 0.3, 0.05]), np.array([0, -0.6, -0.8])
    world = create_wall(base_color=base_color)
    world.add_directional_light(direction=direction, intensity=2.0, color=(1, 0.5, 1))
    expected = base_color * (0.2 + 2.0 * np.array([1, 0.5, 1]) * 0.8 / np.pi)
    for encoding, expected_bytes in [("srgb", encode_srgb(expected)), ("linear", 255 * expected)]:
        renderer = alberti.Renderer(shading="lambert", ambient=0.2, output_encoding=encoding)
        np.testing.assert_allclose(renderer.render(world, FRONT_CAMERA).rgb[16, 16], expected_bytes, atol=1)


@pytest.mark.parametrize("attenuation", [(0, 0, 1), (1, 0, 0), (0.5, 0.25, 0.125)])
def test_point_light_follows_attenuation(attenuation):
    world = create_wall(base_color=(1, 1, 1))
    world.add_point_light((1 / 32, -1 / 32, 2), intensity=1, attenuation=attenuation)
    frame = alberti.Renderer(shading="lambert").render(world, FRONT_CAMERA, "linear_color")
    assert frame.linear_color[16, 16, 0] == pytest.approx(1 / np.pi / np.dot(attenuation, (1, 2, 4)), rel=0.01)


@pytest.mark.parametrize("casts_shadows", [True, False])
def test_material_selects_shadow_casting(casts_shadows):
    world = create_wall(base_color=(1, 1, 1))
    world.add_object(alberti.Mesh.box(1), position=(0, 3, 3), material=alberti.Material(casts_shadows=casts_shadows))
    world.add_directional_light((0, -1, -1))
    assert (alberti.Renderer().render(world, FRONT_CAMERA).rgb[16, 16, 0] == 0) == casts_shadows


@pytest.mark.parametrize("seed", range(4))
def test_opencv_camera_projects_points_to_their_pixels(seed):
    pose = np.eye(4)
    pose[:3, :3] = Rotation.random(rng=seed).as_matrix()
    pose[:3, 3] = -4 * pose[:3, 2]
    intrinsics = np.array([[70, 0, 30.2], [0, 64, 25.7], [0, 0, 1]])
    world = alberti.World(up_axis="z")
    world.add_object(alberti.Mesh.box(1.5))
    camera = alberti.Camera(64, 48, intrinsics=intrinsics, pose=pose, convention="opencv")
    frame = alberti.Renderer().render(world, camera, ("points", "depth", "ids"))
    np.testing.assert_allclose(frame.intrinsics, intrinsics, atol=1e-4)
    np.testing.assert_allclose(frame.camera_pose, pose, atol=1e-5)

    rows, columns = np.nonzero(frame.ids)
    points = frame.points[rows, columns]
    projected = (points - pose[:3, 3]) @ pose[:3, :3] @ intrinsics.T
    np.testing.assert_allclose(np.abs(points).max(axis=1), 0.75, atol=2e-3)
    np.testing.assert_allclose(projected[:, :2] / projected[:, 2:], np.column_stack([columns, rows]), atol=1e-3)
    np.testing.assert_allclose(projected[:, 2], frame.depth[rows, columns], rtol=1e-5)


def test_camera_follows_parent_and_new_pose(world, camera):
    wrist = world.add_object(position=(0, 0.5, 3))
    renderer, attached = alberti.Renderer(), alberti.Camera(9, 9, parent=wrist)
    assert renderer.render(world, attached, "depth").depth[4, 4] == pytest.approx(2.5)
    world.set_pose(wrist, position=(0, 0.5, 2))
    camera.pose = world.get_world_matrix(wrist)
    assert renderer.render(world, attached, "depth").depth[4, 4] == pytest.approx(1.5)
    assert renderer.render(world, camera, "depth").depth[24, 32] == pytest.approx(1.5)


def test_default_camera_frames_added_objects():
    world, renderer = alberti.World(), alberti.Renderer(size=(40, 30))
    assert not renderer.render(world, outputs="ids").ids.any()
    world.add_object(alberti.Mesh.sphere(0.01), position=(50, 0, 0))
    assert 0.3 < renderer.render(world, outputs="ids").ids.mean() < 0.7


def test_renderer_options_do_not_stay_in_world(world, camera):
    expected = alberti.Renderer().render(world, camera).rgb
    other = alberti.Renderer(shading="unlit", background=(1, 0, 0), grid=True, size=(8, 8)).render(world, camera).rgb
    assert other.shape == expected.shape
    assert other[0, 0].tolist() == [255, 0, 0]
    assert np.array_equal(alberti.Renderer().render(world, camera).rgb, expected)


def test_threads_and_simd_change_no_bit(world, camera):
    renderers = [alberti.Renderer(threads=1), alberti.Renderer(threads=3), alberti.Renderer(simd="scalar")]
    frames = [renderer.render(world, camera, ALL_OUTPUTS) for renderer in renderers]
    assert len({b"".join(array.tobytes() for array in frame.arrays.values()) for frame in frames}) == 1


def test_out_reuses_arrays(world, camera):
    renderer = alberti.Renderer()
    first = renderer.render(world, camera, ("rgb", "depth"))
    previous_depth = first.depth.copy()
    world.set_pose("cube", position=(1, 0.5, 0))
    second = renderer.render(world, camera, out=first)
    assert second.rgb is first.rgb
    assert second.depth is first.depth
    assert not np.array_equal(first.depth, previous_depth)

    video = np.zeros((2, 48, 64, 3), np.uint8)
    renderer.render(world, camera, out={"rgb": video[1]})
    assert np.array_equal(video[1], second.rgb)
    assert not video[0].any()


def test_later_frames_never_overwrite_referenced_arrays(world):
    renderer, camera = alberti.Renderer(shading="unlit"), alberti.Camera(160, 120, position=(0, 0.5, 3))
    holders = [lambda array: array, lambda array: array[60], lambda array: memoryview(array), lambda array: array.T]
    kept = []
    for index in range(12):
        world.set_pose("cube", position=(0, 0.5, -0.1 * index))
        holder = holders[index % 4](renderer.render(world, camera, "depth").depth)
        kept.append((holder, np.array(holder)))
        renderer.render(world, camera, ("depth", "ids"))
    assert all(np.array_equal(holder, expected) for holder, expected in kept)


def test_batch_equals_single_renders(world):
    worlds = [world, world.copy(), world]
    worlds[1].remove_object("cube")
    cameras = [alberti.Camera(24, 16, azimuth=angle, elevation=0.4) for angle in (0, 1, 2)]
    renderer, outputs = alberti.Renderer(), ("rgb", "points", "ids")
    for batch, pairs in [
        (renderer.render_batch(worlds, cameras, outputs), zip(worlds, cameras, strict=True)),
        (renderer.render_batch(world, cameras, outputs), [(world, camera) for camera in cameras]),
        (renderer.render_batch(worlds, cameras[0], outputs), [(world, cameras[0]) for world in worlds]),
    ]:
        assert batch.rgb.shape == (3, 16, 24, 3)
        for actual, pair in zip(batch, pairs, strict=True):
            expected = renderer.render(*pair, outputs)
            np.testing.assert_equal((actual.arrays, actual.camera_pose), (expected.arrays, expected.camera_pose))


def test_frame_saves_and_displays(world, camera, tmp_path):
    frame = alberti.Renderer().render(world, camera, ("rgb", "depth", "ids", "linear_color", "normals"))
    assert np.array_equal(np.asarray(Image.open(io.BytesIO(frame._repr_png_())).convert("RGB")), frame.rgb)
    for name in ("rgb", "depth", "ids"):
        frame.save(tmp_path / f"{name}.png", name)
    assert np.array_equal(np.asarray(Image.open(tmp_path / "rgb.png").convert("RGB")), frame.rgb)
    assert np.array_equal(np.asarray(Image.open(tmp_path / "ids.png")), frame.ids)
    expected_depth = np.where(frame.ids > 0, frame.depth * 1000, 0)
    np.testing.assert_allclose(np.asarray(Image.open(tmp_path / "depth.png")), expected_depth, atol=0.51)
    for name in ("linear_color", "normals"):
        frame.save(tmp_path / "image.exr", name)
        assert (tmp_path / "image.exr").read_bytes()[:4] == b"\x76\x2f\x31\x01"
    with pytest.raises(AttributeError, match="add 'points' to `outputs`"):
        _ = frame.points


def test_measure_segments_gives_coco_boxes():
    ids = np.zeros((6, 8), np.int32)
    ids[1:3, 2:7], ids[5, 0] = 9, 4
    assert alberti.measure_segments(ids) == [(4, 1, (0, 5, 1, 1)), (9, 10, (2, 1, 5, 2))]
