"""Planar reflections: the choice of the mirror, and the addition of its image."""

from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from alberti import Frame
from alberti.mujoco.geometry import Floats
from alberti.mujoco.geoms import MIN_OPAQUE_ALPHA, Geoms, has_type

_GeomType = mujoco.mjtGeom
_DEPTH_TOLERANCE = 1e-4
_OPAQUE_BLACK = 0xFF00_0000


class Mirror(NamedTuple):
    """A reflective plane, or the +Z face of a reflective box."""

    geom_index: int
    is_box: bool
    point: Floats
    normal: Floats
    reflectance: float

    @property
    def required_outputs(self) -> tuple[str, ...]:
        """The outputs of the direct view that a reflection needs, besides the color."""
        return ("class_ids", "depth", "normals") if self.is_box else ("class_ids", "depth")


class MirrorPixels(NamedTuple):
    """The bounding rectangle of the visible part of a mirror, and the mask of that part within it."""

    rows: slice
    columns: slice
    mask: NDArray[np.bool_]


def find_mirror(geoms: Geoms, is_drawn: NDArray[np.bool_], camera_position: Floats) -> Mirror | None:
    """Returns the first reflective geom if the camera is in front of it. MuJoCo draws no other reflection."""
    is_reflective = is_drawn & (geoms["reflectance"] > 0.0) & (geoms["rgba"][:, 3] >= MIN_OPAQUE_ALPHA)
    for index in np.flatnonzero(is_reflective & has_type(geoms, _GeomType.mjGEOM_PLANE, _GeomType.mjGEOM_BOX)).tolist():
        geom = geoms[index]
        is_box = geom["type"] == int(_GeomType.mjGEOM_BOX)
        normal = geom["mat"][:, 2].astype(np.float64)
        normal /= np.linalg.norm(normal)
        point = geom["pos"] + normal * (geom["size"][2] if is_box else 0.0)
        if (camera_position - point) @ normal > 0.0:
            return Mirror(index, is_box, point, normal, float(geom["reflectance"]))
        if is_box:
            break
    return None


def find_reflected_geoms(geoms: Geoms, mirror: Mirror) -> NDArray[np.bool_]:
    """Returns a mask of the geoms that may reach in front of `mirror`."""
    half_sizes = np.abs(geoms["size"])
    half_sizes[:, 2] += half_sizes[:, 0] * has_type(geoms, _GeomType.mjGEOM_CAPSULE)
    is_plane = has_type(geoms, _GeomType.mjGEOM_PLANE)
    half_sizes[is_plane] = np.where(half_sizes[is_plane] > 0.0, half_sizes[is_plane], 1e3) * (1.0, 1.0, 0.0)
    tops = (geoms["pos"] - mirror.point) @ mirror.normal + (np.abs(mirror.normal @ geoms["mat"]) * half_sizes).sum(
        axis=1
    )
    is_unbounded = (geoms["type"] >= int(_GeomType.mjNGEOMTYPES)) | has_type(geoms, _GeomType.mjGEOM_HFIELD)
    is_reflected: NDArray[np.bool_] = is_unbounded | (tops > 1e-6)
    is_reflected[mirror.geom_index] = False
    return is_reflected


def find_mirror_pixels(frame: Frame, mirror: Mirror) -> MirrorPixels | None:
    """Returns the pixels of `frame` that show `mirror`, or `None` if there are none."""
    mask = frame.class_ids == mirror.geom_index + 1
    if mirror.is_box:
        mask &= frame.normals @ mirror.normal.astype(np.float32) > 0.5
    rows, columns = _find_span(mask.any(axis=1)), _find_span(mask.any(axis=0))
    return MirrorPixels(rows, columns, mask[rows, columns]) if rows and columns else None


def add_reflection(frame: Frame, reflected_frame: Frame, pixels: MirrorPixels) -> None:
    """Adds the color of `reflected_frame`, which is the rectangle of `pixels` flipped vertically, to `frame`."""
    reflection = reflected_frame.rgba.view("<u4")[..., 0]
    # Most of a mirror shows the black background, so only the other pixels are indexed.
    sources = np.flatnonzero((reflection != _OPAQUE_BLACK) & pixels.mask[::-1])
    rows, columns = np.divmod(sources.astype(np.uint32), np.uint32(reflection.shape[1]))
    targets = (pixels.rows.stop - 1 - rows).astype(np.intp) * frame.depth.shape[1] + (columns + pixels.columns.start)
    # A surface that is closer than the mirror in the reflected view is behind the mirror.
    is_in_front = reflected_frame.depth.take(sources) >= frame.depth.take(targets) * np.float32(1.0 - _DEPTH_TOLERANCE)
    increments, offsets, color = reflection.take(sources) * is_in_front, 3 * targets, frame.rgb.reshape(-1)
    for channel in range(3):
        values = color[channel:].take(offsets)
        color[channel:][offsets] = values + np.minimum((increments >> 8 * channel).astype(np.uint8), ~values)


def _find_span(mask: NDArray[np.bool_] | np.bool_) -> slice | None:
    """Returns the shortest slice that contains all set elements of `mask`."""
    indices = np.flatnonzero(mask)
    return slice(int(indices[0]), int(indices[-1]) + 1) if len(indices) else None
