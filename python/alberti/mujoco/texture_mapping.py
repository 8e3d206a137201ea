"""The texture coordinates of a geom, which MuJoCo scales from stored UVs or generates from vertex positions."""

from dataclasses import replace
from typing import Literal, NamedTuple

import mujoco
import numpy as np

from alberti.mujoco.cube_maps import apply_cube_mapping
from alberti.mujoco.geometry import Geometry

_GeomType = mujoco.mjtGeom
_TYPES_WITHOUT_UVS = (_GeomType.mjGEOM_MESH, _GeomType.mjGEOM_SDF, _GeomType.mjGEOM_HFIELD, _GeomType.mjGEOM_DISC)


class TextureMapping(NamedTuple):
    """The source of the UVs of a mesh."""

    kind: Literal["none", "stored", "planar", "cube"] = "none"
    scale: tuple[float, ...] = ()
    """Multiplies the stored UVs, the X and Y of a vertex for planar mapping, or the vertex for cube mapping."""
    offset: float = 0.0
    """Is added to U and V after the scale."""
    face_size: int = 0
    """The width of a cube texture in texels."""

    @property
    def depends_on_vertices(self) -> bool:
        """Whether the UVs are generated from the vertex positions."""
        return self.kind in ("planar", "cube")


def select_texture_mapping(model: mujoco.MjModel, geom: np.void) -> TextureMapping:
    """Returns the mapping of the texture of `geom`."""
    geom_type, texture_id = _GeomType(int(geom["type"])), geom["texid"]
    if not 0 <= texture_id < model.ntex:
        return TextureMapping()
    is_deformable = geom_type in (_GeomType.mjGEOM_FLEX, _GeomType.mjGEOM_SKIN)
    size = np.where(geom["size"] > 0, geom["size"], 1.0)
    scale = size if geom["texuniform"] and not is_deformable else np.ones(3)
    if model.tex_type[texture_id] != mujoco.mjtTexture.mjTEXTURE_2D:
        face_size = int(model.tex_width[texture_id])
        return TextureMapping("cube", tuple((scale / scale.max()).tolist()), face_size=face_size)
    if geom["texcoord"] or geom_type not in _TYPES_WITHOUT_UVS:
        repeat = np.where(geom["texrepeat"] > 0, geom["texrepeat"], 1.0)
        is_infinite_plane = geom_type == _GeomType.mjGEOM_PLANE and geom["size"][:2].min() <= 0
        return TextureMapping("stored", tuple((scale[:2] * repeat).tolist()), -0.5 if is_infinite_plane else 0.0)
    # A geom with a data id has vertices in meters, and any other scales a unit shape.
    if geom["dataid"] >= 0:
        scale = scale / size
    return TextureMapping("planar", tuple((scale[:2] * geom["texrepeat"] * (0.5, -0.5)).tolist()), -0.5)


def apply_texture_mapping(geometry: Geometry, mapping: TextureMapping) -> Geometry:
    """Returns `geometry` with the UVs of `mapping`."""
    if mapping.kind == "cube":
        return apply_cube_mapping(geometry, np.diag(mapping.scale), mapping.face_size)
    source = {"none": None, "stored": geometry.uvs, "planar": geometry.vertices[:, :2]}[mapping.kind]
    return replace(geometry, uvs=None if source is None else source * mapping.scale + mapping.offset)
