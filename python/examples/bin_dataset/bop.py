"""The BOP format: millimeters, row-major matrices and OpenCV's camera axes."""

import json
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

import alberti

from . import coco
from .settings import Files, JsonObject, Model
from .views import Instance, View, measure_mask


def encode_scene(views: Iterable[View], models: list[Model], max_depth: float) -> Files:
    """Returns the files of one scene directory. `max_depth` is an upper bound of the depths, in meters."""
    depth_scale = max(1, int(np.ceil(max_depth * 10_000 / 65_535))) / 10  # Millimeters per unit, to fit 16 bits.
    files: Files = {}
    tables: dict[str, JsonObject] = defaultdict(dict, scene_gt_coco=coco.create_dataset(models))
    for image_id, view in enumerate(views):
        frame, key, stem = view.frame, str(image_id), f"{image_id:06}"
        depth = np.rint(np.nan_to_num(frame.depth, posinf=0) * (1000 / depth_scale)).astype(np.uint16)
        files[f"rgb/{stem}.png"] = alberti.encode_png(frame.rgb)
        files[f"depth/{stem}.png"] = alberti.encode_png(depth)
        for index, instance in enumerate(view.instances):
            for directory, mask in (("mask", instance.amodal_mask), ("mask_visib", instance.visible_mask)):
                files[f"{directory}/{stem}_{index:06}.png"] = alberti.encode_png(mask * np.uint8(255))

        rotation, translation = compute_relative_pose(frame.camera_pose, np.eye(4))
        tables["scene_camera"][key] = {
            "cam_K": frame.intrinsics.ravel().tolist(),
            "cam_R_w2c": rotation,
            "cam_t_w2c": translation,
            "depth_scale": depth_scale,
        }
        tables["scene_gt"][key] = [describe_pose(instance, frame) for instance in view.instances]
        tables["scene_gt_info"][key] = [describe_visibility(instance, depth) for instance in view.instances]
        coco.add_view(tables["scene_gt_coco"], view, f"rgb/{stem}.png")
    return files | {f"{name}.json": json.dumps(table).encode() for name, table in tables.items()}


def describe_pose(instance: Instance, frame: alberti.Frame) -> JsonObject:
    """Returns an entry of scene_gt.json."""
    rotation, translation = compute_relative_pose(frame.camera_pose, instance.world_from_model)
    return {"obj_id": instance.model_id, "cam_R_m2c": rotation, "cam_t_m2c": translation}


def describe_visibility(instance: Instance, depth: NDArray[np.uint16]) -> JsonObject:
    """Returns an entry of scene_gt_info.json."""
    visible, silhouette = measure_mask(instance.visible_mask), instance.silhouette
    return {
        "bbox_obj": convert_bbox(silhouette if visible else None),
        "bbox_visib": convert_bbox(visible),
        "px_count_all": silhouette.pixel_count if silhouette else 0,
        "px_count_valid": int(np.count_nonzero(depth[instance.amodal_mask])),
        "px_count_visib": visible.pixel_count if visible else 0,
        "visib_fract": instance.visible_fraction,
    }


def convert_bbox(segment: alberti.Segment | None) -> list[int]:
    """Returns a box as the BOP toolkit computes it: its size is the maximum coordinate minus the minimum."""
    if segment is None:
        return [-1, -1, -1, -1]
    left, top, width, height = segment.bbox
    return [left, top, width - 1, height - 1]


def compute_relative_pose(
    world_from_camera: NDArray[np.float64], world_from_object: NDArray[np.float64]
) -> tuple[list[float], list[float]]:
    """Returns the rotation and the translation, in millimeters, from an object to the camera."""
    offset = world_from_object[:3].copy()
    offset[:, 3] -= world_from_camera[:3, 3]
    # This is `world_from_camera[:3, :3].T @ offset`, without BLAS, whose rounding depends on the CPU.
    x, y, z = (np.outer(world_from_camera[axis, :3], offset[axis]) for axis in range(3))
    pose = x + y + z
    return pose[:, :3].ravel().tolist(), (pose[:, 3] * 1000).tolist()
