"""Lines and line boxes, as quads that face the camera and have a constant width in pixels."""

import itertools

import mujoco
import numpy as np

from alberti.mujoco.camera import View
from alberti.mujoco.geometry import Floats, Indices, normalize_rows
from alberti.mujoco.geoms import Geoms, has_type

_BOX_LINE_WIDTH = 1.5
_BOX_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_BOX_EDGES = np.array([pair for pair in itertools.combinations(_BOX_CORNERS, 2) if pair[0] @ pair[1] == 1.0])
_LINE = np.array([[(0.0, 0.0, 0.0), (0.0, 0.0, 1.0)]])


def create_line_quads(geoms: Geoms, view: View, width_scale: float) -> tuple[Floats, Indices]:
    """Returns the two world-space triangles of each visible segment, with shape (N, 6, 3), and the index of its geom.

    `width_scale` multiplies the widths of the geoms, which are in pixels.
    """
    is_box = has_type(geoms, mujoco.mjtGeom.mjGEOM_LINEBOX)
    lines, boxes = geoms[~is_box], geoms[is_box]
    ends = np.concatenate([_transform_segments(_LINE, lines), _transform_segments(_BOX_EDGES, boxes)])
    widths = np.concatenate([lines["size"][:, 0], np.full(len(boxes) * len(_BOX_EDGES), _BOX_LINE_WIDTH)])
    geom_indices = np.concatenate([np.flatnonzero(~is_box), np.flatnonzero(is_box).repeat(len(_BOX_EDGES))])

    rotation = view.pose[:3, :3]
    ends = (ends - view.position) @ rotation
    is_visible = (ends[..., 2] < -view.near).any(axis=1)
    ends, widths = _clip_to_near_plane(ends[is_visible], view.near), np.maximum(widths[is_visible] * width_scale, 1.0)
    perspective = np.ones_like(ends[..., 2:]) if view.is_orthographic else -ends[..., 2:] / view.near
    projected_ends = ends / perspective
    sides = normalize_rows(np.cross(projected_ends[:, 1] - projected_ends[:, 0], (0.0, 0.0, 1.0)))
    pixel_size = (view.window_size[0] / view.width, view.window_size[1] / view.height, 0.0)
    offsets = (sides * pixel_size * widths[:, None] / 2.0)[:, None] * perspective
    corners = np.concatenate([ends - offsets, ends + offsets], axis=1)[:, [0, 2, 3, 0, 3, 1]]
    return corners @ rotation.T + view.position, geom_indices[is_visible]


def _transform_segments(segments: Floats, geoms: Geoms) -> Floats:
    """Returns `segments` of shape (S, 2, 3) in the scaled frame of each of N `geoms`, with shape (N * S, 2, 3)."""
    points = (segments.reshape(-1, 3) * geoms["size"][:, None]) @ geoms["mat"].swapaxes(1, 2) + geoms["pos"][:, None]
    return np.asarray(points).reshape(-1, 2, 3)


def _clip_to_near_plane(ends: Floats, near: float) -> Floats:
    """Moves each end that is closer than `near` along its segment to that distance. The other end must be farther."""
    excess, directions = np.maximum(ends[..., 2:] + near, 0.0), ends[:, ::-1] - ends
    return np.asarray(ends + directions * excess / np.where(excess > 0.0, -directions[..., 2:], 1.0))
