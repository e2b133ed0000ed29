"""Aliases of the NumPy arrays that the packages exchange."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BoolArray = NDArray[np.bool]
FloatArray = NDArray[np.floating]
IndexArray = NDArray[np.integer]

Pixels = NDArray[Any]
"""uint8 pixels: (height, width) for gray, (height, width, 3) for color."""

Points = NDArray[np.floating]
"""Coordinates, with (x, y) on the last axis."""
