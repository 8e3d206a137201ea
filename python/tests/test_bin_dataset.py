"""The example in examples/bin_dataset."""

import importlib.util
import json
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import trimesh
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scipy.spatial.distance import pdist

import alberti

EXAMPLES_DIRECTORY = Path(__file__).resolve().parent.parent / "examples"
sys.path.insert(0, str(EXAMPLES_DIRECTORY))

from bin_dataset import bop, cli, coco, models, runners, scene, settings, storage, views  # noqa: E402

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL, flock and multi-node Ray"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools"),
]

SCENE_COUNT, VIEW_COUNT, WIDTH, HEIGHT = 4, 2, 96, 72
OPTIONS = [
    f"--scene-count={SCENE_COUNT}",
    f"--view-count={VIEW_COUNT}",
    f"--width={WIDTH}",
    f"--height={HEIGHT}",
    "--max-part-count=8",
]
TIMEOUT_SECONDS = 300
RAY_AUTH_TOKEN = secrets.token_hex()


def run_example(output_directory, *options):
    return cli.main([str(output_directory), *OPTIONS, *map(str, options)])


def read_tree(directory):
    """Returns each file's bytes, and `None` for each directory, by relative path."""
    paths = directory.rglob("*")
    return {str(path.relative_to(directory)): path.read_bytes() if path.is_file() else None for path in paths}


def read_json(path):
    return json.loads(path.read_bytes())


def read_mask(scene_directory, kind, image_id, gt_id):
    with Image.open(scene_directory / kind / f"{image_id:06}_{gt_id:06}.png") as image:
        assert (image.mode, image.size) == ("L", (WIDTH, HEIGHT))
        pixels = np.asarray(image)
    assert np.isin(pixels, (0, 255)).all()
    return pixels == 255


def list_scenes(directory):
    return sorted((directory / "train_pbr").iterdir())


@pytest.fixture(scope="module")
def reference_directory(tmp_path_factory):
    """A dataset from the documented command, in one process that cannot import Ray."""
    directory = tmp_path_factory.mktemp("reference")
    (directory / "ray.py").write_text("raise ImportError('a run in one process must not import ray')")
    python_path = os.pathsep.join(filter(None, [str(directory), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, EXAMPLES_DIRECTORY / "bin_dataset", directory / "dataset", *OPTIONS]
    environment = os.environ | {"PYTHONPATH": python_path}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert result.returncode == 0, result.stderr
    assert f"{SCENE_COUNT}/{SCENE_COUNT}" in result.stderr
    return directory / "dataset"


@pytest.fixture
def partial_directory(reference_directory, tmp_path):
    """The reference dataset without scene 1 and the merged COCO files."""
    return shutil.copytree(reference_directory, tmp_path / "dataset", ignore=shutil.ignore_patterns("000001", "coco_*"))


# Ray


@pytest.fixture
def ray(monkeypatch):
    """The `ray` module, configured to use only the loopback interface and a temporary directory."""
    # The paths of Ray's Unix sockets would be too long below `tmp_path`.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as directory:
        monkeypatch.setenv("RAY_TMPDIR", directory)
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Selects the loopback address on Linux too.
        monkeypatch.setenv("RAY_AUTH_MODE", "token")
        monkeypatch.setenv("RAY_AUTH_TOKEN", RAY_AUTH_TOKEN)
        import ray.cluster_utils

        monkeypatch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
        # Even without a dashboard and usage statistics, the API server queries cloud metadata addresses.
        monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        yield ray
        ray.shutdown()


@pytest.fixture
def cluster(ray):
    """Two nodes with one CPU each."""
    cluster = ray.cluster_utils.Cluster()
    try:
        # Frequent health checks find a dead node sooner. A slow node still has the default timeout for each.
        system_config = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300}
        cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False, _system_config=system_config)
        cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1")
        yield cluster
    finally:
        ray.shutdown()
        cluster.shutdown()


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "timeout"
        time.sleep(0.05)
    return result


