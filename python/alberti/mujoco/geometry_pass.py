"""Depth and segmentation images, which sample the center of each pixel and treat every geom as opaque."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from alberti.mujoco.camera import View, get_scene_scale
from alberti.mujoco.geoms import Geoms, find_finite_geoms
from alberti.mujoco.materials import Style
from alberti.mujoco.scene_world import Assets, SceneWorld

_OPTIONS = {
    "shading": "unlit",
    "antialias": "off",
    "environment": "none",
    "shadows": False,
    "occlusion": False,
    "ground_shadow": False,
}


class GeometryPass:
    """Renders the geoms that have a segmentation id."""

    def __init__(self, assets: Assets, height: int, width: int) -> None:
        self._world = SceneWorld(assets)
        self._class_ids = np.empty((height, width), np.int32)

    def render_depth(self, scene: mujoco.MjvScene, geoms: Geoms, view: View, out: NDArray[np.float32]) -> None:
        """Writes the distance along the camera's axis, which is the far distance for the background."""
        self._render(scene, geoms, view, {"depth": out})
        np.minimum(out, np.float32(view.far), out=out)
        if scene.enabletransform:
            out *= get_scene_scale(scene)

    def render_segmentation(self, scene: mujoco.MjvScene, geoms: Geoms, view: View, out: NDArray[np.int32]) -> None:
        """Writes the object id and the object type, which are -1 for the background."""
        segments = np.full((len(geoms) + 1, 2), -1, np.int32)
        segments[1:, 0], segments[1:, 1] = geoms["objid"], geoms["objtype"]
        self._render(scene, geoms, view, {"class_ids": self._class_ids})
        segments.view(np.int64)[:, 0].take(self._class_ids, out=out.view(np.int64)[..., 0], mode="clip")

    def render_segment_colors(self, scene: mujoco.MjvScene, geoms: Geoms, view: View, out: NDArray[np.uint8]) -> None:
        """Writes the image of the flag `mjRND_SEGMENT`: a pseudorandom color, or with `mjRND_IDCOLOR` `segid + 1`."""
        colors = np.zeros((len(geoms) + 1, 3), np.uint8)
        if scene.flags[mujoco.mjtRndFlag.mjRND_IDCOLOR]:
            colors[1:] = (geoms["segid"][:, None] + 1) >> (0, 8, 16) & 0xFF
        else:
            samples = [mujoco.mju_Halton(segid + 10, base) for segid in geoms["segid"].tolist() for base in (2, 3, 5)]
            colors[1:] = np.rint(255.0 * (0.1 + 0.8 * np.reshape(samples, (-1, 3))))
        self._render(scene, geoms, view, {"class_ids": self._class_ids})
        colors.take(self._class_ids, axis=0, out=out, mode="clip")

    def _render(self, scene: mujoco.MjvScene, geoms: Geoms, view: View, out: dict[str, NDArray[Any]]) -> None:
        style = Style(has_color=False, is_two_sided=not scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE])
        self._world.update_geoms(scene, geoms, find_finite_geoms(geoms) & (geoms["segid"] >= 0), style, view)
        self._world.render(view.create_camera(), _OPTIONS, out)
