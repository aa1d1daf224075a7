# /// issue
# title = "A subtraction in a prange loop is reduced with the wrong sign"
# symptom = "Beside another reduction, total = total - x gives a wrong total. Nothing raises."
# cause = "Not known."
# workaround = "Add the negative value."
# needs = ["numba"]
# ops = ["prange"]
# mode = "numba"
# finding = ['^prange under Numba', '=(= -|-=)']
# affected = [{ measured = ["numba>=0.53.1,<=0.59.1"] }]
# good = [{ measured = ["numba>=0.60.0"] }]
# links = ["https://github.com/numba/numba/issues/9518"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import numba
import numpy as np


def totals(x, serial, up, down):
    for i in range(len(x)):
        serial = serial + x[i]
    for i in numba.prange(len(x)):
        up = up + x[i]
        down = down - x[i]
    return up, down


got = numba.njit(parallel=True)(totals)(np.arange(10), 0, 0, 0)
if got != (45, -45):
    sys.exit(f"the totals are {got}, not (45, -45)")
