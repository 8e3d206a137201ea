"""The lights of an `MjvScene`."""

import math
from typing import Any, Literal, NamedTuple

import mujoco

from alberti import World
from alberti.mujoco.materials import DIELECTRIC_REFLECTANCE

_AMBIENT_WITHOUT_LIGHTS = 0.3
_MIN_LENGTH = 1e-9


class Light(NamedTuple):
    """The kind of a light, and the keyword arguments that create it."""

    kind: Literal["directional", "point", "spot"]
    keys: dict[str, Any]


class Lighting(NamedTuple):
    """All light in a scene."""

    lights: list[Light]
    ambient: float
    specular_ratio: float
    """The ratio of the specular to the diffuse intensity, rounded so that small changes keep the materials."""


def read_lighting(model: mujoco.MjModel, scene: mujoco.MjvScene) -> Lighting:
    """Converts the lights of `scene`. Image-based lights are omitted, as in MuJoCo."""
    lights = []
    ambient = [0.0 if scene.nlight else _AMBIENT_WITHOUT_LIGHTS] * 3
    specular_sum = diffuse_sum = 0.0
    for source in scene.lights[: scene.nlight]:
        light_type = mujoco.mjtLightType(source.type)
        if light_type == mujoco.mjtLightType.mjLIGHT_IMAGE:
            continue
        color = source.diffuse.tolist()
        specular_sum, diffuse_sum = specular_sum + sum(source.specular.tolist()), diffuse_sum + sum(color)
        # MuJoCo applies the cone, the attenuation and the shadow of a light to its ambient term too.
        is_uniform = light_type == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL and not source.castshadow
        for channel, value in enumerate(source.ambient.tolist()):
            (ambient if is_uniform else color)[channel] += value
        if max(color) > 0.0 and (light := _convert_light(model, source, color)):
            lights.append(light)
    # Ambient light is gray, so its tint becomes a light from the camera. A world with no light would get the studio.
    gray_ambient = max(min(ambient), 0.0)
    if max(ambient) > gray_ambient or not lights:
        keys = _convert_color([channel - gray_ambient for channel in ambient])
        lights.append(Light("directional", keys | {"direction": scene.camera[0].forward.tolist(), "shadows": False}))
    return Lighting(lights, gray_ambient, round(specular_sum / diffuse_sum, 1) if diffuse_sum > 0.0 else 0.0)


def _convert_color(color: list[float]) -> dict[str, Any]:
    """Returns the keys of a light under which a white surface that faces it has the diffuse color `color`."""
    peak = max(*color, 0.0)
    return {
        "color": [max(channel, 0.0) / peak if peak else 1.0 for channel in color],
        "intensity": peak * math.pi / (1.0 - DIELECTRIC_REFLECTANCE),
    }


def _convert_light(model: mujoco.MjModel, source: mujoco.MjvLight, color: list[float]) -> Light | None:
    """Returns `None` for a light without a valid position or direction."""
    light_type, keys = mujoco.mjtLightType(source.type), _convert_color(color) | {"shadows": bool(source.castshadow)}
    position, direction = source.pos.tolist(), source.dir.tolist()
    if not math.isfinite(sum(position) + sum(direction)):
        return None
    if light_type == mujoco.mjtLightType.mjLIGHT_DIRECTIONAL:
        return Light("directional", keys | {"direction": direction}) if math.hypot(*direction) > _MIN_LENGTH else None
    keys |= {"position": position, "attenuation": _read_attenuation(model, source)}
    if light_type == mujoco.mjtLightType.mjLIGHT_POINT or source.cutoff > 90.0:
        return Light("point", keys)
    if source.cutoff <= 0.0 or math.hypot(*direction) <= _MIN_LENGTH:
        return None
    return Light("spot", keys | {"direction": direction} | _fit_cone(math.radians(source.cutoff), source.exponent))


def _read_attenuation(model: mujoco.MjModel, source: mujoco.MjvLight) -> list[float]:
    """Returns valid coefficients. `mjv_updateScene` leaves those of a point light at 0, so they come from `model`."""
    coefficients = source.attenuation.tolist()
    if not any(coefficients) and 0 <= source.id < model.nlight:
        coefficients = model.light_attenuation[source.id].tolist()
    return [max(value, 0.0) for value in coefficients] if max(coefficients) > 0.0 else [1.0, 0.0, 0.0]


def _fit_cone(cutoff: float, exponent: float) -> dict[str, float]:
    """Returns the angles of a spot light that approximates the falloff `cos(angle) ** exponent` up to `cutoff`.

    The renderer's falloff is the square of a ramp in the cosine, whose integral is a third of the ramp's width. The
    angles preserve the total flux. The ramp starts on the axis unless it would then end beyond `cutoff`.
    """
    cone_width, power = 1.0 - math.cos(cutoff), max(exponent, 0.0) + 1.0
    flux = (1.0 - max(math.cos(cutoff), 0.0) ** power) / power
    outer_width = min(3.0 * flux, cone_width)
    inner_width = min(max((3.0 * flux - outer_width) / 2.0, 0.0), 0.99 * outer_width)
    return {"inner_angle": math.acos(1.0 - inner_width), "outer_angle": math.acos(1.0 - outer_width)}


class WorldLights:
    """Keeps the lights of a world equal to a list."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._lights: list[tuple[int, Light]] = []

    def update(self, lights: list[Light]) -> None:
        """Changes the lights that differ from `lights`, or replaces all if their kinds differ."""
        world = self._world
        if [light.kind for light in lights] != [light.kind for _, light in self._lights]:
            while self._lights:
                world.remove_light(self._lights.pop()[0])
            for light in lights:
                self._lights.append((self._add_light(light), light))
        for index, ((light_id, previous_light), light) in enumerate(zip(self._lights, lights, strict=True)):
            if light != previous_light:
                world.update_light(light_id, **light.keys)
                self._lights[index] = (light_id, light)

    def _add_light(self, light: Light) -> int:
        if light.kind == "directional":
            return self._world.add_directional_light(**light.keys)
        if light.kind == "point":
            return self._world.add_point_light(**light.keys)
        return self._world.add_spot_light(**light.keys)
