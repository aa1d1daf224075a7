# /// issue
# title = "Compiled argmin of a transposed tensor gives the wrong index"
# symptom = "After an elementwise operation on a transposed tensor, the flat index is wrong. Nothing raises."
# cause = "The kernel reports the position in memory instead of the logical position."
# workaround = "Take the argmin outside the compiled function."
# needs = ["torch"]
# ops = ["argmin", "t"]
# mode = "compile"
# finding = ['arg(min|max) under torch.compile', 'of everything', 'transpose|reversed', 'wrong result']
# affected = [{ measured = ["torch>=2.1.0,<=2.14.1"] }]
# good = [{ measured = ["torch>=2.15.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/197739"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def function(x):
    return (x.t() + 1).argmin()


x = torch.randn(5, 9)
x[1, 6] = -10
if torch.compile(function)(x) != function(x):
    sys.exit("the index differs from eager mode's")
