"""The camera of an `MjvScene`."""

from dataclasses import dataclass, replace

import mujoco
import numpy as np

from alberti import Camera
from alberti.mujoco.geometry import Floats


@dataclass(frozen=True)
class View:
    """An image size, a pose and a frustum, in the units of the model."""

    width: int
    height: int
    pose: Floats
    """The 4×4 matrix from camera to world. The camera looks along -Z with +Y up."""
    window_center: tuple[float, float]
    """The center of the image on the near plane."""
    window_size: tuple[float, float]
    """The width and the height of the image on the near plane."""
    near: float
    far: float
    is_orthographic: bool

    @property
    def position(self) -> Floats:
        """The position of the camera."""
        return self.pose[:3, 3]

    def create_camera(self, far_scale: float = 1.0) -> Camera:
        """Returns the camera, with its far distance multiplied by `far_scale`."""
        width, height, near, far = self.width, self.height, self.near, self.far * far_scale
        (center_x, center_y), (size_x, size_y) = self.window_center, self.window_size
        if self.is_orthographic:
            pose = self.pose.copy()
            pose[:, 3] = self.pose @ (center_x, center_y, 0.0, 1.0)
            return Camera(width, height, orthographic_height=size_y, near=near, far=far, pose=pose)
        intrinsics = [
            [width * near / size_x, 0.0, width * (0.5 - center_x / size_x) - 0.5],
            [0.0, height * near / size_y, height * (0.5 + center_y / size_y) - 0.5],
            [0.0, 0.0, 1.0],
        ]
        return Camera(width, height, intrinsics=np.array(intrinsics), near=near, far=far, pose=self.pose)

    def crop(self, rows: slice, columns: slice) -> "View":
        """Returns the view of a rectangle of the image."""
        pixel_width, pixel_height = self.window_size[0] / self.width, self.window_size[1] / self.height
        width, height = columns.stop - columns.start, rows.stop - rows.start
        center = (
            self.window_center[0] + (columns.start + columns.stop - self.width) * pixel_width / 2.0,
            self.window_center[1] - (rows.start + rows.stop - self.height) * pixel_height / 2.0,
        )
        size = (width * pixel_width, height * pixel_height)
        return replace(self, width=width, height=height, window_center=center, window_size=size)

    def reflect(self, point: Floats, normal: Floats) -> "View":
        """Returns the view whose image, flipped vertically, is the reflection in the plane through `point`."""
        reflection = np.eye(4)
        reflection[:3] -= 2.0 * np.outer(normal, [*normal, -(normal @ point)])
        pose = reflection @ self.pose * (1.0, -1.0, 1.0, 1.0)
        return replace(self, pose=pose, window_center=(self.window_center[0], -self.window_center[1]))


def get_scene_scale(scene: mujoco.MjvScene) -> float:
    """Returns the length of one unit of the model in the space of the scene's cameras."""
    return float(scene.scale) if scene.enabletransform else 1.0


def read_view(scene: mujoco.MjvScene, width: int, height: int) -> View | None:
    """Returns the view between the two eyes of `scene`, or `None` if the scene has never been updated."""
    eyes = scene.camera
    if eyes[0].frustum_near <= 0.0:
        return None
    camera, scale = mujoco.mjv_averageCamera(eyes[0], eyes[1]), get_scene_scale(scene)
    columns = np.zeros((4, 4))
    right, up, back, position = columns[:, :3]
    mujoco.mjv_cameraInModel(position, back, up, scene)
    back *= -1.0
    mujoco.mju_cross(right, up, back)
    mujoco.mju_normalize3(right)
    mujoco.mju_cross(up, back, right)
    columns[3, 3] = 1.0
    size_y = camera.frustum_top - camera.frustum_bottom
    size_x = 2.0 * camera.frustum_width or size_y * width / height
    return View(
        width,
        height,
        columns.T,
        window_center=(camera.frustum_center / scale, (camera.frustum_top + camera.frustum_bottom) / (2.0 * scale)),
        window_size=(size_x / scale, size_y / scale),
        near=camera.frustum_near / scale,
        far=camera.frustum_far / scale,
        is_orthographic=bool(camera.orthographic),
    )
