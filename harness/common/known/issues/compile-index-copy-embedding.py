# /// issue
# title = "torch.compile gives wrong values for index_copy of a tensor into itself"
# symptom = "x.index_copy(dim, index, x) reads values that it has already overwritten. Nothing raises."
# cause = "Not known."
# workaround = "Keep the call out of the compiled function."
# needs = ["torch"]
# ops = ["index_copy", "index_put"]
# mode = "compile"
# finding = ['index_(copy|put).* under torch.compile', 'from itself', 'wrong result']
# affected = [{ measured = ["torch>=2.2.2,<=2.10.0"] }, { measured = ["torch>=2.12.1,<=2.14.1"] }]
# good = [{ measured = ["torch>=2.0.0,<=2.1.2"] }, { measured = ["torch==2.11.0"] }, { measured = ["torch>=2.15.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/156786"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F


def shuffle(table, tokens, order):
    rows = F.embedding(tokens, table)
    return rows.index_copy(1, order, rows)


arguments = torch.arange(36.0).view(9, 4), torch.tensor([5, 1, 7, 2]), torch.tensor([2, 3, 1, 0])
error = (torch.compile(shuffle)(*arguments) - shuffle(*arguments)).abs().max()
if not error < 1e-3:
    sys.exit(f"the result is off by {error:.3g}")
