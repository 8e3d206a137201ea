"""The result of a render."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from alberti._native import encode_png, save_image
from alberti.errors import InvalidArgumentError

if TYPE_CHECKING:
    from os import PathLike

    import numpy as np
    from numpy.typing import NDArray

_MAX_DISPLAYED_VIEWS = 16


class Frame:
    """The arrays of the requested outputs, with the top row first. It displays as an image in a notebook.

    In a batch, every array has one more leading dimension, and indexing the frame gives the frame of one view.
    """

    __slots__ = ("arrays", "camera_pose", "intrinsics")

    def __init__(
        self, arrays: dict[str, NDArray[Any]], intrinsics: NDArray[np.float64], camera_pose: NDArray[np.float64]
    ) -> None:
        self.arrays = arrays
        """Each array by the name of its output."""
        self.intrinsics = intrinsics
        """The 3×3 camera matrix, in OpenCV's pixel coordinates."""
        self.camera_pose = camera_pose
        """The 4×4 matrix from camera to world, in the camera's convention."""

    @property
    def rgb(self) -> NDArray[np.uint8]:
        """Shape (H, W, 3): sRGB color."""
        return self._get_array("rgb")

    @property
    def rgba(self) -> NDArray[np.uint8]:
        """Shape (H, W, 4): sRGB color with straight alpha."""
        return self._get_array("rgba")

    @property
    def linear_color(self) -> NDArray[np.float32]:
        """Shape (H, W, 4): linear color with premultiplied alpha, before tone mapping."""
        return self._get_array("linear_color")

    @property
    def depth(self) -> NDArray[np.float32]:
        """Shape (H, W): meters along the camera's axis. It is infinite for the background."""
        return self._get_array("depth")

    @property
    def normals(self) -> NDArray[np.float32]:
        """Shape (H, W, 3): unit normals in world coordinates. They are zero for the background."""
        return self._get_array("normals")

    @property
    def points(self) -> NDArray[np.float32]:
        """Shape (H, W, 3): the point cloud in world coordinates. It is NaN for the background."""
        return self._get_array("points")

    @property
    def ids(self) -> NDArray[np.int32]:
        """Shape (H, W): object ids. The background is 0."""
        return self._get_array("ids")

    @property
    def class_ids(self) -> NDArray[np.int32]:
        """Shape (H, W): the objects' class ids. The background is 0."""
        return self._get_array("class_ids")

    def save(self, path: str | PathLike[str], output: str | None = None, *, depth_scale: float = 1000.0) -> None:
        """Writes one output, by default the first, as `save_image` does."""
        output = output or next(iter(self.arrays))
        if output not in self.arrays:
            raise InvalidArgumentError(f"`output` must be among {', '.join(self.arrays)}, got {output!r}")
        save_image(path, self.arrays[output], output, depth_scale=depth_scale)

    def __getitem__(self, index: int | slice) -> Frame:
        if not self._is_batch():
            raise TypeError("only the frame of a batch can be indexed")
        arrays = {name: array[index] for name, array in self.arrays.items()}
        return Frame(arrays, self.intrinsics[index], self.camera_pose[index])

    def __repr__(self) -> str:
        return f"<alberti.Frame {', '.join(f'{name} {array.shape}' for name, array in self.arrays.items())}>"

    def _repr_png_(self) -> bytes | None:
        image = self.arrays.get("rgba", self.arrays.get("rgb"))
        if image is None:
            return None
        if self._is_batch():
            views = image[:_MAX_DISPLAYED_VIEWS]
            image = views.reshape(-1, *views.shape[2:])
        return encode_png(image)

    def _is_batch(self) -> bool:
        return self.intrinsics.ndim == 3

    def _get_array(self, output: str) -> NDArray[Any]:
        try:
            return self.arrays[output]
        except KeyError:
            raise AttributeError(f"the frame has no {output}: add {output!r} to `outputs`") from None
