"""Compares `alberti.mujoco.Renderer` with `mujoco.Renderer` on the models of gym-aloha and dm_control.

It prints a Markdown table. Both renderers use the model's quality settings and draw the same simulated states. A frame
is `update_scene` and `render`. Select MuJoCo's OpenGL backend with `MUJOCO_GL`:

    MUJOCO_GL=egl python benches/mujoco_renderer.py
"""

import argparse
import copy
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distribution
from typing import Any, Literal

import mujoco
import numpy as np
from dm_control import suite
from numpy.typing import NDArray

from alberti.mujoco import Renderer

Mode = Literal["color", "depth", "segmentation"]

MODES: tuple[Mode, ...] = ("color", "depth", "segmentation")
SIZES = ((320, 240), (640, 480))
FRAME_INTERVAL = 0.02
"""The simulated time between frames, in seconds."""


@dataclass(frozen=True)
class Case:
    """A task of gym-aloha (the domain "aloha") or of the dm_control suite, and one of its cameras."""

    domain: str
    task: str
    camera: str

    def __str__(self) -> str:
        return f"{self.domain} {self.task} ({self.camera})"


CASES = (
    Case("aloha", "transfer_cube", "top"),
    Case("aloha", "insertion", "angle"),
    Case("aloha", "insertion", "left_wrist"),
    Case("cartpole", "swingup", "fixed"),
    Case("cheetah", "run", "side"),
    Case("dog", "walk", "y-axis"),
    Case("finger", "turn_easy", "cam0"),
    Case("fish", "swim", "tracking_top"),
    Case("humanoid", "walk", "side"),
    Case("humanoid_CMU", "run", "egocentric"),
    Case("manipulator", "bring_ball", "fixed"),
    Case("quadruped", "escape", "y"),
    Case("quadruped", "fetch", "global"),
    Case("reacher", "easy", "fixed"),
    Case("walker", "walk", "side"),
)


@dataclass(frozen=True)
class Agreement:
    """The differences between the images of the two renderers."""

    segmentation: float
    """The fraction of pixels with the same object."""
    depth_error: float
    """The median absolute difference in meters, over the pixels in which MuJoCo draws a geom."""
    color_error: float
    """The mean absolute difference of the 8-bit channels."""


def load_case(case: Case) -> tuple[mujoco.MjModel, mujoco.MjData]:
    """Returns the model of `case`, and the initial state of an episode."""
    if case.domain == "aloha":
        path = distribution("gym-aloha").locate_file(f"gym_aloha/assets/bimanual_viperx_{case.task}.xml")
        model = mujoco.MjModel.from_xml_path(str(path))
        data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, data, 0)
    else:
        environment = suite.load(case.domain, case.task, task_kwargs={"random": 0})
        environment.reset()
        model = copy.copy(environment.physics.model.ptr)
        data = mujoco.MjData(model)
        data.qpos = environment.physics.data.qpos
        environment.physics.free()
    mujoco.mj_forward(model, data)
    return model, data


def simulate_states(model: mujoco.MjModel, data: mujoco.MjData, frame_count: int) -> list[NDArray[np.float64]]:
    """Returns the joint positions in consecutive frames under random controls."""
    generator, states = np.random.default_rng(0), []
    for _ in range(frame_count):
        data.ctrl = generator.uniform(-0.5, 0.5, model.nu)
        mujoco.mj_step(model, data, max(round(FRAME_INTERVAL / model.opt.timestep), 1))
        states.append(data.qpos.copy())
    return states


def set_state(model: mujoco.MjModel, data: mujoco.MjData, state: NDArray[np.float64]) -> None:
    """Moves `data` to the joint positions `state`."""
    data.qpos = state
    mujoco.mj_forward(model, data)


def set_mode(renderer: Any, mode: Mode) -> None:
    """Selects the image that `renderer.render` returns."""
    renderer.disable_depth_rendering()
    renderer.disable_segmentation_rendering()
    if mode != "color":
        getattr(renderer, f"enable_{mode}_rendering")()


def render_images(renderer: Any) -> dict[Mode, NDArray[Any]]:
    """Renders the current scene in each mode."""
    images = {}
    for mode in MODES:
        set_mode(renderer, mode)
        images[mode] = renderer.render()
    return images


def measure_agreement(actual: dict[Mode, NDArray[Any]], expected: dict[Mode, NDArray[Any]]) -> Agreement:
    """Compares two results of `render_images`."""
    is_foreground = expected["depth"] < 0.999 * expected["depth"].max()
    is_foreground |= expected["segmentation"][..., 1] >= 0
    return Agreement(
        segmentation=float((actual["segmentation"] == expected["segmentation"]).all(axis=2).mean()),
        depth_error=float(np.median(np.abs(actual["depth"] - expected["depth"])[is_foreground])),
        color_error=float(np.abs(actual["color"].astype(np.int16) - expected["color"]).mean()),
    )


def measure_frame_rate(renderer: Any, data: mujoco.MjData, camera: str, states: Sequence[NDArray[np.float64]]) -> float:
    """Returns the frames per second from the median frame time. The first state warms up the renderer."""
    durations = []
    for state in states:
        set_state(renderer.model, data, state)
        start = time.perf_counter()
        renderer.update_scene(data, camera)
        renderer.render()
        durations.append(time.perf_counter() - start)
    return 1.0 / statistics.median(durations[1:])


def measure_case(case: Case, size: tuple[int, int], mode: Mode, frame_count: int) -> tuple[float, float, Agreement]:
    """Returns the frame rates of MuJoCo and of alberti, and their agreement in the last frame."""
    (width, height), (model, data) = size, load_case(case)
    states = simulate_states(model, data, frame_count + 1)
    frame_rates, images = [], []
    for renderer_type in (mujoco.Renderer, Renderer):
        with renderer_type(model, height, width) as renderer:
            set_mode(renderer, mode)
            frame_rates.append(measure_frame_rate(renderer, data, case.camera, states))
            images.append(render_images(renderer))
    return frame_rates[0], frame_rates[1], measure_agreement(images[1], images[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--frames", type=int, default=20, help="the number of timed frames (default: %(default)s)")
    parser.add_argument("--mode", choices=MODES, default="color", help="the timed mode (default: %(default)s)")
    parser.add_argument("--filter", default="", help="measure only the models whose name contains this text")
    arguments = parser.parse_args()
    cases = [case for case in CASES if arguments.filter in str(case)]
    if not cases or arguments.frames < 1:
        parser.error("--filter must match a model, and --frames must be at least 1")

    print(
        "| Model (camera) | Size | MuJoCo fps | alberti fps | Ratio | Segmentation | Median depth error | Color error |"
    )
    print("| --- " * 8 + "|")
    ratios = []
    for size in SIZES:
        for case in cases:
            mujoco_rate, alberti_rate, agreement = measure_case(case, size, arguments.mode, arguments.frames)
            ratios.append(alberti_rate / mujoco_rate)
            print(
                f"| {case} | {size[0]}×{size[1]} | {mujoco_rate:.1f} | {alberti_rate:.1f} | {ratios[-1]:.1f} "
                f"| {agreement.segmentation:.2%} | {1000 * agreement.depth_error:.3f} mm "
                f"| {agreement.color_error:.1f} |",
                flush=True,
            )
    print(f"\nRatio: geometric mean {statistics.geometric_mean(ratios):.1f}, minimum {min(ratios):.1f}")


if __name__ == "__main__":
    main()
