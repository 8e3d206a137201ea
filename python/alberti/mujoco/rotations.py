"""Conversion of rotation matrices to quaternions."""

import numpy as np

from alberti.mujoco.geometry import Floats


def _create_outer_product_map() -> Floats:
    """Returns the 9×16 matrix that maps the rotation matrix of a quaternion `q` to `4 q qᵀ - I`."""
    terms = np.zeros((3, 3, 4, 4))
    for axis in range(3):
        row, column = (axis + 2) % 3, (axis + 1) % 3
        terms[axis, axis] = np.diag([1.0 if index in (axis, 3) else -1.0 for index in range(4)])
        for element, sign in (((row, column), 1.0), ((column, row), -1.0)):
            terms[element][[row, column, axis, 3], [column, row, 3, axis]] = (1.0, 1.0, sign, sign)
    return terms.reshape(9, 16)


_OUTER_PRODUCT_MAP = _create_outer_product_map()
_IDENTITY = np.eye(4)


def convert_to_quaternions(matrices: Floats) -> Floats:
    """Converts N rotation matrices to quaternions (x, y, z, w)."""
    products = (matrices.reshape(-1, 9) @ _OUTER_PRODUCT_MAP).reshape(-1, 4, 4) + _IDENTITY
    # Each row is a multiple of the quaternion. That with the largest diagonal element has the least rounding error.
    rows = products[np.arange(len(products)), products.diagonal(axis1=1, axis2=2).argmax(axis=1)]
    return np.asarray(rows / np.sqrt((rows * rows).sum(axis=1, keepdims=True)))
