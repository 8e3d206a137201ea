"""The objects whose vertices may change in every frame: skins, flexes and lines."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from alberti import DeformableMesh, Mesh, World
from alberti.mujoco import deformables
from alberti.mujoco.camera import View
from alberti.mujoco.geometry import Geometry, create_unindexed_geometry
from alberti.mujoco.geoms import Geoms, has_type
from alberti.mujoco.lines import create_line_quads
from alberti.mujoco.materials import MaterialKey, MaterialLibrary, Style, select_material
from alberti.mujoco.texture_mapping import TextureMapping, apply_texture_mapping, select_texture_mapping

_GeomType = mujoco.mjtGeom


class _Surface(NamedTuple):
    geom_index: int
    geometry: Geometry
    material: MaterialKey
    mapping: TextureMapping = TextureMapping()
    is_wireframe: bool = False
    skin_id: int | None = None


_MeshKey = tuple[int, bytes, bool, TextureMapping, bool]


class DynamicMeshes:
    """The latest mesh of each surface, which passes and cameras share while its vertices are unchanged."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._skins: dict[tuple[int, str], tuple[TextureMapping, DeformableMesh]] = {}
        self._meshes: dict[_MeshKey, Mesh] = {}
        self._previous_meshes: dict[_MeshKey, Mesh] = {}

    def start_frame(self) -> None:
        """Discards the meshes that the last frame did not use."""
        self._previous_meshes, self._meshes = self._meshes, {}

    def get_mesh(self, surface: _Surface) -> Mesh:
        """Returns the mesh of `surface`."""
        geometry, mapping = surface.geometry, surface.mapping
        key = (surface.geom_index, geometry.vertices.tobytes(), geometry.uvs is None, mapping, surface.is_wireframe)
        mesh = self._meshes[key] = self._meshes.get(key) or self._previous_meshes.get(key) or self._create_mesh(surface)
        return mesh

    def _create_mesh(self, surface: _Surface) -> Mesh:
        geometry, mapping, skin_id = surface.geometry, surface.mapping, surface.skin_id
        if skin_id is None or surface.is_wireframe or mapping.depends_on_vertices:
            return apply_texture_mapping(geometry, mapping).create_mesh(is_wireframe=surface.is_wireframe)
        entry = self._skins.get((skin_id, mapping.kind))
        if entry is None or entry[0] != mapping:
            bind_pose = deformables.get_bind_pose_vertices(self._model, skin_id)
            skin = DeformableMesh(bind_pose, geometry.faces, uvs=apply_texture_mapping(geometry, mapping).uvs)
            entry = self._skins[skin_id, mapping.kind] = mapping, skin
        return entry[1].deform(geometry.vertices, geometry.normals)


class DynamicObjects:
    """Keeps the objects of a world equal to the skins, flexes and lines of a scene."""

    def __init__(self, world: World, model: mujoco.MjModel, meshes: DynamicMeshes, materials: MaterialLibrary) -> None:
        self._world, self._model, self._meshes, self._materials = world, model, meshes, materials
        self._object_ids: dict[tuple[Mesh, MaterialKey, int], int] = {}

    def update(
        self, scene: mujoco.MjvScene, geoms: Geoms, is_drawn: NDArray[np.bool_], style: Style, view: View
    ) -> None:
        """Replaces the objects that differ from the geoms for which `is_drawn` is set."""
        surfaces = [
            *self._read_deformables(scene, geoms, is_drawn, style),
            *self._read_lines(geoms, is_drawn, style, view),
        ]
        keys = dict.fromkeys(
            (self._meshes.get_mesh(surface), surface.material, surface.geom_index + 1)
            for surface in surfaces
            if len(surface.geometry.faces) and np.isfinite(surface.geometry.vertices).all()
        )
        for key in [key for key in self._object_ids if key not in keys]:
            self._world.remove_object(self._object_ids.pop(key))
        for key in keys:
            if key not in self._object_ids:
                mesh, material, class_id = key[0], self._materials.get_material(key[1]), key[2]
                self._object_ids[key] = self._world.add_object(mesh, material=material, class_id=class_id)

    def _read_deformables(
        self, scene: mujoco.MjvScene, geoms: Geoms, is_drawn: NDArray[np.bool_], style: Style
    ) -> Iterator[_Surface]:
        for index in np.flatnonzero(is_drawn & has_type(geoms, _GeomType.mjGEOM_SKIN, _GeomType.mjGEOM_FLEX)).tolist():
            geom = geoms[index]
            material, mapping = select_material(geom, style), select_texture_mapping(self._model, geom)
            if geom["type"] == int(_GeomType.mjGEOM_SKIN):
                skin = deformables.read_skin(self._model, scene, skin_id := int(geom["objid"]))
                yield _Surface(index, skin, material, mapping, style.is_wireframe, skin_id)
            else:
                for skeleton in deformables.read_flex_skeleton(self._model, scene, geom):
                    yield _Surface(index, skeleton, material._replace(texture_id=-1), is_wireframe=style.is_wireframe)
                yield _Surface(index, deformables.read_flex_faces(scene, geom), material, mapping, style.is_wireframe)

    def _read_lines(self, geoms: Geoms, is_drawn: NDArray[np.bool_], style: Style, view: View) -> Iterator[_Surface]:
        """Yields one surface for all lines of the same color, or in a pass without color of the same segment."""
        line_indices = np.flatnonzero(is_drawn & has_type(geoms, _GeomType.mjGEOM_LINE, _GeomType.mjGEOM_LINEBOX))
        if not len(line_indices):
            return
        lines = geoms[line_indices]
        quads, quad_line_indices = create_line_quads(lines, view, self._model.vis.global_.linewidth)
        keys = lines["rgba"] if style.has_color else np.column_stack([lines["objid"], lines["objtype"]])
        groups = defaultdict(list)
        for quad_index, key in enumerate(keys[quad_line_indices]):
            groups[key.tobytes()].append(quad_index)
        for quad_indices in groups.values():
            index, vertices = int(line_indices[quad_line_indices[quad_indices[0]]]), quads[quad_indices]
            *color, opacity = select_material(geoms[index], style).rgba
            rgba = (*(min(channel * style.unlit_exposure, 1.0) for channel in color), opacity)
            geometry = create_unindexed_geometry(vertices, np.broadcast_to(view.pose[:3, 2], vertices.shape))
            yield _Surface(index, geometry, MaterialKey(rgba, is_two_sided=True, is_unlit=True))
