"""The geoms of an `MjvScene` as one structured array, which is far cheaper to read than an object per geom."""

import ctypes
import functools
import operator
from typing import Any, TypeAlias

import mujoco
import numpy as np
from numpy.typing import NDArray

from alberti.mujoco.geometry import Floats

Geoms: TypeAlias = NDArray[np.void]
"""A structured array with the fields of `mjvGeom` that affect an image."""

_ARRAY_FIELDS = ("size", "pos", "mat", "rgba", "texrepeat")
_SCALAR_FIELDS = {
    **dict.fromkeys(
        ("type", "dataid", "objtype", "objid", "category", "matid", "texid", "texuniform", "texcoord", "segid"),
        np.int32,
    ),
    **dict.fromkeys(("emission", "specular", "shininess", "reflectance"), np.float32),
    "castshadow": np.uint8,
}

MIN_OPAQUE_ALPHA = 0.995
"""MuJoCo blends a geom whose alpha is below this."""


def create_geom_view(scene: mujoco.MjvScene) -> Geoms:
    """Returns a view of all `scene.maxgeom` geoms, which shares their memory and keeps `scene` alive."""
    dtype, position_offset, stride = _find_geom_layout()
    if scene.maxgeom == 0:
        return np.empty(0, dtype)
    address = scene.geoms[0].pos.ctypes.data - position_offset
    memory: Any = (ctypes.c_byte * (stride * (scene.maxgeom - 1) + dtype.itemsize)).from_address(address)
    memory.owner = scene
    return np.ndarray(scene.maxgeom, dtype, memory, strides=(stride,))


def has_type(geoms: Geoms, *geom_types: mujoco.mjtGeom) -> NDArray[np.bool_]:
    """Returns a mask of the geoms whose type is one of `geom_types`."""
    masks: list[NDArray[np.bool_]] = [geoms["type"] == int(geom_type) for geom_type in geom_types]
    return functools.reduce(operator.or_, masks)


def find_finite_geoms(geoms: Geoms) -> NDArray[np.bool_]:
    """Returns a mask of the geoms whose size, pose and color are finite. A diverged simulation has others."""
    values = np.concatenate([geoms["size"], geoms["pos"], geoms["mat"].reshape(-1, 9), geoms["rgba"]], axis=1)
    return np.asarray(np.isfinite(values).all(axis=1))


def resolve_textures(model: mujoco.MjModel, geoms: Geoms) -> Geoms:
    """Returns `geoms`, or a copy in which those with a `matid` but no `texid` have the texture of that material."""
    indices = np.flatnonzero((geoms["texid"] < 0) & (geoms["matid"] >= 0) & (geoms["matid"] < model.nmat))
    material_ids = geoms["matid"][indices]
    texture_ids = model.mat_texid[material_ids, int(mujoco.mjtTextureRole.mjTEXROLE_RGB)]
    if (texture_ids >= 0).any():
        geoms = geoms.copy()
        geoms["texid"][indices] = texture_ids
        geoms["texuniform"][indices] = model.mat_texuniform[material_ids]
        geoms["texrepeat"][indices] = model.mat_texrepeat[material_ids]
    return geoms


def compute_elevations(geoms: Geoms, point: Floats) -> Floats:
    """Returns the Z coordinate of `point` in the frame of each geom."""
    return np.asarray(((point - geoms["pos"]) * geoms["mat"][:, :, 2]).sum(axis=1))


@functools.cache
def _find_geom_layout() -> tuple[np.dtype[np.void], int, int]:
    """Returns the dtype of a geom, the offset of `pos` in it, and the distance between geoms in bytes.

    The layout of `mjvGeom` varies between releases, so it is measured: an array field has an address, and a scalar
    field is found by writing a marker to it.
    """
    scene = mujoco.MjvScene(mujoco.MjModel.from_xml_string("<mujoco/>"), maxgeom=3)
    start, geom = scene.geoms[0].pos.ctypes.data, scene.geoms[1]
    stride = geom.pos.ctypes.data - start
    fields: dict[str, tuple[np.dtype[Any], int]] = {
        name: (np.dtype((np.float32, array.shape)), array.ctypes.data - start)
        for name in _ARRAY_FIELDS
        for array in [getattr(geom, name)]
    }
    for name, scalar_type in _SCALAR_FIELDS.items():
        dtype = np.dtype(scalar_type)
        marker = np.frombuffer(b"\x01" * dtype.itemsize, dtype)[0].item()
        setattr(geom, name, 0)
        previous_bytes = np.frombuffer(ctypes.string_at(start, 2 * stride), np.uint8)
        setattr(geom, name, marker)
        is_changed = np.frombuffer(ctypes.string_at(start, 2 * stride), np.uint8) != previous_bytes
        fields[name] = (dtype, int(is_changed.argmax()))
    first_offset = min(offset for _, offset in fields.values())
    layout = {name: (dtype, offset - first_offset) for name, (dtype, offset) in fields.items()}
    return np.dtype(layout), stride - first_offset, stride  # type: ignore[call-overload]
