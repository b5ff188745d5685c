"""Line of sight on a grid."""

import numpy as np

from socialtom.arrays import Bools
from socialtom.space.grid import Cell, GridMap


def in_sight(grid: GridMap, target: Cell) -> Bools:
    """`(n_rows, n_columns)`: the cells from which `target` can be seen.

    Sight runs from centre to centre, and any wall that the line touches blocks it, even at a
    corner. So nobody sees between two walls that meet diagonally, and sight is mutual.
    """
    # In half cells, every wall is a box with a whole-numbered centre and size: the test is exact.
    eyes, aim = 2 * np.indices(grid.shape).reshape(2, -1).T, 2 * np.array(target)
    ray, low, high = aim - eyes, np.minimum(eyes, aim), np.maximum(eyes, aim)
    clear = np.ones(len(eyes), dtype=bool)
    for walls, shift in (
        (grid.symbols == "#", (0, 0)),
        (grid.wall_right, (0, 1)),
        (grid.wall_below, (1, 0)),
    ):
        half = 1 - np.array(shift)
        for centre in 2 * np.argwhere(walls) + shift:
            offset = centre - eyes
            across = np.abs(ray[:, 0] * offset[:, 1] - ray[:, 1] * offset[:, 0])
            between = ((low <= centre + half) & (centre - half <= high)).all(axis=1)
            clear &= ~(between & (across <= np.abs(ray) @ half[::-1]))
    return clear.reshape(grid.shape)
