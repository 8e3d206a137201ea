"""MuJoCo's Blinn-Phong materials as metallic-roughness materials.

MuJoCo computes light on display values. They are passed to the renderer as linear colors, and its result is not
encoded as sRGB, so that the ambient and diffuse terms, texture filtering and blending are the same as in MuJoCo.
"""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from alberti import Material, Texture
from alberti.mujoco.cache import LruCache
from alberti.mujoco.geoms import MIN_OPAQUE_ALPHA
from alberti.mujoco.textures import create_texture

DIELECTRIC_REFLECTANCE = 0.04
"""The fraction of light that a material reflects specularly at normal incidence."""

_BACK_OF_PLANE_ALPHA = 0.3
_TWO_SIDED_TYPES = (int(mujoco.mjtGeom.mjGEOM_TRIANGLE), int(mujoco.mjtGeom.mjGEOM_DISC))
_CACHE_CAPACITY = 1024


class Style(NamedTuple):
    """The settings of a pass that affect the meshes and materials of all geoms."""

    has_color: bool
    """Without color, all geoms are opaque and untextured."""
    is_two_sided: bool
    is_wireframe: bool = False
    specular_ratio: float = 0.0
    """The ratio of the specular to the diffuse intensity of the lights."""
    unlit_exposure: float = 1.0
    """Multiplies the color of lines, which the exposure of the renderer does not affect."""


class MaterialKey(NamedTuple):
    """Everything that a material depends on, besides the model."""

    rgba: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    texture_id: int = -1
    emission: float = 0.0
    roughness: float = 1.0
    is_two_sided: bool = False
    is_unlit: bool = False
    casts_shadows: bool = False


def select_material(geom: np.void, style: Style, *, is_back_of_plane: bool = False) -> MaterialKey:
    """Returns the key of the material of `geom`."""
    is_two_sided = style.is_two_sided or bool(is_back_of_plane) or int(geom["type"]) in _TWO_SIDED_TYPES
    if not style.has_color:
        return MaterialKey(is_two_sided=is_two_sided)
    red, green, blue, alpha = (min(max(channel, 0.0), 1.0) for channel in geom["rgba"].tolist())
    if is_back_of_plane:
        alpha *= _BACK_OF_PLANE_ALPHA
    # MuJoCo draws each transparent geom twice.
    opacity = 1.0 if alpha >= MIN_OPAQUE_ALPHA else 1.0 - (1.0 - alpha) ** 2
    return MaterialKey(
        rgba=(red, green, blue, opacity),
        texture_id=int(geom["texid"]),
        emission=max(float(geom["emission"]), 0.0),
        roughness=_fit_roughness(geom, style.specular_ratio),
        is_two_sided=is_two_sided,
        casts_shadows=bool(geom["castshadow"]) and geom["category"] != int(mujoco.mjtCatBit.mjCAT_DECOR),
    )


def _fit_roughness(geom: np.void, specular_ratio: float) -> float:
    """Returns the lowest roughness at which a highlight is neither brighter nor narrower than MuJoCo's."""
    peak = float(geom["specular"]) * specular_ratio
    # MuJoCo multiplies highlights by the texture, so a white one would be too bright.
    if geom["texid"] >= 0 or peak <= 0.0:
        return 1.0
    # A GGX lobe has the peak f0 / (4 roughness⁴), and the width of the Blinn-Phong exponent 2 / roughness⁴ - 2.
    exponent = 128.0 * max(float(geom["shininess"]), 0.0)
    return float(min(max(DIELECTRIC_REFLECTANCE / (4.0 * peak), 2.0 / (exponent + 2.0)), 1.0) ** 0.25)


class MaterialLibrary:
    """A cache of the materials and textures for one model."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        self._materials = LruCache[MaterialKey, Material](_CACHE_CAPACITY)
        self._textures: dict[int, Texture] = {}

    def get_material(self, key: MaterialKey) -> Material:
        """Returns the material for `key`."""
        return self._materials.get_or_create(key, self._create_material)

    def _get_texture(self, texture_id: int) -> Texture | None:
        if texture_id not in self._textures and 0 <= texture_id < self._model.ntex:
            self._textures[texture_id] = create_texture(self._model, texture_id)
        return self._textures.get(texture_id)

    def _create_material(self, key: MaterialKey) -> Material:
        color, opacity, texture = key.rgba[:3], key.rgba[3], self._get_texture(key.texture_id)
        lighting: dict[str, Any] = {"unlit": True} if key.is_unlit else {"roughness": key.roughness}
        if key.emission > 0.0 and not key.is_unlit:
            lighting |= {"emissive": color, "emissive_intensity": key.emission, "emissive_texture": texture}
        return Material(
            base_color=color,
            base_color_texture=texture,
            opacity=opacity,
            alpha="opaque" if opacity == 1.0 else "blend",
            two_sided=key.is_two_sided,
            casts_shadows=key.casts_shadows,
            **lighting,
        )
