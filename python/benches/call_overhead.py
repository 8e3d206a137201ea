"""Prints the time of small calls, and the growth of memory over many frames.

Usage: python benches/call_overhead.py [FRAME_COUNT]

A call on a tiny input is almost all overhead, so its whole time is an upper bound of what Python adds to the library's.
"""

import resource
import sys
import timeit
from collections.abc import Callable

import numpy as np

import alberti

OBJECT_COUNT = 20


def measure_microseconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=2000, repeat=7)) / 2000 * 1e6


def get_peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def create_world(object_count: int) -> alberti.World:
    world = alberti.World()
    world.add_directional_light((-1, -2, -1))
    world.add_object(alberti.Mesh.plane(50), body="static")
    for index in range(object_count):
        world.add_object(alberti.Mesh.box(0.5), position=(index % 5, 0.25, index // 5), body="dynamic")
    return world


def print_call_times() -> None:
    world, empty_world, box = create_world(OBJECT_COUNT), create_world(0), alberti.Mesh.box(1)
    objects = world.objects[1:]
    positions, orientations = world.get_poses(objects)
    renderer = alberti.Renderer(threads=1, shading="unlit", antialias="off", shadows=False)
    camera, outputs = alberti.Camera(1, 1, position=(0, 1, 0), look_at=(0, 2, 1)), ("rgb", "depth", "ids")
    frame, grid = renderer.render(empty_world, camera, outputs), alberti.GridMap(np.ones((4, 4)))
    calls: dict[str, Callable[[], object]] = {
        "`render` of one pixel, three outputs": lambda: renderer.render(empty_world, camera, outputs),
        "The same with `out`": lambda: renderer.render(empty_world, camera, out=frame),
        "`step` with nothing to move": empty_world.step,
        f"`set_poses` of {OBJECT_COUNT} bodies": lambda: world.set_poses(objects, positions, orientations),
        f"`get_poses` of {OBJECT_COUNT} bodies": lambda: world.get_poses(objects),
        "`apply_force`": lambda: world.apply_force(objects[0], (0, 0, 0)),
        "`add_object` and `remove_object`": lambda: world.remove_object(world.add_object(box)),
        "`cast_rays` of one ray": lambda: world.cast_rays((0, 5, 0), (0, -1, 0)),
        "`find_path` on 4×4 tiles": lambda: grid.find_path((0, 0), (3, 3)),
    }
    print("| Call | Microseconds |\n| --- | --- |")
    for name, call in calls.items():
        print(f"| {name} | {measure_microseconds(call):.1f} |")


def print_memory_growth(frame_count: int) -> None:
    world, renderer, ball = create_world(OBJECT_COUNT), alberti.Renderer(threads=1), alberti.Mesh.sphere(0.2)
    camera, peaks = alberti.Camera(32, 32, position=(2, 4, 7), look_at=(2, 0, 2)), []
    for index in range(frame_count):
        material = alberti.Material(base_color=(index / frame_count, 0.5, 0.5))
        spawned = world.add_object(ball, material=material, position=(2, 1, 2), body="dynamic")
        world.step()
        renderer.render(world, camera, ("rgb", "depth", "ids"))
        world.remove_object(spawned)
        if index + 1 in (frame_count // 100, frame_count):
            peaks.append(f"{get_peak_megabytes():.1f} MB after {index + 1} frames")
    print(f"\nPeak memory, with a spawn, a step and a removal in each frame: {', '.join(peaks)}")


if __name__ == "__main__":
    print_call_times()
    print_memory_growth(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