@pytest.mark.parametrize("failure", ["worker", "node"])
def test_cluster_matches_one_process_after_a_kill(reference_directory, ray, cluster, failure, tmp_path, monkeypatch):
    [second_node] = cluster.worker_nodes
    second_node_id = second_node.node_id
    output_directory, log_directory = tmp_path / "dataset", tmp_path / "log"
    log_directory.mkdir()
    generate_scene = runners.generate_scene

    def generate_scene_and_block(settings, models, scene_index):
        """Logs each attempt. The second node's second attempt blocks before it returns its result."""
        assert importlib.util.find_spec("bin_dataset") is None, "workers must not be able to import the example"
        node = "second" if ray.get_runtime_context().get_node_id() == second_node_id else "head"
        (log_directory / f"started-{node}-{scene_index}-{os.getpid()}").touch()
        files = generate_scene(settings, models, scene_index)
        if node == "second" and len(list(log_directory.glob("started-second-*"))) == 2:
            (log_directory / f"blocked-{scene_index}-{os.getpid()}").touch()
            time.sleep(TIMEOUT_SECONDS)
        # Holding the head node's only CPU makes Ray schedule the other scenes on the second node.
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while node == "head" and not any(log_directory.glob("blocked-*")) and time.monotonic() < deadline:
            time.sleep(0.05)
        return files

    def kill_blocked_worker():
        wait_until(lambda: any(log_directory.glob("blocked-*")) or driver_results)
        [marker] = log_directory.glob("blocked-*")
        scene_index, pid = map(int, marker.name.split("-")[1:])
        wait_until(lambda: any(output_directory.glob("train_pbr/*")))
        assert not (output_directory / f"train_pbr/{scene_index:06}").exists()
        if failure == "worker":
            os.kill(pid, signal.SIGKILL)
        else:
            second_node.kill_raylet()
        return scene_index, pid

    monkeypatch.setattr(runners, "generate_scene", generate_scene_and_block)
    driver_results = []
    with ThreadPoolExecutor() as executor:
        kill_future = executor.submit(kill_blocked_worker)
        try:
            status = run_example(output_directory, "--address", cluster.address)
        finally:
            driver_results.append(True)
    killed_scene_index, killed_pid = kill_future.result()

    assert status == 0
    attempts = [path.name.split("-")[1:] for path in log_directory.glob("started-*")]
    assert {node for node, _, _ in attempts} == {"head", "second"}
    pids = {int(pid) for _, scene_index, pid in attempts if int(scene_index) == killed_scene_index}
    assert killed_pid in pids
    assert len(pids) >= 2, "another worker must have repeated the killed worker's scene"
    assert read_tree(output_directory) == read_tree(reference_directory)


def test_local_ray_resumes_a_dataset(reference_directory, partial_directory, ray, monkeypatch):
    driver_pid, generate_scene = os.getpid(), runners.generate_scene

    def generate_scene_on_worker(*arguments):
        assert os.getpid() != driver_pid
        return generate_scene(*arguments)

    monkeypatch.setattr(runners, "generate_scene", generate_scene_on_worker)
    assert run_example(partial_directory, "--ray") == 0
    assert not ray.is_initialized()
    assert read_tree(partial_directory) == read_tree(reference_directory)


def test_worker_rejects_another_alberti_version():
    with pytest.raises(settings.DatasetError, match="expected 0.0.0"):
        runners.run_task(settings.Settings("0.0.0", 0, 1, 1, 1, WIDTH, HEIGHT), [], 0)


# Resumption

