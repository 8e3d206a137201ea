"""Every geom type, against MuJoCo's own output."""

import numpy as np
import pytest
from mujoco_support import BALL, FLOOR, add_geom, assert_matches_mujoco, create_model, mujoco

GeomType = mujoco.mjtGeom

ASSETS = """
<hfield name="hill" nrow="3" ncol="4" size=".6 .5 .4 .2" elevation="0 .2 .1 0  .3 1 .2 .1  0 .5 .8 0"/>
<mesh name="notched" vertex="-.5 -.4 0  .5 -.4 0  0 .5 0  0 0 .7  0 -.05 .2"
      face="0 2 1  1 2 3  2 0 3  0 1 4  1 3 4  3 0 4"/>
<mesh name="roof" vertex="-.6 -.5 0  .6 -.5 0  .6 .5 0  -.6 .5 0  0 0 .2" face="0 1 4  1 2 4  2 3 4  3 0 4"
      texcoord="0 0  1 0  1 1  0 1  .3 .6" inertia="shell"/>
"""
MODEL_GEOMS = {
    "plane": 'type="plane" size=".8 .5 .1"',
    "infinite_plane": 'type="plane" size="0 0 .1"',
    "hfield": 'type="hfield" hfield="hill"',
    "sphere": 'type="sphere" size=".5"',
    "capsule": 'type="capsule" size=".25 .4"',
    "ellipsoid": 'type="ellipsoid" size=".7 .3 .5"',
    "cylinder": 'type="cylinder" size=".4 .3"',
    "box": 'type="box" size=".5 .3 .4"',
    "mesh": 'type="mesh" mesh="wedge"',
    "mesh_with_uvs": 'type="mesh" mesh="roof"',
}
SCENE_GEOMS = {
    GeomType.mjGEOM_PLANE: (0.6, 0.4, 0.1),
    GeomType.mjGEOM_ARROW: (0.15, 0.15, 1.5),
    GeomType.mjGEOM_ARROW1: (0.15, 0.15, 1.5),
    GeomType.mjGEOM_ARROW2: (0.15, 0.15, 1.5),
    GeomType.mjGEOM_TRIANGLE: (0.8, 0.6, 0.0),
    GeomType.mjGEOM_DISC: (0.6, 0.2, 0.0),
}


def create_scene_option(**flags):
    option = mujoco.MjvOption()
    for name, value in flags.items():
        option.flags[getattr(mujoco.mjtVisFlag, f"mjVIS_{name.upper()}")] = value
    return option


@pytest.mark.parametrize("material", ["", 'material="checker"', 'material="uniform_checker"'])
@pytest.mark.parametrize("name", MODEL_GEOMS)
def test_model_geom_matches_mujoco(name, material):
    assert_matches_mujoco(*create_model(f'<geom {MODEL_GEOMS[name]} {material} euler="10 20 30"/>', assets=ASSETS))


@pytest.mark.parametrize("is_uniform", ["false", "true"])
@pytest.mark.parametrize("name", ["ellipsoid", "capsule", "cylinder", "box", "mesh"])
def test_cube_texture_matches_mujoco(name, is_uniform):
    assets = f"""<texture name="cube" type="cube" builtin="gradient" width="32"/>
                 <material name="cube" texture="cube" texuniform="{is_uniform}"/>"""
    model, data = create_model(f'<geom {MODEL_GEOMS[name]} material="cube" euler="10 20 30"/>', assets=assets)
    # Each face has its own blue value, and gradients of red and green that reveal its orientation.
    face, row, column = np.indices((6, 32, 32))
    model.tex_data[model.tex_adr[1] :] = np.stack([8 * row, 8 * column, 50 * face], axis=3).ravel()
    assert_matches_mujoco(model, data)


def test_sdf_matches_mujoco():
    plugin = '<plugin instance="torus"/>'
    assets = f'<mesh name="torus">{plugin}</mesh>'
    assert_matches_mujoco(*create_model(f'<geom type="sdf" mesh="torus">{plugin}</geom>', assets=assets))


def test_convex_hull_matches_mujoco():
    model, data = create_model('<geom type="mesh" mesh="notched" euler="10 20 30"/>', lights="", assets=ASSETS)
    hull = assert_matches_mujoco(model, data, scene_option=create_scene_option(convexhull=True))
    assert (assert_matches_mujoco(model, data)["depth"] - hull["depth"]).max() > 0.05


