"""Triangle meshes as NumPy arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alberti import Mesh

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Geometry:
    """Indexed triangles, counterclockwise from the front."""

    vertices: Floats
    faces: Indices
    normals: Floats
    uvs: Floats | None = None

    def create_mesh(self, *, is_wireframe: bool = False) -> Mesh:
        """Returns a mesh of the triangles, or of their edges."""
        faces = self.faces
        if is_wireframe:
            faces = np.unique(np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0)
        return Mesh(self.vertices, faces, normals=self.normals, uvs=self.uvs)

    def transform(self, scale: ArrayLike, offset: ArrayLike = 0.0) -> "Geometry":
        """Scales by three factors, then translates by `offset`."""
        factors = np.asarray(scale, np.float64)
        faces = self.faces[:, ::-1] if factors.prod() < 0 else self.faces
        vertices = self.vertices * factors + np.asarray(offset, np.float64)
        return Geometry(vertices, faces, normalize_rows(self.normals / factors), self.uvs)

    def reverse_winding(self) -> "Geometry":
        """Exchanges the front and the back of each triangle."""
        return replace(self, faces=self.faces[:, ::-1], normals=-self.normals)


def normalize_rows(vectors: Floats) -> Floats:
    """Scales each vector along the last axis to unit length. Zero vectors are unchanged."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30))


def compute_face_normals(corners: Floats) -> Floats:
    """Returns the unit normal of each triangle of `corners`, which has shape (F, 3, 3)."""
    return normalize_rows(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))


def create_unindexed_geometry(vertices: Floats, normals: Floats, uvs: Floats | None = None) -> Geometry:
    """Returns triangles that share no vertices, from the attributes of their consecutive corners."""
    faces = np.arange(vertices.size // 3).reshape(-1, 3)
    return Geometry(vertices.reshape(-1, 3), faces, normals.reshape(-1, 3), None if uvs is None else uvs.reshape(-1, 2))


def create_flat_geometry(corners: Floats, uvs: Floats | None = None) -> Geometry:
    """Returns flat-shaded triangles from `corners` of shape (F, 3, 3)."""
    return create_unindexed_geometry(corners, np.repeat(compute_face_normals(corners), 3, axis=0), uvs)


def create_grid_faces(row_count: int, column_count: int) -> Indices:
    """Triangulates a row-major grid of vertices. The faces point along +Z if X is the column and Y is the row."""
    first = np.arange(row_count * column_count).reshape(row_count, column_count)[:-1, :-1].reshape(-1, 1, 1)
    offsets = np.array([[0, 1, column_count + 1], [0, column_count + 1, column_count]], np.intp)
    return (first + offsets).reshape(-1, 3)


def merge_geometries(geometries: Sequence[Geometry]) -> Geometry:
    """Concatenates `geometries`. The result has UVs if all of them have."""
    uvs = [geometry.uvs for geometry in geometries if geometry.uvs is not None]
    offsets = np.cumsum([0] + [len(geometry.vertices) for geometry in geometries[:-1]])
    return Geometry(
        np.concatenate([geometry.vertices for geometry in geometries]),
        np.concatenate([geometry.faces + offset for geometry, offset in zip(geometries, offsets, strict=True)]),
        np.concatenate([geometry.normals for geometry in geometries]),
        np.concatenate(uvs) if len(uvs) == len(geometries) else None,
    )
