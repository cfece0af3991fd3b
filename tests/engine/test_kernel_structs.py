from typing import Annotated

import numpy as np

from engine.kernel_structs import Struct, view_as_array
from engine.kernels import in_place_kernel

Ints = np.ndarray


class Point(Struct):
    x: int
    y: int


class Shape(Point):
    matrix: Annotated[Ints, 3, 4]
    points: Annotated[list[Point], 2]
    total: int


@in_place_kernel
def update_shape(shape):
    shape.matrix[2, 1] = shape.x
    shape.matrix[1][3] += shape.y > 0
    shape.points[1].y = shape.matrix[0, 2]
    rows = view_as_array(shape.matrix[1], (2, 4))
    shape.total = rows[0, 3] + rows[1, 1] + rows.size


def test_kernel_and_python_access_the_same_fields():
    shape, other = Shape(), Shape()
    shape.x, shape.y, shape.matrix[0, 2] = -(2**40), 5, 7
    update_shape(shape)
    assert shape.matrix.tolist() == [[0, 0, 7, 0], [0, 0, 0, 1], [0, -(2**40), 0, 0]]
    assert shape.points.tolist() == [(0, 0), (0, 7)]
    assert (shape.x, shape.y, shape.total) == (-(2**40), 5, 1 - 2**40 + 8)
    assert not np.any(other.matrix)
