"""The skybox, and the haze between it and an infinite plane."""

import mujoco
import numpy as np

from alberti import Material, World
from alberti.mujoco import primitives
from alberti.mujoco.camera import View
from alberti.mujoco.cube_maps import apply_cube_mapping
from alberti.mujoco.geoms import Geoms, compute_elevations, has_type
from alberti.mujoco.materials import MaterialKey, MaterialLibrary
from alberti.mujoco.rotations import convert_to_quaternions

_DISTANCE_PER_FAR = 0.7
_HAZE_RAMP_LENGTH = 64

SKYBOX_FAR_SCALE = 1.25
"""The factor of the far distance at which the corners of the skybox are not clipped."""

_TEXTURE_FROM_WORLD = np.array([(1.0, 0.0, 0.0), (0.0, 0.0, 1.0), (0.0, -1.0, 0.0)])


class Sky:
    """The objects of the sky in one world, which follow the camera."""

    def __init__(self, world: World, model: mujoco.MjModel, materials: MaterialLibrary) -> None:
        self._world, self._model, self._materials = world, model, materials
        self._texture_ids = np.flatnonzero(model.tex_type == int(mujoco.mjtTexture.mjTEXTURE_SKYBOX)).tolist()
        self._object_ids: tuple[int, int] | None = None

    def update(self, geoms: Geoms, view: View, *, has_skybox: bool, has_haze: bool) -> bool:
        """Centers the sky at the camera, and returns whether it is visible."""
        has_skybox = has_skybox and bool(self._texture_ids)
        if self._object_ids is None:
            if not has_skybox:
                return False
            self._object_ids = self._add_skybox(self._texture_ids[0]), self._add_haze()
        world, (skybox_id, haze_id), distance = self._world, self._object_ids, view.far * _DISTANCE_PER_FAR
        world.set_visible(skybox_id, has_skybox)
        world.set_pose(skybox_id, view.position, scale=distance)
        world.set_visible(haze_id, has_skybox and has_haze and self._move_haze(haze_id, geoms, view, distance))
        return has_skybox

    def _move_haze(self, haze_id: int, geoms: Geoms, view: View, distance: float) -> bool:
        """Fits the haze between the first infinite plane and the camera. Returns whether the camera is above one."""
        is_infinite = has_type(geoms, mujoco.mjtGeom.mjGEOM_PLANE) & ~geoms["size"][:, :2].any(axis=1)
        if not is_infinite.any():
            return False
        plane = geoms[is_infinite.argmax() :][:1]
        elevation = float(compute_elevations(plane, view.position)[0])
        if not elevation > 0.0:
            return False
        position = view.position - elevation * plane["mat"][0, :, 2]
        self._world.set_pose(
            haze_id, position, convert_to_quaternions(plane["mat"])[0], (distance, distance, elevation)
        )
        return True

    def _add_skybox(self, texture_id: int) -> int:
        box = primitives.create_box().reverse_winding()
        mesh = apply_cube_mapping(box, _TEXTURE_FROM_WORLD, int(self._model.tex_width[texture_id])).create_mesh()
        material = self._materials.get_material(MaterialKey(texture_id=texture_id, is_unlit=True))
        return self._world.add_object(mesh, material=material)

    def _add_haze(self) -> int:
        """Adds a truncated cone of unit height, which is opaque where it hides the far edge of the plane."""
        visual = self._model.vis
        width, slice_count = visual.map.haze, max(visual.quality.numslices, 3)
        heights = np.array([0.0, width / (1.0 + width), 1.0])
        profile = np.stack([1.0 - width * (1.0 - heights), heights], axis=1)
        cone = primitives.revolve_profile(np.abs(profile), (1, 0), slice_count).reverse_winding()
        ramp = np.full((_HAZE_RAMP_LENGTH, 1, 4), 255, np.uint8)
        ramp[:, 0, 3] = np.rint(255.0 * (1.0 - np.abs(np.linspace(-1.0, 1.0, _HAZE_RAMP_LENGTH))))
        color = np.clip(visual.rgba.haze[:3], 0.0, 1.0)
        material = Material(base_color=color, base_color_texture=ramp, alpha="blend", unlit=True)
        return self._world.add_object(cone.create_mesh(), material=material)
