"""Rendering a scene's images and masks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import alberti

from .scene import Scene

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Instance:
    """One part in one view."""

    model_id: int
    world_from_model: NDArray[np.float64]
    visible_mask: Mask
    amodal_mask: Mask
    """The silhouette without occlusion, clipped to the image."""
    silhouette: alberti.Segment | None
    """The size of the unclipped silhouette, or `None` if it is empty."""

    @property
    def visible_fraction(self) -> float:
        return int(np.count_nonzero(self.visible_mask)) / self.silhouette.pixel_count if self.silhouette else 0.0


@dataclass(frozen=True)
class View:
    frame: alberti.Frame
    instances: list[Instance]


def render_views(scene: Scene) -> Iterator[View]:
    """Yields the view of each camera."""
    # The amodal masks come from a copy of the world in which one part at a time is visible.
    amodal_world = scene.world.copy()
    for object_id in amodal_world.objects:
        amodal_world.set_visible(object_id, False)

    for camera in scene.cameras:
        frame = scene.renderer.render(scene.world, camera, ("rgb", "depth", "ids"))
        instances = []
        for part, model_id in scene.model_ids.items():
            amodal_world.set_visible(part, True)
            amodal_mask = scene.renderer.render(amodal_world, camera, "ids").ids == part
            silhouette = measure_silhouette(scene, amodal_world, frame, amodal_mask)
            amodal_world.set_visible(part, False)
            pose = scene.world.get_world_matrix(part)
            instances.append(Instance(model_id, pose, frame.ids == part, amodal_mask, silhouette))
        yield View(frame, instances)


def measure_silhouette(
    scene: Scene, amodal_world: alberti.World, frame: alberti.Frame, amodal_mask: Mask
) -> alberti.Segment | None:
    """Measures the only visible part, including up to one image size beyond each border, as the BOP toolkit does."""
    if amodal_mask.any() and not (amodal_mask[[0, -1]].any() or amodal_mask[:, [0, -1]].any()):
        return measure_mask(amodal_mask)
    height, width = amodal_mask.shape
    intrinsics = frame.intrinsics.copy()
    intrinsics[:2, 2] += (width, height)
    camera = alberti.Camera(3 * width, 3 * height, intrinsics=intrinsics, pose=frame.camera_pose, convention="opencv")
    extended_mask = scene.renderer.render(amodal_world, camera, "ids").ids != 0
    # The two projections can round an edge pixel differently.
    extended_mask[height : 2 * height, width : 2 * width] = amodal_mask
    if (segment := measure_mask(extended_mask)) is None:
        return None
    left, top, box_width, box_height = segment.bbox
    return segment._replace(bbox=(left - width, top - height, box_width, box_height))


def measure_mask(mask: Mask) -> alberti.Segment | None:
    """Returns the pixel count and the bounding box of `mask`, or `None` if it is empty."""
    return next(iter(alberti.measure_segments(mask.view(np.uint8))), None)
