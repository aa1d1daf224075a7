# /// issue
# title = "Shifting part of a row in Numba repeats elements"
# symptom = """Assigning a slice of a 2-D array's row to an overlapping slice gives other values than NumPy. \
#   Nothing raises."""
# cause = "The extent of the destination in memory is computed wrongly for an integer index with a slice."
# workaround = "Copy the source slice first."
# needs = ["numba"]
# ops = ["setitem"]
# mode = "numba"
# finding = ['^numpy\.setitem under Numba gives']
# affected = [{ measured = ["numba>=0.53.1"] }]
# links = ["https://github.com/numba/numba/issues/6942"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import numba
import numpy as np


def shift(table, row):
    table[row, 3:9] = table[row, 2:8]
    return table


table = np.arange(30.0).reshape(3, 10)
if not np.array_equal(numba.njit(shift)(table.copy(), 1), shift(table.copy(), 1)):
    sys.exit("the shifted row differs from NumPy's")