KILLED_DRIVER_SCRIPT = """
import os, runpy, signal, sys

def kill_while_writing(event, arguments):
    if event == "open" and "000002/mask/" in str(arguments[0]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill_while_writing)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def test_resumption_after_the_driver_is_killed(reference_directory, tmp_path, monkeypatch):
    command = [sys.executable, "-c", KILLED_DRIVER_SCRIPT, EXAMPLES_DIRECTORY / "bin_dataset", tmp_path, *OPTIONS]
    assert subprocess.run(command, timeout=TIMEOUT_SECONDS).returncode == -signal.SIGKILL
    assert any((tmp_path / storage.STAGING_NAME).rglob("*.png"))
    assert [directory.name for directory in list_scenes(tmp_path)] == ["000000", "000001"]

    generate_scene = Mock(wraps=runners.generate_scene)
    monkeypatch.setattr(runners, "generate_scene", generate_scene)
    assert run_example(tmp_path) == 0
    assert [call.args[-1] for call in generate_scene.call_args_list] == [2, 3]
    assert read_tree(tmp_path) == read_tree(reference_directory)


def test_interrupted_merge_leaves_no_partial_file(reference_directory, partial_directory, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(coco, "select_mask", interrupt)
        assert run_example(partial_directory) == 130
    assert sorted(os.listdir(partial_directory)) == ["dataset_info.json", "models", "train_pbr"]
    assert run_example(partial_directory) == 0
    assert read_tree(partial_directory) == read_tree(reference_directory)


@pytest.mark.parametrize(
    ("option", "message"),
    [("--seed=1", "seed was 0, got 1"), ("--width=64", f"width was {WIDTH}, got 64"), ("--model={}", "models_sha256")],
)
def test_resumption_rejects_other_settings(partial_directory, option, message, tmp_path, capsys):
    trimesh.creation.box((10, 20, 30)).export(tmp_path / "box.stl")
    expected = read_tree(partial_directory)
    assert run_example(partial_directory, option.format(tmp_path / "box.stl")) == 1
    assert message in capsys.readouterr().err
    assert read_tree(partial_directory) == expected


@pytest.mark.parametrize(
    ("name", "content"), [("notes.txt", b"text"), ("dataset_info.json", b'{"seed": 0}'), ("dataset_info.json", b"\xff")]
)
def test_foreign_directory_is_rejected(name, content, tmp_path, capsys):
    (tmp_path / name).write_bytes(content)
    assert run_example(tmp_path) == 1
    assert "is not empty" in capsys.readouterr().err
    assert read_tree(tmp_path) == {name: content}


def test_second_driver_is_rejected(tmp_path, capsys):
    with storage.lock_directory(tmp_path):
        assert run_example(tmp_path) == 1
    assert "another process" in capsys.readouterr().err
    assert read_tree(tmp_path) == {}


def test_scene_depends_on_seed_and_index_but_not_on_scene_count(reference_directory, tmp_path):
    expected = [read_tree(directory) for directory in list_scenes(reference_directory)]
    assert len({files["scene_gt.json"] for files in expected}) == SCENE_COUNT
    for seed in (0, 1):
        assert run_example(tmp_path / str(seed), "--scene-count=1", f"--seed={seed}") == 0
    assert read_tree(tmp_path / "0/train_pbr/000000") == expected[0]
    assert read_tree(tmp_path / "1/train_pbr/000000") not in expected


# COCO


@pytest.mark.parametrize(("name", "mask_kind"), [("coco_visible.json", "mask_visib"), ("coco_amodal.json", "mask")])
def test_pycocotools_reads_merged_files(reference_directory, name, mask_kind):
    dataset = COCO(reference_directory / name)
    assert len(dataset.imgs) == SCENE_COUNT * VIEW_COUNT
    assert len(dataset.anns) == len(dataset.dataset["annotations"])
    detections = []
    for image in dataset.imgs.values():
        path = reference_directory / image["file_name"]
        with Image.open(path) as rgb:
            assert (rgb.mode, rgb.size) == ("RGB", (image["width"], image["height"]))
        directory, image_id = path.parent.parent, int(path.stem)
        poses = read_json(directory / "scene_gt.json")[str(image_id)]
        visible_ids = [
            index for index in range(len(poses)) if read_mask(directory, "mask_visib", image_id, index).any()
        ]
        annotations = dataset.imgToAnns[image["id"]]
        assert [annotation["gt_id"] for annotation in annotations] == visible_ids != []
        for annotation in annotations:
            mask = read_mask(directory, mask_kind, image_id, annotation["gt_id"])
            rle = coco_mask.encode(np.asfortranarray(mask))
            np.testing.assert_array_equal(dataset.annToMask(annotation), mask)
            assert annotation["area"] == coco_mask.area(rle)
            assert annotation["bbox"] == coco_mask.toBbox(rle).tolist()
            model_id = poses[annotation["gt_id"]]["obj_id"]
            detections.append({"image_id": image["id"], "category_id": model_id, "segmentation": rle, "score": 1})

    evaluation = COCOeval(dataset, dataset.loadRes(detections), "segm")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)


def test_scene_coco_has_visible_masks_and_amodal_boxes(reference_directory):
    for directory in list_scenes(reference_directory):
        dataset, infos = COCO(directory / "scene_gt_coco.json"), read_json(directory / "scene_gt_info.json")
        assert [image["file_name"] for image in dataset.loadImgs([0, 1])] == ["rgb/000000.png", "rgb/000001.png"]
        assert dataset.anns
        for annotation in dataset.anns.values():
            image_id, gt_id = annotation["image_id"], annotation["gt_id"]
            visible, amodal = (read_mask(directory, kind, image_id, gt_id) for kind in ("mask_visib", "mask"))
            np.testing.assert_array_equal(dataset.annToMask(annotation), visible)
            assert annotation["bbox"] == coco_mask.toBbox(coco_mask.encode(np.asfortranarray(amodal))).tolist()
            assert annotation["ignore"] == (infos[str(image_id)][gt_id]["visib_fract"] < 0.1)


@pytest.mark.parametrize(
    ("rows", "expected"), [([[0, 0], [0, 0]], [4]), ([[1, 1], [1, 1]], [0, 4]), ([[1, 1], [0, 0]], [0, 1, 1, 1, 1])]
)
def test_rle_starts_with_zeros_in_column_major_order(rows, expected):
    assert coco.encode_rle(np.array(rows, bool))["counts"] == expected


# BOP


def compute_depths(triangles, intrinsics, columns, rows):
    """Ray casts camera-space triangles through pixel coordinates. The depth is infinite for a miss."""
    directions = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(intrinsics).T
    depths = np.full(rows.shape, np.inf)
    for triangle in triangles:
        # A ray hits if its direction is a nonnegative combination of the vertices.
        weights = directions @ np.linalg.inv(triangle)
        hits = (weights >= 0).all(axis=-1)
        depths[hits] = np.minimum(depths[hits], 1 / weights[hits].sum(axis=-1))
    return depths


def compute_bop_bbox(columns, rows):
    return [columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)] if rows.size else [-1] * 4


def check_geometry(models_directory, directory):
    """Compares a scene's images with ray casts of the exported models, and returns its scene_gt_info entries."""
    cameras, poses, infos = (read_json(directory / f"scene_{name}.json") for name in ("camera", "gt", "gt_info"))
    rows, columns = np.mgrid[-HEIGHT : 2 * HEIGHT, -WIDTH : 2 * WIDTH]
    in_image = np.s_[HEIGHT : 2 * HEIGHT, WIDTH : 2 * WIDTH]
    for key, camera in cameras.items():
        intrinsics = np.reshape(camera["cam_K"], (3, 3))
        with Image.open(directory / f"depth/{int(key):06}.png") as image:
            assert image.mode == "I;16"
            depth = np.asarray(image) * camera["depth_scale"]
        for gt_id, (pose, info) in enumerate(zip(poses[key], infos[key], strict=True)):
            rotation = np.reshape(pose["cam_R_m2c"], (3, 3))
            np.testing.assert_allclose(rotation @ rotation.T, np.eye(3), atol=1e-5)
            mesh = trimesh.load_mesh(models_directory / f"obj_{pose['obj_id']:06}.ply")
            triangles = mesh.triangles @ rotation.T + pose["cam_t_m2c"]
            expected_depth = compute_depths(triangles, intrinsics, columns, rows)
            silhouette, expected_depth = np.isfinite(expected_depth), expected_depth[in_image]
            visible, amodal = (read_mask(directory, kind, int(key), gt_id) for kind in ("mask_visib", "mask"))

            # The rasterizer snaps vertices to a subpixel grid, so a pixel center on an edge can differ.
            edge_pixel_count = 3
            assert np.count_nonzero(silhouette[in_image] != amodal) <= edge_pixel_count
            is_nearest = np.abs(expected_depth - depth) <= camera["depth_scale"]
            assert np.count_nonzero(is_nearest != visible) <= edge_pixel_count
            assert np.count_nonzero(depth > expected_depth + camera["depth_scale"]) <= edge_pixel_count
            assert not (visible & ~amodal).any()

            assert info["px_count_all"] == pytest.approx(silhouette.sum(), abs=edge_pixel_count)
            assert info["px_count_valid"] == np.count_nonzero(depth[amodal])
            assert info["px_count_visib"] == visible.sum()
            assert info["visib_fract"] == visible.sum() / max(1, info["px_count_all"])
            assert info["bbox_visib"] == compute_bop_bbox(*np.nonzero(visible)[::-1])
            expected_bbox = compute_bop_bbox(columns[silhouette], rows[silhouette]) if visible.any() else [-1] * 4
            assert info["bbox_obj"] == pytest.approx(expected_bbox, abs=1)
    return [info for image_infos in infos.values() for info in image_infos]


