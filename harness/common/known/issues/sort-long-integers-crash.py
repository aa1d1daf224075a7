# /// issue
# title = "sort corrupts memory on a long integer vector"
# symptom = "Sorting 32768 or more integers that mix negative and very large values can crash the process."
# cause = "FBGEMM's radix sort writes out of bounds for such keys."
# workaround = "Sort the values as float64."
# needs = ["torch"]
# ops = ["sort"]
# mode = "eager"
# affected = [{ measured = ["torch==2.1.0"] }]
# good = [{ measured = ["torch>=1.12.1,<=2.0.1"] }, { measured = ["torch>=2.1.2"] }]
# links = ["https://github.com/pytorch/pytorch/issues/111189"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested
if os.fork():
    status = os.wait()[1]
    sys.exit(f"the process dies of signal {os.WTERMSIG(status)}" if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))

import torch

torch.manual_seed(0)
x = torch.full((40000,), -1, dtype=torch.int32)
x[::300] = 2**31 - 1
for _ in range(20):
    if x.sort().values.tolist() != sorted(x.tolist()):
        sys.exit("the values are not the sorted input")
