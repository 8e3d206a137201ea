"""The geometry of skins and flexes, in world space."""

import mujoco
import numpy as np

from alberti.mujoco import primitives
from alberti.mujoco.geometry import Floats, Geometry, create_unindexed_geometry, normalize_rows


def get_bind_pose_vertices(model: mujoco.MjModel, skin_id: int) -> Floats:
    """Returns the vertices of a skin as the model stores them."""
    vertices: Floats = model.skin_vert[model.skin_vertadr[skin_id] :][: model.skin_vertnum[skin_id]]
    return vertices


def read_skin(model: mujoco.MjModel, scene: mujoco.MjvScene, skin_id: int) -> Geometry:
    """Returns a skin in its current pose."""
    start, vertex_count = scene.skinvertadr[skin_id], scene.skinvertnum[skin_id]
    vertices, normals = (array.reshape(-1, 3)[start:][:vertex_count] for array in (scene.skinvert, scene.skinnormal))
    faces = model.skin_face[model.skin_faceadr[skin_id] :][: scene.skinfacenum[skin_id]]
    uv_start = model.skin_texcoordadr[skin_id]
    return Geometry(vertices, faces, normals, model.skin_texcoord[uv_start:][:vertex_count] if uv_start >= 0 else None)


def read_flex_faces(scene: mujoco.MjvScene, geom: np.void) -> Geometry:
    """Returns the triangles of a flex geom. A flex with several materials has a geom for the triangles of each."""
    start, face_count = scene.flexfaceadr[geom["objid"]], scene.flexfaceused[geom["objid"]]
    if geom["dataid"] >= 0:
        start, face_count = start + int(geom["size"][1]), int(geom["size"][2])
    vertices, normals = (array.reshape(-1, 9)[start:][:face_count] for array in (scene.flexface, scene.flexnormal))
    uvs = scene.flextexcoord.reshape(-1, 6)[start:][:face_count] if geom["texcoord"] else None
    return create_unindexed_geometry(vertices, normals, uvs)


def read_flex_skeleton(model: mujoco.MjModel, scene: mujoco.MjvScene, geom: np.void) -> list[Geometry]:
    """Returns the spheres at the vertices of a flex and the tubes along its edges, if the scene shows them."""
    flex_id, radius = geom["objid"], float(geom["size"][0])
    if radius <= 0.0 or geom["dataid"] > 0 or (scene.flexskinopt and scene.flexfaceused[flex_id]):
        return []
    vertices = scene.flexvert.reshape(-1, 3)[scene.flexvertadr[flex_id] :][: scene.flexvertnum[flex_id]]
    geometries, slice_count = [], max(model.vis.quality.numslices, 3)
    if scene.flexvertopt:
        sphere = primitives.create_sphere(slice_count, model.vis.quality.numstacks)
        geometries.append(_replicate_geometry(sphere, vertices, np.tile(np.eye(3), (len(vertices), 1, 1)), radius))
    if scene.flexedgeopt:
        ends = vertices[scene.flexedge.reshape(-1, 2)[scene.flexedgeadr[flex_id] :][: scene.flexedgenum[flex_id]]]
        half_edges = (ends[:, 1] - ends[:, 0]) / 2.0
        x_axes = normalize_rows(np.cross(half_edges, np.eye(3)[np.abs(half_edges).argmin(axis=1)]))
        axes = np.stack([x_axes, np.cross(normalize_rows(half_edges), x_axes), half_edges / radius], axis=1)
        geometries.append(_replicate_geometry(primitives.create_tube(slice_count), ends.mean(axis=1), axes, radius))
    return geometries


def _replicate_geometry(geometry: Geometry, positions: Floats, axes: Floats, scale: float) -> Geometry:
    """Returns a copy of `geometry` at each of `positions`. The normals are correct only along unit `axes`."""
    vertices = scale * geometry.vertices @ axes + positions[:, None]
    faces = geometry.faces + len(geometry.vertices) * np.arange(len(positions))[:, None, None]
    return Geometry(vertices.reshape(-1, 3), faces.reshape(-1, 3), (geometry.normals @ axes).reshape(-1, 3))