def test_poses_and_intrinsics_reproduce_masks_and_depth(reference_directory):
    scenes = list_scenes(reference_directory)
    infos = [info for directory in scenes for info in check_geometry(reference_directory / "models", directory)]
    assert np.median([info["px_count_visib"] for info in infos]) > 50
    assert any(info["visib_fract"] < 0.8 for info in infos)


def test_truncated_hidden_and_offscreen_parts(reference_directory, tmp_path):
    default_models = models.create_default_models()
    block = alberti.Mesh(default_models[0].vertices, default_models[0].faces)
    world = alberti.World(up_axis="z")
    positions = [(0, 0, 0.3), (0, 0, 0.4), (-0.15, 0.01, 0.3), (0.25, 0, 0.3), (0, 0, -1)]
    model_ids = {world.add_object(block, position=position): 1 for position in positions}
    intrinsics = [[95, 0, 45.3], [0, 105, 37.1], [0, 0, 1]]
    camera = alberti.Camera(WIDTH, HEIGHT, intrinsics=intrinsics, pose=np.eye(4), convention="opencv")
    custom_scene = scene.Scene(world, model_ids, [camera], 20.0, alberti.Renderer())
    files = bop.encode_scene(views.render_views(custom_scene), default_models, custom_scene.max_depth)
    with storage.open_output_directory(tmp_path, {}) as output:
        output.write_directory("scene", files)

    front, hidden, truncated, offscreen, behind = check_geometry(reference_directory / "models", tmp_path / "scene")
    assert front["visib_fract"] == 1
    assert hidden["px_count_all"] > hidden["px_count_visib"] == 0
    assert 0.2 < truncated["visib_fract"] < 0.8
    assert truncated["bbox_obj"][0] < 0
    assert offscreen["px_count_all"] > offscreen["px_count_valid"] == 0
    assert behind["px_count_all"] == 0
    assert [annotation["gt_id"] for annotation in COCO(tmp_path / "scene/scene_gt_coco.json").anns.values()] == [0, 2]


