import signal
import subprocess
import sys
from pathlib import Path

import pytest

import alberti


@pytest.fixture(scope="session", autouse=True)
def enable_keyboard_interrupt():
    """A shell starts a background job with SIGINT ignored, which Python and its subprocesses would inherit."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def run_command(tmp_path):
    def run(*arguments, check=True):
        command = [sys.executable, "-m", "alberti", *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=check, timeout=120)

    return run


@pytest.fixture
def world():
    """A static floor with id 1, and a dynamic cube of 2 kg with id 2 that rests on it."""
    world = alberti.World()
    world.add_object(alberti.Mesh.plane(20), body="static", name="floor")
    world.add_object(alberti.Mesh.box(1), position=(0, 0.5, 0), body=alberti.RigidBody(mass=2), name="cube")
    world.add_directional_light(direction=(-1, -2, -1))
    return world


@pytest.fixture
def camera():
    return alberti.Camera(64, 48, fov_y=0.8, position=(2, 3, 5), look_at=(0, 0.5, 0))
