# /// issue
# title = "An in-place broadcast on a slice does not compile with parallel=True"
# symptom = "Multiplying rows of a matrix in place by a vector raises a TypingError, though it works without parallel."
# cause = "The parallel loop indexes the vector with the matrix's two indices."
# workaround = "Loop over the rows."
# needs = ["numba"]
# ops = ["parallel", "setitem"]
# mode = "numba"
# finding = ['^broadcasting under Numba', 'part=\(y\[1:\]', 'raises TypingError']
# affected = [{ measured = ["numba>=0.53.1"] }]
# links = ["https://github.com/numba/numba/issues/6228"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import numba
import numpy as np


def scale(features, gains):
    features[1:] *= gains
    return features


gains = np.arange(4.0)
numba.njit(scale)(np.ones((3, 4)), gains)
try:
    numba.njit(parallel=True)(scale)(np.ones((3, 4)), gains)
except numba.TypingError as error:
    if "getitem(" not in str(error):
        raise
    sys.exit(str(error))
