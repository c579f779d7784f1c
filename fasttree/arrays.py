"""Array types that say what their elements are.

Kernels check neither types nor bounds, so a signature is where a reader learns what an array holds.
This module does not import numba.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Int32s = NDArray[np.int32]
UInt32s = NDArray[np.uint32]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Objects = NDArray[np.object_]
Times = NDArray[Any]  # It holds datetime64 or timedelta64, in any unit.
Codes = NDArray[np.integer[Any]]  # Levels, classes or bins are numbered in integers of any width.
Records = NDArray[Any]  # It has a structured dtype, such as NODE in kernels/core/records.py.

# Counts have one shape everywhere, called stats: the weight of each class, and then the number of
# rows. That number is fractional once rows with missing values have been shared among branches.
# With a second axis, there is such a row for each node or branch.
Stats = Floats
Histogram = Floats  # It has a row of stats for each bin.

# For a numeric target, three sums take the place of the classes. A histogram sums the deviations
# from its node's mean, so that a large offset costs no accuracy. A node's own stats have the mean
# in place of the sum.
WEIGHT, SUM, SQUARES = range(3)
MEAN = SUM
N_SUMS = 3

Layout = Ints  # It says where each column's cells lie in memory: see kernels/core/cells.py.

AnyArray = NDArray[Any]  # Its dtype is the user's choice, as that of levels or class labels is.
