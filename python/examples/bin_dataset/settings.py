"""The inputs that determine a dataset's bytes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Files = dict[str, bytes]
"""File contents by relative path."""
JsonObject = dict[str, Any]


class DatasetError(Exception):
    """An error that is reported without a traceback."""


@dataclass(frozen=True)
class Settings:
    """The options that affect the output."""

    alberti_version: str
    seed: int
    scene_count: int
    view_count: int
    max_part_count: int
    width: int
    height: int


@dataclass(frozen=True)
class Model:
    """The geometry of one kind of part. Its BOP `obj_id` and COCO `category_id` are its index plus 1."""

    name: str
    vertices: NDArray[np.float64]
    """Shape (V, 3), in meters from the center of the bounding box."""
    faces: NDArray[np.int64]
    radius: float
    """The greatest distance of a vertex from the origin, in meters."""
