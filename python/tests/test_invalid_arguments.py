"""Each invalid call raises a specific exception that names its argument, and leaves the world unchanged."""

import pickle

import numpy as np
import pytest

from alberti import (
    Camera,
    DeformableMesh,
    Graph,
    GridMap,
    InvalidArgumentError,
    Material,
    Mesh,
    NavMesh,
    Renderer,
    RigidBody,
    Texture,
    UnknownIdError,
    World,
    save_image,
    set_thread_count,
)

NAN = float("nan")
TRIANGLE = np.eye(3)
READ_ONLY_DEPTH = np.frombuffer(bytes(64), np.float32).reshape(4, 4)
SHARED_IDS = np.zeros((4, 4), np.int32)
CYCLIC_DICT = {}
CYCLIC_DICT["body"] = CYCLIC_DICT


def render(world, **keys):
    return Renderer().render(world, Camera(4, 4), **keys)


VALUE_ERRORS = [
    ("vertices", lambda world: Mesh(np.zeros((3, 2)), [[0, 1, 2]])),
    ("vertices", lambda world: Mesh(TRIANGLE * NAN, [[0, 1, 2]])),
    ("vertices", lambda world: Mesh([[0, 0, 0], [1, 1]])),
    ("vertices", lambda world: Mesh([], [])),
    ("faces", lambda world: Mesh(TRIANGLE, [[0, 1, 3]])),
    ("faces", lambda world: Mesh(TRIANGLE, [[0, 1, -1]])),
    ("faces", lambda world: Mesh(TRIANGLE, [])),
    ("uvs", lambda world: Mesh(TRIANGLE, [[0, 1, 2]], uvs=np.zeros((2, 2)))),
    ("colors", lambda world: Mesh(TRIANGLE, colors=TRIANGLE * 255)),
    ("faces", lambda world: DeformableMesh(TRIANGLE, [[0, 1, 3]])),
    ("faces", lambda world: DeformableMesh(TRIANGLE, [])),
    ("vertices", lambda world: DeformableMesh(TRIANGLE, [[0, 1, 2]]).deform(TRIANGLE[:2])),
    ("vertices", lambda world: DeformableMesh(TRIANGLE, [[0, 1, 2]]).deform(np.full((3, 3), 1e300))),
    ("normals", lambda world: DeformableMesh(TRIANGLE, [[0, 1, 2]]).deform(TRIANGLE, TRIANGLE * NAN)),
    ("color", lambda world: world.add_object(Mesh.box(1), color="\ud800")),
    ("base_color", lambda world: Material(base_color="\ud800")),
    ("radius", lambda world: Mesh.sphere(-1)),
    ("size", lambda world: Mesh.box((1, 2))),
    ("image", lambda world: Texture(np.zeros((2, 2, 5), np.uint8))),
    ("image", lambda world: Texture(np.zeros((0, 2), np.uint8))),
    ("image", lambda world: Texture([])),
    ("base_color", lambda world: Material(base_color=(255, 0, 0))),
    ("base_color", lambda world: Material(base_color="reed")),
    ("roughness", lambda world: Material(roughness=NAN)),
    ("roughnes", lambda world: Material(roughnes=1)),
    ("mass", lambda world: RigidBody(mass=-1)),
    ("linear_damping", lambda world: RigidBody("static", linear_damping=1)),
    ("type", lambda world: RigidBody("floating")),
    ("width", lambda world: Camera(0, 4)),
    ("height", lambda world: Camera(4, -4)),
    ("fov_y", lambda world: Camera(4, 4, fov_y=60)),
    ("pose", lambda world: Camera(4, 4, pose=2 * np.eye(4))),
    ("intrinsics", lambda world: Camera(4, 4, intrinsics=np.ones((3, 3)))),
    ("far", lambda world: Camera(4, 4, near=2, far=1)),
    ("convention", lambda world: Camera(4, 4, convention="ros")),
    ("threads", lambda world: Renderer(threads=0)),
    ("simd", lambda world: Renderer(simd="mmx")),
    ("shading", lambda world: Renderer(shading="phong")),
    ("ambient", lambda world: Renderer(ambient=NAN)),
    ("count", lambda world: set_thread_count(10**6)),
    ("outputs", lambda world: render(world, outputs=["color"])),
    ("outputs", lambda world: render(world, outputs=[])),
    ("out", lambda world: render(world, out={"rgb": np.zeros((4, 5, 3), np.uint8)})),
    ("out", lambda world: render(world, out={"depth": np.zeros((4, 4), np.float32).T})),
    ("out", lambda world: render(world, out={"depth": READ_ONLY_DEPTH})),
    ("out", lambda world: render(world, out={"ids": SHARED_IDS, "class_ids": SHARED_IDS})),
    ("cameras", lambda world: Renderer().render_batch(world, [Camera(4, 4), Camera(4, 5)])),
    ("cameras", lambda world: Renderer().render_batch([world] * 3, [Camera(4, 4)] * 2)),
    ("worlds", lambda world: Renderer().render_batch([])),
    ("image", lambda world: save_image("unwritten.png", np.zeros((0, 0, 3), np.uint8))),
    ("up_axis", lambda world: World(up_axis="x")),
    ("dt", lambda world: World(dt=0)),
    ("scene.object", lambda world: World.from_dict({"object": [{"shap": "box"}]})),
    ("position", lambda world: world.add_object(Mesh.box(1), position=(0, NAN, 0))),
    ("position", lambda world: world.add_object(Mesh.box(1), position=(0, 1e300, 0))),
    ("orientation", lambda world: world.add_object(Mesh.box(1), orientation=(0, 0, 0, 0))),
    ("name", lambda world: world.add_object(Mesh.box(1), name="cube")),
    ("scene_keys", lambda world: world.add_object(scene_keys=CYCLIC_DICT)),
    ("positions", lambda world: world.set_poses([1, 2], np.zeros((3, 3)))),
    ("positions", lambda world: world.set_poses([1, 2], [[1, 1, 1], [0, np.inf, 0]])),
    ("positions", lambda world: world.set_poses([1, 2], [[1, 1, 1], [0, 1e300, 0]])),
    ("orientations", lambda world: world.set_poses([1, 2], np.ones((2, 3)), [[0, 0, 0, 1], [0, 0, 0, 0]])),
    ("scale", lambda world: world.set_pose(2, scale=0)),
    ("parent", lambda world: world.set_parent(2, 2)),
    ("direction", lambda world: world.add_directional_light((0, 0, 0))),
    ("intensity", lambda world: world.update_light(world.lights[0], intensity=-1)),
    ("attenuation", lambda world: world.add_point_light((0, 0, 0), attenuation=(0, 0, 0))),
    ("count", lambda world: world.step(-1)),
    ("movement", lambda world: world.step(movement=(5, 0))),
    ("time", lambda world: world.seek(1e30)),
    ("time", lambda world: world.seek(-1)),
    ("force", lambda world: world.apply_force(2, (1e300, 0, 0))),
    ("object", lambda world: world.apply_impulse("floor", (1, 0, 0))),
    ("axis", lambda world: world.add_joint("hinge", [2])),
    ("directions", lambda world: world.cast_rays(np.zeros((2, 3)), np.ones((3, 3)))),
    ("directions", lambda world: world.cast_rays((0, 0, 0), (0, 0, 0))),
    ("costs", lambda world: GridMap([[1, NAN]])),
    ("costs", lambda world: GridMap(np.linspace(1, 2, 400).reshape(20, 20))),
    ("start", lambda world: GridMap([[1, 1]]).find_path((0.5, 0), (1, 0))),
    ("costs", lambda world: Graph([[0, 1]], [-1])),
    ("goal", lambda world: Graph([[0, 1]], [1]).find_path(0, 2)),
    ("max_step", lambda world: NavMesh(world, max_step=-1)),
]

