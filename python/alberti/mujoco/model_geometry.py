"""The geometry of a model's meshes, convex hulls and height fields."""

import mujoco
import numpy as np

from alberti.mujoco.geometry import Floats, Geometry, compute_face_normals, create_flat_geometry, create_grid_faces

_MIN_SMOOTH_COSINE = 0.8
"""In a mesh without UVs, MuJoCo replaces a vertex normal by the face normal if their dot product is below this.

With UVs, only normals that oppose the face are replaced, since `Mesh` would reverse its winding to match them.
"""


def read_mesh(model: mujoco.MjModel, mesh_id: int) -> Geometry:
    """Returns a mesh, with one vertex for each distinct combination of a position, a normal and a UV."""
    face_range = slice(model.mesh_faceadr[mesh_id], model.mesh_faceadr[mesh_id] + model.mesh_facenum[mesh_id])
    corners = model.mesh_vert[model.mesh_vertadr[mesh_id] + model.mesh_face[face_range]]
    normals = model.mesh_normal[model.mesh_normaladr[mesh_id] + model.mesh_facenormal[face_range]]
    face_normals, has_uvs = compute_face_normals(corners)[:, None], model.mesh_texcoordadr[mesh_id] >= 0
    cosines = (normals * face_normals).sum(axis=2, keepdims=True)
    is_smooth = cosines > (0.0 if has_uvs else _MIN_SMOOTH_COSINE)
    attributes = [corners, np.where(is_smooth, normals, face_normals)]
    if has_uvs:
        attributes.append(model.mesh_texcoord[model.mesh_texcoordadr[mesh_id] + model.mesh_facetexcoord[face_range]])
    rows = np.concatenate(attributes, axis=2).reshape(3 * len(corners), -1)
    _, first_indices, faces = np.unique(rows.view(f"V{rows[0].nbytes}"), return_index=True, return_inverse=True)
    rows = rows[first_indices]
    return Geometry(rows[:, :3], faces.reshape(-1, 3), rows[:, 3:6], rows[:, 6:] if has_uvs else None)


def read_convex_hull(model: mujoco.MjModel, mesh_id: int) -> Geometry:
    """Returns the convex hull of a mesh, or the mesh if the model stores no hull for it."""
    if model.mesh_graphadr[mesh_id] < 0:
        return read_mesh(model, mesh_id)
    graph = model.mesh_graph[model.mesh_graphadr[mesh_id] :]
    vertex_count, face_count = graph[:2]
    faces = graph[2 + 3 * (vertex_count + face_count) :][: 3 * face_count].reshape(-1, 3)
    return create_flat_geometry(model.mesh_vert[model.mesh_vertadr[mesh_id] + faces])


def read_height_field(model: mujoco.MjModel, field_id: int) -> Geometry:
    """Returns the flat-shaded surface of a height field, with its sides and its bottom."""
    row_count, column_count = model.hfield_nrow[field_id], model.hfield_ncol[field_id]
    radius_x, radius_y, max_height, base_depth = model.hfield_size[field_id]
    heights = model.hfield_data[model.hfield_adr[field_id] :][: row_count * column_count]
    x, y = np.meshgrid(np.linspace(-radius_x, radius_x, column_count), np.linspace(-radius_y, radius_y, row_count))
    top = np.stack([x, y, heights.reshape(x.shape) * max_height], axis=2)
    base = np.stack([x, y, np.full_like(x, -base_depth)], axis=2)
    sides = np.stack([_extract_border(base), _extract_border(top)])
    bottom = base[[-1, 0]][:, [0, -1]]
    corners = [grid.reshape(-1, 3)[create_grid_faces(*grid.shape[:2])] for grid in (top, sides, bottom)]
    return create_flat_geometry(np.concatenate(corners))


def _extract_border(grid: Floats) -> Floats:
    """Returns the closed counterclockwise loop of the outer vertices of `grid`."""
    return np.concatenate([grid[0, :-1], grid[:-1, -1], grid[-1, :0:-1], grid[::-1, 0]])
