"""Compensation for MuJoCo's clamping of light to 1 before it multiplies by a texture.

The renderer clamps only the product, so a dark texture in bright light would be brighter than in MuJoCo. Light varies
little across a plane, so a factor on the color of each textured plane corrects that for floors and walls.
"""

import math

import mujoco
import numpy as np
from numpy.typing import NDArray

from alberti.mujoco.camera import View
from alberti.mujoco.geometry import Floats
from alberti.mujoco.geoms import MIN_OPAQUE_ALPHA, Geoms, has_type

_FACTOR_STEP = 1 / 128
"""Factors are multiples of this, so that a moving camera reuses a few materials."""


def dim_saturated_planes(
    scene: mujoco.MjvScene, geoms: Geoms, is_drawn: NDArray[np.bool_], view: View, *, has_shadows: bool
) -> Geoms:
    """Returns `geoms`, or a copy in which each textured plane has MuJoCo's brightness near the image center."""
    result = geoms
    is_textured_plane = is_drawn & has_type(geoms, mujoco.mjtGeom.mjGEOM_PLANE) & (geoms["texid"] >= 0)
    for index in np.flatnonzero(is_textured_plane).tolist():
        plane = geoms[index]
        point, normal, color = _find_viewed_point(plane, view), plane["mat"][:, 2], plane["rgba"][:3]
        # MuJoCo draws an opaque geom once more for each light with a shadow, and clamps each pass separately.
        has_shadow_passes = has_shadows and plane["rgba"][3] >= MIN_OPAQUE_ALPHA
        passes = [np.full(3, plane["emission"])]
        for light in scene.lights[: scene.nlight]:
            irradiance = _compute_irradiance(light, point, normal)
            if has_shadow_passes and light.castshadow:
                passes.append(irradiance)
            else:
                passes[0] = passes[0] + irradiance
        terms = np.maximum(np.array(passes) * color, 1e-6)
        if terms.max() > 1.0:
            factors = np.minimum(terms, 1.0).sum(axis=0) / terms.sum(axis=0)
            result = geoms.copy() if result is geoms else result
            result["rgba"][index, :3] *= np.ceil(factors / _FACTOR_STEP) * _FACTOR_STEP
    return result


def _find_viewed_point(plane: np.void, view: View) -> Floats:
    """Returns a point of `plane` near the camera's axis. It is continuous in the pose, also at the horizon."""
    origin, direction = (view.position - plane["pos"]) @ plane["mat"], -view.pose[:3, 2] @ plane["mat"]
    point = origin[:2] + direction[:2] * abs(origin[2]) / max(abs(direction[2]), 0.25)
    half_sizes = np.where(plane["size"][:2] > 0.0, plane["size"][:2], np.inf)
    return np.asarray(plane["pos"] + plane["mat"][:, :2] @ np.minimum(np.maximum(point, -half_sizes), half_sizes))


def _compute_irradiance(light: mujoco.MjvLight, point: Floats, normal: Floats) -> Floats:
    """Returns the ambient and diffuse terms of `light` in MuJoCo's model, which has only two types of light."""
    direction, weight = light.dir / max(math.hypot(*light.dir), 1e-9), 1.0
    if light.type == int(mujoco.mjtLightType.mjLIGHT_SPOT):
        distance = max(math.dist(point, light.pos), 1e-9)
        axis, direction = direction, (point - light.pos) / distance
        cosine, (constant, linear, quadratic) = float(axis @ direction), light.attenuation.tolist()
        is_in_cone = cosine > max(math.cos(math.radians(light.cutoff)), 0.0)
        attenuation = max(constant + distance * (linear + distance * quadratic), 1e-9)
        weight = cosine**light.exponent / attenuation if is_in_cone else 0.0
    elif light.type != int(mujoco.mjtLightType.mjLIGHT_DIRECTIONAL):
        weight = 0.0
    return np.asarray(weight * (light.ambient + light.diffuse * max(-float(direction @ normal), 0.0)))
