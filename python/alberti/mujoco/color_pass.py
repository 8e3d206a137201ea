"""Color images."""

from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from alberti.mujoco.camera import View
from alberti.mujoco.geoms import Geoms, find_finite_geoms, resolve_textures
from alberti.mujoco.lights import read_lighting
from alberti.mujoco.materials import Style
from alberti.mujoco.reflection import add_reflection, find_mirror, find_mirror_pixels, find_reflected_geoms
from alberti.mujoco.saturation import dim_saturated_planes
from alberti.mujoco.scene_world import Assets, SceneWorld
from alberti.mujoco.sky import SKYBOX_FAR_SCALE, Sky

_Flag = mujoco.mjtRndFlag

_FOG_MARGIN = 0.1
"""The renderer's fog is a smoothstep. This fraction of its range on each side fits it to MuJoCo's linear ramp."""


class ColorPass:
    """Renders the lit geoms and the sky, and adds the reflection of the geoms."""

    def __init__(self, assets: Assets, height: int, width: int) -> None:
        self._model = assets.model
        self._world, self._reflected_world = SceneWorld(assets), SceneWorld(assets)
        self._sky = Sky(self._world.world, assets.model, assets.materials)
        self._buffers: dict[str, NDArray[Any]] = {
            "class_ids": np.empty((height, width), np.int32),
            "depth": np.empty((height, width), np.float32),
            "normals": np.empty((height, width, 3), np.float32),
        }
        self._reflection_buffers: dict[str, NDArray[Any]] = {
            "rgba": np.empty((height * width, 4), np.uint8),
            "depth": np.empty(height * width, np.float32),
        }

    def render_color(self, scene: mujoco.MjvScene, geoms: Geoms, view: View, out: NDArray[np.uint8]) -> None:
        """Writes the RGB image."""
        flags, lighting = scene.flags.astype(bool).tolist(), read_lighting(self._model, scene)
        geoms, is_drawn = resolve_textures(self._model, geoms), find_finite_geoms(geoms)
        style = Style(
            has_color=True,
            is_two_sided=not flags[_Flag.mjRND_CULL_FACE],
            is_wireframe=flags[_Flag.mjRND_WIREFRAME],
            specular_ratio=lighting.specular_ratio,
        )
        options = self._create_options(flags, lighting.ambient)
        geoms = dim_saturated_planes(scene, geoms, is_drawn, view, has_shadows=options["shadows"])
        mirror = find_mirror(geoms, is_drawn, view.position) if flags[_Flag.mjRND_REFLECTION] else None
        outputs = {"rgb": out} | {name: self._buffers[name] for name in (mirror.required_outputs if mirror else ())}

        self._world.update_geoms(scene, geoms, is_drawn, style, view)
        self._world.lights.update(lighting.lights)
        has_sky = self._sky.update(geoms, view, has_skybox=flags[_Flag.mjRND_SKYBOX], has_haze=flags[_Flag.mjRND_HAZE])
        frame = self._world.render(view.create_camera(SKYBOX_FAR_SCALE if has_sky else 1.0), options, outputs)
        if mirror is None or (pixels := find_mirror_pixels(frame, mirror)) is None:
            return

        world, view = self._reflected_world, view.crop(pixels.rows, pixels.columns).reflect(mirror.point, mirror.normal)
        is_drawn &= find_reflected_geoms(geoms, mirror)
        world.update_geoms(scene, geoms, is_drawn, style._replace(unlit_exposure=mirror.reflectance), view)
        world.lights.update(lighting.lights)
        options = options | {"shadows": False, "exposure": mirror.reflectance}
        outputs = {
            name: buffer[: pixels.mask.size].reshape(pixels.mask.shape + buffer.shape[1:])
            for name, buffer in self._reflection_buffers.items()
        }
        add_reflection(frame, world.render(view.create_camera(), options, outputs), pixels)

    def _create_options(self, flags: list[bool], ambient: float) -> dict[str, Any]:
        """Returns the render settings that correspond to the model's quality settings and the scene's `flags`."""
        visual = self._model.vis
        options = {
            "shading": "pbr",
            "tonemap": "none",
            "output_encoding": "linear",
            "background": "black",
            "environment": "none",
            "occlusion": False,
            "ground_shadow": False,
            "ambient": ambient,
            "antialias": "4x" if visual.quality.offsamples > 0 else "off",
            "max_anisotropy": 1,
            "shadows": flags[_Flag.mjRND_SHADOW] and visual.quality.shadowsize > 0,
            "shadow_softness": 2.0,
        }
        if flags[_Flag.mjRND_FOG] and visual.map.fogend > max(visual.map.fogstart, 0.0):
            start, end = (self._model.stat.extent * distance for distance in (visual.map.fogstart, visual.map.fogend))
            margin = _FOG_MARGIN * (end - start)
            color = np.clip(visual.rgba.fog[:3], 0.0, 1.0).tolist()
            options |= {"fog_start": max(start - margin, 0.0), "fog_end": end + margin, "fog_color": color}
        return options
