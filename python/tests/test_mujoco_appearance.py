"""Cameras, lights, materials and render flags, against MuJoCo's own output."""

import numpy as np
import pytest
from mujoco_support import BALL, FLOOR, assert_matches_mujoco, create_model, mujoco, render_with_both

Flag = mujoco.mjtRndFlag

SKYBOX = '<texture type="skybox" builtin="gradient" rgb1=".4 .6 .8" rgb2="0 0 0" width="32"/>'
MIRROR = '<material name="mirror" rgba=".3 .3 .3 1" reflectance=".6"/>'


def set_flag(flag, value):
    def edit_scene(scene):
        scene.flags[flag] = value
        # With OSMesa, a large floor shadows itself in speckles.
        scene.geoms[0].castshadow = False

    return edit_scene


def compute_color_error(first, second):
    return np.abs(first["color"].astype(int) - second["color"]).mean()


@pytest.mark.parametrize(
    "camera",
    [
        'fovy="90"',
        'projection="orthographic" fovy="3"',
        'resolution="128 96" sensorsize=".004 .003" focalpixel="150 110" principalpixel="15 -10"',
    ],
)
def test_camera_projection_matches_mujoco(camera):
    body = f'<geom type="plane" size="1.5 1.5 .05" pos="0 0 -.5" material="mirror"/>{BALL}'
    assert_matches_mujoco(*create_model(body, camera=camera, assets=MIRROR))


def test_clip_distances_match_mujoco():
    assert_matches_mujoco(*create_model(FLOOR + BALL, visual='<map znear="1.1" zfar="1.7"/>'))


def test_scene_transform_matches_mujoco():
    def edit_scene(scene):
        scene.enabletransform, scene.scale = True, 0.5
        scene.translate, scene.rotate = (0.2, 0.0, 0.1), (0.8, 0.0, 0.0, 0.6)

    assert_matches_mujoco(*create_model(FLOOR + BALL, lights=""), edit_scene=edit_scene)


@pytest.mark.parametrize(
    "light",
    [
        'type="directional" pos="1 0 3" dir="-1 0 -2" diffuse=".2 .7 .4"',
        'type="directional" dir="1 0 -2" castshadow="false" ambient=".3 .1 .2"',
        'pos="0 0 2"',
        'pos=".5 0 2" exponent="0" cutoff="25" castshadow="false"',
        'pos="0 0 2" exponent="40" attenuation=".2 .2 .2" ambient=".1 .1 .1"',
    ],
)
def test_light_matches_mujoco(light):
    assert_matches_mujoco(*create_model(FLOOR + BALL, lights=f"<light {light}/>"), max_color_error=8.0)


def test_scene_without_lights_matches_mujoco():
    assert_matches_mujoco(*create_model(FLOOR + BALL, lights="", visual='<headlight active="0"/>'), max_color_error=1.0)


def test_point_light_matches_wide_spot_light():
    attributes = 'pos="0 0 2" exponent="0" cutoff="90" castshadow="false"'
    actual, _ = render_with_both(*create_model(FLOOR + BALL, lights=f'<light type="point" {attributes}/>'))
    _, expected = render_with_both(*create_model(FLOOR + BALL, lights=f"<light {attributes}/>"))
    assert compute_color_error(actual, expected) <= 6.0


@pytest.mark.parametrize(
    "material",
    [
        'rgba=".2 .4 .6 1" emission=".8"',
        'texture="checker" emission=".5"',
        'rgba=".9 .1 .1 .3"',
        'texture="checker" rgba="1 1 1 .6"',
        'texture="srgb"',
        'specular="0"',
    ],
)
def test_material_matches_mujoco(material):
    assets = f"""<texture name="srgb" type="2d" builtin="flat" rgb1=".5 .7 .3" width="4" height="4" colorspace="sRGB"/>
                 <material name="tested" {material}/>"""
    body = f'{FLOOR}<geom type="box" size=".6 .5 .3" material="tested"/>'
    assert_matches_mujoco(*create_model(body, assets=assets, lights=""))


