"""The results of queries."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

# Importing NumPy would delay the `alberti` command.
if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Path(NamedTuple):
    """A path of least cost."""

    cost: float
    """The length, weighted by the map's costs."""
    points: NDArray[np.float64] | NDArray[np.int64]
    """The start, each node or turning point, and the goal."""


class RayHits(NamedTuple):
    """The closest hit of each of N rays."""

    ids: NDArray[np.int32]
    """Shape (N,): the object that was hit, or 0."""
    distances: NDArray[np.float32]
    """Shape (N,): meters from the origin, or infinity."""
    points: NDArray[np.float32]
    """Shape (N, 3): the position in the world, or NaN."""
    normals: NDArray[np.float32]
    """Shape (N, 3): the outward unit normal, or NaN."""


class Contacts(NamedTuple):
    """N points at which two bodies touch."""

    ids: NDArray[np.int32]
    """Shape (N, 2): the two objects."""
    points: NDArray[np.float64]
    """Shape (N, 3): the position in the world."""
    normals: NDArray[np.float64]
    """Shape (N, 3): the unit normal, from the first object toward the second."""
    distances: NDArray[np.float64]
    """Shape (N,): the separation in meters, which is negative for penetration."""
    forces: NDArray[np.float64]
    """Shape (N, 3): the normal and friction force on the first object, in newtons."""


class ContactEvent(NamedTuple):
    """Two bodies began or ceased to touch."""

    ids: tuple[int, int]
    """The two objects. One that has been removed is 0."""
    began: bool
    is_sensor: bool
    """Whether either body is a sensor."""
    point: NDArray[np.float64]
    normal: NDArray[np.float64]
    """From the first object toward the second. It is zero for a sensor, and at the end of a contact."""
    speed: float
    """The approach speed along the normal, in m/s."""


class Segment(NamedTuple):
    """The pixels that have one id."""

    id: int
    pixel_count: int
    bbox: tuple[int, int, int, int]
    """The bounding box as in COCO: left, top, width and height in pixels."""
