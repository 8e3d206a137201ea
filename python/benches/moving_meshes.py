"""Compares RGB, depth and ids of moving meshes with MuJoCo's low-level renderer, in frames per second on one thread.

Usage: LP_NUM_THREADS=0 MUJOCO_GL=egl python benches/moving_meshes.py

Twenty tori of 2,500 triangles each tumble above a slab, under one light, without shadows or MSAA. MuJoCo draws color
and depth in one pass and ids in a second, which is one pass fewer than `mujoco.Renderer` needs.
"""

import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

import alberti

TORUS = trimesh.creation.torus(0.23, 0.1, major_sections=50, minor_sections=25)
POSITIONS = 0.75 * np.array([(x, 0, z) for x in range(-2, 3) for z in (-1.5, -0.5, 0.5, 1.5)])
SLAB_SIZE, SLAB_POSITION = np.array([6, 0.1, 6]), np.array([0, -0.45, 0])
CAMERA_POSITION, FOV_DEGREES = np.array([0, 3.2, 3.4]), 45
LIGHT_DIRECTION = (-0.3, -0.9, -0.3)

RenderFunction = Callable[[Rotation], NDArray[Any]]
"""Renders the tori with the given rotations, and returns the ids, which are 1 to 20 for the tori."""


def create_alberti_renderer(width: int, height: int) -> RenderFunction:
    world, mesh = alberti.World(), alberti.Mesh.from_trimesh(TORUS)
    tori = [world.add_object(mesh) for _ in POSITIONS]
    world.add_object(alberti.Mesh.box(SLAB_SIZE), position=SLAB_POSITION)
    world.add_directional_light(LIGHT_DIRECTION)
    camera = alberti.Camera(width, height, fov_y=np.radians(FOV_DEGREES), position=CAMERA_POSITION, look_at=(0, 0, 0))
    renderer = alberti.Renderer(threads=1, shading="lambert", antialias="off", shadows=False, ambient=0.2)

    def render_frame(rotations: Rotation) -> NDArray[Any]:
        world.set_poses(tori, POSITIONS, rotations.as_quat())
        return renderer.render(world, camera, ("rgb", "depth", "ids")).ids

    return render_frame


def build_mujoco_model(width: int, height: int) -> mujoco.MjModel:
    spec = mujoco.MjSpec()
    spec.visual.global_.offwidth, spec.visual.global_.offheight = width, height
    spec.visual.quality.offsamples = spec.visual.quality.shadowsize = spec.visual.headlight.active = 0
    spec.add_mesh(name="torus", uservert=TORUS.vertices.ravel(), userface=TORUS.faces.ravel())
    for position in POSITIONS:
        spec.worldbody.add_body(mocap=True, pos=position).add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="torus")
    spec.worldbody.add_body().add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=SLAB_SIZE / 2, pos=SLAB_POSITION)
    spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=LIGHT_DIRECTION, castshadow=False)
    spec.worldbody.add_camera(pos=CAMERA_POSITION, zaxis=CAMERA_POSITION, fovy=FOV_DEGREES)
    return spec.compile()


def create_mujoco_renderer(model: mujoco.MjModel, context: mujoco.MjrContext) -> RenderFunction:
    data, scene = mujoco.MjData(model), mujoco.MjvScene(model, 100)
    camera, option = mujoco.MjvCamera(), mujoco.MjvOption()
    camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
    viewport = mujoco.MjrRect(0, 0, context.offWidth, context.offHeight)
    mujoco.mj_forward(model, data)
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
    scene.flags[:] = False
    scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = True

    def draw_pass(depth: NDArray[np.float32] | None) -> NDArray[np.uint8]:
        color = np.empty((viewport.height, viewport.width, 3), np.uint8)
        scene.flags[[mujoco.mjtRndFlag.mjRND_SEGMENT.value, mujoco.mjtRndFlag.mjRND_IDCOLOR.value]] = depth is None
        mujoco.mjr_render(viewport, scene, context)
        mujoco.mjr_readPixels(color, depth, viewport, context)
        return color

    def render_frame(rotations: Rotation) -> NDArray[Any]:
        data.mocap_quat = rotations.as_quat(scalar_first=True)
        mujoco.mj_kinematics(model, data)
        mujoco.mjv_updateScene(model, data, option, None, camera, mujoco.mjtCatBit.mjCAT_ALL, scene)
        draw_pass(np.empty((viewport.height, viewport.width), np.float32))
        return draw_pass(None)[::-1, :, 0]

    return render_frame


def measure_frame_rate(render_frame: RenderFunction, frames: list[Rotation]) -> float:
    start, frame_count, rotations = time.process_time(), 0, itertools.cycle(frames)
    while (elapsed := time.process_time() - start) < 1:
        render_frame(next(rotations))
        frame_count += 1
    return frame_count / elapsed


def main() -> None:
    frames = [Rotation.random(len(POSITIONS), rng=seed) for seed in range(100)]
    print("| Size | MuJoCo fps | alberti fps | Ratio | Equal ids |\n| --- | --- | --- | --- | --- |")
    for width, height in [(128, 128), (640, 480)]:
        model, gl_context = build_mujoco_model(width, height), mujoco.GLContext(width, height)
        gl_context.make_current()
        context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        renderers = create_mujoco_renderer(model, context), create_alberti_renderer(width, height)
        agreement = np.mean(renderers[0](frames[0]) == renderers[1](frames[0]))
        rounds = [[measure_frame_rate(renderer, frames) for renderer in renderers] for _ in range(5)]
        peer_rate, rate = np.median(rounds, axis=0)
        ratio = statistics.median(ours / peer for peer, ours in rounds)
        print(f"| {width}×{height} | {peer_rate:.0f} | {rate:.0f} | {ratio:.1f} | {agreement:.2%} |")
        context.free()
        gl_context.free()


if __name__ == "__main__":
    main()
