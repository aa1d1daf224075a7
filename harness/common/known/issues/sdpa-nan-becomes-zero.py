# /// issue
# title = "scaled_dot_product_attention turns a NaN in the query into zeros"
# symptom = "A diverged model goes on with finite outputs. Nothing raises."
# cause = "Not known."
# workaround = "Check the inputs for NaN, or use the math backend."
# needs = ["torch"]
# ops = ["scaled_dot_product_attention"]
# mode = "eager"
# finding = ['^scaled_dot_product_attention ', 'with a NaN', 'all is finite']
# affected = [{ measured = ["torch==2.5.1"] }]
# good = [{ measured = ["torch>=2.0.0,<=2.4.1"] }, { measured = ["torch>=2.6.0"] }]
# links = ["https://github.com/pytorch/pytorch/issues/141128"]
# ///
import os
import sys

sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(125))  # could not be tested

import torch
import torch.nn.functional as F

torch.manual_seed(0)
query, key, value = torch.randn(3, 2, 2, 24, 8)
query[0, 0, 3] = float("nan")
row = F.scaled_dot_product_attention(query, key, value)[0, 0, 3]
if not row.isnan().all():
    sys.exit(f"a query of NaN gives {float(row[0])}")
