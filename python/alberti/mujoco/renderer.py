"""The interface of `mujoco.Renderer`."""

import operator
from typing import Any, Literal, NamedTuple, Self

import mujoco
import numpy as np
from numpy.typing import NDArray

import alberti
from alberti.mujoco.camera import read_view
from alberti.mujoco.color_pass import ColorPass
from alberti.mujoco.geometry_pass import GeometryPass
from alberti.mujoco.geoms import create_geom_view
from alberti.mujoco.scene_world import Assets

_Mode = Literal["color", "depth", "segmentation"]

_PIXEL_FORMATS: dict[_Mode, tuple[tuple[int, ...], type[np.generic]]] = {
    "color": ((3,), np.uint8),
    "depth": ((), np.float32),
    "segmentation": ((2,), np.int32),
}


class _Resources(NamedTuple):
    assets: Assets
    color_pass: ColorPass
    geometry_pass: GeometryPass


class Renderer:
    """Renders a MuJoCo model on the CPU, with the constructor and methods of `mujoco.Renderer`.

    `height` and `width` are not limited by the model's offscreen framebuffer. `max_geom` is the capacity of `scene`.
    `font_scale` has no effect, since labels are not drawn.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        height: int = 240,
        width: int = 320,
        max_geom: int = 10000,
        font_scale: mujoco.mjtFontScale = mujoco.mjtFontScale.mjFONTSCALE_150,
    ) -> None:
        camera = alberti.Camera(width, height)
        self._model, self._height, self._width = model, camera.height, camera.width
        self._scene = mujoco.MjvScene(model, maxgeom=max_geom)
        self._geoms = create_geom_view(self._scene)
        self._default_scene_option = mujoco.MjvOption()
        self._mode: _Mode = "color"
        assets, size = Assets(model), (self._height, self._width)
        self._resources: _Resources | None = _Resources(assets, ColorPass(assets, *size), GeometryPass(assets, *size))

    @property
    def model(self) -> mujoco.MjModel:
        """The model that is rendered."""
        return self._model

    @property
    def scene(self) -> mujoco.MjvScene:
        """The scene, whose geoms, lights, cameras and flags can be edited between `update_scene` and `render`."""
        return self._scene

    @property
    def height(self) -> int:
        """The image height in pixels."""
        return self._height

    @property
    def width(self) -> int:
        """The image width in pixels."""
        return self._width

    def enable_depth_rendering(self) -> None:
        """Makes `render` return depth."""
        self._mode = "depth"

    def disable_depth_rendering(self) -> None:
        """Makes `render` return color, if it returns depth."""
        if self._mode == "depth":
            self._mode = "color"

    def enable_segmentation_rendering(self) -> None:
        """Makes `render` return a segmentation."""
        self._mode = "segmentation"

    def disable_segmentation_rendering(self) -> None:
        """Makes `render` return color, if it returns a segmentation."""
        if self._mode == "segmentation":
            self._mode = "color"

    def update_scene(
        self,
        data: mujoco.MjData,
        camera: int | str | mujoco.MjvCamera = -1,
        scene_option: mujoco.MjvOption | None = None,
    ) -> None:
        """Fills `scene` from `data`.

        `camera` is an `MjvCamera`, the name or the id of one of the model's cameras, or -1 for the default free camera.
        An unknown name or id raises `ValueError`.
        """
        if not isinstance(camera, mujoco.MjvCamera):
            camera = self._create_camera(camera)
        scene_option = scene_option or self._default_scene_option
        mujoco.mjv_updateScene(self._model, data, scene_option, None, camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)

    def render(self, *, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Renders `scene` into a new array, or into `out` of the same shape and any dtype, and returns that array.

        - Color is uint8 RGB of shape (H, W, 3).
        - Depth is float32 of shape (H, W), along the camera's axis. The background has the far clip distance.
        - A segmentation is int32 of shape (H, W, 2): an object id and an `mjtObj`. The background is (-1, -1).

        It raises `RuntimeError` after `close`, and `ValueError` if `out` has another shape.
        """
        if self._resources is None:
            raise RuntimeError("render cannot be called after close")
        pixel_shape, dtype = _PIXEL_FORMATS[self._mode]
        shape = (self._height, self._width, *pixel_shape)
        if out is not None and out.shape != shape:
            raise ValueError(f"`out` must have shape {shape} for {self._mode} rendering, got {out.shape}")
        image = out if out is not None and out.dtype == dtype and out.flags.carray else np.empty(shape, dtype)
        self._render_image(self._resources, image)
        if out is None or out is image:
            return image
        np.copyto(out, image, casting="unsafe")
        return out

    def close(self) -> None:
        """Frees the meshes, textures and buffers."""
        self._resources = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _create_camera(self, key: int | str) -> mujoco.MjvCamera:
        model, camera = self._model, mujoco.MjvCamera()
        if isinstance(key, str):
            camera_id = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, key)
            if camera_id < 0:
                raise ValueError(f'The camera "{key}" does not exist.')
        else:
            camera_id = operator.index(key)
            if not -1 <= camera_id < model.ncam:
                raise ValueError(f"The camera id {camera_id} is out of range [-1, {model.ncam}).")
        if camera_id == -1:
            mujoco.mjv_defaultFreeCamera(model, camera)
        else:
            camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, camera_id
        return camera

    def _render_image(self, resources: _Resources, image: NDArray[Any]) -> None:
        scene, geoms = self._scene, self._geoms[: max(self._scene.ngeom, 0)]
        view = read_view(scene, self._width, self._height)
        if view is None:
            if len(geoms):
                raise ValueError("`scene` has geoms but no camera: call `update_scene` before `render`")
            far = self._model.vis.map.zfar * self._model.stat.extent
            image.fill({"color": 0, "depth": far, "segmentation": -1}[self._mode])
            return
        resources.assets.start_frame()
        if self._mode == "depth":
            resources.geometry_pass.render_depth(scene, geoms, view, image)
        elif self._mode == "segmentation":
            resources.geometry_pass.render_segmentation(scene, geoms, view, image)
        elif scene.flags[mujoco.mjtRndFlag.mjRND_SEGMENT]:
            resources.geometry_pass.render_segment_colors(scene, geoms, view, image)
        else:
            resources.color_pass.render_color(scene, geoms, view, image)
