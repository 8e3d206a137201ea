"""Cube mapping with a 2D texture: an atlas of the six faces, and UVs for triangles that are cut at the face edges."""

import itertools

import numpy as np
from numpy.typing import NDArray

from alberti.mujoco.geometry import Floats, Geometry, create_unindexed_geometry, normalize_rows

_FACE_AXES = np.array(
    [
        [(0, 0, -1), (0, -1, 0), (1, 0, 0)],
        [(0, 0, 1), (0, -1, 0), (-1, 0, 0)],
        [(1, 0, 0), (0, 0, 1), (0, 1, 0)],
        [(1, 0, 0), (0, 0, -1), (0, -1, 0)],
        [(1, 0, 0), (0, -1, 0), (0, 0, 1)],
        [(-1, 0, 0), (0, -1, 0), (0, 0, -1)],
    ],
    np.float64,
)
"""The U axis, the V axis and the outward normal of each face, in OpenGL's order."""

_ATLAS_ROW_COUNT, _ATLAS_COLUMN_COUNT = 2, 3

_TARGET_TRIANGLE_COUNT = 512
"""UVs are linear in a triangle and cube mapping is not, so a mesh with fewer triangles than this is subdivided."""


def create_atlas(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Arranges the faces of a cube texture in a padded grid. `pixels` is one face for all six, or a column of six."""
    face_size, channel_count = pixels.shape[1:]
    faces = np.broadcast_to(pixels.reshape(-1, face_size, face_size, channel_count), (6, face_size, *pixels.shape[1:]))
    padding = _compute_padding(face_size)
    tiles = np.pad(faces, [(0, 0), (padding, padding), (padding, padding), (0, 0)], mode="edge")
    grid = tiles.reshape(_ATLAS_ROW_COUNT, _ATLAS_COLUMN_COUNT, *tiles.shape[1:]).swapaxes(1, 2)
    return grid.reshape(_ATLAS_ROW_COUNT * tiles.shape[1], -1, channel_count)


def apply_cube_mapping(geometry: Geometry, direction_matrix: Floats, face_size: int) -> Geometry:
    """Returns `geometry` with UVs in the atlas of a cube texture. A vertex samples `direction_matrix @ vertex`."""
    corners: Floats = np.concatenate([geometry.vertices, geometry.normals], axis=1, dtype=np.float64)[geometry.faces]
    if not _is_cube(geometry.vertices @ direction_matrix.T):
        while len(corners) < _TARGET_TRIANGLE_COUNT:
            corners = _subdivide_triangles(corners)
        for (first, second), sign in itertools.product(itertools.combinations(direction_matrix, 2), (-1, 1)):
            corners = _split_triangles(corners, corners[..., :3] @ (first + sign * second))

    directions = corners[..., :3] @ direction_matrix.T
    face_indices = (directions.sum(axis=1) @ _FACE_AXES[:, 2].T).argmax(axis=1)
    coordinates = directions @ _FACE_AXES[face_indices].swapaxes(1, 2)
    face_uvs = np.clip(coordinates[..., :2] / np.maximum(coordinates[..., 2:], 1e-30), -1, 1)
    tile_centers = np.stack(np.divmod(face_indices, _ATLAS_COLUMN_COUNT)[::-1], axis=1)[:, None] + 0.5
    tile_size = face_size + 2 * _compute_padding(face_size)
    uvs = (tile_centers + face_uvs * (face_size / tile_size / 2)) / (_ATLAS_COLUMN_COUNT, _ATLAS_ROW_COUNT)
    return create_unindexed_geometry(corners[..., :3], normalize_rows(corners[..., 3:]), uvs)


def _compute_padding(face_size: int) -> int:
    """Returns the border of a tile in texels, which keeps adjacent tiles apart down to a mip level of 16 per face."""
    return face_size // 16 + 1


def _is_cube(directions: Floats) -> bool:
    """Returns whether `directions` are the 24 vertices of a centered cube, on which cube mapping is linear."""
    return len(directions) == 24 and np.allclose(np.abs(directions), abs(directions[0, 0]))


def _subdivide_triangles(corners: Floats) -> Floats:
    """Splits each triangle into four at the midpoints of its edges."""
    points = np.concatenate([corners, (corners + np.roll(corners, -1, axis=1)) / 2], axis=1)
    return points[:, [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]].reshape(-1, *corners.shape[1:])


def _split_triangles(corners: Floats, distances: Floats) -> Floats:
    """Splits into three each triangle that crosses a plane, given the signed `distances` of its corners."""
    distances = np.where(np.abs(distances) < 1e-9 * np.abs(distances).max(), 0.0, distances)
    is_split = (distances.min(axis=1) < 0) & (distances.max(axis=1) > 0)
    is_above = distances[is_split] > 0
    # Each triangle is rotated to start with the corner that is alone on its side.
    apex_indices = (is_above == (is_above.sum(axis=1, keepdims=True) == 1)).argmax(axis=1)
    order = np.flatnonzero(is_split)[:, None], (apex_indices[:, None] + np.arange(3)) % 3
    points, weights = corners[order], distances[order][..., None]
    cuts = (weights[:, 1:] * points[:, :1] - weights[:, :1] * points[:, 1:]) / (weights[:, 1:] - weights[:, :1])
    pieces = np.concatenate([points, cuts], axis=1)[:, [0, 3, 4, 3, 1, 2, 3, 2, 4]]
    return np.concatenate([corners[~is_split], pieces.reshape(-1, *corners.shape[1:])])
