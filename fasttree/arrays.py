"""Array types that say what their elements are.

Each is annotated with its dtype and its number of axes, from which a kernel gets its signature. An
array of `Codes` or `Records` leaves the dtype open. Other code may use a name for any shape.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

Floats = Annotated[NDArray[np.float64], np.float64, 1]
Ints = Annotated[NDArray[np.int64], np.int64, 1]
Int32s = Annotated[NDArray[np.int32], np.int32, 1]
UInt32s = Annotated[NDArray[np.uint32], np.uint32, 1]
Bytes = Annotated[NDArray[np.uint8], np.uint8, 1]
Mask = Annotated[NDArray[np.bool_], np.bool_, 1]
Objects = NDArray[np.object_]
Times = NDArray[Any]  # It holds datetime64 or timedelta64, in any unit.
# Levels, classes or bins are numbered in the narrowest of CODE_TYPES that holds them.
Codes = Annotated[NDArray[np.integer[Any]], 1]
CODE_TYPES = np.uint8, np.uint16, np.uint32
# It has a structured dtype, such as NODE in kernels/core/records.py.
Records = Annotated[NDArray[Any], 1]

Floats2D = Annotated[Floats, 2]
Floats3D = Annotated[Floats, 3]
Ints2D = Annotated[Ints, 2]
Ints3D = Annotated[Ints, 3]
Int32s2D = Annotated[Int32s, 2]
UInt32s2D = Annotated[UInt32s, 2]
Bytes2D = Annotated[Bytes, 2]
Codes2D = Annotated[Codes, 2]

# Counts have one shape everywhere, called stats: the weight of each class, and then the number of
# rows. That number is fractional once rows with missing values have been shared among branches.
Stats = Floats
Stats2D = Floats2D  # It has a row of stats for each node or branch.
Histogram = Floats2D  # It has a row of stats for each bin.

# For a numeric target, three sums take the place of the classes. A histogram sums the deviations
# from its node's mean, so that a large offset costs no accuracy. A node's own stats have the mean
# in place of the sum.
WEIGHT, SUM, SQUARES = range(3)
MEAN = SUM
N_SUMS = 3

Layout = Ints2D  # It says where each column's cells lie in memory: see kernels/core/cells.py.

AnyArray = NDArray[Any]  # Its dtype is the user's choice, as that of levels or class labels is.
