import numpy as np
import pytest

import alberti

GRAVITY = 9.81


def create_free_cube(**world_keys):
    world = alberti.World(dt=0.01, sleep=False, **world_keys)
    return world, world.add_object(alberti.Mesh.box(1), body=alberti.RigidBody(mass=6))


def test_free_fall_matches_formula():
    world, cube = create_free_cube(up_axis="z")
    world.set_linear_velocity(cube, (1, 0, 2))
    world.step(100)
    assert (world.time, world.dt) == pytest.approx((1, 0.01))
    np.testing.assert_allclose(world.get_pose(cube)[0], (1, 0, 2 - GRAVITY / 2), atol=1e-4)
    np.testing.assert_allclose(world.get_linear_velocity(cube), (1, 0, 2 - GRAVITY), atol=1e-4)


@pytest.mark.parametrize("is_impulse", [True, False])
def test_off_center_push_matches_momentum(is_impulse):
    world, cube = create_free_cube(gravity=(0, 0, 0))
    if is_impulse:
        world.apply_impulse(cube, (3, 0, 0), point=(0, 0.5, 0))
    else:
        world.apply_force(cube, (300, 0, 0), point=(0, 0.5, 0))
    world.step(2)
    # The moment of inertia is 6 kg × (1 m)² / 6.
    np.testing.assert_allclose(world.get_velocities([cube]), [[[0.5, 0, 0]], [[0, 0, -1.5]]], atol=1e-3)


def test_angular_velocity_is_in_radians():
    world = alberti.World(gravity=(0, 0, 0))
    ball = world.add_object(alberti.Mesh.sphere(1), body=alberti.RigidBody(angular_velocity=(0, 1, 0)))
    world.step(60)
    np.testing.assert_allclose(world.get_angular_velocity(ball), (0, 1, 0), atol=1e-5)
    np.testing.assert_allclose(world.get_pose(ball)[1], (0, np.sin(0.5), 0, np.cos(0.5)), atol=1e-3)


def test_contact_forces_balance_weight_and_push(world):
    world.step()
    assert [(event.ids, event.began) for event in world.get_contact_events()] == [((2, 1), True)]
    for _ in range(20):
        world.apply_force("cube", (3, 0, 0))
        world.step()
    contacts = world.get_contacts("cube")
    assert contacts.ids.tolist() == [[2, 1]] * 4
    np.testing.assert_allclose(contacts.forces.sum(axis=0), (-3, 2 * GRAVITY, 0), atol=0.1)
    np.testing.assert_allclose(np.abs(contacts.points), [[0.5, 0, 0.5]] * 4, atol=0.01)
    np.testing.assert_allclose(contacts.normals, [[0, -1, 0]] * 4, atol=1e-4)
    np.testing.assert_allclose(world.get_contacts("floor").forces, -contacts.forces)
    world.remove_object("cube")
    assert world.get_contacts().points.shape == (0, 3)


def test_hinge_motor_turns_until_limit():
    world, cube = create_free_cube()
    hinge = world.add_joint("hinge", [cube], axis=(0, 1, 0), limits=(-1, 1))
    world.set_joint_motor(hinge, velocity=2, max_force=500)
    world.step(25)
    assert world.get_joint_position(hinge) == pytest.approx(0.5, abs=0.02)
    world.step(100)
    assert world.get_joint_position(hinge) == pytest.approx(1, abs=0.02)
    world.remove_joint(hinge)
    assert world.joints == []


def test_kinematic_body_pushes_dynamic_body(world):
    pusher = world.add_object(alberti.Mesh.box(1), position=(-1, 0.5, 0), body="kinematic")
    for x in np.linspace(-1, 0, 60):
        world.set_kinematic_target(pusher, (x, 0.5, 0))
        world.step()
    assert world.get_pose("cube")[0][0] == pytest.approx(1, abs=0.05)


def test_rays_match_analytic_sphere():
    world, center = alberti.World(), np.array([0, 0, -3])
    ball = world.add_object(alberti.Mesh.sphere(2), position=center, body="static")
    directions = np.random.default_rng(1).normal(size=(1000, 3))
    hits = world.cast_rays((0, 0, 0), directions)

    projections = directions @ center / np.linalg.norm(directions, axis=1)
    discriminants = projections**2 - 5
    is_hit = (discriminants > 0) & (projections > 0)
    assert np.array_equal(hits.ids, is_hit * ball)
    assert np.isinf(hits.distances[~is_hit]).all()
    np.testing.assert_allclose(hits.distances[is_hit], projections[is_hit] - np.sqrt(discriminants[is_hit]), atol=1e-3)
    np.testing.assert_allclose(hits.normals[is_hit], (hits.points[is_hit] - center) / 2, atol=1e-3)
    assert not world.cast_rays((0, 0, 0), directions, exclude=ball).ids.any()
    assert not world.cast_rays(np.zeros((2, 3)), (0, 0, -1), max_distance=0.9).ids.any()
    assert (world.overlap_sphere((0, 0, 0), 0.9), world.overlap_sphere((0, 0, 0), 1.1)) == ([], [ball])
