"""The decomposition of a rigid geom into scaled meshes."""

import math
from typing import NamedTuple, TypeAlias

import mujoco
import numpy as np

from alberti.mujoco.materials import MaterialKey, Style, select_material
from alberti.mujoco.meshes import MeshKey, Shape
from alberti.mujoco.texture_mapping import TextureMapping, select_texture_mapping

SizeMatrix: TypeAlias = tuple[tuple[float, float, float, float], ...]
"""Maps the size (x, y, z, 1) of a geom to the three scale factors of a part and its offset along the geom's Z axis."""

_UNSCALED: SizeMatrix = ((0, 0, 0, 1), (0, 0, 0, 1), (0, 0, 0, 1), (0, 0, 0, 0))
_SCALED: SizeMatrix = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 0))
_SCALED_IN_XY: SizeMatrix = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 0, 1), (0, 0, 0, 0))
_SCALED_BY_RADIUS: SizeMatrix = ((1, 0, 0, 0), (1, 0, 0, 0), (0, 0, 0, 1), (0, 0, 0, 0))
_TOP_CAP: SizeMatrix = ((1, 0, 0, 0), (0, 1, 0, 0), (0.5, 0.5, 0, 0), (-0.5, -0.5, 1, 0))
_BOTTOM_CAP: SizeMatrix = ((1, 0, 0, 0), (0, 1, 0, 0), (0.5, 0.5, 0, 0), (0.5, 0.5, -1, 0))

_GeomType = mujoco.mjtGeom
_PRIMITIVE_PARTS = {
    _GeomType.mjGEOM_SPHERE: [(Shape.SPHERE, _SCALED)],
    _GeomType.mjGEOM_ELLIPSOID: [(Shape.SPHERE, _SCALED)],
    _GeomType.mjGEOM_CAPSULE: [(Shape.TUBE, _SCALED), (Shape.TOP_CAP, _TOP_CAP), (Shape.BOTTOM_CAP, _BOTTOM_CAP)],
    _GeomType.mjGEOM_CYLINDER: [(Shape.CYLINDER, _SCALED)],
    _GeomType.mjGEOM_BOX: [(Shape.BOX, _SCALED)],
    _GeomType.mjGEOM_ARROW: [(Shape.ARROW, _SCALED)],
    _GeomType.mjGEOM_ARROW1: [(Shape.NARROW_ARROW, _SCALED)],
    _GeomType.mjGEOM_ARROW2: [(Shape.DOUBLE_ARROW, _SCALED)],
    _GeomType.mjGEOM_TRIANGLE: [(Shape.TRIANGLE, _SCALED_IN_XY)],
}

_INFINITE_PLANE_HALF_SIZE_PER_FAR = 1.05
_MIN_LARGE_FACE_SIZE_PER_EXTENT = 0.1


class Part(NamedTuple):
    """One object of a geom."""

    mesh: MeshKey
    material: MaterialKey
    size_matrix: SizeMatrix


def create_parts(
    model: mujoco.MjModel, geom: np.void, style: Style, *, is_back_of_plane: bool, height_field_version: int
) -> list[Part]:
    """Returns the parts of `geom`, which are none if it is not rigid. Only a few depend on its size."""
    geom_type, data_id, size = _GeomType(int(geom["type"])), int(geom["dataid"]), geom["size"].tolist()
    parameters: tuple[float, ...] = ()
    shapes = _PRIMITIVE_PARTS.get(geom_type, [])
    if geom_type == _GeomType.mjGEOM_PLANE:
        shapes = [(Shape.PLANE, _UNSCALED if data_id >= 0 else _SCALED_IN_XY)]
        parameters = (*(_compute_plane_half_sizes(model, geom) if data_id >= 0 else (1, 1)), size[0] <= 0, size[1] <= 0)
    elif geom_type == _GeomType.mjGEOM_DISC and size[0] > 0.0:
        shapes, parameters = [(Shape.DISC, _SCALED_BY_RADIUS)], (min(max(size[1] / size[0], 0.0), 1.0),)
    elif geom_type == _GeomType.mjGEOM_HFIELD and 0 <= data_id < model.nhfield:
        shapes, parameters = [(Shape.HEIGHT_FIELD, _UNSCALED)], (data_id, height_field_version)
    elif geom_type in (_GeomType.mjGEOM_MESH, _GeomType.mjGEOM_SDF) and 0 <= data_id < 2 * model.nmesh:
        shapes, parameters = [(Shape.CONVEX_HULL if data_id % 2 else Shape.MESH, _UNSCALED)], (data_id // 2,)
    mapping = select_texture_mapping(model, geom) if style.has_color else TextureMapping()
    material = select_material(geom, style, is_back_of_plane=is_back_of_plane)
    if shapes and shapes[0][0] is Shape.MESH and _has_large_faces(model, data_id // 2, size):
        material = material._replace(roughness=1.0)
    return [Part(MeshKey(shape, parameters, mapping, style.is_wireframe), material, matrix) for shape, matrix in shapes]


def _has_large_faces(model: mujoco.MjModel, mesh_id: int, half_sizes: list[float]) -> bool:
    """Returns whether the faces of a mesh are so wide that MuJoCo's per-vertex lighting misses its highlights."""
    face_size = 2.0 * math.hypot(*half_sizes) / math.sqrt(model.mesh_facenum[mesh_id])
    return bool(face_size > _MIN_LARGE_FACE_SIZE_PER_EXTENT * model.stat.extent)


def _compute_plane_half_sizes(model: mujoco.MjModel, geom: np.void) -> tuple[float, ...]:
    """Returns the extent of a plane. MuJoCo centers an infinite one near the camera, in steps of its texture."""
    far = model.vis.map.zfar * model.stat.extent
    return tuple(
        size if size > 0.0 else _INFINITE_PLANE_HALF_SIZE_PER_FAR * far + (2.0 / repeat if repeat > 0.0 else 0.0)
        for size, repeat in zip(geom["size"][:2].tolist(), geom["texrepeat"].tolist(), strict=True)
    )