@pytest.mark.parametrize("geom_type", SCENE_GEOMS, ids=lambda geom_type: geom_type.name)
def test_added_geom_matches_mujoco(geom_type):
    assert_matches_mujoco(
        *create_model(""), edit_scene=lambda scene: add_geom(scene, geom_type, SCENE_GEOMS[geom_type])
    )


def test_added_geom_takes_the_texture_of_its_material():
    model, data = create_model("")

    def add_box(scene):
        add_geom(scene, GeomType.mjGEOM_BOX, (0.5, 0.4, 0.3), rgba=(1, 1, 1, 1)).matid = model.material("checker").id

    assert_matches_mujoco(model, data, edit_scene=add_box)


@pytest.mark.parametrize("camera", ["", 'projection="orthographic" fovy="2"'])
@pytest.mark.parametrize("geom_type", [GeomType.mjGEOM_LINE, GeomType.mjGEOM_LINEBOX], ids=["line", "linebox"])
def test_lines_match_mujoco(geom_type, camera):
    def add_lines(scene):
        geom = add_geom(scene, geom_type, (0.5, 0.4, 0.3))
        if geom_type == GeomType.mjGEOM_LINE:
            # It ends behind the camera.
            mujoco.mjv_connector(geom, geom_type, 2.0, np.array([-1.0, 0.0, 0.0]), np.array([0.5, -3.0, 2.2]))

    model, data = create_model("", lights="", camera=camera, visual='<global linewidth="3"/>')
    # Without multisampling, OpenGL widens a line along an image axis instead of perpendicularly.
    assert_matches_mujoco(model, data, edit_scene=add_lines, min_overlap=0.75, max_depth_error=0.01)


def test_sites_and_tendons_match_mujoco():
    body = """<site name="first" type="box" size=".1 .2 .1" pos="-.7 0 0"/>
              <body pos=".7 0 .3"><joint/><geom size=".05"/><site name="second" size=".2"/></body>"""
    tendon = '<tendon><spatial width=".08"><site site="first"/><site site="second"/></spatial></tendon>'
    object_types = assert_matches_mujoco(*create_model(body, sections=tendon))["segmentation"][..., 1]
    assert {int(mujoco.mjtObj.mjOBJ_SITE), int(mujoco.mjtObj.mjOBJ_TENDON)} <= set(object_types.ravel().tolist())


def test_decorations_match_mujoco():
    model, data = create_model(
        f'{FLOOR}<body pos="0 0 -.15"><joint type="slide"/><joint axis="1 0 0"/>{BALL}</body>', lights=""
    )
    option = create_scene_option(joint=True, contactpoint=True, com=True, transparent=True)
    option.frame = mujoco.mjtFrame.mjFRAME_BODY
    assert_matches_mujoco(model, data, scene_option=option)


def test_skin_matches_mujoco():
    skin = """<deformable><skin material="checker" vertex="-.6 -.5 0  .6 -.5 0  .6 .5 0  -.6 .5 0" face="0 1 2  0 2 3"
                                texcoord="0 0  2 0  2 1  0 1">
                <bone body="world" bindpos="0 0 0" bindquat="1 0 0 0" vertid="0 1" vertweight="1 1"/>
                <bone body="bone" bindpos="0 0 0" bindquat="1 0 0 0" vertid="2 3" vertweight="1 1"/>
              </skin></deformable>"""
    assert_matches_mujoco(*create_model('<body name="bone" pos=".2 0 .4"/>', sections=skin))


@pytest.mark.parametrize(
    ("attributes", "flags"),
    [
        ('dim="1" count="4 1 1"', {"flexvert": True}),
        ('dim="2" count="4 3 1" material="checker"', {}),
        ('dim="2" count="4 3 1"', {"flexskin": False, "flexface": True, "flexvert": True}),
        ('dim="3" count="3 2 2"', {}),
    ],
)
def test_flex_matches_mujoco(attributes, flags):
    body = f"""<flexcomp name="flex" type="grid" spacing=".4 .4 .4" radius=".1" {attributes}>
                 <edge equality="true"/></flexcomp>"""
    assert_matches_mujoco(*create_model(body), scene_option=create_scene_option(**flags), min_overlap=0.95)


def test_flex_with_several_materials_matches_mujoco():
    body = """<flexcomp name="flex" type="grid" dim="2" count="4 3 1" spacing=".4 .4 .4" radius=".02"
                        material="checker"><edge equality="true"/></flexcomp>"""
    model, data = create_model(body, assets='<material name="red" rgba="1 0 0 1"/>')
    model.flex_matid[::3] = model.material("red").id
    assert_matches_mujoco(model, data)
