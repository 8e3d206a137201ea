"""Unit shapes with MuJoCo's UVs. Round ones have MuJoCo's silhouettes for the same numbers of slices and stacks."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from alberti.mujoco.geometry import Floats, Geometry, create_flat_geometry, create_grid_faces, merge_geometries

_ARROWHEAD_RADIUS = 1.75


def revolve_profile(profile: ArrayLike, normals: ArrayLike, slice_count: int) -> Geometry:
    """Revolves the points (radius, z) of `profile` around Z. An ascending profile faces outward.

    U increases with the azimuth, and V decreases from 1 at the first point to 0 at the last.
    """
    points = np.asarray(profile, np.float64)
    angles = np.arange(slice_count + 1) % slice_count * (2 * np.pi / slice_count)
    factors = np.stack([np.cos(angles), np.sin(angles), np.ones_like(angles)], axis=1)
    vertices, vertex_normals = (
        (np.broadcast_to(rows, points.shape)[:, None, [0, 0, 1]] * factors).reshape(-1, 3) for rows in (points, normals)
    )
    uvs = np.stack(np.meshgrid(np.linspace(0, 1, slice_count + 1), np.linspace(1, 0, len(points))), axis=2)
    faces = create_grid_faces(len(points), slice_count + 1)
    is_on_axis = np.repeat(points[:, 0] < 1e-12, slice_count + 1)
    return Geometry(vertices, faces[is_on_axis[faces].sum(axis=1) < 2], vertex_normals, uvs.reshape(-1, 2))


def create_sphere(slice_count: int, stack_count: int) -> Geometry:
    """Returns a sphere of radius 1."""
    return _create_spherical_zone(np.linspace(-0.5, 0.5, max(stack_count // 2, 1) * 2 + 1) * np.pi, slice_count)


def create_capsule_cap(side: int, slice_count: int, stack_count: int) -> Geometry:
    """Returns the outer half of a sphere of radius 1 around (0, 0, `side`), where `side` is 1 or -1."""
    latitudes = (np.linspace(-0.25, 0.25, max(stack_count // 2, 1) + 1) + 0.25 * side) * np.pi
    return _create_spherical_zone(latitudes, slice_count).transform((1, 1, 1), (0, 0, side))


def create_tube(slice_count: int) -> Geometry:
    """Returns an open cylinder of radius 1 and half length 1."""
    return revolve_profile([(1, -1), (1, 1)], (1, 0), slice_count)


def create_annulus(inner_radius: float, slice_count: int) -> Geometry:
    """Returns an annulus of outer radius 1 that faces +Z."""
    annulus = revolve_profile([(1, 0), (inner_radius, 0)], (0, 1), slice_count)
    return replace(annulus, uvs=annulus.vertices[:, :2] * 0.5 + 0.5)


def create_cylinder(slice_count: int) -> Geometry:
    """Returns a closed cylinder of radius 1 and half length 1."""
    caps = [create_annulus(0.0, slice_count).transform((1, 1, side), (0, 0, side)) for side in (-1, 1)]
    return merge_geometries([create_tube(slice_count), *caps])


def create_arrow(slice_count: int, *, has_wide_head: bool = True) -> Geometry:
    """Returns an arrow with a shaft of radius 1, from the origin to Z = 1/2."""
    shaft = create_cylinder(slice_count).transform((1, 1, 1 / 6), (0, 0, 1 / 6))
    radius = _ARROWHEAD_RADIUS if has_wide_head else 1.0
    side = revolve_profile([(1, 0), (0, 1)], np.sqrt([0.5, 0.5]), slice_count)
    head = merge_geometries([side, create_annulus(0.0, slice_count).transform((1, 1, -1))])
    return merge_geometries([shaft, head.transform((radius, radius, 1 / 6), (0, 0, 1 / 3))])


def create_double_arrow(slice_count: int) -> Geometry:
    """Returns an arrow with a head at each of Z = ±1/2."""
    arrow = create_arrow(slice_count)
    return merge_geometries([arrow, arrow.transform((1, 1, -1))])


def create_plane(half_sizes: ArrayLike = (1, 1), is_infinite: ArrayLike = (False, False)) -> Geometry:
    """Returns a rectangle that faces +Z. Its UVs span 0 to 1, or along an infinite axis 1 for every 2 meters."""
    corners = np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)], np.float64)
    points = corners * np.asarray(half_sizes, np.float64)
    uvs = np.where(is_infinite, points * (0.5, -0.5), corners * (0.5, -0.5) + 0.5)
    return Geometry(np.pad(points, [(0, 0), (0, 1)]), create_grid_faces(2, 2), np.tile([0.0, 0.0, 1.0], (4, 1)), uvs)


def create_box() -> Geometry:
    """Returns a cube of half size 1."""
    caps = merge_geometries([create_plane().transform((1, 1, side), (0, 0, side)) for side in (-1, 1)])
    pairs = []
    for shift, uv_axes in enumerate([[0, 1], [1, 2], [0, 2]]):
        vertices, normals = np.roll(caps.vertices, shift, axis=1), np.roll(caps.normals, shift, axis=1)
        pairs.append(Geometry(vertices, caps.faces, normals, vertices[:, uv_axes] * (0.5, -0.5) + 0.5))
    return merge_geometries(pairs)


def create_triangle() -> Geometry:
    """Returns the right triangle between the origin and the unit points of X and Y."""
    corners = np.array([[(0, 0, 0), (1, 0, 0), (0, 1, 0)]], np.float64)
    return create_flat_geometry(corners, corners[..., :2] * (1, -1) + (0, 1))


def _create_spherical_zone(latitudes: Floats, slice_count: int) -> Geometry:
    profile = np.stack([np.cos(latitudes), np.sin(latitudes)], axis=1)
    return revolve_profile(profile, profile, slice_count)
