"""The objects of rigid geoms. A frame in which geoms only move or change size costs one `set_poses` call."""

from collections import defaultdict
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

from alberti import World
from alberti.mujoco.geometry import Floats
from alberti.mujoco.geoms import Geoms, compute_elevations, has_type
from alberti.mujoco.materials import MaterialKey, MaterialLibrary, Style
from alberti.mujoco.meshes import MeshKey, MeshLibrary
from alberti.mujoco.parts import Part, create_parts
from alberti.mujoco.rotations import convert_to_quaternions

_SCALAR_FIELDS = (
    *("type", "dataid", "category", "texid", "texuniform", "texcoord"),
    *("emission", "specular", "shininess", "castshadow"),
)
_MIN_SCALE = 1e-7


@dataclass(slots=True)
class _Object:
    id: int
    material: MaterialKey
    class_id: int


class RigidObjects:
    """Keeps the objects of a world equal to the rigid geoms of a scene. A class id is the index of a geom plus 1."""

    def __init__(self, world: World, model: mujoco.MjModel, meshes: MeshLibrary, materials: MaterialLibrary) -> None:
        self._world, self._model, self._meshes, self._materials = world, model, meshes, materials
        self._settings: tuple[Style, int] | None = None
        self._signature = b""
        self._parts_by_appearance: dict[bytes, list[Part]] = {}
        self._objects_by_mesh: dict[MeshKey, list[_Object]] = {}
        self._object_ids: list[int] = []
        self._geom_indices = np.empty(0, np.intp)
        self._size_matrices = np.empty((0, 4, 4))

    def update(self, geoms: Geoms, is_drawn: NDArray[np.bool_], style: Style, camera_position: Floats) -> None:
        """Adds, removes, restyles and moves objects to match the geoms for which `is_drawn` is set."""
        settings = (style, self._meshes.height_field_version)
        if settings != self._settings:
            self._settings, self._signature, self._parts_by_appearance = settings, b"outdated", {}
        is_plane = has_type(geoms, mujoco.mjtGeom.mjGEOM_PLANE)
        is_back_of_plane = is_plane & (compute_elevations(geoms, camera_position) < 0.0)
        size_affects_mesh = is_plane | has_type(geoms, mujoco.mjtGeom.mjGEOM_DISC) | (geoms["texid"] >= 0)
        appearances = np.empty((len(geoms), len(_SCALAR_FIELDS) + 11))
        for column, name in enumerate(_SCALAR_FIELDS, start=11):
            appearances[:, column] = geoms[name]
        appearances[:, 0], appearances[:, 1] = is_drawn, is_back_of_plane
        appearances[:, 2:6], appearances[:, 6:8] = geoms["rgba"], geoms["texrepeat"]
        appearances[:, 8:11] = np.where(size_affects_mesh[:, None], geoms["size"], 0.0)
        if (signature := appearances.tobytes()) != self._signature:
            self._assign_objects(self._collect_parts(geoms, appearances, is_drawn, is_back_of_plane, style))
            self._signature = signature
        if self._object_ids:
            self._update_poses(geoms)

    def _collect_parts(
        self,
        geoms: Geoms,
        appearances: Floats,
        is_drawn: NDArray[np.bool_],
        is_back_of_plane: NDArray[np.bool_],
        style: Style,
    ) -> list[tuple[int, Part]]:
        """Returns each part with the index of its geom. A row of `appearances` determines the parts of a geom."""
        previous_parts, self._parts_by_appearance = self._parts_by_appearance, {}
        indexed_parts: list[tuple[int, Part]] = []
        for index in np.flatnonzero(is_drawn).tolist():
            appearance = appearances[index].tobytes()
            if appearance not in previous_parts:
                previous_parts[appearance] = create_parts(
                    self._model,
                    geoms[index],
                    style,
                    is_back_of_plane=is_back_of_plane[index],
                    height_field_version=self._meshes.height_field_version,
                )
            parts = self._parts_by_appearance[appearance] = previous_parts[appearance]
            indexed_parts += [(index, part) for part in parts]
        return indexed_parts

    def _assign_objects(self, indexed_parts: list[tuple[int, Part]]) -> None:
        """Gives each part an object, which is an existing one with the same mesh if possible."""
        unused_objects = {key: objects[::-1] for key, objects in self._objects_by_mesh.items()}
        objects_by_mesh = defaultdict(list)
        object_ids = []
        for index, part in indexed_parts:
            candidates = unused_objects.get(part.mesh)
            item = candidates.pop() if candidates else self._add_object(part, index + 1)
            if item.material != part.material:
                self._world.set_material(item.id, self._materials.get_material(part.material))
                item.material = part.material
            if item.class_id != index + 1:
                self._world.set_class_id(item.id, index + 1)
                item.class_id = index + 1
            objects_by_mesh[part.mesh].append(item)
            object_ids.append(item.id)
        for objects in unused_objects.values():
            for item in objects:
                self._world.remove_object(item.id)
        self._objects_by_mesh, self._object_ids = objects_by_mesh, object_ids
        self._geom_indices = np.array([index for index, _ in indexed_parts], np.intp)
        self._size_matrices = np.array([part.size_matrix for _, part in indexed_parts], np.float64)

    def _add_object(self, part: Part, class_id: int) -> _Object:
        mesh, material = self._meshes.get_mesh(part.mesh), self._materials.get_material(part.material)
        item = _Object(self._world.add_object(mesh, material=material, class_id=class_id), part.material, class_id)
        # It is registered at once, so that the next update finds it even if this one is interrupted.
        self._objects_by_mesh.setdefault(part.mesh, []).append(item)
        return item

    def _update_poses(self, geoms: Geoms) -> None:
        indices, size_matrices = self._geom_indices, self._size_matrices
        rotations = geoms["mat"][indices]
        values = np.einsum("nij,nj->ni", size_matrices[:, :, :3], geoms["size"][indices]) + size_matrices[:, :, 3]
        positions = geoms["pos"][indices] + rotations[:, :, 2] * values[:, 3:]
        scales = np.copysign(np.maximum(np.abs(values[:, :3]), _MIN_SCALE), values[:, :3])
        self._world.set_poses(self._object_ids, positions, convert_to_quaternions(rotations), scales)
