"""A replacement for `mujoco.Renderer` that needs no OpenGL."""

from importlib.util import find_spec

if find_spec("mujoco") is None:
    raise ModuleNotFoundError("alberti.mujoco needs MuJoCo: pip install 'alberti[mujoco]'", name="mujoco")

from alberti.mujoco.renderer import Renderer

__all__ = ["Renderer"]
