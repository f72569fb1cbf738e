"""Names for what a NumPy array holds. Shapes and units are given where each one is used.

Aliases with a narrower meaning, such as `Boxes`, `Cells` and `Frame`, lie beside their functions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Numbers = NDArray[Any]  # of whichever real type the caller has
Indices = NDArray[np.intp]  # rows of another array
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Strings = NDArray[np.str_]
Selection = Integers | Flags | slice | list[int] | int  # whatever picks rows of an array
