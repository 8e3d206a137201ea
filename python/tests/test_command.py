import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import alberti


@pytest.mark.parametrize("scene", ["showcase", "tower", "arena", "scenes/models/character.gltf"])
def test_python_and_command_write_same_bytes(run_command, repository, tmp_path, scene):
    source = repository / scene if "/" in scene else scene
    run_command(
        "render", source, "--size=96x54", "--time=0.51", "--exposure=1.5", "-o=expected.png", "--depth=depth.exr"
    )
    world = alberti.World.load(source)
    world.seek(0.51)
    frame = alberti.Renderer(size=(96, 54), exposure=1.5).render(world, outputs=("rgb", "depth"))
    frame.save(tmp_path / "actual.exr", "depth")
    assert np.array_equal(frame.rgb, np.asarray(Image.open(tmp_path / "expected.png").convert("RGB")))
    assert (tmp_path / "actual.exr").read_bytes() == (tmp_path / "depth.exr").read_bytes()


def test_world_from_code_equals_its_scene_file(run_command, tmp_path):
    (tmp_path / "scene.toml").write_text("""
        render = { size = "64x48" }
        camera = [{}, { name = "side", position = [2, 3, 5], look_at = [0, 0, 0], fov = 45 }]
        object = [{ shape = "torus", radius = 1, tube_radius = 0.3, color = "teal", position = [0, 1, 0] }]
    """)
    run_command("render", "scene.toml", "--camera", "side", "-o", "expected.png")
    expected = np.asarray(Image.open(tmp_path / "expected.png").convert("RGB"))
    loaded, world = alberti.World.load(tmp_path / "scene.toml"), alberti.World()
    assert np.array_equal(alberti.Renderer().render(loaded, loaded.camera_names[0]).rgb, expected)
    world.add_object(alberti.Mesh.torus(1, 0.3), color="teal", position=(0, 1, 0))
    camera = alberti.Camera(64, 48, position=(2, 3, 5), look_at=(0, 0, 0), fov_y=np.pi / 4)
    assert np.array_equal(alberti.Renderer().render(world, camera).rgb, expected)


def test_python_and_command_simulate_same_state(run_command):
    world = alberti.World.load("tower")
    world.step(50)
    assert world.compute_hash() == json.loads(run_command("simulate", "tower", "--steps=50", "--json").stdout)["hash"]


def test_command_reports_version_and_exit_status(run_command):
    assert run_command("--version").stdout.split() == ["alberti", alberti.__version__]
    assert run_command("info", "missing.obj", check=False).returncode == 1
    assert run_command("--unknown", check=False).returncode == 2


def test_import_does_not_load_numpy():
    subprocess.run([sys.executable, "-c", "import sys, alberti; assert 'numpy' not in sys.modules"], check=True)