def test_extrinsics_put_parts_in_the_bin_for_all_views(reference_directory):
    for directory in list_scenes(reference_directory):
        cameras, poses = read_json(directory / "scene_camera.json"), read_json(directory / "scene_gt.json")
        positions = [
            np.subtract([pose["cam_t_m2c"] for pose in poses[key]], camera["cam_t_w2c"])
            @ np.reshape(camera["cam_R_w2c"], (3, 3))
            for key, camera in cameras.items()
        ]
        np.testing.assert_allclose(positions[0], positions[1], atol=0.01)
        assert (np.abs(positions[0][:, :2]) < (130, 90)).all(axis=1).mean() > 0.7  # A part can bounce out.
        assert ((positions[0][:, 2] > 5) & (positions[0][:, 2] < 90)).all()


def test_models_info_describes_the_ply_files(reference_directory):
    models_info = read_json(reference_directory / "models/models_info.json")
    meshes = [trimesh.load_mesh(reference_directory / f"models/obj_{int(key):06}.ply") for key in models_info]
    assert [mesh.is_convex for mesh in meshes] == [True, False, False, False, False]
    for info, mesh in zip(models_info.values(), meshes, strict=True):
        assert mesh.is_volume
        assert info["diameter"] == pytest.approx(pdist(mesh.vertices).max(), abs=0.002)
        assert [info[f"size_{axis}"] for axis in "xyz"] == pytest.approx(mesh.extents, abs=0.002)
        assert [info[f"min_{axis}"] for axis in "xyz"] == pytest.approx(-mesh.extents / 2, abs=0.002)


# Inputs


def test_model_file_is_centered_and_converted_to_millimeters(tmp_path):
    trimesh.creation.box((0.5, 0.3, 0.2)).apply_translation((1, 2, 3)).export(tmp_path / "carton.glb")
    directory = tmp_path / "dataset"
    assert run_example(directory, "--scene-count=1", "--model", tmp_path / "carton.glb", "--model-unit=m") == 0
    bounds = trimesh.load_mesh(directory / "models/obj_000001.ply").bounds
    np.testing.assert_allclose(bounds, [(-250, -150, -100), (250, 150, 100)], atol=0.002)
    assert [category["name"] for category in COCO(directory / "coco_visible.json").cats.values()] == ["carton"]
    assert any(info["px_count_visib"] > 50 for info in check_geometry(directory / "models", *list_scenes(directory)))


@pytest.mark.parametrize(
    ("name", "message"), [("missing.stl", "cannot load"), ("empty.obj", "no triangles"), ("meters.stl", "--model-unit")]
)
def test_invalid_model_creates_no_output(name, message, tmp_path, capsys):
    (tmp_path / "empty.obj").write_text("v 0 0 0\n")
    trimesh.creation.box((0.05, 0.03, 0.02)).export(tmp_path / "meters.stl")
    assert run_example(tmp_path / "dataset", "--model", tmp_path / name) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "dataset").exists()


def test_invalid_count_is_a_usage_error(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        run_example(tmp_path, "--view-count=0")
    assert "--view-count: must be an integer in [1, 1000], got '0'" in capsys.readouterr().err
