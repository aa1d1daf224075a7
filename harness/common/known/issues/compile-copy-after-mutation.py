# /// issue
# title = "A compiled copy between inputs happens after the source is changed"
# symptom = "The destination receives the values from after a later in-place update. Nothing raises."
# cause = "Inductor removes the copy as a no-op and uses the input itself, which is mutated first."
# workaround = "Do the copy outside the compiled function."
# needs = ["torch"]
# ops = ["setitem", "add_"]
# mode = "compile"
# affected = [{ measured = ["torch>=2.2.2,<=2.14.1"] }]
# good = [{ measured = ["torch>=2.1.0,<=2.1.2"] }, { measured = ["torch>=2.15.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/198131"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch

torch.manual_seed(0)


def advance(previous, state):
    previous[0:, :] = state[0:, :]
    state.mul_(2)
    return state


state, previous = torch.randn(3, 8), torch.zeros(3, 8)
expected = state.clone()
torch.compile(advance)(previous, state)
if not torch.equal(previous, expected):
    sys.exit("the copy holds the values from after the update")