TYPE_ERRORS = [
    ("faces", lambda world: Mesh(TRIANGLE, [[0.0, 1.0, 2.0]])),
    ("vertices", lambda world: Mesh(TRIANGLE.astype(complex))),
    ("vertices", lambda world: Mesh("bunny.obj")),
    ("image", lambda world: Texture(np.zeros((2, 2)))),
    ("width", lambda world: Camera(4.5, 4)),
    ("world", lambda world: Renderer().render(None)),
    ("camera", lambda world: Renderer().render(world, 3)),
    ("out", lambda world: render(world, out={"depth": np.zeros((4, 4))})),
    ("mesh", lambda world: world.add_object("bunny.obj")),
    ("material", lambda world: world.add_object(Mesh.box(1), material=(1, 0, 0))),
    ("object", lambda world: world.remove_object(2.0)),
    ("objects", lambda world: world.set_poses(2, [[0, 0, 0]])),
    ("radius", lambda world: world.add_point_light((0, 0, 0), radius=1)),
    ("state", lambda world: world.restore_state(world)),
    ("costs", lambda world: GridMap(np.ones((2, 2), bool))),
]

ID_ERRORS = [
    ("object", lambda world: world.remove_object(3)),
    ("object", lambda world: world.get_pose(0)),
    ("object", lambda world: world.set_visible(-1, False)),
    ("object", lambda world: world.apply_force("sphere", (0, 0, 0))),
    ("objects", lambda world: world.set_poses([2, 3], np.ones((2, 3)))),
    ("parent", lambda world: world.add_object(parent=3)),
    ("parent", lambda world: Renderer().render(world, Camera(4, 4, parent=3))),
    ("camera", lambda world: Renderer().render(world, "wrist")),
    ("bodies", lambda world: world.add_joint("ball", [2, 3])),
    ("joint", lambda world: world.get_joint_position(2**40)),
    ("light", lambda world: world.remove_light(99)),
]


@pytest.mark.parametrize(
    ("error_type", "name", "call"),
    [
        (error_type, *case)
        for error_type, cases in [
            (InvalidArgumentError, VALUE_ERRORS),
            (TypeError, TYPE_ERRORS),
            (UnknownIdError, ID_ERRORS),
        ]
        for case in cases
    ],
)
def test_invalid_call_names_argument_and_changes_nothing(world, camera, error_type, name, call):
    world.remove_object(world.add_object(Mesh.box(1)))
    untouched = pickle.loads(pickle.dumps(world))
    with pytest.raises(error_type, match=rf"(^|`){name}\b"):
        call(world)
    results = []
    for candidate in (world, untouched):
        candidate.step()
        image = Renderer().render(candidate, camera).rgb.tobytes()
        results.append((candidate.objects, candidate.add_object(), candidate.compute_hash(), image))
    assert results[0] == results[1]
