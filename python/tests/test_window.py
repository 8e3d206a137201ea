import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import ImageGrab

pytestmark = pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")

PRELUDE = """
import alberti, numpy as np
world = alberti.World()
world.add_object(alberti.Mesh.box(1), color="red", body=alberti.RigidBody(gravity_scale=0, angular_velocity=(0, 1, 0)))
"""


class Display:
    def __init__(self, name):
        self.name, self.environment, self.processes = name, os.environ | {"DISPLAY": name}, []

    def start_script(self, script):
        command = [sys.executable, "-c", PRELUDE + script]
        self.processes.append(subprocess.Popen(command, env=self.environment, stderr=subprocess.PIPE, text=True))
        self.run_xdotool("search --sync --onlyvisible --name alberti windowmove 0 0 mousemove 32 24")
        return self.processes[-1]

    def run_xdotool(self, arguments):
        subprocess.run(["xdotool", *arguments.split()], env=self.environment, check=True, timeout=60)

    def wait_until_screen(self, predicate):
        deadline = time.monotonic() + 60
        while not predicate(screen := np.asarray(ImageGrab.grab(xdisplay=self.name))[:48, :64]):
            assert time.monotonic() < deadline, "the window did not show the expected image"
            time.sleep(0.05)
        return screen

    def wait_until_center(self, color):
        return self.wait_until_screen(lambda screen: screen[24, 32].tolist() == color)


@pytest.fixture
def display():
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "160x120x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        display = Display(f":{server.stdout.readline().strip()}")
        yield display
        for process in display.processes:
            process.kill()
            process.communicate()
        server.terminate()


def test_window_shows_world_and_image_and_reports_keys(display):
    process = display.start_script("""
with alberti.Window(64, 48, shading="unlit") as window:
    while window.show(world) and "G" not in window.pressed_keys:
        pass
    while window.show_image(np.full((3, 4, 3), (0, 255, 0), np.uint8)):
        pass
""")
    display.wait_until_center([255, 0, 0])
    display.run_xdotool("key g")
    display.wait_until_center([0, 255, 0])
    display.run_xdotool("key Escape")
    assert process.wait(60) == 0


def test_preview_simulates_copy_until_closed(display):
    process = display.start_script('world.preview(size=(64, 48), shading="unlit"); assert world.time == 0')
    first_screen = display.wait_until_center([255, 0, 0])
    display.wait_until_screen(lambda screen: not np.array_equal(screen, first_screen))
    display.run_xdotool("key Escape")
    assert process.wait(60) == 0


def test_preview_raises_on_interrupt(display):
    process = display.start_script('world.preview(size=(64, 48), shading="unlit")')
    display.wait_until_center([255, 0, 0])
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]


@pytest.mark.skipif(sys.platform != "linux", reason="uses DISPLAY")
def test_missing_display_raises_window_error():
    environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    result = subprocess.run([sys.executable, "-c", PRELUDE + "world.preview()"], env=environment, capture_output=True)
    assert b"alberti.errors.WindowError" in result.stderr