@pytest.mark.parametrize("alpha", [1.0, 0.5])
def test_light_on_a_textured_plane_saturates_as_in_mujoco(alpha):
    body = f'<geom type="plane" size="1.5 1.5 .05" material="checker" rgba="1 1 1 {alpha}"/>'
    assert_matches_mujoco(*create_model(body, visual='<headlight ambient=".9 .9 .9" diffuse=".8 .8 .8"/>'))


def test_plane_is_transparent_from_behind():
    body = f'<geom type="plane" size="1 1 .1" pos="0 -.6 0" euler="-90 0 0" rgba="1 1 0 1"/>{BALL}'
    assert_matches_mujoco(*create_model(body, lights="", visual='<headlight ambient="1 1 1" diffuse="0 0 0"/>'))


@pytest.mark.parametrize("azimuth", [20, 200])
@pytest.mark.parametrize("elevation", [-50, 50])
def test_skybox_matches_mujoco(azimuth, elevation):
    model, data = create_model(BALL, assets=SKYBOX, visual='<global fovy="110"/>')
    face, row, column = np.indices((6, 32, 32))
    model.tex_data[model.tex_adr[1] :] = np.stack([8 * row, 8 * column, 50 * face], axis=3).ravel()
    camera = mujoco.MjvCamera()
    camera.azimuth, camera.elevation = azimuth, elevation
    assert compute_color_error(*render_with_both(model, data, camera)) <= 2.0


@pytest.mark.parametrize(
    "flag", [Flag.mjRND_SHADOW, Flag.mjRND_REFLECTION, Flag.mjRND_SKYBOX, Flag.mjRND_HAZE, Flag.mjRND_FOG]
)
def test_flag_has_the_same_effect_as_in_mujoco(flag):
    body = f'<geom type="plane" size="0 0 .1" pos="0 0 -.5" material="mirror"/>{BALL}'
    visual = '<map zfar="5" fogstart="1" fogend="2"/><rgba haze="1 .8 .6 1" fog=".5 .1 .1 1"/>'
    model, data = create_model(body, assets=SKYBOX + MIRROR, camera='fovy="80"', visual=visual)
    enabled, disabled = (render_with_both(model, data, edit_scene=set_flag(flag, value)) for value in (True, False))
    actual, expected = (
        first["color"].astype(int) - second["color"] for first, second in zip(enabled, disabled, strict=True)
    )
    assert np.abs(actual - expected).sum() < 0.4 * np.abs(expected).sum()


def test_box_reflects_only_what_is_above_it():
    body = f"""<geom type="box" size="1 .7 .1" pos="0 0 -.5" material="mirror"/>{BALL}
               <geom type="capsule" fromto=".7 -.4 -.3 -.5 -.3 -1.5" size=".1" rgba="1 1 1 1"/>"""
    assert_matches_mujoco(*create_model(body, assets=MIRROR))


def test_disabled_culling_shows_back_faces():
    model, data = create_model('<geom type="box" size="3 3 3"/>', lights="", visual='<headlight active="0"/>')
    assert_matches_mujoco(model, data, edit_scene=set_flag(Flag.mjRND_CULL_FACE, False))


def test_wireframe_draws_only_edges_in_the_geom_color():
    model, data = create_model(
        '<geom type="box" size=".5 .5 .5" rgba="1 0 0 1"/>', visual='<headlight ambient=".5 .5 .5"/>'
    )
    actual, expected = render_with_both(model, data, edit_scene=set_flag(Flag.mjRND_WIREFRAME, True))
    assert np.array_equal(actual["segmentation"], expected["segmentation"])
    red, green, _ = actual["color"][actual["segmentation"][..., 0] == 0].T
    assert 0.05 < (red > 40).mean() < 0.5
    assert green.max() < 40


@pytest.mark.parametrize("has_id_colors", [False, True])
def test_segment_flag_matches_mujoco(has_id_colors):
    def edit_scene(scene):
        scene.flags[Flag.mjRND_SEGMENT], scene.flags[Flag.mjRND_IDCOLOR] = True, has_id_colors

    actual, expected = render_with_both(*create_model(FLOOR + BALL), edit_scene=edit_scene)
    assert (actual["color"] == expected["color"]).all(axis=2).mean() > 0.99
