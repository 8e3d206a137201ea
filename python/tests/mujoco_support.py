"""Test models, and comparison with MuJoCo's own renderer. Import `mujoco` from here, which selects OSMesa first."""

import os
import sys
from pathlib import Path

os.environ.setdefault("MUJOCO_GL", "osmesa")
sys.path.append(str(Path(__file__).parents[1] / "benches"))

import mujoco
import numpy as np
from mujoco_renderer import CASES, Case, load_case, measure_agreement, render_images, simulate_states

from alberti.mujoco import Renderer

__all__ = ["CASES", "Case", "load_case", "measure_agreement", "mujoco", "render_images", "simulate_states"]

MODEL_TEMPLATE = """
<mujoco>
  <extension><plugin plugin="mujoco.sdf.torus"><instance name="torus"/></plugin></extension>
  <statistic extent="2" center="0 0 0"/>
  <visual><quality shadowsize="1024"/>{visual}</visual>
  <asset>
    <texture name="checker" type="2d" builtin="checker" rgb1="1 .8 .2" rgb2=".1 .2 .6" width="64" height="64"/>
    <material name="checker" texture="checker" texrepeat="2 3"/>
    <material name="uniform_checker" texture="checker" texrepeat="2 3" texuniform="true"/>
    <mesh name="wedge" vertex="-.5 -.4 0  .5 -.4 0  .5 .4 0  -.5 .4 0  -.3 0 .7  .3 0 .5"/>
    {assets}
  </asset>
  <worldbody>
    <camera name="main" pos="0 -2 1.5" xyaxes="1 0 0 0 .6 .8" {camera}/>
    {lights}
    {body}
  </worldbody>
  {sections}
</mujoco>
"""

SUN = '<light type="directional" pos="-1 -1 3" dir="1 1 -3" diffuse=".6 .5 .4"/>'
FLOOR = '<geom type="plane" size="1.5 1.5 .05" pos="0 0 -.5" rgba=".8 .8 .8 1"/>'
BALL = '<geom name="ball" size=".4" rgba=".9 .3 .2 1"/>'


def create_model(body, *, assets="", lights=SUN, camera="", visual="", sections=""):
    """Returns a model with the camera "main", which looks at the origin, and its data."""
    xml = MODEL_TEMPLATE.format(
        body=body, assets=assets, lights=lights, camera=camera, visual=visual, sections=sections
    )
    model = mujoco.MjModel.from_xml_string(xml)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data


def add_geom(scene, geom_type, size, position=(0, 0, 0), rgba=(0.2, 0.9, 0.3, 1)):
    """Appends a tilted geom with its own segment to `scene`, and returns it."""
    geom, rotation = scene.geoms[scene.ngeom], np.empty(9)
    mujoco.mju_quat2Mat(rotation, np.array([0.9, 0.1, 0.3, 0.3]))
    mujoco.mjv_initGeom(geom, geom_type, np.array(size, float), np.array(position, float), rotation, np.float32(rgba))
    geom.segid, geom.objid, geom.objtype = scene.ngeom, 100 + scene.ngeom, mujoco.mjtObj.mjOBJ_SITE
    scene.ngeom += 1
    return geom


def render_with_both(model, data, camera="main", *, scene_option=None, edit_scene=None, size=(96, 128)):
    """Returns the images of alberti and those of MuJoCo."""
    results = []
    for renderer_type in (Renderer, mujoco.Renderer):
        with renderer_type(model, *size, max_geom=1000) as renderer:
            renderer.update_scene(data, camera, scene_option)
            if edit_scene:
                edit_scene(renderer.scene)
            results.append(render_images(renderer))
    return results


def assert_images_match(actual, expected, *, max_color_error=6.0, min_overlap=0.97, max_depth_error=0.002):
    """Compares only the pixels with a geom in either image, so that a large background hides no difference."""
    is_covered = (actual["segmentation"][..., 1] >= 0) | (expected["segmentation"][..., 1] >= 0)
    assert is_covered.sum() > 50
    is_equal = (actual["segmentation"] == expected["segmentation"]).all(axis=2)
    assert is_equal[is_covered].mean() >= min_overlap
    assert measure_agreement(actual, expected).depth_error <= max_depth_error
    assert np.abs(actual["color"].astype(int) - expected["color"])[is_covered].mean() <= max_color_error


def assert_matches_mujoco(model, data, camera="main", *, scene_option=None, edit_scene=None, **tolerances):
    """Compares all three modes with MuJoCo, and returns the images of alberti."""
    actual, expected = render_with_both(model, data, camera, scene_option=scene_option, edit_scene=edit_scene)
    assert_images_match(actual, expected, **tolerances)
    return actual
