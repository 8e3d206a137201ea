"""A world that holds the geoms of an `MjvScene`, and the renderer that draws it."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

import alberti
from alberti.mujoco.camera import View
from alberti.mujoco.dynamic_objects import DynamicMeshes, DynamicObjects
from alberti.mujoco.geoms import Geoms
from alberti.mujoco.lights import WorldLights
from alberti.mujoco.materials import MaterialLibrary, Style
from alberti.mujoco.meshes import MeshLibrary
from alberti.mujoco.rigid_objects import RigidObjects


class Assets:
    """The meshes and materials that the worlds of one model share."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model
        self.meshes = MeshLibrary(model)
        self.dynamic_meshes = DynamicMeshes(model)
        self.materials = MaterialLibrary(model)

    def start_frame(self) -> None:
        """Discards outdated meshes."""
        self.meshes.update_height_fields()
        self.dynamic_meshes.start_frame()


class SceneWorld:
    """One version of a scene. Each pass has its own, so that alternating between passes changes no object."""

    def __init__(self, assets: Assets) -> None:
        self.world = alberti.World(up_axis="z")
        self.lights = WorldLights(self.world)
        self._rigid_objects = RigidObjects(self.world, assets.model, assets.meshes, assets.materials)
        self._dynamic_objects = DynamicObjects(self.world, assets.model, assets.dynamic_meshes, assets.materials)
        self._options: dict[str, Any] = {}
        self._renderer = alberti.Renderer()

    def update_geoms(
        self, scene: mujoco.MjvScene, geoms: Geoms, is_drawn: NDArray[np.bool_], style: Style, view: View
    ) -> None:
        """Makes the world hold the geoms for which `is_drawn` is set."""
        self._rigid_objects.update(geoms, is_drawn, style, view.position)
        self._dynamic_objects.update(scene, geoms, is_drawn, style, view)

    def render(self, camera: alberti.Camera, options: dict[str, Any], out: dict[str, NDArray[Any]]) -> alberti.Frame:
        """Renders into the arrays of `out`, with the keyword arguments `options` of an `alberti.Renderer`."""
        if options != self._options:
            self._renderer, self._options = alberti.Renderer(**options), options
        return self._renderer.render(self.world, camera, out=out)
