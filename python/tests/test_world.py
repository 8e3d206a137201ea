import copy

import numpy as np
from scipy.spatial.transform import Rotation

import alberti


def test_ids_start_at_one_and_are_not_reused(world):
    assert (world.objects, world.find_object("cube"), world.get_name(1)) == ([1, 2], 2, "floor")
    world.remove_object(np.int32(2))
    assert (world.add_object(), world.find_object("cube"), world.objects) == (3, None, [1, 3])


def test_poses_round_trip_and_compose():
    world, generator = alberti.World(), np.random.default_rng(0)
    objects = [world.add_object(alberti.Mesh.box(1), scale=2) for _ in range(5)]
    positions, rotations = generator.normal(size=(5, 3)), Rotation.random(5, rng=0)
    world.set_poses(np.array(objects), positions, rotations.as_quat())
    world.set_poses(objects[:1], positions[:1].tolist())
    actual_positions, actual_orientations = world.get_poses(objects)
    np.testing.assert_allclose(actual_positions, positions)
    np.testing.assert_allclose(actual_orientations, rotations.as_quat())

    world.set_parent(2, 1)
    expected_position = positions[0] + rotations[0].apply(2 * positions[1])
    assert world.get_parent(2) == 1
    np.testing.assert_allclose(world.get_world_matrix(2)[:3, 3], expected_position)
    np.testing.assert_allclose(world.get_world_matrix(2)[:3, :3], 4 * (rotations[0] * rotations[1]).as_matrix())


def test_appearance_edits_change_pixels(world, camera):
    renderer = alberti.Renderer(shading="unlit")

    def render_center():
        return renderer.render(world, camera).rgb[24, 32].tolist()

    world.set_material("cube", alberti.Material(base_color="#102030"))
    assert render_center() == [16, 32, 48]
    world.set_color("cube", (0, 1, 0))
    assert render_center() == [0, 255, 0]
    world.set_visible("cube", False)
    assert render_center() == [204, 204, 204]
    line = world.add_line((-1, 0.5, 0), (1, 0.5, 0), color="blue", width=0.5)
    assert render_center() == [0, 0, 255]
    world.remove_line(line)
    assert render_center() == [204, 204, 204]


def test_updated_light_equals_new_light(world, camera):
    other, renderer = world.copy(), alberti.Renderer()
    light = world.add_spot_light((0, 4, 0), (0, -1, 0), intensity=5, outer_angle=0.4, name="lamp")
    world.update_light(light, intensity=30, position=(1, 4, 0))
    other.add_spot_light((1, 4, 0), (0, -1, 0), intensity=30, outer_angle=0.4)
    lit = renderer.render(world, camera).rgb
    assert np.array_equal(lit, renderer.render(other, camera).rgb)
    world.remove_light(world.find_light("lamp"))
    assert len(world.lights) == 1
    assert renderer.render(world, camera).rgb.sum() < lit.sum()


def test_saved_state_and_copies_continue_identically(world):
    world.apply_impulse("cube", (3, 6, 0), point=(0, 1, 0.2))
    state, other = world.save_state(), copy.deepcopy(world)
    world.step(40)
    expected = world.compute_hash()
    assert other.compute_hash() != expected
    world.restore_state(state)
    for continued in (world, other):
        continued.step(40)
        assert continued.compute_hash() == expected


def test_dict_uses_units_of_scene_files():
    world = alberti.World.from_dict({"object": [{"shape": "box", "rotation": np.array([0, 90, 0]), "name": "box"}]})
    np.testing.assert_allclose(world.get_pose("box")[1], Rotation.from_euler("y", np.pi / 2).as_quat(), atol=1e-6)


def test_agent_walks_to_goal(world):
    agent = world.add_object(alberti.Mesh.capsule(0.3, 1), position=(-3, 0.8, 3), scene_keys={"agent": {"speed": 3}})
    world.set_agent_goal(agent, (3, 0, 3))
    world.step(240)
    np.testing.assert_allclose(world.get_pose(agent)[0], (3, 0.8, 3), atol=0.2)


def test_controller_follows_input(world):
    keys = {"controller": {"type": "walker"}}
    player = world.add_object(alberti.Mesh.capsule(0.3, 1), position=(3, 0.8, 0), scene_keys=keys)
    world.step(30, movement=(0, 1))
    assert world.get_pose(player)[0][2] < -0.5
    world.step(10, actions=["jump"])
    assert world.get_pose(player)[0][1] > 1


def test_clip_and_emitter_change_image_over_time(repository):
    mesh = alberti.Mesh.load(repository / "scenes/models/character.gltf")
    world, renderer = alberti.World(), alberti.Renderer(size=(48, 48))
    character = world.add_object(mesh)
    images = [renderer.render(world).rgb.tobytes()]
    world.play_clip(character, mesh.clip_names[-1])
    world.step(10)
    images.append(renderer.render(world).rgb.tobytes())
    world.stop_clip(character)
    emitter = world.add_emitter({"type": "gas", "position": (0, 1, 0), "rate": 100})
    world.step(20)
    images.append(renderer.render(world).rgb.tobytes())
    world.remove_emitter(emitter)
    assert len(set(images)) == 3
