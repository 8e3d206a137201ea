"""The meshes of rigid geoms, which are built on first use and shared by all passes."""

from enum import Enum, auto
from typing import NamedTuple

import mujoco
import numpy as np

from alberti import Mesh
from alberti.mujoco import model_geometry, primitives
from alberti.mujoco.cache import LruCache
from alberti.mujoco.geometry import Geometry
from alberti.mujoco.texture_mapping import TextureMapping, apply_texture_mapping

_PRIMITIVE_CACHE_CAPACITY = 256


class Shape(Enum):
    """A kind of geometry. The comments describe `MeshKey.parameters`."""

    PLANE = auto()  # The half sizes in X and Y, then whether each of those axes is infinite
    SPHERE = auto()
    TUBE = auto()
    TOP_CAP = auto()
    BOTTOM_CAP = auto()
    CYLINDER = auto()
    BOX = auto()
    ARROW = auto()
    NARROW_ARROW = auto()
    DOUBLE_ARROW = auto()
    TRIANGLE = auto()
    DISC = auto()  # The ratio of the inner to the outer radius
    MESH = auto()  # The mesh id
    CONVEX_HULL = auto()  # The mesh id
    HEIGHT_FIELD = auto()  # The height field id, and `MeshLibrary.height_field_version`


class MeshKey(NamedTuple):
    """Everything that a mesh depends on, besides the model."""

    shape: Shape
    parameters: tuple[float, ...]
    mapping: TextureMapping
    is_wireframe: bool


class MeshLibrary:
    """A cache of the meshes for one model."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._meshes = LruCache[MeshKey, Mesh](_PRIMITIVE_CACHE_CAPACITY + 2 * model.nmesh)
        self._heights = model.hfield_data.copy()
        self.height_field_version = 0
        """The number of changes of `model.hfield_data` so far."""

    def get_mesh(self, key: MeshKey) -> Mesh:
        """Returns the mesh for `key`."""
        return self._meshes.get_or_create(key, self._create_mesh)

    def update_height_fields(self) -> None:
        """Discards the meshes of height fields if `model.hfield_data` has changed."""
        if self._heights.size and not np.array_equal(self._heights, self._model.hfield_data):
            self._heights = self._model.hfield_data.copy()
            self.height_field_version += 1
            self._meshes.remove_matching(lambda key: key.shape is Shape.HEIGHT_FIELD)

    def _create_mesh(self, key: MeshKey) -> Mesh:
        geometry = apply_texture_mapping(self._create_geometry(key.shape, key.parameters), key.mapping)
        return geometry.create_mesh(is_wireframe=key.is_wireframe)

    def _create_geometry(self, shape: Shape, parameters: tuple[float, ...]) -> Geometry:
        model = self._model
        slice_count, stack_count = max(model.vis.quality.numslices, 3), model.vis.quality.numstacks
        match shape:
            case Shape.PLANE:
                return primitives.create_plane(parameters[:2], parameters[2:])
            case Shape.SPHERE:
                return primitives.create_sphere(slice_count, stack_count)
            case Shape.TUBE:
                return primitives.create_tube(slice_count)
            case Shape.TOP_CAP:
                return primitives.create_capsule_cap(1, slice_count, stack_count)
            case Shape.BOTTOM_CAP:
                return primitives.create_capsule_cap(-1, slice_count, stack_count)
            case Shape.CYLINDER:
                return primitives.create_cylinder(slice_count)
            case Shape.BOX:
                return primitives.create_box()
            case Shape.ARROW | Shape.NARROW_ARROW:
                return primitives.create_arrow(slice_count, has_wide_head=shape is Shape.ARROW)
            case Shape.DOUBLE_ARROW:
                return primitives.create_double_arrow(slice_count)
            case Shape.TRIANGLE:
                return primitives.create_triangle()
            case Shape.DISC:
                return primitives.create_annulus(parameters[0], slice_count)
            case Shape.MESH:
                return model_geometry.read_mesh(model, int(parameters[0]))
            case Shape.CONVEX_HULL:
                return model_geometry.read_convex_hull(model, int(parameters[0]))
            case Shape.HEIGHT_FIELD:
                return model_geometry.read_height_field(model, int(parameters[0]))
