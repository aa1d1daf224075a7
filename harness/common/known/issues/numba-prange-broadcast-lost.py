# /// issue
# title = "A broadcast product inside prange gives a wrong result"
# symptom = "With parallel=True, multiplying a column by a row and storing it differs from NumPy. Nothing raises."
# cause = "Not known."
# workaround = "Write the product as explicit loops."
# needs = ["numba"]
# ops = ["prange"]
# mode = "numba"
# finding = ['^broadcasting under Numba', 'in a loop', 'parallel', 'wrong result']
# affected = [{ measured = ["numba>=0.54.1"] }]
# links = ["https://github.com/numba/numba/issues/8683"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import numba
import numpy as np


def outer(columns, row):
    out = np.zeros((len(columns), columns.shape[1], row.shape[1]))
    for i in numba.prange(len(columns)):
        out[i] = columns[i] * row
    return out


columns, row = np.arange(12.0).reshape(4, 3, 1), np.arange(5.0).reshape(1, 5)
if not np.array_equal(numba.njit(parallel=True)(outer)(columns, row), outer(columns, row)):
    sys.exit("the result differs from NumPy's")
