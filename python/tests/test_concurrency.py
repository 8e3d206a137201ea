"""Threads, processes, pickles, signals and memory."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import alberti

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals and /proc")


def simulate_and_render(world, renderer, camera):
    for index in range(70):
        world.add_object(alberti.Mesh.sphere(0.1), position=(0.01 * index, 2 + 0.25 * index, 0), body="dynamic")
    world.step(20)
    return world.compute_hash(), renderer.render(world, camera).rgb.tobytes()


def send_result(connection, *arguments):
    connection.send(simulate_and_render(*arguments))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_worker_process_gives_same_bytes_after_parent_has_used_threads(world, camera, method):
    renderer, context = alberti.Renderer(threads=2, ambient=0.3), multiprocessing.get_context(method)
    world.step(5)
    expected = simulate_and_render(world.copy(), renderer, camera)
    receiver, sender = context.Pipe()
    process = context.Process(target=send_result, args=(sender, world, renderer, camera), daemon=True)
    process.start()
    assert receiver.poll(120)
    assert receiver.recv() == expected
    process.join()


def test_descriptions_pickle(camera):
    texture = alberti.Texture(np.arange(48, dtype=np.uint8).reshape(4, 4, 3))
    mesh = alberti.Mesh(np.eye(3), [[0, 1, 2]], uvs=np.eye(3)[:, :2])
    descriptions = (
        mesh,
        texture,
        alberti.Material(metallic=1),
        alberti.RigidBody("kinematic", linear_velocity=(1, 0, 0)),
        camera,
    )
    frames = []
    for mesh, texture, material, body, camera in (descriptions, pickle.loads(pickle.dumps(descriptions))):
        world = alberti.World()
        world.add_object(mesh, material=alberti.Material(base_color_texture=texture))
        world.add_object(mesh, material=material, body=body)
        world.step(60)
        frames.append(pickle.loads(pickle.dumps(alberti.Renderer().render(world, camera, ("rgb", "ids")))))
    assert set(np.unique(frames[0].ids)) == {0, 1, 2}
    np.testing.assert_equal(frames[0].arrays, frames[1].arrays)


def test_states_and_maps_pickle():
    world, restored = alberti.World.load("tower"), alberti.World()
    world.step(30)
    restored.restore_state(pickle.loads(pickle.dumps(world.save_state())))
    world.step(60)
    restored.step(60)
    assert restored.compute_hash() == world.compute_hash()
    grid = pickle.loads(pickle.dumps(alberti.GridMap(np.ones((4, 4)), prepare="full")))
    assert grid.find_path((0, 0), (3, 0)).cost == 3


def test_damaged_pickle_is_rejected(world):
    restore, (archive,) = world.__reduce__()
    with pytest.raises(alberti.FormatError):
        restore(archive[: len(archive) // 2])


def test_threads_share_worlds_and_renderer(world, camera):
    other, renderer = world.copy(), alberti.Renderer(threads=2)
    tasks = [
        lambda: world.step(2),
        lambda: other.remove_object(other.add_object(alberti.Mesh.sphere(0.2), position=(3, 1, 0), body="dynamic")),
        lambda: renderer.render_batch([world, other, world], camera),
        lambda: alberti.Renderer(shading="flat").render_batch([other, world], camera),
        lambda: world.cast_rays(np.full((300, 3), 3), (0, -1, 0)),
        lambda: pickle.dumps(other),
    ]
    with ThreadPoolExecutor(len(tasks)) as executor:
        for future in [executor.submit(task) for _ in range(40) for task in tasks]:
            future.result(timeout=120)
    assert world.time == pytest.approx(80 / 60)
    assert other.add_object() == 43


@requires_linux
@pytest.mark.parametrize(
    "call",
    [
        lambda world: world.step(10**7),
        lambda world: alberti.Renderer().render_batch([world] * 200_000, alberti.Camera(16, 16)),
    ],
)
def test_long_call_releases_gil_and_raises_on_interrupt(world, call):
    # The timer's thread needs the GIL to send the signal.
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        call(world)
    timer.join()
    assert alberti.Renderer().render(world, alberti.Camera(4, 4), "ids").ids.any()


@requires_linux
def test_frames_leak_no_python_objects():
    script = """
import sys, alberti
world, renderer, camera = alberti.World(), alberti.Renderer(threads=1, shading="unlit"), alberti.Camera(4, 4)
cube = world.add_object(alberti.Mesh.box(1))
def count_blocks_after(frame_count):
    for _ in range(frame_count):
        world.set_poses([cube], *world.get_poses([cube]))
        renderer.render(world, camera, ("rgb", "points"))
    return sys.getallocatedblocks()
assert abs(count_blocks_after(100) - count_blocks_after(1000)) < 100
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
